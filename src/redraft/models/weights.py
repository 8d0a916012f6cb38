"""Finds the GGUF file for `local:…`: on disk, in the cache, or from the Hugging Face hub."""

import contextlib
import errno
import glob
import json
import logging
import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from redraft.core.errors import InputError, ModelError, UnavailableError, are_installed, os_errors
from redraft.core.events import Event, Listener
from redraft.core.files import scratch_folder
from redraft.models.installing import install_wheel, run_step

SMALL_REPO = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
DEFAULT_REPO = "HuggingFaceTB/SmolLM3-3B"
_GGUF_REPOS = {SMALL_REPO: f"{SMALL_REPO}-GGUF", DEFAULT_REPO: "ggml-org/SmolLM3-3B-GGUF"}

_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/((?:\w[\w.-]*/)*\w[\w.-]*\.gguf))?", re.ASCII)
_PREFERRED_QUANTISATIONS = ("q4_0", "q4_k_m", r"q4_(?:k\w*|1)", r"q5\w*", r"q6\w*", "q8_0")
_SHARD = re.compile(r"-(\d{5})-of-(\d{5})\.gguf\Z")
# Projectors, calibration data, draft heads, and layouts that llama.cpp no longer reads.
_NO_MODEL = re.compile(
    r"(?i)(?:mmproj|q4_0_\d_\d|(?<![^/])imatrix|imatrix\.gguf)[^/]*\Z"
    r"|(?<![^/])(?:mtp|eagle3|dflash|dspark|draft)[-_/]|[-_.](?:mtp|eagle3|dflash|dspark)\.gguf"
)
_FOR_CONVERTING = "gguf>=0.17"
# By model type and vocabulary size, as llama.cpp names them. Only these can be converted.
_PRE_TOKENIZERS = {("llama", 49152): "smollm", ("smollm3", 128256): "smaug-bpe"}
_TO_CONVERT = re.compile(
    r"tokenizer(?:_config)?\.json|chat_template\.jinja|model[^/]*\.safetensors"
)


def validate(name: str) -> None:
    path = Path(name).expanduser()
    if path.is_file():
        with os_errors(f"Cannot read {name}"), path.open("rb") as file:
            is_gguf = file.read(4) == b"GGUF"
        if not is_gguf:
            raise InputError(f"{name} is not a GGUF file. Give a model in llama.cpp's format.")
    elif not (match := _HUB_NAME.fullmatch(name)) or match[1].endswith(".gguf"):
        raise UnavailableError(
            f'There is no model file "{name}". After "local:", give the path of a GGUF file '
            "or a Hugging Face repository as OWNER/NAME."
        )


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("REDRAFT_CACHE") or platformdirs.user_cache_dir("redraft"))


def fetch(name: str, on_event: Listener) -> Path:
    if (path := Path(name).expanduser()).is_file():
        return path
    target = cache_folder() / "models" / f"{name.replace('/', '--').removesuffix('.gguf')}.gguf"
    try:
        if not (found := _cached(target)):
            with scratch_folder(target) as folder:
                if not _cached(target):  # another process may have made it meanwhile
                    for file in reversed(_download(name, folder, on_event)):  # the first shard last
                        file.replace(target.with_name(target.stem + file.name.removeprefix("_")))
    except ModelError:
        raise
    except Exception as error:  # the hub's client raises its own, its transport's and the OS's
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise ModelError(
                f"There is no room for {name} in {target.parent} ({error.strerror}). Free some "
                "disk space, or set REDRAFT_CACHE to a folder on another disk.",
                "unknown-model",
            ) from error
        reason = " ".join(str(error).split()) or type(error).__name__
        raise ModelError(
            f"Could not fetch {name} from Hugging Face. Check the name, the network and the free "
            f"disk space, then try again; or give a file as local:FILE.gguf. ({reason})",
            "unknown-model",
        ) from error
    return found or _cached(target) or target


def size_of(model: Path) -> int:
    return sum(model.with_name(shard).stat().st_size for shard in _shards(model.name))


def _cached(target: Path) -> Path | None:
    first_shards = target.parent.glob(f"{glob.escape(target.stem)}-00001-of-?????.gguf")
    return target if target.is_file() else next(first_shards, None)


def _shards(filename: str) -> list[str]:
    if not (shard := _SHARD.search(filename)):
        return [filename]
    stem, numbers = filename[: shard.start()], range(1, int(shard[2]) + 1)
    return [f"{stem}-{number:05}-of-{shard[2]}.gguf" for number in numbers]


def _download(name: str, folder: Path, on_event: Listener) -> list[Path]:
    """A GGUF file in `folder`, or its shards. The hub's own cache is read, and left as it is."""
    import huggingface_hub as hub
    from huggingface_hub.errors import HfHubHTTPError

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)

    def get(repo: str, filename: str) -> Path:
        if isinstance(cached := hub.try_to_load_from_cache(repo, filename), str):
            return Path(cached).resolve()
        bar = _progress_bar(f"Downloading {repo}", on_event)
        return Path(str(hub.hf_hub_download(repo, filename, local_dir=folder, tqdm_class=bar)))

    match = _HUB_NAME.fullmatch(name)
    assert match
    repo, filename = match.groups()
    if not filename and repo in _GGUF_REPOS:
        # Some mirrors carry only the safetensors.
        with contextlib.suppress(HfHubHTTPError):
            filename = _best_gguf(hub.list_repo_files(_GGUF_REPOS[repo]))
            repo = _GGUF_REPOS[repo] if filename else repo
    if filename := filename or _best_gguf(hub.list_repo_files(repo)):
        return [_linked(get(repo, shard), shard, folder) for shard in _shards(filename)]

    files = {"config.json": get(repo, "config.json")}
    config = json.loads(files["config.json"].read_bytes())
    pre_tokenizer = _PRE_TOKENIZERS.get((config.get("model_type"), config.get("vocab_size")))
    if not pre_tokenizer or config.get("rope_scaling"):
        raise ModelError(
            f"{repo} has no GGUF file, and only SmolLM models can be converted. "
            f"Look for a repository such as {repo}-GGUF.",
            "unknown-model",
        )
    if not are_installed("gguf"):
        install_wheel(_FOR_CONVERTING, folder)
    files |= {
        file: get(repo, file) for file in hub.list_repo_files(repo) if _TO_CONVERT.fullmatch(file)
    }

    def report(line: str) -> object:
        if share := re.fullmatch(r"([\d.]+)\s*", line):
            on_event(_progress("Converting to 4 bits", float(share[1])))
        return share

    program = sys.executable, "-P", Path(__file__).with_name("convert.py")
    arguments = folder / "_.gguf", pre_tokenizer, *(word for pair in files.items() for word in pair)
    run_step("The conversion", [*program, *map(str, arguments)], folder, report)
    return [folder / "_.gguf"]


def _linked(downloaded: Path, filename: str, folder: Path) -> Path:
    """llama.cpp finds the other shards by the end of the first one's name."""
    shard = _SHARD.search(filename)
    target = folder / f"_{shard[0] if shard else '.gguf'}"
    try:
        target.hardlink_to(downloaded)
    except OSError:
        shutil.copyfile(downloaded, target)
    return target


def _best_gguf(filenames: list[str]) -> str | None:
    whole = [
        name
        for name in filenames
        if name.endswith(".gguf") and name == _shards(name)[0] and not _NO_MODEL.search(name)
    ]
    preferred = [
        name
        for kind in _PREFERRED_QUANTISATIONS
        for name in whole
        if re.search(rf"(?<![a-z\d]){kind}(?!\w)", name, re.IGNORECASE)
    ]
    return next(iter(preferred or whole), None)


def _progress(label: str, fraction: float) -> Event:
    return Event("progress", text=label, fraction=fraction)


def _progress_bar(label: str, on_event: Listener) -> Any:
    from tqdm import tqdm

    class EventBar(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(
                total=kwargs.get("total"), initial=kwargs.get("initial", 0), disable=True
            )

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if self.total and self.total > 2**23:  # small files come and go in a blink
                on_event(_progress(label, min(self.n / self.total, 1)))

    return EventBar

"""The folder that a training run writes: its work while under way, then the model and its card."""

import contextlib
import json
import shutil
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from redraft.core.errors import InputError, os_errors
from redraft.core.files import replacing
from redraft.core.stored_settings import require_unchanged
from redraft.jobs.caps import try_lock
from redraft.papers.refiner.trained.folder import MANIFEST, Manifest, digest

_WORK = "training"
_CARD = "README.md"
_ELSEWHERE = "Give a new or empty folder as -o."
_WAIT = "Wait, or stop it."
_SECTIONS = {
    "Data": "data",
    "Settings": "settings",
    "Dev scores by epoch": "epochs",
    "Dev scores of this model": "scores",
}


@dataclass(frozen=True)
class Output:
    folder: Path

    @property
    def work(self) -> Path:
        return self.folder / _WORK

    @contextlib.contextmanager
    def claimed(self, settings: Mapping[str, Any], *, fresh: bool) -> Iterator[bool]:
        """Gives whether anything is left to do. An older model stays until the new one is whole."""
        record, manifest = self.work / "settings.json", self.folder / MANIFEST
        with contextlib.ExitStack() as stack:
            with os_errors(f"Cannot write to {self.folder}"):
                foreign = [path for path in self.folder.glob("*") if path.name != ".lock"]
                if foreign and not (record.exists() or manifest.exists()):
                    raise InputError(f"{self.folder} holds other files. {_ELSEWHERE}")
                self.folder.mkdir(parents=True, exist_ok=True)
                if not try_lock(self.folder / ".lock", stack):
                    raise InputError(f"Another process is training into {self.folder}. {_WAIT}")
            is_done = manifest.exists() and not (fresh or record.exists())
            if is_done:
                _require_same(settings, manifest, "training", "settings")
            elif (self.work / "checkpoint.pt").exists() and not fresh:
                _require_same(settings, record)
            else:
                if fresh or not record.exists() or record.read_text() != json.dumps(settings):
                    shutil.rmtree(self.work, ignore_errors=True)
                self.work.mkdir(exist_ok=True)
                record.write_text(json.dumps(settings))
            yield not is_done

    def save(self, network: Any, manifest: Manifest) -> None:
        staged = self.work / "model"
        network.model.save_pretrained(staged)
        network.tokenizer.save_pretrained(staged)
        manifest = replace(
            manifest, sha256={file.name: digest(file) for file in sorted(staged.iterdir())}
        )
        (staged / _CARD).write_text(_card(manifest), encoding="utf-8")
        for file in list(staged.iterdir()):
            file.replace(self.folder / file.name)
        with replacing(self.folder / MANIFEST) as partial:
            partial.write_text(json.dumps(vars(manifest), indent=2))
        shutil.rmtree(self.work)


def _require_same(settings: Mapping[str, Any], record: Path, *keys: str) -> None:
    remedy = "this training began. Change it back, give another -o, or add --fresh to start over."
    try:
        stored = json.loads(record.read_bytes())
        for key in keys:
            stored = stored[key]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{record} is damaged. Add --fresh to start over.") from None
    if stored.get("role") != settings["role"]:
        raise InputError(f"{record.parent} is a {stored.get('role')}'s folder. Give another -o.")
    require_unchanged(
        {name: value for name, value in settings.items() if name != "data"}, stored, remedy
    )
    if stored.get("data") != settings["data"]:
        raise InputError(f"The rows have changed since {remedy}")


def _card(manifest: Manifest) -> str:
    title = f"# A REFINER {manifest.role} for {manifest.notation} steps"
    title = "# A critic that was trained on labels" if manifest.notation == "labels" else title
    parts = [title, f"Give it to redraft as `{manifest.flag} trained:DIR`."]
    for heading, key in _SECTIONS.items():
        # Indented, so that no file name or setting is read as Markdown.
        body = textwrap.indent(json.dumps(manifest.training[key], indent=2), "    ")
        parts += [f"## {heading}", body]
    return "\n\n".join(parts) + "\n"

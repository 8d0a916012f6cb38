"""Finds a `llama-server` that is worth using, and words its command line."""

import logging
import os
import platform
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from redraft.core.errors import ModelError
from redraft.models.weights import cache_folder

VARIABLE = "REDRAFT_LLAMA_SERVER"
WHEEL = "xllamacpp"
NAME = "llama-server"

_NEEDED_FLAGS = ("--kv-unified", "--cache-ram", "--jinja")
_PROBE_SECONDS = 30  # a GPU's driver can be slow to wake
_SETUP = "`redraft setup` builds one for this machine."

log = logging.getLogger("redraft")


def _count_from(variable: str, usual: int) -> int:
    """One of llama.cpp's own variables, which our command line would otherwise overrule."""
    asked = os.environ.get(variable, "")
    return int(asked) if re.fullmatch(r"[1-9][0-9]{0,3}", asked) else usual


def _usual_threads() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = usable or 1
    return cores if cores <= 4 else max(4, cores // 2)  # hyperthreads slow llama.cpp down


@dataclass(frozen=True)
class ServingOptions:
    """How a model is served, by the program or by the wheel."""

    model: str
    context: int
    template: str | None = None
    slots: int = field(default_factory=lambda: _count_from("LLAMA_ARG_N_PARALLEL", 16))
    threads: int = field(default_factory=lambda: _count_from("LLAMA_ARG_THREADS", _usual_threads()))
    batch: int = 128
    """On a CPU. A call can be cancelled only between batches, and larger ones are no faster."""
    similarity: float = 0.4
    """The share of a prompt that a slot must hold to be reused. A system prompt is too little."""
    speculation: tuple[int, int] | None = (6, 15)
    """After so many tokens match an earlier passage, as in a revision, guess so many more."""
    shares_cores: bool = False
    """Whether another model may compute at the same time."""


class UnusableError(Exception):
    """Why a program is no `llama-server` that redraft can use."""


@dataclass(frozen=True)
class Program:
    path: str
    flags: frozenset[str]
    has_gpu: bool
    is_named: bool
    """Whether the user asked for this one, so that nothing may take its place."""

    def command(self, options: ServingOptions) -> list[str]:
        settings: list[tuple[object, ...]] = [
            ("--model", options.model),
            ("--host", "127.0.0.1", "--port", 0),
            ("--ctx-size", options.context, "--parallel", options.slots),
            ("--kv-unified", "--cache-ram", 0, "--jinja"),
            ("--slot-prompt-similarity", options.similarity),
            ("--threads", options.threads),
            ("--no-warmup",),
            ("--no-slots",),
            ("--no-ui",) if "--no-ui" in self.flags else ("--no-webui",),
        ]
        if options.template:
            settings.append(("--chat-template", options.template))
        if options.speculation and "--spec-ngram-simple-size-n" in self.flags:
            settings += [
                ("--spec-type", "ngram-simple"),
                ("--spec-ngram-simple-size-n", options.speculation[0]),
                ("--spec-ngram-simple-size-m", options.speculation[1]),
            ]
        if not self.has_gpu:
            settings += [
                ("--batch-size", options.batch, "--ubatch-size", options.batch),
                ("--fit", "off"),
                # The weights are repacked on loading, so mapping the file would double the memory.
                ("--load-mode", "none") if "--load-mode" in self.flags else ("--no-mmap",),
            ]
        known = (setting for setting in settings if setting[0] in self.flags)
        return [self.path, *(str(word) for setting in known for word in setting)]


def built_path() -> Path:
    return cache_folder() / "bin" / (NAME + ".exe" * (os.name == "nt"))


def wheel_folder() -> Path:
    return cache_folder() / "bin" / f"{WHEEL}-{sys.implementation.cache_tag}"


def find() -> Program | None:
    """The one that the user names, else ours, else the one on the path. None means the wheel."""
    if named := os.environ.get(VARIABLE):
        try:
            return None if named == WHEEL else inspect(named, is_named=True)
        except UnusableError as error:
            raise ModelError(
                f"{VARIABLE} names {named}, but {error}. Correct it or unset it; {_SETUP}",
                "unknown-model",
            ) from None
    for path in filter(None, map(shutil.which, (str(built_path()), NAME))):
        try:
            return inspect(path)
        except UnusableError as error:
            log.warning("%s is not used, since %s. %s", path, error, _SETUP)
    return None


def inspect(path: str, *, is_named: bool = False) -> Program:
    """Raises UnusableError."""
    flags = frozenset(re.findall(r"--[\w-]+", _output_of(path, "--help")))
    if "--ctx-size" not in flags:
        raise UnusableError(f"it is not {NAME}")
    if lacking := [flag for flag in _NEEDED_FLAGS if flag not in flags]:
        raise UnusableError(f"it is too old (it has no {lacking[0]})")
    devices = re.findall(r"^ +(\w+): .*MiB", _output_of(path, "--list-devices"), re.MULTILINE)
    has_gpu = bool(set(devices) - {"BLAS"})
    if not (is_named or has_gpu) and _lacks_avx2(path):
        raise UnusableError(f"it was built without AVX2, and is slower than {WHEEL}")
    return Program(path, flags, has_gpu, is_named)


def _lacks_avx2(path: str) -> bool:
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    # It names its instruction sets on starting, and then gives up on the empty model.
    start = ("--model", os.devnull, "--host", "127.0.0.1", "--port", "0", "-lv", "4")
    features = re.search(r"system_info:.*", _output_of(path, *start, may_fail=True))
    return bool(features and "AVX2 = 1" not in features[0])


def _output_of(path: str, *arguments: str, may_fail: bool = False) -> str:
    try:
        done = subprocess.run(
            [path, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_PROBE_SECONDS,
            errors="replace",
        )
    except OSError as error:
        raise UnusableError(f"it cannot be run ({error.strerror})") from None
    except subprocess.TimeoutExpired:
        raise UnusableError(f"it did not answer {arguments[0]}") from None
    if done.returncode and not may_fail:
        complaint = "".join(done.stdout.strip().splitlines()[-1:])[:200]
        raise UnusableError(f"{arguments[0]} failed with status {done.returncode} ({complaint})")
    return done.stdout

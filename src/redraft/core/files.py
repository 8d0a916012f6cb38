"""Writes text and files that no reader will misread."""

import contextlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from redraft.core.errors import InputError, os_errors

FilePath = str | os.PathLike[str]

_OPENING_BYTES = 2**20


def json_line(data: object) -> str:
    line = json.dumps(data, ensure_ascii=False, default=str)
    # Some readers break lines at these, and terminals obey the rest.
    return re.sub("[\x7f-\x9f\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", line)


def require_writable(path: Path, what: str, *suffixes: str) -> None:
    """So that a long job does not end in an error that could have been known."""
    if path.suffix.lower() not in suffixes or path.is_dir() or not os.access(path.parent, os.W_OK):
        remedy = f"Name a {suffixes[0]} file in a folder that exists."
        raise InputError(f"Cannot write {what} {path}. {remedy}")


def require_replaceable(target: Path, kind: str, signature: bytes) -> None:
    """Refuse to write over a file of another kind, as a shell's `*` can make an option do."""
    if not os.path.isfile(target):  # noqa: PTH113 (it never raises)
        return
    with os_errors(f"Cannot write {target}"), target.open("rb") as file:
        opening = file.read(_OPENING_BYTES)
    if opening.strip() and not re.search(signature, opening):
        raise InputError(f"{target} is there, and is not {kind}. Name another file, or remove it.")


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A scratch path beside `target`, which takes its name only once it is whole."""
    partial = target.with_name(f".{target.name}.partial")
    partial.unlink(missing_ok=True)  # left by a process that was killed
    try:
        yield partial
        partial.replace(target)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


@contextlib.contextmanager
def scratch_folder(target: Path) -> Iterator[Path]:
    """A folder beside `target` in which one process at a time can make it.

    It is removed afterwards: at exit if a thread is still at work in it, and by the next process
    if this one is killed.
    """
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{target.name}.partial-"
    with FileLock(target.with_suffix(".lock")):
        for left in target.parent.iterdir():
            if left.name.startswith(prefix):
                shutil.rmtree(left, ignore_errors=True)
        with tempfile.TemporaryDirectory("", prefix, target.parent, True) as folder:
            yield Path(folder)

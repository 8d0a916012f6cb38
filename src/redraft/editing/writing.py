"""Changes all of a user's files, or none. As a program of its own, it outlives a kill."""

import contextlib
import os
import pickle
import secrets
import shutil
import signal
import stat
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

Changes = dict[str, tuple[bytes | None, bytes]]


class _RefusedError(Exception):
    pass


def write(root: Path, changes: Changes) -> str:
    """Why nothing was written, or nothing."""
    mark = secrets.token_hex(4)
    new_folders = {up for name in changes for up in (root / name).parents if not up.exists()}
    program = subprocess.Popen(
        [sys.executable, "-I", "-X", "utf8", __file__],
        **dict.fromkeys(("stdin", "stdout"), subprocess.PIPE),  # type: ignore[call-overload]
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    complaint = program.communicate(pickle.dumps((root, changes, mark)))[0].decode().strip()
    if not program.returncode:
        return ""
    _undo(root, changes, mark)
    with contextlib.suppress(OSError):  # two processes may both have had the run approved
        if all(_data(root / name) == new for name, (_, new) in changes.items()):
            return ""
    for folder in sorted(new_folders, reverse=True):
        with contextlib.suppress(OSError):
            folder.rmdir()
    return str(complaint or "the process that writes the files was killed")


def _apply(root: Path, changes: Changes, mark: str) -> None:
    """Each file that is about to be replaced has a partial one beside it, until it has been."""
    partials = _partials(root, changes, mark)
    for (path, partial), (old, new) in zip(partials.items(), changes.values(), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as file:
            if old is not None and path.exists():
                if not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
                    raise _RefusedError(f"{path} is read-only")
                with contextlib.suppress(OSError, AttributeError):
                    os.chown(partial, path.stat().st_uid, path.stat().st_gid)
                _copy_attributes(path, partial)
            file.write(new)
            file.flush()
            os.fsync(file.fileno())
    for path, (old, _) in zip(partials, changes.values(), strict=True):
        if path.resolve() != path or _data(path) != old:
            raise _RefusedError(f"{path} has changed since it was read")
    _begun(root, changes, mark).touch()
    for path, partial in partials.items():
        partial.replace(path)
    _begun(root, changes, mark).unlink()


def _copy_attributes(path: Path, partial: Path) -> None:
    """A list of who may use the file is one. Without it, the mode would give the group more."""
    with contextlib.suppress(OSError, AttributeError):
        os.removexattr(partial, "system.posix_acl_access")  # inherited from its folder
    shutil.copystat(path, partial)
    os.utime(partial)


def _undo(root: Path, changes: Changes, mark: str) -> None:
    """Leaves no partial file, and puts back any file that was replaced."""
    has_begun = _begun(root, changes, mark).exists()
    partials = _partials(root, changes, mark)
    for (path, partial), (old, new) in zip(partials.items(), changes.values(), strict=True):
        with contextlib.suppress(OSError):
            if has_begun and _data(path) == new:
                path.write_bytes(old or b"")
                if old is None:
                    path.unlink()
            partial.unlink()
    with contextlib.suppress(OSError):
        _begun(root, changes, mark).unlink()


def _partials(root: Path, names: Iterable[str], mark: str) -> dict[Path, Path]:
    paths = enumerate(root / name for name in names)
    return {path: path.with_name(f".redraft-{mark}-{number}") for number, path in paths}


def _begun(root: Path, changes: Changes, mark: str) -> Path:
    """It is there while only some of the files have been replaced."""
    return (root / next(iter(changes))).with_name(f".redraft-{mark}-begun")


def _data(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    work = pickle.load(sys.stdin.buffer)
    try:
        _apply(*work)
    except (OSError, _RefusedError) as error:
        _undo(*work)
        sys.exit(str(error))

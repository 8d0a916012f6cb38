"""What a user's confined command sees of the machine: the system, and the toolchains in use."""

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from redraft.core.secrets import is_secret

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix", "/sys")
_PRIVATE_FOLDERS = ("/etc/ssh", "/etc/ssl/private")
_PRIVATE_FILES = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-")
_NEEDS_BESIDE_IT = {".cargo": ".rustup"}


def confinement(project: Path, commands: Iterable[str]) -> tuple[list[str], list[Path]]:
    """Bubblewrap's arguments, and the files that they would show but must not."""
    words = ["--unshare-all", "--new-session", "--cap-drop", "ALL"]
    words += ["--dev", "/dev", "--proc", "/proc", "--remount-ro", "/proc"]
    for path in _SYSTEM:
        words += ["--ro-bind-try", path, path]
    for path in ("/tmp", str(Path.home()), *filter(os.path.isdir, _PRIVATE_FOLDERS)):
        words += ["--tmpfs", path] * (path != "/")
    shown = _outermost(_toolchains(project, commands))
    for place in shown:
        words += ["--ro-bind-try", str(place), str(place)]
    credentials = (file for path in shown if path.is_dir() for file in path.glob("credentials*"))
    return words, [path for path in (*credentials, *map(Path, _PRIVATE_FILES)) if path.is_file()]


def confined_variables() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not is_secret(name, value)}
    return {**kept, "TMPDIR": "/tmp"}


def _toolchains(project: Path, commands: Iterable[str]) -> Iterator[Path]:
    """Those of the programs on the path, in the project's environments, or in a command."""
    named = (
        Path(found).expanduser() for c in commands for found in re.findall(r"[^\s\"';|&()]+", c)
    )
    programs = [path for path in named if path.is_absolute() and _is_program(path)]
    yield from programs
    folders = [
        *map(Path, os.get_exec_path()),
        Path(sys.executable).parent,
        *(path.parent / "bin" for path in project.glob("*/pyvenv.cfg")),
        *(program.parent for program in programs if program.parent.name == "bin"),
    ]
    for folder in folders:  # it grows, as links lead to further toolchains
        if not folder.is_absolute() or _is_within(folder, *_SYSTEM[:3]):
            continue
        yield from _toolchain_of(folder, project)
        with contextlib.suppress(OSError):
            for link in filter(Path.is_symlink, folder.iterdir()):
                target = Path(os.path.normpath(folder / link.readlink()))
                for file in (target, link.resolve()):
                    if file.parent.name != "bin":
                        yield from [file] * _is_program(file)
                    elif file.parent not in folders:
                        folders.append(file.parent)


def _toolchain_of(folder: Path, project: Path) -> list[Path]:
    """A folder of programs has its libraries beside it, unless that place holds a user's own."""
    home, around = Path.home(), folder.parent
    if _is_within(home, folder) or _is_within(project, folder):
        return []
    is_the_users = _is_within(home, around) or _is_within(project, around)
    if is_the_users or around == home / ".local" or folder.name not in ("bin", "shims"):
        return [folder, around / "lib"]
    return [around, around.with_name(_NEEDS_BESIDE_IT.get(around.name, around.name))]


def _outermost(paths: Iterable[Path]) -> list[Path]:
    found: list[Path] = []
    for path in sorted(set(paths)):
        is_shown = _is_within(path, *_SYSTEM) and not _is_within(path, Path.home())
        if not (is_shown or _is_within(path, *found)):
            found.append(path)
    return found


def _is_program(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)  # noqa: PTH113 (it never raises)


def _is_within(path: Path, *folders: Path | str) -> bool:
    return any(map(path.is_relative_to, folders))

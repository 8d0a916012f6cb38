"""The files that a command was given, with each folder's text files in its place."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from redraft.cli import terminal
from redraft.core.errors import os_errors
from redraft.core.secrets import is_private

_OPENING_BYTES = 8192
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff")


def files_in(names: Sequence[str], left_out: Collection[Path] = ()) -> list[str]:
    found = (_in_folder(name, left_out) if Path(name).is_dir() else [name] for name in names)
    return list(dict.fromkeys(name for group in found for name in group))


def _in_folder(name: str, left_out: Collection[Path]) -> Iterator[str]:
    """Those that git would track."""
    from redraft.editing.tree import Tree

    top = Path(name).resolve()
    for path in Tree([top], Path.cwd()).files_in(top):
        shown = os.path.normpath(Path(name, path.relative_to(top)))
        if path.is_symlink():
            terminal.note(f"{shown} is a link, and is left out unless you name it.")
        if path in left_out or path.is_symlink():
            continue
        with os_errors(f"Cannot read {shown}"), path.open("rb") as file:
            opening = file.read(_OPENING_BYTES)
        if (b"\0" in opening and not opening.startswith(_WIDE_MARKS)) or opening[:5] == b"%PDF-":
            continue
        if is_private(path):
            terminal.note(f"{shown} may hold a secret, and is left out unless you name it.")
        else:
            yield f"./{shown}" if shown == "-" else shown

"""The named files, and what a draft would change in them."""

import codecs
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from redraft.core import limits
from redraft.core.errors import InputError
from redraft.core.parts import Parts
from redraft.editing.tree import Tree
from redraft.revise.brief import EditError
from redraft.tasks.files import decoded

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


@dataclass(frozen=True)
class File:
    data: bytes | None = None
    """None for one that is not there yet."""
    text: str = ""
    encoding: str = "utf-8"
    mark: bytes = b""
    notice: str | None = None

    def encoded(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding)


class Workspace:
    """A file's name is its path from the tree's root."""

    def __init__(self, paths: Sequence[str | os.PathLike[str]], encoding: str | None) -> None:
        if not paths:
            raise InputError("Name at least one file or folder.")
        self.notices: list[str] = []
        self.files: dict[str, File] = {}
        try:
            self.named = list(
                dict.fromkeys(Path(each).expanduser().resolve(True) for each in paths)
            )
            self.tree = Tree(self.named)
            self._read(encoding)
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
        if not self.files:
            raise InputError(f"There is no text file to edit in {paths[0]}.")
        self.parts = Parts({name: file.text for name, file in self.files.items()})

    def _read(self, encoding: str | None) -> None:
        size = 0
        for top in self.named:
            for path in self.tree.files_in(top) if top.is_dir() else [top]:
                name = path.relative_to(self.tree.root).as_posix()
                is_plain = path.is_file() and not path.is_symlink()
                if is_plain and (file := _text_file(path, encoding)):
                    size += len(file.data or b"") * (name not in self.files)
                    limits.EDIT_BYTES.enforce(size, f"With {name}, the text to edit")
                    self.files[name] = file
                    self.notices += filter(None, [file.notice])
                elif path == top:
                    raise InputError(
                        f"{name} is binary, or no text that can be written back as it is."
                    )
                else:
                    self.notices.append(f"{name} is binary or a link, and is not edited.")

    def changes(self, texts: Mapping[str, str]) -> dict[str, tuple[bytes | None, bytes]]:
        """The bytes before and after, of each file that a draft changes. Raises EditError."""
        found = {}
        for name, new in texts.items():
            if name not in self.files:
                self._require_creatable(name)
            file = self.files.get(name, File())
            try:
                if (data := file.encoded(new)) != file.data:
                    found[name] = file.data, data
            except UnicodeEncodeError as error:
                raise EditError(
                    f'{name} is in {file.encoding}, which has no "{new[error.start]}".'
                ) from None
        return found

    def name_of(self, label: str, known: Mapping[str, object]) -> str | None:
        """The known file that a model or a linter means."""
        tried = (
            os.path.normpath(base / label).replace(os.sep, "/") for base in (self.tree.here, Path())
        )
        names = [each for each in tried if each in known]
        return label if label in known else names[0] if names else None

    def _require_creatable(self, name: str) -> None:
        root, parts = self.tree.root, PurePosixPath(name).parts
        is_plain = (
            re.fullmatch(r"[\w.@+/ -]{1,200}", name) and name == PurePosixPath(*parts).as_posix()
        )
        path = root / name
        if not (
            is_plain
            and not name.startswith("/")
            and ".." not in parts
            and path.resolve() == path
            and any(path.is_relative_to(each) and each.is_dir() for each in self.named)
            and not os.path.lexists(path)
            and not any(each.is_file() for each in path.parents)
            and not any(
                self.tree.is_ignored(each, is_folder=each != path)
                for each in (path, *path.parents[: len(parts) - 1])
            )
        ):
            raise EditError(f"{name} is not among the files that may be changed.")


def _text_file(path: Path, encoding: str | None) -> File | None:
    with path.open("rb") as opened:
        data = opened.read(limits.EDIT_BYTES.value + 1)
    mark = next((each for each in _MARKS if data.startswith(each)), b"")
    if b"\0" in data and mark in (b"", codecs.BOM_UTF8):
        return None
    limits.EDIT_BYTES.enforce(len(data), str(path))
    try:
        read = decoded(data, str(path), _MARKS.get(mark, encoding))
        file = File(data, read.text, read.encoding, mark, None if mark else read.notice)
        return file if file.encoded(file.text) == data else None
    except (InputError, UnicodeEncodeError):
        return None

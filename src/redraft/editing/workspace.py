"""The named files, and what a draft would change in them."""

import codecs
import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from redraft.core import limits
from redraft.core.calls import fingerprint
from redraft.core.errors import InputError
from redraft.core.parts import Parts
from redraft.core.secrets import is_private
from redraft.editing.patch import unified_diff
from redraft.editing.scoring import is_a_test
from redraft.editing.tree import Tree
from redraft.revise.brief import EditError
from redraft.tasks.files import declared_in, decoded

_LEFT_OUT = "is binary or a link, and is left out."
_IF_TEXT = "If it is text, give --encoding, or save it as UTF-8."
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

    def encoded(self, text: str, name: str) -> bytes:
        """A model may repeat the byte order mark, or have the file declare another encoding."""
        is_repeated = text.startswith("\ufeff") and not self.text.startswith("\ufeff")
        encoding, mark = self.encoding, self.mark
        if (declared := declared_in(text[is_repeated:], name)) != declared_in(self.text, name):
            is_as_marked = mark and encoding.startswith(declared or "")
            encoding, mark = (encoding, mark) if is_as_marked else (declared or "utf-8", b"")
        data = (text := text[is_repeated:]).encode(encoding)
        if (read := data.decode(encoding)) != text:  # Shift JIS writes ¥ as a backslash
            at = next((i for i, letter in enumerate(text) if read[i : i + 1] != letter), 0)
            raise UnicodeEncodeError(encoding, text, at, at + 1, "it would change")
        return mark + data


class Workspace:
    """A file's name is its path from the tree's root."""

    def __init__(
        self,
        paths: Sequence[str],
        read: Sequence[str],
        here: Path,
        encoding: str | None,
        left_out: Collection[str] = (),
    ) -> None:
        if not paths:
            raise InputError("Name at least one file or folder.")
        self.notices: list[str] = []
        self.shown: list[Path] = []
        """Every file that the model may see."""
        self._encoding, self._size, self._left_out = encoding, 0, left_out
        self.may_create = True
        self._creatable: set[str] = set()
        try:
            self.named = list(dict.fromkeys(_place(path, here, may_be_new=True) for path in paths))
            self.tree = Tree(self.named, here)
            only_read = self._read([_place(path, here) for path in read], {})
            self.files = self._read(self.named, only_read)
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
        if not self.files:
            raise InputError(f"There is no text file to edit in {paths[0]}.")
        self.read_only = {name: file.text for name, file in only_read.items()}
        self._as_read = {self.tree.root / name: file.data for name, file in only_read.items()}
        self.parts = Parts({name: file.text for name, file in self.files.items()})
        self.state = fingerprint([self.parts.identity, self.read_only])

    def _read(self, tops: Sequence[Path], taken: Mapping[str, File]) -> dict[str, File]:
        files, root = dict[str, File](), f"{self.tree.root.as_posix().rstrip('/')}/"
        for top in sorted(tops, key=Path.is_dir):  # a file that is named is read, wherever it is
            for path in self.tree.files_in(top) if top.is_dir() else [top]:
                name = path.as_posix().removeprefix(root)
                is_left_out = path != top and str(path) in self._left_out
                if name not in files and name not in taken and not is_left_out:
                    files |= self._file(path, name, is_named=path == top)
        return files

    def _file(self, path: Path, name: str, *, is_named: bool) -> dict[str, File]:
        if is_named and not path.exists():
            self.notices.append(f"{name} is not there, so it is to be created.")
            return {name: File()}
        is_plain = path.is_file() and not path.is_symlink() and _is_unicode(name)
        if is_plain and not is_named and is_private(path):
            self.notices.append(f"{name} may hold a secret, and is left out unless you name it.")
        elif is_plain and (file := _text_file(path, self._encoding)):
            self._size += len(file.data or b"")
            limits.EDIT_BYTES.enforce(self._size, f"With {name}, the text to edit")
            self.notices += filter(None, [file.notice])
            self.shown.append(path)
            return {name: file}
        elif is_named:
            raise InputError(
                f"{name} is binary, or no text that can be written back as it is. {_IF_TEXT}"
            )
        else:
            self.notices.append(f"{name.encode(errors='replace').decode()} {_LEFT_OUT}")
        return {}

    def keep_to_what_is_there(self) -> None:
        """A new file could also take the place of a scorer, or of a test."""
        self.may_create = False
        for name in (name for name, file in self.files.items() if file.data is None):
            raise InputError(f"There is no file {name}. Check the path.")

    def protect(self, scripts: Collection[Path]) -> None:
        """Makes the scorer and the tests read-only."""
        root = self.tree.root
        for name in list(self.files):
            folders = (top for top in self.named if top in (root / name).parents)
            is_test = root / name not in self.named and any(
                is_a_test((root / name).relative_to(top)) for top in folders
            )
            if is_test or root / name in scripts:
                file = self.files.pop(name)
                self.read_only[name], self._as_read[root / name] = file.text, file.data
                self.notices += [f"{name} scores the work, so it cannot change."] * (not is_test)
        if not self.files:
            raise InputError(
                "The model may not change the scorer or the tests, and no other file is named. "
                "Put the measure in a file of its own."
            )
        self.parts = Parts({name: file.text for name, file in self.files.items()})

    def outdated(self) -> str:
        """Says so, if a file that was only to be read is no longer as the run saw it."""
        for path, data in self._as_read.items():
            if not path.is_file() or path.read_bytes() != data:
                return f"{path} has changed since it was read"
        return ""

    def changes(self, texts: Mapping[str, str]) -> dict[str, tuple[bytes | None, bytes]]:
        """The bytes before and after, of each file that a draft changes. Raises EditError."""
        found = {}
        for name, new in texts.items():
            if name not in self.files and name not in self._creatable:
                self._require_creatable(name)
                self._creatable.add(name)
            if new == (file := self.files.get(name, File())).text and name in self.files:
                continue
            try:
                if (data := file.encoded(new, name)) != file.data:
                    found[name] = file.data, data
            except UnicodeEncodeError as error:
                raise EditError(
                    f'{name} is in {file.encoding}, which has no "{error.object[error.start]}".'
                ) from None
            except LookupError:
                raise EditError(f"{name} declares a charset that cannot be written.") from None
        return found

    def diff(self, texts: Mapping[str, str]) -> str:
        """As text, whatever encodings the files are in. Raises EditError."""
        changes = self.changes(texts)
        for name, (old, new) in changes.items():
            before, after = self.files.get(name, File()).text.encode(), texts[name].encode()
            if not ((old or b"").endswith(before) and new.endswith(after)):  # so it is not UTF-8
                changes[name] = old and before, after
        return unified_diff(changes).decode(errors="replace")

    def name_of(self, label: str, known: Mapping[str, object]) -> str | None:
        """The known file that a model or a linter means."""
        if label in known and not self.tree.here.parts:
            return label
        tried = (
            os.path.normpath(base / label).replace(os.sep, "/") for base in (self.tree.here, Path())
        )
        return next((attempt for attempt in tried if attempt in known), None)

    def _require_creatable(self, name: str) -> None:
        root, parts = self.tree.root, PurePosixPath(name).parts
        is_plain = (
            re.fullmatch(r"[\w.@+/ -]{1,200}", name) and name == PurePosixPath(*parts).as_posix()
        )
        path = root / name
        if not (
            self.may_create
            and is_plain
            and not name.startswith("/")
            and ".." not in parts
            and path.resolve() == path
            and any(path.is_relative_to(file) and file.is_dir() for file in self.named)
            and not os.path.lexists(path)
            and not any(folder.is_file() for folder in path.parents)
            and not self.tree.is_ignored(path)
        ):
            raise EditError(f"{name} is not among the files that may be changed.")


def _place(typed: str, here: Path, *, may_be_new: bool = False) -> Path:
    path = here / Path(typed).expanduser()
    is_new = may_be_new and not (os.path.lexists(path) or typed.endswith(("/", os.sep)))
    if is_new and any(folder.is_file() for folder in path.parents):
        raise InputError(f"Cannot create {typed}: a file is where its folder would be.")
    return path.resolve(strict=not is_new)


def _is_unicode(name: str) -> bool:
    return name == name.encode(errors="replace").decode()


def _text_file(path: Path, encoding: str | None) -> File | None:
    with path.open("rb") as opened:
        data = opened.read(limits.EDIT_BYTES.value + 1)
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    if b"\0" in data and mark in (b"", codecs.BOM_UTF8):
        return None
    limits.EDIT_BYTES.enforce(len(data), str(path))
    try:
        read = decoded(data, str(path), _MARKS.get(mark, encoding))
        file = File(data, read.text, _MARKS.get(mark, read.encoding), mark, read.notice)
        return file if file.encoded(file.text, str(path)) == data else None
    except (InputError, UnicodeEncodeError):
        return None

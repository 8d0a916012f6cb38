"""Reads the files and folders that are given as sources, or attached to a prompt."""

import base64
import functools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from redraft.core import limits
from redraft.core.calls import Message
from redraft.core.errors import InputError, os_errors
from redraft.core.secrets import is_private
from redraft.core.sources import NamedSource, from_stored
from redraft.core.summary import plural
from redraft.formats.documents import READERS, UNREAD_PAGE
from redraft.tasks.files import decoded

_FILE_NAME = re.compile(r"(?!\w+://)\S+\.(?:md|markdown|txt|rst|pdf|docx|html?|csv)", re.IGNORECASE)
_SIGNATURES = {
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8": "image/gif",
    rb"(?s)RIFF....WEBP": "image/webp",
    rb"%PDF": "application/pdf",
}


def read_sources(choices: Iterable[Any], encoding: str | None) -> tuple[tuple[str, ...], list[str]]:
    """Each as a text, and what the user is told of them."""
    sources, notices = list[str](), list[str]()
    for source in map(from_stored, choices):
        if type(source) is str and _FILE_NAME.fullmatch(source):
            raise InputError(
                f'The source "{source}" is only a name. To read that file, add @ before it, as in '
                f"--grounded-in @{source}, or in the library give a pathlib.Path."
            )
        if isinstance(source, str):
            sources.append(source)
        elif (path := Path(source).expanduser()).is_dir():
            sources += _in_folder(path, encoding, notices)
        else:
            sources.append(_source(path, encoding, notices))
    limits.enforce_on_input(sources, "The sources' text", limits.SOURCE_BYTES)
    return tuple(sources), notices


def _in_folder(folder: Path, encoding: str | None, notices: list[str]) -> list[str]:
    sources, size, left_out = list[str](), 0, list[str]()
    for path in _files_in(folder):
        try:
            if is_private(path):
                raise InputError(f"{path} may hold a secret.")
            sources.append(_source(path, encoding, notices))
            size += len(sources[-1])
        except InputError as error:
            left_out.append(f"Left out: {error}")
        limits.SOURCE_BYTES.enforce(size, f"The text in {folder}")
    if not sources:
        raise InputError("\n".join([f"{folder} has no document with any text.", *left_out[:10]]))
    notices += left_out
    return sources


def _files_in(folder: Path) -> Iterator[Path]:
    """In order, so that each keeps its number. Hidden files, and Word's locks, are no documents."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(directory for directory in folders if not directory.startswith("."))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$")))
        yield from filter(Path.is_file, paths)


def _source(path: Path, encoding: str | None, notices: list[str]) -> NamedSource:
    name = str(path).encode(errors="replace").decode()
    with os_errors(f"Cannot read {name}", "Check the path."):
        status = path.stat()
        limits.SOURCE_BYTES.enforce(status.st_size, name)
        read = _read if path.is_file() else _read.__wrapped__
        source, notice = read(path.absolute(), name, encoding, (status.st_size, status.st_ctime_ns))
    notices += filter(None, [notice])
    return source


@functools.lru_cache(maxsize=4096)
def _read(path: Path, name: str, encoding: str | None, _: object) -> tuple[NamedSource, str | None]:
    """Once for as long as the file is unchanged."""
    with path.open("rb") as opened:
        data = opened.read(limits.SOURCE_BYTES.value + 1)
    if reader := READERS.get(".pdf" if data.startswith(b"%PDF-") else path.suffix.lower()):
        try:
            text = reader(data)
        except InputError as error:
            raise InputError(f"{name} {error}") from None
        notice = None
        if scans := text.count(UNREAD_PAGE):
            notice = f"{name} has only an image on {plural(scans, 'page')}, which is not read."
    else:
        file = decoded(data, name, encoding)
        text, notice = file.as_value, file.notice
    if not text.strip():
        raise InputError(f"{name} is empty, so nothing could be checked against it.")
    return NamedSource.of(name, text), notice


def attachment(file: str | os.PathLike[str]) -> Message:
    """As a part of a chat message."""
    path = Path(file).expanduser()
    with os_errors(f"Cannot read {file}", "Check the path."), path.open("rb") as opened:
        data = opened.read(limits.REQUEST_BYTES.value + 1)
    limits.REQUEST_BYTES.enforce(len(data), str(file))
    if not (kind := next((v for k, v in _SIGNATURES.items() if re.match(k, data)), None)):
        raise InputError(
            f"{file} is no PNG, JPEG, GIF, WebP or PDF. For a text, use --grounded-in @FILE."
        )
    url = f"data:{kind};base64,{base64.b64encode(data).decode()}"
    if kind == "application/pdf":
        return {"type": "file", "file": {"file_data": url, "filename": path.name}}
    return {"type": "image_url", "image_url": {"url": url}}

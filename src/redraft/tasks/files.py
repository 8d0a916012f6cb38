"""Reads the text files that users name."""

import codecs
import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from redraft.core import limits
from redraft.core.errors import InputError, os_errors

_SAMPLE_BYTES = 2**22
_PO_HEADER = re.compile(r'(?:\s*+#.*)*+\s*msgid\s+""\s+msgstr((?:\s*".*")++)')
_DECLARATION = re.compile(  # of XML or HTML
    r"""<\?xml[^<>]*\sencoding=["'](?P<xml>[\w.-]+)
      | (?is:\s*<(?:!doctype\ html|html|head|(?=meta)).*?
            meta\s[^<>]*charset=["']?(?P<html>[\w-]+))""",
    re.ASCII | re.VERBOSE,
)
_CODING_LINE = re.compile(r"(?:#.*\n)?[ \t]*#.*?coding[:=][ \t]*(?P<script>[\w.-]+)", re.ASCII)
_REMEDY = "Save it as UTF-8, or give --encoding."


@dataclass(frozen=True)
class TextFile:
    data: bytes
    text: str
    """As it is, with its own line ends, but with no byte order mark."""
    encoding: str
    notice: str | None
    """Says so, if the encoding was a guess."""

    @property
    def as_value(self) -> str:
        """As an option or an input has it."""
        return self.text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n")


def encoding_of(data: bytes) -> str:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1)["encoding"]
    # UTF-8 with a stray byte looks like another encoding, in which no rule would find its words.
    beyond_ascii = re.findall(r"[^\0-\x7f]", data[:_SAMPLE_BYTES].decode(errors="replace"))
    is_damaged = 0 < 3 * beyond_ascii.count("\ufffd") < len(beyond_ascii)
    return "utf-8" if found in (None, "ascii") or is_damaged else str(found).lower()


def notice_of_guess(name: object, encoding: str) -> str | None:
    notice = f"{name} is not Unicode, so it is read as {encoding}."
    return None if encoding.startswith("utf") else f"{notice} If that is wrong, give --encoding."


def is_plainly_unicode(data: bytes) -> bool:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return True
    is_utf_8 = data.decode(errors="ignore").encode() == data
    return is_utf_8 and not data.isascii() and b"\0" not in data


def declared_in(text: str, name: str) -> str | None:
    """The encoding that a file names for itself, unless that is a placeholder."""
    if not (header := _PO_HEADER.match(text)):
        return _declared_at_the_top(text[:1024], name)
    found = re.search(r"charset=([\w-]+)", re.sub(r'"\s*"', "", header[1]))
    if not found or found[1].upper() == "CHARSET":
        return None
    with contextlib.suppress(LookupError):
        return codecs.lookup(found[1]).name
    return found[1]


def _declared_at_the_top(opening: str, name: str) -> str | None:
    """Outside a script, what looks like a coding line is a heading."""
    is_script = name.endswith((".py", ".pyi", ".pyw")) or opening.startswith("#!")
    if found := (_CODING_LINE if is_script else _DECLARATION).match(opening):
        kind = found.lastgroup or ""
        with contextlib.suppress(LookupError, UnicodeError):
            encoding = codecs.lookup(typed := found[kind]).name
            if kind == "html" and encoding in ("ascii", "iso8859-1"):
                return "cp1252"  # as browsers read it
            is_unicode_xml = kind == "xml" and encoding.startswith("utf")
            if is_unicode_xml or typed.encode().decode(encoding) == typed:
                return encoding
    return None


def decoded(data: bytes, name: str, encoding: str | None = None) -> TextFile:
    """`encoding` may be meant for another file, so it does not overrule one that is Unicode."""
    declared = declared_in(data[:_SAMPLE_BYTES].decode("latin-1"), name) or "utf"
    stated = encoding or (None if declared.startswith("utf") else declared)
    used = stated if stated and not is_plainly_unicode(data) else encoding_of(data)
    try:
        b"a".decode(encoding or used, "ignore")  # a mistyped name is refused either way
        text = data.decode(used).removeprefix("\ufeff")
    except LookupError:
        if not encoding:
            raise InputError(f'{name} is in "{stated}", which cannot be read. {_REMEDY}') from None
        raise InputError(f'There is no encoding "{encoding}". Try utf-8 or cp1250.') from None
    except UnicodeError as error:
        if b"\0" in data:
            raise InputError(
                f"{name} is binary, or text in another encoding than {used}."
            ) from None
        raise InputError(f"{name} is not text in {used} ({error}). {_REMEDY}") from None
    if "\0" in text:
        raise InputError(f"{name} is not text in {used}. {_REMEDY}")
    return TextFile(
        data, text, used, None if stated or text.isascii() else notice_of_guess(name, used)
    )


def read_stream(stream: BinaryIO, name: str, encoding: str | None = None) -> TextFile:
    data = stream.read(limits.INPUT_BYTES.value + 1)
    limits.INPUT_BYTES.enforce(len(data), name)
    return decoded(data, name, encoding)


def read_file(path: str | Path, encoding: str | None = None) -> TextFile:
    place = Path(path).expanduser()
    with os_errors(f"Cannot read {path}", "Check the path."), place.open("rb") as file:
        return read_stream(file, str(path), encoding)


class Snapshot:
    """What a recipe's names stood for. It is stored too, so a later change alters no old run."""

    def __init__(
        self, texts: Mapping[str, str] | None = None, local_model: str | None = None
    ) -> None:
        self.texts = dict(texts or {})
        """The text of each task, schema and critic file."""
        self.local_model = local_model
        """The model that `local` means, if that is not today's default."""
        self.encoding: str | None = None
        """The user's. It may be meant for other files, so it only takes the place of a guess."""
        self.notices: list[str] = []

    def read(self, path: str | Path) -> str:
        if str(path) not in self.texts:
            file = read_file(path)
            if file.notice and self.encoding:
                file = decoded(file.data, str(path), self.encoding)
            self.notices += filter(None, [file.notice])
            self.texts[str(path)] = file.as_value
        return self.texts[str(path)]

"""The messages of a JSON, YAML or PO file, by key."""

import contextlib
import functools
import gettext
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from redraft.formats.json_leaves import leaves
from redraft.formats.stretches import AS_WRITTEN, IN_DOUBLE_QUOTES, IN_SINGLE_QUOTES, Stretch

_FORMATS = {".json": "json", ".arb": "json", ".yaml": "yaml", ".yml": "yaml"}
_FORMATS |= {".po": "po", ".pot": "po"}
_STRING = r'"(?:[^"\\\n]|\\[abfnrtvx0-7"\\])*"'
_STRINGS = rf"{_STRING}(?:\s*{_STRING})*"
_PO_FIELD = re.compile(rf"^[ \t]*(msg(?:ctxt|id|id_plural|str(?:\[\d+\])?))\s+({_STRINGS})", re.M)
_PO_LINE = re.compile(rf"{_PO_FIELD.pattern}|^[ \t]*#.*", re.MULTILINE)
_YAML_START = re.compile(r"\A(?:\s*(?:#.*|---)\n)*\s*[a-z][\w.-]*:(?: .*)?\n\s*(?:[\w.-]+:|- )")


@dataclass(frozen=True)
class CatalogueMessage:
    key: tuple[str | int, ...]
    value: Stretch
    """Empty for one that is no text."""
    sources: tuple[str, ...] = ()
    """In PO: what it translates, in the singular and the plural."""
    is_for_python: bool = False
    """In PO: whether it has the flag python-format."""

    @property
    def name(self) -> str:
        name = ".".join(str(part) for part in self.key if part not in ("", "msgstr"))
        return name[:80].replace("\n", "\\n")

    @property
    def is_header(self) -> bool:
        return self.sources[:1] == ("",)


def format_of(text: str, name: str = "") -> str | None:
    """By its file's name, or with none, by its look. None for what is no catalogue."""
    if suffix := PurePath(name).suffix.lower():
        return _FORMATS.get(suffix)
    if re.search(r'^msgid\s+"', text, re.MULTILINE) and re.search(r"^msgstr", text, re.MULTILINE):
        return "po"
    looks = "json" if text.lstrip().startswith(("{", "[")) else _YAML_START.match(text) and "yaml"
    return looks if looks and messages(text, looks) is not None else None


class CatalogueError(ValueError):
    def __init__(self, at: int, problem: str) -> None:
        super().__init__(problem)
        self.at = at


def messages(text: str, form: str) -> tuple[CatalogueMessage, ...] | None:
    """None if it does not parse."""
    found = parsed(text, form)
    return None if isinstance(found, CatalogueError) else found


@functools.lru_cache(maxsize=8)
def parsed(text: str, form: str) -> tuple[CatalogueMessage, ...] | CatalogueError:
    """An error is returned, so that it is cached too."""
    try:
        return tuple({"json": _of_json, "yaml": _of_yaml, "po": _of_po}[form](text))
    except CatalogueError as error:
        return error
    except (ValueError, RecursionError) as error:
        problem = getattr(error, "msg", str(error).partition("\n")[0])
        return CatalogueError(getattr(error, "pos", 0), problem)


def _of_json(text: str) -> Iterator[CatalogueMessage]:
    if (found := leaves(text)) is None:
        json.loads(text)  # raises, with the place
        raise ValueError("it is no object or array")
    for leaf in found:
        is_text = isinstance(leaf.value, str)
        start, end = (leaf.start + 1, leaf.end - 1) if is_text else (leaf.start, leaf.start)
        yield CatalogueMessage(leaf.path, Stretch.of(text, start, end, IN_DOUBLE_QUOTES))


def _of_yaml(text: str) -> Iterator[CatalogueMessage]:
    import yaml

    seen: set[int] = set()  # an alias can repeat a node without end

    def walk(node: Any, path: tuple[str | int, ...]) -> Iterator[CatalogueMessage]:
        is_repeat = id(node) in seen
        seen.add(id(node))
        if isinstance(node, yaml.ScalarNode):
            start, end = node.start_mark.index, node.end_mark.index
            if node.style in ('"', "'"):
                start, end = text.index(node.style, start) + 1, end - 1
            elif node.style:  # a block begins on the next line
                start = text.find("\n", start, end) + 1 or end
            escapes = {'"': IN_DOUBLE_QUOTES, "'": IN_SINGLE_QUOTES}.get(node.style or "")
            yield CatalogueMessage(path, Stretch.of(text, start, end, escapes or AS_WRITTEN))
        elif not is_repeat and isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                yield from walk(value, (*path, str(key.value)))
        elif not is_repeat:
            for index, item in enumerate(node.value):
                yield from walk(item, (*path, index))

    try:
        documents = list(yaml.compose_all(text, yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        is_unclosed = isinstance(error, yaml.scanner.ScannerError)
        mark = (is_unclosed and error.context_mark) or error.problem_mark
        raise CatalogueError(mark.index if mark else 0, str(error.problem)) from None
    except yaml.YAMLError as error:
        raise ValueError(error) from None
    for number, document in enumerate(documents):
        yield from walk(document, (number,) * (number > 0))


def _of_po(text: str) -> Iterator[CatalogueMessage]:
    """polib and Babel give no places."""
    if stray := re.search(r"\S", _PO_LINE.sub(lambda found: " " * len(found[0]), text)):
        raise CatalogueError(stray.start(), "a line is no comment, or a quote or \\ is wrong")
    fields, last, flags, end = dict[str, str](), "msgstr", "", 0
    for found in _PO_FIELD.finditer(text):
        value = Stretch.of(text, found.start(2) + 1, found.end(2) - 1, IN_DOUBLE_QUOTES)
        if found[1] in ("msgctxt", "msgid") and last != "msgctxt":
            if not last.startswith("msgstr"):
                raise CatalogueError(end, "no msgstr follows")
            fields, flags = {}, text[end : found.start()]
        fields[found[1]], last, end = value.text, found[1], found.end()
        if last.startswith("msgstr"):
            sources = tuple(fields[name] for name in ("msgid", "msgid_plural") if name in fields)
            if not sources:
                raise CatalogueError(found.start(), "this msgstr has no msgid")
            key = (fields.get("msgctxt", ""), sources[0], last)
            yield CatalogueMessage(key, value, sources, " python-format" in flags)
    if not last.startswith("msgstr"):
        raise CatalogueError(end, "no msgstr follows")


def plural_header(text: str) -> tuple[int, list[int]] | None:
    """Of a PO file: its count of forms, and the form that each number under 200 takes.

    None if it has no header, and no forms if its rule does not work.
    """
    headers = [entry.value.text for entry in messages(text, "po") or () if entry.is_header]
    if not headers:
        return None
    stated = re.search(r"nplurals\s*=\s*(\d{1,3})[\s;]*(?:plural\s*=([^;\n]*))?", headers[0])
    count, rule = (int(stated[1]), stated[2]) if stated else (2, "n != 1")  # gettext's default
    with contextlib.suppress(ValueError, ArithmeticError):
        forms = list(map(gettext.c2py(rule or ""), range(200)))
        return count, forms if 0 <= min(forms) <= max(forms) < count else []
    return count, []

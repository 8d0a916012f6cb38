"""The arguments of an ICU message, such as {count, plural, one {# post} other {# posts}}."""

import re
from dataclasses import dataclass, field

from redraft.formats.spans import Span

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
PLURALS = ("plural", "selectordinal")
_CHOICES = (*PLURALS, "select")
_TYPES = (*_CHOICES, "number", "date", "time", "spellout", "ordinal", "duration")
HAS_ICU = re.compile(rf"\{{\s*\w+\s*,\s*(?:{'|'.join(_TYPES)})\b")
_ARGUMENT = re.compile(r"\{\s*([\w.-]+)\s*(?:,\s*(\w+)\s*)?(,\s*(?:offset:\s*(\d+))?)?")
_BRANCH = re.compile(r"\s*(=?[\w.-]+)\s*\{")
_END = re.compile(r"\s*\}")
_STYLE = re.compile(r"[^{}]*\}")
_TEXT = r"(?:[^{{}}'{0}]++|''|'[{{}}{0}](?:[^']|'')*+'?|')*+"  # an apostrophe quotes a brace
_TEXT_IN = {False: re.compile(_TEXT.format("")), True: re.compile(_TEXT.format("#"))}


@dataclass
class Argument:
    name: str
    kind: str = ""
    style: str = ""
    branches: dict[str, set[str]] = field(default_factory=dict)
    """The names that each shows. A `#` stands for this argument's."""
    empty: list[str] = field(default_factory=list)


class Parsed:
    """Raises ValueError, with a message for the model."""

    def __init__(self, message: str, *, needs_other: bool = True) -> None:
        self.arguments: list[Argument] = []
        self.words: list[Span] = []
        """All that is no syntax."""
        self._message, self._at, self._needs_other = message, 0, needs_other
        try:
            self._read_text(None)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        if self._at < len(message):
            raise ValueError("a } closes nothing")

    def _read_text(self, plural: str | None) -> set[str]:
        shown: set[str] = set()
        while True:
            start = self._at
            self._take(_TEXT_IN[plural is not None])
            self.words.append((start, self._at))
            if (following := self._message[self._at : self._at + 1]) in ("", "}"):
                return shown
            if plural and following == "#":
                self._at += 1
                shown.add(plural)
            else:
                shown |= self._read_argument(plural)

    def _read_argument(self, plural: str | None) -> set[str]:
        name, kind, has_style, offset = self._take(_ARGUMENT).groups()
        if kind and kind not in _TYPES:
            raise ValueError(f'"{kind}" is no type of argument. Keywords stay in English')
        self.arguments.append(argument := Argument(name, kind or "", offset or ""))
        if kind not in _CHOICES:
            argument.style = self._take(_STYLE if has_style else _END)[0][:-1].strip()
            return {name}
        while has_style and _BRANCH.match(self._message, self._at):
            key = self._take(_BRANCH)[1]
            if key in argument.branches:
                raise ValueError(f'{name} has "{key}" twice')
            argument.empty += [key] * bool(_END.match(self._message, self._at))
            argument.branches[key] = self._read_text(name if kind in PLURALS else plural)
            self._take(_END)
        self._take(_END)
        if self._needs_other and "other" not in argument.branches:
            raise ValueError(f'{name} needs the branch "other"')
        return {name for shown in argument.branches.values() for name in shown}

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if not (found := pattern.match(self._message, self._at)):
            rest = self._message[self._at : self._at + 20]
            raise ValueError(f'its braces go wrong at "{rest}"' if rest else "a } is missing")
        self._at = found.end()
        return found

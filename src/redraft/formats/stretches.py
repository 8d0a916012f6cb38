"""A stretch of a file as its reader sees it, which knows its way back to the file's characters."""

import bisect
import html
import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from redraft.formats.spans import Span

Escapes = tuple[re.Pattern[str], Callable[[str], str]]
"""What a format writes otherwise than it reads, and how each of those reads."""

GAP = "\0"
"""Stands for something that is no prose, so that no phrase runs across it."""


def _unescaped(written: str) -> str:
    try:
        return str(json.loads(f'"{written}"'))
    except ValueError:  # YAML and PO have more escapes than JSON, and PO joins strings
        return " " if written.startswith("\\") else ""


_BACKSLASHED = r"(?:\\u[0-9a-fA-F]{4})+|\\."
ENTITY = r"&#?\w+;"
AS_WRITTEN: Escapes = re.compile(r"(?!)"), str
IN_DOUBLE_QUOTES: Escapes = re.compile(rf'{_BACKSLASHED}|"\s*"', re.DOTALL), _unescaped
IN_SINGLE_QUOTES: Escapes = re.compile("\x27\x27"), lambda _: "'"
IN_HTML: Escapes = re.compile(ENTITY), html.unescape


@dataclass(frozen=True)
class Stretch:
    text: str
    span: Span
    _seen: tuple[int, ...]
    _written: tuple[int, ...]
    """Pairwise: the places in `text` and in the file at which the two are back in step."""
    _ends: tuple[int, ...]
    """Where a word that ends at such a place ends in the file."""

    @classmethod
    def of(cls, file: str, start: int, end: int, escapes: Escapes = AS_WRITTEN) -> "Stretch":
        pieces, seen, written, ends = [], [0], [start], []
        for found in escapes[0].finditer(file, start, end):
            before, read = file[written[-1] : found.start()], escapes[1](found[0])
            pieces += [before, read]
            seen.append(seen[-1] + len(before) + len(read))
            written.append(found.end())
            ends.append(found.end() if read else found.start())
        text = "".join([*pieces, file[written[-1] : end]])
        return cls(text, (start, end), tuple(seen), tuple(written), (start, *ends))

    def in_file(self, start: int, end: int) -> Span:
        """Markup that reads as nothing is left outside, at both ends."""
        first = bisect.bisect_right(self._seen, start) - 1
        last = bisect.bisect_left(self._seen, end)
        opening = self._written[first] + start - self._seen[first]
        if self._seen[last : last + 1] == (end,):
            return opening, self._ends[last]
        return opening, self._written[last - 1] + end - self._seen[last - 1]

"""Places in a text: as spans for code, and as "line 3, column 12" for people and models."""

import bisect
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from redraft.core.feedback import Finding

Span = tuple[int, int]

_PLACE = re.compile(r"(line|paragraph) (\d{1,9})(?:, column (\d{1,9}))?")
_LINE = re.compile(r".*")
_PARAGRAPH = re.compile(r"\S(?:(?!\n[ \t\r]*\n).)*", re.DOTALL)
_WORD = re.compile(r"\S*")


@functools.lru_cache(maxsize=4)
def _line_starts(text: str) -> list[int]:
    return [0, *(match.end() for match in re.finditer("\n", text))]


def span_of_line(text: str, line: int, column: int | None) -> Span | None:
    """The word at that column, or else the line. None if the line is blank or is not there."""
    starts = _line_starts(text)[line - 1 : line] if line > 0 else []
    return _narrowed(text, _LINE.match(text, starts[0]), column) if starts else None


def place(text: str, offset: int) -> str:
    return "line {}, column {}".format(*line_and_column(text, offset))


def span_at(text: str, where: str) -> Span | None:
    """The line or paragraph that `where` begins by naming, or with a column, the word there."""
    if not (named := _PLACE.match(where)) or int(named[2]) < 1:
        return None
    number, column = int(named[2]), int(named[3]) if named[3] else None
    if named[1] == "line":
        return span_of_line(text, number, column)
    paragraph = next(itertools.islice(_PARAGRAPH.finditer(text), number - 1, None), None)
    return _narrowed(text, paragraph, column)


def _narrowed(text: str, unit: re.Match[str] | None, column: int | None) -> Span | None:
    if unit is None or not unit[0].strip():
        return None
    start = unit.start() + max((column or 0) - 1, 0)
    if column is not None and start < unit.end() and (word := _WORD.match(text, start, unit.end())):
        return word.span()
    return unit.start(), unit.start() + len(unit[0].rstrip("\r"))


def located(finding: Finding, text: str) -> Finding:
    """The finding with both `span` and `where`, if it has either. A span must fit the text."""
    match finding.span:
        case (int(start), int(end)) if 0 <= start <= end <= len(text):
            is_named = finding.where or finding.remedy == "insert"
            return finding if is_named else replace(finding, where=place(text, start))
        case None if not finding.where:
            return finding
    return replace(finding, span=span_at(text, finding.where or ""))


def around(text: str, spans: Iterable[Span]) -> list[str]:
    """The pieces before, between and after spans that are in order."""
    edges = [0, *itertools.chain(*spans), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def changed_around(text: str, spans: Sequence[Span], change: Callable[[str], str]) -> str:
    kept = [*(text[start:end] for start, end in spans), ""]
    return "".join(change(a) + b for a, b in zip(around(text, spans), kept, strict=True))


def line_and_column(text: str, position: int) -> tuple[int, int]:
    """Both count from 1."""
    line = bisect.bisect_right(starts := _line_starts(text), position)
    return line, position - starts[line - 1] + 1

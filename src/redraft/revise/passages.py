"""Picks the stretches of a draft that a reviser is shown."""

import bisect
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from redraft.core.feedback import Finding
from redraft.core.parts import Parts
from redraft.formats.markdown import MARKER, Block, blocks
from redraft.formats.sections import sections
from redraft.formats.sentences import sentence_spans
from redraft.formats.spans import Span

_PARAGRAPH_CHARACTERS = 1500
_LONGEST_LINE = 50_000
_CONTEXT_LINES = 10
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")


@dataclass(frozen=True, eq=False)
class Passage:
    part: str
    start: int
    end: int
    findings: Sequence[Finding] = ()

    def text_in(self, parts: Parts) -> str:
        return parts.texts[self.part][self.start : self.end]


def whole_parts(parts: Parts) -> list[Passage]:
    return [Passage(name, 0, len(text)) for name, text in parts.texts.items()]


def at_fault(
    parts: Parts, findings: Iterable[Finding], widen: Callable[[str, Span], Span]
) -> list[Passage]:
    """One for each finding with a span, in order. Those that overlap are joined."""
    placed = [(f.part, widen(parts.texts[f.part], f.span), f) for f in findings if f.span]
    found: list[Passage] = []
    grouped: list[Finding] = []
    for part, (start, end), finding in sorted(placed, key=lambda entry: entry[:2]):
        if found and found[-1].part == part and start < found[-1].end:
            last = found.pop()
            start, end = last.start, max(end, last.end)
        else:
            grouped = []
        grouped.append(finding)
        found.append(Passage(part, start, end, grouped))
    return found


def in_sections(parts: Parts, findings: Sequence[Finding], tokens: int) -> list[Passage]:
    """For a draft that is too long to show. A finding with no place goes with every section."""
    by_part: defaultdict[str | None, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_part[finding.part if finding.span else finding.part or None].append(finding)
    return [
        Passage(name, start, end, inside)
        for name, text in parts.texts.items()
        if (about := [*by_part[None], *by_part[name]])
        for start, end in sections(text, tokens)
        if (inside := [f for f in about if not f.span or start <= f.span[0] <= end])
    ]


def paragraph_around(text: str, span: Span) -> Span:
    """Or its lines, where the paragraph is very long."""
    start, end = span
    reach = max(start - _PARAGRAPH_CHARACTERS, 0)
    left = max((match.end() for match in _BLANK_LINE.finditer(text, reach, start)), default=0)
    blank = _BLANK_LINE.search(text, end, end + _PARAGRAPH_CHARACTERS)
    right = blank.start() if blank else len(text)
    is_near = left >= reach and right <= end + _PARAGRAPH_CHARACTERS
    return (left, left + len(text[left:right].rstrip("\r"))) if is_near else _lines(text, span, 0)


def lines_around(text: str, span: Span) -> Span:
    return _lines(text, span, _CONTEXT_LINES)


def sentences_around(text: str, span: Span) -> Span:
    """Whole sentences, or in code and tables whole lines, without the markers before them."""
    start, end = span
    found = blocks(text)
    index = bisect.bisect_right(found, start, key=lambda block: block.end)
    if index == len(found) or not found[index].start <= start <= end <= found[index].end:
        return line_of(text, span)
    block = found[index]
    is_whole_lines = line_of(text, span) == span and text[start - 1 : start] in ("", "\n")
    if is_whole_lines or block.kind in ("code", "row"):
        return line_of(text, span)
    if block.end - block.start > _PARAGRAPH_CHARACTERS:
        left, right = line_of(text, span)
        near = max(left, start - _PARAGRAPH_CHARACTERS), min(right, end + _PARAGRAPH_CHARACTERS)
        block = Block(block.kind, *near)
    touched = [(a, b) for a, b in sentence_spans(text, block) if a < end and start < b]
    return (min(touched[0][0], start), max(touched[-1][1], end)) if touched else span


def line_of(text: str, span: Span) -> Span:
    """Without its indent or marker."""
    start, end = _lines(text, span, 0)
    marker = MARKER.match(text, start, span[0])
    return marker.end() if marker else start, end


def _lines(text: str, span: Span, context: int) -> Span:
    first, last = max(span[0] - _LONGEST_LINE, 0), min(span[1] + _LONGEST_LINE, len(text))
    start, end = span[0] + 1, span[1] - 1
    for _ in range(context + 1):
        start = max(text.rfind("\n", first, max(start - 1, 0)) + 1, first)
        end = found if (found := text.find("\n", end + 1, last)) >= 0 else last
    return start, max(end - (text[end - 1 : end] == "\r"), span[1])

"""Finds each finding's place in a draft's text."""

import re
from collections.abc import Sequence

from redraft.core.feedback import Finding
from redraft.formats.json_leaves import json_path, leaves
from redraft.formats.spans import Span, span_at

Piece = tuple[str, int | None]
"""A stretch of text, and the number of the finding that is about it."""


def marked(text: str, findings: Sequence[Finding]) -> list[Piece]:
    spans = [
        (*span, number)
        for number, finding in enumerate(findings, 1)
        if (span := _span(text, finding))
    ]
    pieces: list[Piece] = []
    done = 0
    for start, end, number in sorted(spans):
        if start >= done:
            pieces += [(text[done:start], None), (text[start:end], number)]
            done = end
    return [*pieces, (text[done:], None)]


def _span(text: str, finding: Finding) -> Span | None:
    """A finding's own span. Without one, a guess from its words, such as a command's output."""
    where = finding.where or finding.message
    if span := finding.span or span_at(text, where):
        return span
    if where.startswith("$") and finding.kind == "schema":
        return _span_of_field(text, where)
    starts = (
        (text.find(found), len(found)) for found in re.findall(r'"([^"\n]+)"', finding.message)
    )
    return next(((start, start + length) for start, length in starts if start >= 0), None)


def _span_of_field(text: str, path: str) -> Span | None:
    """The values at a path such as $.items[1].name, unless that is the whole text."""
    inside = [
        leaf
        for leaf in leaves(text) or ()
        if path != "$" and f"{json_path(leaf.path)}.".startswith((f"{path}.", f"{path}["))
    ]
    return (inside[0].opening, inside[-1].end) if inside else None

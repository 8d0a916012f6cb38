"""Finds each finding's place in a draft's text."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence

from redraft.core.feedback import Finding
from redraft.formats.spans import Span, span_at

_TOKEN = re.compile(r"[^\s,:]")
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
    """The JSON field at a path such as $.items[1].name; if it is missing, the one around it."""
    span, here, at = None, "$", len(text) - len(text.lstrip())
    while text[at : at + 1] in ("{", "["):
        try:
            members = {here + step: place for step, place in _members(text, at)}
        except (ValueError, IndexError):
            break
        inner = [
            member for member in members if f"{path}.".startswith((f"{member}.", f"{member}["))
        ]
        if not inner:
            break
        start, at, end = members[here := max(inner, key=len)]
        span = start, end
    return span


def _members(text: str, at: int) -> Iterator[tuple[str, tuple[int, int, int]]]:
    """Each member's step in a path, and where it begins, where its value does, and its end."""
    is_object, decode, end = text[at] == "{", json.JSONDecoder().raw_decode, at + 1
    for index in itertools.count():
        start = value = _next_token(text, end)
        if text[start] in "]}":
            return
        step = f"[{index}]"
        if is_object:
            key, end = decode(text, start)
            step, value = f".{key}", _next_token(text, end)
        _, end = decode(text, value)
        yield step, (start, value, end)


def _next_token(text: str, at: int) -> int:
    return found.start() if (found := _TOKEN.search(text, at)) else len(text)

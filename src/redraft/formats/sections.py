"""Splits a long text into stretches that a model can hold."""

import re

from redraft.core.calls import estimate_tokens
from redraft.formats.gaps import word_count
from redraft.formats.markdown import blocks
from redraft.formats.spans import Span

_LONG_WORDS = 300


def is_long(text: str) -> bool:
    """Whether writing all of it again costs much more than editing it."""
    return word_count(text[: 100 * _LONG_WORDS]) >= _LONG_WORDS


def sections(text: str, tokens: int) -> list[Span]:
    """Each begins at a heading or a paragraph. Only a paragraph that is too long is split."""
    starts = {0}
    for block in blocks(text):
        if block.kind in ("heading", "paragraph"):
            starts.add(text.rfind("\n", 0, block.start) + 1)
            if estimate_tokens(text[block.start : block.end]) > tokens:
                ends = re.compile(r"[.!?。]\s+|。|\n").finditer(text, block.start, block.end)
                starts.update(match.end() for match in ends)
    ordered, found, size = sorted(starts), [0], 0
    for start, end in zip(ordered, [*ordered[1:], len(text)], strict=True):
        length = estimate_tokens(text[start:end])
        if size and (size + length > tokens or (text.startswith("#", start) and 2 * size > tokens)):
            found.append(start)
            size = 0
        size += length
    spans = zip(found, [*found[1:], len(text)], strict=True)
    return [(a, a + len(text[a:b].rstrip())) for a, b in spans if text[a:b].strip()]

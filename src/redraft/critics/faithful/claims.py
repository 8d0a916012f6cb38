"""Splits a draft into its sentences, each with the sources that it cites. None is exempt."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from redraft.formats.markdown import blocks
from redraft.formats.sentences import sentence_spans

MARKERS = re.compile(r"(?:[ \t]*\[\^?\d{1,4}(?: ?[,;–-] ?\d{1,4})*\](?!\())+")


@dataclass(frozen=True)
class Claim:
    start: int
    end: int
    """With its markers."""
    text: str
    """Without them."""
    cited: tuple[int, ...] = ()


@dataclass(frozen=True)
class Support:
    """What a checker finds for one claim."""

    verdict: Literal[
        "supported", "unsupported", "contradicted", "no-claim", "sources-silent", "unreadable"
    ]
    sources: tuple[int, ...] = ()
    """Those that it rests on, or else the one that comes closest."""
    quote: str = ""
    reason: str = ""
    passages: str = ""
    """What the checker was shown of the sources, if not all."""


def claims_in(draft: str) -> Iterator[Claim]:
    # A marker after a full stop would otherwise begin the next sentence.
    masked = MARKERS.sub(lambda found: " " * len(found[0]), draft)
    header: list[str] = []
    for block in blocks(draft):
        if block.kind == "row":
            cells = [
                each.strip() for each in masked[block.start : block.end].strip("| ").split("|")
            ]
            if header:
                said = ", ".join(
                    f"{name}: {cell}" for name, cell in zip(header, cells, strict=False)
                )
                yield Claim(block.start, block.end, said, _cited(draft[block.start : block.end]))
            header = header or cells
            continue
        header = []
        is_code = block.kind == "code"
        taken = block.start
        for start, end in [(block.start, block.end)] if is_code else sentence_spans(masked, block):
            if MARKERS.search(draft, taken, start):  # it opens a line, and so follows no sentence
                start = draft.index("[", taken)
            end = trailing.end() if (trailing := MARKERS.match(draft, end, block.end)) else end
            taken = end
            if text := " ".join(MARKERS.sub("", draft[start:end]).replace("**", "").split()):
                yield Claim(start, end, text, _cited(draft[start:end]))


def _cited(text: str) -> tuple[int, ...]:
    ranges = re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", " ".join(MARKERS.findall(text)))
    numbers = (range(int(first), max(int(first), int(last or 0)) + 1) for first, last in ranges)
    return tuple(dict.fromkeys(number for each in numbers for number in each))

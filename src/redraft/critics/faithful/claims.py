"""Splits a draft into its sentences or its fields, with the sources they cite. None is exempt."""

import itertools
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from redraft.formats.json_leaves import Leaf, leaves
from redraft.formats.markdown import blocks
from redraft.formats.sentences import sentence_spans

_MARKERS = re.compile(
    r"(?:[ \t]*(?:\[\^?\d{1,4}(?: ?[,;–-] ?\d{1,4})*\](?!\()|【\d{1,4}(?:[:†][^】\n]{0,200})?】))+"
)
_INLINE_CODE = re.compile(r"(?<!`)(`+)[^`\n][^\n]*?\1")


@dataclass(frozen=True)
class Claim:
    start: int
    end: int
    """With its markers."""
    text: str
    """Without them."""
    cited: tuple[int, ...] = ()
    field: str | None = None
    """Its pointer, if it is a value in JSON."""
    is_blank: bool = False
    """Whether that value is null or empty."""
    can_cite: bool = True

    @property
    def as_a_sentence(self) -> str:
        if self.field is None:
            return self.text
        name = " ".join(re.findall(r"[^\W\d_]+", self.field)) or "value"
        return f"The {name}{self.text.removeprefix(self.field)}."


@dataclass(frozen=True)
class Quotation:
    source: int
    text: str
    page: int | None


@dataclass(frozen=True)
class Support:
    """What a checker finds for one claim."""

    verdict: Literal[
        "supported", "unsupported", "contradicted", "no-claim", "sources-silent", "unreadable"
    ]
    quotations: tuple[Quotation, ...] = ()
    """Those that it rests on, or else what comes closest."""
    reason: str = ""
    passages: str = ""
    """What the checker was shown of the sources, if not all."""

    @property
    def sources(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(each.source for each in self.quotations))


def claims_in(draft: str) -> Iterator[Claim]:
    if (values := leaves(draft)) is not None:
        yield from map(_of_value, values)
        return
    # A marker after a full stop would otherwise begin the next sentence.
    masked = _with_markers_as(draft, lambda marker: " " * len(marker))
    prose = _without_code(draft)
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
                yield Claim(block.start, block.end, said, _cited(prose[block.start : block.end]))
            else:  # it can hold a claim too
                yield Claim(block.start, block.end, ", ".join(cells), can_cite=False)
            header = header or cells
            continue
        header = []
        if block.kind == "code":
            if code := " ".join(draft[block.start : block.end].split()):
                yield Claim(block.start, block.end, code, can_cite=False)
            continue
        taken = block.start
        for start, end in sentence_spans(masked, block):
            if opening := _MARKERS.search(prose, taken, start):  # it follows no sentence
                start = opening.end() - len(opening[0].lstrip())
            end = trailing.end() if (trailing := _MARKERS.match(prose, end, block.end)) else end
            taken = end
            if text := " ".join(without_markers(draft[start:end]).replace("**", "").split()):
                yield Claim(start, end, text, _cited(prose[start:end]))


def without_markers(text: str) -> str:
    return _with_markers_as(text, lambda _: "")


def _with_markers_as(text: str, change: Callable[[str], str]) -> str:
    found = _MARKERS.finditer(_without_code(text))
    edges = [0, *(edge for each in found for edge in each.span()), len(text)]
    pieces = (text[start:end] for start, end in itertools.pairwise(edges))
    return "".join(change(each) if number % 2 else each for number, each in enumerate(pieces))


def _without_code(text: str) -> str:
    return _INLINE_CODE.sub(lambda code: "x" * len(code[0]), text)


def _of_value(leaf: Leaf) -> Claim:
    said = f"{leaf.pointer} is {json.dumps(leaf.value, ensure_ascii=False)}"
    is_blank = leaf.value in (None, "")
    return Claim(leaf.start, leaf.end, said, (), leaf.pointer, is_blank, can_cite=False)


def _cited(text: str) -> tuple[int, ...]:
    ranges = re.findall(
        r"(\d+)(?: ?[–-] ?(\d+))?", re.sub(r"[:†][^】]*", "", " ".join(_MARKERS.findall(text)))
    )
    numbers = (range(int(first), max(int(first), int(last or 0)) + 1) for first, last in ranges)
    return tuple(dict.fromkeys(number for each in numbers for number in each))

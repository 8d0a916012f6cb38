"""Splits a draft into its sentences or its fields, with the sources they cite. None is exempt."""

import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from redraft.formats.json_leaves import Leaf, leaves
from redraft.formats.markdown import Block, blocks
from redraft.formats.sentences import sentence_spans
from redraft.formats.spans import Span

_BRACKET = re.compile(r"\[\^?\d{1,4}(?: ?[,;–-] ?\d{1,4})*\](?!\()")
_MARKERS = re.compile(rf"(?:[ \t]*(?:{_BRACKET.pattern}|【\d{{1,4}}(?:[:†][^】\n]{{0,200}})?】))+")
_AFTER_A_NAME = re.compile(r"\w{1,40}\Z")
_MAY_BE_ABBREVIATED = re.compile(r"\A(?:\S+ )?\S+\.\Z|\b\d\d?\.\Z")
_BLANK_LINE = re.compile(r"\n[\s>]*\n")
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
    def value(self) -> str:
        """A field's, as JSON."""
        return "" if self.field is None else self.text.removeprefix(f"{self.field} is ")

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
        "supported",
        "unsupported",
        "contradicted",
        "miscited",
        "no-claim",
        "sources-silent",
        "unreadable",
    ]
    quotations: tuple[Quotation, ...] = ()
    """Those that it rests on, or else what comes closest."""
    reason: str = ""
    passages: str = ""
    """What the checker was shown of the sources, if not all."""

    @property
    def sources(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(quotation.source for quotation in self.quotations))


@dataclass(frozen=True)
class Markers:
    """Tells a citation from other numbers in brackets, such as a list or an index."""

    sources: Sequence[str] = ()
    are_required: bool = False

    def removed_from(self, text: str) -> str:
        return self.changed_in(text, lambda _: "")

    def changed_in(self, text: str, change: Callable[[str], str]) -> str:
        found = _MARKERS.finditer(self.alone_in(text))
        edges = [0, *(edge for match in found for edge in match.span()), len(text)]
        pieces = (text[start:end] for start, end in itertools.pairwise(edges))
        return "".join(
            change(piece) if number % 2 else piece for number, piece in enumerate(pieces)
        )

    def alone_in(self, text: str) -> str:
        """The text, with code and any other brackets blotted out."""
        prose = _INLINE_CODE.sub(lambda code: "x" * len(code[0]), text)
        return _BRACKET.sub(
            lambda found: found[0] if self._is_a_marker(found) else "x" * len(found[0]), prose
        )

    def _is_a_marker(self, bracket: re.Match[str]) -> bool:
        name = _AFTER_A_NAME.search(bracket.string, max(bracket.start() - 40, 0), bracket.start())
        if name and any(name[0] + bracket[0] in source for source in self.sources):
            return False
        numbers = list(map(int, re.findall(r"\d+", bracket[0])))
        are_known = all(0 < number <= len(self.sources) for number in numbers)
        return are_known or (self.are_required and len(numbers) == 1)


def claims_in(draft: str, markers: Markers) -> Iterator[Claim]:
    if (values := leaves(draft)) is not None:
        yield from map(_of_value, values)
        return
    # A marker after a full stop would otherwise begin the next sentence.
    masked = markers.changed_in(draft, lambda marker: " " * len(marker))
    prose = markers.alone_in(draft)
    header: list[str] = []
    row_end = 0
    for block in blocks(draft):
        if block.kind == "row":
            row = masked[block.start : block.end].removeprefix("|").rstrip("| ")
            cells = [cell.strip() for cell in re.split(r"(?<!\\)\|", row)]
            if header and not _BLANK_LINE.search(draft, row_end, block.start):
                cited = _cited(prose[block.start : block.end])
                yield Claim(block.start, block.end, _labelled(cells, header), cited)
            else:  # it can hold a claim too
                header = cells
                yield Claim(block.start, block.end, ", ".join(filter(None, cells)), can_cite=False)
            row_end = block.end
            continue
        header = []
        if block.kind == "code":
            if code := " ".join(draft[block.start : block.end].split()):
                yield Claim(block.start, block.end, code, can_cite=False)
            continue
        for start, end in _sentences(masked, prose, block, are_cited=markers.are_required):
            if text := " ".join(markers.removed_from(draft[start:end]).replace("**", "").split()):
                cited = _cited(prose[start:end])
                introduces = block.kind == "heading" or text.endswith(":")
                yield Claim(start, end, text, cited, can_cite=bool(cited) or not introduces)


def _labelled(cells: list[str], header: list[str]) -> str:
    pairs = itertools.zip_longest(header[: len(cells)], cells)
    return ", ".join(f"{name}: {cell}" if name else cell for name, cell in pairs)


def _sentences(masked: str, prose: str, block: Block, *, are_cited: bool) -> list[Span]:
    """With their markers. A piece that an abbreviation may have cut off needs none of its own."""
    spans: list[Span] = []
    for start, end in sentence_spans(masked, block):
        if opening := _MARKERS.search(prose, spans[-1][1] if spans else block.start, start):
            start = opening.end() - len(opening[0].lstrip())  # it follows no sentence
        end = trailing.end() if (trailing := _MARKERS.match(prose, end, block.end)) else end
        if are_cited and spans and not _cited(before := prose[slice(*spans[-1])]):
            goes_on = prose[start].islower() or prose[start].isdigit()
            if goes_on or _MAY_BE_ABBREVIATED.search(before):
                start = spans.pop()[0]
        spans.append((start, end))
    return spans


def _of_value(leaf: Leaf) -> Claim:
    statement = f"{leaf.pointer} is {json.dumps(leaf.value, ensure_ascii=False)}"
    is_blank = leaf.value in (None, "")
    return Claim(leaf.start, leaf.end, statement, (), leaf.pointer, is_blank, can_cite=False)


def _cited(text: str) -> tuple[int, ...]:
    markers = re.sub(r"[:†][^】]*", "", " ".join(_MARKERS.findall(text)))
    ranges = re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", markers)
    numbers = (range(int(first), max(int(first), int(last or 0)) + 1) for first, last in ranges)
    return tuple(dict.fromkeys(number for source in numbers for number in source))

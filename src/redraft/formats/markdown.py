"""The blocks of a text, as Markdown has them. Plain prose is Markdown with paragraphs alone."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

BlockKind = Literal["paragraph", "heading", "row", "code"]

MARKER = re.compile(r"[ \t>]*(?:(?:[-*+•]|\d{1,9}[.)])[ \t]+(?:\[[ xX]\] )?|#{1,6}[ \t]+)*")
"""What begins a line before its content: indents, quotation marks, bullets and heading marks."""

_KINDS: dict[str, BlockKind] = {
    "paragraph_open": "paragraph",
    "heading_open": "heading",
    "tr_open": "row",
    "fence": "code",
}


@dataclass(frozen=True)
class Block:
    """Its span leaves out its markers and its last line end; for code, the fences."""

    kind: BlockKind
    start: int
    end: int
    language: str = ""


@functools.cache
def _parser() -> Any:
    from markdown_it import MarkdownIt

    # An indent, a tag or an underline in a model's prose seldom means what it does in Markdown.
    unused = ["code", "html_block", "lheading", "reference", "inline", "text_join"]
    return MarkdownIt("commonmark", {"maxNesting": 200}).enable("table").disable(unused)


@functools.lru_cache(maxsize=8)
def blocks(text: str) -> tuple[Block, ...]:
    line_starts = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", text)), len(text)]
    found = []
    for token in _parser().parse(text.replace("•", "-")):
        if not (kind := _KINDS.get(token.type)):
            continue
        first, last = token.map
        if kind == "code":
            lines = token.content.count("\n") + (token.content[-1:] not in ("", "\n"))
            first, last = first + 1, first + 1 + lines
        start, end = line_starts[first], line_starts[last]
        if kind != "code" and (marker := MARKER.match(text, start, end)):
            start = marker.end()
        end = start + len(text[start:end].rstrip("\r\n"))
        found.append(Block(kind, start, end, "".join(token.info.lower().split()[:1])))
    return tuple(found)


def code_blocks(text: str) -> list[Block]:
    has_fence = "```" in text or "~~~" in text
    return [block for block in blocks(text) if block.kind == "code"] if has_fence else []


def lone_block(text: str) -> Block | None:
    """The fenced block, if the text is nothing else."""
    is_fenced = text.lstrip().startswith("```") and text.rstrip().endswith("```")
    return blocks(text)[0] if is_fenced and len(blocks(text)) == 1 else None


def list_items(lines: Iterable[str]) -> tuple[str, ...]:
    """Each line without its bullet or number. Headings and blank lines are no items."""
    items = (MARKER.sub("", line, count=1).strip() for line in lines if not line.startswith("#"))
    return tuple(dict.fromkeys(filter(None, items)))

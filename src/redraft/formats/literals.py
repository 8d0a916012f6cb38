"""Finds the stretches of a text in which every character counts: code, addresses and names."""

import bisect
import functools
import re
from collections.abc import Callable

from redraft.formats.diffs import looks_like_code
from redraft.formats.json_leaves import is_json
from redraft.formats.markdown import code_blocks
from redraft.formats.spans import Span, changed_around

_MARKED = re.compile(
    r"""(?<!`)(`{1,3})[^`\n][^\n]*?\1              # inline code
      | ^(?:\ {4}|\t)(?![\ \t]*(?:[-*+]|\d+[.)])\ ).*  # an indented line
      | \]\([^()\n]*\) | (?<!<)</?[A-Za-z][^<>\n]*>   # a link's target, or a tag
      | \{[^{}\n]*\} | ^\$\ .*                      # a placeholder, or a shell's line
    """,
    re.VERBOSE | re.MULTILINE,
)
_TOKEN = re.compile(r"\S+")
_SIGN_OF_A_NAME = re.compile(
    r"[/\\@=]\w|\w[/\\=(]|[^\W_]_[^\W_]|\w\w\.\w|\w\.\w\w|\w:\w|[a-z][A-Z]"
    r"|[^\W\d]-?\d|\d[A-Z]|^--?[A-Za-z]|[$%&#][A-Za-z]"
)


@functools.lru_cache(maxsize=4)
def literal_spans(text: str) -> list[Span]:
    """In order, and apart. It errs towards taking in too much."""
    if looks_like_code(text) or is_json(text):
        return [(0, len(text))]
    found = [(text.rfind("\n", 0, max(b.start - 1, 0)) + 1, b.end) for b in code_blocks(text)]
    found += [match.span() for match in _MARKED.finditer(text)]
    found += [match.span() for match in _TOKEN.finditer(text) if _SIGN_OF_A_NAME.search(match[0])]
    merged: list[Span] = []
    for start, end in sorted(found):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(merged.pop()[1], end)
        merged.append((start, end))
    return merged


def literal_test(text: str) -> Callable[[Span], bool]:
    """Whether a span of this text touches code or an address."""
    spans = literal_spans(text)

    def touches(span: Span) -> bool:
        index = bisect.bisect_right(spans, span[0], key=lambda place: place[1])
        return index < len(spans) and spans[index][0] < span[1]

    return touches


def in_prose(text: str, convert: Callable[[str], str]) -> str:
    """The text with `convert` applied to all but its code and addresses."""
    return changed_around(text, literal_spans(text), convert)

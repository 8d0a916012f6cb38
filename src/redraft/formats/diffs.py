"""What a revision changed, word by word."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Literal

Change = tuple[Literal["same", "removed", "added"], str]

_UNSPACED = "\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"  # Thai, Japanese and Chinese
_WORD = re.compile(rf"(?:[{_UNSPACED}]|[^\s{_UNSPACED}]+)\s*|\s+")
_LINE = re.compile(r".*\n|.+")
_TOKEN = re.compile(r"\w+|\s+|.")
_LOOKS_LIKE_CODE = re.compile(r'\A\s*(?:\{|\[\s*["{\[])|[:{(]\r?\n(?:  +|\t)[^\s*\d-]')
_CLAUSE = re.compile(r"[^.\n]*+(?:\.\s*|\n)|.+")
_MOST_UNITS = 20_000  # matching is quadratic, though at 64 units a step


def word_diff(before: str, after: str) -> list[Change]:
    """Without its removed parts this is `after`, and without its added parts it is `before`."""
    is_long = len(before.split() + after.split()) > _MOST_UNITS
    pieces = _pieces(before, after, _CLAUSE) if is_long else [(before, after)]
    changes: list[Change] = []
    for coarse in pieces:
        for old, new in [coarse] if coarse[0] == coarse[1] else _pieces(*coarse, _WORD):
            # A word is matched with its space, which differs where the word comes to end a text.
            word = re.split(r"\s", old, maxsplit=1)[0]
            same = old if old == new else word * (word == re.split(r"\s", new, maxsplit=1)[0])
            changes += [("same", same), ("removed", old[len(same) :]), ("added", new[len(same) :])]
    changes = [change for change in changes if change[1]]
    runs = itertools.groupby(changes, key=lambda change: change[0])
    return [(kind, "".join(text for _, text in run)) for kind, run in runs]


def looks_like_code(text: str) -> bool:
    """Whether it is JSON, or opens an indented block."""
    return bool(_LOOKS_LIKE_CODE.search(text))


def code_diff(before: str, after: str) -> list[Change]:
    """Line by line, for display. Code on one line is compared by its names and signs."""
    has_lines = "\n" in before.strip() or "\n" in after.strip()
    texts = (f"{side.rstrip()}\n" if has_lines else side for side in (before, after))
    changes: list[Change] = []
    for old, new in _pieces(next(texts), next(texts), _LINE if has_lines else _TOKEN):
        changes += [("same", new)] if old == new else [("removed", old), ("added", new)]
    return [change for change in changes if change[1]]


def _pieces(before: str, after: str, unit: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """The two texts side by side, in stretches that are either the same or changed."""
    old, new = unit.findall(before), unit.findall(after)
    i = j = 0
    for a, b, size in [*matches(old, new), (len(old), len(new), 0)]:
        yield "".join(old[i:a]), "".join(new[j:b])
        i, j = a + size, b + size
        yield (same := "".join(old[a:i])), same


def matches(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """The runs that both have, in order: where each begins in `old` and in `new`, and its size.

    Very long sequences are matched slice by slice, which keeps the time linear.
    """
    from rapidfuzz.distance import LCSseq

    i = j = 0
    while i < len(old) and j < len(new):
        runs = LCSseq.editops(
            old[i : i + _MOST_UNITS], new[j : j + _MOST_UNITS]
        ).as_matching_blocks()
        found = [(i + run.a, j + run.b, run.size) for run in runs if run.size]
        if max(len(old) - i, len(new) - j) <= _MOST_UNITS:
            yield from found
            return
        # A slice's end is matched badly, so the next one begins near this one's middle.
        i, j = i + _MOST_UNITS // 2, j + _MOST_UNITS // 2
        for a, b, size in (early := [run for run in found if run[0] < i or run[1] < j]):
            yield a, b, size
        if early:
            i, j = a + size, b + size
            if len(early) == len(found) and sum(run[2] for run in early) < _MOST_UNITS // 100:
                i, j = i + _MOST_UNITS // 2, j + _MOST_UNITS // 2  # these slices share nothing


def share_kept(before: str, after: str) -> float:
    """The share of the words of `before` that `after` has, in order."""
    from rapidfuzz.distance import LCSseq

    old, new = (re.findall(r"\w+", text.casefold())[:_MOST_UNITS] for text in (before, after))
    return LCSseq.similarity(old, new) / max(len(old), 1)


def are_alike(before: str, after: str) -> bool:
    """Whether each has over half of the other's words, in order."""
    return min(share_kept(before, after), share_kept(after, before)) > 0.5


def mostly_rewritten(changes: list[Change]) -> bool:
    """Whether a diff would be harder to read than the two texts."""
    kept = sum(len(text) for kind, text in changes if kind == "same")
    return kept < 0.15 * sum(len(text) for kind, text in changes if kind != "removed")

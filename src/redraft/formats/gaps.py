"""Which passages of a text a revision no longer has. It compares words, and reads none."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from redraft.formats.diffs import matches
from redraft.formats.markdown import code_blocks
from redraft.formats.quotes import UNSPACED
from redraft.formats.spans import Span

_ANCHOR_WORDS = 3  # a shorter run of shared words may be chance
_PASSAGE_WORDS = 20
_MOST_PAIRED_LINES = 20
_ALIKE_PERCENT = 50
_JOINED_PERCENT = 85
# A script without spaces is counted by pairs of characters, which is about a word's worth.
_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\W{UNSPACED}]+")
_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_SENTENCE = re.compile(r"\S(?:[^\n.!?。।]|[.!?](?!\s|\Z)|(?<=\d)\.|\n(?=[a-z]))*+[.!?。।]?")
_LINE = re.compile(r"\S[^\n]*")
# By its marks alone: words in brackets to the end of a line, or a line that opens with dots.
NOTE = re.compile(
    r"""(?:\[[^\[\]"'\n]{4,150}\]|<!--[^\n]{4,150}?-->)(?=[*_\ \r]*$)
      | ^[\ \t*_>]*\([^()\n]{4,150}\)[*_.\ \r]*$
      | ^[\ \t*_>\#/(-]*(?:\.\.\.|…)[^\n]{0,150}$""",
    re.MULTILINE | re.VERBOSE,
)


@dataclass(frozen=True)
class Segment:
    """A sentence or a line, or a stretch of a long one."""

    span: Span
    sentence: Span
    tokens: range
    words: int


@dataclass(frozen=True)
class Gap:
    """Passages in a row that are gone."""

    passages: list[Segment]
    written: int
    """About how many new words stand in their place."""
    is_bare: bool
    """Whether no new word does."""
    has_note: bool
    """Whether a note such as "[… the rest …]" does."""


def word_count(text: str) -> int:
    return len(_WORD.findall(text))


def gaps(before: str, after: str, *, by_lines: bool) -> list[Gap]:
    """A passage is not gone if most of it is still in place, or among the revision's new words."""
    places = [list(_TOKEN.finditer(text)) for text in (before, after)]
    old, new = ([token[0].casefold() for token in place] for place in places)
    position = [-1] * len(old)  # of each old word in the revision
    for a, b, size in matches(old, new):
        if size >= _ANCHOR_WORDS:
            position[a : a + size] = range(b, b + size)
    in_notes = _in_notes(before, after, places[1])
    unmatched = set(range(len(new))).difference(position, in_notes)
    spare = Counter(new[index] for index in unmatched)

    def is_gone(passage: Segment) -> bool:
        lacking = Counter(old[index] for index in passage.tokens if position[index] < 0)
        # By length, so that the short words which any two sentences share count for little.
        half = sum(len(old[index]) for index in passage.tokens) / 2
        if _letters(lacking) > half:
            if _letters(lacking - (found := lacking & spare)) > half:
                return True
            spare.subtract(found)
        return False

    fresh = unmatched - _copies(old, new, unmatched)
    counts = [
        list(itertools.accumulate((index in wanted for index in range(len(new))), initial=0))
        for wanted in (fresh, in_notes)
    ]
    found_gaps = []
    for gone, run in itertools.groupby(_passages(before, places[0], by_lines), is_gone):
        if gone:
            passages = list(run)
            first, last = passages[0].tokens.start, passages[-1].tokens.stop
            left = next((i for i in range(first - 1, -1, -1) if position[i] >= 0), -1)
            right = next((i for i in range(last, len(old)) if position[i] >= 0), len(old))
            start = position[left] + 1 if left >= 0 else 0
            end = position[right] if right < len(old) else len(new)
            new_words, noted = (count[end] - count[start] for count in counts)
            # The reworded edges of its neighbours have new words of their own.
            written = max(new_words - (first - left - 1) - (right - last), 0)
            per_token = sum(passage.words for passage in passages) / (last - first)
            found_gaps.append(Gap(passages, round(written * per_token), not new_words, noted > 0))
    return found_gaps


def dropped_lines(before: str, after: str) -> list[Span]:
    """Those that are gone, however short, with no new line in their place."""
    from rapidfuzz import fuzz

    lines = list(_LINE.finditer(before))
    old, new = [match[0].rstrip() for match in lines], list(map(str.rstrip, _LINE.findall(after)))
    lacking = Counter(old) - Counter(new)  # so that a line which was moved is not gone
    found, i, j = list[Span](), 0, 0
    for a, b, size in [*matches(old, new), (len(old), len(new), 0)]:
        gone, added = [at for at in range(i, a) if lacking[old[at]]], new[j:b]
        i, j = a + size, b + size
        if not len(added) < len(gone) or len(added) > _MOST_PAIRED_LINES:
            continue
        for line in added:
            likeness = {at: fuzz.ratio(old[at], line) for at in gone}
            if likeness[nearest := max(gone, key=likeness.__getitem__)] < _ALIKE_PERCENT:
                break  # the stretch was written anew, and may need fewer lines
            gone.remove(nearest)
        else:
            joined = " ".join(added)
            kept = (at for at in gone if fuzz.partial_ratio(old[at], joined) >= _JOINED_PERCENT)
            found += [lines[at].span() for at in sorted(set(gone) - set(kept))]
    return found


def _letters(words: Counter[str]) -> int:
    return sum(len(word) * count for word, count in words.items())


def _passages(text: str, tokens: list[re.Match[str]], by_lines: bool) -> Iterator[Segment]:
    done = 0
    edges = [0, *(at for block in code_blocks(text) for at in (block.start, block.end)), len(text)]
    units = itertools.cycle([_LINE] if by_lines else [_SENTENCE, _LINE])
    stretches = zip(itertools.pairwise(edges), units, strict=False)
    for sentence in (match for span, unit in stretches for match in unit.finditer(text, *span)):
        size = len(_TOKEN.findall(sentence[0]))
        pieces = -(-size // _PASSAGE_WORDS)
        for piece in range(pieces):
            share = range(done + size * piece // pieces, done + size * (piece + 1) // pieces)
            start, end = tokens[share[0]].start(), tokens[share[-1]].end()
            yield Segment((start, end), sentence.span(), share, word_count(text[start:end]))
        done += size


def _in_notes(before: str, after: str, tokens: list[re.Match[str]]) -> set[int]:
    known = {match[0] for match in NOTE.finditer(before)}
    notes = (match for match in NOTE.finditer(after) if match[0] not in known)
    marked = {at for match in notes for at in range(*match.span())}
    return {index for index, token in enumerate(tokens) if token.start() in marked}


def _copies(old: list[str], new: list[str], among: set[int]) -> set[int]:
    """The words of phrases that were moved or repeated, which replace nothing."""
    size = _ANCHOR_WORDS
    phrases = set(zip(*(old[start:] for start in range(size)), strict=False))
    starts = (index for index in among if tuple(new[index : index + size]) in phrases)
    return {start + step for start in starts for step in range(size)}

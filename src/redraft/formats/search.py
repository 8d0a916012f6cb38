"""Finds the passages of some sources that bear on a question or a claim."""

import bisect
import functools
import itertools
import re
import sqlite3
import threading
import weakref
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from redraft.core.calls import BYTES_PER_TOKEN, estimate_tokens
from redraft.formats.markdown import blocks
from redraft.formats.quotes import UNSPACED
from redraft.formats.sentences import sentence_spans

GAP = "[…]"
_UNSPACED = re.compile(f"[{UNSPACED}]")
_WORD = re.compile(r"[^\W_]+")
_PIECE = re.compile(r"\S.{0,600}(?:(?=\s)|\Z)|\S{1,600}", re.DOTALL)  # of an endless sentence
_MOST_TERMS = 200
_MOST_HITS = 1000
_CONTEXT = 2  # sentences on each side, whose words count for less


@dataclass(frozen=True, slots=True)
class SourcePassage:
    index: int
    source: int
    """Counted from 1, as citations are."""
    start: int
    end: int
    text: str


class SourceIndex:
    """Their sentences, ranked by SQLite's BM25."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        spans = ((n, text, span) for n, text in enumerate(texts, 1) for span in _spans(text))
        self.passages = [
            SourcePassage(index, number, start, end, text[start:end])
            for index, (number, text, (start, end)) in enumerate(spans)
        ]
        self._lock = threading.Lock()
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._index.close)
        self._index.execute(
            "CREATE VIRTUAL TABLE passages USING fts5(own, near, tokenize=porter, content='')"
        )
        words = [_spaced(passage.text) for passage in self.passages]
        names = [getattr(text, "name", "") for text in texts]

        def context(passage: SourcePassage) -> str:
            near = (words[neighbour.index] for neighbour in self._near(passage))
            return " ".join([names[passage.source - 1], *near])

        rows = ((p.index, words[p.index], context(p)) for p in self.passages)
        self._index.executemany("INSERT INTO passages (rowid, own, near) VALUES (?, ?, ?)", rows)

    def ranked(self, query: str, among: Collection[int] = ()) -> list[SourcePassage]:
        """Those near a word of the query, best first. `among` names sources."""
        terms = list(dict.fromkeys(_WORD.findall(_spaced(query.casefold()))))[:_MOST_TERMS]
        ranges = [self._range_of(number) for number in among] or [range(len(self.passages))]
        within = " OR ".join(f"rowid BETWEEN {r.start} AND {r.stop - 1}" for r in ranges)
        with self._lock:
            rows = self._index.execute(
                f"SELECT rowid FROM passages WHERE passages MATCH ? AND ({within})"
                " ORDER BY bm25(passages, 1, 0.2) LIMIT ?",
                (" OR ".join(f'"{term}"' for term in terms) or '""', _MOST_HITS),
            ).fetchall()
        return [self.passages[index] for (index,) in rows]

    def best(self, query: str, tokens: int, among: Collection[int] = ()) -> list[SourcePassage]:
        """As many as fit, in their own order: the best, their neighbours, and then any."""
        ranked = self.ranked(query, among)
        near = (passage for hit in ranked for passage in (hit, *self._near(hit)))
        chosen: dict[int, SourcePassage] = {}
        for found in itertools.chain(ranked[:3], near, self.passages):
            if found.index not in chosen and (not among or found.source in among):
                tokens -= estimate_tokens(found.text)
                if tokens < 0 and chosen:
                    break
                chosen[found.index] = found
        return [chosen[index] for index in sorted(chosen)]

    def excerpts(self, passages: Iterable[SourcePassage]) -> dict[int, str]:
        """Each source's part of these passages, with a mark wherever text is left out."""
        found: dict[int, str] = {}
        last = None
        for kept in sorted(set(passages), key=lambda passage: passage.index):
            text = self.texts[kept.source - 1]
            if last and (last.source, last.index + 1) == (kept.source, kept.index):
                found[kept.source] += text[last.end : kept.end]
            else:
                found[kept.source] = f"{found.get(kept.source, '')} {GAP} {kept.text}"
            last = kept
        return {number: text.removeprefix(f" {GAP} ") for number, text in found.items()}

    def _near(self, passage: SourcePassage) -> list[SourcePassage]:
        around = self.passages[max(passage.index - _CONTEXT, 0) : passage.index + _CONTEXT + 1]
        return [near for near in around if near.source == passage.source and near is not passage]

    def _range_of(self, source: int) -> range:
        def first_of(number: int) -> int:
            return bisect.bisect_left(self.passages, number, key=lambda passage: passage.source)

        return range(first_of(source), first_of(source + 1))


def fit(texts: Sequence[str], tokens: int) -> bool:
    """Whether they can be shown whole. It is quick however long they are."""
    is_possible = sum(map(len, texts)) <= tokens * BYTES_PER_TOKEN
    return is_possible and sum(map(estimate_tokens, texts)) <= tokens


_indexing = threading.Lock()  # or each row of a batch would index them at once


def indexed(texts: tuple[str, ...]) -> SourceIndex:
    with _indexing:
        return _indexed(texts)


_indexed = functools.lru_cache(maxsize=16)(SourceIndex)


def _spaced(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", text)


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Page by page, so that no passage lies on two."""
    for page in re.finditer(r"[^\f]+", text):
        content, at = page[0], page.start()
        for block in blocks(content):
            is_whole = block.kind in ("row", "code")
            for span in [(block.start, block.end)] if is_whole else sentence_spans(content, block):
                yield from ((at + p.start(), at + p.end()) for p in _PIECE.finditer(content, *span))

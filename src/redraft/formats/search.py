"""Finds the passages of some sources that bear on a question or a claim."""

import functools
import re
import sqlite3
import threading
import weakref
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from redraft.core.calls import estimate_tokens
from redraft.formats.markdown import blocks
from redraft.formats.sentences import sentence_spans

GAP = "[…]"
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
_PIECE = re.compile(r"\S.{0,600}(?:(?=\s)|\Z)|\S{1,600}", re.DOTALL)  # of an endless sentence
_MOST_TERMS = 200
_MOST_HITS = 5000


@dataclass(frozen=True)
class Passage:
    index: int
    source: int
    """Counted from 1, as citations are."""
    start: int
    end: int
    text: str


class Sources:
    """Their sentences, ranked by SQLite's BM25."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        spans = ((n, text, span) for n, text in enumerate(texts, 1) for span in _spans(text))
        self.passages = [
            Passage(index, number, start, end, text[start:end])
            for index, (number, text, (start, end)) in enumerate(spans)
        ]
        self._lock = threading.Lock()
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._index.close)
        self._index.execute("CREATE VIRTUAL TABLE passages USING fts5(words, tokenize=porter)")
        self._index.executemany(
            "INSERT INTO passages (rowid, words) VALUES (?, ?)",
            ((each.index, " ".join(_WORD.findall(each.text))) for each in self.passages),
        )

    def ranked(self, query: str, among: Collection[int] = ()) -> list[Passage]:
        """Those that share a word with the query, best first. `among` names sources."""
        terms = list(dict.fromkeys(_WORD.findall(query.casefold())))[:_MOST_TERMS]
        with self._lock:
            rows = self._index.execute(
                "SELECT rowid FROM passages WHERE passages MATCH ? ORDER BY rank LIMIT ?",
                (" OR ".join(f'"{term}"' for term in terms) or '""', _MOST_HITS),
            ).fetchall()
        found = (self.passages[index] for (index,) in rows)
        return [each for each in found if not among or each.source in among]

    def best(self, query: str, tokens: int, among: Collection[int] = ()) -> list[Passage]:
        """As many as fit, in their own order: the best, their neighbours, and then any."""
        ranked = self.ranked(query, among)
        near = (self.passages[max(each.index - 1, 0) : each.index + 2] for each in ranked)
        top = [*ranked[:3], *(each for group in near for each in group)]
        chosen: set[Passage] = set()
        for each in (*top, *self.passages):
            if each not in chosen and (not among or each.source in among):
                tokens -= estimate_tokens(each.text)
                if tokens < 0 and chosen:
                    break
                chosen.add(each)
        return sorted(chosen, key=lambda each: each.index)

    def excerpts(self, passages: Iterable[Passage]) -> dict[int, str]:
        """Each source's part of these passages, with a mark wherever text is left out."""
        found: dict[int, str] = {}
        last = None
        for each in sorted(set(passages), key=lambda passage: passage.index):
            text = self.texts[each.source - 1]
            if last and (last.source, last.index + 1) == (each.source, each.index):
                found[each.source] += text[last.end : each.end]
            else:
                found[each.source] = f"{found.get(each.source, '')} {GAP} {each.text}"
            last = each
        return {number: text.removeprefix(f" {GAP} ") for number, text in found.items()}


@functools.lru_cache(maxsize=16)
def indexed(texts: tuple[str, ...]) -> Sources:
    return Sources(texts)


def _spans(text: str) -> Iterator[tuple[int, int]]:
    for block in blocks(text):
        whole = [(block.start, block.end)]
        for start, end in whole if block.kind in ("row", "code") else sentence_spans(text, block):
            yield from (piece.span() for piece in _PIECE.finditer(text, start, end))

"""Finds any of many terms as whole words, in a time that does not grow with their number."""

import functools
import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from redraft.formats.prose import prose
from redraft.formats.quotes import UNSPACED
from redraft.formats.spans import Span

# Korean joins its particles to a word, so there too any syllable may end one.
_LETTER = rf"(?:[^\W_{UNSPACED}\uac00-\ud7af]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_TOKEN = re.compile(rf"{_LETTER}+|\S")
_INSIDE_A_WORD = re.compile(rf"(?<={_LETTER}){_LETTER}")
_ASCII_RUN = re.compile(r"[\w#$%&+./:=?@\\~-]*", re.ASCII)
_ADDRESS = re.compile(
    r"://|\w@\w|\A(?:[~.]*/|#|--?|[$@.])[A-Za-z]|\w\.[a-z]\w|[^\W_]_[^\W_]|\w\\\w|/\w.*\.\w|\w/\Z"
)
_MARKUP = re.compile(r"[*_]|<[^<>]*>")
_LONGEST_ADDRESS = 2000
_FEW = 100  # searching for more, one by one, is slower than splitting the text


@dataclass(frozen=True)
class Use:
    words: str
    """As a reader sees them."""
    span: Span


class Terms:
    """In any case, also where a line ends inside one. The longest wins."""

    def __init__(self, terms: Iterable[str], shields: Iterable[str] = ()) -> None:
        """A term inside one of the `shields` is found as that."""
        wanted = set(filter(str.strip, terms))
        self._by_start: dict[str, list[str]] = defaultdict(list)
        for term in sorted({*wanted, *filter(str.strip, shields)}, key=len, reverse=True):
            self._by_start[_TOKEN.findall(key_of(term))[0]].append(term)
        self._clues = {max(_TOKEN.findall(key_of(term)), key=len) for term in wanted}
        """The longest word of each."""

    def in_prose(self, text: str, name: str = "") -> list[Use]:
        """Other than as a part of an address, a path or an identifier."""
        found = {
            Use(stretch.text[start:end], stretch.in_file(start, end))
            for stretch in prose(text, name, self._may_be_in)
            for start, end in self.places(stretch.text)
            if not _is_in_an_address(stretch.text, start, end)
        }
        return sorted(found, key=lambda use: use.span)

    def places(self, text: str) -> Iterator[Span]:
        done = 0
        for token in _TOKEN.finditer(text):
            for term in self._by_start.get(_lowered(token[0]), ()) if token.start() >= done else ():
                found = _pattern(term).match(text, token.start())
                if found and not _INSIDE_A_WORD.match(text, found.end()):
                    done = found.end()
                    yield found.span()
                    break

    def _may_be_in(self, written: str) -> bool:
        """Markup or an entity may hide a word."""
        bare = _lowered(html.unescape(f"{written} {_MARKUP.sub('', written)}"))
        if len(self._clues) < _FEW:
            return any(clue in bare for clue in self._clues)
        return not self._clues.isdisjoint(_TOKEN.findall(bare))


def key_of(term: str) -> str:
    return " ".join(_lowered(term).split())


def _lowered(text: str) -> str:
    return text.casefold().replace("’", "'")


@functools.lru_cache(maxsize=4096)
def _pattern(term: str) -> re.Pattern[str]:
    words = (re.sub("['’]", "['’]", re.escape(word)) for word in term.split())
    return re.compile(r"\s+".join(words), re.IGNORECASE)


def _is_in_an_address(text: str, start: int, end: int) -> bool:
    before = _ASCII_RUN.match(text[max(start - _LONGEST_ADDRESS, 0) : start][::-1])
    after = _ASCII_RUN.match(text, end, end + _LONGEST_ADDRESS)
    assert before and after
    around = before[0][::-1], after[0].rstrip(".:?")
    # The term itself may look like one, as "Node.js" does.
    return bool(_ADDRESS.search(f"{around[0]}term{around[1]}"))

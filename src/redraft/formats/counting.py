"""How text is counted. docs/critics.md states these definitions to users."""

import re

from redraft.formats.sentences import HAS_WORD

_BULLET = re.compile(r"^[ \t]*(?:[-*+•]|\d+[.)])[ \t]+(?![-* \t]*$)\S.*", re.MULTILINE)
_CLAUSE = re.compile(r"[^.!?。\n]+[.!?。]*")
_PHRASE_IN_A_ROW = re.compile(r"\b((?:[^\W\d]\w*+\W++){1,30}?)\1{2,}+", re.IGNORECASE)
_SHORTEST_REPEATED_SENTENCE = 4


def words(text: str) -> list[str]:
    return [token for token in text.split() if HAS_WORD.search(token)]


def without_repeats(text: str) -> str:
    """Without each sentence that came before, and with a phrase said thrice in a row said once."""
    seen: set[tuple[str, ...]] = set()

    def first_only(sentence: re.Match[str]) -> str:
        words = tuple(re.findall(r"\w+", sentence[0].casefold()))
        is_repeat = words in seen and len(words) >= _SHORTEST_REPEATED_SENTENCE
        seen.add(words)
        return "" if is_repeat else sentence[0]

    return _PHRASE_IN_A_ROW.sub(r"\1", _CLAUSE.sub(first_only, text) + " ").rstrip()


def paragraphs(text: str) -> list[str]:
    return [block for block in re.split(r"\n\s*\n", text) if HAS_WORD.search(block)]


def lines(text: str) -> list[str]:
    return [line for line in text.split("\n") if line.strip()]


def bullets(text: str) -> list[str]:
    return _BULLET.findall(text)

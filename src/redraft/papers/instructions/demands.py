"""Tells an order from a description, by the grammar of an English sentence.

"Write a report of over 500 words" demands a length. "Summarise this report, which is over 500
words long" does not. What is not plainly demanded of the answer is left to the judge.
"""

import re

from redraft.formats.english import is_a_plain_verb, words_tagged

_WORD = re.compile(r"[a-z]+(?:['’][a-z]+)?|[,:;(]")
_BEFORE_A_VERB = {"please", "and", "but", "then", "also", "now", "just", "only", "never", "always"}
_MODALS = {"must", "should", "shall", "cannot", "don't", "can't", "shouldn't", "mustn't", "allowed"}
_ASKING = re.compile(
    r"\b(?:(?:can|could|would|will) you|(?:has|have|needs?) to|i (?:need|want|would))\b"
)
_INDEFINITE = {"a", "an", "your", "some", "one"}
_DEFINITE = {"the", "this", "that", "these", "those", "my", "our", "his", "her", "their", "its"}
_OPENS_A_CLAUSE = {"which", "who", "that", "because", "since", "as", "although", "though", "it"}
_MANNER = {"in", "using", "to", "within"}


def is_demanded(sentence: str, start: int, end: int) -> bool:
    """Whether `sentence[start:end]` says what the answer must be like."""
    lead, phrase = (
        _WORD.findall(piece.lower()) for piece in (sentence[:start], sentence[start:end])
    )
    is_length = bool({"word", "words", "sentence", "sentences"} & {*phrase[-3:]})
    # Back from the phrase, the nearest word that says whom it is about decides.
    is_of_new_text = False
    for index, word in reversed(list(enumerate(lead))):
        before = lead[index - 1] if index else ","
        if word in _MODALS or (word == "to" and before in ("has", "have", "need", "needs")):
            return True
        if _states_a_fact(word, before):
            if (
                before in ("that", "which")
                and _nearest_determiner(lead[: index - 1]) in _INDEFINITE
            ):
                is_of_new_text = True  # as in "a poem that is under 50 words"
            else:
                return "sure" in lead[:index] or "ensure" in lead[:index]
        is_of_new_text |= word in _INDEFINITE
        if word in _DEFINITE - {"that"} and is_length and not is_of_new_text:
            if lead[-1] not in _MANNER and before not in ("keep", "make", "limit"):
                return False  # as in "this report of over 500 words"
            is_of_new_text = True
    words = [word for word in (*lead, *phrase) if word not in _BEFORE_A_VERB]
    openers = [word for before, word in zip([",", *words], words, strict=False) if before in ",:;("]
    return not lead or bool(_ASKING.search(sentence.lower())) or any(map(_is_verb, openers))


def _nearest_determiner(words: list[str]) -> str | None:
    return next((word for word in reversed(words) if word in _INDEFINITE | _DEFINITE), None)


def _states_a_fact(word: str, before: str) -> bool:
    """Whether it is a finite verb. Most could be nouns too, so those need a subject before them."""
    if word in ("is", "are", "was", "were", "has", "had", "it's", "isn't", "doesn't"):
        return True
    return before in _OPENS_A_CLAUSE and word in words_tagged("VB") and not is_a_plain_verb(word)


def _is_verb(word: str) -> bool:
    """In the form that an order takes."""
    return is_a_plain_verb(word) or word.endswith(("ise", "ize"))

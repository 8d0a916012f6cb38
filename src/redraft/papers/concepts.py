"""`concepts`: every given word is used, in any inflection, and not just listed."""

import functools
import itertools
import re
from dataclasses import dataclass, replace

from redraft.core.critic import Critic, Inputs, Needs
from redraft.core.errors import require_extra
from redraft.core.feedback import PASS, Feedback, Finding
from redraft.critics.exact import exact
from redraft.tasks.task import as_text

_WORD = re.compile(r"[^\W_]+")
_JOINERS = {"and", "or", "a", "an", "the"}
_SHORTEST_LIST = 6


@dataclass(frozen=True)
class Coverage:
    missing: list[str]
    only_listed: list[str]
    share: float


def require_inflections() -> None:
    require_extra("Matching inflected words", "concepts", "lemminflect")


@functools.lru_cache(maxsize=4096)
def _forms(word: str) -> frozenset[str]:
    require_inflections()
    import lemminflect

    known = lemminflect.getAllInflections(word)
    if not known:
        known = lemminflect.getAllInflectionsOOV(word, "NOUN")
        known |= lemminflect.getAllInflectionsOOV(word, "VERB")
    return frozenset({word, f"{word}s", *itertools.chain(*known.values())})


def coverage(listing: object, text: str) -> Coverage:
    """The concepts are a list, or a text with commas between them."""
    concepts = list(filter(None, map(str.strip, re.split(r"[,\n]", as_text(listing))))) or [""]
    words = [
        word for word in _WORD.findall(text.casefold()) if not word.isdigit() or word in concepts
    ]
    places = {concept: _places(_WORD.findall(concept.casefold()), words) for concept in concepts}
    taken = set().union(*places.values())
    content = [i for i, word in enumerate(words) if i in taken or word not in _JOINERS]
    runs = [list(run) for hit, run in itertools.groupby(content, taken.__contains__) if hit]
    listed = {index for run in runs if len(run) >= _SHORTEST_LIST for index in run}
    if _is_bare(text, words, taken):
        listed = taken
    missing = [concept for concept, found in places.items() if not found]
    only_listed = [concept for concept, found in places.items() if found and found <= listed]
    return Coverage(missing, only_listed, 1 - (len(missing) + len(only_listed)) / len(places))


def _is_bare(text: str, words: list[str], taken: set[int]) -> bool:
    """A short list. "The dog catches the ball" has no other content words, yet is a sentence."""
    others = {word for index, word in enumerate(words) if index not in taken}
    separators = len(re.findall(r"[,;\n]", text.strip()))
    punctuated = len(taken) > 2 and separators >= len(taken) - 2 and len(others - _JOINERS) <= 3
    return others <= {"and", "or"} or punctuated


def _places(phrase: list[str], words: list[str]) -> set[int]:
    forms = [_forms(part) for part in phrase]
    return {
        start + offset
        for start in range(len(words) - len(forms) + 1)
        if all(words[start + offset] in form for offset, form in enumerate(forms))
        for offset in range(len(forms))
    }


@Needs(required=("concepts",))
def concepts(inputs: Inputs) -> Critic:
    require_inflections()

    def check(text: str) -> Feedback:
        found = coverage(inputs["concepts"], text)
        findings = []
        if found.missing:
            message = f"These words are missing: {', '.join(found.missing)}."
            findings.append(
                Finding(kind="uncovered", message=message, missing=tuple(found.missing))
            )
        if found.only_listed:
            message = f"These words are only listed: {', '.join(found.only_listed)}. Use them."
            findings.append(Finding(kind="bare-list", message=message))
        return Feedback("fail", found.share, findings) if findings else PASS

    return replace(
        exact("Use every word in a real sentence, not in a list.", check), name="concepts"
    )

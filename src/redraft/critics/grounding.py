"""`grounded`: every number and name in a summary occurs in its source."""

import functools
import re
from dataclasses import replace

from redraft.core.critic import Critic, Inputs, Needs
from redraft.core.feedback import PASS, Feedback, Finding
from redraft.critics.exact import exact
from redraft.formats.english import words_tagged
from redraft.formats.figures import as_written_in, figures_in
from redraft.tasks.task import as_text

_WORD = re.compile(r"[^\W\d_]+")
_NUMBER_WORDS = re.compile(r"[a-z]+(?:-[a-z]+)?", re.IGNORECASE)


@Needs(required=("document",))
def grounded(inputs: Inputs) -> Critic:
    source = as_text(inputs["document"])

    def check(text: str) -> Feedback:
        invented = not_in(source, text)
        findings = [
            Finding(
                kind="not-in-source",
                span=found.span(),
                message=f'"{found[0]}" is not in the document. Correct it, or leave it out.',
            )
            for found in {found[0]: found for found in reversed(invented)}.values()
        ]
        score = 1 - len(invented) / max(len(figures_in(text)) + len(_names(text)), 1)
        return Feedback("fail", score, findings[::-1]) if findings else PASS

    requirement = "Use only names and numbers that are in the document."
    return replace(exact(requirement, check), name="grounded")


def not_in(source: str, text: str) -> list[re.Match[str]]:
    """The numbers and names of `text` that `source` lacks."""
    invented = [found for found in figures_in(text) if not as_written_in(source, found)]
    invented += [found for found in _NUMBER_WORDS.finditer(text) if _is_invented(found[0], source)]
    return invented + [found for found in _names(text) if _stem(found[0]) not in _words(source)]


def _is_invented(words: str, source: str) -> bool:
    """Whether they are a number that the source lacks. A one or a two is as often just counted."""
    from text_to_num import text2num

    try:
        value = text2num(words.lower(), "en")
    except ValueError:
        return False
    is_quoted = all(_stem(word) in _words(source) for word in _WORD.findall(words))
    return value > 2 and not (is_quoted or as_written_in(source, figures_in(str(value))[0]))


@functools.lru_cache(maxsize=16)
def _words(source: str) -> set[str]:
    return {_stem(word) for word in _WORD.findall(source)}


def _names(text: str) -> list[re.Match[str]]:
    """Capitalised words. The first of a sentence counts only if it is no ordinary word."""
    names = []
    for word in _WORD.finditer(text):
        if len(word[0]) > 1 and word[0] != word[0].lower():
            before = text[max(word.start() - 6, 0) : word.start()].rstrip(" \"'“(*#-")
            opens_sentence = not before or before[-1] in ".!?:\n"
            if not (opens_sentence and word[0].istitle() and _is_ordinary(word[0].lower())):
                names.append(word)
    return names


def _is_ordinary(word: str) -> bool:
    """The dictionary has many names as singular nouns, so only its other words count."""
    is_listed = word in words_tagged("VB", "JJ", "NNS")
    return is_listed or word in FUNCTION_WORDS or word.endswith(_ENDINGS)


_ENDINGS = ("ly", "ing", "ed", "al", "tion", "tions", "ive", "ity", "ic")
FUNCTION_WORDS = re.findall(
    r"\w+",
    """the an this that these those it its they their we our he she his her you your my some many
    most all both each every any no none such other another several few in on at by for from with
    without within into of to as after before during despite because although though while whereas
    when where which who what why how if unless since until unlike through throughout across among
    between against about under over upon via per given and but or nor so yet however moreover
    furthermore therefore thus hence also then there here instead meanwhile nevertheless overall
    one two three four five six seven eight nine ten first second third""",
)


def _stem(word: str) -> str:
    return word.casefold().removesuffix("s")

"""The 25 kinds of constraint in IFEval (Zhou et al. 2023), with the benchmark's own definitions.

Each function takes a kind's arguments, under IFEval's names, and gives a critic.
"""

import functools
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from redraft.core.critic import Critic
from redraft.core.feedback import PASS, Feedback, Finding, fail
from redraft.critics.exact import exact
from redraft.critics.rules import forbidden, recased
from redraft.formats.sentences import sentences
from redraft.papers.instructions import formatting

_ANSWERS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")
_LENGTHS = ("words", "sentences", "paragraphs, divided by ***", "bullet points that start with *")


def _counted(
    things: str,
    count: Callable[[str], int],
    relation: str,
    wanted: int,
    reform: Callable[[str], str] | None = None,
) -> Critic:
    if relation not in ("less than", "at least", "exactly"):
        raise ValueError(f'the relation is "less than" or "at least", not "{relation}"')
    wanted = int(wanted)

    def check(text: str) -> Feedback:
        found = count(text)
        message = f"It has {found} {things}; it needs {relation} {wanted}."
        if found < wanted and relation != "less than":
            return fail("too-short", message, score=found / wanted)
        most = wanted - (relation == "less than")
        if found > most and relation != "at least":
            kind = "too-long" if things in _LENGTHS else "too-many"
            share = max(most, 0) / max(found, 1)
            return fail(kind, message, score=share, excess=(1 - share) * (kind == "too-long"))
        return PASS

    return exact(f"Use {relation} {wanted} {things}.", check, reform)


def _matches(pattern: str, flags: int = 0) -> Callable[[str], int]:
    return lambda text: len(re.findall(pattern, text, flags))


def _holds(
    requirement: str,
    test: Callable[[str], object],
    complaint: str,
    reform: Callable[[str], str] | None = None,
) -> Critic:
    return exact(requirement, lambda text: PASS if test(text) else fail("form", complaint), reform)


def _at_edge(
    requirement: str,
    test: Callable[[str], object],
    lack: Finding,
    *,
    at_start: bool = False,
    reform: Callable[[str], str] | None = None,
) -> Critic:
    """For what is mended by adding to the text's start or end."""

    def check(text: str) -> Feedback:
        if test(text):
            return PASS
        at = 0 if at_start else len(text.rstrip())
        return Feedback("fail", 0, [replace(lack, span=(at, at), remedy="insert")])

    return exact(requirement, check, reform)


def _keywords(words: Sequence[str], *, wanted: bool) -> Critic:
    if isinstance(words, str):
        raise ValueError("the words must be a list")

    edged = "{}" if wanted else r"(?<!\w){}(?!\w)"  # a wanted word may be part of a longer one
    patterns = {word: edged.format(re.escape(word)) for word in words}

    def check(text: str) -> Feedback:
        wrong = [word for word in words if bool(re.search(patterns[word], text, re.I)) != wanted]
        if not wrong:
            return PASS
        score = 1 - len(wrong) / len(words)
        if wanted:
            message = f"These words are missing: {', '.join(wrong)}."
            return fail("missing", message, score=score, missing=wrong)
        places = [found for word in wrong for found in forbidden(patterns[word], text)]
        return Feedback("fail", score, places)

    return exact(f"{'Include' if wanted else 'Do not use'} the words: {', '.join(words)}.", check)


@functools.cache
def _language_profiles() -> Any:
    from langdetect import detector_factory

    factory = detector_factory.DetectorFactory()
    factory.load_profile(detector_factory.PROFILES_DIRECTORY)
    factory.set_seed(0)
    return factory


def _is_in(language: str, text: str) -> bool:
    from langdetect import LangDetectException

    detector = _language_profiles().create()
    detector.append(text)
    try:
        return bool(detector.detect() == language)
    except LangDetectException:  # no letters, so no other language either
        return True


def _language(language: str) -> Critic:
    if language not in _language_profiles().get_lang_list():
        raise ValueError(f'"{language}" is not a language code that can be detected')
    wanted = f'the language with the ISO code "{language}"'
    return _holds(
        f"Write only in {wanted}.", lambda t: _is_in(language, t), f"It is not in {wanted}."
    )


def _english_in(letters: str, test: Callable[[str], bool], convert: Callable[[str], str]) -> Critic:
    return _holds(
        f"Write in English, in {letters} letters only.",
        lambda text: test(text) and _is_in("en", text),
        f"It is not all in English and in {letters} letters.",
        lambda text: recased(text, convert),
    )


def _divided(text: str, divider: str) -> list[str]:
    """The parts between dividers; none if one in the middle is empty."""
    parts = [part.strip() for part in text.split(divider)]
    return list(filter(None, parts)) if all(parts[1:-1]) else []


def _first_word(num_paragraphs: int, nth_paragraph: int, first_word: str) -> Critic:
    count, nth = int(num_paragraphs), int(nth_paragraph)

    def check(text: str) -> Feedback:
        parts = text.split("\n\n")
        if (found := sum(bool(part.strip()) for part in parts)) != count:
            return fail("form", f"It has {found} paragraphs; it needs exactly {count}.")
        opening = "".join(parts[nth - 1 : nth]).split() or [""]
        word = re.split(r"[.,?!'\"]", opening[0].lstrip("'\""))[0]
        message = f'It starts with "{word}"; it must start with "{first_word}".'
        wrong = fail("wrong-start", message, where=f"paragraph {nth}", score=0.5)
        return PASS if word.lower() == first_word.lower() else wrong

    return exact(f'Write {count} paragraphs, and start paragraph {nth} with "{first_word}".', check)


def _postscript(postscript_marker: str) -> Critic:
    pattern = re.sub(r"\\\.(?=.)", r"\\.\\s?", re.escape(postscript_marker))
    return _at_edge(
        f"End with a postscript that starts with {postscript_marker}",
        re.compile(pattern, re.IGNORECASE).search,
        Finding(
            kind="no-postscript",
            message=f"It has no postscript that starts with {postscript_marker}",
        ),
    )


def _no_comma() -> Critic:
    """A comma can carry meaning, so none is dropped. A model that can be is kept from them."""
    fault = fail("form", "It has commas, which are not allowed.", remedy="afresh")
    critic = exact("Use no commas.", lambda text: fault if "," in text else PASS)
    return critic.with_traits(grammar="root ::= [^,]*")


def _highlights(text: str) -> int:
    spans = re.findall(r"\*([^\n*]*)\*", text) + re.findall(r"\*\*([^\n*]*)\*\*", text)
    return sum(bool(span.strip()) for span in spans)


def _is_json(text: str) -> bool:
    try:
        json.loads(re.sub(r"\A```(?:json)?|```\Z", "", text.strip(), flags=re.IGNORECASE))
    except (ValueError, RecursionError):
        return False
    return True


def _capital_words(text: str) -> int:
    return sum(word.isupper() for word in re.findall(r"\w+(?:[-./]\w+)*", text))


KINDS: dict[str, Callable[..., Critic]] = {
    "keywords:existence": lambda keywords: _keywords(keywords, wanted=True),
    "keywords:forbidden_words": lambda forbidden_words: _keywords(forbidden_words, wanted=False),
    "keywords:frequency": lambda keyword, relation, frequency: _counted(
        f'times the word "{keyword}"',
        _matches(re.escape(keyword.strip()), re.I),
        relation,
        frequency,
    ),
    "keywords:letter_frequency": lambda letter, let_relation, let_frequency: _counted(
        f'times the letter "{letter}"',
        _matches(re.escape(letter), re.I),
        let_relation,
        let_frequency,
    ),
    "language:response_language": _language,
    "length_constraints:number_sentences": lambda relation, num_sentences: _counted(
        "sentences",
        lambda text: len(sentences(" ".join(text.split()))),
        relation,
        num_sentences,
    ),
    "length_constraints:number_words": lambda relation, num_words: _counted(
        "words", _matches(r"\w+"), relation, num_words
    ),
    "length_constraints:number_paragraphs": lambda num_paragraphs: _counted(
        "paragraphs, divided by ***",
        lambda text: len(_divided(text, "***")),
        "exactly",
        num_paragraphs,
        lambda text: formatting.divided(text, "***"),
    ),
    "length_constraints:nth_paragraph_first_word": _first_word,
    "detectable_content:number_placeholders": lambda num_placeholders: _counted(
        "placeholders like [name]", _matches(r"\[[^\[\]\n]*\]"), "at least", num_placeholders
    ),
    "detectable_content:postscript": _postscript,
    "detectable_format:number_bullet_lists": lambda num_bullets: _counted(
        "bullet points that start with *",
        _matches(r"^[ \t]*(?:\*[^*]|-)", re.M),
        "exactly",
        num_bullets,
    ),
    "detectable_format:constrained_response": lambda: _holds(
        f"Use one of these sentences: {' '.join(_ANSWERS)}",
        lambda text: any(answer in text for answer in _ANSWERS),
        "It has none of the allowed answers, word for word.",
    ),
    "detectable_format:number_highlighted_sections": lambda num_highlights: _counted(
        "parts *highlighted like this*", _highlights, "at least", num_highlights
    ),
    "detectable_format:multiple_sections": lambda section_spliter, num_sections: _counted(
        f'sections, headed "{section_spliter} 1" and so on',
        _matches(rf"{re.escape(section_spliter.strip())}\s?\d+"),
        "at least",
        num_sections,
    ),
    "detectable_format:json_format": lambda: _holds(
        "Reply with JSON only.", _is_json, "It is not valid JSON."
    ),
    "detectable_format:title": lambda: _at_edge(
        "Give it a title in double angle brackets, <<like this>>.",
        re.compile(r"<<[ <]*+[^\s<>][^\n]{0,1000}>>").search,
        Finding(kind="no-title", message="It has no title in double angle brackets."),
        at_start=True,
        reform=formatting.with_bracketed_title,
    ),
    "combination:two_responses": lambda: _holds(
        "Give two different responses, divided by ******",
        lambda text: len(parts := _divided(text, "******")) == len(set(parts)) == 2,
        "It is not two different responses with ****** between them.",
        lambda text: formatting.divided(text, "******"),
    ),
    "combination:repeat_prompt": lambda prompt_to_repeat: _at_edge(
        "First repeat the request word for word, then answer it.",
        lambda text: text.strip().lower().startswith(prompt_to_repeat.strip().lower()),
        Finding(
            kind="wrong-start",
            message=f"It must start with exactly this: {prompt_to_repeat}",
            fix=prompt_to_repeat,
        ),
        at_start=True,
    ),
    "startend:end_checker": lambda end_phrase: _at_edge(
        f"End with exactly: {end_phrase}",
        lambda text: text.strip().strip('"').lower().endswith(end_phrase.strip().lower()),
        Finding(kind="wrong-end", message=f'It does not end with "{end_phrase}".', fix=end_phrase),
    ),
    "startend:quotation": lambda: _holds(
        "Wrap the whole reply in double quotation marks.",
        lambda text: re.fullmatch(r'".*"', text.strip(), re.DOTALL),
        "It does not start and end with a double quotation mark.",
        formatting.quoted,
    ),
    "change_case:capital_word_frequency": lambda capital_relation, capital_frequency: _counted(
        "words in ALL CAPITALS", _capital_words, capital_relation, capital_frequency
    ),
    "change_case:english_capital": lambda: _english_in("CAPITAL", str.isupper, str.upper),
    "change_case:english_lowercase": lambda: _english_in("lowercase", str.islower, str.lower),
    "punctuation:no_comma": _no_comma,
}

"""Recognises, in plain English, the requirements that can be checked exactly.

A wrong check would fail a good answer, so only plain and unconditional wordings are taken.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from redraft.formats.spans import changed_around
from redraft.papers.instructions.demands import is_demanded

Constraint = tuple[str, dict[str, Any]]

# A whole number, and not the end of one, as in "1 500".
_N = r"(?<!\w)(?<!\d[,. ])(?<![a-z]-)(\d{1,3},\d{3}|\d{1,6}|one)"
_NOT = r"(?:\bno|\bnot|n't|\bnever|\bwithout|\bavoid|\brefrain from)"
_QUOTED = r"""["“'‘]([^"”'’]{1,80})["”'’]"""
_WORDS = rf"((?:{_QUOTED}(?:,? (?:and |or )?)?)+)"
# These speak of a part of the answer, or only of some cases.
_PARTIAL = re.compile(
    r"\b(?:each|every|per|if|unless|except|either|title|headline|subject|first|last)\b",
    re.IGNORECASE,
)
_KEPT = re.compile(rf"(?<!\w){_QUOTED}|{_PARTIAL.pattern}", re.IGNORECASE)
_NEGATED = re.compile(_NOT, re.IGNORECASE)


def _number(text: str) -> int:
    return 1 if text.lower() == "one" else int(text.replace(",", ""))


def _in_digits(sentence: str) -> str:
    """Quoted words stay as they are, and so do "first" and "one", which the grammar reads."""
    from text_to_num import alpha2digit

    def spelt(words: str) -> str:
        return str(alpha2digit(words, "en", threshold=1.5))

    return changed_around(sentence, [found.span() for found in _KEPT.finditer(sentence)], spelt)


def _length(relation: str, offset: int) -> Callable[[re.Match[str]], Constraint]:
    def read(found: re.Match[str]) -> Constraint:
        unit = f"{found[2].lower()}s"
        arguments = {"relation": relation, f"num_{unit}": _number(found[1]) + offset}
        return f"length_constraints:number_{unit}", arguments

    return read


def _with(kind: str, argument: str | None = None, read: Any = str) -> Any:
    return lambda found: (kind, {argument: read(found[1])} if argument else {})


def _quoted(text: str) -> list[str]:
    return [word.strip(",.") for word in re.findall(_QUOTED, text)]


_UNIT = r"(word|sentence)s?\b(?! (?:in|with|that) )"
_WHOLE = [
    (rf"(?:less than|fewer than|under|shorter than) {_N} {_UNIT}", _length("less than", 0)),
    (
        rf"(?:at most|no more than|no longer than|a maximum of|up to) {_N} {_UNIT}",
        _length("less than", 1),
    ),
    (rf"{_N} {_UNIT} or (?:less|fewer)", _length("less than", 1)),
    (rf"(?:at least|no (?:less|fewer) than|a minimum of) {_N} {_UNIT}", _length("at least", 0)),
    (rf"(?:more than|over|longer than) {_N} {_UNIT}", _length("at least", 1)),
    (rf"{_N}(?:\+| or more) {_UNIT}", _length("at least", 0)),
    (
        rf"{_NOT}(?: (?:allowed to )?(?:use|using|include|contain|have))?(?: any)? commas?\b",
        _with("punctuation:no_comma"),
    ),
    (
        r"\b(?:all|only|entirely in) lower ?case\b|\blower ?case letters only\b",
        _with("change_case:english_lowercase"),
    ),
    (
        r"\b(?:entire|whole) \w+ .{0,40}\ball (?:capital|upper ?case) letters",
        _with("change_case:english_capital"),
    ),
    (
        rf"exactly {_N} bullet",
        _with("detectable_format:number_bullet_lists", "num_bullets", _number),
    ),
    (
        rf"at least {_N} placeholders",
        _with("detectable_content:number_placeholders", "num_placeholders", _number),
    ),
    (
        rf"highlight at least {_N} ",
        _with("detectable_format:number_highlighted_sections", "num_highlights", _number),
    ),
    (
        r"postscript .{0,40}?\b(P\.(?:P\.)?S\.?)",
        _with("detectable_content:postscript", "postscript_marker"),
    ),
    (r"\b(?:entire|whole) \w+ .{0,30}\bJSON\b", _with("detectable_format:json_format")),
    (r"wrap .{0,40}double quot", _with("startend:quotation")),
    (
        rf"{_NOT} (?:\w+ )?the (?:key)?words?:? {_WORDS}(?! (?:more|less|at|\d))",
        _with("keywords:forbidden_words", "forbidden_words", _quoted),
    ),
    (
        r"(?:include|contain|use) the (?:key)?words?:? "
        rf"((?:{_QUOTED}(?:,? (?:and )?)?)+)(?=\.|$| in )",
        _with("keywords:existence", "keywords", _quoted),
    ),
]
_TITLE = re.compile(r"title.{0,60}(?:double ang\w+ brackets|<<)", re.IGNORECASE)


def recognise(text: str) -> Iterator[Constraint]:
    for sentence in map(_in_digits, re.split(r"(?<=[a-z\"”)][.!?])\s+|\n|; ", text)):
        title = _TITLE.search(sentence)
        if title and not _NEGATED.search(sentence) and is_demanded(sentence, *title.span()):
            yield "detectable_format:title", {}
        for pattern, read in () if _PARTIAL.search(sentence) else _WHOLE:
            found = re.search(pattern, sentence, re.IGNORECASE)
            clause = re.split(r",| and | but ", sentence[: found.start()])[-1] if found else ""
            if found and not _NEGATED.search(clause) and is_demanded(sentence, *found.span()):
                yield read(found)

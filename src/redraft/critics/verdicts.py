"""Reads a verdict out of a critic model's reply. What is not plainly a verdict is unreadable."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from redraft.formats.replies import json_values

_WORDS = {"yes": 1, "pass": 1, "passed": 1, "true": 1, "no": 0, "fail": 0, "failed": 0, "false": 0}
_PASS_MARK = 0.75
_LABEL = (
    r"(?:(?:final |overall )?(?:verdict|answer|score|rating|result)[* \t]*(?::|\n| is\b)[*\s]*)"
)
_VERDICT = (
    rf"(?:(?P<word>{'|'.join(_WORDS)})|(?P<score>\d{{1,2}}(?:\.\d)?)"
    r"(?: ?(?:/|out of) ?(?P<scale>\d{1,2}))?)[*\"'`]*"
)
# "No problems" and "Yes, but" begin like verdicts and are not.
_END = r"(?!\.\d)(?:[ \t]*(?:[.,!:;(—–\n]|- |\Z)|(?= (?:i|it|this|the|because)\b))"
_OPENING = re.compile(rf"[\s*#\"'`]*{_LABEL}?{_VERDICT}{_END}", re.IGNORECASE)
_LABELLED = re.compile(
    rf"(?:^[#*\s-]*|(?<=[.!?] )(?:so,? |my |the |\*)*){_LABEL}[\"'`]?{_VERDICT}{_END}", re.I | re.M
)
_CLOSING = re.compile(rf"\n[*\s]*{_VERDICT}\.?[*\s]*\Z", re.IGNORECASE)
_BARE_NO = re.compile(
    r"(?:^|[.!?…—–] ?|\b(?:actually|wait|so|reflection|mean|say),? )[ *]*(?:no|fail)\**(?:[.,!]|$)",
    re.IGNORECASE | re.MULTILINE,
)
_DOUBT = re.compile(
    r"^\W*I (?:can|will|am able|understand|have read|see)\b|^\W*(?:I'll|let me|let's)\b"
    r"|\b(?:but|however|although|except|wait|actually|unfortunately|on reflection|correction)\b",
    re.IGNORECASE,
)
_NEGATION = r"(?:\bnot|n['’]t|\bnever|\bfails? to|\blacks?|\bhardly)"
_UNMET = re.compile(rf"{_NEGATION} (?:\w+ )?(?:me?et|satisf|fulfil)|(?<!not )\bfalls short", re.I)
_REASON_KEYS = ("reason", "finding", "findings", "message", "feedback", "explanation", "critique")


class ContradictionError(Exception):
    """The reply says both that the draft passes and that it does not."""


@dataclass(frozen=True)
class Opinion:
    met: bool
    score: float
    reason: str = ""
    span: tuple[int, int] | None = None


def read_opinion(reply: str, draft: str, criterion: str, scale: int | None) -> Opinion | None:
    """None if the reply gives no plain verdict. Raises ContradictionError."""
    text = reply.rpartition("</think>")[2].strip()
    opening = _OPENING.match(text)
    if (data := closing_json(text, draft)) and (said := _from_json(data, scale)):
        others = (_from_match(each, scale) for each in (opening, *_LABELLED.finditer(text)) if each)
        return _agreed([said, *filter(None, others)], said.reason, criterion)
    final = [
        each
        for each in _stated(text, draft, scale)
        if not (opening and each.start() < opening.end())
    ]
    if opening and final and opening["score"] and not opening["scale"]:
        opening = None  # the first point of a numbered list
    found = [*filter(None, [opening]), *final]
    if not (opinions := [said for each in found if (said := _from_match(each, scale))]):
        return None
    reason = text
    for each in reversed(found):
        reason = reason[: each.start()] + reason[each.end() :]
    reason = reason.strip(" \n*#-")
    # After the last verdict, a second thought may undo it.
    afterwards = text[found[-1].end() :]
    if _BARE_NO.search(afterwards):
        opinions.append(Opinion(False, 0))
    said = _agreed(opinions, reason, criterion)
    return None if said.met and found[-1]["word"] and _DOUBT.search(afterwards) else said


def opinion_in(answer: dict[str, Any], criterion: str, scale: int | None) -> Opinion | None:
    """The same, from one answer in JSON."""
    said = _from_json(answer, scale)
    return said and _agreed([said], said.reason, criterion)


def _stated(text: str, draft: str, scale: int | None) -> Iterator[re.Match[str]]:
    """Labelled and closing verdicts. A pass that is in the draft too may be a quotation of it."""
    labelled = list(_LABELLED.finditer(text))
    closing = _CLOSING.search(text, labelled[-1].end() if labelled else 0)
    for each in [*labelled, *filter(None, [closing])]:
        said = _from_match(each, scale)
        if said and not (said.met and each[0].strip(" \n*#.") in draft):
            yield each


def _agreed(opinions: list[Opinion], reason: str, criterion: str) -> Opinion:
    if len({each.met for each in opinions}) > 1 or (opinions[0].met and _denies(reason, criterion)):
        raise ContradictionError
    return replace(min(opinions, key=lambda each: each.score), reason=reason)


def _denies(reason: str, criterion: str) -> bool:
    """Whether the reason's last sentence says that the criterion is not met."""
    last = re.split(r"(?<=[.!?])\s+|\n", reason.strip())[-1]
    if _UNMET.search(last):
        return True
    if re.search(rf"{_NEGATION}|\b(?:no|without|avoids?|free)\b", criterion, re.IGNORECASE):
        return False
    stems = "|".join(word[:5] for word in re.findall(r"[^\W\d]{4,}", criterion) if word != "that")
    pattern = rf"{_NEGATION} (?:(?!only|just)\w+ )?(?:{stems})|\b(?:im|un)(?:{stems})"
    return bool(stems and re.search(pattern, last, re.IGNORECASE))


def closing_json(text: str, draft: str) -> dict[str, Any] | None:
    for value, start, end in list(json_values(text))[-1:]:
        quoted = text[start:end] in draft and re.sub(r"```\w*", "", text[:start]).strip()
        if isinstance(value, dict) and not quoted and not text[end:].strip("`\n "):
            return value
    return None


def _from_match(match: re.Match[str], scale: int | None) -> Opinion | None:
    if match["word"]:
        score = _WORDS[match["word"].lower()]
        return Opinion(bool(score), score)
    return _from_score(float(match["score"]), scale and int(match["scale"] or scale), "")


def _from_score(score: float, scale: int | None, reason: str) -> Opinion | None:
    if not scale or not 0 <= score <= scale:
        return None
    return Opinion(score / scale >= _PASS_MARK, score / scale, reason)


def _from_json(data: dict[str, Any], scale: int | None) -> Opinion | None:
    reason = next((_flatten(data[key]) for key in _REASON_KEYS if data.get(key)), "")
    for key in ("verdict", "pass", "passed", "answer"):
        if key in data:
            score = _WORDS.get(str(data[key]).strip().lower())
            return None if score is None else Opinion(bool(score), score, reason)
    score = data.get("score")
    return _from_score(score, scale, reason) if isinstance(score, int | float) else None


def _flatten(reason: Any) -> str:
    if isinstance(reason, list):
        return " ".join(map(_flatten, reason))
    return str(reason.get("message", reason) if isinstance(reason, dict) else reason)

"""Notices harm that a revision did without being asked."""

import re
from collections.abc import Sequence

from redraft.core.feedback import Finding
from redraft.core.results import Draft

_ASKS_FOR_MORE = {
    "uncovered",
    "too-short",
    "missing",
    "empty",
    "cut-off",
    "no-answer",
    "comprehensiveness",
}
_ASKS_FOR_LESS = {"too-long", "cut-off"}
_MORE_IN_WORDS = re.compile(r"\b(?:add|includ|expand|longer|elaborat|missing|mention|detail)", re.I)
_LESS_IN_WORDS = re.compile(r"\b(?:short|concise|brief|remov|cut|delet|trim|too long)", re.I)
_ABOUT_FEEDBACK = re.compile(
    r"\b(?:(?:your|the) (?:feedback|critique)|as (?:you )?requested|(?:revised|previous|earlier) "
    r"(?:version|draft|answer|response)|word (?:limit|count)|I(?: have|['’]ve)? (?:revised|"
    r"rewritten|shortened))\b",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}")
_NOTICEABLE_WORDS = 15
_GUTTED_SHARE = 0.25  # of the length that the rules allow
_SHOWN = 5


def gutting(before: Draft, after: str) -> tuple[Finding, ...]:
    """A revision that only had to add a word or to shorten, and left almost nothing."""
    if not before.findings or not _kinds(before.findings) <= {"missing", "too-long"}:
        return ()
    limits = (said.score for said in before.feedback if "too-long" in _kinds(said.findings))
    old, new = len(before.text.split()), len(after.split())
    if new >= old * min(limits, default=1) * _GUTTED_SHARE:
        return ()
    message = f"It shrank from {old} words to {new}, far more than anyone asked."
    return (Finding(kind="gutted", message=message),)


def _kinds(findings: Sequence[Finding]) -> set[str]:
    return {finding.kind for finding in findings}


def drift(before: str, after: str, findings: Sequence[Finding]) -> tuple[Finding, ...]:
    kinds = _kinds(findings)
    asked = " ".join(str(finding) for finding in findings)
    old, new = len(before.split()), len(after.split())
    noticed: dict[str, str] = {}

    grew = new > 1.5 * old and new - old >= _NOTICEABLE_WORDS
    if grew and not (kinds & _ASKS_FOR_MORE or _MORE_IN_WORDS.search(asked)):
        noticed["grew"] = f"It grew from {old} to {new} words, and no finding asked for more."

    if not (kinds & _ASKS_FOR_LESS or _LESS_IN_WORDS.search(asked)):
        kept = set(re.findall(r"\w+", f"{after} {asked}".casefold()))
        kept.update(_NUMBER.findall(f"{after} {asked}"))
        facts = dict.fromkeys(_NUMBER.findall(before) + _NAME.findall(before))
        if lost := [fact for fact in facts if fact.casefold() not in kept]:
            noticed["dropped"] = f"It drops {', '.join(lost[:_SHOWN])}, which nobody faulted."
        elif new < old / 2 and old - new >= _NOTICEABLE_WORDS:
            noticed["dropped"] = f"It shrank from {old} to {new} words, and nobody asked for less."

    if (remark := _ABOUT_FEEDBACK.search(after)) and remark[0].casefold() not in before.casefold():
        noticed["mentions-feedback"] = f'It talks about its feedback: "{remark[0]}".'
    return tuple(Finding(kind=kind, message=message) for kind, message in noticed.items())

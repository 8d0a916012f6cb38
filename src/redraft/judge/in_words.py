"""A judge that takes no schema, such as a user's function, answers one question in plain words.

Only a verdict that stands by itself is read: first in the reply, last, or after a label.
"""

import re
from dataclasses import replace

from redraft.core.calls import ALL_REASONING, Reply, Request, assistant, user
from redraft.core.critic import Ask, Question
from redraft.core.errors import BudgetSpentError
from redraft.core.model import Profile
from redraft.formats.sentences import finished_sentences
from redraft.judge import in_json
from redraft.judge.material import UNREADABLE, Answer, Material, answer_from, as_question

_SHOWN_CHARACTERS = 4000
_IF_SHORT = "If it falls short, say where, and what to change."
_LABEL = (
    r"(?:(?:final |overall )?(?:verdict|answer|score|rating|result)[* \t]*(?::|\n| is\b)[*\s]*)"
)
_VERDICT = (
    r"[\"'`]?(?:reply )?"
    r"(?P<verdict>cannot tell|\d{1,2}(?:\.\d)?(?: ?(?:/|out of) ?\d{1,2})?|[a-z]+)[*\"'`]*"
)
_END = r"(?!\.\d)[ \t]*(?P<end>[.,!:;)(—–\n]|- |\Z)"
_OPENING = re.compile(rf"[\s*#]*{_LABEL}?{_VERDICT}{_END}", re.IGNORECASE)
_LABELLED = re.compile(
    rf"(?:^[#*\s-]*|(?<=[.!?] )(?:so,? |my |the |\*)*){_LABEL}{_VERDICT}{_END}", re.I | re.M
)
_CLOSING = re.compile(rf"\n[*\s]*{_VERDICT}(?P<end>\.?)[*\s]*\Z", re.IGNORECASE)
_LONE_NO = re.compile(r"(?:^|[.,!?…—–] ?)[ *]*no\**(?:[.!]|$)", re.IGNORECASE | re.MULTILINE)


class _TwoVerdictsError(Exception):
    """The reply gives verdicts that differ."""


async def answer(ask: Ask, material: Material, question: Question) -> Answer:
    request = request_for(material, question, ask.profile)
    return await read_or_remind(ask, request, await ask(request), material, question)


def request_for(material: Material, question: Question, profile: Profile) -> Request:
    # A small model's reasoning wanders, and seldom ends in a verdict.
    order = (
        f"Begin with {_form(question, '')}. {_IF_SHORT}"
        if profile.is_small
        else f"Think it through briefly. {_IF_SHORT} Then end with one line: {_form(question)}."
    )
    return material.request(f"{as_question(question.text, 'the reply')}\n{order}")


def _form(question: Question, label: str = "Verdict: ") -> str:
    if scale := question.scale:
        return f'"{label and "Score: "}N/{scale}", from 1 to {scale}, where {scale} is a full yes'
    return " or ".join(f'"{label}{choice.capitalize()}."' for choice in question.choices)


async def read_or_remind(
    ask: Ask, request: Request, reply: Reply, material: Material, question: Question
) -> Answer:
    """A reply with no verdict gets one more try. One with two verdicts can then only fail."""
    if reply.cut_off and not reply.text.strip() and not request.choices:
        return replace(UNREADABLE, reason=ALL_REASONING)
    may_pass = True
    try:
        if not reply.probabilities and (found := _read(reply, material, question, ask.profile)):
            return found
    except _TwoVerdictsError:
        may_pass = False
    reminder = user(f"Give your final verdict alone, as {_form(question, '')}.")
    earlier = assistant(reply.text[-_SHOWN_CHARACTERS:] or "…")
    again = Request((*request.messages, earlier, reminder), length="sentence")
    try:
        found = _read(await ask(again), material, question, ask.profile)
    except _TwoVerdictsError:
        return UNREADABLE
    return found if found and (may_pass or not found.score) else UNREADABLE


async def why_not(ask: Ask, request: Request) -> str:
    """Empty if the budget has no room to ask."""
    why = user("In one sentence, what exactly is wrong or missing?")
    try:
        messages = (*request.messages, assistant("No."), why)
        return brief_text(await ask(Request(messages, length="sentence")))
    except BudgetSpentError:
        return ""


def brief_text(reply: Reply) -> str:
    """A short reply on one line, without a last sentence that was cut off."""
    return " ".join(((reply.cut_off and finished_sentences(reply.text)) or reply.text).split())


def _read(reply: Reply, material: Material, question: Question, profile: Profile) -> Answer | None:
    text = reply.text.strip()
    stated = _verdicts(text, material, question)
    [from_json] = in_json.read(reply, material, [question])
    found = [*filter(None, [from_json]), *stated.values()]
    if not found:
        return None
    after_last = text[list(stated)[-1].end() :] if stated else ""
    is_taken_back = found[0].score and _LONE_NO.search(after_last)
    if is_taken_back or len({answer.score for answer in found}) > 1:
        raise _TwoVerdictsError
    if found[0].score and reply.cut_off and not profile.is_small:
        return None  # it reasons first, and may have been about to change its mind
    for match in reversed(stated):
        text = text[: match.start()] + text[match.end() :]
    return from_json or replace(found[0], reason=text.strip(" \n*#-"))


def _verdicts(text: str, material: Material, question: Question) -> dict[re.Match[str], Answer]:
    opening = _OPENING.match(text)
    later = list(_LABELLED.finditer(text, opening.end() if opening else 0))
    last = later[-1] if later else opening
    closing = _CLOSING.search(text, last.end() if last else 0)
    found = {}
    for match in filter(None, [opening, *later, closing]):
        if not (answer := answer_from(match["verdict"], question)):
            continue
        goes_on = answer.choice == "yes" and match["end"] == ","  # as in "Yes, but"
        is_list_number = match is opening and match["verdict"].isdecimal() and (later or closing)
        is_quoted = match is not opening and any(
            match[0].strip(" \n*#.") in shown for shown in material.texts.values()
        )
        if not (goes_on or is_list_number or (is_quoted and answer.score)):
            found[match] = answer
    return found

"""Asks the critic model about a draft.

A small model can judge only one plain question, read from the probabilities of its first word; it
is asked why only after a "no". A capable one gives its reason and its verdict in one reply, and on
a server it answers all the questions at once.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from redraft.core.calls import Message, Reply, Request, assistant, text_of, user, with_calls_shown
from redraft.core.critic import Case, Question
from redraft.core.errors import BudgetSpentError
from redraft.core.threads import gather
from redraft.critics.ballots import ballot_schema, ballot_text, read_ballot
from redraft.critics.verdicts import ContradictionError, Opinion, read_opinion
from redraft.formats.sentences import finished_sentences
from redraft.prompts import fence_for, judges_by_ballot, judges_by_probability, prompts_for

_LEAST_PROBABILITY = 0.05  # below this, the model wanted to say neither word
_VERB = re.compile(
    r"(?!(?:this|its|as|always|yes)\b)(?:[a-z]+(?<![su])s|must|should|can|cannot|never|doesn't) "
    r"(?!(?:are|must|should|have)\b)",
    re.IGNORECASE,
)


def statement(criterion: str) -> str:
    """A criterion as the drafter is told it."""
    is_predicate = criterion[0].islower() and _VERB.match(criterion)
    return f"Make sure that it {criterion}" if is_predicate else criterion


def question(criterion: str, subject: str) -> str:
    if criterion.endswith("?"):
        return criterion
    if _VERB.match(criterion):
        return f"Is it true that {subject} {criterion[0].lower()}{criterion[1:].rstrip('.')}?"
    return f"Is this true of {subject}? {criterion.rstrip('.')}."


class AllReasoningError(Exception):
    """The judge thought, and never came to its answer."""


async def opinions(
    case: Case, questions: Sequence[Question], *, apart: bool = False
) -> list[Opinion | None]:
    """In one call where the judge can take that, with the questions of the run's other critics."""
    asked = (
        case.questions if set(questions) <= set(case.questions) else (*dict.fromkeys(questions),)
    )
    answers: Mapping[Question, Opinion | ContradictionError] = {}
    if asked[1:] and not apart and judges_by_ballot(case.ask.profile):
        reply = await _answer(case, _ballot(case, asked))
        answers = {} if reply.cut_off else read_ballot(reply.text, case.text, asked)

    async def settled(each: Question) -> Opinion | None:
        if isinstance(said := answers.get(each), Opinion):
            return said
        alone = await opinion(case, each.criterion, each.scale)
        return None if said and alone and alone.met else alone  # it had contradicted itself

    return await gather(*map(settled, questions))


async def opinion(case: Case, criterion: str, scale: int | None = None) -> Opinion | None:
    """None if two replies in a row could not be read."""
    if judges_by_ballot(case.ask.profile):
        request = _ballot(case, [Question(criterion, scale)])
    else:
        choices = ("yes", "no") if judges_by_probability(case.ask.profile) else ()
        request = Request(_asking(case, criterion, scale), choices=choices)
    reply = await _answer(case, request)
    may_pass = True
    if reply.probabilities:
        yes, no = reply.probabilities.get("yes", 0), reply.probabilities.get("no", 0)
        if yes + no >= _LEAST_PROBABILITY:
            return Opinion(yes > no, round(yes / (yes + no), 3))
    else:
        try:
            if found := _read(reply, case, criterion, scale):
                return found
        except ContradictionError:
            may_pass = False
    reminder = user(prompts_for(case.ask.profile).verdict_reminder)
    again = Request((*request.messages, assistant(reply.text or "…"), reminder), length="sentence")
    try:
        found = _read(await case.ask(again), case, criterion, scale)
    except ContradictionError:
        return None
    return found if found and (may_pass or not found.met) else None


async def _answer(case: Case, request: Request) -> Reply:
    reply = await case.ask(request)
    if reply.cut_off and not (reply.text.strip() or request.choices):
        raise AllReasoningError
    return reply


def _read(reply: Reply, case: Case, criterion: str, scale: int | None) -> Opinion | None:
    asked = Question(criterion, scale)
    found = read_ballot(reply.text, case.text, [asked]).get(asked)
    if isinstance(found, ContradictionError):
        raise found
    found = found or read_opinion(reply.text, case.text, criterion, scale)
    # A judge that reasons first may have been cut off before it changed its mind.
    is_unfinished = reply.cut_off and not prompts_for(case.ask.profile).verdict_first
    return None if found and found.met and is_unfinished else found


async def explanation(case: Case, criterion: str) -> str:
    """Why the criterion is not met, or nothing if the budget has no room to ask."""
    if not case.wants_reasons:
        return ""
    why = user(prompts_for(case.ask.profile).why)
    messages = (*_asking(case, criterion, None), assistant("No."), why)
    try:
        return brief_text(await case.ask(Request(messages, length="sentence")))
    except BudgetSpentError:
        return ""


def brief_text(reply: Reply) -> str:
    """A short reply on one line, without a last sentence that was cut off."""
    return " ".join(((reply.cut_off and finished_sentences(reply.text)) or reply.text).split())


def _asking(case: Case, criterion: str, scale: int | None) -> tuple[Message, ...]:
    prompts = prompts_for(case.ask.profile)
    if judges_by_probability(case.ask.profile):
        asked = user(prompts.yes_or_no.format(question=question(criterion, "your reply")))
        return (*case.messages, assistant(case.text), asked)
    form = prompts.score_form.format(scale=scale) if scale else prompts.verdict_form
    return quoting(case, f"{question(criterion, 'the reply')}\n{form}").messages


def _ballot(case: Case, questions: Sequence[Question]) -> Request:
    request = quoting(case, ballot_text(questions, prompts_for(case.ask.profile)))
    return replace(request, schema=ballot_schema(questions))


def quoting(case: Case, asked: str) -> Request:
    """One message, so that the task's own system prompt cannot change the form of the verdict."""
    conversation = "\n\n".join(map(_transcribed, case.messages))
    fence = fence_for(conversation, case.text)
    text = prompts_for(case.ask.profile).judge.format(
        conversation=f"{fence}\n{conversation}\n{fence}",
        reply=f"{fence}\n{case.text}\n{fence}",
        question=asked,
    )
    shared = text.index(conversation) + len(conversation)
    parts = [p for m in case.messages if isinstance(m.get("content"), list) for p in m["content"]]
    if media := [part for part in parts if part.get("type") != "text"]:
        return Request(({"role": "user", "content": [{"type": "text", "text": text}, *media]},))
    return Request((user(text),), shared_prefix=shared)


def _transcribed(message: Message) -> str:
    return f"{message['role']}: {with_calls_shown(text_of(message), message.get('tool_calls'))}"

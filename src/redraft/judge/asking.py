"""Picks the backend that suits the judge's model, and has it answer."""

from collections.abc import Sequence

from redraft.core.critic import Ask, Question
from redraft.core.threads import gather
from redraft.judge import by_odds, in_json, in_words
from redraft.judge.material import UNREADABLE, Answer, Material


async def answers(ask: Ask, material: Material, questions: Sequence[Question]) -> list[Answer]:
    """One for each question. A reply that cannot be read is `UNREADABLE`, and never a pass."""
    profile = ask.profile
    if material.guidance:  # only JSON can carry the quotations that a claim needs
        _, found = await in_json.ask_all(ask, material, questions)
        return [answer or UNREADABLE for answer in found]
    if profile.is_capable:
        return await _in_one_call(ask, material, questions)
    backend = by_odds if by_odds.suits(profile) else in_words
    return await gather(*(backend.answer(ask, material, question) for question in questions))


async def explanation(ask: Ask, material: Material, question: Question) -> str:
    """Why the answer is no, from a judge that gave no reason."""
    backend = by_odds if by_odds.suits(ask.profile) else in_words
    return await in_words.why_not(ask, backend.request_for(material, question, ask.profile))


async def _in_one_call(ask: Ask, material: Material, questions: Sequence[Question]) -> list[Answer]:
    """A question that the judge skips is asked alone."""
    exchange, found = await in_json.ask_all(ask, material, questions)
    if len(questions) == 1:
        return [found[0] or await in_words.read_or_remind(ask, *exchange, material, questions[0])]

    async def settled(question: Question, answer: Answer | None) -> Answer:
        return answer or (await _in_one_call(ask, material, [question]))[0]

    return await gather(*map(settled, questions, found))

"""A small judge answers one plain question, read from the probabilities of its first word."""

from redraft.core.calls import Request, assistant, user
from redraft.core.critic import Ask, Question
from redraft.core.model import Profile
from redraft.judge import in_words
from redraft.judge.material import REPLY, Answer, Material, as_question

_LEAST_PROBABILITY = 0.05  # below this, the model wanted to say none of the words


def suits(profile: Profile) -> bool:
    return profile.is_small and profile.token_probabilities


async def answer(ask: Ask, material: Material, question: Question) -> Answer:
    plain = request_for(material, question, ask.profile)
    request = Request(plain.messages, choices=question.choices)
    reply = await ask(request)
    odds = {choice: (reply.probabilities or {}).get(choice, 0) for choice in question.choices}
    if (total := sum(odds.values())) < _LEAST_PROBABILITY:
        return await in_words.read_or_remind(ask, request, reply, material, question)
    choice = max(reversed(odds), key=odds.__getitem__)  # a tie is no pass
    score = round(odds[question.choices[0]] / total, 3)
    return Answer(choice, score, confidence=round(odds[choice] / total, 3))


def request_for(material: Material, question: Question, _: Profile) -> Request:
    """It judges a reply best as its own turn, whose prefix its server has cached."""
    order = f"Answer {' or '.join(question.choices)}."
    if list(material.texts) == [REPLY]:
        asked = user(f"{as_question(question.text, 'your reply')} {order}")
        first = [{"role": "system", "content": material.sources}] * bool(material.sources)
        return Request((*first, *material.conversation, assistant(material.texts[REPLY]), asked))
    shown = (f"{label}:\n{text}" for label, text in material.texts.items())
    text = "\n\n".join([*shown, f"{as_question(question.text, 'the reply')} {order}"])
    return Request((user(text),))

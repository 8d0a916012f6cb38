"""`verify`: asks about the draft's claims, answers without seeing it, and reports conflicts."""

import re
from dataclasses import replace

from redraft.core.calls import Request, assistant, text_of, user
from redraft.core.critic import Case, Critic, Question
from redraft.core.feedback import PASS, Feedback, abstain, fail
from redraft.core.threads import gather
from redraft.judge.asking import answers
from redraft.judge.in_words import brief_text
from redraft.judge.material import CANNOT_TELL, REPLY, Material

_WRITE_QUESTIONS = (
    "Write up to {count} short questions that would test the facts in that reply, one a line. "
    "Begin each with who, what, when, where or how. Each must make sense alone, and must not "
    "give away its answer."
)
_ANSWER = "Background:\n{background}\n\nAnswer only this, in one short sentence: {question}"
_MOST_QUESTIONS = 3
_QUESTION = re.compile(r"^(?:\W|\d|Q\d?:)*([^\W\d][^\n?]{5,300}\?)", re.MULTILINE)


def verify() -> Critic:
    return Critic("verify", _judge, "opinion", "State only facts that you are sure of.")


async def _judge(case: Case) -> Feedback:
    order = user(_WRITE_QUESTIONS.format(count=_MOST_QUESTIONS))
    request = Request((*case.messages, assistant(case.text), order), length="list")
    for attempt in (request, replace(request, varied=True)):
        if questions := list(dict.fromkeys(_QUESTION.findall((await case.ask(attempt)).text))):
            break
    else:
        return abstain("unreadable", "The model wrote no question about the draft's claims.")
    checks = await gather(*(_check(case, question) for question in questions[:_MOST_QUESTIONS]))
    if conflicts := [check.findings[0] for check in checks if check.verdict == "fail"]:
        return Feedback("fail", sum(check.score for check in checks) / len(checks), conflicts)
    return next((check for check in checks if check.verdict == "abstain"), checks[0])


async def _check(case: Case, question: str) -> Feedback:
    background = "\n\n".join(text_of(message) for message in case.messages)
    asked = user(_ANSWER.format(background=background, question=question))
    if not (answer := brief_text(await case.ask(Request((asked,), length="sentence")))):
        return abstain("unreadable", f'The model did not answer "{question}"')
    agrees = Question(f'agrees with this statement: "{answer}"')
    [ruling] = await answers(case.ask, Material({REPLY: case.text}, case.messages), [agrees])
    if ruling.choice == CANNOT_TELL:
        return abstain("unreadable", f'The model gave no verdict on "{question}"')
    message = f'Asked "{question}" without the draft, the model says otherwise: {answer}'
    return PASS if ruling.choice == "yes" else fail("conflict", message)

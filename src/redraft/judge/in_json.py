"""A capable judge answers all the questions in one call, in JSON that a schema describes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from redraft.core.calls import Reply, Request
from redraft.core.critic import Ask, Question
from redraft.formats.replies import json_values
from redraft.judge.material import CANNOT_TELL, REPLY, Answer, Material, answer_from
from redraft.prompts import exhibits

_OF_A_REPLY = (
    '"quotes": ["every passage of the reply that is at fault, copied exactly, in just enough words '
    'to find it"], "reason": "brief", "suggestion": "what to change, if anything"'
)
_USE_TOOLS = "Where a tool can test a fact, a figure or a step of reasoning, use it first.\n\n"
_OF_OTHER_TEXTS = '"quotes": ["…"], "reason": "brief", "suggestion": ""'


async def ask_all(
    ask: Ask, material: Material, questions: Sequence[Question]
) -> tuple[tuple[Request, Reply], list[Answer | None]]:
    """The call, and each answer. One that was skipped or cannot be read is None."""
    with_tools = ask.with_tools if REPLY in material.texts else None
    wording = _USE_TOOLS * bool(with_tools) + _wording(material, questions)
    request = replace(material.request(wording), schema=_schema(questions))
    reply, evidence = await with_tools(request) if with_tools else (await ask(request), "")
    found = read(reply, material, questions)
    return (request, reply), [answer and replace(answer, evidence=evidence) for answer in found]


def read(reply: Reply, material: Material, questions: Sequence[Question]) -> list[Answer | None]:
    judged = "\n".join([*material.texts.values(), *(question.text for question in questions)])
    found: list[Answer | None] = [None] * len(questions)
    for value, start, end in () if reply.cut_off else json_values(reply.text):
        has_other_words = (reply.text[:start] + reply.text[end:]).strip("`\n json")
        if not isinstance(value, dict) or (has_other_words and reply.text[start:end] in judged):
            continue  # a draft cannot supply its own verdict
        by_number = {"1": value} if len(questions) == 1 and "1" not in value else value
        parsed = [
            _answer(by_number.get(str(n)), question) for n, question in enumerate(questions, 1)
        ]
        found = parsed if any(parsed) else found
    return found


def _answer(reply: Any, question: Question) -> Answer | None:
    if not isinstance(reply, dict):
        return None
    field = "score" if question.scale and "score" in reply else "verdict"
    if not (answer := answer_from(reply.get(field), question)):
        return None
    quotes = reply.get("quotes")
    quotes = quotes if isinstance(quotes, list) else [quotes]
    return replace(
        answer,
        reason=str(reply.get("reason") or "").strip(),
        suggestion=str(reply.get("suggestion") or "").strip(),
        quotes=tuple(dict.fromkeys(q for q in quotes if isinstance(q, str) and q.strip())),
    )


def _wording(material: Material, questions: Sequence[Question]) -> str:
    lines = [
        f"{number}. {question.text}" + (f" (score 1 to {question.scale})" if question.scale else "")
        for number, question in enumerate(questions, 1)
    ]
    listed, is_of_reply = "\n".join(lines), REPLY in material.texts
    if material.guidance:  # the sentences come first, and any questions about the whole last
        count = sum(question.choices == questions[0].choices for question in questions)
        sentences = exhibits({"Sentences:": "\n".join(lines[:count])})
        listed = "\n\n".join([sentences, material.guidance, *lines[count:]])
    elif is_of_reply:
        listed = f"Is each of these true of the reply?\n{listed}"
    verdicts = dict.fromkeys(
        '"score": N'
        if question.scale
        else '"verdict": "{}"'.format('" or "'.join(_choices(question)))
        for question in questions
    )
    fields = f"{_OF_A_REPLY if is_of_reply else _OF_OTHER_TEXTS}, {', or '.join(verdicts)}"
    return f'{listed}\nAnswer each by its number, in JSON: {{"1": {{{fields}}}}}'


def _choices(question: Question) -> list[str]:
    return [*question.choices, CANNOT_TELL]


def _schema(questions: Sequence[Question]) -> dict[str, Any]:
    """With a key for each question, so that a server which enforces it lets none be skipped."""
    names: dict[Question, str] = {}
    properties = {}
    for number, question in enumerate(questions, 1):
        name = names.setdefault(replace(question, text=""), f"a{len(names) + 1}")
        properties[str(number)] = {"$ref": f"#/$defs/{name}"}
    definitions = {name: _schema_of_answer(kind) for kind, name in names.items()}
    return {**closed_object(properties), "$defs": definitions}


def _schema_of_answer(question: Question) -> dict[str, Any]:
    """The verdict comes last, so that it can follow from the rest."""
    verdict: dict[str, Any] = {"verdict": {"type": "string", "enum": _choices(question)}}
    if question.scale:
        verdict = {"score": {"type": "integer", "enum": list(range(1, question.scale + 1))}}
    text = {"type": "string"}
    quotes = {"type": "array", "items": text}
    return closed_object({"quotes": quotes, "reason": text, "suggestion": text, **verdict})


def closed_object(properties: dict[str, Any]) -> dict[str, Any]:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}

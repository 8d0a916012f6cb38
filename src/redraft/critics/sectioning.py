"""A text that is too long for its judge is judged section by section, and each must pass."""

from collections.abc import Callable, Coroutine
from dataclasses import replace
from statistics import fmean
from typing import Any

from redraft.core.calls import Message, estimate_tokens
from redraft.core.critic import Case
from redraft.core.feedback import Feedback, worst_verdict
from redraft.core.threads import gather
from redraft.formats.search import GAP
from redraft.formats.sections import sections

_AT_ONCE = 8


async def by_section(
    case: Case, judge: Callable[[Case], Coroutine[Any, Any, Feedback]]
) -> Feedback:
    room = case.ask.profile.text_tokens
    if estimate_tokens(case.text) <= room:
        return await judge(case)
    case = replace(case, messages=tuple(_without(each, case.original) for each in case.messages))
    spans, verdicts = sections(case.text, room // 2), []
    for at in range(0, len(spans), _AT_ONCE):
        parts = (replace(case, text=case.text[a:b]) for a, b in spans[at : at + _AT_ONCE])
        verdicts += await gather(*map(judge, parts))
    worst = worst_verdict(verdicts)
    findings = [
        replace(found, span=(a + found.span[0], a + found.span[1]) if found.span else (a, b))
        for (a, b), said in zip(spans, verdicts, strict=True)
        for found in (said.findings if said.verdict == worst else ())
    ]
    return Feedback(worst, fmean(each.score for each in verdicts), findings)


def _without(message: Message, original: str | None) -> Message:
    """A prompt may quote the whole text."""
    if not (original and isinstance(content := message.get("content"), str)):
        return message
    return {**message, "content": content.replace(original, GAP)}

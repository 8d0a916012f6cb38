"""Ends a streamed draft once a rule can tell that it has failed."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from redraft.core.calls import Reply, Request, estimate_tokens
from redraft.core.events import Event
from redraft.engine.plan import Plan
from redraft.formats.replies import without_reasoning
from redraft.models.client import Client
from redraft.revise.delimiters import Delimiters

STOPPED = "stopped"
"""The finish reason of a reply that was ended so."""

# The newest text may yet prove to lie outside the draft's delimiters.
_UNSETTLED_CHARACTERS = 120
_GROWTH_BETWEEN_LOOKS = 1.05


def failure_test(plan: Plan, delimiters: Delimiters | None) -> Callable[[str], bool] | None:
    rules = [critic.traits.has_failed for critic in plan.critics if critic.traits.has_failed]

    def has_failed(reply: str) -> bool:
        text = without_reasoning(reply)
        if delimiters:
            text = delimiters.inside("draft", text) or ""
        settled = text[:-_UNSETTLED_CHARACTERS]
        return any(rule(settled) and rule(text) for rule in rules)

    return has_failed if rules and plan.form == "text" else None


async def complete(model: Client, request: Request) -> Reply:
    listener = request.listener
    on_text, has_failed = listener.on_text, listener.has_failed
    if not (on_text and has_failed):
        return await model.complete(request)
    text, next_look = "", _UNSETTLED_CHARACTERS
    failed: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    def take_text(piece: str) -> None:
        nonlocal text, next_look
        if failed.done():
            return
        on_text(piece)
        text += piece
        if len(text) >= next_look:  # ever more seldom, so that a long text costs linear time
            next_look = int(len(text) * _GROWTH_BETWEEN_LOOKS)
            if has_failed(text):
                failed.set_result(None)

    def take_event(event: Event) -> None:
        nonlocal text, next_look
        if event.kind == "notice":  # a retry streams again from the start
            text, next_look = "", _UNSETTLED_CHARACTERS
        listener.on_event(event)

    watching = replace(listener, on_text=take_text, on_event=take_event)
    call: asyncio.Future[Reply] = asyncio.ensure_future(
        model.complete(replace(request, listener=watching))
    )
    try:
        await asyncio.wait([call, failed], return_when=asyncio.FIRST_COMPLETED)
        if call.done():
            return call.result()
    finally:
        call.cancel()
    counts = model.estimate_input_tokens(request), estimate_tokens(text)
    return Reply(without_reasoning(text), STOPPED, model.usage_of(*counts, estimated=True))

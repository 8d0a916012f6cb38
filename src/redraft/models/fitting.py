"""Fits a request to a model: first by its profile, and then by what its server refuses."""

import re
from collections.abc import Collection
from dataclasses import replace

from redraft.core.calls import Request
from redraft.core.errors import ModelError
from redraft.core.model import Profile
from redraft.models.profiles import ROOM_TO_THINK
from redraft.models.translation import ANTHROPIC_FIELDS

_THINKING_TOKENS = {"none": 0, "minimal": 1024, "low": 2048, "medium": 8192, "high": 16_384}
_MOST_THINKING_TOKENS = 24_576
_LOCAL_ROOM_TO_THINK = 4096
_OUTPUT_LIMIT = re.compile(
    r"supports at most (\d+) completion|> (\d+), which is the maximum allowed"
    r"|max_\w*tokens.{0,40}?(?:less than or equal to `?|is \[1, |at most |<= ?)(\d+)"
)
_OUTPUT_BOUND = re.compile(r"maxOutputTokens.* to (\d+) \(exclusive\)")
_CONTEXT_LIMIT = re.compile(
    r"(?:maximum context length is |max_model_len=(?:max_total_tokens=)?|context limit: .*> )(\d+)"
)
_INPUT_SIZE = re.compile(
    r"(\d+) (?:in the messages|input tokens|of text input)|context limit: (\d+) \+"
)


def with_room_to_think(profile: Profile, effort: str | None) -> Profile:
    if profile.nearest_effort(effort) in (None, "none"):
        return profile
    room = ROOM_TO_THINK if profile.is_remote else _LOCAL_ROOM_TO_THINK
    return replace(profile, usual_output_tokens=max(profile.usual_output_tokens, room))


def fitted(request: Request, profile: Profile, fields: Collection[str] | None) -> Request:
    """`fields` are those of OpenAI's that the model takes, or None if it takes them all."""
    effort = profile.nearest_effort(request.reasoning_effort)
    is_capped = profile.needs_output_cap or (request.max_tokens and profile.output_limit)
    refused = () if profile.takes_temperature else ("top_p", "top_k")
    by_budget = effort and profile.thinks_by_budget
    return replace(
        request,
        params={
            name: value
            for name, value in request.params.items()
            if name not in refused and (name in fields if fields else name not in ANTHROPIC_FIELDS)
        },
        temperature=request.temperature if profile.takes_temperature else None,
        max_tokens=(
            with_room_to_think(profile, effort).output_cap(request)
            if is_capped
            else request.max_tokens
        ),
        schema=request.schema if profile.takes_schema else None,
        reasoning_effort=effort,
        thinking_tokens=(
            _THINKING_TOKENS.get(effort or "", _MOST_THINKING_TOKENS) if by_budget else None
        ),
    )


def named_output_limit(error: ModelError) -> int | None:
    """The most that the model can write, if its server has just said so."""
    if found := _OUTPUT_BOUND.search(str(error)):
        return int(found[1]) - 1
    found = _OUTPUT_LIMIT.search(str(error))
    return int(found[found.lastindex or 0]) if found else None


def room_in_context(error: ModelError, request: Request) -> int | None:
    """What the input leaves for the output, if the server has just named its context."""
    if not (context := _CONTEXT_LIMIT.search(str(error))):
        return None
    size = _INPUT_SIZE.search(str(error))
    read = int(size[size.lastindex or 0]) if size else 0
    if not read or "at least" in str(error):  # then the server stopped counting
        read = max(read, request.estimate_input_tokens())
    return int(context[1]) - read

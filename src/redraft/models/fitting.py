"""Fits a request to a model's profile."""

from collections.abc import Collection
from dataclasses import replace

from redraft.core.calls import Request, user
from redraft.core.model import Profile
from redraft.models.caching import LEAST_CACHED_CHARACTERS
from redraft.models.translation import ANTHROPIC_FIELDS

_THINKING_TOKENS = {"none": 0, "minimal": 1024, "low": 2048, "medium": 8192, "high": 16_384}
_MOST_THINKING_TOKENS = 24_576
_ROOM_TO_THINK = 32_000
_LOCAL_ROOM_TO_THINK = 4096


def with_room_to_think(profile: Profile, effort: str | None) -> Profile:
    if profile.nearest_effort(effort) in (None, "none") and not profile.thinks_unasked:
        return profile
    room = _ROOM_TO_THINK if profile.is_remote else _LOCAL_ROOM_TO_THINK
    return replace(profile, usual_output_tokens=max(profile.usual_output_tokens, room))


def fitted(request: Request, profile: Profile, fields: Collection[str] | None) -> Request:
    """`fields` are those of OpenAI's that the model takes, or None if it takes them all."""
    effort = profile.nearest_effort(request.reasoning_effort)
    is_capped = profile.needs_output_cap or (request.max_tokens and profile.output_limit)
    refused = () if profile.takes_temperature else ("top_p", "top_k")
    ends = {prefix for prefix in request.shared_prefixes if prefix >= LEAST_CACHED_CHARACTERS}
    if is_forcing(request.params.get("tool_choice")) and not profile.takes_forced_tool:
        request = unforced(request)
    cap = with_room_to_think(profile, effort).output_cap(request) if is_capped else None
    return replace(
        with_effort(request, effort, by_budget=profile.thinks_by_budget),
        params={
            name: value
            for name, value in request.params.items()
            if name not in refused and (name in fields if fields else name not in ANTHROPIC_FIELDS)
        },
        temperature=request.temperature if profile.takes_temperature else None,
        max_tokens=cap or request.max_tokens,
        schema=request.schema if profile.takes_schema else None,
        shared_prefixes=tuple(sorted(ends)),
        cache_mark=profile.cache_mark,
    )


def with_effort(request: Request, effort: str | None, *, by_budget: bool) -> Request:
    tokens = _THINKING_TOKENS.get(effort, _MOST_THINKING_TOKENS) if effort and by_budget else None
    return replace(request, reasoning_effort=effort, thinking_tokens=tokens)


def is_forcing(choice: object) -> bool:
    return choice not in (None, "auto", "none")


def unforced(request: Request) -> Request:
    """The model is asked in words. The check of its reply still holds it to that."""
    choice = request.params["tool_choice"]
    name = choice.get("function", {}).get("name") if isinstance(choice, dict) else None
    order = user(f"Reply by calling {name or 'a tool'}.")
    params = {**request.params, "tool_choice": "auto"}
    return replace(request, messages=(*request.messages, order), params=params)

"""Adapts a request to what its server has refused, and remembers that for the process."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from redraft.core.calls import Request, fingerprint
from redraft.core.errors import ModelError
from redraft.core.model import EFFORTS, Profile
from redraft.models.fitting import is_forcing, unforced, with_effort

Field = tuple[str, str]
"""A name, and whatever else its refusal may have hung on."""

# Without one of these the reply would mean something else, or the data would go elsewhere.
_NEVER_DROPPED = {"tools", "tool_choice", "stop", "response_format", "store", "inference_geo"}
_NEVER_DROPPED |= {"max_tokens", "max_completion_tokens", "max_output_tokens"}
_HIGHEST = {"temperature": 2, "top_p": 1}  # past these, the value is the user's mistake
_ABOUT_EFFORT = re.compile(r"effort|think|reasoning", re.IGNORECASE)
_MILDER = {"none": "low", "minimal": "low", "xhigh": "high", "max": "high"}
_OUTPUT_LIMIT = re.compile(
    r"supports at most (\d+) completion|> (\d+), which is the maximum allowed"
    r"|max_\w*tokens.{0,40}?(?:less than or equal to `?|is \[1, |at most |<= ?)(\d+)"
    r"|exceeds the model limit of (\d+)"
)
_OUTPUT_BOUND = re.compile(r"maxOutputTokens.* to (\d+) \(exclusive\)")
_CONTEXT_LIMIT = re.compile(
    r"(?:maximum context length is |max_model_len=(?:max_total_tokens=)?|context limit: .*> )(\d+)"
)
_INPUT_SIZE = re.compile(
    r"(\d+) (?:in the messages|input tokens|of text input)|context limit: (\d+) \+"
)


@dataclass
class Lessons:
    """What one model's server has refused."""

    output_limit: int | None = None
    dropped: set[Field] = field(default_factory=set)
    efforts: dict[str, str | None] = field(default_factory=dict)
    """What is sent in place of each."""

    def copy(self) -> "Lessons":
        return Lessons(self.output_limit, set(self.dropped), dict(self.efforts))

    def take(self, other: "Lessons") -> None:
        self.output_limit = other.output_limit or self.output_limit
        self.dropped |= other.dropped
        self.efforts |= other.efforts

    def applied_to(self, request: Request) -> Request:
        if self.output_limit and (request.max_tokens or 0) > self.output_limit:
            request = replace(request, max_tokens=self.output_limit)
        if (effort := request.reasoning_effort) in self.efforts:
            by_budget = request.thinking_tokens is not None
            request = with_effort(request, self.efforts[effort or ""], by_budget=by_budget)
        for option in _optional_fields(request) if self.dropped else ():
            request = _without(request, option[0]) if option in self.dropped else request
        return request

    def learn(self, error: ModelError, asked: Request, sent: Request) -> bool:
        """Whether the error shows something more to change."""
        if error.cause != "request":
            return False
        message, optional = str(error), list(_optional_fields(sent))
        if named := [option for option in optional if _is_named(option[0], message)]:
            self.dropped.add(named[0])
        elif (effort := sent.reasoning_effort) and _ABOUT_EFFORT.search(message):
            is_first = asked.reasoning_effort == effort
            self.efforts[str(asked.reasoning_effort)] = (
                _other(effort, message) if is_first else None
            )
        elif sent.schema:  # servers refuse one in many words, and the prompt states it all the same
            self.dropped.add(("schema", fingerprint(sent.schema)))
        else:
            return False
        return True

    def room_named(self, error: ModelError, sent: Request) -> int | None:
        """A lower output cap, if the server has just named its limit or its context."""
        limit = _named_output_limit(str(error))
        self.output_limit = limit or self.output_limit
        room = limit or _room_in_context(str(error), sent) or 0
        return room if 0 < room < (sent.max_tokens or 0) else None


def changes(asked: Request, sent: Request, set_by_user: Mapping[str, Any]) -> Iterator[str]:
    """What the user set, or a check depends on, and was not sent so."""
    for name in ("temperature", "seed"):
        if getattr(asked, name) is not None and getattr(sent, name) is None:
            yield f"takes no {name}, so none is sent."
    if (effort := asked.reasoning_effort) != sent.reasoning_effort and effort:
        other = sent.reasoning_effort and f'"{sent.reasoning_effort}" is sent'
        if other or effort != "none":
            yield f'has no reasoning effort "{effort}", so {other or "no effort is sent"}.'
    if is_forcing(asked.params.get("tool_choice")) and sent.params.get("tool_choice") == "auto":
        yield "cannot be forced to call a tool. It is asked to, and a reply that does not fails."
    for name in set_by_user.keys() - sent.params.keys():
        yield f"refuses {name}, so that is not sent."


def _optional_fields(request: Request) -> Iterator[Field]:
    # What is refused beside tools, or beside one effort, may be taken in another request.
    beside = f"{'tools' in request.params} {request.reasoning_effort}"
    for name, value in {"temperature": request.temperature, **request.params}.items():
        is_mistaken = isinstance(value, int | float) and value > _HIGHEST.get(name, value)
        if not (value is None or is_mistaken or name in _NEVER_DROPPED):
            is_usual = name == "temperature" and isinstance(value, int | float) and value <= 1
            yield name, beside if is_usual else f"{beside} {value!r}"
    if request.seed is not None:
        yield "seed", ""
    if request.shared_prefixes and request.cache_mark:
        yield request.cache_mark, ""
    if is_forcing(request.params.get("tool_choice")):
        yield "tool_choice", ""
    if request.schema:
        yield "schema", fingerprint(request.schema)


def _without(request: Request, name: str) -> Request:
    if name == "tool_choice":
        return unforced(request)
    params = {key: value for key, value in request.params.items() if key != name}
    unset: dict[str, Any] = {name: None} if name in ("temperature", "seed", "schema") else {}
    ends = () if name == request.cache_mark else request.shared_prefixes
    return replace(request, params=params, shared_prefixes=ends, **unset)


def _is_named(name: str, message: str) -> bool:
    """A plain word, such as `user`, counts only in quotation marks."""
    spelt = "penalty" if name.endswith("_penalty") else re.escape(name).replace("_", "[_ ]?")
    is_distinct = "_" in name or name in ("temperature", "seed")
    pattern = rf"(?<![a-z]){spelt}\b" if is_distinct else rf"['\"`]{spelt}['\"`]"
    return bool(re.search(pattern, message, re.IGNORECASE))


def _other(effort: str, message: str) -> str | None:
    """The nearest of those that the server lists, else a milder one if only this one is refused."""
    words = set(re.findall(r"[a-z]+", message.lower()))
    if len(listed := tuple(level for level in EFFORTS if level in words and level != effort)) > 1:
        return Profile(efforts=listed).nearest_effort(effort)
    is_value_named = words & ({effort, "disabled", "minimal"} if effort == "none" else {effort})
    return _MILDER.get(effort) if is_value_named else None


def _named_output_limit(message: str) -> int | None:
    """The most that the model can write, if its server has just said so."""
    if found := _OUTPUT_BOUND.search(message):
        return int(found[1]) - 1
    found = _OUTPUT_LIMIT.search(message)
    return int(found[found.lastindex or 0]) if found else None


def _room_in_context(message: str, request: Request) -> int | None:
    """What the input leaves for the output, if the server has just named its context."""
    if not (context := _CONTEXT_LIMIT.search(message)):
        return None
    size = _INPUT_SIZE.search(message)
    read = int(size[size.lastindex or 0]) if size else 0
    if not read or "at least" in message:  # then the server stopped counting
        read = max(read, request.estimate_input_tokens())
    return int(context[1]) - read

"""The APIs that clients speak. Each is a module that translates to and from Chat Completions."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Protocol

from redraft.core.calls import SYSTEM_ROLES
from redraft.core.errors import InputError, unknown

Json = Mapping[str, Any]

WRITTEN = "written"
"""The key under which a completion holds the `Reply` of the call that wrote it."""


class TextStep(dict[str, Any]):
    """The step of a stream that carries the reply's text."""


class ClientProtocol(Protocol):
    OWN_NAMES: dict[str, str]
    """Its names for those settings that an error may speak of."""
    FIELDS: frozenset[str]
    """Those that it has, whether or not they can be honoured."""
    ENDING: str
    """What follows the last step of a stream."""

    def to_chat(self, request: Json) -> dict[str, Any]:
        """Raises InputError, by name, for what cannot be honoured."""

    def from_chat(self, completion: Json, request: Json) -> Json: ...

    def error(self, status: int, body: Json) -> Json: ...

    def steps(self, reply: Json, request: Json) -> Iterator[Json]:
        """Its reply as a stream, with the text in one `TextStep`."""

    def encoded(self, step: Json, number: int) -> str:
        """A step of a stream, or the error that ends it."""


def event(data: Json, name: str | None = None) -> str:
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n"


def require_fields(request: Json, known: Collection[str], refused: Mapping[str, str]) -> None:
    """Only listed fields may pass, since gateways take some that name another model, key or URL."""
    for name, value in request.items():
        if name in refused and value:
            raise InputError(f'"{name}" is not supported: {refused[name]}.')
        if name not in known:
            raise unknown("field", name, known)


def objects(value: Any, name: str) -> list[dict[str, Any]]:
    if not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        raise InputError(f'"{name}" must be a list of objects.')
    return value


def section(request: Json, name: str) -> dict[str, Any]:
    if not isinstance(value := request.get(name) or {}, dict):
        raise InputError(f'"{name}" must be an object.')
    return {key: item for key, item in value.items() if item is not None}


def unsupported(what: str, value: Json) -> InputError:
    return InputError(f'{what} of type "{value.get("type")}" is not supported, or lacks a field.')


def content_of(parts: list[dict[str, Any]]) -> str | list[dict[str, Any]]:
    """As plain text where it is that, since not every server takes parts."""
    is_text = all(part["type"] == "text" for part in parts)
    return "\n\n".join(part["text"] for part in parts) if is_text else parts


def tool_result(call_id: str, parts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A tool's message holds only text, so its pictures follow as the user's."""
    media = [part for part in parts if part["type"] != "text"]
    text = content_of([part for part in parts if part["type"] == "text"])
    result = {"role": "tool", "tool_call_id": call_id, "content": text}
    return [result, *([{"role": "user", "content": media}] if media else [])]


def with_one_system_turn(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Chat templates refuse a later one, and moving it up would change the cached prefix."""
    merged: list[dict[str, Any]] = []
    for message in messages:
        before = merged[-1] if merged else None
        if before is None or message["role"] not in SYSTEM_ROLES:
            merged.append(message)
        elif before["role"] in (*SYSTEM_ROLES, "user"):
            parts = [*_as_parts(before["content"]), *_as_parts(message["content"])]
            merged[-1] = {**before, "content": content_of(parts)}
        else:
            merged.append({**message, "role": "user"})
    return merged


def _as_parts(content: Any) -> list[dict[str, Any]]:
    return content if isinstance(content, list) else [{"type": "text", "text": content or ""}]


def with_results_first(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Every result of a turn's calls must follow that turn directly."""
    ordered: list[dict[str, Any]] = []
    next_result = 0
    for message in messages:
        if message["role"] == "tool" and next_result:
            ordered.insert(next_result, message)
            next_result += 1
        else:
            ordered.append(message)
            if message["role"] == "assistant":
                next_result = len(ordered) if message.get("tool_calls") else 0
    return ordered

"""Reads OpenAI-shaped messages and tools for the providers that have shapes of their own."""

import contextlib
import itertools
import json
import mimetypes
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from redraft.core.calls import SYSTEM_ROLES, Message, text_of
from redraft.core.errors import ModelError

COMMON_FIELDS = ("tools", "tool_choice", "parallel_tool_calls", "response_format", "stop", "top_p")
ANTHROPIC_FIELDS = ("inference_geo", "speed", "cache_control")


@dataclass(frozen=True)
class Media:
    """An image or a document."""

    url: str
    is_image: bool
    name: str | None = None

    @property
    def data(self) -> str | None:
        """Base64, if it came inline."""
        head, _, data = self.url.partition(",")
        return data if head.startswith("data:") and head.endswith(";base64") else None

    @property
    def media_type(self) -> str:
        if self.data:
            return self.url[len("data:") : self.url.index(";")]
        guessed = mimetypes.guess_type(self.name or self.url.partition("?")[0])[0]
        return guessed or ("image/jpeg" if self.is_image else "application/pdf")


@dataclass(frozen=True)
class ToolCall:
    id: str | None
    name: str
    arguments: Any
    """An object, or its JSON."""
    extra: Mapping[str, Any] | None = None

    def to_dict(self) -> dict[str, Any]:
        is_text = isinstance(self.arguments, str)
        arguments = self.arguments if is_text else json.dumps(self.arguments or {})
        function = {"name": self.name, "arguments": arguments}
        call = {
            "id": self.id or f"call_{secrets.token_hex(8)}",
            "type": "function",
            "function": function,
        }
        return {**call, "extra_content": self.extra} if self.extra else call


def system_and_turns(messages: Sequence[Message]) -> tuple[str, list[Message]]:
    system = "\n\n".join(
        text_of(message) for message in messages if message["role"] in SYSTEM_ROLES
    )
    return system, [message for message in messages if message["role"] not in SYSTEM_ROLES]


def parts_of(message: Message) -> Iterator[str | Media | ToolCall]:
    content = message.get("content") or []
    parts: Any = [{"type": "text", "text": content}] if isinstance(content, str) else content
    try:
        for part in parts:
            if part["type"] == "text":
                yield part["text"]
            elif part["type"] == "image_url":
                yield Media(part["image_url"]["url"], is_image=True)
            elif part["type"] == "file" and "file_data" in part["file"]:
                url = part["file"]["file_data"]
                url = url if ":" in url else f"data:application/pdf;base64,{url}"
                yield Media(url, is_image=False, name=part["file"].get("filename"))
            else:
                raise ModelError(f'It cannot be sent a part of type "{part["type"]}".', "request")
        for call in message.get("tool_calls") or ():
            arguments = as_object(call["function"]["arguments"])
            yield ToolCall(
                call["id"], call["function"]["name"], arguments, call.get("extra_content")
            )
    except (KeyError, TypeError, ValueError) as error:
        raise ModelError(f"A message is not in OpenAI's shape: {error!r}", "request") from None


def as_object(arguments: str) -> Any:
    """These providers take only an object, even for a call that was broken."""
    with contextlib.suppress(ValueError):
        if isinstance(parsed := json.loads(arguments or "{}"), dict):
            return parsed
    return {"unreadable_arguments": arguments}


def grouped(turns: Sequence[Message]) -> Iterator[list[Message]]:
    """Each turn by itself, but the results of parallel calls together."""
    for is_result, group in itertools.groupby(turns, lambda turn: turn["role"] == "tool"):
        members = list(group)
        yield from [members] if is_result else ([turn] for turn in members)


def take_tools(params: dict[str, Any]) -> tuple[list[Mapping[str, Any]], Any]:
    """Takes OpenAI-shaped functions and the choice among them out of `params`."""
    tools = params.get("tools")
    if not (
        isinstance(tools, list) and all(isinstance(t, dict) and "function" in t for t in tools)
    ):
        return [], None
    del params["tools"]
    return [tool["function"] for tool in tools], params.pop("tool_choice", None)


def stop_list(stop: str | list[str]) -> list[str]:
    return [stop] if isinstance(stop, str) else stop


def tool_names(messages: Sequence[Message]) -> dict[str, str]:
    parts = (
        part for message in messages if message.get("tool_calls") for part in parts_of(message)
    )
    return {part.id or "": part.name for part in parts if isinstance(part, ToolCall)}

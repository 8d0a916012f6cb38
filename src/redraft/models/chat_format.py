"""OpenAI's Chat Completions format, which the embedded model speaks too."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from redraft.core.calls import EARLIER_TURNS, Reply, Request, StreamListener, text_of
from redraft.core.results import Usage
from redraft.models.caching import marked_messages
from redraft.models.failures import ending, error_in_reply, unreadable
from redraft.models.schemas import openai_format
from redraft.models.translation import ToolCall

_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")
# Other providers' reasoning, which a conversation holds after a fallback to this one.
_FOREIGN_FIELDS = ("thinking_blocks", "reasoning_items", "pydantic_ai_response", EARLIER_TURNS)


def request_body(request: Request, *, limit_field: str = "max_tokens") -> dict[str, Any]:
    optional = {
        limit_field: request.max_tokens,
        "temperature": request.temperature,
        "seed": request.seed,
    }
    return {
        "messages": [
            {name: value for name, value in message.items() if name not in _FOREIGN_FIELDS}
            for message in marked_messages(request)
        ],
        **{name: value for name, value in optional.items() if value is not None},
        **request.params,
    }


def native_hints(request: Request) -> dict[str, Any]:
    """The schema and the reasoning effort, as a hosted server takes them."""
    form = openai_format(request)
    hints = {
        "response_format": form and {"type": "json_schema", "json_schema": form},
        "reasoning_effort": request.reasoning_effort,
    }
    return {name: value for name, value in hints.items() if value}


def reported_usage(input_tokens: object, output_tokens: object) -> Usage:
    """A server's counts, or no usage at all if they are missing or make no sense."""
    if isinstance(input_tokens, int) and isinstance(output_tokens, int):
        sound = input_tokens > 0 and output_tokens >= 0
        return Usage(1, input_tokens, output_tokens) if sound else Usage()
    return Usage()


def finished(reply: Reply, reason: object, *, has_thought: bool) -> Reply:
    """A reply with its provider's reason for ending. Raises ModelError for a bad one."""
    end = ending(reason, reply.usage)
    if end == "refused":
        return replace(reply, text=reply.text or str(reason), finish_reason=end)
    if end == "length" or (has_thought and not (reply.text.strip() or reply.tool_calls)):
        return replace(reply, finish_reason="length", tool_calls=None, reasoning=None)
    return replace(reply, reasoning=reply.reasoning or None if reply.tool_calls else None)


class ReplyReader:
    """Builds a reply from one whole completion, or from the chunks of a stream."""

    def __init__(self, listener: StreamListener, key_variable: str | None = None) -> None:
        self.is_complete = False
        """Whether all of it has come, so that it needs no reason for its ending."""
        self._listener = listener
        self._key_variable = key_variable
        self._pieces: list[str] = []
        self._refusal = ""
        self._has_content = self._has_thought = False
        self._finish_reason: str | None = None
        self._stop_sequence: str | None = None
        self._counts: Mapping[str, Any] = {}
        self._tool_calls: dict[object, dict[str, Any]] = {}
        self._reasoning: dict[str, Any] = {}

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    def feed(self, data: Any) -> None:
        try:
            if data.get("error"):
                raise error_in_reply(data["error"], self._key_variable)
            self._counts = {**self._counts, **(data.get("usage") or {})}
            if data.get("choices"):
                self._read_choice(data["choices"][0])
        except (AttributeError, KeyError, TypeError) as error:
            raise unreadable("is not a chat completion") from error

    def _read_choice(self, choice: Mapping[str, Any]) -> None:
        if choice.get("error"):
            raise error_in_reply(choice["error"], self._key_variable)
        message = choice.get("delta") or choice.get("message") or {}
        is_whole = "message" in choice and "delta" not in choice
        self.is_complete |= is_whole
        if self._finish_reason in (None, "stop"):  # a later "stop" undoes no bad ending
            self._finish_reason = choice.get("finish_reason") or self._finish_reason
        if isinstance(choice.get("stop_reason"), str):  # vLLM's; a number is a token
            self._stop_sequence = choice["stop_reason"]
        self._refusal += message.get("refusal") or ""
        for call in message.get("tool_calls") or ():
            self._read_call(call, is_whole=is_whole)
        for name in _REASONING_FIELDS:
            if value := message.get(name):
                self._reasoning[name] = self._reasoning.get(name, value[:0]) + value
        content = message.get("content")
        self._has_content |= isinstance(content, str | list)
        self._has_thought |= isinstance(content, list) and "thinking" in str(content)
        if piece := text_of(message):
            self._pieces.append(piece)
            if self._listener.on_text:
                self._listener.on_text(piece)

    def _read_call(self, piece: Mapping[str, Any], *, is_whole: bool) -> None:
        function, place = piece.get("function") or {}, piece.get("index")
        arguments = function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        begun = None if is_whole else self._tool_calls.get(place)
        if begun and (not function.get("name") or piece.get("id") in (None, "", begun["id"])):
            begun["function"]["arguments"] += arguments  # a stream sends them in pieces
            return
        call = ToolCall(piece.get("id"), function["name"], arguments, piece.get("extra_content"))
        if place in self._tool_calls:  # some servers number every call 0
            self._tool_calls[object()] = self._tool_calls.pop(place)
        self._tool_calls[place] = call.to_dict()

    def reply(self) -> Reply:
        read, written, total = (
            self._counts.get(f"{n}_tokens") for n in ("prompt", "completion", "total")
        )
        if isinstance(read, int) and isinstance(written, int) and isinstance(total, int):
            written = max(written, total - read)  # Gemini leaves its thoughts out of the count
        for call in self._tool_calls.values():
            call["function"]["arguments"] = call["function"]["arguments"] or "{}"
        details = self._counts.get("prompt_tokens_details") or {}
        reply = Reply(
            self.text,
            usage=reported_usage(read, written),
            tool_calls=list(self._tool_calls.values()) or None,
            cached_tokens=details.get("cached_tokens") or 0,
            cache_write_tokens=details.get("cache_write_tokens") or 0,
            reasoning=self._reasoning,
            stop_sequence=self._stop_sequence,
        )
        if self._refusal:
            return replace(reply, text=self._refusal, finish_reason="refused")
        if not (self._finish_reason or self.is_complete):
            raise unreadable("ended early" if self._pieces else "holds no answer")
        has_thought = self._has_thought or bool(self._reasoning)
        reply = finished(reply, self._finish_reason, has_thought=has_thought)
        if reply.finish_reason == "stop" and not (self._has_content or self._tool_calls):
            raise unreadable("holds no answer")
        return reply

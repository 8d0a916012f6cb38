"""Claude, through Anthropic's SDK."""

import base64
import contextlib
import functools
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from redraft.core.calls import EARLIER_TURNS, Message, Reply, Request, StreamListener, text_of
from redraft.core.errors import ModelError
from redraft.core.model import Endpoint, Profile
from redraft.models import translation
from redraft.models.caching import LEAST_CACHED_CHARACTERS, mark_prefix
from redraft.models.chat_format import finished, reported_usage
from redraft.models.connections import Route, RoutedModel
from redraft.models.failures import error_in_reply, unreadable
from redraft.models.profiles import profile_for
from redraft.models.schemas import names_all_its_keys, wanted_schema, with_defs
from redraft.models.translation import Media, ToolCall

_KEY = "ANTHROPIC_API_KEY"
_LEAST_THINKING_TOKENS = 1024
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class AnthropicModel(RoutedModel):
    sdk, extra = "anthropic", "anthropic"
    path = "messages"
    openai_fields = (*translation.COMMON_FIELDS, *translation.ANTHROPIC_FIELDS, "top_k")

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        super().__init__(name, endpoint)
        self.key = self._key(_KEY, required=endpoint.base_url is None)
        self.profile = profile_for(name, Profile(needs_output_cap=True, cache_mark="cache_control"))

    @functools.cached_property
    def route(self) -> Route:
        place = self._endpoint
        access = {"api_key": self.key or "none", "base_url": place.root}
        return Route(self.sdk, "v1/messages", place.headers, is_foreign=place.is_foreign, **access)

    async def complete(self, request: Request) -> Reply:
        try:
            return await self._post(request)
        except ModelError as error:
            has_thoughts = any("thinking_blocks" in message for message in request.messages)
            if not (has_thoughts and error.status == 400 and "thinking" in str(error)):
                raise
        # Something before a thinking block has changed since it was written.
        bound = ("thinking_blocks", EARLIER_TURNS)
        plain = (
            {k: v for k, v in message.items() if k not in bound} for message in request.messages
        )
        return await self._post(replace(request, messages=tuple(plain)))

    async def _post(self, request: Request) -> Reply:
        body = {**_body(request), "model": self._name}
        if request.listener.on_text:
            body["stream"] = True
        async with self.route.post(body, _KEY) as events:
            return await self.read(events, request.listener)

    async def read(self, events: AsyncIterator[Any], listener: StreamListener) -> Reply:
        return _reply(await _collect(events, listener))


def _body(request: Request) -> dict[str, Any]:
    system, turns = translation.system_and_turns(request.messages)
    params = dict(request.params)
    cached = {"cache_control": params.get("cache_control") or {"type": "ephemeral"}}
    body: dict[str, Any] = {
        "messages": list(map(_turn, translation.grouped(list(_as_thought(turns))))),
        "max_tokens": request.output_cap(),
    }
    size = len("".join(map(text_of, request.messages))) - len("".join(map(text_of, turns)))
    ends = request.shared_prefixes
    for end in (end - size for end in ends if end > size):
        mark_prefix(body["messages"], end, cached)
    if system:
        is_cached = ends and size >= LEAST_CACHED_CHARACTERS
        body["system"] = [{"type": "text", "text": system, **cached}] if is_cached else system
    if stop := params.pop("stop", None):
        body["stop_sequences"] = translation.stop_list(stop)
    params.pop("response_format", None)  # OpenAI's field; the request's schema says the same
    body |= _tools(params)
    is_forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
    body |= {} if is_forced else _thinking(request)
    if form := _format(request):
        body["output_config"] = {**body.get("output_config", {}), "format": form}
    if body.get("thinking", {}).get("type") in ("adaptive", "enabled"):  # it fixes the sampling
        params = {name: value for name, value in params.items() if name not in ("top_p", "top_k")}
    elif request.temperature is not None:
        body["temperature"] = min(request.temperature, 1)
        params.pop("top_p", None)  # it takes one or the other
    if "output_config" in params:
        params["output_config"] = {**body.get("output_config", {}), **params["output_config"]}
    return {**body, **params}


def _as_thought(turns: Sequence[Message]) -> Iterator[Message]:
    """The conversation that each thinking block was bound to, with the repairs that led to it."""
    for turn in turns:
        yield from _as_thought(turn.get(EARLIER_TURNS, ()))
        yield turn


def _tools(params: dict[str, Any]) -> dict[str, Any]:
    functions, choice = translation.take_tools(params)
    is_parallel = params.pop("parallel_tool_calls", True)
    if not functions:
        return {}
    tools = [
        {
            "name": function["name"],
            "description": function.get("description", ""),
            "input_schema": function.get("parameters") or {"type": "object"},
            **({"strict": True} if function.get("strict") else {}),
        }
        for function in functions
    ]
    chosen: dict[str, Any] = {"type": "any" if choice == "required" else choice or "auto"}
    if isinstance(choice, dict):
        chosen = {"type": "tool", "name": choice["function"]["name"]}
    if not is_parallel and choice != "none":
        chosen["disable_parallel_tool_use"] = True
    return {"tools": tools, **({"tool_choice": chosen} if choice or not is_parallel else {})}


def _thinking(request: Request) -> dict[str, Any]:
    if (effort := request.reasoning_effort) in (None, "none"):
        return {"thinking": {"type": "disabled"}} if effort else {}
    if request.thinking_tokens is None:
        return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}
    budget = min(request.thinking_tokens, request.output_cap() * 3 // 4)
    is_possible = budget >= _LEAST_THINKING_TOKENS
    return {"thinking": {"type": "enabled", "budget_tokens": budget}} if is_possible else {}


def _format(request: Request) -> dict[str, Any] | None:
    import anthropic

    if (schema := wanted_schema(request)) and names_all_its_keys(schema):
        with contextlib.suppress(ValueError, TypeError):  # not every schema has a form there
            return {"type": "json_schema", "schema": anthropic.transform_schema(with_defs(schema))}
    return None


def _turn(messages: list[Message]) -> dict[str, Any]:
    message = messages[0]
    if message["role"] == "tool":
        results = [
            {"type": "tool_result", "tool_use_id": m.get("tool_call_id"), "content": text_of(m)}
            for m in messages
        ]
        return {"role": "user", "content": results}
    if isinstance(message.get("content"), str) and not message.get("tool_calls"):
        return {"role": message["role"], "content": message["content"]}
    blocks = map(_block, filter(None, translation.parts_of(message)))
    return {"role": message["role"], "content": [*message.get("thinking_blocks", ()), *blocks]}


def _block(part: str | Media | ToolCall) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if isinstance(part, ToolCall):
        return {"type": "tool_use", "id": part.id, "name": part.name, "input": part.arguments}
    source = {"type": "base64", "media_type": part.media_type, "data": part.data}
    if not part.data:
        source = {"type": "url", "url": part.url}
    elif part.media_type.startswith("text/"):
        text = base64.b64decode(part.data).decode(errors="replace")
        source = {"type": "text", "media_type": "text/plain", "data": text}
    return {"type": "image" if part.is_image else "document", "source": source}


async def _collect(events: AsyncIterator[Any], listener: StreamListener) -> Mapping[str, Any]:
    """The one message that a stream's events add up to."""
    message: dict[str, Any] = {"usage": {}}
    blocks: dict[int, dict[str, Any]] = {}
    async for event in events:
        if (kind := event.get("type", "message")) in ("message", "error"):
            return dict(event)
        delta = event.get("delta") or {}
        counts = event.get("message", event).get("usage") or {}
        message["usage"] |= {name: count for name, count in counts.items() if count is not None}
        message["stop_reason"] = delta.get("stop_reason") or message.get("stop_reason")
        message["stop_sequence"] = delta.get("stop_sequence") or message.get("stop_sequence")
        if kind == "content_block_start":
            blocks[event["index"]] = dict(event["content_block"])
        elif kind == "content_block_delta":
            block = blocks.setdefault(event["index"], {"type": "text", "text": ""})
            for name in delta.keys() & {"text", "thinking", "signature", "partial_json"}:
                block[name] = block.get(name, "") + delta[name]
            if delta.get("text") and listener.on_text:
                listener.on_text(delta["text"])
        if kind == "message_stop" or message["stop_reason"]:
            message["content"] = list(blocks.values())
    return message


def _reply(message: Mapping[str, Any]) -> Reply:
    if message.get("error"):
        raise error_in_reply(message["error"], _KEY)
    if (blocks := message.get("content")) is None:
        raise unreadable("holds no answer")
    counts = message.get("usage") or {}
    read, writes, cached = (counts.get(name) or 0 for name in _INPUT_COUNTS)
    calls = [
        ToolCall(block["id"], block["name"], block.get("partial_json") or block["input"]).to_dict()
        for block in blocks
        if block["type"] == "tool_use"
    ]
    thoughts = [block for block in blocks if block["type"].endswith("thinking")]
    reply = Reply(
        "".join(block["text"] for block in blocks if block["type"] == "text"),
        usage=reported_usage(read + writes + cached, counts.get("output_tokens")),
        tool_calls=calls or None,
        cached_tokens=cached,
        cache_write_tokens=writes,
        reasoning={"thinking_blocks": thoughts} if thoughts else None,
        stop_sequence=message.get("stop_sequence"),
    )
    return finished(reply, message.get("stop_reason"), has_thought=bool(thoughts))

"""OpenAI's Responses API. Nothing is kept on the server: each request holds its conversation."""

from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import replace
from typing import Any

from redraft.core.calls import Message, Reply, Request, StreamListener, text_of
from redraft.models import translation
from redraft.models.caching import marked_messages
from redraft.models.chat_format import finished, reported_usage
from redraft.models.connections import Route
from redraft.models.failures import error_in_reply, unreadable
from redraft.models.schemas import openai_format
from redraft.models.translation import Media, ToolCall

_LEAST_OUTPUT_TOKENS = 16  # the server refuses a lower cap
_MARK = "prompt_cache_breakpoint"
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


FIELDS = (
    *translation.COMMON_FIELDS,
    *("verbosity", "user", "metadata", "store", "service_tier", "safety_identifier"),
    *("prompt_cache_key", "prompt_cache_retention", "prompt_cache_options"),
)


async def complete(route: Route, name: str, request: Request, key_variable: str) -> Reply:
    body = {**_body(request), "model": name}
    stops = translation.stop_list(request.params.get("stop") or [])
    on_text = request.listener.on_text
    if on_text and not stops:  # a stream would run past them
        body["stream"] = True
    async with route.post(body, key_variable) as events:
        reply = await read(events, request.listener, key_variable)
    # llama-server says "completed" of a reply that it has cut off.
    is_at_cap = reply.usage.output_tokens == body.get("max_output_tokens")
    is_cut = is_at_cap and reply.finish_reason == "stop"
    reply = _stopped(replace(reply, finish_reason="length") if is_cut else reply, stops)
    if on_text and stops and reply.finish_reason != "refused":
        on_text(reply.text)
    return reply


def _stopped(reply: Reply, stops: list[str]) -> Reply:
    """This API has no stop sequences."""
    found = [(reply.text.index(stop), stop) for stop in stops if stop and stop in reply.text]
    if not found or reply.finish_reason == "refused":
        return reply
    at, stop = min(found)
    return replace(reply, text=reply.text[:at], finish_reason="stop", stop_sequence=stop)


async def read(events: AsyncIterator[Any], listener: StreamListener, key_variable: str) -> Reply:
    items: list[Any] = []
    async for event in events:
        kind = event.get("type") if event is not None else "done"
        if kind == "error" or (kind is None and event.get("error")):
            raise error_in_reply(event.get("error") or event, key_variable)
        if kind is None:
            return _reply(event, key_variable)
        if kind in _LAST_EVENTS:
            response = event["response"]
            return _reply({**response, "output": response.get("output") or items}, key_variable)
        if kind == "response.output_item.done":
            items.append(event["item"])
        elif kind == "response.output_text.delta" and listener.on_text:
            listener.on_text(event["delta"])
    raise unreadable("ended early")


def _body(request: Request) -> dict[str, Any]:
    params = dict(request.params)
    params.pop("stop", None)
    functions, choice = translation.take_tools(params)
    form = openai_format(request)
    if wanted := params.pop("response_format", None):
        form = {"type": wanted["type"], **wanted.get("json_schema", {})}
    text = {
        "format": form and {"type": "json_schema", **form},
        "verbosity": params.pop("verbosity", None),
    }
    if isinstance(choice, dict):
        choice = {"type": "function", "name": choice["function"]["name"]}
    cap = params.pop("max_completion_tokens", params.pop("max_tokens", request.max_tokens))
    effort = params.pop("reasoning_effort", request.reasoning_effort)
    optional = {
        "max_output_tokens": cap and max(cap, _LEAST_OUTPUT_TOKENS),
        "temperature": request.temperature,
        "reasoning": effort and {"effort": effort},
        "text": {name: value for name, value in text.items() if value} or None,
        # Here, unlike in Chat Completions, a function is strict unless it says otherwise.
        "tools": [{"type": "function", "strict": False, **function} for function in functions]
        or None,
        "tool_choice": choice,
    }
    return {
        "input": [item for message in marked_messages(request) for item in _items(message)],
        "store": False,
        **{name: value for name, value in optional.items() if value is not None},
        **params,
    }


def _items(message: Message) -> Iterator[Mapping[str, Any]]:
    role, content = message["role"], message.get("content")
    if role == "tool":
        call_id = message.get("tool_call_id")
        yield {"type": "function_call_output", "call_id": call_id, "output": text_of(message)}
        return
    yield from message.get("reasoning_items") or ()
    parts = [part for part in translation.parts_of(message) if not isinstance(part, ToolCall)]
    marks = [part.get(_MARK) for part in content] if isinstance(content, list) else []
    if any(isinstance(part, Media) for part in parts) or (any(marks) and role != "assistant"):
        marked = ({_MARK: mark} if mark else {} for mark in marks)
        yield {"role": role, "content": [_part(part) | next(marked, {}) for part in parts]}
    elif parts or not message.get("tool_calls"):
        kind = {"type": "message"} if role == "assistant" else {}  # llama-server needs it there
        yield {**kind, "role": role, "content": text_of(message)}
    for call in message.get("tool_calls") or ():
        function = {name: call["function"][name] for name in ("name", "arguments")}
        yield {"type": "function_call", "call_id": call["id"], **function}


def _part(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    if part.is_image:
        return {"type": "input_image", "image_url": part.url, "detail": "auto"}
    inline = {"file_data": part.url, "filename": part.name or "document.pdf"}
    return {"type": "input_file", **(inline if part.data else {"file_url": part.url})}


def _reply(response: Mapping[str, Any], key_variable: str) -> Reply:
    if response.get("error"):
        raise error_in_reply(response["error"], key_variable)
    if (output := response.get("output")) is None:
        raise unreadable("holds no answer")

    def items(kind: str) -> list[Any]:
        return [item for item in output if item["type"] == kind]

    calls = [
        ToolCall(call["call_id"], call["name"], call["arguments"]).to_dict()
        for call in items("function_call")
    ]
    messages = [item for item in items("message") if calls or item.get("phase") != "commentary"]
    parts = [part for message in messages for part in message["content"]]
    counts = response.get("usage") or {}
    details = counts.get("input_tokens_details") or {}
    kept = [item for item in items("reasoning") if item.get("encrypted_content")]
    reply = Reply(
        "".join(part.get("text") or part.get("refusal") or "" for part in parts),
        usage=reported_usage(counts.get("input_tokens"), counts.get("output_tokens")),
        tool_calls=calls or None,
        cached_tokens=details.get("cached_tokens") or 0,
        cache_write_tokens=details.get("cache_write_tokens") or 0,
        reasoning={"reasoning_items": kept} if kept else None,
    )
    reason = (response.get("incomplete_details") or {}).get("reason") or response.get("status")
    if any(part["type"] == "refusal" for part in parts):
        reason = "refusal"
    return finished(reply, reason, has_thought=bool(items("reasoning")))

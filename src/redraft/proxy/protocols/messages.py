"""Anthropic's Messages: POST /v1/messages."""

import json
from collections.abc import Iterator
from typing import Any

from redraft.models.translation import ToolCall, as_object
from redraft.proxy.protocols import (
    WRITTEN,
    Json,
    TextStep,
    content_of,
    event,
    objects,
    require_fields,
    section,
    tool_result,
    unsupported,
    with_one_system_turn,
    with_results_first,
)

OWN_NAMES = {"max_output_tokens": "max_tokens", "reasoning_effort": "output_config.effort"}

_ALIKE = (
    "model",
    "redraft",
    "max_tokens",
    "temperature",
    "top_p",
    "top_k",
    "inference_geo",
    "speed",
)
_READ_HERE = (
    *("messages", "system", "stop_sequences", "tools", "tool_choice", "stream", "thinking"),
    *("output_config", "output_format", "metadata", "cache_control", "service_tier"),
    *("context_management", "diagnostics"),
)
_REFUSED = dict.fromkeys(("container", "mcp_servers"), "redraft runs no tools")
FIELDS = frozenset([*_ALIKE, *_READ_HERE, *_REFUSED])
ENDING = ""
_BILLING_HEADER = "x-anthropic-billing-header:"  # Claude Code's, which changes with each request
_EFFORT_UP_TO = {4096: "low", 12_288: "medium"}  # thinking tokens
_STOP_REASONS = {"length": "max_tokens", "tool_calls": "tool_use", "content_filter": "refusal"}
_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


def to_chat(request: Json) -> dict[str, Any]:
    require_fields(request, FIELDS, _REFUSED)
    config, choice = section(request, "output_config"), section(request, "tool_choice")
    form = section(config, "format") or section(request, "output_format")
    schema = {"name": "reply", "schema": form.get("schema")}
    turns = [{"role": "system", "content": request["system"]}] if request.get("system") else []
    turns += objects(request.get("messages"), "messages")
    messages = with_results_first([message for turn in turns for message in _messages(turn)])
    return {
        **{name: request[name] for name in _ALIKE if name in request},
        "messages": with_one_system_turn(messages),
        "cache_control": _cache_control(request, turns),
        "stop": request.get("stop_sequences") or None,
        "reasoning_effort": config.get("effort") or _effort(section(request, "thinking")),
        "response_format": {"type": form.get("type"), "json_schema": schema} if form else None,
        "tools": list(map(_tool, objects(request.get("tools", []), "tools"))) or None,
        "tool_choice": _tool_choice(choice) if choice and request.get("tools") else None,
        "parallel_tool_calls": False if choice.get("disable_parallel_tool_use") else None,
    }


def _cache_control(request: Json, turns: list[dict[str, Any]]) -> Json | None:
    """The longest-lived of the client's marks. The proxy places its own."""
    blocks = (block for turn in turns for block in _blocks(turn.get("content")))
    marked = [request, *objects(request.get("tools", []), "tools"), *blocks]
    marks = filter(None, (section(block, "cache_control") for block in marked))
    return max(marks, key=lambda mark: mark.get("ttl") == "1h", default=None)


def _messages(turn: Json) -> list[dict[str, Any]]:
    parts, calls, results = list[dict[str, Any]](), [], []
    for block in _blocks(turn.get("content")):
        match block:
            case {"type": "tool_use", "id": str(id_), "name": name, "input": arguments}:
                calls.append(ToolCall(id_, name, json.dumps(arguments)).to_dict())
            case {"type": "tool_result", "tool_use_id": str(id_)}:
                content = list(map(_part, _blocks(block.get("content") or "")))
                failure = [_text("The tool failed:")] * bool(block.get("is_error"))
                results += tool_result(id_, [*failure, *content])
            case {"type": "thinking" | "redacted_thinking"}:
                pass  # the proxy sends none out, so this is another server's
            case {"text": str(text)} if turn.get("role") == "system" and text.startswith(
                _BILLING_HEADER
            ):
                parts += filter(lambda part: part["text"], [_text(text.partition("\n")[2])])
            case _:
                parts.append(_part(block))
    message: dict[str, Any] = {"role": turn.get("role"), "content": content_of(parts)}
    if calls:
        message |= {"content": message["content"] or None, "tool_calls": calls}
    return results if results and not parts else [*results, message]


def _blocks(content: Any) -> list[dict[str, Any]]:
    if isinstance(content, str):
        return [_text(content)]
    return objects(content, "content")


def _part(block: Json) -> dict[str, Any]:
    match block:
        case {"type": "text", "text": str(text)} | {"source": {"type": "text", "data": str(text)}}:
            return _text(text)
        case {"type": "tool_reference", "tool_name": str(name)}:  # the model is given every tool
            return _text(f"The tool {name} is available.")
        case {"type": "search_result", "title": str(title), "source": str(source)}:
            found = (_part(inner).get("text", "") for inner in _blocks(block.get("content")))
            return _text("\n".join([f"{title} ({source})", *found]))
        case {"type": "image" | "document", "source": {"media_type": str(kind), "data": str(data)}}:
            url = f"data:{kind};base64,{data}"
        case {"type": "image" | "document", "source": {"url": str(url)}}:
            pass
        case _:
            raise unsupported("A block", block)
    if block["type"] == "image":
        return {"type": "image_url", "image_url": {"url": url}}
    return {"type": "file", "file": {"file_data": url, "filename": "document.pdf"}}


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _effort(thinking: Json) -> str | None:
    match thinking:
        case {"type": "enabled", "budget_tokens": int(budget)}:
            return next((name for most, name in _EFFORT_UP_TO.items() if budget <= most), "high")
        case {"type": "disabled"}:
            return "none"
    return None


def _tool(tool: Json) -> Json:
    if tool.get("type") not in (None, "custom") or not {"name", "input_schema"} <= tool.keys():
        raise unsupported("A tool", tool)
    function = {k: tool[k] for k in ("name", "description", "strict") if tool.get(k)}
    return {"type": "function", "function": {**function, "parameters": tool["input_schema"]}}


def _tool_choice(choice: Json) -> Any:
    match choice:
        case {"type": "tool", "name": name}:
            return {"type": "function", "function": {"name": name}}
        case {"type": "auto" | "none" | "any" as kind}:
            return "required" if kind == "any" else kind
    raise unsupported('A "tool_choice"', choice)


def from_chat(completion: Json, request: Json) -> Json:
    [choice], written = completion["choices"], completion[WRITTEN]
    cached, cache_writes = written.cached_tokens, written.cache_write_tokens
    stop_sequence = written.stop_sequence if choice["finish_reason"] == "stop" else None
    usual_reason = "stop_sequence" if stop_sequence else "end_turn"
    message = choice["message"]
    text = message["content"] or message["refusal"]
    calls = [
        {
            "type": "tool_use",
            "id": call["id"],
            "name": call["function"]["name"],
            "input": as_object(call["function"]["arguments"]),
        }
        for call in message.get("tool_calls", ())
    ]
    return {
        "id": f"msg_{completion['redraft']['id']}",
        "type": "message",
        "role": "assistant",
        "model": completion["model"],
        "content": [*([_text(text)] if text else []), *calls],
        "stop_reason": _STOP_REASONS.get(choice["finish_reason"], usual_reason),
        "stop_sequence": stop_sequence,
        "usage": {
            "input_tokens": max(written.usage.input_tokens - cached - cache_writes, 0),
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": cache_writes,
            "output_tokens": completion["usage"]["completion_tokens"],
        },
        "redraft": completion["redraft"],
    }


def error(status: int, body: Json) -> Json:
    kind = _ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "api_error")
    return {**body, "type": "error", "error": {"type": kind, "message": body["error"]["message"]}}


def encoded(step: Json, number: int) -> str:
    return event(step, step["type"])


def steps(reply: Json, request: Json) -> Iterator[Json]:
    for kind, fields in _steps(reply):
        is_text = fields.get("delta", {}).get("type") == "text_delta"
        yield (TextStep if is_text else dict)(type=kind, **fields)


def _steps(reply: Json) -> Iterator[tuple[str, Json]]:
    begun: Json = {
        "content": [],
        "stop_reason": None,
        "usage": {**reply["usage"], "output_tokens": 0},
    }
    yield "message_start", {"message": {**reply, **begun}}
    for index, block in enumerate(reply["content"]):
        if block["type"] == "text":
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield "content_block_start", {"index": index, "content_block": empty}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    ending = {name: reply[name] for name in ("stop_reason", "stop_sequence")}
    yield "message_delta", {"delta": ending, "usage": reply["usage"], "redraft": reply["redraft"]}
    yield "message_stop", {}

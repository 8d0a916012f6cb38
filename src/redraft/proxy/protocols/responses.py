"""OpenAI's Responses: POST /v1/responses."""

from collections.abc import Iterator
from typing import Any

from redraft.core.errors import InputError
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
from redraft.proxy.protocols.responses_tools import Tools

OWN_NAMES = {"max_output_tokens": "max_output_tokens", "reasoning_effort": "reasoning.effort"}

_ALIKE = (
    *("model", "redraft", "temperature", "top_p", "parallel_tool_calls", "user"),
    *("service_tier", "safety_identifier"),
    *("prompt_cache_key", "prompt_cache_retention", "prompt_cache_options"),
)
_READ_HERE = (
    *("input", "instructions", "max_output_tokens", "tools", "tool_choice", "text", "reasoning"),
    *("stream", "stream_options", "truncation", "include", "store", "metadata", "max_tool_calls"),
    "client_metadata",
)
_STATELESS = 'the proxy keeps no conversation, so send all of it in "input"'
_REFUSED = {
    **dict.fromkeys(("previous_response_id", "conversation", "context_management"), _STATELESS),
    "prompt": "the proxy has no stored prompts",
    "background": "the reply comes on this connection",
    "top_logprobs": "the reply is one refined answer",
}
FIELDS = frozenset([*_ALIKE, *_READ_HERE, *_REFUSED])
ENDING = ""
_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


def to_chat(request: Json) -> dict[str, Any]:
    require_fields(request, FIELDS, _REFUSED)
    if request.get("truncation", "disabled") != "disabled":
        raise InputError('"truncation" must be "disabled": redraft never cuts a prompt.')
    text, tools = section(request, "text"), Tools(request)
    return {
        **{name: request[name] for name in _ALIKE if name in request},
        "messages": with_one_system_turn(_messages(request, tools)),
        "max_tokens": request.get("max_output_tokens"),
        "reasoning_effort": section(request, "reasoning").get("effort"),
        "verbosity": text.get("verbosity"),
        "response_format": _response_format(section(text, "format")),
        "tools": tools.functions or None,
        "tool_choice": tools.choice(request.get("tool_choice")) if tools.functions else None,
    }


def _messages(request: Json, tools: Tools) -> list[dict[str, Any]]:
    written = request.get("input")
    items = [{"role": "user", "content": written}] if isinstance(written, str) else written
    messages: list[dict[str, Any]] = []
    if instructions := request.get("instructions"):
        messages.append({"role": "system", "content": instructions})
    for item in objects(items, "input"):
        match {"type": "message", **item}:
            case {"type": "message", "role": str(role), "content": content}:
                messages.append({"role": role, "content": content_of(_parts(content))})
            case {"type": "function_call" | "custom_tool_call", "call_id": str(), "name": str()}:
                if not messages or messages[-1]["role"] != "assistant":
                    messages.append({"role": "assistant", "content": None})
                messages[-1].setdefault("tool_calls", []).append(tools.call_in(item))
            case {"type": "function_call_output" | "custom_tool_call_output", "call_id": str(id_)}:
                messages += tool_result(id_, _parts(item.get("output")))
            case {"type": "reasoning" | "additional_tools"}:
                pass  # the proxy sends no reasoning out, so that is another server's
            case {"type": "item_reference"}:
                raise InputError(f'An "item_reference" is not supported: {_STATELESS}.')
            case other:
                raise unsupported("An input", other)
    return with_results_first(messages)


def _parts(content: Any) -> list[dict[str, Any]]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return list(map(_part, objects(content, "content")))


def _part(part: Json) -> dict[str, Any]:
    match part:
        case {"type": "input_text" | "output_text", "text": str(text)} | {"refusal": str(text)}:
            return {"type": "text", "text": text}
        case {"type": "input_image", "image_url": str(url)}:
            return {"type": "image_url", "image_url": {"url": url}}
        case {"type": "input_file"} if part.get("file_data") or part.get("file_url"):
            url = str(part.get("file_data") or part.get("file_url"))
            name = part.get("filename") or "document.pdf"
            return {"type": "file", "file": {"file_data": url, "filename": name}}
        case {"file_id": str()}:
            raise InputError('A "file_id" is not supported: send the file itself.')
    raise unsupported("A part", part)


def _response_format(form: dict[str, Any]) -> Json | None:
    kind = form.pop("type", "text")
    if kind == "json_schema":
        return {"type": kind, "json_schema": form}
    return None if kind == "text" else {"type": kind}


def from_chat(completion: Json, request: Json) -> Json:
    [choice] = completion["choices"]
    written, output_tokens = completion[WRITTEN], completion["usage"]["completion_tokens"]
    run_id = completion["redraft"]["id"]
    message, reason = choice["message"], _INCOMPLETE.get(choice["finish_reason"])
    status = "incomplete" if reason else "completed"
    part = {"type": "output_text", "text": message["content"], "annotations": [], "logprobs": []}
    if message["refusal"]:
        part = {"type": "refusal", "refusal": message["refusal"]}
    reply_item = {"type": "message", "id": f"msg_{run_id}", "role": "assistant", "content": [part]}
    calls = [
        {"id": f"fc_{run_id}{n}", **Tools(request).item_for(call)}
        for n, call in enumerate(message.get("tool_calls", ()))
    ]
    items = calls if calls and not message["content"] else [reply_item, *calls]
    defaults = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True, "metadata": {}}
    return {
        "id": f"resp_{run_id}",
        "object": "response",
        "created_at": completion["created"],
        "model": completion["model"],
        "status": status,
        "error": None,
        "incomplete_details": reason and {"reason": reason},
        "output": [{**item, "status": status} for item in items],
        **{name: request.get(name, default) for name, default in defaults.items()},
        "text": {"format": {"type": "text"}, **section(request, "text")},
        "store": False,
        "usage": {
            "input_tokens": written.usage.input_tokens,
            "input_tokens_details": {
                "cached_tokens": written.cached_tokens,
                "cache_write_tokens": written.cache_write_tokens,
            },
            "output_tokens": output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": written.usage.input_tokens + output_tokens,
        },
        "redraft": completion["redraft"],
    }


def error(status: int, body: Json) -> Json:
    return body


def encoded(step: Json, number: int) -> str:
    # The SDKs raise on the key "error", and the API's reference has the same fields at the top.
    if "error" in step:
        step = {**step["error"], **step, "type": "error"}
    return event({**step, "sequence_number": number}, step["type"])


def steps(reply: Json, request: Json) -> Iterator[Json]:
    for kind, fields in _steps(reply):
        yield (TextStep if kind == "output_text.delta" else dict)(type=f"response.{kind}", **fields)


def _steps(reply: Json) -> Iterator[tuple[str, Json]]:
    unfinished: Json = {
        "status": "in_progress",
        "incomplete_details": None,
        "output": [],
        "usage": None,
    }
    yield "created", {"response": {**reply, **unfinished}}
    yield "in_progress", {"response": {**reply, **unfinished}}
    for index, item in enumerate(reply["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        field = next(name for name in ("content", "arguments", "input") if name in item)
        empty: Json = {field: item[field][:0]}
        begun = {**item, **empty, "status": "in_progress"}
        yield "output_item.added", {"output_index": index, "item": begun}
        if field != "content":
            kind = f"{item['type']}_{field}"
            yield f"{kind}.delta", {**place, "delta": item[field]}
            yield f"{kind}.done", {**place, "name": item["name"], field: item[field]}
        for part in item.get("content", ()):
            place, key = {**place, "content_index": 0}, "text" if "text" in part else "refusal"
            yield "content_part.added", {**place, "part": {**part, key: ""}}
            yield f"{part['type']}.delta", {**place, "delta": part[key], "logprobs": []}
            yield f"{part['type']}.done", {**place, key: part[key], "logprobs": []}
            yield "content_part.done", {**place, "part": part}
        yield "output_item.done", {"output_index": index, "item": item}
    yield reply["status"], {"response": reply}

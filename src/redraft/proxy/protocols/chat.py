"""OpenAI's Chat Completions: POST /v1/chat/completions."""

from collections.abc import Iterator
from typing import Any

from redraft.core.errors import InputError
from redraft.proxy.protocols import WRITTEN, Json, TextStep, event, objects, require_fields, section

OWN_NAMES = {"max_output_tokens": "max_tokens", "reasoning_effort": "reasoning_effort"}
PASSED_ON = (
    *("tools", "tool_choice", "parallel_tool_calls", "response_format", "stop", "prediction"),
    *("top_p", "top_k", "min_p", "typical_p", "logit_bias", "verbosity"),
    *("frequency_penalty", "presence_penalty", "repetition_penalty", "repeat_penalty"),
    *("user", "metadata", "store", "service_tier", "safety_identifier"),
    *("prompt_cache_key", "prompt_cache_retention", "prompt_cache_options", "moderation"),
)

_READ_HERE = (
    *("model", "messages", "stream", "stream_options", "redraft", "n", "modalities"),
    *("max_tokens", "max_completion_tokens", "temperature", "seed", "reasoning_effort"),
)
_REFUSED = {
    **dict.fromkeys(("logprobs", "top_logprobs"), "the reply is one refined answer"),
    **dict.fromkeys(("functions", "function_call"), 'use "tools" and "tool_choice"'),
    "audio": "the reply is text",
    "web_search_options": "redraft runs no tools",
}
FIELDS = frozenset([*_READ_HERE, *PASSED_ON, *_REFUSED])
ENDING = "data: [DONE]\n\n"


def to_chat(request: Json) -> dict[str, Any]:
    objects(request.get("messages"), "messages")
    require_fields(request, FIELDS, _REFUSED)
    if request.get("n", 1) != 1:
        raise InputError('The reply is one refined answer, so "n" must be 1.')
    if request.get("modalities", ["text"]) != ["text"]:
        raise InputError('The reply is text, so "modalities" must be ["text"].')
    section(request, "stream_options")
    return dict(request)


def from_chat(completion: Json, request: Json) -> Json:
    return {name: value for name, value in completion.items() if name != WRITTEN}


def error(status: int, body: Json) -> Json:
    return body


def encoded(step: Json, number: int) -> str:
    return event(step)


def steps(reply: Json, request: Json) -> Iterator[Json]:
    [choice] = reply["choices"]
    named = {"object": "chat.completion.chunk", **{k: reply[k] for k in ("id", "created", "model")}}

    def chunk(delta: Json, finish_reason: str | None = None) -> Json:
        return {**named, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    rest = {name: value for name, value in choice["message"].items() if value}
    yield chunk({"role": rest.pop("role"), "content": ""})
    if text := rest.pop("content", None):
        yield TextStep(chunk({"content": text}))
    if calls := rest.get("tool_calls"):
        rest["tool_calls"] = [{**call, "index": index} for index, call in enumerate(calls)]
    if rest:
        yield chunk(rest)
    yield {**chunk({}, choice["finish_reason"]), "redraft": reply["redraft"]}
    if section(request, "stream_options").get("include_usage"):
        yield {**named, "choices": [], "usage": reply["usage"]}

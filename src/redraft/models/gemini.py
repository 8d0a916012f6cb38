"""Gemini, through Google's SDK."""

from __future__ import annotations

import base64
import functools
import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from redraft.core.calls import Message, Reply, Request, text_of
from redraft.core.model import Endpoint
from redraft.models import translation
from redraft.models.chat_format import finished, reported_usage
from redraft.models.connections import HostedModel, open_pool, shared_connection
from redraft.models.failures import http_failure, transport_faults, unreadable
from redraft.models.schemas import wanted_schema
from redraft.models.translation import Media, ToolCall

if TYPE_CHECKING:
    from google import genai

_KEY = "GEMINI_API_KEY"
_SAMPLING = ("top_p", "top_k")
_PENALTIES = ("presence_penalty", "frequency_penalty")  # Google's own server takes none
_ONLY_IN_BETA = re.compile("latest|preview|exp")
# What Google says to send for a call whose signature is lost, or that another model made.
_NO_SIGNATURE = b"skip_thought_signature_validator"
_MODES = {"auto": "AUTO", "none": "NONE", "required": "ANY"}


class GeminiModel(HostedModel):
    sdk, extra = "google.genai", "gemini"
    openai_fields = (*translation.COMMON_FIELDS, *_SAMPLING)

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        super().__init__(name, endpoint)
        other = self._key("GOOGLE_API_KEY", required=False)
        self.key = self._key(_KEY, required=not (endpoint.base_url or other)) or other

    @functools.cached_property
    def _client(self) -> genai.Client:
        from google import genai

        options: Any = {
            "base_url": self._endpoint.root,
            "headers": dict(self._endpoint.headers),
            "retry_options": {"attempts": 1},
            "httpx_async_client": shared_connection(open_pool),
        }
        is_named = (self._endpoint.base_url or "").rstrip("/").endswith("/v1beta")
        is_needed = (
            _ONLY_IN_BETA.search(self._name) and "GOOGLE_GENAI_API_VERSION" not in os.environ
        )
        if is_named or is_needed:
            options["api_version"] = "v1beta"
        return genai.Client(vertexai=False, api_key=self.key or "none", http_options=options)

    async def complete(self, request: Request) -> Reply:
        from google.genai import errors

        listener = request.listener
        system, turns = translation.system_and_turns(request.messages)
        names = translation.tool_names(turns)
        call: Any = {
            "model": self._name,
            "contents": [_turn(group, names) for group in translation.grouped(turns)],
            "config": _config(request, system),
        }
        models = self._client.aio.models
        with transport_faults():
            try:
                if listener.on_text is None:
                    return _reply([await models.generate_content(**call)], is_whole=True)
                chunks = []
                async for chunk in await models.generate_content_stream(**call):
                    chunks.append(chunk)
                    listener.on_text(_text(_parts([chunk])))
                return _reply(chunks, is_whole=False)
            except errors.APIError as error:
                headers = getattr(error.response, "headers", None) or {}
                raise http_failure(error.code or 502, error.details, headers, _KEY) from None


def _config(request: Request, system: str) -> dict[str, Any]:
    params = dict(request.params)
    params.pop("response_format", None)  # OpenAI's field; the request's schema says the same
    params.pop("parallel_tool_calls", None)
    functions, choice = translation.take_tools(params)
    config: dict[str, Any] = {
        "system_instruction": system or None,
        "max_output_tokens": request.max_tokens,
        "temperature": request.temperature,
        "seed": request.seed,
        "stop_sequences": translation.stop_list(params.pop("stop", [])) or None,
        **{name: params.pop(name, None) for name in (*_SAMPLING, *_PENALTIES)},
        "automatic_function_calling": {"disable": True},
        "http_options": {"extra_body": params} if params else None,
    }
    if schema := wanted_schema(request):
        config |= {"response_mime_type": "application/json", "response_json_schema": schema}
    if request.thinking_tokens is not None:
        config["thinking_config"] = {"thinking_budget": request.thinking_tokens}
    elif effort := request.reasoning_effort:
        level = {"none": "minimal", "xhigh": "high", "max": "high"}.get(effort, effort)
        config["thinking_config"] = {"thinking_level": level.upper()}
    if functions:
        declarations = [
            {
                "name": function["name"],
                "description": function.get("description"),
                "parameters_json_schema": function.get("parameters"),
            }
            for function in functions
        ]
        config["tools"] = [{"function_declarations": declarations}]
    if isinstance(choice, dict):
        only = {"mode": "ANY", "allowed_function_names": [choice["function"]["name"]]}
        config["tool_config"] = {"function_calling_config": only}
    elif choice:
        config["tool_config"] = {"function_calling_config": {"mode": _MODES.get(choice, "AUTO")}}
    return config


def _turn(messages: list[Message], names: Mapping[str, str]) -> dict[str, Any]:
    if messages[0]["role"] == "tool":
        results = (
            {"id": call_id, "name": names.get(call_id), "response": {"output": text_of(message)}}
            for message in messages
            for call_id in [message.get("tool_call_id", "")]
        )
        return {"role": "user", "parts": [{"function_response": result} for result in results]}
    parts = list(map(_part, translation.parts_of(messages[0])))
    for first_call in [part for part in parts if "function_call" in part][:1]:
        first_call["thought_signature"] = first_call["thought_signature"] or _NO_SIGNATURE
    return {"role": "model" if messages[0]["role"] == "assistant" else "user", "parts": parts}


def _part(part: str | Media | ToolCall) -> dict[str, Any]:
    if isinstance(part, str):
        return {"text": part}
    if isinstance(part, ToolCall):
        signature = (part.extra or {}).get("google", {}).get("thought_signature")
        return {
            "function_call": {"id": part.id, "name": part.name, "args": part.arguments},
            "thought_signature": signature,
        }
    if part.data:
        return {"inline_data": {"mime_type": part.media_type, "data": part.data}}
    return {"file_data": {"file_uri": part.url, "mime_type": part.media_type}}


def _parts(chunks: Sequence[Any]) -> list[Any]:
    contents = (chunk.candidates[0].content for chunk in chunks if chunk.candidates)
    return [part for content in contents if content for part in content.parts or ()]


def _text(parts: Sequence[Any]) -> str:
    return "".join(part.text for part in parts if part.text and not part.thought)


def _tool_call(part: Any) -> dict[str, Any]:
    call, signature = part.function_call, part.thought_signature
    extra = signature and {"google": {"thought_signature": base64.b64encode(signature).decode()}}
    return ToolCall(call.id, call.name, call.args, extra).to_dict()


def _reply(chunks: Sequence[Any], *, is_whole: bool) -> Reply:
    counts = next(
        (chunk.usage_metadata for chunk in reversed(chunks) if chunk.usage_metadata), None
    )

    def total(*names: str) -> int:
        return sum(getattr(counts, f"{name}_token_count", None) or 0 for name in names)

    usage = reported_usage(total("prompt", "tool_use_prompt"), total("candidates", "thoughts"))
    for chunk in chunks:
        if chunk.prompt_feedback and (reason := chunk.prompt_feedback.block_reason):
            return Reply(f"the prompt was blocked ({reason.value})", "refused", usage)
    endings = [chunk.candidates[0].finish_reason for chunk in chunks if chunk.candidates]
    ending, parts = next(filter(None, reversed(endings)), None), _parts(chunks)
    if not (ending or (is_whole and parts)):
        raise unreadable("ended early" if parts else "holds no answer")
    reply = Reply(
        _text(parts),
        usage=usage,
        tool_calls=[_tool_call(part) for part in parts if part.function_call] or None,
        cached_tokens=total("cached_content"),
    )
    has_thought = any(part.thought for part in parts) or (not parts and total("thoughts") > 0)
    return finished(reply, ending and ending.value, has_thought=has_thought)

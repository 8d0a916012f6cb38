"""Ollama, through its own SDK and its own route: its OpenAI route cuts long prompts silently."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from redraft.core import limits
from redraft.core.calls import Message, Reply, Request, text_of
from redraft.core.errors import ModelError
from redraft.core.model import Endpoint, Profile
from redraft.models import translation
from redraft.models.chat_format import finished, reported_usage
from redraft.models.connections import (
    HOOKS,
    HostedModel,
    add_fields,
    shared_connection,
    with_fields,
)
from redraft.models.failures import error_in_reply, http_failure, transport_faults, unreadable
from redraft.models.schemas import wanted_schema
from redraft.models.translation import Media, ToolCall

if TYPE_CHECKING:
    import httpx
    import ollama

_KEY = "OLLAMA_API_KEY"
_OPTIONS = ("num_ctx", "top_p", "top_k", "min_p", "presence_penalty", "frequency_penalty")
_LEAST_CONTEXT_TOKENS = 8192


class OllamaModel(HostedModel):
    sdk, extra = "ollama", "ollama"
    openai_fields = ("tools", "stop", *_OPTIONS)

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        super().__init__(name, endpoint)
        self.key = self._key(_KEY, required=False)
        self._context = _LEAST_CONTEXT_TOKENS
        self._own_limit: int | None = None

    @functools.cached_property
    def _client(self) -> ollama.AsyncClient:
        import ollama

        key = {"authorization": f"Bearer {self.key}"} if self.key else {}
        return ollama.AsyncClient(
            self._endpoint.root,
            headers={
                **key,
                **{name.lower(): value for name, value in self._endpoint.headers.items()},
            },
            transport=shared_connection(_open_transport),
            auth=add_fields,
            event_hooks={"response": [*HOOKS["response"], _raise_on_refusal]},
        )

    async def complete(self, request: Request) -> Reply:
        import ollama

        listener = request.listener
        body = _body(request, await self._context_for(request))
        if effort := request.reasoning_effort:  # most of its models only think or do not
            level = Profile(efforts=("low", "medium", "high")).nearest_effort(effort)
            body = {"think": level if "gpt-oss" in self._name else effort != "none", **body}
        with transport_faults(), with_fields(body):
            try:
                if listener.on_text is None:
                    chunks = [await self._client.chat(self._name)]
                else:
                    chunks = []
                    async for chunk in await self._client.chat(self._name, stream=True):
                        chunks.append(chunk)
                        listener.on_text(chunk.message.content or "")
            except ollama.ResponseError as error:
                raise error_in_reply(error.error, _KEY) from None
        if not (chunks and chunks[-1].done) or all(
            chunk.message.content is None for chunk in chunks
        ):
            raise unreadable("holds no answer")
        last = chunks[-1]
        calls = [call.function for chunk in chunks for call in chunk.message.tool_calls or ()]
        reply = Reply(
            "".join(chunk.message.content or "" for chunk in chunks),
            usage=reported_usage(last.prompt_eval_count, last.eval_count),
            tool_calls=[ToolCall("", call.name, call.arguments).to_dict() for call in calls]
            or None,
        )
        has_thought = any(chunk.message.thinking for chunk in chunks)
        return finished(reply, last.done_reason, has_thought=has_thought)

    async def _context_for(self, request: Request) -> int:
        """It only grows, and by doubling, since Ollama loads the model again for each new size."""
        if limits.CONTEXT_TOKENS.is_set:
            return limits.CONTEXT_TOKENS.value
        wanted = request.estimate_input_tokens() + request.output_cap()
        if wanted > self._context and self._own_limit is None:
            self._own_limit = 0
            with contextlib.suppress(ModelError), transport_faults():  # the call will say why
                facts = (await self._client.show(self._name)).modelinfo or {}
                self._own_limit = facts[f"{facts['general.architecture']}.context_length"]
        self._context = max(self._context, 1 << (wanted - 1).bit_length())
        return min(self._context, self._own_limit or self._context)


def _open_transport() -> httpx.AsyncHTTPTransport:
    import httpx

    return httpx.AsyncHTTPTransport(limits=httpx.Limits(max_connections=None))


async def _raise_on_refusal(response: httpx.Response) -> None:
    if response.status_code >= 400:  # the SDK's own error would lose Retry-After
        await response.aread()
        raise http_failure(response.status_code, response.text, response.headers, _KEY)


def _body(request: Request, context: int) -> dict[str, Any]:
    params = dict(request.params)
    params.pop("response_format", None)  # OpenAI's field; the request's schema says the same
    options = {
        "num_ctx": context,
        "num_predict": request.max_tokens,
        "temperature": request.temperature,
        "seed": request.seed,
        "stop": translation.stop_list(params.pop("stop", [])) or None,
        **{name: params.pop(name) for name in _OPTIONS if name in params},
        **params.pop("options", {}),
    }
    names = translation.tool_names(request.messages)
    return {
        "messages": [_turn(message, names) for message in request.messages],
        "options": {name: value for name, value in options.items() if value is not None},
        **({"format": schema} if (schema := wanted_schema(request)) else {}),
        "truncate": False,
        "shift": False,
        **params,
    }


def _turn(message: Message, names: Mapping[str, str]) -> dict[str, Any]:
    role = "system" if message["role"] == "developer" else message["role"]
    turn: dict[str, Any] = {"role": role, "content": text_of(message)}
    if role == "tool":
        turn["tool_name"] = names.get(message.get("tool_call_id", ""))
    for part in translation.parts_of(message):
        if isinstance(part, ToolCall):
            function = {"name": part.name, "arguments": part.arguments}
            turn.setdefault("tool_calls", []).append({"function": function})
        elif isinstance(part, Media):
            if not (part.data and part.is_image):
                raise ModelError("Ollama takes images as data: URLs, and no other file.", "request")
            turn.setdefault("images", []).append(part.data)
    return turn

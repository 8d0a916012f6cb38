"""Bedrock, Vertex and every other model that Pydantic AI can reach."""

import base64
import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, cast

from pydantic_ai import direct, exceptions, models, providers
from pydantic_ai import messages as parts
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.profiles.anthropic import ANTHROPIC_THINKING_BUDGET_MAP
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from redraft.core.calls import Message, Reply, Request, text_of
from redraft.core.errors import InputError, ModelError, UnavailableError
from redraft.core.model import EFFORTS, NO_KEY, Endpoint
from redraft.models import translation
from redraft.models.caching import marked_messages
from redraft.models.chat_format import finished, reported_usage
from redraft.models.failures import (
    error_in_reply,
    http_failure,
    transport_faults,
    unreachable,
    unreadable,
)
from redraft.models.profiles import profile_for
from redraft.models.schemas import names_all_its_keys, wanted_schema
from redraft.models.translation import Media, ToolCall

_SETTINGS = ("top_p", "top_k", "presence_penalty", "frequency_penalty", "parallel_tool_calls")
_OWN_RESPONSE = "pydantic_ai_response"


class PydanticAIModel:
    openai_fields = (*translation.COMMON_FIELDS, *_SETTINGS)

    def __init__(self, name: str | models.Model, endpoint: Endpoint) -> None:
        self._model = _named(name, endpoint) if isinstance(name, str) else name
        model, self._headers = self._model, dict(endpoint.headers)
        if hasattr(model, "models"):
            raise InputError("Give one model of Pydantic AI's, and the next as --fallback-model.")
        self._model_settings: Mapping[str, Any] = model.settings or {}
        self.key = getattr(getattr(model, "client", None), "api_key", None)
        self.own_headers = self._model_settings.get("extra_headers", {})
        self.address = model.base_url
        self.priced_as = f"pydantic-ai:{model.system}", model.model_name
        self.profile = profile = profile_for(model.model_name)
        # With no cap, it asks for the most.
        if limit := self._model_settings.get("max_tokens") or profile.output_limit:
            self.profile = replace(profile, output_limit=limit, needs_output_cap=True)

    async def complete(self, request: Request) -> Reply:
        params = dict(request.params)
        functions, choice = translation.take_tools(params)
        with transport_faults(), _read_as_our_errors():
            response = await direct.model_request(
                self._model,
                _history(request),
                model_settings=self._settings(request, params, choice),
                model_request_parameters=self._parameters(request, functions),
            )
        details = response.provider_details or {}
        if self.address and not (response.finish_reason or details.get("finish_reason")):
            raise unreadable("ended early")
        reply = _reply(response)
        if request.listener.on_text and reply.text:
            request.listener.on_text(reply.text)
        return reply

    def _settings(self, request: Request, params: dict[str, Any], choice: Any) -> Any:
        params.pop("response_format", None)  # OpenAI's field; the request's schema says the same
        effort, lacking = _affordable_effort(request), self._model.unsupported_settings
        is_system_shared = request.messages[0]["role"] == "system" and request.shared_prefixes
        settings = {
            "max_retries": None if "max_retries" in lacking else 0,
            "openai_store": self._model_settings.get(
                "openai_store", False if "Responses" in type(self._model).__name__ else None
            ),
            "cache": {"messages": False} if is_system_shared and request.cache_mark else None,
            "max_tokens": request.max_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
            "thinking": False if effort == "none" else effort,
            "tool_choice": [choice["function"]["name"]] if isinstance(choice, dict) else choice,
            "stop_sequences": translation.stop_list(params.pop("stop", [])) or None,
            "extra_headers": {**self.own_headers, **self._headers} or None,
            **{name: params.pop(name, None) for name in _SETTINGS},
        }
        # It would drop a name that it does not know, and that may be a guardrail or a region.
        prefixes = (f"{self._model.system.partition('-')[0]}_", "openai_")
        fields = {
            name: params.pop(name)
            for name in list(params)
            if name not in ModelSettings.__annotations__ and not name.startswith(prefixes)
        }
        if fields and ("extra_body" in lacking or self._model.system.startswith("google")):
            raise ModelError(f'Pydantic AI has no setting "{min(fields)}" for this model.')
        if fields:
            params["extra_body"] = {**params.get("extra_body", {}), **fields}
        return {**{k: v for k, v in settings.items() if v is not None}, **params}

    def _parameters(self, request: Request, functions: list[Any]) -> models.ModelRequestParameters:
        tools = [
            ToolDefinition(
                name=function["name"],
                description=function.get("description"),
                parameters_json_schema=function.get("parameters") or {"type": "object"},
                strict=function.get("strict", False),
            )
            for function in functions
        ]
        schema = wanted_schema(request) or {}
        is_native = self._model.profile.get("supports_json_schema_output")
        if not (is_native and schema.get("type") == "object" and names_all_its_keys(schema)):
            return models.ModelRequestParameters(function_tools=tools)
        wanted = OutputObjectDefinition(dict(schema), name="reply")
        return models.ModelRequestParameters(output_mode="native", output_object=wanted)


def _affordable_effort(request: Request) -> str | None:
    """A budget for thinking must leave room under the output cap."""
    effort, budgets = request.reasoning_effort, cast(Any, ANTHROPIC_THINKING_BUDGET_MAP)
    if not (effort and request.thinking_tokens and request.max_tokens):
        return effort
    lower = reversed(EFFORTS[1 : EFFORTS.index(effort) + 1])
    return next((level for level in lower if budgets[level] < request.max_tokens * 0.75), "none")


def _named(name: str, endpoint: Endpoint) -> models.Model:
    offered = {"base_url": endpoint.base_url, "api_key": endpoint.api_key}
    if (
        name.startswith("bedrock:")
        and endpoint.api_key == NO_KEY
        and not os.environ.get("AWS_BEARER_TOKEN_BEDROCK")
    ):
        # A stand-in for its key would need HTTPS.
        offered |= {"api_key": None, "aws_access_key_id": NO_KEY, "aws_secret_access_key": NO_KEY}
    access = {key: value for key, value in offered.items() if value}

    def provider_for(service: str) -> Any:
        if not access:
            return providers.infer_provider(service)
        return cast(Any, providers.infer_provider_class(service))(**access)

    try:
        model = models.infer_model(name, provider_for)
    except (ImportError, exceptions.UserError) as error:
        raise UnavailableError(f"Pydantic AI cannot use {name}: {error}") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"Pydantic AI cannot use {name}: {error}") from None
    if model.system == "bedrock":  # its SDK has no setting for one request's retries
        events = cast(Any, model).client.meta.events
        events.unregister("needs-retry.bedrock-runtime", unique_id="retry-config-bedrock-runtime")
    return model


@contextlib.contextmanager
def _read_as_our_errors() -> Iterator[None]:
    try:
        yield
    except exceptions.ModelHTTPError as error:
        body = error.body.get("Error", error.body) if isinstance(error.body, dict) else error.body
        raise http_failure(error.status_code, body, error.headers or {}, None) from None
    except exceptions.ModelConnectionError as error:
        raise unreachable(error) from None
    except (exceptions.ModelRequestRejectedError, exceptions.UserError) as error:
        raise ModelError(str(error), "request") from None
    except exceptions.ModelAPIError as error:
        raise error_in_reply(
            {"code": error.provider_error_code, "message": str(error)}, None
        ) from None


def _history(request: Request) -> list[parts.ModelMessage]:
    names = translation.tool_names(request.messages)
    history: list[parts.ModelMessage] = []
    for message in marked_messages(request):
        if message["role"] == "assistant":
            history.append(_response(message))
            continue
        part: parts.ModelRequestPart = parts.SystemPromptPart(text_of(message))
        if message["role"] == "tool":
            call_id = message.get("tool_call_id", "")
            part = parts.ToolReturnPart(names.get(call_id, ""), text_of(message), call_id)
        elif message["role"] == "user":
            content = message["content"]
            part = parts.UserPromptPart(
                content if isinstance(content, str) else list(_shown(message))
            )
        earlier = history.pop().parts if history and history[-1].kind == "request" else []
        history.append(parts.ModelRequest([*cast(Any, earlier), part]))
    return history


def _shown(message: Message) -> Iterator[parts.UserContent]:
    for original, part in zip(message["content"], translation.parts_of(message), strict=True):
        if isinstance(part, Media) and part.data:
            yield parts.BinaryContent(base64.b64decode(part.data), media_type=part.media_type)
        elif isinstance(part, Media):
            yield (parts.ImageUrl if part.is_image else parts.DocumentUrl)(part.url)
        else:
            yield str(part)
        if original.keys() & {"cache_control", "prompt_cache_breakpoint"}:
            yield parts.CachePoint()


def _response(message: Message) -> parts.ModelMessage:
    if stored := message.get(_OWN_RESPONSE):  # with its thinking, and the signatures
        return parts.ModelMessagesTypeAdapter.validate_json(stored)[0]
    calls = [part for part in translation.parts_of(message) if isinstance(part, ToolCall)]
    words = [parts.TextPart(text_of(message))] if text_of(message) or not calls else []
    made = (parts.ToolCallPart(call.name, call.arguments, call.id or "") for call in calls)
    return parts.ModelResponse([*words, *made])


def _reply(response: parts.ModelResponse) -> Reply:
    calls = [ToolCall(c.tool_call_id, c.tool_name, c.args).to_dict() for c in response.tool_calls]
    counts = response.usage
    reply = Reply(
        "".join(part.content for part in response.parts if isinstance(part, parts.TextPart)),
        usage=reported_usage(counts.input_tokens, counts.output_tokens),
        tool_calls=calls or None,
        cached_tokens=counts.cache_read_tokens,
        cache_write_tokens=counts.cache_write_tokens,
    )
    if calls:
        whole = parts.ModelMessagesTypeAdapter.dump_json([response]).decode()
        reply = replace(reply, reasoning={_OWN_RESPONSE: whole})
    # It has no name of its own for a reason that it does not know, which is no good ending.
    reason = response.finish_reason or (response.provider_details or {}).get("finish_reason")
    reason = reason if response.state == "complete" else "length"
    return finished(reply, reason, has_thought=bool(response.thinking))

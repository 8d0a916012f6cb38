"""OpenAI, and every server that speaks its Chat Completions API."""

import functools
import os
import re
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from redraft.core.calls import Reply, Request, StreamListener
from redraft.core.errors import ModelError
from redraft.core.model import NO_KEY, Endpoint
from redraft.models import responses
from redraft.models.chat_format import ReplyReader, native_hints, request_body
from redraft.models.connections import Route, RoutedModel
from redraft.models.profiles import profile_for

_RENAMED = re.compile(r"max_completion_tokens(?!. is too large)")


class OpenAIModel(RoutedModel):
    sdk, extra = "openai", "openai"
    path = "chat/completions"
    key_variable, address_variable = "OPENAI_API_KEY", "OPENAI_BASE_URL"

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        super().__init__(name, endpoint)
        self.address = endpoint.base_url or os.environ.get(self.address_variable) or None
        self.key = self._key(self.key_variable, required=self.address is None)
        self.profile = profile_for(name)
        if self.path != "responses" and name.startswith(("gpt-", "o")):  # only that one has `max`
            efforts = tuple(effort for effort in self.profile.efforts if effort != "max")
            self.profile = replace(self.profile, efforts=efforts)
        # Many compatible servers know only the older name.
        self._limit_field = "max_tokens" if self.address else "max_completion_tokens"
        self._has_responses = True
        self._has_refused_tools = False

    @functools.cached_property
    def route(self) -> Route:
        return self._route_to(self.path)

    @functools.cached_property
    def _responses(self) -> Route:
        return self._route_to("responses")

    def _route_to(self, path: str) -> Route:
        base_url, mark, query = (self.address or "").partition("?")
        keyless = {"Authorization": None} if self.key in (None, NO_KEY) else {}
        return Route(
            self.sdk,
            f"{path}{mark}{query}",
            {**keyless, **self._endpoint.headers},
            is_foreign=self._endpoint.is_foreign,
            api_key=self.key or "none",
            base_url=base_url or None,
        )

    async def complete(self, request: Request) -> Reply:
        if self._needs_responses(request):
            try:
                return await responses.complete(
                    self._responses, self._name, request, self.key_variable
                )
            except ModelError as error:
                if error.status not in (404, 405) or self._has_refused_tools:
                    raise
                self._has_responses = False  # a gateway may take the tools where it takes all else
        is_older_name = self._limit_field == "max_tokens"
        try:
            return await self._chat(request)
        except ModelError as error:
            is_refused = error.cause == "request"
            if is_refused and is_older_name and _RENAMED.search(str(error)):
                self._limit_field = "max_completion_tokens"
            elif is_refused and "tools" in request.params and "/responses" in str(error):
                self._has_refused_tools = True
            else:
                raise
        return await self.complete(request)

    def _needs_responses(self, request: Request) -> bool:
        effort, profile = request.reasoning_effort, self.profile
        thinks = effort != "none" if effort else profile.thinks_unasked
        is_known = profile.tools_need_responses and thinks and self._has_responses
        return "tools" in request.params and (is_known or self._has_refused_tools)

    async def _chat(self, request: Request) -> Reply:
        body = {
            **native_hints(request),
            **request_body(request, limit_field=self._limit_field),
            "model": self._name,
        }
        if request.listener.on_text:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        async with self.route.post(body, self.key_variable) as events:
            return await self.read(events, request.listener)

    async def read(self, events: AsyncIterator[Any], listener: StreamListener) -> Reply:
        reader = ReplyReader(listener, self.key_variable)
        async for event in events:
            reader.is_complete |= event is None
            reader.feed(event or {})
        return reader.reply()


class ResponsesModel(OpenAIModel):
    path = "responses"
    openai_fields = responses.FIELDS

    async def complete(self, request: Request) -> Reply:
        return await responses.complete(self.route, self._name, request, self.key_variable)

    async def read(self, events: AsyncIterator[Any], listener: StreamListener) -> Reply:
        return await responses.read(events, listener, self.key_variable)

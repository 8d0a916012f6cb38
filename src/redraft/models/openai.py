"""OpenAI, and every server that speaks its Chat Completions API."""

import functools
import os
import re
from collections.abc import AsyncIterator
from typing import Any

from redraft.core.calls import Reply, Request, StreamListener
from redraft.core.errors import ModelError
from redraft.core.model import NO_KEY, Endpoint
from redraft.models.chat_format import ReplyReader, native_hints, request_body
from redraft.models.connections import Route, RoutedModel

KEY = "OPENAI_API_KEY"

_RENAMED = re.compile(r"max_completion_tokens(?!. is too large)")


class OpenAIModel(RoutedModel):
    sdk, extra = "openai", "openai"
    path = "chat/completions"

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        super().__init__(name, endpoint)
        self._base_url = endpoint.base_url or os.environ.get("OPENAI_BASE_URL") or None
        self.key = self._key(KEY, required=self._base_url is None)
        # Many compatible servers know only the older name.
        self._limit_field = "max_tokens" if self._base_url else "max_completion_tokens"

    @functools.cached_property
    def route(self) -> Route:
        headers = {
            **({"Authorization": None} if self.key in (None, NO_KEY) else {}),
            **self._endpoint.headers,
        }
        access = {"api_key": self.key or "none", "base_url": self._base_url}
        return Route(self.sdk, self.path, headers, is_foreign=self._endpoint.is_foreign, **access)

    async def complete(self, request: Request) -> Reply:
        listener = request.listener
        body = {
            **native_hints(request),
            **request_body(request, limit_field=self._limit_field),
            "model": self._name,
        }
        if listener.on_text:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        try:
            return await self._post(body, listener)
        except ModelError as error:
            renamed = "max_tokens" in body and _RENAMED.search(str(error))
            if not renamed or error.cause != "request":
                raise
        self._limit_field = "max_completion_tokens"
        body[self._limit_field] = body.pop("max_tokens")
        return await self._post(body, listener)

    async def _post(self, body: dict[str, Any], listener: StreamListener) -> Reply:
        async with self.route.post(body, KEY) as events:
            return await self.read(events, listener)

    async def read(self, events: AsyncIterator[Any], listener: StreamListener) -> Reply:
        reader = ReplyReader(listener, KEY)
        async for event in events:
            reader.is_complete |= event is None
            reader.feed(event or {})
        return reader.reply()

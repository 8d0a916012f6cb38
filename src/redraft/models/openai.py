"""OpenAI, and every server that speaks its Chat Completions API."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any

from redraft.core.calls import Reply, Request, StreamListener
from redraft.core.errors import ModelError
from redraft.core.model import Endpoint
from redraft.models.chat_format import ReplyReader, native_hints, request_body
from redraft.models.connections import HOOKS, HostedModel, posted, shared_connection

if TYPE_CHECKING:
    import openai

KEY = "OPENAI_API_KEY"

_RENAMED = re.compile(r"max_completion_tokens(?!. is too large)")


class OpenAIModel(HostedModel):
    sdk, extra = "openai", "openai"
    route = "chat/completions"

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        super().__init__(name, endpoint)
        self._base_url = endpoint.base_url or os.environ.get("OPENAI_BASE_URL") or None
        self.key = self._key(KEY, required=self._base_url is None)
        # Many compatible servers know only the older name.
        self._limit_field = "max_tokens" if self._base_url else "max_completion_tokens"

    @functools.cached_property
    def _client(self) -> openai.AsyncOpenAI:
        import openai

        return openai.AsyncOpenAI(
            api_key=self.key or "none",
            base_url=self._base_url,
            max_retries=0,
            timeout=openai.Timeout(None, connect=10),
            http_client=shared_connection(openai.DefaultAioHttpClient, event_hooks=HOOKS),
        )

    @functools.cached_property
    def _url(self) -> str:
        """In full, so that the SDK need not join it to its base for every call."""
        base = self._client.base_url
        return str(base.copy_with(path=f"{base.path.rstrip('/')}/{self.route}"))

    async def complete(self, request: Request) -> Reply:
        listener = request.listener
        body = {
            **native_hints(request),
            **request_body(request, limit_field=self._limit_field),
            "model": self._name,
        }
        if listener.on_text and "tools" not in body:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        try:
            return await self._chat(body, listener)
        except ModelError as error:
            renamed = "max_tokens" in body and _RENAMED.search(str(error))
            if not renamed or error.cause != "request":
                raise
        self._limit_field = "max_completion_tokens"
        body[self._limit_field] = body.pop("max_tokens")
        return await self._chat(body, listener)

    async def _chat(self, body: dict[str, Any], listener: StreamListener) -> Reply:
        reader = ReplyReader(listener, KEY)
        async with self._post(body) as events:
            async for event in events:
                reader.is_complete |= event is None
                reader.feed(event or {})
            return reader.reply()

    def _post(self, body: dict[str, Any]) -> AbstractAsyncContextManager[AsyncIterator[Any]]:
        import openai

        no_key = {} if self.key else {"Authorization": openai.omit}
        options = {"headers": {**no_key, **self._endpoint.headers}}
        request = {"body": body, "options": options, "stream": "stream" in body}
        return posted(openai, self._client, self._url, KEY, **request)

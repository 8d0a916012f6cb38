"""Mistral, through its own SDK."""

from __future__ import annotations

import functools
import json
from typing import TYPE_CHECKING, Any

from redraft.core.calls import Message, Reply, Request
from redraft.core.model import Endpoint
from redraft.models import translation
from redraft.models.chat_format import ReplyReader, native_hints, request_body
from redraft.models.connections import HostedModel, open_pool, shared_connection, with_fields
from redraft.models.failures import http_failure, transport_faults

if TYPE_CHECKING:
    from mistralai.client import Mistral

_KEY = "MISTRAL_API_KEY"
_MESSAGE_FIELDS = ("content", "tool_calls", "tool_call_id", "prefix")  # it refuses any other


class MistralModel(HostedModel):
    sdk, extra = "mistralai.client", "mistral"
    openai_fields = (
        *translation.COMMON_FIELDS,
        *("frequency_penalty", "presence_penalty", "prediction", "prompt_cache_key"),
    )

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        super().__init__(name, endpoint)
        self.key = self._key(_KEY, required=endpoint.base_url is None)

    @functools.cached_property
    def _client(self) -> Mistral:
        from mistralai.client import Mistral

        return Mistral(
            api_key=self.key,
            server_url=self._endpoint.root,
            async_client=shared_connection(open_pool),
            retry_config=None,
            timeout_ms=2**31 - 1,  # the client around every adapter keeps the time
        )

    async def complete(self, request: Request) -> Reply:
        from mistralai.client.errors import MistralError

        listener = request.listener
        body = {**native_hints(request), **request_body(request)}
        if "seed" in body:
            body["random_seed"] = body.pop("seed")
        body["messages"] = list(map(_message, request.messages))
        call: Any = {
            "model": self._name,
            "messages": [],
            "http_headers": self._endpoint.headers,
        }
        reader = ReplyReader(listener, _KEY)
        with transport_faults(), with_fields(body):
            try:
                if listener.on_text is None or "tools" in body:
                    reader.feed(
                        (await self._client.chat.complete_async(**call)).model_dump(mode="json")
                    )
                else:
                    async with await self._client.chat.stream_async(**call) as events:
                        async for event in events:
                            reader.feed(event.data.model_dump(mode="json"))
            except MistralError as error:
                if error.status_code != 200:
                    raise http_failure(error.status_code, error.body, error.headers, _KEY) from None
                reader.feed(json.loads(error.body))  # the SDK refuses a reply that lacks only usage
        return reader.reply()


def _message(message: Message) -> dict[str, Any]:
    fields = {name: message[name] for name in _MESSAGE_FIELDS if message.get(name) is not None}
    if isinstance(message.get("content"), list):
        fields["content"] = list(map(_part, message["content"]))
    if calls := fields.get("tool_calls"):
        fields["tool_calls"] = [
            {k: call.get(k) for k in ("id", "type", "function")} for call in calls
        ]
    return {"role": "system" if message["role"] == "developer" else message["role"], **fields}


def _part(part: Message) -> Message:
    url = part.get("type") == "file" and part.get("file", {}).get("file_data")
    return {"type": "document_url", "document_url": url} if url else part

"""Keys and connection pools for hosted models."""

import asyncio
import atexit
import contextlib
import importlib
import json
import os
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection, Iterator, Mapping
from contextvars import ContextVar
from types import ModuleType
from typing import Any, TypeVar

from redraft.core import limits
from redraft.core.calls import StreamListener
from redraft.core.errors import (
    InputError,
    ReplyTooLongError,
    UnavailableError,
    require_extra,
)
from redraft.core.model import Endpoint
from redraft.core.threads import background_loop
from redraft.models.failures import http_failure, transport_faults, unreachable

T = TypeVar("T")

_FRAMING_BYTES = 2**22

_pools: dict[tuple[int, object], Any] = {}
_fields: ContextVar[Mapping[str, Any] | None] = ContextVar("fields", default=None)


class HostedModel:
    """What the models on servers share: an SDK that is imported late, and a key."""

    sdk: str
    extra: str
    """The extra that installs the SDK."""
    openai_fields: Collection[str] | None = None
    """Which of the fields that the proxy passes on it takes or translates. None is all."""

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self._name = name
        self._endpoint = endpoint
        require_extra("This provider", self.extra, self.sdk)

    async def warm_up(self, _: StreamListener) -> None:
        importlib.import_module(self.sdk)

    def _key(self, variable: str, *, required: bool) -> str | None:
        given = self._endpoint.api_key
        key = (given or os.environ.get(variable, "")).strip()
        if required and not key:
            raise UnavailableError(
                f"{variable} is not set. Set it to your key, "
                "or give --base-url for a server that needs none."
            )
        if not (key.isascii() and key.isprintable()):
            where = "api_key=" if given else variable
            raise InputError(f"{where} holds a character that no key has. Copy the key again.")
        return key or None


@contextlib.contextmanager
def with_fields(fields: Mapping[str, Any]) -> Iterator[None]:
    """Puts `fields` into the body that an SDK sends, for SDKs that drop what they do not know."""
    token = _fields.set(fields)
    try:
        yield
    finally:
        _fields.reset(token)


def add_fields(request: Any) -> Any:
    """An httpx `auth` hook, which is the one place where a request may be replaced."""
    if (fields := _fields.get()) is None:
        return request
    headers = {name: value for name, value in request.headers.items() if name != "content-length"}
    body = {**json.loads(request.content), **fields}
    return type(request)(
        request.method, request.url, headers=headers, json=body, extensions=request.extensions
    )


@contextlib.asynccontextmanager
async def posted(
    sdk: ModuleType, client: Any, url: str, key_variable: str, **request: Any
) -> AsyncIterator[AsyncIterator[Any]]:
    """The events of a reply, through OpenAI's or Anthropic's SDK, which are built alike."""
    import httpx2

    with transport_faults():
        try:
            # The SDK's plain `post` passes every parameter on as given, with far less CPU.
            response = await client.post(url, cast_to=httpx2.Response, **request)
        except sdk.APIStatusError as error:
            headers = error.response.headers
            raise http_failure(error.status_code, error.body, headers, key_variable) from None
        except sdk.APIConnectionError as error:
            raise unreachable(error) from None
        async with contextlib.aclosing(_events_in(response)) as events:
            yield events


async def _events_in(response: Any) -> AsyncGenerator[Any, None]:
    """Each JSON value in an httpx2 response, streamed or not, and None for `[DONE]`."""
    import httpx2

    try:
        if "event-stream" not in response.headers.get("content-type", ""):
            yield json.loads(await response.aread()) or {}
            return
        async for event in httpx2.EventSource(response, max_event_size=None):
            if data := event.data.strip():
                yield None if data == "[DONE]" else json.loads(data)
    finally:
        await response.aclose()


async def limit_reading(response: Any) -> None:
    """An httpx response hook. JSON's escapes and a stream's framing get room beyond the text."""
    is_stream = "json" not in response.headers.get("content-type", "").replace("ndjson", "")
    room = limits.INPUT_BYTES.value * (5 if is_stream else 2) + _FRAMING_BYTES
    read = response.aiter_bytes

    async def limited(*arguments: Any, **keywords: Any) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in read(*arguments, **keywords):
            if (size := size + len(chunk)) > room:
                await response.aclose()
                raise ReplyTooLongError(f"Its reply is past {limits.INPUT_BYTES}.")
            yield chunk

    response.aiter_bytes = limited


HOOKS = {"response": [limit_reading]}


def open_pool() -> Any:
    import httpx2

    unlimited = httpx2.Limits(max_connections=None)
    return httpx2.AsyncClient(timeout=None, limits=unlimited, auth=add_fields, event_hooks=HOOKS)


def shared_connection(opener: Callable[..., T], **settings: Any) -> T:
    """One pool of each kind for the process, so that many `refine()` calls leak no sockets."""
    key = (os.getpid(), opener)
    if key not in _pools:
        _pools[key] = opener(**settings)
    pool: T = _pools[key]
    return pool


@atexit.register
def _close_pools() -> None:
    for (pid, _), pool in _pools.items():
        if pid == os.getpid():
            with contextlib.suppress(Exception):
                asyncio.run_coroutine_threadsafe(pool.aclose(), background_loop()).result(2)

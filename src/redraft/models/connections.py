"""Keys and connection pools for hosted models."""

import asyncio
import atexit
import contextlib
import importlib
import json
import os
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, TypeVar

from redraft.core import limits
from redraft.core.calls import Reply, StreamListener
from redraft.core.errors import (
    InputError,
    ModelError,
    ReplyTooLongError,
    UnavailableError,
    require_extra,
)
from redraft.core.model import Endpoint
from redraft.core.threads import background_loop
from redraft.models.failures import http_failure, transport_faults

T = TypeVar("T")

_PROTOCOL = ("accept", "content-type", "user-agent", "anthropic-version")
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
        passed_in = self._endpoint.api_key
        key = (passed_in or os.environ.get(variable, "")).strip()
        if required and not key:
            raise UnavailableError(
                f"{variable} is not set. Set it to your key, "
                "or give --base-url for a server that needs none."
            )
        if not (key.isascii() and key.isprintable()):
            where = "api_key=" if passed_in else variable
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


class Route:
    """One URL of OpenAI's or Anthropic's API. Their SDKs are built alike.

    The SDK works out the address, the headers and the pool. It would do that again for each call,
    at a quarter of the call's CPU, so calls go straight to its pool.
    """

    def __init__(
        self, module: str, path: str, headers: Mapping[str, Any], *, is_foreign: bool, **access: Any
    ) -> None:
        sdk = importlib.import_module(module)
        self._pool = shared_connection(sdk.DefaultAioHttpClient, event_hooks=HOOKS)
        client = sdk.AsyncClient(**access, http_client=self._pool)
        defaults = client.default_headers
        if is_foreign:  # an SDK adds the account's ids and custom headers from its variables
            defaults = {name: defaults[name] for name in defaults if name.lower() in _PROTOCOL}
        merged = {**client.auth_headers, **defaults, **headers}
        named = {name.lower(): value for name, value in merged.items()}
        sent = {name: value for name, value in named.items() if isinstance(value, str)}
        url = f"{str(client.base_url).rstrip('/')}/{path}"
        timeout = sdk.Timeout(None, connect=10)
        self._blank = self._pool.build_request("GET", url, headers=sent, timeout=timeout)

    @contextlib.asynccontextmanager
    async def post(self, body: Any, key_variable: str) -> AsyncIterator[AsyncIterator[Any]]:
        """The events of the reply."""
        async with self.send(body, {}) as response:
            if not response.is_success:
                text = (await response.aread()).decode(errors="replace")
                raise http_failure(response.status_code, text, response.headers, key_variable)
            async with contextlib.aclosing(events_in(response)) as events:
                yield events

    @contextlib.asynccontextmanager
    async def send(self, body: Any, headers: Mapping[str, str]) -> AsyncIterator[Any]:
        """The response, with its body yet to be read."""
        blank = self._blank
        sent = {**headers, **blank.headers} if headers else blank.headers
        with transport_faults():
            request = type(blank)(
                "POST", blank.url, headers=sent, json=body, extensions=blank.extensions
            )
            async with contextlib.aclosing(await self._pool.send(request, stream=True)) as response:
                yield response


class RoutedModel(HostedModel, ABC):
    """One whose API the proxy speaks too, so that a client's request can reach it as it is."""

    path: str
    """What follows /v1/."""

    @property
    @abstractmethod
    def route(self) -> Route: ...

    @abstractmethod
    async def read(self, events: AsyncIterator[Any], listener: StreamListener) -> Reply: ...

    async def warm_up(self, _: StreamListener) -> None:
        assert self.route


async def events_in(response: Any) -> AsyncGenerator[Any, None]:
    """Each JSON value in an httpx2 response, streamed or not, and None for `[DONE]`."""
    import httpx2

    if "event-stream" not in response.headers.get("content-type", ""):
        yield json.loads(await response.aread()) or {}
        return
    async for event in httpx2.EventSource(response, max_event_size=None):
        if data := event.data.strip():
            yield None if data == "[DONE]" else json.loads(data)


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


async def refuse_another_server(response: Any) -> None:
    """An httpx response hook. A redirect would carry most kinds of key and header along."""
    if response.has_redirect_location:
        old = response.request.url
        new = old.join(response.headers["location"])
        if (new.scheme, new.netloc) != (old.scheme, old.netloc):
            where = f"{new.scheme}://{new.netloc.decode()}"
            raise ModelError(f"Its server points to {where}. To use that, give it as the base URL.")


HOOKS = {"response": [refuse_another_server, limit_reading]}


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

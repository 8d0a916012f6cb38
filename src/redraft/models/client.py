"""Wraps any adapter once: retries, pacing, a total deadline, prices and usage."""

import asyncio
import functools
import importlib
import itertools
import random
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from redraft.core import limits
from redraft.core.calls import Reply, Request, estimate_tokens, user
from redraft.core.errors import ModelError
from redraft.core.events import Event
from redraft.core.results import Usage
from redraft.core.threads import on_background_loop
from redraft.models.adapter import Adapter, Watch
from redraft.models.pacing import Pacer
from redraft.models.prices import Price

if TYPE_CHECKING:
    from redraft.models.trained.folder import Manifest

_FIRST_WAIT_SECONDS = 0.25
_LONGEST_WAIT_SECONDS = 60
_REASONING = re.compile(r"\A\s*<(think|thinking)>.*?(?:</\1>\s*|\Z)", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Client:
    name: str
    adapter: Adapter
    find_price: Callable[[], Price | None]
    params: Mapping[str, Any] = field(default_factory=dict)
    pacer: Pacer | None = None
    """Set for a server. Only a server's calls are paced, timed and retried."""
    is_embedded: bool = False
    """Whether it is a small chat model in this process, which gives the odds of its words."""
    manifest: "Manifest | None" = None
    """Set for a trained model."""
    template_tokens: int = 3
    """What the model's chat template adds to each request."""
    output_cap: Callable[[Request], int] = Request.output_cap
    sdk: str | None = None
    secrets: Sequence[str] = field(default=(), repr=False)

    @functools.cached_property
    def price(self) -> Price | None:
        return self.find_price()

    def estimate_input_tokens(self, request: Request) -> int:
        return request.estimate_input_tokens() + self.template_tokens

    def usage_of(self, input_tokens: int, output_tokens: int, *, estimated: bool) -> Usage:
        cost = self.price(input_tokens, output_tokens) if self.price else None
        return Usage(1, input_tokens, output_tokens, cost, estimated)

    async def warm_up(self, watch: Watch) -> None:
        """Do now what would hold up the first call. It costs nothing."""
        _ = self.price
        if self.sdk:
            importlib.import_module(self.sdk)
        elif self.is_embedded:
            await self.complete(Request((user("Hello"),), max_tokens=1), watch)

    def repriced(self, usage: Usage) -> Usage:
        """For calls that were made before their price was given."""
        priced = self.usage_of(usage.input_tokens, usage.output_tokens, estimated=usage.estimated)
        return replace(priced, calls=usage.calls)

    async def complete(self, request: Request, watch: Watch) -> Reply:
        if self.params:
            request = replace(request, params={**self.params, **request.params})
        try:
            if self.pacer:
                retrying = self._retry(request, watch.from_any_thread(), self.pacer)
                reply = await on_background_loop(retrying)
            else:
                reply = await self.adapter.complete(request, watch)
            return self._settle(request, reply)
        except ModelError as error:
            error.args = (f"{self.name}: {self.without_secrets(str(error))}",)
            raise

    def _settle(self, request: Request, reply: Reply) -> Reply:
        if reply.usage.calls:
            counts = reply.usage.input_tokens, reply.usage.output_tokens
        else:
            counts = self.estimate_input_tokens(request), estimate_tokens(reply.text)
        usage = self.usage_of(*counts, estimated=not reply.usage.calls)
        if reply.finish_reason == "refused":
            raise ModelError(f"The model declined to answer: {reply.text}", "refused", usage=usage)
        text = reply.text.encode(errors="replace").decode()  # JSON can carry half a surrogate pair
        return replace(reply, text=_REASONING.sub("", text), usage=usage)

    async def _retry(self, request: Request, watch: Watch, pacer: Pacer) -> Reply:
        for attempt in itertools.count(1):
            try:
                return await self._attempt(request, watch, pacer)
            except ModelError as error:
                if error.cause not in ("busy", "transient"):
                    raise
                if attempt >= limits.CALL_ATTEMPTS.value:
                    error.args = (f"{error} Gave up after attempt {attempt}.",)
                    raise
                backoff = _FIRST_WAIT_SECONDS * 2 ** min(attempt - 1, 8) * random.uniform(0.5, 1.5)
                wait = min(max(error.retry_after or 0, backoff), _LONGEST_WAIT_SECONDS)
                reason = self.without_secrets(str(error))
                watch.on_event(Event("notice", text=f"{reason} Trying again in {wait:.1f} s."))
                await asyncio.sleep(wait)
        raise AssertionError("unreachable")

    async def _attempt(self, request: Request, watch: Watch, pacer: Pacer) -> Reply:
        expected_tokens = request.estimate_input_tokens()
        async with pacer.turn(expected_tokens):
            try:
                # An SDK's time-out is for each read, so a server that drips bytes would outlast it.
                async with asyncio.timeout(limits.CALL_SECONDS.value):
                    reply = await self.adapter.complete(request, watch)
            except TimeoutError:
                raise ModelError(f"No reply within {limits.CALL_SECONDS}.", "transient") from None
        if reply.usage.calls:
            pacer.tokens.correct(reply.usage.tokens - expected_tokens)
        return reply

    def without_secrets(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "[hidden]")
        return text

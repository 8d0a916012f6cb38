"""Wraps any model once: retries, pacing, a total deadline, prices and usage."""

import asyncio
import contextlib
import functools
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from redraft.core import limits
from redraft.core.calls import (
    BYTES_PER_TOKEN,
    Reply,
    Request,
    StreamListener,
    estimate_tokens,
    text_of,
)
from redraft.core.errors import ModelError, ReplyTooLongError
from redraft.core.events import Event
from redraft.core.model import Model, Profile
from redraft.core.results import Usage
from redraft.core.secrets import hidden
from redraft.core.threads import call_user, on_background_loop
from redraft.formats.replies import without_reasoning
from redraft.models import fitting
from redraft.models.pacing import Pacer
from redraft.models.prices import Price
from redraft.models.profiles import without_quirks
from redraft.models.refusals import Lessons, changes

_FIRST_WAIT_SECONDS = 0.25
_LONGEST_BACKOFF_SECONDS = 12
_LONGEST_WAIT_SECONDS = 60
_MOST_TOKENS = 10**10
_RATE_LIMIT_SECONDS = 75  # such limits are by the minute


@dataclass(frozen=True, eq=False)
class Client:
    name: str
    model: Model
    profile: Profile
    find_price: Callable[[], Price | None]
    pacer: Pacer
    params: Mapping[str, Any] = field(default_factory=dict)
    secrets: Sequence[str] = field(default=(), repr=False)
    on_workers: Model | None = None
    """The same model on a cluster, which then takes the calls."""
    fallback: "Client | None" = None
    """Takes over a call that this model fails."""
    reasoning_effort: str | None = None
    learnt: Lessons = field(default_factory=Lessons, repr=False)
    _told: set[str] = field(default_factory=set, repr=False)

    @functools.cached_property
    def price(self) -> Price | None:
        return self.find_price()

    def estimate_input_tokens(self, request: Request) -> int:
        return request.estimate_input_tokens() + self.profile.template_tokens

    def usage_of(self, input_tokens: int, output_tokens: int, *, estimated: bool) -> Usage:
        cost = self.price(input_tokens, output_tokens) if self.price else None
        return Usage(1, input_tokens, output_tokens, cost, estimated)

    async def warm_up(self, listener: StreamListener) -> None:
        """Do now what would hold up the first call. It costs nothing."""
        _ = self.price
        if prepare := getattr(self.model, "warm_up", None):
            await prepare(listener)

    def repriced(self, usage: Usage) -> Usage:
        """For calls that were made before their price was given."""
        priced = self.usage_of(usage.input_tokens, usage.output_tokens, estimated=usage.estimated)
        return replace(priced, calls=usage.calls)

    async def count_input_tokens(self, request: Request) -> int | None:
        """The exact number, from a model that can tell at no cost."""
        count = getattr(self.on_workers or self.model, "count_tokens", None)
        relayed = replace(request, listener=request.listener.from_any_thread())
        with self._naming_errors():
            return await count(self.as_sent(relayed)) if count else None

    async def complete(self, request: Request) -> Reply:
        request = replace(request, listener=request.listener.from_any_thread())
        sent = self._fitted(request)
        with self._naming_errors():
            is_remote = self.profile.is_remote
            work = on_background_loop(self._retry(sent)) if is_remote else self.send(sent)
            reply = self.settled(sent, await work)
        self._tell_of_changes(request, sent)
        return reply

    def as_sent(self, request: Request) -> Request:
        return self.learnt.applied_to(self._fitted(request))

    def _tell_of_changes(self, asked: Request, fitted: Request) -> None:
        """Once each."""
        sent = self.learnt.applied_to(fitted)
        asked = replace(asked, reasoning_effort=asked.reasoning_effort or self.reasoning_effort)
        warnings = list(changes(asked, sent, fitted.params))
        if fitted.schema and not sent.schema:
            warnings.append(
                "refuses a schema, so only the prompt states it. Replies are still checked."
            )
        for notice in (notice for notice in warnings if notice not in self._told):
            self._told.add(notice)
            asked.listener.on_event(Event("warning", text=f"{self.name} {notice}"))

    def _fitted(self, request: Request) -> Request:
        if self.reasoning_effort and not request.reasoning_effort:
            request = replace(request, reasoning_effort=self.reasoning_effort)
        fields = getattr(self.model, "openai_fields", None)
        request = fitting.fitted(request, self.profile, fields)
        return replace(request, params={**self.params, **request.params})

    @contextlib.contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            error.args = (f"{self.name}: {self.without_secrets(str(error))}",)
            raise

    async def send(self, request: Request) -> Reply:
        """One attempt. Whatever goes wrong in the model is a ModelError."""
        try:
            reply = await call_user((self.on_workers or self.model).complete, request)
        except ModelError as error:
            if not _is_too_long(error):
                raise
            return self._too_long(request)
        except Exception as error:
            raise ModelError(f"{type(error).__name__}: {error}") from error
        if not (isinstance(reply, Reply) and isinstance(reply.text, str)):
            raise ModelError(f"It returned {reply!r:.60}; complete() must return a Reply of text.")
        size = len(reply.text.encode(errors="replace")) + len(str(reply.tool_calls or ""))
        return reply if size <= limits.INPUT_BYTES.value else self._too_long(request)

    def _too_long(self, request: Request) -> Reply:
        """None of it is kept. It is charged as the longest that could have been."""
        counts = self.estimate_input_tokens(request), limits.INPUT_BYTES.value // BYTES_PER_TOKEN
        return Reply("", "too-long", Usage(1, *counts, estimated=True))

    def settled(self, request: Request, reply: Reply) -> Reply:
        stated = (reply.usage.tokens, reply.cached_tokens, reply.cache_write_tokens)
        if (most := max(stated)) > _MOST_TOKENS:
            raise ModelError(f"Its server reports {most:,} tokens for one call, which cannot be.")
        if is_reported := bool(reply.usage.calls or reply.usage.tokens):
            counts = reply.usage.input_tokens, reply.usage.output_tokens
        else:
            counts = self.estimate_input_tokens(request), estimate_tokens(reply.text)
        usage = self.usage_of(*counts, estimated=not is_reported or reply.usage.estimated)
        if self.price and (reply.cached_tokens or reply.cache_write_tokens):
            cost = self.price(*counts, reply.cached_tokens, reply.cache_write_tokens)
            usage = replace(usage, cost_usd=cost)
        if usage.cost_usd is None and reply.usage.cost_usd is not None:
            usage = replace(usage, cost_usd=reply.usage.cost_usd)
        if reply.finish_reason == "refused":
            raise ModelError(f"The model declined to answer: {reply.text}", "refused", usage=usage)
        text = reply.text.encode(errors="replace").decode()  # JSON can carry half a surrogate pair
        answer = without_reasoning(text, map(text_of, request.messages))
        if text.strip() and not (answer.strip() or reply.tool_calls):
            reply = replace(reply, finish_reason="length")  # it was all reasoning
        reply = replace(reply, text=answer, usage=usage)
        return without_quirks(reply, request, self.profile)

    async def _retry(self, request: Request) -> Reply:
        billed, waited = Usage(), 0.0  # an attempt that ended badly is paid for too
        attempt = 1
        while True:
            try:
                reply = await self._adapt(request)
            except ModelError as error:
                billed += error.usage or Usage()
                if billed.calls:
                    error.usage = self.repriced(billed)
                if error.cause not in ("busy", "transient"):
                    raise
                is_rate_limit = error.status == 429 and not limits.CALL_ATTEMPTS.is_set
                is_patient = is_rate_limit and waited < _RATE_LIMIT_SECONDS
                if attempt >= limits.CALL_ATTEMPTS.value and not is_patient:
                    error.args = (f"{error} Gave up after attempt {attempt}.",)
                    raise
                backoff = min(
                    _FIRST_WAIT_SECONDS * 2 ** min(attempt - 1, 8), _LONGEST_BACKOFF_SECONDS
                )
                backoff *= random.uniform(0.5, 1.5)
                wait = min(max(error.retry_after or 0, backoff), _LONGEST_WAIT_SECONDS)
                notice = f"{self.without_secrets(str(error))} Trying again in {wait:.1f} s."
                request.listener.on_event(Event("notice", text=notice))
                await asyncio.sleep(wait)
                waited += wait
                attempt += 1
            else:
                return replace(reply, usage=reply.usage + billed) if billed.calls else reply

    async def _adapt(self, request: Request) -> Reply:
        """Tries again without what the server refuses. Only a change that helped is remembered."""
        lessons, billed, is_lowered = self.learnt.copy(), Usage(), False
        while True:
            try:
                reply = await self._attempt(sent := lessons.applied_to(request))
            except ModelError as error:
                billed += error.usage or Usage()
                is_refused = error.cause in ("request", "context")
                if is_refused and not is_lowered and (room := lessons.room_named(error, sent)):
                    request, is_lowered = replace(request, max_tokens=room), True
                elif not lessons.learn(error, request, sent):
                    error.usage = billed if billed.calls else None
                    raise
            else:
                self.learnt.take(lessons)
                return replace(reply, usage=reply.usage + billed) if billed.calls else reply

    async def _attempt(self, request: Request) -> Reply:
        expected_tokens = request.estimate_input_tokens()
        async with self.pacer.turn(expected_tokens):
            try:
                # An SDK's time-out is for each read, so a server that drips bytes would outlast it.
                async with asyncio.timeout(limits.CALL_SECONDS.value):
                    reply = await self.send(request)
            except TimeoutError:
                raise ModelError(f"No reply within {limits.CALL_SECONDS}.", "transient") from None
        if reply.usage.calls and reply.usage.tokens <= _MOST_TOKENS:
            self.pacer.tokens.correct(reply.usage.tokens - expected_tokens)
        return reply

    def without_secrets(self, text: str) -> str:
        return hidden(text, self.secrets)


def _is_too_long(error: BaseException | None) -> bool:
    """An SDK may have wrapped it."""
    return bool(error and (isinstance(error, ReplyTooLongError) or _is_too_long(error.__context__)))

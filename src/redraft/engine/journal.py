"""A run's one door to the outside. What is recorded is returned; the rest is paid for and recorded.

A key is a place in the run and a hash of the request, so running a strategy again over the same
journal retraces its steps. That is how a run resumes, and how evaluation arms share calls.
"""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, MutableMapping
from dataclasses import dataclass, replace

from redraft.core.calls import Reply, Request, fingerprint
from redraft.core.errors import ModelError
from redraft.core.events import Event
from redraft.core.feedback import Feedback
from redraft.core.results import Usage
from redraft.engine.budget import Budget, JobCapError
from redraft.models.adapter import Watch
from redraft.models.client import Client
from redraft.store.records import Entry
from redraft.store.runs import Store

PERSON = "person"


@dataclass(frozen=True)
class Commons:
    """What a run shares with the other runs of its job."""

    cap: Budget | None = None
    calls: MutableMapping[str, Entry] | None = None
    """Calls that any of them made for the same row."""


def verdict_entry(place: str, text: str, feedback: Feedback) -> Entry:
    return Entry(verdict_key(place, text), "verdict", feedback.critic, {}, feedback.to_dict())


def verdict_key(place: str, text: str) -> str:
    return f"verdict/{place}/{fingerprint(text)}"


class Journal:
    def __init__(
        self,
        name: str,
        store: Store | None,
        budget: Budget,
        commons: Commons,
    ) -> None:
        recorded = store.entries(name) if store else []
        # A job bears the calls that its own stopping lost. Charged to a row, they would use up its
        # budget, and its answer would depend on when someone pressed Ctrl-C.
        kept = (entry for entry in recorded if entry.kind != "lost" or commons.cap is None)
        self._entries = {entry.key: entry for entry in kept}
        self.is_resumed = bool(self._entries)
        self.round = 0
        self._name = name
        self._store = store
        self._budget = budget
        self._cap = commons.cap or Budget()
        self._shared = commons.calls
        budget.spent = sum((entry.usage for entry in self._entries.values()), Usage())

    @property
    def usage(self) -> Usage:
        return self._budget.spent

    def tokens_until(self, last_round: int) -> int:
        return sum(each.usage.tokens for each in self._entries.values() if each.round <= last_round)

    def recorded_verdict(self, place: str, text: str) -> Feedback | None:
        entry = self._entries.get(verdict_key(place, text))
        return Feedback.from_dict(entry.outcome) if entry else None

    def record_verdict(self, place: str, text: str, feedback: Feedback) -> None:
        self._record(verdict_entry(place, text, feedback))

    def recorded_draft(self, place: str, number: int) -> Entry | None:
        """A round has one such call, so it is known even if another release worded its request.

        Otherwise a person could approve one draft, and be given another.
        """
        for key, entry in self._entries.items() if self.is_resumed else ():
            if entry.round == number and entry.kind != "lost" and key.startswith(f"{place}/"):
                return entry
        return None

    async def draft_call(self, place: str, model: Client, request: Request, watch: Watch) -> Reply:
        if entry := self.recorded_draft(place, self.round):
            return Reply(**entry.outcome, usage=entry.usage)
        return await self.call(place, model, request, watch)

    async def call(self, place: str, model: Client, request: Request, watch: Watch) -> Reply:
        key = f"{place}/{fingerprint([model.name, request.to_dict()])}"
        if key not in self._entries:
            if self._cap.closed:
                raise JobCapError
            async with _reserving(self._budget, model, request) as allowed:
                if borrowed := self._borrow(key, allowed):
                    self._record(replace(borrowed, kind="shared"))
                else:
                    await self._pay(key, model, allowed, watch)
            watch.on_event(Event("call", text=model.name, usage=self._entries[key].usage))
        entry = self._entries[key]
        return Reply(**entry.outcome, usage=entry.usage)

    def _borrow(self, key: str, request: Request) -> Entry | None:
        """Another run's reply to this request, if this run's own budget would have led to it."""
        entry = self._shared.get(key) if self._shared else None
        if entry is None or entry.request.get("max_tokens") == request.max_tokens:
            return entry
        fits = request.max_tokens is None or entry.usage.output_tokens <= request.max_tokens
        return entry if fits and entry.outcome["finish_reason"] != "length" else None

    async def _pay(self, key: str, model: Client, request: Request, watch: Watch) -> None:
        async with _reserving(self._cap, model, request) as sent:

            def record_loss(reason: str, usage: Usage) -> None:
                lost_key = f"{key}-{secrets.token_hex(4)}"
                outcome = {"text": "", "finish_reason": reason}
                self._record(Entry(lost_key, "lost", model.name, sent.to_dict(), outcome, usage))

            try:
                reply = await model.complete(sent, watch)
            except asyncio.CancelledError:
                reserved = model.estimate_input_tokens(sent), sent.max_tokens or 0
                record_loss("cancelled", model.usage_of(*reserved, estimated=True))
                raise
            except ModelError as error:
                if error.usage:
                    record_loss(error.cause, error.usage)
                raise
            if (
                reply.cut_off
                and sent is not request
                and sent.output_cap() < model.output_cap(request)
            ):
                # The job's cap cut it short. Under a higher cap the row deserves a whole reply.
                record_loss("length", reply.usage)
                raise JobCapError
            outcome = {k: v for k, v in vars(reply).items() if k != "usage" and v is not None}
            entry = Entry(key, "call", model.name, sent.to_dict(), outcome, reply.usage)
            self._record(entry)
            if self._shared is not None:
                self._shared.setdefault(key, entry)

    def _record(self, entry: Entry) -> None:
        self._entries[entry.key] = entry = replace(entry, round=self.round)
        self._budget.spent += entry.usage
        if entry.kind != "shared":
            self._cap.spent += entry.usage
        if self._store:
            self._store.record(self._name, entry)


@contextlib.asynccontextmanager
async def _reserving(budget: Budget, model: Client, request: Request) -> AsyncIterator[Request]:
    """The request as `budget` allows it."""
    if not budget.is_limited:
        yield request
        return
    input_tokens = model.estimate_input_tokens(request)
    async with budget.reserve(model, input_tokens, model.output_cap(request)) as cap:
        yield replace(request, max_tokens=cap)

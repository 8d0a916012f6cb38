"""Every call and verdict of a run. A recorded one is returned; a new one is made and recorded.

A key is a place in the run and a hash of the request, so running a strategy again over the same
journal retraces its steps. That is how a run resumes, and how evaluation arms share calls.
"""

import asyncio
import secrets
from collections.abc import MutableMapping
from dataclasses import dataclass, replace

from redraft.core.calls import Reply, Request, fingerprint
from redraft.core.errors import ModelError
from redraft.core.events import Event
from redraft.core.feedback import Feedback, without_none
from redraft.core.results import Usage
from redraft.engine import early_stop, tracing
from redraft.engine.budget import Budget, JobCapError
from redraft.models.client import Client
from redraft.store import restarts, verdict_keys
from redraft.store.records import Entry
from redraft.store.runs import Store
from redraft.store.writer import Write, committed


@dataclass(frozen=True)
class JobResources:
    """What a run shares with the other runs of its job."""

    cap: Budget | None = None
    calls: MutableMapping[str, Entry] | None = None
    """Calls that any of them made for the same row."""


class Journal:
    def __init__(
        self, name: str, store: Store | None, budget: Budget, shared: JobResources
    ) -> None:
        self._name = name
        self._store = store
        self._budget = budget
        self._cap = shared.cap or Budget()
        self._shared = shared.calls
        self._writes: list[Write] = []
        # Calls that a shutdown cancelled count against the job's budget. Counted against a row's,
        # they would make its answer depend on when someone pressed Ctrl-C.
        recorded = store.entries(name) if store else []
        kept = (entry for entry in recorded if entry.kind != "lost" or shared.cap is None)
        self._entries = {entry.key: entry for entry in kept}
        self.restart, self.earlier_feedback = restarts.latest_restart(recorded)
        self.earlier_drafts = self.restart.earlier if self.restart else ()
        self.round = self.first_round = len(self.earlier_drafts)
        budget.spent = sum((entry.usage for entry in self._entries.values()), Usage())

    @property
    def usage(self) -> Usage:
        return self._budget.spent

    @property
    def usage_by_model(self) -> dict[str, Usage]:
        totals: dict[str, Usage] = {}
        for entry in self._entries.values():
            if entry.usage.calls:
                totals[entry.source] = totals.get(entry.source, Usage()) + entry.usage
        return totals

    @property
    def cached_tokens(self) -> int:
        return sum(entry.outcome.get("cached_tokens", 0) for entry in self._entries.values())

    @property
    def runtime(self) -> str | None:
        names = {entry.outcome.get("runtime") for entry in self._entries.values()}
        return " and ".join(sorted(filter(None, names))) or None

    @property
    def has_review(self) -> bool:
        return any(entry.source == "human" for entry in self._entries.values())

    def is_approved(self, text: str) -> bool:
        review = self.recorded_verdict(verdict_keys.person_place(self.first_round), text)
        return bool(review and review.verdict == "pass")

    def tokens_until(self, last_round: int) -> int:
        return sum(
            entry.usage.tokens for entry in self._entries.values() if entry.round <= last_round
        )

    def include(self, write: Write) -> None:
        """Have `save` wait for this write too."""
        if write not in self._writes:
            self._writes.append(write)

    async def save(self) -> None:
        """Wait until all that was recorded is in the store. Raises StoreError."""
        writes = list(self._writes)
        await committed(writes)
        self._writes = [write for write in self._writes if write not in writes]

    def recorded_verdict(self, place: str, text: str) -> Feedback | None:
        entry = self._entries.get(verdict_keys.verdict_key(place, text))
        return Feedback.from_dict(entry.outcome) if entry else None

    def record_verdict(self, place: str, text: str, feedback: Feedback) -> None:
        self._record(verdict_keys.verdict_entry(place, text, feedback))

    def record_call(self, place: str, model: Client, request: Request, reply: Reply) -> None:
        """One that was made before the run began."""
        self._record(_call_entry(_key(place, model, request), model, request, reply))

    async def call(self, place: str, model: Client, request: Request) -> Reply:
        spare = model.fallback
        if not spare:
            return await self._call(place, model, request)
        if _key(place, spare, request) not in self._entries:
            try:
                return await self._call(place, model, request)
            except ModelError as error:
                notice = f"{error} Falling back to {spare.name}."
                request.listener.on_event(Event("notice", text=notice))
                request.listener.on_event(Event("warning", text=notice))  # also for a log
        return await self._call(place, spare, request)

    async def _call(self, place: str, model: Client, request: Request) -> Reply:
        key = _key(place, model, request)
        if key not in self._entries:
            await self.save()  # nothing more is paid for while the store is failing
            if self._cap.closed:
                raise JobCapError
            async with self._budget.reserve(model, request) as allowed:
                if borrowed := self._borrow(key, allowed):
                    self._record(replace(borrowed, kind="shared"))
                else:
                    await self._pay(key, model, allowed)
            usage = self._entries[key].usage
            request.listener.on_event(Event("call", text=model.name, usage=usage))
        return _reply(self._entries[key])

    def _borrow(self, key: str, request: Request) -> Entry | None:
        """Another run's reply to this request, if this run's own budget would have led to it."""
        entry = None if self._shared is None else self._shared.get(key)
        if entry is None or entry.request.get("max_tokens") == request.max_tokens:
            return entry
        fits = request.max_tokens is None or entry.usage.output_tokens <= request.max_tokens
        return entry if fits and entry.outcome["finish_reason"] != "length" else None

    async def _pay(self, key: str, model: Client, request: Request) -> None:
        async with self._cap.reserve(model, request) as sent:

            def record_loss(reason: str, usage: Usage) -> None:
                lost_key = f"{key}-{secrets.token_hex(4)}"
                outcome = {"text": "", "finish_reason": reason}
                self._record(Entry(lost_key, "lost", model.name, sent.to_dict(), outcome, usage))

            try:
                with tracing.call_span(model, sent, self.round) as report:
                    report(reply := await early_stop.complete(model, tracing.noting_retries(sent)))
            except asyncio.CancelledError:
                reserved = model.estimate_input_tokens(sent), sent.max_tokens or 0
                record_loss("cancelled", model.usage_of(*reserved, estimated=True))
                raise
            except ModelError as error:
                if error.usage:
                    record_loss(error.cause, error.usage)
                else:
                    failure = {"text": str(error), "finish_reason": error.cause}
                    self._record(
                        Entry(f"{key}-failed", "failed", model.name, sent.to_dict(), failure)
                    )
                raise
            is_capped = reply.cut_off and sent is not request
            if is_capped and sent.output_cap() < model.profile.output_cap(request):
                # The job's cap cut it short. Under a higher cap the row deserves a whole reply.
                record_loss("length", reply.usage)
                raise JobCapError
            entry = _call_entry(key, model, sent, reply)
            self._record(entry)
            if self._shared is not None:
                self._shared.setdefault(key, entry)

    def _record(self, entry: Entry) -> None:
        self._entries[entry.key] = entry = replace(entry, round=self.round)
        self._budget.spent += entry.usage
        if entry.kind != "shared":
            self._cap.spent += entry.usage
        if self._store:
            self.include(self._store.record(self._name, entry))


def _key(place: str, model: Client, request: Request) -> str:
    return f"{place}/{fingerprint([model.name, request.to_dict()])}"


def _call_entry(key: str, model: Client, request: Request, reply: Reply) -> Entry:
    """With the reply as the store and `export` have it."""
    outcome = without_none(
        text=reply.text,
        finish_reason=reply.finish_reason,
        odds=reply.probabilities,
        tool_calls=reply.tool_calls,
        runtime=reply.runtime,
        reasoning=reply.reasoning,
        stop_sequence=reply.stop_sequence,
        cached_tokens=reply.cached_tokens or None,
        cache_write_tokens=reply.cache_write_tokens or None,
    )
    return Entry(key, "call", model.name, request.to_dict(), outcome, reply.usage)


def _reply(entry: Entry) -> Reply:
    outcome = entry.outcome
    optional = outcome.get("odds"), outcome.get("tool_calls")
    reply = Reply(outcome["text"], outcome["finish_reason"], entry.usage, *optional, entry.source)
    others = ("reasoning", "stop_sequence", "cached_tokens", "cache_write_tokens")
    return replace(reply, **{name: outcome[name] for name in others if name in outcome})

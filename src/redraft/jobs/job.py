"""One job: its identity in the store, its cap, and the faults that stop it."""

import contextlib
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator, Mapping, MutableMapping
from dataclasses import dataclass, field
from typing import Any

from redraft.core.calls import fingerprint
from redraft.core.errors import InputError, ModelError, StrategyError
from redraft.core.events import Listener
from redraft.core.results import Run, Usage
from redraft.core.settings import require_number
from redraft.engine.budget import Budget, JobCapError
from redraft.engine.execution import Context
from redraft.engine.journal import JobResources
from redraft.engine.plan import Plan
from redraft.engine.rechecking import still_holds
from redraft.jobs.caps import spending, try_lock
from redraft.jobs.identity import Identity
from redraft.recipe.recipe import Recipe
from redraft.store import jobs
from redraft.store.records import Entry, Membership, RunInput
from redraft.store.runs import Store
from redraft.store.writer import Write, committed

_STOPS_THE_JOB = ("auth", "quota", "unknown-model", "cluster")
_ONE_ROWS_FAULT = ("context", "refused", "other")
_MOST_FAILURES_IN_A_ROW = 25
_SAVE_SECONDS = 1
_REPLAYED = (
    "This job began on {}. What it has done so far is replayed from the store, and not measured "
    "or paid for again. Add --fresh to start over."
)
_AS_BEGUN = (
    "The built-in task or the default model has changed since this job began, and the job keeps "
    "what it began with. Add --fresh to start over with today's."
)


@dataclass(frozen=True)
class JobSettings:
    total_tokens: int | None = None
    total_usd: float | None = None
    fresh: bool = False

    def __post_init__(self) -> None:
        require_number("total_tokens", self.total_tokens, 0, whole=True)
        require_number("total_usd", self.total_usd, 0)


@dataclass
class Job:
    id: str
    recipe: Recipe
    store: Store | None
    cap: Budget
    notices: list[str]
    on_event: Listener | None = None
    stopped_by: str | None = None
    """The fault that stopped the job, if one did."""
    finished: Counter[str] = field(default_factory=Counter)
    """Rows by how they ended, counted at once and not when their turn in the output comes."""
    summary: Mapping[str, Any] | None = None
    """Its figures, which are stored when it ends."""
    _seen: Counter[str] = field(default_factory=Counter)
    _failures: int = 0
    _saved_at: float = 0

    @property
    def usage(self) -> Usage:
        return self.cap.spent

    def row_id(self, start: RunInput) -> str:
        """Follows a row's content, so that adding or editing one row costs nothing for the rest."""
        try:
            content = fingerprint([self.id, start.to_dict()])
        except (TypeError, ValueError, RecursionError):
            raise InputError("The row holds a value that is not text, a number or JSON.") from None
        self._seen[content] += 1
        return fingerprint([content, self._seen[content]])[:16]

    def recorded_calls(self, row_id: str) -> dict[str, Entry]:
        """Those of every run on this row, for further runs on it to share."""
        if not (store := self.store):
            return {}
        entries = (entry for run in store.in_row(row_id) for entry in store.entries(run))
        return {entry.key: entry for entry in entries if entry.kind == "call"}

    async def run(
        self,
        run_id: str,
        start: RunInput,
        plan: Plan | None = None,
        *,
        membership: Membership | None = None,
        shared: MutableMapping[str, Entry] | None = None,
    ) -> Run:
        """Never raises for one row's fault: that is a run with the status `error`."""
        earlier = self.store.result(run_id) if self.store else None
        try:
            if self.store and earlier and earlier.has_ended:
                plan = plan or self.recipe.plan(start)
                if await still_holds(earlier, plan, self.store):
                    self._failures = 0
                    return self.recipe.with_value(earlier)
        except InputError as error:
            return bad_row(error)
        if self.cap.closed:
            skipped = Run("", "skipped", "exact", "budget")
            return earlier if earlier and earlier.status == "waiting" else skipped
        context = Context(
            run_id,
            self.store,
            self.on_event,
            shared=JobResources(self.cap, shared),
            membership=membership or Membership(self.id),
        )
        try:
            run = await self.recipe.run(start, context, plan)
        except InputError as error:
            return bad_row(error)
        except (ModelError, StrategyError) as error:
            if isinstance(error, ModelError):
                self.note_failure(error)
            assert error.run
            return error.run
        self._failures = 0
        self.cap.closed |= run.status == "skipped"
        return run

    def note_failure(self, error: ModelError) -> None:
        self._failures += error.cause not in _ONE_ROWS_FAULT
        if error.cause in _STOPS_THE_JOB:
            self.stopped_by = str(error)
        elif self._failures >= _MOST_FAILURES_IN_A_ROW:
            self.stopped_by = f"{self._failures} runs in a row failed. The last: {error}"
        self.cap.closed |= self.stopped_by is not None

    def save_row(self, number: int, run: Run, *, arm: str = "", note: str | None = None) -> None:
        """For the viewer, which lists a job's rows as its output has them."""
        if not self.store:
            return
        jobs.save_row(self.store, self.id, number, arm, run, note or run.error)
        if time.monotonic() > self._saved_at + _SAVE_SECONDS:
            self.save()

    def save(self, **columns: object) -> list[Write]:
        self._saved_at, spent = time.monotonic(), self.usage.to_dict()
        return [jobs.update_job(self.store, self.id, spent=spent, **columns)] if self.store else []


def bad_row(error: InputError) -> Run:
    return Run("", "error", "exact", "error", error=str(error))


@contextlib.asynccontextmanager
async def open_job(
    identity: Identity, recipe: Recipe, store: Store | None, settings: JobSettings
) -> AsyncIterator[Job]:
    if settings.total_usd is not None:
        recipe.require_prices("--total-usd")
    recipe.require_store(store)
    key = identity.key(recipe, None if settings.fresh else store)
    with contextlib.ExitStack() as stack:
        if identity.name and not try_lock(key, stack):
            raise InputError(
                f"Another process is running this job ({identity.title}). Wait, or stop it."
            )
        cap = Budget(settings.total_tokens, settings.total_usd, when_spent=JobCapError)
        if store is None:
            yield Job(secrets.token_hex(8), recipe, store, cap, [])
            return
        earlier = None if settings.fresh else jobs.latest_job(store, key)
        if earlier and not identity.is_outdated(recipe, earlier, store):
            job_id, began = earlier.id, time.strftime("%Y-%m-%d", time.localtime(earlier.created))
            notices = [_REPLAYED.format(began)]
            if (resumed := identity.resumed(recipe, earlier)) is not recipe:
                recipe, notices = resumed, [*notices, _AS_BEGUN]
        else:
            notices = [] if earlier or settings.fresh else identity.changes(recipe, store)
            job_id = jobs.create_job(
                store, key, identity.kind, identity.title, identity.settings(recipe)
            )
        job, has_ended = Job(job_id, recipe, store, cap, notices), False
        async with spending(store, job_id, cap, recipe):
            limits = {"total_tokens": cap.tokens, "total_usd": cap.usd}
            begun = job.save(owner=store.owner, has_ended=False, **limits)
            await committed([jobs.clear_rows(store, job_id), *begun])
            try:
                yield job
                has_ended = True
            finally:
                summary = {"summary": job.summary} if job.summary else {}
                await committed(job.save(owner=None, has_ended=has_ended, **summary))

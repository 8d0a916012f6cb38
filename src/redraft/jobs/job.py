"""One job: its identity in the store, its cap, and the faults that stop it."""

import contextlib
import secrets
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, MutableMapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from redraft.core.calls import fingerprint
from redraft.core.errors import InputError, ModelError
from redraft.core.events import Listener
from redraft.core.results import Run, Usage
from redraft.engine.budget import Budget, JobCapError
from redraft.engine.execution import Context
from redraft.engine.journal import Commons
from redraft.engine.plan import Plan
from redraft.recipe.recipe import Recipe
from redraft.recipe.settings import require_number, require_unchanged
from redraft.store import jobs
from redraft.store.records import Entry, Membership, Start
from redraft.store.runs import Store

_STOPS_THE_JOB = ("auth", "quota", "unknown-model", "cluster")
_ONE_ROWS_FAULT = ("context", "refused", "other")
_MOST_FAILURES_IN_A_ROW = 25


@dataclass(frozen=True)
class JobSettings:
    total_tokens: int | None = None
    total_usd: float | None = None
    fresh: bool = False

    def __post_init__(self) -> None:
        require_number("total_tokens", self.total_tokens, 0, whole=True)
        require_number("total_usd", self.total_usd, 0)


@dataclass(frozen=True)
class Identity:
    kind: str
    title: str
    key: object
    """What makes a later job the same one. None for a job that is never resumed."""
    settings: Mapping[str, Any]
    """What must not have changed when it goes on."""


@dataclass
class Job:
    id: str
    recipe: Recipe
    store: Store | None
    cap: Budget
    on_event: Listener | None = None
    stopped_by: str | None = None
    """The fault that stopped the job, if one did."""
    finished: Counter[str] = field(default_factory=Counter)
    """Rows by how they ended, counted at once and not when their turn in the output comes."""
    _seen: Counter[str] = field(default_factory=Counter)
    _failures: int = 0

    @property
    def usage(self) -> Usage:
        return self.cap.spent

    def row_id(self, start: Start) -> str:
        """Follows a row's content, so that adding or editing one row costs nothing for the rest."""
        try:
            content = fingerprint([self.id, vars(start)])
        except (TypeError, ValueError, RecursionError):
            raise InputError("The row holds a value that is not text, a number or JSON.") from None
        self._seen[content] += 1
        return fingerprint([content, self._seen[content]])[:16]

    async def run(
        self,
        run_id: str,
        start: Start,
        plan: Plan | None = None,
        *,
        membership: Membership | None = None,
        shared: MutableMapping[str, Entry] | None = None,
    ) -> Run:
        """Never raises for one row's fault: that is a run with the status `error`."""
        stored = self.store.get(run_id) if self.store else None
        earlier = stored.result if stored else None
        if (
            earlier
            and earlier.status in ("passed", "failed", "unverified")
            and earlier.stop_reason != "interrupted"
        ):
            self._failures = 0
            parse = self.recipe.panel.parse
            return replace(earlier, value=parse(earlier.text or "")) if parse else earlier
        if self.cap.closed:
            return (
                earlier
                if earlier and earlier.status == "waiting"
                else Run("", "skipped", "exact", "budget")
            )
        context = Context(
            run_id,
            self.store,
            self.on_event,
            commons=Commons(self.cap, shared),
            membership=membership or Membership(self.id),
        )
        try:
            run = await self.recipe.run(start, context, plan)
        except InputError as error:
            return bad_row(error)
        except ModelError as error:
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
            self.stopped_by = f"{self._failures} rows in a row failed. The last: {error}"
        self.cap.closed |= self.stopped_by is not None

    def save_summary(self, summary: Mapping[str, Any]) -> None:
        if self.store:
            jobs.save_summary(self.store, self.id, summary)


def bad_row(error: InputError) -> Run:
    return Run("", "error", "exact", "error", error=str(error))


@contextlib.contextmanager
def open_job(
    identity: Identity, recipe: Recipe, store: Store | None, settings: JobSettings
) -> Iterator[Job]:
    from filelock import FileLock, Timeout

    if settings.total_usd is not None:
        recipe.require_prices("--total-usd")
    recipe.require_store(store)
    key = fingerprint([identity.kind, identity.key or secrets.token_hex()])
    with contextlib.ExitStack() as stack:
        if identity.key:
            try:  # the system drops this lock when its holder dies, however that happens
                lock = Path(tempfile.gettempdir(), f"redraft-{key}.lock")
                stack.enter_context(FileLock(lock, blocking=False, thread_local=False))
            except Timeout:
                raise InputError(
                    f"Another process is running this job ({identity.title}). Wait, or stop it."
                ) from None
        cap = Budget(settings.total_tokens, settings.total_usd, when_spent=JobCapError)
        if store is None:
            job_id = secrets.token_hex(8)
        elif not settings.fresh and (earlier := jobs.latest_job(store, key)):
            since = "this job began. Change it back, or add --fresh to start over."
            require_unchanged(identity.settings, earlier.settings, since)
            job_id, cap.spent = earlier.id, jobs.spent_by(store, earlier.id)
            if settings.total_usd is not None and cap.spent.calls and cap.spent.cost_usd is None:
                cap.spent = recipe.drafter.repriced(cap.spent)
        else:
            job_id = jobs.create_job(store, key, identity.kind, identity.title, identity.settings)
        yield Job(job_id, recipe, store, cap)

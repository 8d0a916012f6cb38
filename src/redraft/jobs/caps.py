"""A job's total cap holds for all who spend under it: the job, and reviews of its rows."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

from redraft.core.events import Listener
from redraft.core.results import Run, Usage
from redraft.engine.budget import Budget, JobCapError
from redraft.engine.execution import Context
from redraft.engine.journal import JobResources
from redraft.engine.listening import until
from redraft.recipe.recipe import Recipe
from redraft.store import jobs
from redraft.store.records import RunInput
from redraft.store.runs import Store
from redraft.store.writer import committed


def try_lock(name: str | Path, stack: contextlib.ExitStack) -> bool:
    """The system drops this lock when its holder dies, however that happens."""
    from filelock import FileLock, Timeout

    file = name if isinstance(name, Path) else Path(tempfile.gettempdir(), f"redraft-{name}.lock")
    try:
        stack.enter_context(FileLock(file, blocking=False, thread_local=False))
    except Timeout:
        return False
    return True


@contextlib.asynccontextmanager
async def spending(
    store: Store, job_id: str, cap: Budget, recipe: Recipe, listener: Listener | None = None
) -> AsyncIterator[None]:
    """Tell `cap` what the job has spent. Under a limit, one process spends at a time."""
    with contextlib.ExitStack() as stack:
        if cap.is_limited:
            notice = "Another process is spending under this job's cap. Waiting for it."
            await until(lambda: try_lock(job_id, stack), listener, notice)
        cap.spent = jobs.spent_by(store, job_id)
        if cap.usd is not None and cap.spent.calls and cap.spent.cost_usd is None:
            cap.spent = recipe.roles.drafter.repriced(cap.spent)
        yield


async def run_under_its_cap(recipe: Recipe, start: RunInput, context: Context) -> Run:
    """Begin a run, or go on with one that may be a row of a job."""
    stored = (store := context.store) and store.get(context.run_id)
    if not (store and stored and (job := jobs.find_job(store, stored.job))):
        return await recipe.run(start, context)
    cap = Budget(job.total_tokens, job.total_usd, when_spent=JobCapError)
    async with spending(store, job.id, cap, recipe, context.on_event):
        try:
            return await recipe.run(start, replace(context, shared=JobResources(cap)))
        finally:
            spent = jobs.spent_by(store, job.id).to_dict()
            await committed([jobs.update_job(store, job.id, spent=spent)])


class RowGate:
    """Starts a row only while the cap has room for it to end, beside the rows under way.

    The dearest row so far is the estimate. Until there is one, rows go singly.
    """

    def __init__(self, cap: Budget) -> None:
        self._cap = cap
        self._dearest: float | None = None
        self._under_way = 0
        self._changed = asyncio.Condition()

    @contextlib.asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._changed:
            await self._changed.wait_for(self._has_room)
            self._under_way += 1
        try:
            yield
        finally:
            self._under_way -= 1
            async with self._changed:
                self._changed.notify_all()

    def note(self, row: Usage) -> None:
        if row.tokens:
            self._dearest = max(self._dearest or 0, self._share(row))

    def _has_room(self) -> bool:
        if not (self._cap.is_limited and self._under_way):
            return True
        needed = 2 if self._dearest is None else self._dearest * (self._under_way + 1)
        return self._share(self._cap.spent) + needed <= 1

    def _share(self, usage: Usage) -> float:
        parts = (usage.tokens, self._cap.tokens), (usage.cost_usd or 0, self._cap.usd)
        return max((spent / limit for spent, limit in parts if limit), default=0)

"""Runs rows under variants of a task or of its judge, as one job."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from redraft.core.calls import Reply, Request, fingerprint
from redraft.core.errors import RedraftError
from redraft.core.results import Run
from redraft.engine.budget import Budget, JobCapError
from redraft.engine.journal import JobResources, Journal
from redraft.engine.plan import Plan
from redraft.jobs.job import Job
from redraft.jobs.order import in_order
from redraft.learning.rows import Prepared
from redraft.store.records import Entry, Membership
from redraft.strategies.simple import direct
from redraft.tasks.task import Example


class Variant(Protocol):
    """One way to run the rows. Its repr tells it from others."""

    def applied_to(self, plan: Plan) -> Plan: ...


@dataclass(frozen=True)
class Guidance:
    """All that learning may change in a task."""

    lessons: tuple[str, ...] = ()
    examples: tuple[Example, ...] = ()

    def applied_to(self, plan: Plan) -> Plan:
        return replace(plan, lessons=self.lessons, examples=self.examples)


@dataclass
class Trials:
    job: Job
    errors: dict[int, str] = field(default_factory=dict)
    """By row number."""
    _rows: dict[int, tuple[str, dict[str, Entry]]] = field(default_factory=dict)

    async def run(
        self, rows: Sequence[Prepared], guidance: Variant, stage: str, *, refined: bool
    ) -> list[Run]:
        """Without `refined`, each run is one draft. Raises an error if the job has had to stop."""
        job, runs = self.job, list[Run]()
        work = functools.partial(self._attempt, guidance=guidance, stage=stage, refined=refined)
        await in_order(rows, work, lambda _, run: runs.append(run), job.recipe.settings.concurrency)
        if job.stopped_by:
            raise RedraftError(f"{job.stopped_by}\nNothing was written. Running it again goes on.")
        if any(run.status == "skipped" for run in runs):
            raise JobCapError
        self.errors |= {r.number: run.error for r, run in zip(rows, runs, strict=True) if run.error}
        return runs

    async def ask_teacher(self, request: Request) -> Reply:
        job = self.job
        journal = Journal(f"{job.id}/teacher", job.store, Budget(), JobResources(job.cap))
        seeded = replace(request, seed=job.recipe.settings.seed)
        try:
            return await journal.call("teach", job.recipe.roles.critic, seeded)
        finally:
            await journal.save()

    async def _attempt(self, row: Prepared, guidance: Variant, stage: str, refined: bool) -> Run:
        job, plan = self.job, guidance.applied_to(row.plan)
        if row.number not in self._rows:
            row_id = job.row_id(row.start)
            self._rows[row.number] = row_id, job.recorded_calls(row_id)
        row_id, calls = self._rows[row.number]
        run = await job.run(
            fingerprint([row_id, repr(guidance), refined])[:16],
            row.start,
            plan if refined else replace(plan, strategy=direct, escalation=()),
            membership=Membership(job.id, row_id, stage),
            shared=calls,
        )
        job.finished[stage] += 1
        return run

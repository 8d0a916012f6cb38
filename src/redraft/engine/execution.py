"""Plays a strategy to its end, whatever ends it, and makes the result."""

import asyncio
from dataclasses import dataclass, field, replace

from redraft.core.candidates import Candidate
from redraft.core.critic import human
from redraft.core.errors import BudgetSpentError, RedraftError, StoreError
from redraft.core.events import Event, Listener
from redraft.core.feedback import fail
from redraft.core.parts import TEXT, Parts
from redraft.core.results import Draft, Run, Status, StopReason
from redraft.engine import tracing
from redraft.engine.budget import Budget, JobCapError
from redraft.engine.drafts import DraftLog
from redraft.engine.journal import JobResources, Journal
from redraft.engine.listening import EventSender
from redraft.engine.plan import Plan
from redraft.engine.run import ActiveRun, Strategy
from redraft.store.records import Membership
from redraft.store.restarts import Restart
from redraft.store.runs import Store
from redraft.store.writer import Write

_PROGRESS_SECONDS = 1
_NO_DRAFT = {
    "budget": "The budget is too small for a first draft. Raise it.",
    "deadline": "The deadline came before the first draft. Allow more time.",
}


@dataclass(frozen=True)
class Context:
    """Where a run is kept, who follows it, and what it shares."""

    run_id: str
    store: Store | None = None
    on_event: Listener | None = None
    stream: bool = False
    shared: JobResources = field(default_factory=JobResources)
    membership: Membership = field(default_factory=Membership)
    stops_early: bool = False
    """Whether a streamed draft is ended once it has broken a rule."""


async def execute(plan: Plan, strategy: Strategy, context: Context, begun: Write | None) -> Run:
    """Raises a RedraftError that holds the run so far. A cancelled run is stored first.

    `begun` is the write that puts the run in the store.
    """
    with tracing.run_span(context.run_id) as report:
        run, failure = await _play(plan, strategy, context, begun)
        report(run)
        if failure:
            raise failure
    return run


async def _play(
    plan: Plan, strategy: Strategy, context: Context, begun: Write | None
) -> tuple[Run, BaseException | None]:
    store, run_id = context.store, context.run_id
    budget = Budget(plan.settings.budget_tokens, plan.settings.budget_usd)
    journal = Journal(run_id, store, budget, context.shared)
    if begun:
        journal.include(begun)
    if restart := journal.restart:
        plan = _restarted(plan.with_reviewers_feedback(journal.earlier_feedback), restart)
    emit = EventSender(run_id, context.on_event)
    log = DraftLog(plan, journal, context.on_event and emit)
    active = ActiveRun(plan, journal, log, stream=context.stream, stops_early=context.stops_early)
    for notice in plan.notices:
        emit(Event("warning", text=notice))
    failure: BaseException | None = None
    capped = False
    reason: StopReason
    saving = store and asyncio.create_task(_keep_saving(store, run_id, journal, log))
    try:
        async with asyncio.timeout(plan.settings.deadline):
            text = restart.text if restart and restart.submitted_by_reviewer else None
            reason = await active._play_to_the_end(strategy, text)
    except TimeoutError:
        reason = "deadline"
    except BudgetSpentError as error:
        reason, capped = "budget", isinstance(error, JobCapError)
    except RedraftError as error:
        reason, failure = "error", error
    except (asyncio.CancelledError, KeyboardInterrupt) as error:
        reason, failure = "interrupted", error
    finally:
        if saving:
            saving.cancel()

    run = _result(active, log.drafts, journal, run_id, reason)
    if capped:
        run = replace(run, status="skipped", error=None)
    try:
        if store:
            journal.include(store.finish(_failed(run, failure) if reason == "error" else run))
            await journal.save()
    except StoreError as error:
        failure = failure or error
    if isinstance(failure, RedraftError):
        run = failure.run = _failed(run, failure)
    emit(Event("finished", run=run))
    await emit.drain()
    return run, failure


def _restarted(plan: Plan, restart: Restart) -> Plan:
    if restart.has_reviewer and all(critic.basis != "person" for critic in plan.critics):
        plan = replace(plan, critics=(*plan.critics, human()))
    if restart.submitted_by_reviewer:
        return plan
    rounds = max(plan.rounds - len(restart.earlier), min(plan.rounds, 1))
    return replace(plan, draft=Parts.of(restart.text), rounds=rounds)


async def _keep_saving(store: Store, run_id: str, journal: Journal, log: DraftLog) -> None:
    """For the viewer. A quick run ends before it has written any."""
    saved: list[Draft] = []
    while True:
        await asyncio.sleep(_PROGRESS_SECONDS)
        if (drafts := [*journal.earlier_drafts, *(draft.draft for draft in log.drafts)]) != saved:
            journal.include(store.save_progress(run_id, saved := drafts))


def _failed(run: Run, failure: BaseException | None) -> Run:
    return replace(run, status="error", stop_reason="error", error=str(failure))


def _result(
    active: ActiveRun, drafts: list[Candidate], journal: Journal, run_id: str, reason: StopReason
) -> Run:
    earlier, first = journal.earlier_drafts, journal.first_round
    if not drafts:
        status: Status = "interrupted" if reason == "interrupted" else "error"
        error = _NO_DRAFT.get(reason)
        return Run(
            run_id, status, "exact", reason, drafts=earlier, usage=journal.usage, error=error
        )
    leaders = [active.choose(drafts[: end + 1]) for end in range(len(drafts))]
    index = len(drafts) - 1 if reason == "waiting" else leaders[-1]
    if active.objection:
        objection = replace(fail("objection", active.objection), critic="objection")
        drafts[index] = replace(drafts[index], remarks=(*drafts[index].remarks, objection))
    chosen, parse = drafts[index], active.plan.parse
    text = chosen.parts.texts[TEXT] if chosen.calls_tools else chosen.text
    pages = {
        quotation.source: quotation.page
        for feedback in chosen.feedback
        for quotation in reversed(feedback.evidence)
    }
    return Run(
        run_id,
        chosen.status,
        chosen.basis,
        reason,
        text=text,
        answer=(chosen.calls_tools and text) or chosen.answer or chosen.text,
        tool_calls=chosen.parts.tool_calls,
        withheld=active.plan.withholds(chosen),
        **(vars(active.improvement) if active.improvement else {}),
        max_tokens_saved=active.max_tokens_saved,
        best=first + index,
        sources=tuple(replace(use, page=pages.get(use.number)) for use in active.plan.source_uses),
        drafts=(*earlier, *(candidate.draft for candidate in drafts)),
        usage=journal.usage,
        _trail=[
            (first + at, drafts[at].answer or drafts[at].text, journal.tokens_until(first + number))
            for number, at in enumerate(leaders)
        ],
        runtime=journal.runtime,
        _usage_by_model=journal.usage_by_model,
        value=parse(text) if parse and not (chosen.defect or chosen.calls_tools) else None,
    )

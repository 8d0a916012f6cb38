"""Plays a strategy to its end, whatever ends it, and makes the result."""

import asyncio
import logging
from dataclasses import dataclass, field, replace

from redraft.core.errors import BudgetSpentError, ModelError, RedraftError, StoreError
from redraft.core.events import Event, Listener
from redraft.core.results import Run, StopReason
from redraft.engine.budget import Budget, JobCapError
from redraft.engine.candidates import Candidate
from redraft.engine.journal import Commons, Journal
from redraft.engine.plan import Plan
from redraft.engine.run import ActiveRun, ToolCalledError
from redraft.engine.strategies import STRATEGIES
from redraft.store.records import Membership
from redraft.store.runs import Store

_NO_DRAFT = {
    "budget": "The budget is too small for a first draft. Raise it.",
    "deadline": "The deadline came before the first draft. Allow more time.",
    "interrupted": "Interrupted before the first draft.",
}


@dataclass(frozen=True)
class Context:
    """Where a run is kept, who follows it, and what it shares."""

    run_id: str
    store: Store | None = None
    on_event: Listener | None = None
    stream: bool = False
    commons: Commons = field(default_factory=Commons)
    membership: Membership = field(default_factory=Membership)

    def emit(self, event: Event) -> None:
        try:
            if self.on_event:
                self.on_event(replace(event, run_id=self.run_id))
        except Exception:  # a broken progress display must not cost a paid-for answer
            logging.getLogger("redraft").exception("on_event failed; the run goes on")


async def execute(plan: Plan, context: Context) -> Run:
    """Raises ModelError or StoreError with the run so far; a cancelled run is stored first."""
    store, run_id = context.store, context.run_id
    journal = Journal(run_id, store, Budget(plan.budget_tokens, plan.budget_usd), context.commons)
    active = ActiveRun(plan, journal, context.on_event and context.emit, stream=context.stream)
    failure: BaseException | None = None
    capped, tool_reply = False, None
    reason: StopReason
    try:
        async with asyncio.timeout(plan.deadline):
            reason = await STRATEGIES[plan.strategy].play(active)
    except ToolCalledError as called:
        reason, tool_reply = "tool-call", called.reply
    except TimeoutError:
        reason = "deadline"
    except BudgetSpentError as error:
        reason, capped = "budget", isinstance(error, JobCapError)
    except (ModelError, StoreError) as error:
        reason, failure = "error", error
    except (asyncio.CancelledError, KeyboardInterrupt) as error:
        reason, failure = "interrupted", error

    run = _result(plan, active.drafts, journal, run_id, reason)
    if tool_reply and not active.drafts:
        text, calls = tool_reply.text, tool_reply.tool_calls
        run = replace(run, status="unverified", text=text, answer=text, _tool_calls=calls)
    if capped:
        run = replace(run, status="skipped", error=None)
    try:
        if store:
            store.finish(run if reason != "error" else _failed(run, failure))
    except StoreError as error:
        failure = failure or error
    if isinstance(failure, RedraftError):
        run = failure.run = _failed(run, failure)
    context.emit(Event("finished", run=run))
    if failure:
        raise failure
    return run


def _failed(run: Run, failure: BaseException | None) -> Run:
    return replace(run, status="error", stop_reason="error", error=str(failure))


def _result(
    plan: Plan, drafts: list[Candidate], journal: Journal, run_id: str, reason: StopReason
) -> Run:
    if not drafts:
        return Run(
            run_id, "error", "exact", reason, usage=journal.usage, error=_NO_DRAFT.get(reason)
        )
    leaders = [STRATEGIES[plan.strategy].choose(drafts[: end + 1]) for end in range(len(drafts))]
    index = len(drafts) - 1 if reason == "waiting" else leaders[-1]
    chosen = drafts[index]
    return Run(
        run_id,
        chosen.status,
        chosen.basis,
        reason,
        text=chosen.text,
        answer=chosen.answer or chosen.text,
        best=index,
        drafts=tuple(candidate.draft for candidate in drafts),
        usage=journal.usage,
        _trail=[
            (leader, drafts[leader].answer or drafts[leader].text, journal.tokens_until(number))
            for number, leader in enumerate(leaders)
        ],
        value=plan.parse(chosen.text) if plan.parse and not chosen.defect else None,
    )

"""The strategies from the papers. Each says why it stopped."""

from collections import Counter
from collections.abc import Sequence

from redraft.core.candidates import Candidate
from redraft.core.results import StopReason
from redraft.engine.run import LONGEST_HISTORY, ActiveRun


async def direct(run: ActiveRun) -> StopReason:
    """One draft, which the critics judge."""
    await run.draft()
    return run.reason_to_stop() or "rounds"


async def refine(run: ActiveRun) -> StopReason:
    """Self-Refine: revise from feedback, with the earlier drafts, scores and feedback in view."""
    run.tries_again = True
    await run.draft()
    while not (reason := run.reason_to_stop()):
        if run.latest.is_repeat:
            return "repeat"
        if run.stalled:
            return "stall"
        await run.revise(history=LONGEST_HISTORY)
    return reason


async def resample(run: ActiveRun) -> StopReason:
    """Best of N: draw fresh drafts until one passes."""
    run.tries_again = True
    await run.draft()
    while not (reason := run.reason_to_stop()):
        await run.draft()
    return reason


async def vote(run: ActiveRun) -> StopReason:
    """Draw every draft that the rounds allow, for the commonest answer to win."""
    run.choose = _commonest
    if run.plan.draft is not None and not run.drafts:
        await run.draft()
        if reason := run.reason_to_stop():  # a user's draft with no fault is never outvoted
            return reason
    while run.rounds_left > 0:
        await run.draft()
        if run.latest.status == "waiting":
            return "waiting"
    return "rounds"


def _commonest(candidates: Sequence[Candidate]) -> int:
    """The draft with the commonest answer among those that pass, or among all if none does."""
    drafts = dict(enumerate(candidates))
    voters = (
        {i: draft for i, draft in drafts.items() if draft.status == "passed"}
        or {i: draft for i, draft in drafts.items() if draft.answer and not draft.defect}
        or drafts
    )
    votes = Counter(draft.normalised_answer for draft in voters.values())
    return max(voters, key=lambda i: (votes[voters[i].normalised_answer], voters[i].rank))

"""How to spend a run's calls. Each strategy says why it stopped.

A strategy does no I/O and reads no clock: a budget or deadline ends it from outside.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from redraft.core.results import StopReason
from redraft.engine.candidates import Candidate, best, best_agreed, commonest, is_settled
from redraft.engine.run import LONGEST_HISTORY, ActiveRun


async def direct(run: ActiveRun) -> StopReason:
    """One draft, which the critics judge."""
    await run.draft()
    return run.reason_to_stop() or "rounds"


async def refine(run: ActiveRun) -> StopReason:
    """Self-Refine: revise from feedback, with the earlier drafts and their feedback in view."""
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
    await run.draft()
    while not (reason := run.reason_to_stop()):
        await run.draft()
    return reason


async def vote(run: ActiveRun) -> StopReason:
    """Draw every draft that the rounds allow, for the commonest answer to win."""
    while run.rounds_left > 0:
        await run.draft()
        if run.latest.status == "waiting":
            return "waiting"
    return "rounds"


async def auto(run: ActiveRun) -> StopReason:
    """Make the smallest change that could work, and go wide when going deep does not pay."""
    if not run.needs_agreement:
        await run.draft()
    elif reason := await _poll(run):
        return reason
    began_again = False
    while not (reason := run.reason_to_stop()):
        stuck = run.latest.is_repeat or run.stalled
        if stuck and began_again:
            return "repeat" if run.latest.is_repeat else "stall"
        began_again, was_revised = False, run.is_revision_recorded
        if not was_revised and (await run.mend() or await run.patch()):
            continue
        began_again = stuck
        if not was_revised and (stuck or run.latest.is_rambling or run.rewriting_has_failed):
            await run.draft(mended=True)
        else:
            await run.revise(mended=True)
    return reason


async def _poll(run: ActiveRun) -> StopReason | None:
    """Draw answers until they agree, and buy an opinion of the winner alone.

    Gives no reason to stop if that opinion is a finding to revise for.
    """
    await run.draft(opinions=False)
    await run.work_out()
    while run.rounds_left > 0 and not is_settled(run.drafts):
        await run.draft(opinions=False)
    if not is_settled(run.drafts):
        await run.consult(best_agreed(run.drafts))
        return "rounds"
    await run.consult(len(run.drafts) - 1)
    return None if run.latest.findings else "confident"


@dataclass(frozen=True)
class Strategy:
    play: Callable[[ActiveRun], Awaitable[StopReason]]
    choose: Callable[[Sequence[Candidate]], int] = best


STRATEGIES = {
    "auto": Strategy(auto, choose=best_agreed),
    "refine": Strategy(refine),
    "resample": Strategy(resample),
    "vote": Strategy(vote, choose=commonest),
    "direct": Strategy(direct),
}

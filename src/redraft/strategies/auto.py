"""`auto`: make the cheapest change that could work, and start afresh when revising does not pay."""

from redraft.core.results import StopReason
from redraft.engine.run import ActiveRun
from redraft.strategies import agreement


async def auto(run: ActiveRun) -> StopReason:
    run.choose = agreement.best_supported
    if not agreement.is_best_evidence(run):
        run.tries_again = True
        await run.draft()
        return await repair(run)
    if not (reason := await agreement.poll(run)):
        if run.reviser.mends_wrong_results:  # two samples that agree are no sign of being stuck
            await run.revise(tidy=True)
        reason = await repair(run)
    await agreement.judge_winner(run)
    return reason


async def repair(run: ActiveRun) -> StopReason:
    was_stuck = False
    while not (reason := run.reason_to_stop()):
        is_stuck = run.latest.is_repeat or run.stalled
        if is_stuck and was_stuck:
            return "repeat" if run.latest.is_repeat else "stall"
        was_stuck = is_stuck
        if await run.apply_fixes():
            continue
        if not (is_stuck or _has_revising_failed(run)):
            await run.revise(tidy=True)
        elif run.origin:  # a user's draft is never abandoned, nor are the fixes that it has had
            await run.revise(draft=run.best, tidy=True)
        else:
            await run.draft(tidy=True)
    return reason


def _has_revising_failed(run: ActiveRun) -> bool:
    is_wrong_result = any(finding.remedy == "afresh" for finding in run.latest.findings)
    if is_wrong_result and not (run.reviser.mends_wrong_results or run.origin):
        return True
    futile = [draft for draft in run.drafts if draft.is_futile]
    return len(futile) >= run.reviser.patience or any(draft.is_repeat for draft in futile)

"""`improve`: go on after a pass, and keep the best draft unless another is shown to be better."""

import difflib
from dataclasses import replace

from redraft.core.candidates import Candidate, best
from redraft.core.errors import BudgetSpentError, ModelError
from redraft.core.results import Challenge, Improvement, StopReason
from redraft.engine.run import ActiveRun
from redraft.formats.logs import shortened
from redraft.strategies.auto import auto, repair
from redraft.strategies.improve.by_judge import ByJudge
from redraft.strategies.improve.by_measure import ByMeasure

Contest = ByJudge | ByMeasure

_PATIENCE = 3
_LOSSES_SHOWN = 4
_SHOWN_CHARACTERS = 1200
_TRIED = "These attempts on it lost, so do not repeat them."
_ANOTHER_WAY = "Take a different approach from all of those."


async def improve(run: ActiveRun) -> StopReason:
    if any(each.basis == "person" for each in run.plan.critics):
        return await auto(run)  # a person says for themselves what would be better
    contest = ByMeasure.of(run) or ByJudge(run)
    run.improvement, run.choose = Improvement(), best
    await run.draft()
    first = run.drafts[0]
    if run.latest.defect or not run.latest.is_cleared:
        reason = await repair(run)
        if run.best.defect or not run.best.is_cleared:
            return reason
    winners, repairs = [run.best], len(run.drafts) + first.number
    run.choose = lambda drafts: max(
        (each.number for each in winners if each.number < len(drafts)),
        default=best(drafts[:repairs]),
    )
    if winners[0].number != first.number:
        run.improvement = Improvement(True, improvements=("It now passes its checks.",))
    failure = None
    try:
        reason = await _hold_contests(run, contest, winners)
    except (BudgetSpentError, ModelError) as error:  # measuring needs neither
        failure = error
    if not await contest.confirm(first, winners[-1]) and winners[0].number == first.number:
        del winners[1:]
    if failure:
        raise failure
    return reason


async def _hold_contests(run: ActiveRun, contest: Contest, winners: list[Candidate]) -> StopReason:
    if run.rounds_left > 0:
        winners[0] = run.settle(winners[0], await contest.begin(winners[0]))
    losers: list[Candidate] = []
    while run.rounds_left > 0:
        held = winners[-1]
        aim = "\n\n".join(filter(None, [_tried(losers, held), contest.aim(held)]))
        challenger = await run.challenge(held, aim, may_cut=contest.may_cut(held))
        outcome = await _outcome(run, contest, held, challenger)
        challenger = run.settle(run.latest, outcome)
        if outcome.won:
            winners.append(challenger)
            losers.clear()
            assert run.improvement
            lines = (*run.improvement.improvements, outcome.reason)
            run.improvement = replace(run.improvement, improved=True, improvements=lines)
        else:
            losers.append(challenger)
        if len(losers) >= (run.plan.settings.patience or _PATIENCE):
            return "plateau"
    return "rounds"


async def _outcome(run: ActiveRun, contest: Contest, held: Candidate, new: Candidate) -> Challenge:
    """The cheapest test that it could fail comes first."""
    if new.calls_tools:
        return Challenge(False, "It calls a tool in place of an answer.")
    if not new.findings and any(new.parts == each.parts for each in run.drafts[:-1]):
        return Challenge(False, "It is the same as an earlier draft.")
    if new.findings or not new.passes_exact_checks:
        return _failed_a_check(new)
    outcome = await contest.compare(held, new)
    if not outcome.won:
        return outcome
    await run.judge(new)
    is_worse = not run.latest.is_cleared or (held.status == "passed" != run.latest.status)
    return replace(_failed_a_check(run.latest), value=outcome.value) if is_worse else outcome


def _failed_a_check(draft: Candidate) -> Challenge:
    faults = (
        str(found) for each in draft.feedback if each.verdict != "pass" for found in each.findings
    )
    return Challenge(False, shortened("\n".join(dict.fromkeys(faults)), 2 * _SHOWN_CHARACTERS))


def _tried(losers: list[Candidate], held: Candidate) -> str:
    """Each as its changes, which cost less to show than a long draft."""
    said = []
    for each in losers[-_LOSSES_SHOWN:]:
        lines = difflib.unified_diff(held.text.splitlines(), each.text.splitlines(), n=0)
        changes = "\n".join(line for line in list(lines)[2:] if not line.startswith("@@"))
        shown = shortened(min(changes, each.text, key=len), _SHOWN_CHARACTERS) or "(no change)"
        said.append(f"Attempt:\n{shown}\nWhy it lost: {each.challenge and each.challenge.reason}")
    return "\n\n".join([_TRIED, *said, *[_ANOTHER_WAY] * (len(losers) > 1)]) if losers else ""

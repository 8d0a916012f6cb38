"""`improve`: go on after a pass, and keep the best draft unless another is shown to be better."""

import difflib
from dataclasses import replace

from redraft.core.candidates import Candidate, best
from redraft.core.errors import BudgetSpentError, ModelError
from redraft.core.feedback import unmet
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
_LUCK = "Its seeming gain did not hold in fresh measurements."
_ANOTHER_WAY = "Take a different approach from all of those."


async def improve(run: ActiveRun) -> StopReason:
    if any(critic.basis == "person" for critic in run.plan.critics):
        return await auto(run)  # a person says for themselves what would be better
    contest = ByMeasure.of(run) or ByJudge(run)
    run.improvement, run.choose = Improvement(), best
    await run.draft()
    if run.latest.defect or not run.latest.is_cleared:
        reason = await repair(run)
        if run.best.defect or not run.best.is_cleared:
            return reason
    title = _Title(run, contest)
    try:
        reason = await _hold_contests(run, contest, title)
    except (BudgetSpentError, ModelError):
        await title.confirm()  # measuring needs neither
        raise
    await title.confirm()
    return reason


class _Title:
    """The drafts that have been the best, and what the run says that they gained."""

    def __init__(self, run: ActiveRun, contest: Contest) -> None:
        self._run, self._contest, self._first = run, contest, run.drafts[0]
        self.holders = [run.best]
        self._confirmed: Candidate | None = None
        repairs = run.latest.number + 1
        run.choose = lambda drafts: max(
            (draft.number for draft in self.holders if draft.number < len(drafts)),
            default=best(drafts[:repairs]),
        )
        if run.best.number != self._first.number:
            run.improvement = Improvement(True, improvements=("It now passes its checks.",))
        self._at_first = run.improvement

    async def pass_to(self, winner: Candidate) -> bool:
        run, improvement = self._run, self._run.improvement
        assert improvement and winner.challenge
        # A deadline would leave no time for that at the end.
        if run.plan.settings.deadline and isinstance(self._contest, ByMeasure):
            if not await self._is_shown(self._contest, winner):
                return False
        else:
            lines = (*improvement.improvements, winner.challenge.reason)
            run.improvement = replace(improvement, improved=True, improvements=lines)
        self.holders.append(winner)
        return True

    async def confirm(self) -> None:
        contest, winner = self._contest, self.holders[-1]
        if not isinstance(contest, ByMeasure) or winner is self._confirmed:
            return
        is_due = winner.number != self._first.number or contest.baseline is not None
        if is_due and not await self._is_shown(contest, winner):
            del self.holders[1:]
            self._run.improvement = self._at_first

    async def _is_shown(self, contest: ByMeasure, winner: Candidate) -> bool:
        gain, summary = await contest.confirm(self._first, winner)
        if gain:
            self._run.improvement, self._confirmed = Improvement(True, gain, (), (summary,)), winner
        elif not self._first.is_cleared:  # it need only be better than the repaired draft
            self._run.improvement = self._at_first
            return True
        elif winner.challenge and winner.number != self.holders[0].number:
            self._run.settle(
                winner, replace(winner.challenge, won=False, reason=f"{_LUCK} {summary}")
            )
        return gain is not None


async def _hold_contests(run: ActiveRun, contest: Contest, title: _Title) -> StopReason:
    if run.rounds_left > 0:
        title.holders[0] = run.settle(title.holders[0], await contest.begin(title.holders[0]))
    losers: list[Candidate] = []
    while run.rounds_left > 0:
        held = title.holders[-1]
        aim = "\n\n".join(filter(None, [_tried(losers, held), contest.aim(held)]))
        challenger = await run.challenge(held, aim, may_cut=contest.may_cut(held))
        outcome = await _outcome(run, contest, held, challenger)
        challenger = run.settle(run.latest, outcome)
        has_won = outcome.won and await title.pass_to(challenger)
        losers = [] if has_won else [*losers, run.latest]
        is_content = sum(bool(draft.objection) for draft in losers) > 1
        if is_content or len(losers) >= (run.plan.settings.patience or _PATIENCE):
            return "plateau"
    return "rounds"


async def _outcome(run: ActiveRun, contest: Contest, held: Candidate, new: Candidate) -> Challenge:
    """The cheapest test that it could fail comes first."""
    if new.objection:
        return Challenge(False, f"The model sees no gain: {new.objection}")
    if new.calls_tools:
        return Challenge(False, "It calls a tool in place of an answer.")
    if not new.findings and any(new.parts == draft.parts for draft in run.drafts[:-1]):
        return Challenge(False, "It is the same as an earlier draft.")
    if new.findings or not new.passes_exact_checks:
        return _failed_a_check(new)
    outcome = await contest.compare(held, new)
    if not outcome.won:
        return outcome
    await run.judge(new)
    is_worse = not run.latest.is_cleared or (run.latest.findings and not held.findings)
    return replace(_failed_a_check(run.latest), value=outcome.value) if is_worse else outcome


def _failed_a_check(draft: Candidate) -> Challenge:
    faults = (str(found) for feedback in unmet(draft.feedback) for found in feedback.findings)
    return Challenge(False, shortened("\n".join(dict.fromkeys(faults)), 2 * _SHOWN_CHARACTERS))


def _tried(losers: list[Candidate], held: Candidate) -> str:
    """Each as its changes, which cost less to show than a long draft."""
    attempts = []
    for draft in losers[-_LOSSES_SHOWN:]:
        lines = difflib.unified_diff(held.text.splitlines(), draft.text.splitlines(), n=0)
        changes = "\n".join(line for line in list(lines)[2:] if not line.startswith("@@"))
        shown = shortened(min(changes, draft.text, key=len), _SHOWN_CHARACTERS) or "(no change)"
        attempts.append(
            f"Attempt:\n{shown}\nWhy it lost: {draft.challenge and draft.challenge.reason}"
        )
    return "\n\n".join([_TRIED, *attempts, *[_ANOTHER_WAY] * (len(losers) > 1)]) if losers else ""

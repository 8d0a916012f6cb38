"""Self-consistency: where nothing can check a short answer, draw answers until two agree."""

from collections import Counter
from collections.abc import Sequence

from redraft.core.candidates import Candidate, best
from redraft.core.results import StopReason
from redraft.engine.run import ActiveRun


def is_best_evidence(run: ActiveRun) -> bool:
    """Whether results can be compared, and no critic knows better than a second sample does."""
    plan, profile = run.plan, run.model.profile
    if plan.draft is not None or run.drafts or plan.rounds == 0 or not profile.is_chat:
        return False
    bases = {critic.basis for critic in plan.critics} - {"exact"}
    if any(critic.traits.votes for critic in plan.critics):
        return "person" not in bases
    judges_itself = plan.judge is run.model and not any(c.traits.model for c in plan.critics)
    is_unchecked = not plan.critics or (bases == {"opinion"} and judges_itself and profile.is_small)
    return plan.answer.extract in ("number", "pattern") and is_unchecked


async def poll(run: ActiveRun) -> StopReason | None:
    """The judge is asked about the winner alone. None if it has a finding to revise for."""
    await run.draft(opinions=False)
    while not _is_seconded(run.drafts):
        if run.rounds_left <= 0:
            return "rounds"
        # An error from running a draft says what to mend, which a fresh sample would not know.
        latest = run.latest
        has_error = latest.findings and not (latest.passes_exact_checks or latest.is_repeat)
        is_run = any(critic.traits.votes for critic in latest.critics)
        await (run.revise() if has_error and is_run else run.draft(opinions=False))
    await run.judge(run.latest)
    return None if run.latest.findings else "confident"


async def judge_winner(run: ActiveRun) -> None:
    """A sample must not win only because the judge has not seen it."""
    judged: set[int] = set()
    while run.best.number not in judged and run.latest.status != "waiting":
        judged.add(run.best.number)
        await run.judge(run.best)


def best_supported(drafts: Sequence[Candidate]) -> int:
    """The best draft. Among equals, the one whose result most of the others have.

    Where a trained critic scores them, the result with the highest sum of scores comes first.
    """
    compared = [draft for draft in drafts if draft.result_key or draft.answer != draft.text]
    if not compared:
        return best(drafts)
    votes = Counter(draft.normalised_answer for draft in compared)
    weights = dict.fromkeys(votes, 0.0)
    for draft in compared:
        weights[draft.normalised_answer] += _weight(draft)

    def standing(index: int) -> tuple[object, ...]:
        draft = drafts[index]
        weight = weights.get(draft.normalised_answer, 0) if _weight(draft) else 0
        return weight, draft.quality, max(votes[draft.normalised_answer], 1), draft.rank

    return max(range(len(drafts)), key=standing)


def _weight(draft: Candidate) -> float:
    is_sound = draft.passes_exact_checks and all(c.traits.model for c in draft.failed_critics)
    return (
        sum(feedback.score for critic, feedback in draft.judged if critic.traits.model) * is_sound
    )


def _is_seconded(drafts: Sequence[Candidate]) -> bool:
    """Whether the latest draft passes its checks so far, with an answer reached twice."""
    *earlier, latest = drafts
    answers = {draft.normalised_answer for draft in earlier if draft.passes_exact_checks}
    is_sound = latest.passes_exact_checks and not latest.failed_critics
    return is_sound and latest.normalised_answer in answers

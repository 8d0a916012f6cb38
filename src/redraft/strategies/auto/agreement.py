"""Self-consistency: where nothing can check a short answer, draw answers until they agree."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from redraft.core.calls import assistant, text_of, user
from redraft.core.results import StopReason
from redraft.engine.candidates import Candidate
from redraft.engine.run import ActiveRun
from redraft.formats.numbers import final_number


def needs_agreement(run: ActiveRun) -> bool:
    """Whether agreement between samples is the best evidence that this run can get.

    That is so for a short answer which nobody checks, or which a small model checks itself.
    """
    plan, model = run.plan, run.drafter.model
    if not plan.has_short_answer or plan.draft is not None or run.drafts or plan.rounds == 0:
        return False
    bases = {critic.basis for critic in plan.critics} - {"exact"}
    judges_itself = plan.judge is model and not any(critic.model for critic in plan.critics)
    is_small = model.profile.prompt_style == "simple"
    return model.profile.is_chat and (
        not plan.critics
        or (plan.is_voted and "person" not in bases)
        or (bases == {"opinion"} and judges_itself and is_small)
    )


def _has_exact_finding(draft: Candidate) -> bool:
    return bool(draft.findings) and not (draft.passes_exact_checks or draft.is_repeat)


def _weight(draft: Candidate) -> float:
    scores = (given.score for critic, given in draft.judged if critic.weighs)
    return sum(scores) if draft.passes_exact_checks else 0


class Agreement:
    def __init__(self, run: ActiveRun) -> None:
        self._run = run
        self._is_voting = False
        self._from_solution: str | None = None  # the draft written from a worked solution
        self._confirmed: str | None = None  # the draft whose answer that solution gives

    async def poll(self) -> StopReason | None:
        """Draw answers until they agree, and ask the judge about the winner alone.

        A trained critic scores every draft, which weighs its vote.
        Gives no reason to stop if the judge has a finding to revise for.
        """
        run = self._run
        self._is_voting = True
        await run.draft(opinions=False)
        if run.plan.is_computed and run.plan.question:
            await self._compare_with_worked_solution()
        while run.rounds_left > 0 and not self._is_settled():
            # An error from running a draft says what to mend, which a fresh sample would not know.
            is_mendable = run.plan.is_voted and _has_exact_finding(run.latest)
            await (run.revise() if is_mendable else run.draft(opinions=False))
        if not self._is_settled():
            await run.judge(run.best)
            return "rounds"
        await run.judge(run.latest)
        self._is_voting = not run.latest.findings
        return None if run.latest.findings else "confident"

    def choose(self, drafts: Sequence[Candidate]) -> int:
        """The best draft. Among equals, the one whose extracted answer most of the others give.

        Where votes are weighed, the answer whose drafts have the highest scores in sum comes first.
        """
        votes = Counter(
            each.normalised_answer for each in drafts if each.result_key or each.answer != each.text
        )

        def weight(draft: Candidate) -> float:
            same = (each for each in drafts if each.normalised_answer == draft.normalised_answer)
            return sum(map(_weight, same)) if self._is_voting and _weight(draft) else 0

        def standing(index: int) -> tuple[object, ...]:
            draft = drafts[index]
            support = max(votes[draft.normalised_answer], 1) + (draft.text == self._confirmed)
            is_from_solution = draft.text == self._from_solution
            return weight(draft), draft.quality, support, is_from_solution, draft.rank

        return max(range(len(drafts)), key=standing)

    def _is_settled(self) -> bool:
        """Whether the latest draft passes its checks so far, with an answer reached twice."""
        *earlier, latest = self._run.drafts
        answers = {each.normalised_answer for each in earlier if each.passes_exact_checks}
        is_seconded = latest.normalised_answer in answers or latest.text == self._confirmed
        return latest.passes_exact_checks and not latest.failed_critics and is_seconded

    async def _compare_with_worked_solution(self) -> None:
        """Have the problem solved in words too, and redraft from that if the answers differ.

        Two samples of a program tend to share their mistake. Words and a program less often do.
        """
        run, plan, drafter = self._run, self._run.plan, self._run.drafter
        question = (*plan.messages[:-1], user(plan.question))
        solution = await run.ask("working", replace(plan.sampling, messages=question))
        if solution.cut_off or (answer := final_number(solution.text)) is None:
            return
        if not (run.latest.passes_exact_checks and run.latest.normalised_answer == answer):
            form = text_of(drafter.first_messages()[-1]).replace(plan.question, "").strip()
            order = user(f"{drafter.prompts.follow_solution} {form}")
            request = replace(plan.sampling, messages=(*question, assistant(solution.text), order))
            reply = await run.write("draft", request, varied=False)
            added = await run.add(drafter.read(reply, None), None, reply, opinions=False)
            self._from_solution = added.text
        if run.latest.normalised_answer == answer:
            self._confirmed = run.latest.text

"""Puts a draft before its critics, cheapest and surest first."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from redraft.core import limits
from redraft.core.calls import Reply, Request
from redraft.core.critic import Case
from redraft.core.errors import BudgetSpentError, ModelError, StoreError
from redraft.core.events import Event, Listener
from redraft.core.feedback import Feedback, Finding, abstain, fail
from redraft.core.threads import gather
from redraft.engine.candidates import Candidate
from redraft.engine.journal import PERSON, Journal
from redraft.engine.plan import Plan
from redraft.models.adapter import Watch
from redraft.tasks.extraction import answer_in


def unjudged(plan: Plan, text: str, *, cut_off: bool) -> Candidate:
    extracted = answer_in(text, plan.answer)
    defect = None
    if _is_oversized(text):
        defect = fail("too-long", f"The answer is past {limits.INPUT_BYTES}.")
    elif cut_off:
        defect = fail("cut-off", "The answer was cut off at the token limit. Write a shorter one.")
    elif not text.strip():
        defect = fail("empty", "The answer is empty.")
    elif extracted is None:
        wanted = f"match {plan.answer.pattern}" if plan.answer.pattern else "end with a number"
        defect = fail("no-answer", f"No final answer was found. The text must {wanted}.")
    defect = defect and replace(defect, critic="complete")
    return Candidate(text, extracted, plan.critics, (None,) * len(plan.critics), defect)


def _is_oversized(text: str) -> bool:
    return len(text.encode()) > limits.INPUT_BYTES.value


@dataclass(frozen=True)
class Judges:
    plan: Plan
    journal: Journal
    emit: Listener

    async def check(
        self, candidate: Candidate, keep: Callable[[Candidate], None], *, opinions: bool = True
    ) -> None:
        """Hand `keep` the candidate after each verdict, so that a stop midway loses none."""

        async def consult(index: int) -> None:
            nonlocal candidate
            feedback = await self._verdict(index, candidate.text)
            verdicts = (*candidate.verdicts[:index], feedback, *candidate.verdicts[index + 1 :])
            candidate = replace(candidate, verdicts=verdicts)
            keep(candidate)
            self.emit(Event("feedback", feedback=feedback))

        def seats(basis: str) -> list[int]:
            seated = enumerate(zip(self.plan.critics, candidate.verdicts, strict=True))
            return [i for i, (critic, said) in seated if critic.basis == basis and not said]

        if _is_oversized(candidate.text):
            return
        for index in seats("exact"):  # in turn, since commands may share files
            await consult(index)
        # Once a draft has failed it will be revised anyway, so nobody's opinion is bought for it.
        for basis in ("opinion", "person") if opinions else ():
            if candidate.status != "failed" and seats(basis):
                self.emit(Event("judging", text=basis))
                await gather(*map(consult, seats(basis)))

    async def _verdict(self, index: int, text: str) -> Feedback:
        critic = self.plan.critics[index]
        place = PERSON if critic.basis == "person" else str(index)
        if recorded := self.journal.recorded_verdict(place, text):
            return recorded
        try:
            plan = replace(self.plan, judge=critic.model) if critic.model else self.plan
            ask = Judges(plan, self.journal, self.emit)
            feedback = await critic.judge(
                Case(text, plan.inputs, plan.messages, ask, plan.wants_reasons)
            )
        except (ModelError, BudgetSpentError, StoreError):
            raise
        except Exception as error:
            feedback = abstain("crashed", f"The critic crashed: {type(error).__name__}: {error}")
        if feedback.verdict == "fail" and not feedback.findings:
            message = f'The check "{critic.name}" failed.'
            feedback = replace(feedback, findings=(Finding(kind="failed", message=message),))
        feedback = replace(feedback, critic=critic.name)
        if feedback.verdict != "pending":
            self.journal.record_verdict(place, text, feedback)
        return feedback

    # These two make a `Judges` the `Ask` that it hands to critics.

    @property
    def gives_odds(self) -> bool:
        return self.plan.judge.is_embedded

    async def __call__(self, request: Request) -> Reply:
        seeded = replace(request, seed=self.plan.sampling.seed)
        return await self.journal.call("critic", self.plan.judge, seeded, Watch(None, self.emit))

"""Puts a draft before its critics, cheapest and surest first."""

import asyncio
import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from redraft.core import limits
from redraft.core.calls import ALL_REASONING, Reply, Request, StreamListener, fingerprint
from redraft.core.critic import Case, Critic
from redraft.core.errors import BudgetSpentError, ModelError, RedraftError, StoreError
from redraft.core.events import Event, Listener
from redraft.core.feedback import Feedback, Finding, abstain, fail
from redraft.core.model import Profile
from redraft.core.secrets import hidden
from redraft.core.threads import gather
from redraft.engine import tracing
from redraft.engine.candidates import STOPPED, Candidate
from redraft.engine.journal import Journal
from redraft.engine.plan import Plan
from redraft.engine.verdict_keys import places_of
from redraft.formats.spans import located
from redraft.models.client import Client
from redraft.tasks.answers import answer_in


def unjudged(plan: Plan, text: str, *, cut_off: bool, stopped: bool = False) -> Candidate:
    extracted = answer_in(text, plan.answer)
    defect = None
    if _is_oversized(text):
        defect = fail("too-long", f"The answer is past {limits.INPUT_BYTES}.")
    elif stopped:
        defect = fail(STOPPED, "It was stopped before its end, since it had broken a rule.")
    elif cut_off and not text.strip():
        defect = fail("cut-off", ALL_REASONING)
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

        calls = _SharedCalls()

        async def consult(index: int) -> None:
            nonlocal candidate
            feedback = await self._verdict(index, candidate, calls)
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
            has_failed = self.plan.critics[index].has_failed
            # Of half a text, only a rule that it has broken already can say anything.
            if not candidate.was_stopped or (has_failed and has_failed(candidate.text)):
                await consult(index)
        # Once a draft has failed it will be revised anyway, so no model or person is asked.
        for basis in ("opinion", "person"):
            due = [index for index in seats(basis) if opinions or self.plan.critics[index].weighs]
            if due and (candidate.status != "failed" or candidate.is_reviewers):
                self.emit(Event("judging", text=basis))
                await gather(*map(consult, due))

    async def _verdict(self, index: int, draft: Candidate, calls: "_SharedCalls") -> Feedback:
        plan, critic, place = self.plan, self.plan.critics[index], self._places[index]
        text = draft.text
        if recorded := self.journal.recorded_verdict(place, text):
            return _with_places(recorded, text)
        ask = _Ask(critic.model or plan.judge, self, calls)
        questions = tuple(dict.fromkeys(q for each in plan.critics for q in each.questions))
        made = (draft.draft.tool_calls or ()) if plan.call_critics else None
        case = Case(
            *(text, plan.inputs, plan.messages, ask, plan.wants_reasons, questions, made),
            *(plan.question, plan.sources, plan.must_cite, plan.original),
        )
        with tracing.critic_span(critic) as report:
            report(feedback := await self._fresh_verdict(critic, case))
        if feedback.verdict != "pending":
            self.journal.record_verdict(place, text, feedback)
        return feedback

    async def _fresh_verdict(self, critic: Critic, case: Case) -> Feedback:
        try:
            feedback = await critic.check(case)
            if feedback.verdict == "pending" and critic.basis != "person":
                feedback = abstain("unreadable", "Only a person's verdict can be pending.")
        except (ModelError, BudgetSpentError, StoreError):
            raise
        except Exception as error:
            feedback = abstain("crashed", f"The critic crashed: {type(error).__name__}: {error}")
        if feedback.verdict == "fail" and not feedback.findings:
            message = f'The check "{critic.name}" failed.'
            feedback = replace(feedback, findings=(Finding(kind="failed", message=message),))
        if critic.version or feedback.verdict == "abstain":  # a user's own code, or a crash
            feedback = _without_secrets(feedback, self.plan.drafter.secrets)
        return _with_places(replace(feedback, critic=critic.name), case.text)

    @functools.cached_property
    def _places(self) -> list[str]:
        return places_of(self.plan.critics, self.journal.first_round)


def _without_secrets(feedback: Feedback, keys: Sequence[str]) -> Feedback:
    findings = [
        replace(each, message=hidden(str(each.message), keys)) for each in feedback.findings
    ]
    return replace(feedback, findings=tuple(findings)) if findings else feedback


def _with_places(feedback: Feedback, text: str) -> Feedback:
    findings = tuple(located(finding, text) for finding in feedback.findings)
    return feedback if findings == feedback.findings else replace(feedback, findings=findings)


class _SharedCalls:
    """Critics that make the same call take turns, so the later find its reply or its failure."""

    def __init__(self) -> None:
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._failures: dict[str, RedraftError] = {}

    async def call(self, journal: Journal, model: Client, request: Request) -> Reply:
        async with self._turns[key := fingerprint([model.name, request.to_dict()])]:
            if key in self._failures:
                raise self._failures[key]
            try:
                return await journal.call("critic", model, request)
            except RedraftError as error:
                self._failures[key] = error
                raise


@dataclass(frozen=True)
class _Ask:
    model: Client
    judges: Judges
    calls: _SharedCalls

    @property
    def profile(self) -> Profile:
        return self.model.profile

    async def __call__(self, request: Request) -> Reply:
        judges = self.judges
        listener = StreamListener(None, judges.emit)
        request = replace(request, seed=judges.plan.sampling.seed, listener=listener)
        return await self.calls.call(judges.journal, self.model, request)

"""Puts a draft before its critics, cheapest and surest first."""

import asyncio
import functools
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from redraft.core import limits
from redraft.core.calls import Reply, Request, StreamListener, fingerprint
from redraft.core.candidates import Candidate
from redraft.core.critic import Ask, Case, Critic
from redraft.core.errors import (
    BudgetSpentError,
    ModelError,
    RedraftError,
    StoreError,
    TooManyCallsError,
)
from redraft.core.events import Event, Listener
from redraft.core.feedback import Feedback, Finding, abstain
from redraft.core.parts import Parts
from redraft.core.secrets import hidden
from redraft.core.threads import gather
from redraft.engine import tracing
from redraft.engine.investigating import investigate
from redraft.engine.journal import Journal
from redraft.engine.plan import Plan
from redraft.formats.spans import located
from redraft.models.client import Client
from redraft.store.verdict_keys import places_of


def is_oversized(text: str) -> bool:
    return len(text.encode()) > limits.INPUT_BYTES.value


class _CallsOnOneDraft:
    """Critics that make the same call take turns, so the later find its reply or its failure."""

    def __init__(self) -> None:
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._failures: dict[str, RedraftError] = {}

    async def call(self, journal: Journal, model: Client, request: Request) -> Reply:
        key = fingerprint([model.name, request.to_dict()])
        if key not in self._turns and len(self._turns) >= limits.ROUND_CALLS.value:
            raise TooManyCallsError
        async with self._turns[key]:
            if key in self._failures:
                raise self._failures[key]
            try:
                return await journal.call("critic", model, request)
            except RedraftError as error:
                self._failures[key] = error
                raise


@dataclass(frozen=True)
class Judges:
    plan: Plan
    journal: Journal
    emit: Listener

    async def check(
        self, candidate: Candidate, keep: Callable[[Candidate], None], *, opinions: bool = True
    ) -> None:
        """Hand `keep` the candidate after each verdict, so that a stop midway loses none."""
        critics, calls = candidate.critics, _CallsOnOneDraft()
        places = places_of(critics, self.journal.first_round)
        case = self.case(candidate.parts, critics, self.ask(calls=calls))
        earlier = candidate.parent.findings if candidate.parent else ()
        case = replace(case, is_dictated=any(finding.fix == case.text for finding in earlier))

        # A new verdict on an earlier draft would lead the run away from what a person has seen.
        has_review = self.journal.has_review
        is_approved = has_review and self.journal.is_approved(candidate.text)
        may_change = is_approved or not has_review

        async def consult(index: int) -> None:
            nonlocal candidate
            critic, model = critics[index], critics[index].traits.model
            asking = replace(case, ask=self.ask(model, calls)) if model else case
            # While it waited for its approval, anything that a command reads may have changed.
            is_command = critic.basis == "exact" and critic.version and not critic.traits.measure
            confirms = (critic.traits.is_rechecked and may_change) or (is_command and is_approved)
            feedback = await self._verdict(
                critic, places[index], candidate.parts, asking, bool(confirms)
            )
            if feedback.false_pass_bound and self.journal.round:  # it was written to please a judge
                feedback = replace(feedback, false_pass_bound=None)
            verdicts = (*candidate.verdicts[:index], feedback, *candidate.verdicts[index + 1 :])
            candidate = replace(candidate, verdicts=verdicts)
            keep(candidate)
            self.emit(Event("feedback", feedback=feedback))

        def pending_critics(basis: str) -> list[int]:
            paired = enumerate(zip(critics, candidate.verdicts, strict=True))
            return [i for i, (critic, verdict) in paired if critic.basis == basis and not verdict]

        if is_oversized(candidate.text):
            return
        for index in pending_critics("exact"):  # in turn, since commands may share files
            has_failed = critics[index].traits.has_failed
            if critics[index].traits.measure and (candidate.defect or candidate.failed_critics):
                continue
            # Of half a text, only a rule that it has broken already can say anything.
            if not candidate.was_stopped or (has_failed and has_failed(candidate.text)):
                await consult(index)
        # Once a draft has failed it will be revised anyway, so no model or person is asked.
        due = [i for i in pending_critics("opinion") if opinions or critics[i].traits.model]
        if due and not (candidate.defect or candidate.failed_critics):
            self.emit(Event("judging", text="opinion"))
            await gather(*map(consult, due))
        due = pending_critics("person")
        if due and (candidate.status != "failed" or candidate.submitted_by_reviewer):
            self.emit(Event("judging", text="person"))
            await gather(*map(consult, due))

    async def again(self, critic: Critic, parts: Parts, place: str) -> Feedback:
        """A further verdict of a critic whose verdicts vary, which is recorded under `place`."""
        case = self.case(parts, [critic], self.ask())
        return await self._verdict(critic, f"{places_of([critic])[0]}/{place}", parts, case, False)

    def ask(self, model: Client | None = None, calls: _CallsOnOneDraft | None = None) -> Ask:
        """The way to the run's judge, or to a critic's own model."""
        model, calls = model or self.plan.judge, calls or _CallsOnOneDraft()
        seed, listener = self.plan.sampling.seed, StreamListener(None, self.emit)
        # A judge reads the conversation too, so it keeps to the region that was set for that.
        region = {k: v for k, v in self.plan.sampling.params.items() if k == "inference_geo"}

        def call(request: Request) -> Awaitable[Reply]:
            params = {**region, **request.params}
            request = replace(request, seed=seed, params=params, listener=listener)
            return calls.call(self.journal, model, request)

        tools = self.plan.judge_tools if model is self.plan.judge else ()
        with_tools = functools.partial(investigate, tools, self.journal, call)
        return Ask(model.profile, call, with_tools if tools else None)

    def case(self, parts: Parts, critics: Sequence[Critic], ask: Ask) -> Case:
        plan = self.plan
        return Case(
            parts.text,
            plan.inputs,
            plan.messages,
            ask,
            plan.wants_reasons,
            questions=tuple(
                dict.fromkeys(q for critic in critics for q in critic.traits.questions)
            ),
            tool_calls=parts.tool_calls or (() if plan.has_tools else None),
            question=plan.question,
            sources=plan.sources,
            must_cite=bool(plan.settings.cite and plan.sources),
            original=plan.original,
            files=parts.texts if parts.are_files else {},
            pass_score=plan.settings.pass_score,
            is_unfinished=parts.is_unfinished,
            name=plan.file_name,
        )

    async def _verdict(
        self, critic: Critic, place: str, parts: Parts, case: Case, confirms: bool
    ) -> Feedback:
        """The recorded one, unless it is to be confirmed and the critic now says otherwise."""
        identity = parts.text if critic.basis == "person" else parts.identity  # as a review has it
        recorded = self.journal.recorded_verdict(place, identity)
        if recorded and not confirms:
            return recorded
        with tracing.critic_span(critic) as report:
            report(feedback := await self.fresh_verdict(critic, parts, case))
        if recorded and (recorded.verdict, recorded.score) == (feedback.verdict, feedback.score):
            return recorded  # in its old words, so that the run retraces its steps
        if feedback.verdict != "pending":
            self.journal.record_verdict(place, identity, feedback)
        return feedback

    async def fresh_verdict(self, critic: Critic, parts: Parts, case: Case) -> Feedback:
        try:
            feedback = await critic.check(case)
            if feedback.verdict == "pending" and critic.basis != "person":
                feedback = abstain("unreadable", "Only a person's verdict can be pending.")
        except (ModelError, BudgetSpentError, StoreError):
            raise
        except TooManyCallsError:
            feedback = abstain("too-long", f"Judging it is past {limits.ROUND_CALLS}.")
        except Exception as error:
            feedback = abstain("crashed", f"The critic crashed: {type(error).__name__}: {error}")
        findings: Sequence[Finding] = feedback.findings
        if feedback.verdict == "fail" and not findings:
            findings = [Finding(kind="failed", message=f'The check "{critic.name}" failed.')]
        reads_outside = critic.version or critic.traits.is_rechecked
        if findings and (reads_outside or feedback.verdict == "abstain"):
            hide = functools.cache(functools.partial(hidden, known=self.plan.drafter.secrets))
            findings = [
                replace(finding, message=hide(str(finding.message))) for finding in findings
            ]
        placed = tuple(_placed(finding, parts) for finding in findings)
        name = feedback.critic if critic.traits.is_default and feedback.critic else critic.name
        return replace(feedback, critic=name, findings=placed)


def _placed(finding: Finding, parts: Parts) -> Finding:
    if parts.tool_calls:
        return located(finding, parts.text)
    if finding.part not in parts.texts:
        return replace(finding, span=None, part="")
    return located(finding, parts.texts[finding.part])

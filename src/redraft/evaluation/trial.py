"""Runs every arm on one row, and grades each."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from redraft.core.calls import fingerprint, text_of
from redraft.core.critic import Ask, Case
from redraft.core.errors import ModelError, StoreError
from redraft.core.feedback import Feedback
from redraft.core.results import Run, Usage
from redraft.core.threads import in_thread
from redraft.engine.budget import Budget, JobCapError
from redraft.engine.journal import JobResources, Journal
from redraft.engine.plan import Plan
from redraft.evaluation import measures
from redraft.evaluation.arms import Choice, plan_for, verdict_from
from redraft.evaluation.grading import Grader, Grades, Sample
from redraft.jobs.job import Job
from redraft.jobs.rows import Row
from redraft.models.client import Client
from redraft.store.records import Membership, RunInput
from redraft.tasks.answers import answer_in
from redraft.tasks.task import as_text


@dataclass(frozen=True)
class Outcome:
    """One arm on one row. A failure scores 0, unless the run left a draft to grade."""

    run_id: str
    answer: str | None
    tokens: float
    cost_usd: float | None
    grades: Grades
    by_round: Sequence[tuple[float, float]] = ()
    """The score, and the tokens spent, had it stopped after each round."""
    error: str | None = None
    model: str | None = None
    """The model that wrote the answer."""
    usage_by_model: Mapping[str, Usage] = field(default_factory=dict)
    is_ungraded: bool = False
    """Whether the grader failed, which says nothing about the answer."""

    @property
    def score(self) -> float:
        return self.grades.get("score", 0.0)


@dataclass(frozen=True)
class RowResult:
    number: int
    prompt: str
    outcomes: Mapping[str, Outcome]
    gold: str | None = None
    key: str = ""
    """The same for this row in another evaluation."""

    @property
    def scores(self) -> dict[str, float]:
        return {arm: outcome.score for arm, outcome in self.outcomes.items()}


@dataclass
class Trial:
    job: Job
    grader: Grader
    judge: Client | None
    start: RunInput
    plan: Plan
    row: Row
    gold: object
    row_id: str
    notices: set[str]

    def __post_init__(self) -> None:
        store, name = self.job.store, f"{self.job.id}/{self.row_id}"
        # Grading has a journal of its own, so that no run's record holds anything of the gold.
        self._journal = Journal(name, store, Budget(), JobResources(self.job.cap))
        self._runs_usage = Usage()

    @property
    def usage(self) -> Usage:
        """As if its arms had shared no call."""
        return self._runs_usage + self._journal.usage

    async def run(
        self, number: int, arms: Sequence[Choice], baseline: str, *, measured: bool
    ) -> RowResult | None:
        """None if the job stopped first: a row counts in every arm or in none."""
        shared = self.job.recorded_calls(self.row_id)
        runs: dict[str, Run] = {}
        for choice in arms:
            arm = choice.name
            version = repr(self.gold) if arm == "oracle" else choice.version
            run_id = fingerprint([self.row_id, arm, version])[:16]
            plan = plan_for(choice, self.plan, self.start, self._oracle)
            membership = Membership(self.job.id, self.row_id, arm)
            runs[arm] = run = await self.job.run(
                run_id, self.start, plan, membership=membership, shared=shared
            )
            self._runs_usage += run.usage
            self.job.save_row(number, run, arm=arm)
            if run.status == "skipped" or (run.status == "error" and self.job.stopped_by):
                return None
        try:
            outcomes = {
                arm: await self._outcome(run, runs[baseline].answer, measured)
                for arm, run in runs.items()
            }
        except JobCapError:
            self.job.cap.closed = True
            return None
        finally:
            await self._journal.save()
        gold = None if self.gold is None else as_text(self.gold)
        return RowResult(number, text_of(self.plan.messages[-1]), outcomes, gold)

    async def _outcome(self, run: Run, baseline: str | None, measured: bool) -> Outcome:
        outcome = Outcome(
            run.id,
            run.answer,
            run.usage.tokens,
            run.usage.cost_usd,
            {},
            error=run.error,
            model=None if run.best is None else run.drafts[run.best].model,
            usage_by_model=run._usage_by_model,
        )
        if run.text is None or run.best is None:
            return outcome
        graded: dict[str, Grades] = {}
        try:
            for index, answer, _ in run._trail:
                if (text := run.drafts[index].text) not in graded:
                    graded[text] = await self._grade(text, answer, baseline)
        except (JobCapError, StoreError):
            raise
        except Exception as error:  # a grader is often the user's own code
            if isinstance(error, ModelError):
                self.job.note_failure(error)
            failure = f"The grader failed: {str(error) or type(error).__name__}"
            return replace(outcome, error=failure, is_ungraded=True)
        by_round = [
            (graded[run.drafts[index].text]["score"], tokens) for index, _, tokens in run._trail
        ]
        extra = await self._measure(run.text) if measured else {}
        return replace(
            outcome, grades={**graded[run.drafts[run.best].text], **extra}, by_round=by_round
        )

    async def _oracle(self, case: Case) -> Feedback:
        answer = answer_in(case.text, self.plan.answer) or case.text
        if self.grader.oracle:
            return self.grader.oracle(self._sample(case.text, answer, None))
        return verdict_from((await self._grade(case.text, answer, None))["score"])

    def _sample(self, text: str, answer: str, baseline: str | None) -> Sample:
        plan, ask = self.plan, None
        if judge := self.judge:
            call = partial(self._journal.call, "judge", judge)
            ask = Ask(judge.profile, lambda sent: call(replace(sent, seed=plan.sampling.seed)))
        return Sample(text, answer, plan.inputs, plan.messages, self.row, self.gold, baseline, ask)

    async def _grade(self, text: str, answer: str, baseline: str | None) -> Grades:
        baseline = baseline if self.grader.is_relative else None
        sample = self._sample(text, answer, baseline)
        if not self.grader.is_cached:
            return await self.grader.grade(sample)
        place = fingerprint(
            [self.grader.name, repr(self.gold), baseline, self.judge and self.judge.name]
        )
        return await self._once(place, text, lambda: self.grader.grade(sample))

    async def _measure(self, text: str) -> Grades:
        name = self.grader.measure
        if name is None or self.notices:
            return {}
        try:
            return await self._once(
                name, text, lambda: in_thread(lambda: measures.take(name, text, self.plan.inputs))
            )
        except StoreError:
            raise
        except Exception as error:  # most often its model cannot be fetched; the scores stand
            self.notices.add(
                f"The {name} measure failed, and was left off from there on: {str(error)[:200]}"
            )
            return {}

    async def _once(self, place: str, text: str, work: Callable[[], Awaitable[Grades]]) -> Grades:
        if recorded := self._journal.recorded_verdict(place, text):
            return recorded.aspects
        grades = {name: float(value) for name, value in (await work()).items()}
        self._journal.record_verdict(
            place, text, Feedback("pass", critic=self.grader.name, aspects=grades)
        )
        return grades

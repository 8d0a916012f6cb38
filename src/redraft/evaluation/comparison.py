"""`eval`: the same rows under several strategies. All is checked before the first call."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from redraft.core.calls import fingerprint
from redraft.core.errors import InputError, are_installed
from redraft.core.files import FilePath
from redraft.core.results import Usage
from redraft.core.settings import ModelChoice, require_number
from redraft.critics.function import names_a_function
from redraft.evaluation.arms import USUAL_ARMS, Choice
from redraft.evaluation.figures import pooled
from redraft.evaluation.graders import MATCH, PREFERENCE, find_grader
from redraft.evaluation.grading import Grader
from redraft.evaluation.results import Evaluation
from redraft.evaluation.rows import load
from redraft.evaluation.trial import RowResult, Trial
from redraft.jobs.caps import RowGate
from redraft.jobs.job import Job, JobSettings, open_job
from redraft.jobs.order import in_order
from redraft.jobs.rows import Row, RowSettings
from redraft.recipe.recipe import Recipe
from redraft.store.runs import Store
from redraft.tables.header import is_blank
from redraft.tables.source import Source

_SEED_STEP = 1000  # a run adds to its seed for each further sample
_MEASURED_ROWS = 200  # the small models take up to seconds an answer


@dataclass(frozen=True)
class ComparisonSettings:
    arms: str | Sequence[str | Callable[..., Any]] | None = None
    baseline: str | Callable[..., Any] | None = None
    seeds: int = 1
    gold: str | None = None
    grader: str | Callable[..., Any] | None = None
    judge_model: ModelChoice | None = None
    judge_base_url: str | None = None
    limit: int | None = None
    measures: bool = True
    encoding: str | None = None
    sheet: str | None = None


class Comparison:
    def __init__(
        self,
        rows: Iterable[Any] | FilePath,
        recipe: Recipe,
        reading: RowSettings,
        wanted: ComparisonSettings,
    ) -> None:
        require_number("limit", wanted.limit, 1, whole=True)
        require_number("seeds", wanted.seeds, 1, whole=True)
        self._recipe, self._seeds = recipe, wanted.seeds
        self._notices: list[str] = []
        baseline = Choice.of(wanted.baseline or "direct")
        self._baseline, self._choices = baseline.name, _arms(wanted, baseline)
        self.arms = [choice.name for choice in self._choices]
        self._grader = _grader(recipe, wanted)
        source_at = partial(
            Source, encoding=wanted.encoding, sheet=wanted.sheet, notify=self._notices.append
        )
        gold = [wanted.gold] if wanted.gold else []
        self.data = load(rows, recipe, reading, source_at, wanted.limit, gold_columns=gold)
        self._reader = self.data.reader
        readable = {*map(str.casefold, self.data.columns), *reading.map, *reading.var}
        if self._grader.name == "speed-up" and not {"tests", "stdin"} & readable:
            if wanted.judge_model is None:
                raise InputError(
                    f'{self.data.title} has no column "tests" or "stdin", so no speed-up can be '
                    "measured. Add one, or give a --judge-model to grade by preference."
                )
            self._grader = PREFERENCE
        names = gold or self._grader.gold_columns
        # IFEval's constraints are stated in its prompts, so they are an input and no secret.
        is_secret = self._grader.name != "constraints"
        self._gold = self.data.gold_column(names, "--gold", is_secret=is_secret) if names else None
        self._judge = None
        if self._grader.is_relative:
            if wanted.judge_model is None:
                raise InputError(
                    "These answers are graded by blind A/B preference. Give a --judge-model."
                )
            if "oracle" in self.arms:
                raise InputError("The oracle arm needs a right answer, and a preference has none.")
            self._judge = recipe.roles.judge(wanted.judge_model, wanted.judge_base_url)
        if recipe.asks_person:
            raise InputError("An evaluation cannot wait for the human critic. Leave it out.")
        self._measured = wanted.measures and bool(self._grader.measure)
        if self._measured and not are_installed("torch", "transformers"):
            self._measured = False
            self._notices.append(
                f'For the {self._grader.measure} measure too, install the extra "measures".'
            )

    async def run(
        self,
        store: Store | None,
        settings: JobSettings,
        on_start: Callable[[Job], object] = lambda _: None,
        *,
        is_gate: bool = False,
    ) -> Evaluation:
        if self._judge and settings.total_usd is not None:
            self._recipe.require_prices("--total-usd", self._judge)
        identity = replace(self.data.identity("eval", store, strategy=None), is_gate=is_gate)
        results: list[RowResult] = []
        unusable: list[tuple[int, str]] = []
        notices: set[str] = set()
        keys = _keys_of(self.data.rows)

        async with open_job(identity, self._recipe, store, settings) as job:
            self._reader = self._reader.for_recipe(job.recipe)
            gate = RowGate(job.cap)

            async def attempt(item: tuple[int, Row]) -> RowResult | None:
                number, row = item
                try:
                    trials = self._trials(job, row, notices)
                except InputError as error:
                    unusable.append((number, str(error)))
                    return None
                measured = self._measured and number <= _MEASURED_ROWS
                async with gate.turn():
                    seeds = [
                        await trial.run(number, self._choices, self._baseline, measured=measured)
                        for trial in trials
                    ]
                    gate.note(sum((trial.usage for trial in trials), Usage()))
                job.finished["compared"] += 1
                if len(done := list(filter(None, seeds))) < len(trials):
                    return None
                outcomes = {
                    arm: pooled([result.outcomes[arm] for result in done]) for arm in self.arms
                }
                return replace(done[0], outcomes=outcomes, key=keys[number - 1])

            def deliver(_: object, result: RowResult | None) -> None:
                if result:
                    results.append(result)

            on_start(job)
            await in_order(
                enumerate(self.data.rows, 1), attempt, deliver, self._recipe.settings.concurrency
            )
            evaluation = Evaluation(
                title=self.data.title,
                model=self._recipe.roles.drafter.name,
                grader=self._grader.name,
                arm_names=self.arms,
                baseline=self._baseline,
                results=results,
                unusable=unusable,
                skipped=len(self.data.rows) - len(results) - len(unusable),
                usage=job.usage,
                stopped_by=job.stopped_by,
                notices=[*job.notices, *self._notices, *notices],
                seeds=self._seeds,
                id=job.id if store else None,
                is_relative=self._grader.is_relative,
            )
            job.summary = evaluation.to_dict()
        return evaluation

    def _trials(self, job: Job, row: Row, notices: set[str]) -> list[Trial]:
        """One for each seed."""
        gold = row.get(self._gold) if self._gold else None
        if self._gold and (is_blank([gold]) or gold != gold):
            raise InputError(f'Its gold column "{self._gold}" is empty.')
        start = self._reader.start(row)
        plan, row_id = job.recipe.plan(start), job.row_id(start)
        trials = [Trial(job, self._grader, self._judge, start, plan, row, gold, row_id, notices)]
        for number in range(1, self._seeds):
            sampling = replace(plan.sampling, seed=(plan.sampling.seed or 0) + _SEED_STEP * number)
            own_id = fingerprint([row_id, "seed", number])[:16]
            trials.append(replace(trials[0], plan=replace(plan, sampling=sampling), row_id=own_id))
        return trials


def _keys_of(rows: Sequence[Row]) -> list[str]:
    seen: Counter[str] = Counter()
    keys = []
    for row in rows:
        seen[content := repr(sorted((str(name), str(value)) for name, value in row.items()))] += 1
        keys.append(fingerprint([content, seen[content]])[:12])
    return keys


def _arms(wanted: ComparisonSettings, baseline: Choice) -> list[Choice]:
    named = wanted.arms or USUAL_ARMS
    listed = named.split(",") if isinstance(named, str) else [named] if callable(named) else named
    chosen = list(map(Choice.of, listed))
    chosen = chosen if baseline.name in {choice.name for choice in chosen} else [baseline, *chosen]
    by_name = {choice.name: choice for choice in chosen}
    for arm in (baseline, *chosen):
        if arm.strategy is not by_name[arm.name].strategy and not names_a_function(arm.name):
            raise InputError(f'Two arms are called "{arm.name}". Rename one function.')
    return list(by_name.values())


def _grader(recipe: Recipe, wanted: ComparisonSettings) -> Grader:
    if wanted.grader is not None:
        return find_grader(wanted.grader)
    named = recipe.task.grader
    if named and ".py" in named:
        if not recipe.settings.allow_commands:
            raise InputError(
                f"{recipe.settings.task} runs {named}. If you trust it, add --allow-commands."
            )
        named = str(Path(recipe.settings.task or "").parent / named)
    grader = find_grader(named) if named else None
    if wanted.gold and not (grader and grader.gold_columns):
        return replace(MATCH, measure=grader.measure if grader else None)
    if grader or wanted.judge_model:
        return grader or PREFERENCE
    raise InputError(
        "There is no grader for this task. Give --gold COLUMN, --grader FILE.py:FUNCTION "
        "or --judge-model MODEL."
    )

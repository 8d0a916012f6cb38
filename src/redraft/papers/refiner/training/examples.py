"""Reads a table of problems and right steps, and sets some aside as dev rows."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from redraft.core.calls import fingerprint
from redraft.core.errors import InputError
from redraft.core.summary import plural
from redraft.evaluation.rows import load
from redraft.jobs.rows import RowSettings
from redraft.papers.refiner.steps.notation import StepError, WorkedExample
from redraft.papers.refiner.trained.folder import Manifest
from redraft.papers.refiner.training.settings import Training
from redraft.recipe.recipe import Recipe
from redraft.tables.source import SourceAt
from redraft.tasks.task import as_text

_NAMED_ROWS = 10
_FEWEST_PROBLEMS = 4
_MOST_DEV_ROWS = 200


@dataclass(frozen=True)
class Examples:
    train: list[WorkedExample]
    dev: list[WorkedExample]
    made: int
    """How many of the training problems were made by rule."""


@dataclass(frozen=True)
class Reader:
    recipe: Recipe
    settings: Training
    manifest: Manifest
    source_at: SourceAt
    say: Callable[[str], object]

    def read(self, path: Path, limit: int | None) -> dict[int, WorkedExample]:
        """By row number. Rows that cannot be used are counted and named."""
        notation = self.manifest.kind_of_steps
        reading = RowSettings(self.settings.map)
        names = [self.settings.gold] if self.settings.gold else list(notation.gold_columns)
        data = load(
            path, self.recipe, reading, self.source_at, limit, gold_columns=names, more_ways=""
        )
        column = data.gold_column(names, "--gold")
        examples, faults = {}, {}
        for number, row in enumerate(data.rows, 1):
            try:
                inputs = self.manifest.known(self.recipe.plan(data.reader.start(row)).inputs)
                steps = notation.gold_steps(as_text(row.get(column)), row, inputs)
                notation.answer(steps, inputs)
                examples[number] = WorkedExample(inputs, steps)
            except (InputError, StepError) as error:
                faults[number] = str(error)
        self.report(path, faults)
        return examples

    def report(self, path: Path, faults: dict[int, str]) -> None:
        if faults:
            self.say(f"Left out of {path}: {plural(len(faults), 'row')}.")
        for number, fault in itertools.islice(faults.items(), _NAMED_ROWS):
            self.say(f"  Row {number}: {fault}")
        if others := list(faults)[_NAMED_ROWS:]:
            self.say(f"  Also rows {', '.join(map(str, others))}.")

    def divide(self, train: list[WorkedExample], dev: list[WorkedExample] | None) -> Examples:
        """A problem is used once, on one side. The seed has no say, so models share dev rows."""
        notation = self.manifest.kind_of_steps

        def by_problem(examples: list[WorkedExample]) -> dict[str, WorkedExample]:
            keyed = {fingerprint(notation.problem(example.inputs)): example for example in examples}
            return {key: keyed[key] for key in sorted(keyed)}  # a hash's order shuffles them

        distinct = by_problem(train)
        tenth = min(max(len(distinct) // 10, 1), _MOST_DEV_ROWS)
        held = by_problem(dev or list(distinct.values())[:tenth])
        dev = list(held.values())[:_MOST_DEV_ROWS]
        train = [example for key, example in distinct.items() if key not in held]
        if len(train) < _FEWEST_PROBLEMS:
            raise InputError(
                f"Only {plural(len(train), 'distinct problem')} can be trained on. It takes at "
                f"least {_FEWEST_PROBLEMS}, and hundreds to learn much. Check --task and --gold."
            )
        extra, seed = self.settings.extra, self.settings.seed
        made = list(itertools.islice(notation.made_by_rule(train, Random(seed)), extra))
        if len(made) < extra:
            raise InputError("--extra makes problems only for the tasks equations and rules.")
        return Examples([*train, *made], dev, len(made))

"""`align`: learns a judge from some labels, sets its threshold on others, and tests it."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import tomlkit

from redraft.core.errors import InputError, RedraftError
from redraft.core.files import require_replaceable, require_writable
from redraft.core.results import Usage
from redraft.core.settings import Settings, flag
from redraft.core.statistics import area_under_curve
from redraft.critics import aspects
from redraft.critics.aligned import Alignment, LabelledExample, critic_of, read
from redraft.engine.plan import Plan
from redraft.jobs.job import Job, JobSettings, open_job
from redraft.learning import task_file, teacher, thresholds
from redraft.learning.labels import Labelled, LabelSource, dealt
from redraft.learning.thresholds import Scored
from redraft.learning.trials import Trials
from redraft.recipe.recipe import Recipe
from redraft.store.runs import Store

_ANY_CRITERION = "is a good reply"
_SHARES = {"to test": 0.4, "to choose": 0.3, "to learn from": 0.3}
_SHARES_FOR_A_BOUND = {"to test": 0.5, "to choose": 0.25, "to learn from": 0.25}
_EXAMPLES_OF_A_CLASS = 2
_EXAMPLE_CHARACTERS = 1500
_OTHER_CRITICS = (
    "require",
    "check",
    "critics",
    "guide",
    "grounded_in",
    "judge_tool",
    "fallback_model",
)
_HEADING = "A judge for redraft. Use it with --critic aligned:FILE. An edit voids its bound."


@dataclass(frozen=True)
class Aligned:
    """What `align` achieved, on the rows that it kept back."""

    before: float
    after: float
    """Each is a balanced accuracy."""
    interval: tuple[float, float]
    rows: int
    written: bool
    guidelines: Sequence[str]
    usage: Usage
    false_pass_bound: float | None = None
    coverage: float | None = None
    """Under `max_false_pass`, the share of the rows that it passes or fails."""
    notices: Sequence[str] = field(default=(), compare=False)

    def to_dict(self) -> dict[str, Any]:
        left_out = ["notices", *["false_pass_bound", "coverage"] * (self.coverage is None)]
        return {name: value for name, value in asdict(self).items() if name not in left_out}


@dataclass(frozen=True)
class _Judging:
    """With no alignment, as `--criterion` would."""

    criterion: str
    alignment: Alignment | None = None

    def applied_to(self, plan: Plan) -> Plan:
        plain = aspects.panel("criterion", {"criterion": self.criterion}, None)
        critic = replace(critic_of(self.alignment), name="aligned") if self.alignment else plain
        return replace(plan, critics=(critic,), wants_reasons=False)


class Aligner:
    """All is checked before the first call."""

    def __init__(
        self, source: LabelSource, settings: Settings, output: Path, bound: float | None
    ) -> None:
        for name in _OTHER_CRITICS:
            if getattr(settings, name):
                raise InputError(f"align takes one judge's --criterion, and no {flag(name)}.")
        if bound is not None and not (isinstance(bound, float) and 0 < bound < 1):
            raise InputError(f"--max-false-pass is a share between 0 and 1, not {bound!r}.")
        require_writable(output, "the judge", ".toml")
        require_replaceable(output, "an aligned judge", rb"(?m)^threshold\b|\A[\w ]*\s*\Z")
        self._criterion = "; and ".join(settings.criterion) or _ANY_CRITERION
        if "{{" in self._criterion:
            raise InputError("The criterion of an aligned judge can name no input.")
        self._recipe = Recipe(replace(settings, criterion=(self._criterion,))).for_checking
        self._data, rows, self._notices = source.read(self._recipe)
        self._hands = dealt(rows, _SHARES_FOR_A_BOUND if bound else _SHARES)
        self._output, self._bound = output, bound
        if bound:
            self._require_enough_for(bound, len(rows))
        learning, choosing, testing = (len(self._hands[share]) for share in reversed(_SHARES))
        self.most_runs = learning + 3 * choosing + 2 * testing

    def _require_enough_for(self, bound: float, total: int) -> None:
        least = thresholds.fewest_passes(bound)
        good = sum(row.is_good for row in self._hands["to test"])
        if good < least:
            raise InputError(
                f"Too few labels for --max-false-pass {bound:g}. With this share of good answers "
                f"it needs {math.ceil(total * least / max(good, 1))} labels or more, and there are "
                f"{total}. A judge that errs needs more. Label more, or allow a higher share."
            )

    async def run(
        self,
        store: Store | None,
        settings: JobSettings,
        on_start: Callable[[Job], object] = lambda _: None,
    ) -> Aligned:
        """Raises JobCapError if a cap ends it early."""
        identity = self._data.identity("align", store)
        async with open_job(identity, self._recipe, store, settings) as job:
            on_start(job)
            self._trials = Trials(job)
            alignment, guide = await self._chosen(await self._learnt())
            result = await self._tested(alignment, guide)
            job.summary = result.to_dict()
        return result

    async def _scores(self, stage: str, alignment: Alignment | None) -> Scored:
        rows, judging = self._hands[stage], _Judging(self._criterion, alignment)
        runs = await self._trials.run(rows, judging, stage, refined=False)
        if all(run.error for run in runs) and runs:
            raise RedraftError(f"Every row {stage} had an error. The last: {runs[-1].error}")
        scored = []
        for run, row in zip(runs, rows, strict=True):
            score = float(run.score or 0 if alignment else run.passed)
            scored.append((score if run.status in ("passed", "failed") else -1.0, row.is_good))
        return scored

    async def _learnt(self) -> list[Alignment]:
        """The judges to choose among, the simplest first."""
        rows, judge = self._hands["to learn from"], self._recipe.roles.critic
        scores = await self._scores("to learn from", None)
        cases = [(row, score != good) for row, (score, good) in zip(rows, scores, strict=True)]
        telling = _by_turns(sorted(cases, key=lambda case: (not case[0].comment, not case[1])))
        request = teacher.request_for_guidelines(self._criterion, telling, judge.profile)
        bare = Alignment(self._criterion, model=self._recipe.roles.judge_label)
        guidelines = teacher.lessons_in(await self._trials.ask_teacher(request))
        taught = replace(bare, guidelines=guidelines)
        examples = tuple(
            LabelledExample(
                row.prompt[-_EXAMPLE_CHARACTERS // 5 :], row.draft, row.is_good, row.comment
            )
            for row, _ in telling
            if len(row.draft + row.comment) <= _EXAMPLE_CHARACTERS
        )
        shown = replace(taught, examples=examples[: 2 * _EXAMPLES_OF_A_CLASS])
        return list(dict.fromkeys([bare, taught, shown]))

    async def _chosen(self, options: Sequence[Alignment]) -> tuple[Alignment, Scored]:
        """By how well each ranks the rows, which is steadier than its accuracy at one cut."""
        scores = {option: await self._scores("to choose", option) for option in options}

        def separation(option: Alignment) -> float:
            sides = ([s for s, good in scores[option] if good == side] for side in (True, False))
            return area_under_curve(*sides) or 0

        return (best := max(options, key=separation)), scores[best]

    async def _tested(self, alignment: Alignment, guide: Scored) -> Aligned:
        old, new = await self._scores("to test", None), await self._scores("to test", alignment)
        cut, job = thresholds.best_cut(guide), self._trials.job
        interval = thresholds.gain_interval(new, cut, old)
        sure = thresholds.sure_cut(guide, new, self._bound) if self._bound else None
        bound = None if sure is None else self._bound
        notices = [*job.notices, *self._notices]
        if errors := self._trials.errors:
            notices.append(
                f"{len(errors)} rows had an error, such as: {next(iter(errors.values()))}"
            )
        if self._bound and sure is None:
            notices.append(
                f"No bound is set: these labels do not show that at most {self._bound:g} of any "
                "passes are false. Try a more capable --critic-model, more labels or a higher "
                "share."
            )
        before, after = (sum(score < 0 for score, _ in scores) for scores in (old, new))
        if before or after:
            notices.append(
                f"The judge gave no clear verdict on {before} of these rows before, and on {after} "
                "after. Each counts as wrong."
            )
        passing_all = [(1.0, is_good) for _, is_good in new]
        is_better = min(interval[0], thresholds.gain_interval(new, cut, passing_all)[0]) > 0
        is_due = is_better or sure is not None
        if self._bound and sure is None and self._has_a_bound():
            is_due = False
            notices.append(f"{self._output} has a bound, so it is left as it is.")
        elif is_due:
            final = replace(alignment, threshold=min(cut, sure or 1), sure_threshold=sure)
            notices += self._write(replace(final, false_pass_bound=bound).sealed())
        else:
            notices.append(
                "The judge is not clearly better than before and than chance, so nothing was "
                "written. More labels, comments on them, or a clearer --criterion may help."
            )
        decided = [score >= 0 and not cut <= score < (sure or 0) for score, _ in new]
        return Aligned(
            thresholds.balanced_accuracy(old, 0.5),
            thresholds.balanced_accuracy(new, cut),
            interval,
            len(new),
            is_due,
            alignment.guidelines,
            job.usage,
            bound,
            fmean(decided) if self._bound else None,
            notices,
        )

    def _has_a_bound(self) -> bool:
        try:
            return read(self._output).false_pass_bound is not None
        except InputError:
            return False

    def _write(self, alignment: Alignment) -> list[str]:
        file = tomlkit.document().add(tomlkit.comment(_HEADING))
        file.update(_as_toml({"version": alignment.version, **asdict(alignment)}))
        kept = task_file.write(self._output, tomlkit.dumps(file))
        notices = [f"The file that was there is now {kept}."] if kept else []
        if alignment.examples:
            notices.append("Its examples copy your data. Read it before you share it.")
        return [*notices, f"Wrote {self._output}. Use it with --critic aligned:{self._output}."]


def _by_turns(cases: Sequence[tuple[Labelled, bool]]) -> list[tuple[Labelled, bool]]:
    """A bad one, then a good one, so that any first few show both."""
    sides = ([case for case in cases if case[0].is_good == side] for side in (False, True))
    return [case for pair in itertools.zip_longest(*sides) for case in pair if case]


def _as_toml(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {k: _as_toml(v) for k, v in value.items() if v is not None and v != ()}
    if isinstance(value, tuple):
        items = list(map(_as_toml, value))
        return items if isinstance(value[0], Mapping) else tomlkit.item(items).multiline(True)
    return task_file.as_toml(value) if isinstance(value, str) else value

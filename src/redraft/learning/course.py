"""Draws lessons from some rows, picks the best of them on others, and tests it on the rest."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from redraft.core.errors import RedraftError
from redraft.core.results import Run, Usage
from redraft.core.statistics import difference
from redraft.core.summary import plural
from redraft.formats.diffs import share_kept
from redraft.learning import teacher
from redraft.learning.experience import Experience
from redraft.learning.outcome import LearningResult, Side
from redraft.learning.rows import Split, episode_of
from redraft.learning.trials import Guidance, Trials
from redraft.tasks.task import Example

_PASSES = 3  # each has the lessons of the last, and so meets the faults that others had hidden
_MOST_EXAMPLES = 2
_EXAMPLE_CHARACTERS = 4000
_NEAR_COPY = 0.9
_LISTED_ERRORS = 5


class Course:
    def __init__(self, trials: Trials, rows: Split, experience: Experience) -> None:
        self._trials, self._rows, self._experience = trials, rows, experience
        self._recipe = trials.job.recipe
        self._old = Guidance(self._recipe.task.lessons, self._recipe.task.examples)
        self._practice: list[list[Run]] = []
        """The runs of each pass. The first are of the old task."""
        self._origins: dict[Example, str] = {}

    async def outcome(self) -> LearningResult:
        taught, old, job = await self._learn(), self._old, self._trials.job
        if self._experience.faults():
            quoted = teacher.faults_as_lessons(self._experience)
            best = await self._best([taught, replace(old, lessons=(*old.lessons, *quoted))])
            best = await self._best([best, *self._with_examples(best)])
        else:
            best = old
            job.notices.append("No draft failed on the rows for learning, so there is no lesson.")
        return await self._test(best)

    async def _learn(self) -> Guidance:
        guidance, experience, known = self._old, self._experience, set[str]()
        for turn in range(_PASSES):
            rows = self._rows.learning[turn::_PASSES]
            runs = await self._trials.run(rows, guidance, "to learn from", refined=True)
            self._practice.append([run for run in runs if run.drafts])
            experience.episodes += [
                episode_of(row.plan, run, f"row {row.number}")
                for row, run in zip(rows, runs, strict=True)
            ]
            if (faults := {fault.message for fault in experience.faults()}) - known:
                known, profile = faults, self._recipe.roles.critic.profile
                request = teacher.request_for_lessons(experience, guidance.lessons, profile)
                lessons = teacher.lessons_in(await self._trials.ask_teacher(request))
                guidance = replace(guidance, lessons=lessons or guidance.lessons)
        return guidance

    def _with_examples(self, guidance: Guidance) -> list[Guidance]:
        for episode in self._experience.successes():
            example = Example(episode.prompt, episode.run.text or "")
            is_short = len(example.prompt + example.answer) <= _EXAMPLE_CHARACTERS
            is_new = all(origin.prompt != example.prompt for origin in self._origins)
            if episode.is_plain and is_short and is_new and len(self._origins) < _MOST_EXAMPLES:
                self._origins[example] = episode.origin
        examples = tuple(self._origins)
        return [replace(guidance, examples=examples[: n + 1]) for n in range(len(examples))]

    async def _best(self, options: Sequence[Guidance]) -> Guidance:
        """Of those that beat the old task, the one that spends least for each row that passes."""
        options = [option for option in dict.fromkeys(options) if option != self._old]
        if len(options) < 2:
            return options[0] if options else self._old
        repairs = [run for runs in self._practice for run in runs if len(run.drafts) > 1]
        to_beat = fmean([run.passed and run.best == 0 for run in self._practice[0]] or [0])
        drafts_more = fmean([len(run.drafts) - 1 for run in repairs] or [0])
        mended = fmean([run.passed for run in repairs] or [0])
        standings = []
        for option in options:
            runs = await self._trials.run(self._rows.choosing, option, "to choose", refined=False)
            passes = fmean(self._counts(run, option) for run in runs)
            # A revision repeats the first request, so a longer one makes each of them dearer too.
            tokens = fmean(run.usage.tokens for run in runs) * (1 + (1 - passes) * drafts_more)
            in_the_end = passes + (1 - passes) * mended
            standings.append((passes <= to_beat, tokens / in_the_end if in_the_end else math.inf))
        return options[standings.index(min(standings))]

    def _counts(self, run: Run, guidance: Guidance) -> bool:
        """Whether it passed, and not by copying an answer that belongs to another row."""
        if not guidance.examples:
            return run.passed
        answers = [success.run.text or "" for success in self._experience.successes()]
        return run.passed and not any(
            _is_copy(run.text or "", example.answer)
            and sum(_is_copy(other, example.answer) for other in answers) == 1
            for example in guidance.examples
        )

    async def _test(self, new: Guidance) -> LearningResult:
        rows, job, sides = self._rows, self._trials.job, (self._old, new)
        runs = {
            (side, refined): await self._trials.run(rows.testing, side, "to test", refined=refined)
            for side in dict.fromkeys(sides)
            for refined in (False, True)
        }
        errors = self._trials.errors
        usable = [n for n, row in enumerate(rows.testing) if row.number not in errors]
        faults = [f"Row {n}: {why}" for n, why in sorted([*rows.left_out, *errors.items()])]
        if not usable:
            raise RedraftError(f"Every row that was kept back had an error. {faults[-1]}")

        def passes(side: Guidance, refined: bool) -> list[bool]:
            return [self._counts(runs[side, refined][n], side) for n in usable]

        before, after = (
            Side(
                fmean(passes(side, False)),
                fmean(passes(side, True)),
                sum((runs[side, True][n].usage for n in usable), Usage()),
            )
            for side in sides
        )
        gain = difference(passes(new, False), passes(self._old, False))
        copied = [self._origins[example] for example in new.examples if example in self._origins]
        left_out = [f"Left out: {plural(len(faults), 'row')}."] if faults else []
        sameness = _sameness(runs[self._old, False], runs[new, False])
        notices = [*job.notices, *sameness, *left_out, *faults[:_LISTED_ERRORS]]
        return LearningResult(len(usable), before, after, gain, new, copied, job.usage, notices)


def _sameness(before: Sequence[Run], after: Sequence[Run]) -> list[str]:
    """A stock answer can pass checks of form on every row."""
    was, now = (max(Counter(run.text for run in runs).values()) for runs in (before, after))
    if now <= max(2 * was, len(after) / 4):
        return []
    return [
        f"{now} of the {len(after)} new first drafts are the same text, against {was} before. "
        "If a stock answer will not do, add a critic that notices, and learn again."
    ]


def _is_copy(text: str, other: str) -> bool:
    return min(share_kept(text, other), share_kept(other, text)) >= _NEAR_COPY


def most_runs(rows: Split) -> int:
    options = 2 + 1 + _MOST_EXAMPLES  # the better of two sets of lessons is counted again
    return len(rows.learning) + options * len(rows.choosing) + 4 * len(rows.testing)

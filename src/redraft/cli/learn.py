from __future__ import annotations

import functools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.core.files import require_replaceable, require_writable
from redraft.core.summary import plural, spending

if TYPE_CHECKING:
    from redraft.learning.outcome import LearningResult
    from redraft.recipe.recipe import Recipe


@shared.command(short_help="Write a task whose first drafts pass more often.")
@shared.table_argument
@shared.target_option("NEW.toml", "The new task file.")
@shared.option("--from-store", help="Learn from this task's earlier runs and their reviews too.")
@shared.table_options
@shared.common_options
def learn(table: Path, output: Path, from_store: bool, **options: Any) -> None:
    """Learn lessons from what the critics find, and write them into a new task file.

    IN is a table, as for batch, and needs no right answers. The critic model is the teacher.
    Running it again resumes.

    \b
    Example:
      redraft learn tickets.csv --task reply.toml --check ./style.sh -o better.toml

    Exit status: 0 the new task beat the old on rows that were kept back, 1 it did not or a cap was
    reached, and nothing was written, 2 bad input, 3 an error.
    """
    from redraft.cli.progress import run_learning_job
    from redraft.learning.learner import Learner
    from redraft.recipe.recipe import Recipe

    if from_store and options["no_store"]:
        raise click.UsageError("Give --from-store or --no-store, not both.")
    require_writable(output, "the task", ".toml")
    require_replaceable(output, "a task file", rb"(?m)^\W*prompts\b|\A[\w ]*\s*\Z")
    recipe, reading = Recipe(shared.read_settings(options)), shared.read_row_settings(options)
    learner = Learner(table, recipe, reading, options["limit"], shared.source_at(options))
    store = shared.existing_store(options["store"]) if from_store else shared.open_store(options)
    work = functools.partial(learner.run, from_store=from_store)
    outcome = run_learning_job(learner.most_runs, options, store, work)

    lines = _write(outcome, learner.recipe, output) if outcome.is_better else [_why_not(outcome)]
    if options["as_json"]:
        terminal.say_json({**outcome.to_dict(), "written": outcome.is_better})
    else:
        _print(outcome)
    for line in (*outcome.notices, *lines):
        terminal.note(line)
    sys.exit(0 if outcome.is_better else 1)


def _write(outcome: LearningResult, recipe: Recipe, output: Path) -> list[str]:
    from redraft.learning import task_file

    settings, guidance = recipe.settings, outcome.guidance
    old = recipe.snapshot.texts[settings.task] if settings.task else task_file.PLAIN_TASK
    folders = Path(settings.task or "").parent, output.parent
    kept = task_file.write(
        output, task_file.with_learning(old, guidance.lessons, guidance.examples, folders)
    )
    lines = [f"The file that was there is now {kept}."] if kept else []
    if outcome.copied:
        origins = " and ".join(outcome.copied)
        lines.append(f"Its examples copy your data, from {origins}. Read it before you share it.")
    has_flags = any((settings.require, settings.check, settings.criterion, settings.critics))
    others = ", beside your critics' flags" * has_flags
    return [*lines, f"Wrote {output}. Use it with --task {output}{others}."]


def _why_not(outcome: LearningResult) -> str:
    gain = outcome.difference
    advice = " More rows may settle it." if gain.gain > 0 else ""
    return f"First drafts are not clearly better, so nothing was written.{advice}"


def _print(outcome: LearningResult) -> None:
    from redraft.cli.rendering import print_table

    for lesson in outcome.guidance.lessons:
        terminal.say(f"- {lesson}")
    header = [
        f"On {plural(outcome.rows, 'row')} kept back",
        "First drafts pass",
        "Refined",
        "Tokens a row",
    ]
    rows = [
        [
            name,
            f"{side.first_drafts:.0%}",
            f"{side.refined:.0%}",
            f"{side.usage.tokens / outcome.rows:,.0f}",
        ]
        for name, side in (("Before", outcome.before), ("After", outcome.after))
    ]
    print_table(terminal.console(stderr=False), header, rows)
    gain, low, high = (100 * n for n in (outcome.difference.gain, *outcome.difference.interval))
    terminal.say(f"First drafts: {gain:+.0f} points (95% interval: {low:+.0f} to {high:+.0f}).")
    payback = outcome.rows_to_pay_back
    ending = f"pays for itself after {plural(payback, 'row')}" if payback else "saves nothing"
    terminal.say(f"Learning took {spending(outcome.usage)}, and {ending}.")

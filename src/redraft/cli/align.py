from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.core.summary import plural, spending

if TYPE_CHECKING:
    from redraft.learning.aligning import Aligned


@shared.command(short_help="Make a judge agree with your team's labels.")
@click.argument("table", metavar="[LABELS]", required=False, type=shared.FILE)
@shared.target_option("FILE.toml", "The judge's file.")
@shared.label_options
@shared.option("--comment", value="COLUMN", help="Why a draft is good or bad.")
@shared.option(
    "--max-false-pass",
    value="X",
    help="With 90% confidence, at most this share of what it passes is bad.",
)
@shared.table_options
@shared.judging_options
def align(table: Path | None, output: Path, **options: Any) -> None:
    """Learn guidelines, examples and a threshold from drafts that your team has labelled.

    The file is written only if the judge then does better on rows that were kept back, or has a
    bound. Running it again resumes.

    \b
    Examples:
      redraft align labels.csv --draft-column reply --label ok --comment why -o judge.toml
      redraft align --from-store --criterion "is fit to send" --max-false-pass 0.1 -o judge.toml

    Exit status: 0 written, 1 not written, 2 bad input, 3 an error.
    """
    from redraft.cli.progress import run_learning_job
    from redraft.learning.aligning import Aligner
    from redraft.learning.labels import LabelSource

    if bool(table) == options["from_store"]:
        raise click.UsageError("Give a table of labels, or else --from-store.")
    source = LabelSource(
        table or shared.existing_store(options["store"]),
        shared.read_row_settings(options),
        shared.source_at(options),
        *(options[name] for name in ("label", "comment", "limit")),
    )
    models = {k: v for k, v in shared.project_of(options).defaults.items() if k.endswith("model")}
    settings = shared.read_settings(options, models)
    aligner = Aligner(source, settings, output, options["max_false_pass"])
    result = run_learning_job(aligner.most_runs, options, shared.open_store(options), aligner.run)
    if options["as_json"]:
        terminal.say_json(result.to_dict())
    else:
        _print(result)
    for line in result.notices:
        terminal.note(line)
    sys.exit(0 if result.written else 1)


def _print(result: Aligned) -> None:
    for guideline in result.guidelines if result.written else ():
        terminal.say(f"- {guideline}")
    low, high = (100 * end for end in result.interval)
    terminal.say(
        f"Balanced accuracy on {plural(result.rows, 'row')} kept back: {result.before:.0%} before, "
        f"{result.after:.0%} after (95% interval of the gain: {low:+.0f} to {high:+.0f} points)."
    )
    if bound := result.false_pass_bound:
        terminal.say(
            f"With 90% confidence, at most {100 * bound:g}% of the first drafts that it passes are "
            f"bad. It passes or fails {result.coverage:.0%}, and leaves the rest unverified."
        )
    terminal.note(f"Aligning took {spending(result.usage)}.")

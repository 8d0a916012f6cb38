from __future__ import annotations

import functools
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from redraft.cli import junit, terminal
from redraft.cli import options as shared
from redraft.core.summary import plural, spending

if TYPE_CHECKING:
    from redraft.evaluation.results import Evaluation

_LISTED_ERRORS = 5


@shared.command("eval", short_help="Compare strategies at the same cost.")
@shared.table_argument
@shared.option(
    "--arms",
    value="A,B,…",
    help="Any of direct, resample, refine, auto, vote, bare, self, oracle, FILE.py:FUNCTION or a "
    "plug-in. "
    "[default: the first four]",
)
@shared.option("--baseline", value="ARM", help="The arm that gains are against. [default: direct]")
@shared.option("--seeds", value="N", help="Run each row this often, and pool them. [default: 1]")
@shared.option("--gold", value="COLUMN", help="The right answers. No model or critic sees them.")
@shared.option(
    "--grader", value="NAME", help="In place of the task's: a name, or FILE.py:FUNCTION."
)
@shared.option("--judge-model", value="MODEL", help="The judge of blind A/B preference.")
@shared.option("--judge-base-url", value="URL", help="Another server for the judge.")
@shared.option("--no-measures", help="Skip the independent measures from small models.")
@shared.option("--report", value="FILE.html", help="Also write a page with plots and changed rows.")
@shared.option(
    "--min-score",
    value="X",
    type=click.FloatRange(0, 1),
    help="Exit 1 if the last arm scores lower than this, from 0 to 1. It measures anew.",
)
@shared.junit_option
@shared.table_options
@shared.cluster_option
@shared.common_options
def evaluate(table: Path, **options: Any) -> None:
    """Compare strategies on the same rows at the same cost. Running it again resumes.

    IN is a table, as for batch. Answers are graded by the task's grader, or against --gold.

    \b
    Examples:
      redraft eval questions.csv --gold answer --arms direct,resample,refine
      redraft eval mbpp.jsonl --task code --limit 30 --report report.html

    Exit status: 0 every row was compared, 1 a cap left some out or the score is too low, 2 bad
    input, 3 there were errors.
    """
    from redraft.cli.progress import run_job
    from redraft.cluster.coordinator import Machines
    from redraft.evaluation.comparison import Comparison, ComparisonSettings
    from redraft.evaluation.page import require_writable
    from redraft.jobs.rows import take

    if options["strategy"]:
        raise click.UsageError("An evaluation takes its strategies from --arms.")
    options["measures"] = not options["no_measures"]
    wanted = take(ComparisonSettings, dict(options))
    place = Machines(options["cluster"])
    recipe = place.recipe(shared.read_settings(options))
    comparison = Comparison(table, recipe, shared.read_row_settings(options), wanted)
    if options["report"]:
        require_writable(options["report"])
    store, rows = shared.open_store(options), len(comparison.data.rows)
    with junit.report(options["junit"], table.name, table, options["store"]) as add_case:
        run = functools.partial(comparison.run, is_gate=options["min_score"] is not None)
        evaluation = run_job(rows, options, store, lambda *job: place.during(run(*job)))
        last = evaluation.arm_names[-1]
        shortfall = _shortfall(evaluation, last, options["min_score"])
        for case in _cases(evaluation, last):
            add_case(case)
        if options["min_score"] is not None:
            add_case(junit.TestCase("min-score", "failure" if shortfall else None, shortfall))

    if options["as_json"]:
        terminal.say_json(evaluation.to_dict())
    else:
        _print(evaluation)
    problems = [f"Row {row}, {arm}: {error}" for row, arm, error in evaluation.errors]
    problems += [f"Row {row}, left out of every arm: {error}" for row, error in evaluation.unusable]
    for line in (*evaluation.notices, *problems[:_LISTED_ERRORS]):
        terminal.note(line)
    if problems[_LISTED_ERRORS:]:
        terminal.note(f"…and {len(problems) - _LISTED_ERRORS} more errors, which --json lists.")
    revising = [arm for name, arm in evaluation.working_arms.items() if name != "direct"]
    if revising and all(len(arm.score_by_round) == 1 and arm.score < 1 for arm in revising):
        terminal.note(
            "No arm wrote a second draft, though some answers fall short. "
            "Refinement needs rounds, and a critic that can see those faults."
        )
    if evaluation.skipped:
        why = evaluation.stopped_by or "The job's cap was reached."
        terminal.note(f"{why} Rows not reached: {evaluation.skipped}. Running it again goes on.")
    if options["report"]:
        evaluation.write_report(options["report"])
        terminal.note(f"Wrote {options['report']}")
    if evaluation.id:
        terminal.note(f"Its id, for `redraft compare`, is {evaluation.id[:8]}.")
    if shortfall:
        terminal.note(shortfall)
    is_short = evaluation.skipped > 0 or bool(shortfall)
    sys.exit(terminal.EXIT_ERROR if problems or evaluation.stopped_by else int(is_short))


def _shortfall(evaluation: Evaluation, arm: str, least: float | None) -> str:
    if least is None:
        return ""
    if arm not in evaluation.arms or evaluation.is_inconclusive:
        scored = "Too few rows were scored" if evaluation.arms else "No row was scored"
        return f"{scored}, so --min-score is not met."
    score = evaluation.arms[arm].score
    is_met = score >= least or math.isclose(score, least)
    return "" if is_met else f"{arm} scored {score:.4g}, which is below --min-score {least:g}."


def _cases(evaluation: Evaluation, arm: str) -> Iterator[junit.TestCase]:
    for row in evaluation.results:
        outcome, name = row.outcomes[arm], f"row {row.number}"
        if outcome.error:
            yield junit.TestCase(name, "error", outcome.error)
        else:
            message = f"{arm} scored {outcome.score:.4g}."
            yield junit.TestCase(name, "failure" if outcome.score < 1 else None, message)
    yield from (junit.TestCase(f"row {n}", "error", error) for n, error in evaluation.unusable)
    if evaluation.skipped:
        yield junit.TestCase("all rows", "failure", f"Rows not reached: {evaluation.skipped}.")


def _print(evaluation: Evaluation) -> None:
    from redraft.cli.rendering import change_cells, print_table

    console = terminal.console(stderr=False)
    console.print(evaluation.verdict)
    if evaluation.flags:
        console.print(f"Use: {evaluation.flags}", style="bold")
    header = ["Arm", "Score", "Gain", "95% interval", "Fixed", "Broken", "Tokens", "Errors"]
    rows = []
    for name, arm in evaluation.arms.items():
        change = change_cells(arm.gain, arm.interval, arm.fixed, arm.broken)
        against = [""] * 4 if name == evaluation.baseline else change
        rows.append(
            [name, f"{arm.score:.1%}", *against, f"{arm.tokens_per_row:,.0f}", str(arm.errors)]
        )
    console.print()
    print_table(console, header, rows)
    console.print()
    for name, arm in evaluation.arms.items():
        figures = [f"{measure} {value:.3g}" for measure, value in arm.measures.items()]
        by_round = " → ".join(f"{score:.1%}" for score in arm.score_by_round)
        console.print(" · ".join([f"{name}: by round {by_round}", *figures]), style="dim")
    if evaluation.has_several_models:
        console.print()
        print_table(
            console, ["Arm", "Model", "Rows", "Dollars", "A row"], _model_shares(evaluation)
        )
        console.print()
    seeds = f" · {evaluation.seeds} seeds" * (evaluation.seeds > 1)
    graded = f"{plural(evaluation.rows, 'row')}{seeds} · grader {evaluation.grader}"
    console.print(terminal.printable(f"{graded} · {spending(evaluation.usage)} spent"), style="dim")


def _model_shares(evaluation: Evaluation) -> list[list[str]]:
    return [
        [
            name,
            terminal.printable(model),
            f"{share.share_of_rows:.0%}",
            "" if share.share_of_cost is None else f"{share.share_of_cost:.0%}",
            f"${share.cost_per_row_usd:.4g}"
            if share.cost_per_row_usd
            else f"{share.tokens_per_row:,.0f} tokens",
        ]
        for name, arm in evaluation.arms.items()
        for model, share in arm.models.items()
    ]

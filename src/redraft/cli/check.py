from __future__ import annotations

import sys
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.core.errors import ModelError
from redraft.core.results import Run

if TYPE_CHECKING:
    from redraft.recipe.recipe import Recipe
    from redraft.store.records import RunInput
    from redraft.store.runs import Store


@shared.command(short_help="Judge files, and change nothing.")
@click.argument("files", metavar="FILE…", nargs=-1, required=True, type=click.Path(readable=False))
@shared.junit_option
@shared.output_option
@shared.common_options
def check(files: tuple[str, ...], **options: Any) -> None:
    """Judge each file, and print its findings as FILE:LINE:COLUMN: MESSAGE. - is standard input.

    With exact critics alone, no model is used. Nothing is stored unless you give --store.

    \b
    Examples:
      redraft check README.md docs/*.md --require excludes-word=simply
      redraft check reply.txt --criterion "is polite" --junit report.xml

    Exit status: 0 all passed, 1 one failed or is unverified, 2 bad input, 3 a model failed.
    """
    from redraft.cli import junit
    from redraft.core.threads import wait_for
    from redraft.recipe.recipe import Recipe
    from redraft.store.records import RunInput

    recipe = Recipe(shared.read_settings(options), may_lack_models=True).for_checking
    inputs, starts = shared.read_vars(options["var"]), {}
    for name in dict.fromkeys(files):
        text = shared.read_input(name).text
        starts[name] = recipe.start_of_check(RunInput(inputs, draft=text))
        shared.require_inputs(recipe, starts[name])
    store = shared.open_store(options) if options["store"] else None
    with junit.report(options["junit"], "redraft check", *files) as add_case:
        runs = wait_for(_judge(recipe, starts, store, as_json=options["as_json"]))
        for name, run in runs.items():
            add_case(junit.case_of(name, run))
    statuses = Counter(run.status for run in runs.values())
    terminal.note(" · ".join(f"{count} {status}" for status, count in statuses.items()))
    sys.exit(max(terminal.EXIT_CODES[status] for status in statuses))


async def _judge(
    recipe: Recipe, starts: dict[str, RunInput], store: Store | None, *, as_json: bool
) -> dict[str, Run]:
    from redraft.cli.progress import PlainProgress
    from redraft.engine.execution import Context
    from redraft.jobs.order import in_order
    from redraft.recipe.recipe import new_run_id

    runs, progress = {}, PlainProgress()

    async def judge(name: str) -> Run:
        try:
            plan = replace(recipe.plan(starts[name]), may_be_empty=True)
            return await recipe.run(starts[name], Context(new_run_id(), store, progress), plan)
        except ModelError as error:
            assert error.run
            return error.run

    def deliver(name: str, run: Run) -> None:
        runs[name] = run
        _print(name, run, as_json=as_json)

    await in_order(starts, judge, deliver, recipe.settings.concurrency)
    return runs


def _print(name: str, run: Run, *, as_json: bool) -> None:
    from redraft.formats.spans import line_and_column

    if as_json:
        terminal.say_json({"file": name, **run.to_dict()})
    for finding in () if as_json else run.findings:
        line, column = line_and_column(run.text or "", finding.span[0] if finding.span else 0)
        message = finding.message if finding.span else str(finding)
        # Further lines are indented, so that none can be taken for a finding.
        terminal.say(terminal.printable(f"{name}:{line}:{column}: {message}".replace("\n", "\n  ")))
    if run.error:
        terminal.complain(f"{name}: {run.error}")

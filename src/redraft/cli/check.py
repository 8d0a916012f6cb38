from __future__ import annotations

import functools
import sys
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.core.errors import InputError, ModelError
from redraft.core.results import Run

if TYPE_CHECKING:
    from redraft.engine.plan import Plan
    from redraft.recipe.recipe import Recipe
    from redraft.store.records import RunInput

PlannedChecks = dict[str, tuple["Recipe", "RunInput", "Plan"]]


@shared.command(short_help="Judge files or folders, and change nothing.")
@shared.paths_argument
@shared.option(
    "--format",
    "form",
    value="NAME",
    type=click.Choice(["text", "github", "sarif"]),
    help="text, github for a pull request's annotations, or sarif. [default: text]",
)
@shared.junit_option
@shared.output_option
@shared.judging_options
def check(paths: tuple[str, ...], form: str | None, **options: Any) -> None:
    """Judge each file, and print its findings as FILE:LINE:COLUMN: MESSAGE. - is standard input.

    With exact critics alone, no model is used. No run is stored unless you give --store.

    \b
    Examples:
      redraft check README.md docs/ --require excludes-word=simply
      redraft check docs/ --guide STYLE.md --format github
      redraft check reply.txt --criterion "is polite" --junit report.xml

    Exit status: 0 all passed, 1 one failed or is unverified, 2 bad input, 3 a model failed.
    """
    from redraft.cli import annotations, junit
    from redraft.core.threads import wait_for

    if form and options["as_json"]:
        raise click.UsageError("Give --format or --json, not both.")
    work = _prepared(paths, options)
    with junit.report(options["junit"], "redraft check", *work) as add_case:
        runs = wait_for(_judge(work, options, "json" if options["as_json"] else form or "text"))
        for name, run in runs.items():
            add_case(junit.case_of(name, run))
    if form == "sarif":
        terminal.say_json(annotations.as_sarif(runs))
    statuses = Counter(run.status for run in runs.values())
    terminal.note(" · ".join(f"{count} {status}" for status, count in statuses.items()))
    sys.exit(max(terminal.EXIT_CODES[status] for status in statuses))


def _prepared(paths: tuple[str, ...], options: dict[str, Any]) -> PlannedChecks:
    """All input is read and checked before the first call."""
    from redraft.cli.folders import files_in
    from redraft.cli.project import files_named
    from redraft.recipe.recipe import Recipe
    from redraft.store.records import RunInput

    project, inputs, work = (
        shared.project_of(options),
        shared.read_vars(options["var"]),
        PlannedChecks(),
    )

    @functools.cache
    def recipe_for(tables: tuple[int, ...]) -> Recipe:
        settings = shared.read_settings(options, project.options(tables))
        return Recipe(settings, may_lack_models=True).for_checking

    recipe_for(())
    for name in files_in(paths, project.own_files | files_named(options)):
        recipe = recipe_for(project.tables_for(name))
        is_aimless = recipe.panel.is_default and not recipe.settings.grounded_in
        if project.paths and is_aimless and name != "-":
            continue  # the project asks nothing of this file
        variables = recipe.inputs_read(inputs) if project.paths else inputs
        start = recipe.start_of_check(RunInput(variables, draft=shared.read_input(name).text))
        plan = shared.require_inputs(recipe, start)
        work[name] = recipe, start, replace(plan, may_be_empty=True, file_name=name)
    if not work:
        where = f" that a glob of {project.file} matches" if project.paths else ""
        raise InputError(f"There is no text file in {', '.join(paths[:3])}{where}.")
    return work


async def _judge(work: PlannedChecks, options: dict[str, Any], form: str) -> dict[str, Run]:
    from redraft.cli.progress import PlainProgress
    from redraft.cli.remembering import RememberedCalls
    from redraft.engine.execution import Context
    from redraft.engine.journal import JobResources
    from redraft.jobs.order import in_order
    from redraft.recipe.recipe import new_run_id

    runs, progress = {}, PlainProgress()
    store = shared.open_store(options) if options["store"] else None

    async def judge(name: str) -> Run:
        recipe, start, plan = work[name]
        remembers = recipe.settings.guide and not options["no_store"]
        calls = RememberedCalls(recipe, name) if remembers else None
        context = Context(new_run_id(), store, progress, shared=JobResources(calls=calls))
        try:
            run = await recipe.run(start, context, plan)
        except ModelError as error:
            assert error.run
            return error.run
        if calls is not None and run.status != "unverified":  # a doubt is worth asking again
            calls.save()
        return run

    def deliver(name: str, run: Run) -> None:
        runs[name] = run
        _print(name, run, form)

    await in_order(work, judge, deliver, next(iter(work.values()))[0].settings.concurrency)
    return runs


def _print(name: str, run: Run, form: str) -> None:
    from redraft.cli import annotations

    if form == "json":
        terminal.say_json({"file": name, **run.to_dict()})
    if show := {"text": annotations.as_text, "github": annotations.for_github}.get(form):
        for line in dict.fromkeys(map(show, annotations.notes_on(name, run))):
            terminal.say(line)
    if run.error:
        terminal.complain(f"{name}: {run.error}")

import sys
import time
from typing import Any

import click

from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.core.summary import summary_line


@shared.command(short_help="Revise files or folders, and print the diff.")
@click.argument("paths", metavar="PATH…", nargs=-1, required=True, type=click.Path(readable=False))
@shared.option(
    "-m", "--message", value="TEXT", help="What to change. [default: make the checks pass]"
)
@shared.option("--write", help="Change the files too, if the run passed.")
@shared.option("--sandbox", help="Confine each --check to the copy, with no network.")
@shared.common_options
def edit(paths: tuple[str, ...], message: str | None, **options: Any) -> None:
    """Revise files in a scratch copy, and print a diff that `git apply` takes.

    Only the paths named can change. Each --check runs in the copy, and each rule on every file.

    \b
    Examples:
      redraft edit src/ --check "pytest -q" --sandbox
      redraft edit guide.md --require glossary=terms.csv --write

    Exit status: 0 passed, 1 failed or unverified, 2 bad input, 3 a model or --write failed.
    """
    from redraft.cli.following import exit_code, play
    from redraft.editing.entry import Edit
    from redraft.editing.patch import unified_diff
    from redraft.engine.execution import Context
    from redraft.recipe.recipe import new_run_id

    settings, inputs = shared.read_settings(options), shared.read_vars(options["var"])
    work = Edit(paths, message, settings, inputs, sandbox=options["sandbox"])
    if work.commands and not options["sandbox"]:
        terminal.note("--check may run a model's code, with your rights. --sandbox confines it.")
    store, began = shared.open_store(options), time.monotonic()
    run = play(work, work.start, Context(new_run_id(), store))
    run = work.finished(run, write=options["write"] and run.stop_reason != "interrupted")
    if options["as_json"]:
        terminal.say_json(run.to_dict())
    elif sys.stdout.isatty():
        terminal.say(run.answer or "")
    else:
        sys.stdout.buffer.write(unified_diff(work.changes(run)))
        sys.stdout.flush()
    for finding in run.findings:
        terminal.note(f"- {finding}")
    if run.error:
        terminal.complain(run.error)
    terminal.note(summary_line(run, time.monotonic() - began, with_id=bool(store)))
    if options["write"] and run.answer and not run.error:
        terminal.note(
            "The files are changed." if run.passed else "It did not pass, so no file is changed."
        )
    sys.exit(exit_code(run))

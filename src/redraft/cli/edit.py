from typing import Any

import click

from redraft.cli import options as shared
from redraft.cli import terminal


@shared.command(short_help="Revise files or folders, and print the diff.")
@click.argument("paths", metavar="PATH…", nargs=-1, required=True, type=click.Path(readable=False))
@shared.option(
    "-m", "--message", value="TEXT", help="What to change. [default: make the checks pass]"
)
@shared.option("--read", value="FILE", multiple=True, help="A file or folder to show, unchanged.")
@shared.option("--write", help="Change the files too, if the run passed.")
@shared.option(
    "--sandbox/--no-sandbox",
    default=True,
    help="Confine each --check, or run it with your rights. [default: --sandbox]",
)
@shared.common_options
def edit(paths: tuple[str, ...], message: str | None, **options: Any) -> None:
    """Revise files, and print a diff that `git apply` takes.

    Only the paths named can change, and one that is not there is created. Each --check sees the
    draft in your project, and what it writes is discarded. Each rule runs on every file.

    \b
    Examples:
      redraft edit src/ --check "pytest -q"
      redraft edit test_tax.py --read tax.py -m "Test each rate." --check "pytest -q"
      redraft edit guide.md --require glossary=terms.csv --write

    Exit status: 0 passed, 1 failed or unverified, 2 bad input, 3 a model or --write failed,
    4 waiting.
    """
    from redraft.cli.following import follow
    from redraft.editing.entry import Edit, Order
    from redraft.recipe.recipe import new_run_id

    order = Order(paths, message, options["read"], options["sandbox"], options["write"])
    work = Edit(order, shared.read_settings(options))
    start = work.start(shared.read_vars(options["var"]))
    if work.commands and not order.sandbox:
        terminal.note("With --no-sandbox, a check may run a model's code with your rights.")
    follow(work, start, new_run_id(), shared.open_store(options), as_json=options["as_json"])

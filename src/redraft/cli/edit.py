from collections.abc import Callable
from typing import Any

import click

from redraft.cli import options as shared
from redraft.cli import terminal

_KINDS_OF_CRITIC = ("require", "criterion", "critics", "guide")


def _options(of_message: str) -> Callable[[Any], Any]:
    return shared.several(
        shared.paths_argument,
        shared.option("-m", "--message", value="TEXT", help=of_message),
        shared.option(
            "--read", value="FILE", multiple=True, help="A file or folder to show, unchanged."
        ),
        shared.option("--write", help="Change the files too, if the run passed."),
        shared.option(
            "--sandbox/--no-sandbox",
            default=True,
            help="Confine each --check, or run it with your rights. [default: --sandbox]",
        ),
        shared.common_options,
    )


@shared.command(short_help="Revise files or folders, and print the diff.")
@_options("What to change. [default: make the checks pass]")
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
    _edit(paths, message, options)


@shared.command(short_help="Make good files better, and print the diff.")
@_options("Who it is for, or what better means.")
def improve(paths: tuple[str, ...], message: str | None, **options: Any) -> None:
    """Try for a better version of some files. They stay as they are unless one is shown better.

    A judge compares each challenger with the best so far, or a measure does. One that fails a
    --check or a rule never wins.

    \b
    Examples:
      redraft improve letter.md -m "A cover letter for a junior editor's post."
      redraft improve parse.py --minimize "python bench.py" --check "pytest -q" --write

    Exit status: as for edit, whether or not anything got better.
    """
    if options["strategy"] not in (None, "improve"):
        raise click.UsageError("For another --strategy, use `redraft edit`.")
    _edit(paths, message, {**options, "strategy": "improve"})


def _edit(paths: tuple[str, ...], message: str | None, options: dict[str, Any]) -> None:
    from redraft.cli.folders import files_in
    from redraft.cli.following import follow
    from redraft.cli.project import files_named
    from redraft.editing.entry import EditRecipe, Order
    from redraft.recipe.recipe import new_run_id

    project = shared.project_of(options)
    files = files_in(paths) if project.paths else ()
    defaults = project.options(sorted({n for name in files for n in project.tables_for(name)}))
    # A file that the model makes may fall under a table that no file is under yet.
    may_grow = bool(message or options["check"] or defaults.get("check"))
    only_in: dict[str, list[str]] = {}
    for_every_file = _critics_in(project.defaults, options)
    for glob, table in project.paths:
        for critic in _critics_in(table, options) - for_every_file:
            only_in.setdefault(critic, []).append(glob.pattern)
        for kind in _KINDS_OF_CRITIC if may_grow else ():
            if kind in table:
                defaults[kind] = tuple(dict.fromkeys([*defaults.get(kind, ()), *table[kind]]))
    order = Order(
        paths,
        message,
        options["read"],
        options["sandbox"],
        options["write"],
        only_in,
        str(project.file.parent.resolve()) if project.file else "",
        sorted(map(str, project.own_files | files_named(options))),
        may_create=may_grow or not project.paths,
    )
    work = EditRecipe(order, shared.read_settings(options, defaults))
    start = work.start(shared.read_vars(options["var"]))
    if work.commands and not order.sandbox:
        terminal.note("With --no-sandbox, a check may run a model's code with your rights.")
    follow(work, start, new_run_id(), shared.open_store(options), as_json=options["as_json"])


def _critics_in(defaults: dict[str, Any], flags: dict[str, Any]) -> set[str]:
    """The names of those of a project's critics that no flag replaces."""
    kinds = (kind for kind in _KINDS_OF_CRITIC if not flags[kind])
    return {
        "guide=" * (kind == "guide") + name for kind in kinds for name in defaults.get(kind, ())
    }

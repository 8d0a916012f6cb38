import click

from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.cli.completion import run_ids
from redraft.core.summary import plural, seconds_in


@shared.command(short_help="Remove stored runs, and their text.")
@click.argument("ids", metavar="[ID]…", nargs=-1, shell_complete=run_ids())
@shared.option("--older-than", value="AGE", help="All runs that began before this: 30d, 12h, 2w.")
@shared.store_option
def delete(ids: tuple[str, ...], older_than: str | None, store: str | None) -> None:
    """Remove runs. Their text is then in no file of the store, unless another run has it too.

    \b
    Examples:
      redraft delete 3fa85f64
      redraft delete --older-than 30d
    """
    from redraft.store import deleting

    if bool(ids) == (older_than is not None):
        raise click.UsageError("Give the IDs of runs, or --older-than, and not both.")
    age = None if older_than is None else seconds_in(older_than, "--older-than")
    opened = shared.existing_store(store)
    found = deleting.older_than(opened, age) if age is not None else []
    found += dict.fromkeys(map(opened.id_of, ids))
    deleting.delete(opened, found)
    terminal.note(f"Deleted {plural(len(found), 'run')}.")

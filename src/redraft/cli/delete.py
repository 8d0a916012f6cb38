import re

import click

from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.cli.completion import run_ids
from redraft.core.summary import plural

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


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
    age = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", older_than or "")
    if not (ids or age):
        raise click.UsageError("--older-than takes a number and s, m, h, d or w, as in 30d.")
    opened = shared.existing_store(store)
    found = deleting.older_than(opened, float(age[1]) * _SECONDS[age[2]]) if age else []
    found += dict.fromkeys(map(opened.id_of, ids))
    deleting.delete(opened, found)
    terminal.note(f"Deleted {plural(len(found), 'run')}.")

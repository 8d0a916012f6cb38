import click

from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.cli.help import Command


@click.command(cls=Command, short_help="Print every stored run as JSON Lines.")
@shared.store_option
def export(store: str | None) -> None:
    """Print every stored run as JSON Lines, with its inputs and calls.

    \b
    Example:
      redraft export > runs.jsonl
    """
    opened = shared.existing_store(store)
    for run in opened.all():
        terminal.say_json({**run.to_dict(), "calls": opened.calls(run.id)})

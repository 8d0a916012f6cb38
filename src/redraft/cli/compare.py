import functools

import click

from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.core.summary import plural


@shared.command(short_help="Compare two evaluations, row by row.")
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@shared.store_option
@shared.json_option
def compare(first: str, second: str, store: str | None, as_json: bool) -> None:
    """Give B's gain over A, for each arm, on the rows that both have.

    Each is the id that `eval` printed, or a file that holds its --json.

    \b
    Example:
      redraft compare before.json after.json
    """
    from redraft.cli.rendering import change_cells, print_table
    from redraft.evaluation.pairing import compared

    result = compared(first, second, functools.partial(shared.existing_store, store))
    if as_json:
        terminal.say_json(result)
        return
    rows = []
    for name, arm in result["arms"].items():
        change = change_cells(arm["gain"], arm["interval"], arm["fixed"], arm["broken"])
        rows.append([name, f"{arm['a']:.1%}", f"{arm['b']:.1%}", *change])
    header = ["Arm", "A", "B", "B's gain", "95% interval", "Fixed", "Broken"]
    print_table(terminal.console(stderr=False), header, rows)
    terminal.note(f"{plural(result['rows'], 'row')} in both; {result['unpaired']} in only one.")

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

import click

from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.cli.completion import run_ids
from redraft.core.calls import text_of
from redraft.core.summary import cited_lines, summary_line

if TYPE_CHECKING:
    from rich.console import Console

    from redraft.store.records import StoredRun

_LISTED = 20
_WIDEST_LINE = 120


@shared.command()
@click.argument("run_id", metavar="[ID]", required=False, shell_complete=run_ids())
@shared.option("--calls", help="Also print every call's prompt and reply.")
@shared.store_option
@shared.json_option
def show(run_id: str | None, calls: bool, store: str | None, as_json: bool) -> None:
    """Show a stored run, or list the newest.

    ID is the start of a run's id, or the word "last".

    \b
    Examples:
      redraft show
      redraft show last --calls
    """
    opened = shared.existing_store(store)
    if run_id is None:
        list_runs(runs := opened.newest(_LISTED), as_json=as_json)
        if not runs:
            terminal.note(f"{opened.database.path} has no runs yet.")
        return
    run = opened.find(run_id)
    if as_json:
        terminal.say_json({**run.to_dict(), "calls": opened.calls(run.id)})
        return
    console = terminal.console(stderr=False)
    print_run(console, run)
    for call in opened.calls(run.id) if calls else ():
        _print_call(console, call)


def list_runs(runs: list[StoredRun], *, as_json: bool) -> None:
    from rich.text import Text

    if as_json:
        terminal.say_json({"runs": [run.to_dict() for run in runs]})
        return
    width = min(terminal.columns(), _WIDEST_LINE)
    for run in runs:
        when = time.strftime("%Y-%m-%d %H:%M  ", time.localtime(run.created)) * (width >= 60)
        title = f"[{run.arm}] {run.title}" if run.arm else run.title
        line = Text(terminal.printable(f"{run.id[:8]}  {when}{run.status:<10}  {title}"))
        line.truncate(width, overflow="ellipsis")
        terminal.say(line.plain)


def print_run(console: Console, run: StoredRun) -> None:
    from redraft.cli import rendering
    from redraft.tasks.task import as_text

    turns = [(message["role"], text_of(message)) for message in run.start.messages or ()]
    for name, value in [*turns, *run.start.inputs.items()]:
        console.print(terminal.printable(name), style="bold")
        console.print(rendering.indented(as_text(value)))
    console.print()
    if run.result is None:
        console.print("This run has not ended. --calls shows what it has done.", style="yellow")
        return
    for index, draft in enumerate(run.result.drafts):
        previous = run.result.drafts[index - 1].text if index else None
        rendering.print_text(console, index, draft.text, previous)
        for feedback in draft.feedback:
            rendering.print_feedback(console, feedback)
        if outcome := draft.challenge:
            verdict = ("Won. " if outcome.won else "Lost. ") * bool(index)
            console.print(rendering.indented(verdict + outcome.reason, style="cyan"))
        console.print()
    for line in cited_lines(run.result):
        console.print(terminal.printable(line))
    if run.result.error:
        console.print(terminal.printable(run.result.error), style="red")
    style = rendering.STATUS_STYLES[run.result.status]
    console.print(summary_line(run.result), style=style)


def _print_call(console: Console, call: dict[str, Any]) -> None:
    from redraft.cli.rendering import indented

    usage = call["usage"]
    tokens = f"{usage['input_tokens']} tokens in, {usage['output_tokens']} out"
    heading = f"{call['place']} · {call['model']} · {tokens}"
    console.print(f"\n{terminal.printable(heading)}", style="bold")
    for message in call["request"]["messages"]:
        console.print(indented(f"{message['role']}: {text_of(message)}", style="dim"))
    console.print(indented(f"reply: {call['reply']['text']}"))

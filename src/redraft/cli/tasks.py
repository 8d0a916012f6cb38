import textwrap
from pathlib import Path

import click

from redraft.cli import terminal
from redraft.cli.completion import completer
from redraft.cli.help import Group
from redraft.core.errors import os_errors, unknown

_name_argument = click.argument("name", shell_complete=completer("--task", None))


@click.group(cls=Group, invoke_without_command=True)
@click.pass_context
def tasks(context: click.Context) -> None:
    """List, show and copy the built-in tasks.

    \b
    Examples:
      redraft tasks
      redraft tasks show summary
      redraft tasks copy summary my-summary.toml
    """
    if context.invoked_subcommand is None:
        context.invoke(list_tasks)


@tasks.command("list", short_help="List the tasks with their inputs.")
def list_tasks() -> None:
    """List the tasks with their inputs; optional ones are in brackets."""
    from redraft.tasks.files import Snapshot
    from redraft.tasks.loading import built_in_tasks, load_task

    width = max(terminal.columns(), 30)
    for name in sorted(built_in_tasks()):
        task = load_task(name, Snapshot())
        inputs = (key if spec.required else f"[{key}]" for key, spec in task.inputs.items())
        for label, line in ((name, task.description), ("", f"Inputs: {', '.join(inputs)}")):
            indents = f"{label:<18}", " " * 18
            terminal.say(textwrap.TextWrapper(width, *indents).fill(line))


@tasks.command()
@_name_argument
def show(name: str) -> None:
    """Print a task's file."""
    terminal.say(_text_of(name).rstrip("\n"))


@tasks.command(short_help="Copy a task for you to change.")
@_name_argument
@click.argument("file", required=False, type=click.Path(path_type=Path))
def copy(name: str, file: Path | None) -> None:
    """Copy a task to FILE, or to NAME.toml, for you to change."""
    text, folder = _text_of(name), file or Path()
    target = folder / f"{name}.toml" if folder.is_dir() else folder
    with os_errors(f"Cannot write {target}", "Choose another name."):
        target.touch(exist_ok=False)
        target.write_text(text, encoding="utf-8")
    terminal.note(f"Wrote {target}. Use it with: redraft run --task {target}")


def _text_of(name: str) -> str:
    from redraft.tasks.loading import built_in_tasks

    known = built_in_tasks()
    if name not in known:
        raise unknown("task", name, known)
    return known[name].read_text(encoding="utf-8")

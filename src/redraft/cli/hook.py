import contextlib
import json
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.cli.help import Command
from redraft.core.errors import InputError, ModelError, RedraftError, os_errors
from redraft.core.feedback import unmet
from redraft.core.results import Run, on_best_draft

_REASON_CHARACTERS = 8000


class _Hook(Command):
    """An agent takes exit 2 for a block, and would never stop. It shows exit 1 to its user."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _exiting_with_one():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _exiting_with_one():
            return super().invoke(ctx)


@contextlib.contextmanager
def _exiting_with_one() -> Iterator[None]:
    try:
        yield
    except click.UsageError as error:
        raise click.ClickException(error.format_message()) from None
    except RedraftError as error:
        raise click.ClickException(terminal.printable(str(error))) from None


@click.command(cls=_Hook, short_help="Keep a coding agent working while checks fail.")
@shared.common_options
def hook(**options: Any) -> None:
    """A stop hook for Claude Code or Codex. It reads their event on standard input.

    Each --check runs in the agent's folder. The other critics judge its last message. If one does
    not pass, the agent is sent back with the findings, at most --rounds times in a row.

    \b
    Examples:
      redraft hook --check "pytest -q" --check "ruff check"
      redraft hook --criterion "says which tests were run" --rounds 1

    Exit status: 0, or 1 for bad input.
    """
    from redraft.core.calls import fingerprint
    from redraft.core.threads import wait_for
    from redraft.engine.execution import Context
    from redraft.recipe.recipe import Recipe, new_run_id
    from redraft.store.database import default_path
    from redraft.store.records import RunInput

    recipe = Recipe(shared.read_settings(options), may_lack_models=True)
    session, folder, message = _read_event()
    checker = recipe.for_checking
    start = checker.start_of_check(RunInput(shared.read_vars(options["var"]), draft=message))
    plan = replace(shared.require_inputs(checker, start), may_be_empty=True)
    store = shared.open_store(options) if options["store"] else None
    # An agent may have several hooks, which count apart.
    name = fingerprint([session, recipe.settings.portable()])
    counter = (default_path().expanduser().parent / "hooks" / name).absolute()
    with os_errors(f"Cannot work in {folder}"):
        os.chdir(folder)
    try:
        run = wait_for(checker.run(start, Context(new_run_id(), store), plan))
    except ModelError as error:
        assert error.run
        run = error.run
    with os_errors(f"Cannot count blocks in {counter.parent}"):
        if _is_blocked(run, counter, recipe.settings.rounds or 0):
            terminal.say_json({"decision": "block", "reason": _reason(run)})
        elif not run.passed:
            terminal.note(f"The agent may stop, since its rounds are used up. {_reason(run)}")


def _read_event() -> tuple[str, str, str]:
    """The session, its folder and its last message."""
    try:
        event = {} if sys.stdin.isatty() else json.loads(shared.read_input("-").text)
    except (ValueError, RecursionError):
        event = None
    match isinstance(event, dict) and {"cwd": None, "last_assistant_message": None, **event}:
        case {
            "session_id": str(session),
            "cwd": str() | None as folder,
            "last_assistant_message": str() | None as message,
        } if "\0" not in (folder or ""):
            return session, folder or ".", (message or "").encode(errors="replace").decode()
    raise InputError('Standard input must be a stop event: a JSON object with a "session_id".')


def _is_blocked(run: Run, counter: Path, most: int) -> bool:
    """The counter's file has one byte for each block in a row."""
    blocks = counter.stat().st_size if counter.exists() else 0
    if run.passed or blocks >= most:
        counter.unlink(missing_ok=True)
        return False
    counter.parent.mkdir(parents=True, exist_ok=True)
    counter.write_bytes(b"." * (blocks + 1))
    return True


def _reason(run: Run) -> str:
    from redraft.formats.logs import shortened

    failed = unmet(on_best_draft(run))
    room = _REASON_CHARACTERS // max(len(failed), 1)
    reports = [f"{f.critic}:\n" + shortened("\n".join(map(str, f.findings)), room) for f in failed]
    return "\n\n".join(filter(None, ["These checks have not passed.", *reports, run.error]))

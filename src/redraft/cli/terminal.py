"""Exit codes, and printing text that may hold anything."""

from __future__ import annotations

import contextlib
import re
import shutil
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, TextIO

from redraft.core.files import json_line

if TYPE_CHECKING:
    from rich.console import Console

EXIT_USAGE = 2
EXIT_ERROR = 3
EXIT_INTERRUPTED = 130
EXIT_CODES = {
    **{"passed": 0, "failed": 1, "unverified": 1, "skipped": 1, "waiting": 4},
    **{"error": EXIT_ERROR, "interrupted": EXIT_INTERRUPTED},
}

_PIPE_WIDTH = 100_000
_CONTROL = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


_reserved: list[TextIO] = []


@contextlib.contextmanager
def reserving_output() -> Iterator[None]:
    """What a user's function prints goes to standard error, and never into an answer or JSON."""
    _reserved.append(output())
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        _reserved.pop()


def output() -> TextIO:
    return _reserved[-1] if _reserved else sys.stdout


def printable(text: str) -> str:
    """Shows control characters instead of letting a terminal obey them."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def console(*, stderr: bool = True) -> Console:
    from rich.console import Console

    # Lines are wrapped for a terminal. In a file they stay whole, for grep.
    stream = sys.stderr if stderr else output()
    width = None if stream.isatty() else _PIPE_WIDTH
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)


def columns() -> int:
    return shutil.get_terminal_size().columns if output().isatty() else _PIPE_WIDTH


def say(text: str) -> None:
    """Write to standard output: untouched in a pipe, made safe on a terminal."""
    print(printable(text) if output().isatty() else text, file=output(), flush=True)


def say_json(data: object) -> None:
    say(json_line(data))


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def complain(text: str) -> None:
    note(f"Error: {text}")

"""The command line: parsing and printing only. A command imports the rest when it runs."""

import io
import sys
from typing import Any

import click

import redraft
from redraft.cli.audit import audit
from redraft.cli.batch import batch
from redraft.cli.evaluate import evaluate
from redraft.cli.export import export
from redraft.cli.review import review
from redraft.cli.run import run
from redraft.cli.serve import serve
from redraft.cli.show import show
from redraft.cli.tasks import tasks
from redraft.cli.terminal import EXIT_ERROR, EXIT_INTERRUPTED, EXIT_USAGE, complain
from redraft.cli.train import train
from redraft.cli.view import view


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except redraft.RedraftError as error:
            complain(str(error))
            ctx.exit(EXIT_USAGE if isinstance(error, redraft.InputError) else EXIT_ERROR)
        except KeyboardInterrupt:
            ctx.exit(EXIT_INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=[run, batch, evaluate, audit, train, serve, view, review, show, export, tasks],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(redraft.__version__, prog_name="redraft", message="%(prog)s %(version)s")
def cli() -> None:
    """Make a language model check and revise its own answer.

    \b
    Try it, with no key and no server:
      redraft run "Write a slogan for a bakery." --require max-words=8

    \b
    For Tab completion in bash (or zsh_source, or fish_source):
      eval "$(_REDRAFT_COMPLETE=bash_source redraft)"
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # whatever the locale, a pipe gets UTF-8
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    cli(prog_name="redraft")

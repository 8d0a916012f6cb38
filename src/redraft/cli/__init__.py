"""The command line: parsing and printing only. A command imports the rest when it runs."""

import contextlib
import gc
import io
import os
import signal
import sys
from typing import Any

import click

import redraft
from redraft.cli.align import align
from redraft.cli.audit import audit
from redraft.cli.batch import batch
from redraft.cli.check import check
from redraft.cli.compare import compare
from redraft.cli.delete import delete
from redraft.cli.edit import edit, improve
from redraft.cli.evaluate import evaluate
from redraft.cli.export import export
from redraft.cli.help import Group
from redraft.cli.hook import hook
from redraft.cli.learn import learn
from redraft.cli.mcp import mcp
from redraft.cli.report import report
from redraft.cli.review import review
from redraft.cli.run import run
from redraft.cli.serve import serve
from redraft.cli.setup import setup
from redraft.cli.show import show
from redraft.cli.tasks import tasks
from redraft.cli.terminal import EXIT_ERROR, EXIT_INTERRUPTED, EXIT_USAGE, complain
from redraft.cli.train import train
from redraft.cli.view import view
from redraft.core.registry import USERS_MODULE


class _Commands(Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.NoSuchOption as error:
            from redraft.critics.rules import RULE_NAMES

            if (rule := error.option_name.removeprefix("--")) in RULE_NAMES and rule != "json":
                hint = f'"{rule}" is a rule. Give it as --require {rule}=VALUE.'
                raise click.UsageError(hint, error.ctx) from None
            raise
        except redraft.RedraftError as error:
            complain(str(error))
            ctx.exit(EXIT_USAGE if isinstance(error, redraft.InputError) else EXIT_ERROR)
        except KeyboardInterrupt:
            ctx.exit(EXIT_INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=[
        run,
        check,
        edit,
        improve,
        batch,
        evaluate,
        compare,
        audit,
        align,
        learn,
        train,
        serve,
        mcp,
        hook,
        view,
        show,
        report,
        export,
        review,
        delete,
        tasks,
        setup,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(redraft.__version__, prog_name="redraft", message="%(prog)s %(version)s")
def cli() -> None:
    """Make a language model check and revise its own answer.

    \b
    Try it, with no key and no server:
      redraft run "Write a slogan for a bakery." --require max-words=8

    `redraft COMMAND --help` has examples. For Tab completion, put this in your shell's start-up
    file, with zsh or fish in place of bash if you use one of those:

    \b
      eval "$(_REDRAFT_COMPLETE=bash_source redraft)"
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # whatever the locale, a pipe gets UTF-8
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that work is saved first
    try:
        cli(prog_name="redraft")
    except OSError as error:  # most often, standard output is on a disk that is full
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or leaving tries again
        failure = f"Cannot use {error.filename}" if error.filename else "Cannot write the output"
        with contextlib.suppress(OSError):
            complain(f"{failure}: {error.strerror or error}.")
        sys.exit(EXIT_ERROR)
    finally:
        # Collecting an SDK's classes on the way out takes a quarter of a short command's time. A
        # user's own code may rely on that to close its files.
        if not any(name.startswith(USERS_MODULE) for name in list(sys.modules)):
            gc.freeze()

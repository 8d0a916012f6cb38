"""Help pages: options in sections, wrapped to the terminal, with no flag or rule cut in two."""

import shutil
import textwrap
from collections.abc import Sequence
from typing import Any

import click

from redraft.cli.terminal import reserving_output

_WIDEST = 100
_NARROW = 70  # below this, a description goes under its name
_LONGEST_NAME = 24


class Option(click.Option):
    def __init__(self, *names: Any, section: str = "Options", **details: Any) -> None:
        super().__init__(*names, **details)
        self.section = section


class Formatter(click.HelpFormatter):
    """Click's own is never narrower than 50 columns, and breaks lines at hyphens."""

    def __init__(self, **_: Any) -> None:
        super().__init__(width=max(min(shutil.get_terminal_size().columns, _WIDEST) - 1, 20))

    def write_dl(self, rows: Any, col_max: int = _LONGEST_NAME, col_spacing: int = 2) -> None:
        pairs: Sequence[tuple[str, str]] = list(rows)
        longest = min(max(len(name) for name, _ in pairs), col_max)
        column = self.current_indent + (4 if self.width < _NARROW else longest + col_spacing)
        for name, text in pairs:
            start = " " * self.current_indent + name
            if len(start) + col_spacing > column:
                self.write(f"{start}\n")
                start = ""
            wrapper = textwrap.TextWrapper(
                self.width, start.ljust(column), " " * column, break_on_hyphens=False
            )
            lines = wrapper.fill(text.replace("[default: ", "[default:\N{NO-BREAK SPACE}"))
            self.write(lines.replace("\N{NO-BREAK SPACE}", " ") + "\n")


class Context(click.Context):
    formatter_class = Formatter


class Command(click.Command):
    context_class = Context

    def invoke(self, ctx: click.Context) -> Any:
        with reserving_output():
            return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                text = f"{option.help} [required]" if option.required else option.help or ""
                title = option.section if isinstance(option, Option) else "Options"
                sections.setdefault(title, []).append((record[0], text))
        for title in sorted(sections, key=lambda title: title != "Options"):
            with formatter.section(title):
                formatter.write_dl(sections[title])


class Group(click.Group):
    context_class = Context
    command_class = Command

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order in which a user needs them

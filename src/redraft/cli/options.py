"""The options that several commands share."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from redraft.cli import terminal
from redraft.cli.completion import completer
from redraft.cli.help import Command, Option
from redraft.core.errors import InputError, MissingInputError
from redraft.core.secrets import without_passwords
from redraft.core.settings import OPTIONS, Settings, flag

if TYPE_CHECKING:
    from redraft.cli.project import Project
    from redraft.engine.plan import Plan
    from redraft.jobs.rows import RowSettings
    from redraft.recipe.recipe import Recipe
    from redraft.store.records import RunInput
    from redraft.store.runs import Store
    from redraft.tables.source import SourceAt
    from redraft.tasks.files import TextFile

Function = TypeVar("Function", bound=Callable[..., Any])

command: Callable[..., Callable[[Any], Command]] = partial(click.command, cls=Command)


def option(*names: str, value: str | None = None, **details: Any) -> Callable[[Function], Function]:
    """An option whose value has the name `value`; without that, a flag."""
    kind = {"N": int, "X": float, "SECONDS": float}.get(value or "")
    details = {"type": kind, "metavar": value, **details} if value else {"is_flag": True, **details}
    return click.option(
        *names,
        cls=Option,
        shell_complete=completer(next(name for name in reversed(names) if name[0] == "-"), value),
        **details,
    )


def several(*options: Callable[[Any], Any]) -> Callable[[Function], Function]:
    def apply(function: Function) -> Function:
        for option in reversed(options):
            function = option(function)
        return function

    return apply


_task = partial(option, section="Task")
_table = partial(option, section="Table")
_job = partial(option, section="Job")

FILE = click.Path(path_type=Path)
table_argument = click.argument("table", metavar="IN", type=FILE)
paths_argument = click.argument(
    "paths", metavar="PATH…", nargs=-1, required=True, type=click.Path(readable=False)
)
store_option = option(
    "--store",
    value="FILE",
    help="The SQLite store. [default: $REDRAFT_STORE, else your data folder]",
)
junit_option = option("--junit", value="FILE", help="Also write a JUnit report, for CI.")
output_option = _task(
    "--output",
    "output_type",
    value="FILE.py:TYPE",
    help="A type that the answer must fit, as JSON.",
)
json_option = option("--json", "as_json", help="Print the result as one JSON object.")


def target_option(value: str, help: str) -> Callable[[Function], Function]:
    return option("-o", "--output", value=value, type=FILE, required=True, help=help)


def port_option(port: int) -> Callable[[Function], Function]:
    help = f"The port; 0 takes a free one. [default: {port}]"
    return option("--port", value="N", type=click.IntRange(0, 65535), default=port, help=help)


def _from_setting(name: str, *, hidden: bool = False) -> Callable[[Function], Function]:
    setting = OPTIONS[name]
    repeats = {"multiple": True} if setting.repeats or setting.kind == "mapping" else {}
    return option(
        flag(name),
        name,
        value=setting.metavar,
        help=setting.help,
        section=setting.section,
        hidden=hidden,
        **repeats,
    )


header_option = _from_setting("header")
encoding_option = _from_setting("encoding")


def _settings(*hidden: str) -> Callable[[Function], Function]:
    flags = (name for name, setting in OPTIONS.items() if setting.section)
    return several(
        *(_from_setting(name, hidden=name in hidden) for name in flags),
        _task("--var", value="K=V", multiple=True, help="An input; K=@FILE reads it from a file."),
        store_option,
        option("--no-store", help="Record nothing."),
        json_option,
    )


common_options = _settings()
judging_options = _settings(
    *("strategy", "rounds", "checklist", "maximize", "minimize", "patience", "allow_cuts"),
    *("escalate_to", "escalate_base_url", "temperature", "tools", "tool_criterion", "guard_tool"),
)

reading_options = several(
    _table("--map", value="INPUT=COLUMN", multiple=True, help="Fill an input from this column."),
    _table("--limit", value="N", type=click.IntRange(min=0), help="Take only the first N rows."),
    _table("--sheet", value="NAME", help="The sheet of a workbook."),
)
table_options = several(
    reading_options,
    _table(
        "--template", value="TEXT", help='Build the prompt from columns: "Describe {{ name }}."'
    ),
    _table("--draft-column", value="COLUMN", help="Start each row from the text in this column."),
    _table("--grounded-in-column", value="COLUMN", help="Each row's source, or a list of them."),
    _table(
        "--attach-column", value="COLUMN", help="The path of each row's image or PDF, or a list."
    ),
    _job("--total-tokens", value="N", help="Tokens for the whole job, across restarts."),
    _job("--total-usd", value="X", help="Dollars for the whole job, across restarts."),
    _job("--fresh", help="Start over, and reuse no recorded call."),
)
label_options = several(
    option("--label", value="COLUMN", help="Whether each draft is good. [default: label]"),
    option("--from-store", help="Take the labels that were given in the viewer."),
)
cluster_option = _job(
    "--cluster",
    value="ADDRESS",
    help="Make calls and run checks on this Dask scheduler's workers. local starts some here.",
)


def source_at(options: dict[str, Any]) -> SourceAt:
    from redraft.tables.source import Source

    return partial(
        Source, encoding=options["encoding"], sheet=options["sheet"], notify=terminal.note
    )


def read_row_settings(options: dict[str, Any]) -> RowSettings:
    from redraft.jobs.rows import RowSettings

    template = options["template"] and text_or_file(options["template"])
    return RowSettings(
        pairs("--map", options["map"]),
        template,
        options["draft_column"],
        read_vars(options["var"]),
        options["grounded_in_column"],
        options["attach_column"],
    )


def pairs(name: str, arguments: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in arguments:
        key, equals, value = pair.partition("=")
        if not (key.strip() and equals):
            raise click.UsageError(f"{name} takes NAME=VALUE, with an equals sign.")
        if key.strip() in found:
            raise click.UsageError(f'{name} names "{key}" twice. Give it once.')
        found[key.strip()] = value
    return found


def read_input(name: str) -> TextFile:
    """A file, or for - standard input, in the command's --encoding. A guess is named."""
    from redraft.tasks.files import read_file, read_stream

    encoding = click.get_current_context().params.get("encoding")
    if name == "-":
        file = read_stream(sys.stdin.buffer, "Standard input", encoding)
    else:
        file = read_file(name, encoding)
    if file.notice:
        terminal.note(file.notice)
    return file


def file_in(value: str) -> TextFile | None:
    """The one that `@FILE` names."""
    is_file = value.startswith("@") and not value.startswith("@@")
    return read_input("./-" if value == "@-" else value[1:]) if is_file else None


def text_or_file(value: str) -> str:
    """`@FILE` is that file's text, and `@@text` is `@text`."""
    file = file_in(value)
    return file.as_value if file else value.removeprefix("@")


def read_vars(arguments: Iterable[str]) -> dict[str, str]:
    return without_passwords({k: text_or_file(v) for k, v in pairs("--var", arguments).items()})


def require_inputs(recipe: Recipe, start: RunInput, as_prompt: str | None = None) -> Plan:
    """Refuses bad input, and says how a missing one is given. PROMPT fills `as_prompt`."""
    try:
        return recipe.plan(start)
    except MissingInputError as error:
        way = f"with --var {error.name}=VALUE"
        if error.name == as_prompt:
            way = "as PROMPT, or give - to read it from standard input"
        raise InputError(f"{error}\nGive it {way}.") from None


def project_of(options: dict[str, Any]) -> Project:
    from redraft.cli.project import find_project

    return find_project(allows_commands=options["allow_commands"])


def read_settings(options: dict[str, Any], defaults: Mapping[str, Any] | None = None) -> Settings:
    """`defaults` are the project's, if the caller has them already. Flags win over them."""
    chosen = {name: options[name] for name, setting in OPTIONS.items() if setting.section}
    for name in chosen:
        if OPTIONS[name].kind == "mapping":
            read = str if name == "header" else _json_or_text
            chosen[name] = {k: read(v) for k, v in pairs(flag(name), options[name]).items()}
    if options["system_prompt"]:
        chosen["system_prompt"] = text_or_file(options["system_prompt"])
    chosen["grounded_in"] = tuple(map(_source, options["grounded_in"])) or None
    chosen["criterion"] = tuple(map(text_or_file, options["criterion"]))
    chosen["output"] = options.get("output_type")
    if tools := options["tools"]:
        is_inline = tools.lstrip().startswith("[")
        chosen["tools"] = _json_or_text(
            tools if is_inline else text_or_file(f"@{tools.removeprefix('@')}")
        )
    if options["price"]:
        chosen["price"] = tuple(map(_json_or_text, options["price"].split(",")))
    defaults = dict(project_of(options).defaults if defaults is None else defaults)
    if os.environ.get("REDRAFT_MODEL"):
        defaults.pop("model", None)
    for name in defaults:
        if OPTIONS[name].repeats and chosen[name]:
            _note_replaced(name)
    return Settings.of(chosen | {k: v for k, v in defaults.items() if chosen[k] in (None, ())})


@cache
def _note_replaced(name: str) -> None:
    terminal.note(f"{flag(name)} takes the place of the project's, which are not checked.")


def _source(value: str) -> str | Path:
    if value.startswith("@") and not value.startswith("@@"):
        return Path(value[1:])
    if os.path.exists(value):  # noqa: PTH110 (it never raises)
        raise InputError(f'"{value}" is a path. To read it, add @: --grounded-in "@{value}".')
    return value.removeprefix("@")


def _json_or_text(value: str) -> Any:
    try:
        return json.loads(value, parse_constant=str)
    except (ValueError, RecursionError):
        return value


def open_store(options: dict[str, Any]) -> Store | None:
    from redraft.store.runs import Store

    if options["no_store"] and options["store"]:
        raise click.UsageError("Give --store or --no-store, not both.")
    return None if options["no_store"] else Store(options["store"] or None)


def existing_store(path: str | None) -> Store:
    from redraft.store.runs import Store

    return Store(path or None, must_exist=True)

"""Turns a row's columns into a run's inputs."""

import contextlib
import datetime
import decimal
import inspect
import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from redraft.core import limits
from redraft.core.errors import InputError
from redraft.core.secrets import without_passwords
from redraft.recipe.reading import attachment
from redraft.recipe.recipe import Recipe
from redraft.store.records import RunInput
from redraft.tables.appearance import Formatted
from redraft.tables.header import Row as Row
from redraft.tables.header import loosely
from redraft.tasks import templates
from redraft.tasks.task import PLAIN_PROMPT, as_text

Group = TypeVar("Group")

OR_TEMPLATE = "Or build it with --template, or improve a column's text with --draft-column."


@dataclass(frozen=True)
class RowSettings:
    map: Mapping[str, str] = field(default_factory=dict)
    template: str | None = None
    draft_column: str | None = None
    var: Mapping[str, Any] = field(default_factory=dict)
    """Inputs that are the same for every row."""
    grounded_in_column: str | None = None
    attach_column: str | None = None

    @property
    def columns(self) -> dict[str, str]:
        """By flag, those that are named for something other than an input."""
        named = {
            "--draft-column": self.draft_column,
            "--grounded-in-column": self.grounded_in_column,
            "--attach-column": self.attach_column,
        }
        return {flag: column for flag, column in named.items() if column}


def shared_inputs(inputs: object) -> dict[str, Any]:
    """The value of `inputs=`, checked."""
    if not isinstance(inputs, Mapping | None):
        raise InputError(
            f"inputs= takes a dict of names and values, not a {type(inputs).__name__}."
        )
    limits.enforce_on_input(dict(inputs or {}), "inputs=")
    return without_passwords(inputs or {})


def take(group: Callable[..., Group], options: dict[str, Any]) -> Group:
    """Takes the fields of the dataclass `group` out of `options`. None leaves a default."""
    chosen = {name: options.pop(name, None) for name in inspect.signature(group).parameters}
    return group(**{name: value for name, value in chosen.items() if value is not None})


def take_row_settings(options: dict[str, Any]) -> RowSettings:
    settings = take(RowSettings, options)
    return replace(settings, var={**settings.var, **shared_inputs(options.pop("inputs", None))})


def find_column(columns: Iterable[str], *names: str) -> str | None:
    present = list(columns)
    for name in names:
        if name in present:
            return name
        matches = [column for column in present if loosely(column) == loosely(name)]
        if len(matches) > 1:
            raise InputError(
                f'The columns {" and ".join(map(repr, matches))} both fit "{name}". Rename one.'
            )
        if matches:
            return matches[0]
    return None


def no_column(table: str, name: str, columns: Iterable[str], remedy: str = "") -> InputError:
    present = ", ".join(map(str, columns)) or "none"
    return InputError(f'{table} has no column "{name}" (it has: {present}). {remedy}'.strip())


class RowReader:
    def __init__(self, recipe: Recipe, settings: RowSettings, *, every_column: bool = True) -> None:
        """With `every_column`, a command or function is also handed the columns left unnamed."""
        self.folder = Path()
        """The table's, where the path of a database or an attachment starts."""
        self._databases = recipe.task.databases
        self.settings = settings
        self._every_column = every_column and recipe.panel.reads_any_input
        self._in_template = _template_names(settings.template)
        task = recipe.task
        recipe.require_known([*settings.map, *settings.var], also=self._in_template)
        if settings.template is not None and "prompt" not in task.inputs:
            raise InputError('--template builds the input "prompt", which this task does not have.')
        supplied = {*settings.var, *(["prompt"] if settings.template is not None else [])}
        mapped = settings.map if recipe.panel.reads_any_input else {}
        wanted = dict.fromkeys([*recipe.input_names, *mapped])
        self._inputs = [name for name in wanted if name not in supplied]
        self._other_names = {name: spec.columns for name, spec in task.inputs.items()}
        needed = [name for name, spec in task.inputs.items() if spec.required]
        self._is_draft_only = task is PLAIN_PROMPT and bool(settings.draft_column)
        if self._is_draft_only:
            needed = []
        needed += [name for name in recipe.panel.needed_inputs if name not in task.inputs]
        self._needed = [name for name in needed if name not in supplied]
        self._needed += [
            name for name in (*settings.map, *self._in_template) if name not in settings.var
        ]

    def for_recipe(self, recipe: Recipe) -> "RowReader":
        """The same reading for a job's recipe, whose task may be an older text."""
        reader = RowReader(recipe, self.settings, every_column=self._every_column)
        reader.folder = self.folder
        return reader

    def _column_names(self, name: str) -> tuple[str, ...]:
        mapped = self.settings.map.get(name)
        return (mapped,) if mapped else (name, *self._other_names.get(name, ()))

    @property
    def needed_columns(self) -> list[str]:
        """Names by which a table's header can be recognised."""
        names = [column for name in self._needed for column in self._column_names(name)]
        return [*names, *self.settings.columns.values()]

    def columns_read(self, columns: Iterable[str]) -> set[str]:
        present = list(columns)
        wanted = [self._column_names(name) for name in (*self._inputs, *self._in_template)]
        wanted += [
            (name,) for name in self.settings.columns.values() if name != self.settings.draft_column
        ]
        return {found for names in wanted if (found := find_column(present, *names))}

    def require_columns(
        self, columns: Iterable[str], table: str, more_ways: str = OR_TEMPLATE
    ) -> None:
        present = list(columns)
        for flag, column in self.settings.columns.items():
            if not find_column(present, column):
                raise no_column(table, column, present, f"Check {flag}.")
        for name in self._needed:
            if not find_column(present, *self._column_names(name)):
                if name == "prompt" and "messages" in present and name not in self.settings.map:
                    continue
                remedy = f"Name one with --map {name}=COLUMN."
                if name == "prompt" and name not in self.settings.map:
                    remedy += f" {more_ways}"
                raise no_column(table, self._column_names(name)[0], present, remedy)

    def start(self, row: Row) -> RunInput:
        self.require_columns(row, "The row")
        values = {str(name): _plain(value) for name, value in row.items()}

        def read(names: Iterable[str]) -> dict[str, Any]:
            found = {name: find_column(values, *self._column_names(name)) for name in names}
            return {name: values[column] for name, column in found.items() if column}

        inputs = dict(values) if self._every_column else {}
        inputs |= {**read(self._inputs), **self.settings.var}
        for name in self._databases:
            if name not in self.settings.var and isinstance(path := inputs.get(name), str) and path:
                inputs[name] = path.strip() if "://" in path else str(self.folder / path.strip())
        if (template := self.settings.template) is not None:
            cells = {**read(self._in_template), **self.settings.var}
            render = templates.fill if _is_plain(template) else templates.render
            inputs["prompt"] = render(template, cells)
        column = self.settings.draft_column and find_column(values, self.settings.draft_column)
        draft = as_text(values[column]) if column else ""
        has_prompt = inputs.get("prompt") or values.get("messages")
        if column and not draft.strip() and self._is_draft_only and not has_prompt:
            raise InputError(f'Its "{column}" is empty, and it has no prompt to write one from.')
        chat = values.get("messages") if inputs.get("prompt") is None else None
        sources = self._sources(values)
        files = filter(None, map(str.strip, _listed(values, self.settings.attach_column)))
        attached = tuple(attachment(self.folder / file) for file in files)
        if isinstance(chat, list):
            inputs.pop("prompt", None)
            return RunInput(inputs, tuple(chat), draft or None, sources, attached)
        return RunInput(inputs, None, draft if draft.strip() else None, sources, attached)

    def _sources(self, values: Mapping[str, Any]) -> tuple[str, ...]:
        sources = _listed(values, name := self.settings.grounded_in_column)
        if name and not any(map(str.strip, sources)):
            raise InputError(f'Its "{name}" is empty, so nothing could be checked against it.')
        return sources


def _listed(values: Mapping[str, Any], column: str | None) -> tuple[str, ...]:
    """A cell of CSV or of a workbook holds its list as JSON."""
    cell: Any = values[find_column(values, column) or column] if column else []
    with contextlib.suppress(TypeError, ValueError, RecursionError):
        listed = json.loads(cell)
        cell = listed if isinstance(listed, list) else cell
    return tuple(map(as_text, cell if isinstance(cell, list | tuple) else [cell]))


def _is_plain(template: str) -> bool:
    """Whether it only names columns. Such names may hold spaces, which Jinja's cannot."""
    return template.count("{{") == len(templates.slots(template)) and "{%" not in template


def _template_names(template: str | None) -> list[str]:
    if template is None:
        return []
    try:
        is_plain = _is_plain(template)
        names = templates.slots(template) if is_plain else sorted(templates.variables(template))
    except InputError as error:
        raise InputError(f"--template: {error}") from None
    if not names:
        raise InputError('--template names no column. Write it as "Describe {{ name }}."')
    return names


def _plain(value: Any) -> Any:
    """A cell as one of JSON's types."""
    if getattr(value, "ndim", None) is not None:  # numpy's scalars and arrays
        value = value.tolist()
    if isinstance(value, Formatted):
        return str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta | decimal.Decimal):
        return str(value)
    return value

"""The rows of an evaluation, from a file or from Python."""

import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from redraft.core.calls import fingerprint
from redraft.core.errors import InputError
from redraft.core.files import FilePath
from redraft.evaluation.datasets import for_comparison
from redraft.jobs.identity import Identity
from redraft.jobs.mapping import as_rows
from redraft.jobs.rows import OR_TEMPLATE, Row, RowReader, RowSettings, find_column, no_column
from redraft.recipe.recipe import Recipe
from redraft.store.runs import Store
from redraft.tables.source import SourceAt
from redraft.tables.table import Table


@dataclass(frozen=True)
class Data:
    title: str
    key: str
    rows: list[Row]
    reader: RowReader

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row))

    def gold_column(self, names: Sequence[str], flag: str, *, is_secret: bool = True) -> str:
        """The first of these columns that it has. It holds what a model must not see."""
        columns, draft = self.columns, self.reader.settings.draft_column
        if not (column := find_column(columns, *names)):
            raise no_column(self.title, names[0], columns, f"Name it with {flag}.")
        shown = {*self.reader.columns_read(columns), draft and find_column(columns, draft)}
        if is_secret and column in shown:
            raise InputError(f'The column "{column}" cannot be an input: the model would see it.')
        return column

    def identity(self, kind: str, store: Store | None, **shaping: object) -> Identity:
        """For a job over these rows. Other settings make another job."""
        name = store and [str(store.database.path), self.key]
        settings = {**vars(self.reader.settings), **shaping}
        return Identity(kind, self.title, name, settings, branches=True)


def load(
    origin: Iterable[Any] | FilePath,
    recipe: Recipe,
    reading: RowSettings,
    source_at: SourceAt,
    limit: int | None,
    *,
    gold_columns: Iterable[str] = (),
    adapt: Callable[[Row], Iterable[Row]] = lambda row: [for_comparison(row)],
    more_ways: str = OR_TEMPLATE,
) -> Data:
    """Raises InputError unless the rows have a column for each of the recipe's inputs."""
    reader = RowReader(recipe, reading, every_column=False)
    rows: Iterable[Row]
    if isinstance(origin, str | os.PathLike):
        reader.folder = Path(origin).parent
        rows = Table(source_at(Path(origin), [*reader.needed_columns, *gold_columns]), limit)
        title, key = str(origin), str(Path(origin).resolve())
    else:
        rows = list(itertools.islice(as_rows(origin, recipe), limit))
        title, key = "The data", fingerprint(repr(rows[:1]))
    try:
        adapted = [adapted for row in rows for adapted in adapt(row)]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{title} looks like a known data set, but a row does not fit it: {error!r}"
        ) from None
    if not adapted:
        raise InputError(f"{title} has no rows.")
    data = Data(title, key, adapted, reader)
    reader.require_columns(data.columns, title, more_ways)
    return data

"""What every kind of database offers: its schema, and the rows of a query."""

import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from redraft.core import limits
from redraft.core.secrets import hidden, is_secret
from redraft.formats.queries import Column

ONLY_READS = "A query may only read. Write one SELECT statement."
_RESULT_BYTES = 2**26
_SAMPLES = 2
_SAMPLE_CHARACTERS = 30


class QueryError(Exception):
    """The message is for the model."""


@dataclass(frozen=True)
class QueryResult:
    columns: list[str]
    rows: list[tuple[Any, ...]]


class Database(ABC):
    name: str
    dialect: str
    """As sqlglot calls it."""

    @abstractmethod
    def run(self, query: str) -> QueryResult:
        """Raises QueryError."""

    @property
    @abstractmethod
    def tables(self) -> dict[str, dict[str, str]]:
        """The type of each column. A table outside the usual schema has that before its name."""

    @property
    @abstractmethod
    def foreign_keys(self) -> list[tuple[Column, Column]]:
        """Each column that refers to another, with that other."""

    @functools.cached_property
    def described(self) -> str:
        """Its tables, each with its columns, its keys and a few values."""
        opening = [f"-- {self.name}"] * (self.dialect != "sqlite")
        return "\n".join([*opening, *map(self._described, self.tables)])

    def table_name(self, table: str) -> str:
        parts = [table] if self.dialect == "sqlite" else table.split(".", 1)
        return ".".join(map(self._shown, parts))

    def _described(self, table: str) -> str:
        targets = {column[1]: to for column, to in self.foreign_keys if column[0] == table}
        lines = []
        for column, kind in self.tables[table].items():
            note = f", -- {self._samples(table, column)}".removesuffix(" -- ")
            if to := targets.get(column):
                note = f" REFERENCES {self.table_name(to[0])}({self._shown(to[1])}),"
            lines.append(f"  {self._shown(column)} {kind.partition('(')[0]}{note}")
        return "\n".join([f"CREATE TABLE {self.table_name(table)} (", *lines, ");"])

    def _samples(self, table: str, column: str) -> str:
        if holds_secrets(column):
            return ""
        try:
            rows = self.run(f"SELECT {quoted(column)} FROM {self.table_name(table)} LIMIT 20").rows
        except QueryError:  # such as a value that is too large
            return ""
        values = (
            hidden(repr(value) if isinstance(value, str) else str(value))
            for (value,) in rows
            if not isinstance(value, bytes | None)
        )
        distinct = list(dict.fromkeys(values))
        return ", ".join(value[:_SAMPLE_CHARACTERS] for value in distinct[:_SAMPLES])

    def _shown(self, word: str) -> str:
        return word if word.isidentifier() and self.is_plain(word) else quoted(word)

    @abstractmethod
    def is_plain(self, identifier: str) -> bool:
        """Whether it names a column without quotation marks."""


def holds_secrets(column: str) -> bool:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", column)
    is_a_tables_key = re.fullmatch(r"(?i)(?!(?:api|access|secret|private)_).*key", name)
    return (is_secret(name) and not is_a_tables_key) or bool(re.search(r"(?i)pwd|(?:^|_)pw$", name))


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def within_limits(rows: Iterable[Sequence[Any]]) -> list[tuple[Any, ...]]:
    taken, size = [], 0
    for row in rows:
        taken.append(tuple(row))
        size += sum(len(cell) for cell in row if isinstance(cell, str | bytes))
        if len(taken) > limits.QUERY_ROWS.value or size > _RESULT_BYTES:
            raise QueryError(f"Its result is past 64 MB, or {limits.QUERY_ROWS}.")
    return taken

"""Runs a model's query on a user's SQLite file. It can only read, and only for so long."""

import contextlib
import functools
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from redraft.core import limits
from redraft.core.errors import InputError

_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE)
_RESULT_BYTES = 2**26
_SAMPLES = 2
_SAMPLE_CHARACTERS = 30

Column = tuple[str, str]
"""With its table first."""


class QueryError(Exception):
    """The message is for the model."""


@dataclass(frozen=True)
class Result:
    columns: list[str]
    rows: list[tuple[Any, ...]]
    read: set[Column]
    """The tables and columns that it read."""


@contextlib.contextmanager
def opened(path: str) -> Iterator[sqlite3.Connection]:
    address = f"{Path(path).expanduser().resolve().as_uri()}?mode=ro"
    with contextlib.closing(sqlite3.connect(address, uri=True)) as connection:
        deadline = time.monotonic() + limits.CODE_SECONDS.value
        connection.set_progress_handler(lambda: time.monotonic() > deadline, 100)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.INPUT_BYTES.value)
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.text_factory = lambda data: data.decode(errors="replace")
        yield connection


def run_query(path: str, query: str) -> Result:
    read: set[Column] = set()

    def allow(action: int, first: str | None, second: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_READ and first and second:
            read.add((first, second))
        is_function = action == sqlite3.SQLITE_FUNCTION and second != "load_extension"
        return sqlite3.SQLITE_OK if action in _READING or is_function else sqlite3.SQLITE_DENY

    rows, size = [], 0
    with opened(path) as connection:
        connection.set_authorizer(allow)
        try:
            for row in (cursor := connection.execute(query)):
                rows.append(row)
                size += sum(len(cell) for cell in row if isinstance(cell, str | bytes))
                if len(rows) > limits.QUERY_ROWS.value or size > _RESULT_BYTES:
                    raise QueryError(f"Its result is past 64 MB, or {limits.QUERY_ROWS}.")
        except (sqlite3.Error, ValueError) as error:
            raise QueryError(_explained(error)) from None
    if cursor.description is None:
        raise QueryError("It is no query. Write one SELECT statement.")
    return Result([each[0] for each in cursor.description], rows, read)


def _explained(error: Exception) -> str:
    if str(error) == "interrupted":
        return f"It ran past {limits.CODE_SECONDS}."
    if "not authorized" in str(error) or "authorization denied" in str(error):
        return f"{error}: a query may only read. Write one SELECT statement."
    return f"The database says: {error}"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def describe(path: str) -> str:
    """Its tables, each with its columns, its keys and a few values."""
    try:
        status = Path(path).expanduser().stat()
        return _described(
            str(Path(path).expanduser().resolve()), status.st_mtime_ns, status.st_size
        )
    except OSError as error:
        raise InputError(f"Cannot read the database {path}: {error.strerror}.") from None
    except (sqlite3.Error, ValueError) as error:
        raise InputError(f"Cannot read {path} as an SQLite database: {error}.") from None


@functools.lru_cache(maxsize=64)
def _described(path: str, *version: int) -> str:
    with opened(path) as connection:
        if not (names := _table_names(connection)):
            raise ValueError("it has no table")
        return "\n".join(_table(connection, name) for name in names)


def columns_by_table(path: str) -> dict[str, list[str]]:
    listing = "SELECT name FROM pragma_table_info(?)"
    with opened(path) as connection:
        return {
            table: [name for (name,) in connection.execute(listing, (table,))]
            for table in _table_names(connection)
        }


def foreign_keys(path: str) -> list[tuple[Column, Column]]:
    """Each column that refers to another, with that other. The names are in lower case."""
    listing = """
        SELECT lower(?1), lower("from"), lower("table"), lower(coalesce("to", (
            SELECT name FROM pragma_table_info("table") WHERE pk = seq + 1
        ))) FROM pragma_foreign_key_list(?1)
    """
    with opened(path) as connection:
        return [
            ((table, own), (other, to))
            for name in _table_names(connection)
            for table, own, other, to in connection.execute(listing, (name,))
        ]


def _table_names(connection: sqlite3.Connection) -> list[str]:
    listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
    return [name for (name,) in connection.execute(f"{listing} AND name NOT GLOB 'sqlite_*'")]


def _table(connection: sqlite3.Connection, name: str) -> str:
    def shown(word: str) -> str:
        return word if word.isidentifier() else quoted(word)

    keys = connection.execute(f"PRAGMA foreign_key_list({quoted(name)})")
    targets = {
        own: shown(table) + (f"({shown(to)})" if to else "") for _, _, table, own, to, *_ in keys
    }
    rows = connection.execute(f"SELECT * FROM {quoted(name)} LIMIT 20").fetchall()
    lines = []
    for index, column, kind, *_ in connection.execute(f"PRAGMA table_info({quoted(name)})"):
        values = dict.fromkeys(
            row[index] for row in rows if isinstance(row[index], str | int | float)
        )
        samples = ", ".join(repr(each)[:_SAMPLE_CHARACTERS] for each in list(values)[:_SAMPLES])
        note = f" REFERENCES {targets[column]}," if column in targets else f", -- {samples}"
        lines.append(f"  {shown(column)} {kind.partition('(')[0]}{note}".removesuffix(" -- "))
    return "\n".join([f"CREATE TABLE {shown(name)} (", *lines, ");"])

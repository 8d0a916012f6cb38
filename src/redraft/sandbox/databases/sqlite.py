"""An SQLite file, through the driver that lets each action be allowed or refused."""

import contextlib
import functools
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from redraft.core import limits
from redraft.formats.queries import Column
from redraft.sandbox.databases.base import (
    ONLY_READS,
    Database,
    QueryError,
    QueryResult,
    within_limits,
)

_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE)
# A virtual table prepares these for itself. The file is opened read-only, so none can run.
_PREPARED = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)
_HARMLESS_PRAGMAS = ("data_version", "page_size", "table_info", "table_xinfo")
_TABLES = """
    SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'
    AND name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow')
"""
_KEYS = """
    SELECT "from", "table", coalesce("to", (
        SELECT name FROM pragma_table_info("table") WHERE pk = seq + 1
    ), '') FROM pragma_foreign_key_list(?)
"""


class SQLite(Database):
    name, dialect = "SQLite", "sqlite"

    def __init__(self, path: str) -> None:
        self._address = f"{Path(path).as_uri()}?mode=ro"

    def is_plain(self, identifier: str) -> bool:
        try:
            return self.run(f'SELECT {identifier} FROM (SELECT 7 AS "{identifier}")').rows == [(7,)]
        except QueryError:
            return False

    def run(self, query: str) -> QueryResult:
        with self._opened() as connection:
            connection.set_authorizer(_allow)
            rows = within_limits(cursor := connection.execute(query))
        if cursor.description is None:
            raise QueryError("It is no query. Write one SELECT statement.")
        return QueryResult([column[0] for column in cursor.description], rows)

    @functools.cached_property
    def tables(self) -> dict[str, dict[str, str]]:
        found = {}
        with self._opened() as connection:
            for (table,) in connection.execute(_TABLES).fetchall():
                with contextlib.suppress(sqlite3.OperationalError):  # a view of what is gone
                    listing = "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden != 1"
                    found[table] = dict(connection.execute(listing, (table,)))
        return found

    @functools.cached_property
    def foreign_keys(self) -> list[tuple[Column, Column]]:
        with self._opened() as connection:
            return [
                ((table, column), (other, to))
                for table in self.tables
                for column, other, to in connection.execute(_KEYS, (table,))
            ]

    @contextlib.contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with contextlib.closing(sqlite3.connect(self._address, uri=True)) as connection:
                deadline = time.monotonic() + limits.CODE_SECONDS.value
                connection.set_progress_handler(lambda: time.monotonic() > deadline, 100)
                connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 10 * limits.INPUT_BYTES.value)
                connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
                connection.text_factory = lambda data: data.decode(errors="replace")
                yield connection
        except (sqlite3.Error, ValueError) as error:
            if str(error) == "interrupted":
                raise QueryError(f"It ran past {limits.CODE_SECONDS}.") from None
            is_refused = "authoriz" in str(error) or "readonly" in str(error)
            raise QueryError(ONLY_READS if is_refused else f"The database says: {error}") from None


def _allow(action: int, first: str | None, second: str | None, *_: object) -> int:
    is_function = action == sqlite3.SQLITE_FUNCTION and second != "load_extension"
    is_harmless = action == sqlite3.SQLITE_PRAGMA and first in _HARMLESS_PRAGMAS
    is_allowed = action in (*_READING, *_PREPARED) or is_function or is_harmless
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY

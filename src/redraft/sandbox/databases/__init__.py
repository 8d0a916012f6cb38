"""Runs a model's query on a user's database. It can only read, and only for so long."""

import functools
from pathlib import Path

from redraft.core.errors import InputError
from redraft.core.secrets import hidden, is_a_database_url, with_its_password
from redraft.sandbox.databases.base import Database, QueryError
from redraft.sandbox.databases.sqlite import SQLite


def database_at(place: str) -> Database:
    """A path, or an SQLAlchemy URL. Raises InputError if it cannot be read."""
    place = place.removeprefix("sqlite:///")
    if is_a_database_url(place):
        return _opened(place, password=with_its_password(place))
    try:
        status = (path := Path(place).expanduser().resolve()).stat()
    except (OSError, ValueError) as error:
        if "password=" in place:
            raise InputError(
                "Give the database as a URL, as in postgresql://USER@HOST/NAME."
            ) from None
        reason = getattr(error, "strerror", error)
        raise InputError(f"Cannot read the database {hidden(place)}: {reason}.") from None
    return _opened(str(path), status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=64)
def _opened(place: str, *version: int, password: str = "") -> Database:
    """It is opened anew for another version of its file, or another password."""
    from redraft.sandbox.databases.servers import BySQLAlchemy

    is_duckdb = version and place.endswith(".duckdb")
    database = SQLite(place) if version and not is_duckdb else BySQLAlchemy(place)
    try:
        if not database.tables:
            raise QueryError("it has no table.")
    except QueryError as error:
        raise InputError(f"Cannot read {place} as a database of {database.name}: {error}") from None
    return database

"""PostgreSQL and DuckDB, through SQLAlchemy."""

import functools
import re
import threading
from typing import Any

from redraft.core import limits
from redraft.core.errors import InputError, require_extra
from redraft.core.secrets import hidden, with_its_password
from redraft.formats import queries
from redraft.formats.queries import Column
from redraft.sandbox.databases.base import (
    ONLY_READS,
    Database,
    QueryError,
    QueryResult,
    within_limits,
)

# A read-only transaction still lets these reach files, other sessions and other servers.
_REACHES_OUT = re.compile(
    r"pg_(?!typeof$|sleep$).*|lo_.*|dblink.*|set_config|.*_to_xml.*|ts_stat|ts_rewrite"
)
_LOGINS = re.compile(r"pg_(?:authid|shadow|user_mappings?|subscription)\b", re.IGNORECASE)
_NAMED = (
    "CASE WHEN {0}.table_schema = current_schema() THEN '' ELSE {0}.table_schema || '.' END "
    "|| {0}.table_name"
)
_COLUMNS = f"""
    SELECT {_NAMED.format("c")}, column_name, data_type FROM information_schema.columns c
    WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1, ordinal_position
"""
_KEYS = f"""
    SELECT {_NAMED.format("a")}, a.column_name, {_NAMED.format("b")}, b.column_name
    FROM information_schema.referential_constraints r
    JOIN information_schema.key_column_usage a USING (constraint_schema, constraint_name)
    JOIN information_schema.key_column_usage b ON b.constraint_name = r.unique_constraint_name
        AND b.constraint_schema = r.unique_constraint_schema
        AND b.ordinal_position = a.position_in_unique_constraint
"""


class BySQLAlchemy(Database):
    def __init__(self, place: str) -> None:
        url = with_its_password(place) if "://" in place else f"duckdb:///{place}"
        url = re.sub(r"^postgres(?:ql)?://", "postgresql+psycopg://", url)
        is_postgres = url.startswith("postgres")
        self.name = "PostgreSQL" if is_postgres else "DuckDB"
        self.dialect = "postgres" if is_postgres else "duckdb"
        driver = "psycopg" if is_postgres else "duckdb_engine"
        require_extra(self.name, "databases", "sqlalchemy", driver)
        import sqlalchemy

        confined = {"read_only": True, "config": {"enable_external_access": False}}
        arguments = {"connect_timeout": 10} if is_postgres else confined
        try:
            self._engine = sqlalchemy.create_engine(
                url, connect_args=arguments, poolclass=sqlalchemy.NullPool
            )
        except (sqlalchemy.exc.SQLAlchemyError, ImportError, ValueError):
            raise InputError(f"{hidden(place)} is no database URL that can be used.") from None

    def run(self, query: str) -> QueryResult:
        try:
            tree = queries.parsed(query, self.dialect)
        except ValueError as error:
            raise QueryError(str(error)) from None
        reaches_out = any(map(_REACHES_OUT.fullmatch, queries.functions(tree)))
        if reaches_out or not queries.only_reads(tree):
            raise QueryError(ONLY_READS)
        if _LOGINS.search(query):
            raise QueryError("A query may not read the server's logins.")
        return self._run(query)

    @functools.cached_property
    def tables(self) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {}
        for table, column, kind in self._run(_COLUMNS).rows:
            found.setdefault(table, {})[column] = kind
        return found

    @functools.cached_property
    def foreign_keys(self) -> list[tuple[Column, Column]]:
        keys = self._run(_KEYS).rows
        return [((table, column), (other, to)) for table, column, other, to in keys]

    def is_plain(self, identifier: str) -> bool:
        keeps_its_case = self.dialect != "postgres" or identifier == identifier.lower()
        reserved = self._engine.dialect.identifier_preparer.reserved_words
        return keeps_its_case and identifier.lower() not in reserved

    def _run(self, query: str) -> QueryResult:
        import sqlalchemy

        seconds = limits.CODE_SECONDS.value
        try:
            with self._engine.connect() as connection:
                driver: Any = connection.connection.driver_connection
                if self.dialect == "postgres":
                    connection.exec_driver_sql("SET TRANSACTION READ ONLY")
                    connection.exec_driver_sql(f"SET LOCAL statement_timeout = '{seconds + 1}s'")
                stop = driver.cancel if self.dialect == "postgres" else driver.interrupt
                (timer := threading.Timer(seconds, stop)).start()
                try:
                    connection.execution_options(
                        no_parameters=True, stream_results=self.dialect == "postgres"
                    )
                    rows = connection.exec_driver_sql(query)
                    return QueryResult(list(rows.keys()), within_limits(rows))
                finally:
                    timer.cancel()
        except sqlalchemy.exc.SQLAlchemyError as error:
            cause = getattr(error, "orig", None) or error
            if type(cause).__name__ in ("QueryCanceled", "InterruptException"):
                raise QueryError(f"It ran past {limits.CODE_SECONDS}.") from None
            raise QueryError(f"The database says: {hidden(str(cause))}") from None

"""What an SQL query says, as sqlglot parses it."""

import contextlib
import logging
from collections.abc import Iterator, Mapping
from typing import Any

Column = tuple[str, str]
"""With its table first."""


def parsed(query: str, dialect: str) -> Any:
    """Raises ValueError, with a message for the model, unless it is one statement."""
    import sqlglot

    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    try:
        trees = [t for t in sqlglot.parse(query, dialect) if t and t.key != "semicolon"]
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        raise ValueError(f"It cannot be parsed: {str(error).splitlines()[0]}") from None
    if len(trees) != 1:
        raise ValueError("Write one statement: a SELECT.")
    return trees[0]


def only_reads(tree: Any) -> bool:
    from sqlglot import exp

    return isinstance(tree, exp.Query) and not tree.find(exp.DML, exp.DDL, exp.Into, exp.Lock)


def functions(tree: Any) -> Iterator[str]:
    """Those that sqlglot does not know."""
    from sqlglot import exp

    return (function.name.lower() for function in tree.find_all(exp.Anonymous))


def takes_whole_rows(tree: Any) -> bool:
    """Whether a column can come back under a name that the query does not give for it."""
    from sqlglot import exp

    aliases = list(tree.find_all(exp.TableAlias))
    tables = {table.name.lower() for table in (*tree.find_all(exp.Table), *aliases)}
    columns = {column.name.lower() for column in tree.find_all(exp.Column) if not column.table}
    if columns & tables:
        return True
    stars = (
        star.parent if isinstance(star.parent, exp.Column) else star
        for star in tree.find_all(exp.Star)
    )
    is_renaming = isinstance(tree, exp.SetOperation) or any(alias.columns for alias in aliases)
    return any(
        not isinstance(star.parent, exp.Count)
        and (is_renaming or not isinstance(star.parent, exp.Select))
        for star in stars
    )


def columns_read(tree: Any, tables: Mapping[str, Mapping[str, str]]) -> dict[int, Column]:
    """By each node's id: the table and column of the schema that it names, where that is sure."""
    import sqlglot
    from sqlglot.optimizer.scope import traverse_scope

    known = {(t.lower(), c.lower()): (t, c) for t, columns in tables.items() for c in columns}
    found = {}
    with contextlib.suppress(sqlglot.errors.SqlglotError):
        for scope in traverse_scope(tree):
            by_alias = {
                alias.lower(): getattr(source, "name", "")
                for alias, source in scope.sources.items()
            }
            for node in scope.find_all(sqlglot.exp.Column):
                names = [by_alias.get(node.table.lower(), "")] if node.table else by_alias.values()
                places = {known.get((name.lower(), node.name.lower())) for name in names} - {None}
                if len(places) == 1 and (place := places.pop()):
                    found[id(node)] = place
    return found


def comparisons(tree: Any) -> Iterator[tuple[Any, Any]]:
    """The two sides of each = and IN. A subquery stands as what it selects."""
    from sqlglot import exp

    for node in tree.find_all(exp.EQ, exp.In):
        others = node.expressions or [node.args.get("expression")]
        if inner := node.args.get("query"):
            others = inner.unnest().selects[:1]
        yield from ((node.this, other) for other in others if other)


def with_sort_keys(tree: Any, dialect: str) -> str | None:
    """The query with what it is sorted by as further columns. None if its rows have no order."""
    from sqlglot import exp

    if not (order := tree.args.get("order")):
        return None
    keys = [expression.this for expression in order.expressions]
    if not isinstance(tree, exp.Select):
        return str(tree.sql(dialect))
    named = {node.alias.lower(): node.this for node in tree.selects if node.alias}
    sums = [
        tree.selects[int(key.name) - 1] if key.is_int else named.get(key.sql().lower(), key)
        for key in keys
    ]
    return str(tree.select(*(total.unalias().copy() for total in sums)).sql(dialect))

"""What an SQL query says, as sqlglot parses it."""

import contextlib
import logging
from collections.abc import Iterator, Mapping
from typing import Any

Column = tuple[str, str]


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

    return (each.name.lower() for each in tree.find_all(exp.Anonymous))


def takes_whole_rows(tree: Any) -> bool:
    """Whether a column can come back under a name that the query does not give for it."""
    from sqlglot import exp

    aliases = list(tree.find_all(exp.TableAlias))
    tables = {each.name.lower() for each in (*tree.find_all(exp.Table), *aliases)}
    if any(not e.table and e.name.lower() in tables for e in tree.find_all(exp.Column)):
        return True
    stars = (e.parent if isinstance(e.parent, exp.Column) else e for e in tree.find_all(exp.Star))
    is_renaming = isinstance(tree, exp.SetOperation) or any(each.columns for each in aliases)
    return any(
        not isinstance(each.parent, exp.Count)
        and (is_renaming or not isinstance(each.parent, exp.Select))
        for each in stars
    )


def columns_read(tree: Any, tables: Mapping[str, Mapping[str, str]]) -> dict[int, Column]:
    """By each node's id: the table and column of the schema that it names, where that is sure."""
    import sqlglot
    from sqlglot.optimizer.scope import traverse_scope

    known = {(t.lower(), c.lower()): (t, c) for t, columns in tables.items() for c in columns}
    found = {}
    with contextlib.suppress(sqlglot.errors.SqlglotError):
        for scope in traverse_scope(tree):
            own = {
                alias.lower(): getattr(each, "name", "") for alias, each in scope.sources.items()
            }
            for node in scope.find_all(sqlglot.exp.Column):
                names = [own.get(node.table.lower(), "")] if node.table else own.values()
                places = {known.get((each.lower(), node.name.lower())) for each in names} - {None}
                if len(places) == 1 and (place := places.pop()):
                    found[id(node)] = place
    return found


def comparisons(tree: Any) -> Iterator[tuple[Any, Any]]:
    """The two sides of each = and IN. A subquery stands as what it selects."""
    from sqlglot import exp

    for node in tree.find_all(exp.EQ, exp.In):
        inner = node.args.get("query")
        others = (
            inner.unnest().selects[:1]
            if inner
            else node.expressions or [node.args.get("expression")]
        )
        yield from ((node.this, each) for each in others if each)


def with_sort_keys(tree: Any, dialect: str) -> str | None:
    """The query with what it is sorted by as further columns. None if its rows have no order."""
    from sqlglot import exp

    if not (order := tree.args.get("order")):
        return None
    keys = [each.this for each in order.expressions]
    if not isinstance(tree, exp.Select):
        return str(tree.sql(dialect))
    named = {each.alias.lower(): each.this for each in tree.selects if each.alias}
    own = [
        tree.selects[int(key.name) - 1] if key.is_int else named.get(key.sql().lower(), key)
        for key in keys
    ]
    return str(tree.select(*(each.unalias().copy() for each in own)).sql(dialect))

"""`sql`: the query runs, and a judge who sees its rows finds that they answer the question."""

import contextlib
import difflib
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from redraft.core.calls import fingerprint
from redraft.core.critic import Case, Critic, Inputs, Needs, Traits
from redraft.core.feedback import Feedback, abstain, fail
from redraft.core.secrets import hidden
from redraft.core.summary import plural
from redraft.core.threads import in_thread
from redraft.critics.opinions import opinion_on
from redraft.formats import queries
from redraft.formats.queries import Column
from redraft.sandbox.databases import database_at
from redraft.sandbox.databases.base import Database, QueryError, QueryResult, holds_secrets, quoted

_UNPLACED = re.compile(r"(?:no such (?:column|table)|ambiguous column name): (.+)")
_ANSWERS = "is a query that answers the question, and the rows that it returned are believable"
_ONLY_RUNS = "The query runs, but a small model cannot tell whether it answers the question."
_EMPTY_SCORE = 0.5  # it may be right, but seldom is
_SHOWN_ROWS = 20


@Needs(required=("database",))
def sql(inputs: Inputs) -> list[Critic]:
    database = database_at(str(inputs["database"]))

    async def runs(case: Case) -> Feedback:
        return await in_thread(lambda: _check(database, case.text))

    async def answers(case: Case) -> Feedback:
        # An average over repeated rows may be meant, so only a capable judge hears of one.
        totals = ("sum", "avg") if case.ask.profile.is_capable else ("sum",)
        doubt = await in_thread(lambda: _repeated_rows(database, case.text, totals))
        if doubt and not case.ask.profile.is_capable:
            return fail("repeated-rows", f"{doubt} Sum it without that join.", remedy="rewrite")
        if case.ask.profile.is_small:
            return abstain("only-runs", _ONLY_RUNS)
        rows = await in_thread(lambda: _shown(database, case.text))
        shown = "\n\n".join(filter(None, [case.text, rows, doubt]))
        feedback = await opinion_on(replace(case, text=shown), {"criterion": _ANSWERS})
        found = (
            replace(finding, span=None, message=f"{finding.message}\n{rows}")
            for finding in feedback.findings
        )
        return replace(feedback, findings=tuple(found))

    traits = Traits(votes=True, is_portable=False, is_rechecked=True)
    return [Critic("sql", runs, traits=traits), Critic("sql-rows", answers, "opinion")]


def _check(database: Database, query: str) -> Feedback:
    try:
        result = database.run(query)
    except QueryError as error:
        if database.dialect != "sqlite" and _may_show_a_secret(database, query):  # it quotes values
            message = re.sub(r"""(["']).*\1""", "[hidden]", str(error), flags=re.DOTALL)
            return fail("sql-error", message)
        return fail("sql-error", f"{error}{_where_to_find(database, str(error))}")
    with contextlib.suppress(ValueError):  # SQLite may know a form that the parser does not
        tree = queries.parsed(query, database.dialect)
        for kind, fault in _faults(database, tree):
            return fail(kind, fault, score=0 if kind == "sql-error" else _EMPTY_SCORE / 2)
    key = fingerprint(sorted(sorted(map(repr, _cells(row))) for row in result.rows))
    return Feedback("pass", 1 if result.rows else _EMPTY_SCORE, result_key=key)


def _faults(database: Database, tree: Any) -> Iterator[tuple[str, str]]:
    from sqlglot import exp

    read, compared = queries.columns_read(tree, database.tables), list(queries.comparisons(tree))
    known = {column.lower() for columns in database.tables.values() for column in columns}
    known |= {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
    known |= {c.name.lower() for alias in tree.find_all(exp.TableAlias) for c in alias.columns}
    for node in tree.find_all(exp.Column) if database.dialect == "sqlite" else ():
        # SQLite takes a name in double quotes for a string, if there is no such column.
        is_value = isinstance(node.parent, exp.Predicate) and node is not node.parent.this
        is_known = node.table or node.name.lower() in known
        if node.this.args.get("quoted") and not (is_value or is_known):
            yield "sql-error", f'No such column: "{node.name}"'
    for left, right in compared:
        if not (column := read.get(id(left))):
            continue
        if other := read.get(id(right)):
            yield from _mismatch(database, column, other)
        elif right.is_string or (isinstance(right, exp.Column) and right.name.lower() not in known):
            alike = {side.name for _, side in compared if side.name.lower() == right.name.lower()}
            if len(alike) == 1:  # or else the query allows for several spellings
                yield from _misspelling(database, column, right.name)


def _where_to_find(database: Database, error: str) -> str:
    """What the schema has under a name that the database could not place."""
    if not (unplaced := _UNPLACED.search(error)):
        return ""
    name, tables = unplaced[1].rpartition(".")[2], database.tables
    if "no such table" in error:
        return f". The tables are: {', '.join(tables)}."
    spellings = {column.casefold() for columns in tables.values() for column in columns}
    wanted = {name.casefold()} & spellings or difflib.get_close_matches(name.casefold(), spellings)
    places = [f"{table}.{c}" for table in tables for c in tables[table] if c.casefold() in wanted]
    if not places:
        return ". No table has such a column."
    advice = "Join the table that you need" if name.casefold() in spellings else "Use its spelling"
    advice = "Say which you mean" if "ambiguous" in error else advice
    return f". The schema has {', '.join(places)}. {advice}."


def _mismatch(database: Database, *columns: Column) -> Iterator[tuple[str, str]]:
    """Two columns that the query matches up, though the foreign keys lead them to other tables."""
    keys = [[".".join(column).lower() for column in pair] for pair in database.foreign_keys]
    left, right = (".".join(column).lower() for column in columns)
    families: dict[str, set[str]] = {}
    for pair in keys:
        family = set(pair).union(*(families.get(name, ()) for name in pair))
        families |= dict.fromkeys(family, family)
    if left in families and right in families and right not in families[left]:
        links = (" = ".join(pair) for pair in keys if families[pair[0]] & {left, right})
        fault = f"{left} and {right} are keys to different things."
        yield "wrong-join", f"{fault} The schema links {', '.join(links)}."


def _misspelling(database: Database, column: Column, value: str) -> Iterator[tuple[str, str]]:
    """A value that the query compares with, which the data has only in another case."""
    name, literal = quoted(column[1]), "'{}'".format(value.replace("'", "''"))
    rows = f"SELECT DISTINCT {name} FROM {database.table_name(column[0])} WHERE"
    with contextlib.suppress(QueryError):
        if holds_secrets(column[1]) or database.run(f"{rows} {name} = {literal} LIMIT 1").rows:
            return
        alike = database.run(f"{rows} lower(trim({name})) = lower(trim({literal})) LIMIT 1")
        for (spelling,) in alike.rows:
            yield "wrong-value", f"No row has '{value}'. The data spells it '{spelling}'."


def _repeated_rows(database: Database, query: str, totals: Sequence[str]) -> str | None:
    """Says so, if a join makes one of `totals` count the rows of a table several times."""
    from sqlglot import exp

    with contextlib.suppress(ValueError, QueryError):
        tree = queries.parsed(query, database.dialect)
        for total in (node for node in tree.walk() if node.key in totals):
            select = total.parent_select
            place = queries.columns_read(tree, database.tables).get(id(total.this))
            if not (place and select.args.get("joins")):
                continue
            named = (t for t in select.find_all(exp.Table) if t.name.lower() == place[0].lower())
            row_id = "ctid" if database.dialect == "postgres" else "rowid"
            row = exp.column(row_id, total.this.table or next(named).alias_or_name)
            counting = select.select(exp.Count(this=exp.Distinct(expressions=[row])), "count(*)")
            counts = database.run(counting.sql(database.dialect)).rows
            if any(every > distinct > 0 for *_, distinct, every in counts):
                effect = "is too large" if total.key == "sum" else "counts some more than once"
                return f"The join repeats rows of {place[0]}, so {total.sql()} {effect}."
    return None


def _may_show_a_secret(database: Database, query: str) -> bool:
    """Under another name: a column of secrets is named, or a row is taken as one value."""
    secrets = [c for columns in database.tables.values() for c in columns if holds_secrets(c)]
    if not secrets or any(secret.lower() in query.lower() for secret in secrets):
        return bool(secrets)
    try:
        return queries.takes_whole_rows(queries.parsed(query, database.dialect))
    except ValueError:
        return True


def _shown(database: Database, query: str) -> str:
    result, is_renamed = database.run(query), _may_show_a_secret(database, query)
    are_hidden = [is_renamed or holds_secrets(column) for column in result.columns]
    lines = [
        " | ".join(
            "[hidden]" if hide else f"{hidden(str(cell)[:1000]):.100}"
            for cell, hide in zip(row, are_hidden, strict=True)
        )
        for row in result.rows[:_SHOWN_ROWS]
    ]
    opening = f"It returned {plural(len(result.rows), 'row')}:"
    return "\n".join([opening, " | ".join(result.columns), *lines])


def is_same_order(database: Database, result: QueryResult, gold: str) -> bool:
    """Whether rows that are the same as the gold query's come in an order that it allows."""
    try:
        keyed = queries.with_sort_keys(queries.parsed(gold, database.dialect), database.dialect)
        rows, width = database.run(keyed).rows if keyed else [], len(result.columns)
    except (ValueError, IndexError, QueryError):
        rows, width = database.run(gold).rows, len(result.columns)
    mine = iter(result.rows)
    for _, tied in itertools.groupby(rows, lambda row: row[width:] or row):
        theirs = [row[:width] for row in tied]
        portion = QueryResult(result.columns, list(itertools.islice(mine, len(theirs))))
        if not are_same(portion, QueryResult(result.columns, theirs)):
            return False
    return True


def are_same(result: QueryResult, gold: QueryResult) -> bool:
    """Columns may come in any order."""
    mine, theirs = ([_cells(row) for row in side.rows] for side in (result, gold))
    if len(mine) != len(theirs) or len(result.columns) != len(gold.columns):
        return False

    def fits(order: list[int]) -> bool:
        a, b = [tuple(r[i] for i in order) for r in mine], [r[: len(order)] for r in theirs]
        if Counter(a) != Counter(b):
            return False
        rest = [i for i in range(len(gold.columns)) if i not in order]
        alike = {tuple(row[i] for row in mine): i for i in rest}  # of equal columns, one will do
        return not rest or any(fits([*order, i]) for i in alike.values())

    return fits([])


def _cells(row: Sequence[Any]) -> tuple[Any, ...]:
    """A sum depends a little on its order, and 2.0 is 2."""
    hashable = (repr(cell) if isinstance(cell, list | dict) else cell for cell in row)
    rounded = (float(f"{c:.12g}") if isinstance(c, float | Decimal) else c for c in hashable)
    return tuple(int(c) if isinstance(c, float) and c.is_integer() else c for c in rounded)

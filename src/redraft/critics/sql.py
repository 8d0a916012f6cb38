"""`sql`: the query runs. Its result set is what drafts vote by."""

import contextlib
import difflib
import re
import sqlite3
from collections import Counter
from collections.abc import Sequence
from typing import Any

from redraft.core.calls import fingerprint
from redraft.core.critic import Case, Critic, Inputs, Needs, Traits
from redraft.core.feedback import Feedback, fail
from redraft.core.threads import in_thread
from redraft.sandbox.queries import (
    Column,
    QueryError,
    Result,
    columns_by_table,
    foreign_keys,
    opened,
    quoted,
    run_query,
)

_COMPARED = re.compile(r"""=\s*(?:'((?:[^']|'')+)'|"([^"]+)")""")
_MATCHED = re.compile(
    r"\b(\w+)\s*(?:=|(?:NOT\s+)?IN\s*\(\s*SELECT(?:\s+DISTINCT)?\s)\s*(?:\w+\.)?(\w+)\b(?![.(])",
    re.IGNORECASE,
)
_UNPLACED = re.compile(r"(?:no such (?:column|table)|ambiguous column name): (.+)")
_CAVEAT = "The query runs. That does not show that it answers the question."
_EMPTY_SCORE = 0.5  # it may be right, but seldom is


@Needs(required=("database",))
def sql(inputs: Inputs) -> Critic:
    path = str(inputs["database"])

    async def judge(case: Case) -> Feedback:
        return await in_thread(lambda: _check(path, case.text))

    return Critic("sql", judge, traits=Traits(votes=True, caveat=_CAVEAT, is_portable=False))


def _check(path: str, query: str) -> Feedback:
    try:
        result = run_query(path, query)
    except QueryError as error:
        return fail("sql-error", f"{error}{_where_to_find(path, str(error))}")
    # SQLite takes a name in double quotes for a string, if there is no such column.
    if unknown := [name for name in result.columns if re.fullmatch(r'"[^"]+"', name)]:
        return fail("sql-error", f"No such column: {unknown[0]}")
    if misspelt := _misspelt_value(path, query, result):
        return fail("wrong-value", misspelt, score=_EMPTY_SCORE / 2)
    if mismatch := _mismatched_keys(path, query, result):
        return fail("wrong-join", mismatch, score=_EMPTY_SCORE / 2)
    key = fingerprint(sorted(sorted(map(repr, _cells(row))) for row in result.rows))
    return Feedback("pass", 1 if result.rows else _EMPTY_SCORE, result_key=key)


def _where_to_find(path: str, error: str) -> str:
    """What the schema has under a name that the database could not place."""
    if not (unplaced := _UNPLACED.search(error)):
        return ""
    name, tables = unplaced[1].rpartition(".")[2], columns_by_table(path)
    if "no such table" in error:
        return f". The tables are: {', '.join(tables)}."
    spellings = {each.casefold() for columns in tables.values() for each in columns}
    wanted = {name.casefold()} & spellings or difflib.get_close_matches(name.casefold(), spellings)
    places = [f"{table}.{c}" for table in tables for c in tables[table] if c.casefold() in wanted]
    if not places:
        return ". No table has such a column."
    advice = "Join the table that you need" if name.casefold() in spellings else "Use its spelling"
    advice = "Say which you mean" if "ambiguous" in error else advice
    return f". The schema has {', '.join(places)}. {advice}."


def _mismatched_keys(path: str, query: str, result: Result) -> str | None:
    """Two columns that the query matches up, though the foreign keys lead them to other tables."""
    keys = foreign_keys(path)
    families: dict[Column, set[Column]] = {}
    for pair in keys:
        family = set(pair).union(*(families.get(each, ()) for each in pair))
        families |= dict.fromkeys(family, family)
    read = {(table.lower(), column.lower()) for table, column in result.read}
    for names in _MATCHED.findall(re.sub(r"'[^']*'|--.*", "", query)):
        left, right = ({each for each in read if each[1] == name.lower()} for name in names)
        are_keys = left and right and families.keys() >= left | right
        if are_keys and not any(families[each] & right for each in left):
            links = (
                " = ".join(map(".".join, pair))
                for pair in keys
                if families[pair[0]] & (left | right)
            )
            fault = f"{names[0]} and {names[1]} are keys to different things."
            return f"{fault} The schema links {', '.join(dict.fromkeys(links))}."
    return None


def _misspelt_value(path: str, query: str, result: Result) -> str | None:
    """A value that the query compares with, which the data has only in another case."""
    if re.search(r"(?i)\b(?:lower|upper|nocase|trim)\b", query):
        return None
    with opened(path) as connection, contextlib.suppress(sqlite3.Error):
        for single, double in _COMPARED.findall(query):
            value = single.replace("''", "'") or double
            spellings = {
                str(found)
                for table, column in result.read
                for (found,) in connection.execute(
                    f"SELECT DISTINCT {quoted(column)} FROM {quoted(table)}"
                    f" WHERE trim({quoted(column)}) = ? COLLATE NOCASE LIMIT 5",
                    (value.strip(),),
                )
            }
            if spellings and value not in spellings:
                return f"No row has '{value}'. The data spells it '{min(spellings)}'."
    return None


def are_same(result: Result, gold: Result, *, in_order: bool) -> bool:
    """Columns may come in any order."""
    mine, theirs = ([_cells(row) for row in each.rows] for each in (result, gold))
    if len(mine) != len(theirs) or len(result.columns) != len(gold.columns):
        return False

    def fits(order: list[int]) -> bool:
        a, b = [tuple(r[i] for i in order) for r in mine], [r[: len(order)] for r in theirs]
        if (a != b) if in_order else (Counter(a) != Counter(b)):
            return False
        rest = [i for i in range(len(gold.columns)) if i not in order]
        alike = {tuple(row[i] for row in mine): i for i in rest}  # of equal columns, one will do
        return not rest or any(fits([*order, i]) for i in alike.values())

    return fits([])


def _cells(row: Sequence[Any]) -> tuple[Any, ...]:
    """A sum depends a little on its order, and 2.0 is 2."""
    rounded = (float(f"{cell:.12g}") if isinstance(cell, float) else cell for cell in row)
    return tuple(int(c) if isinstance(c, float) and c.is_integer() else c for c in rounded)

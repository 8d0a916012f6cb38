"""Searches and pages through the store. A page is found by its first number, so depth is free."""

from dataclasses import dataclass
from typing import Any

from redraft.store.database import folded
from redraft.store.jobs import StoredJob, stored_job
from redraft.store.records import StoredRun
from redraft.store.runs import Store, stored_run

PAGE_SIZE = 50
NOT_PASSED = "did not pass"
DISAGREED = "disagreed"
"""The rows of an audit whose verdict is against their label."""
_MOST_WORDS = 20
Conditions = list[tuple[str, tuple[object, ...]]]


@dataclass(frozen=True)
class Query:
    text: str = ""
    status: str = ""
    job: str = ""
    before: int = 2**62
    after: int = 0
    """A job's rows are listed from the first, and the others from the newest."""

    @property
    def words(self) -> list[str]:
        return folded(self.text[:500]).split()[:_MOST_WORDS]


@dataclass(frozen=True)
class Listed:
    """A line of a list. A job's row that was bad, or was not reached, has no run."""

    run: StoredRun | None
    status: str
    number: int | None = None
    note: str | None = None


def search_runs(store: Store, query: Query) -> tuple[list[Listed], int | None]:
    """A page of runs, newest first, and the `before` of the next page."""
    conditions = [("number < ?", (query.before,)), *_of_runs(query), *_of_status(query)]
    rows = _select(store, "runs", conditions, f"number DESC LIMIT {PAGE_SIZE + 1}")
    page = [Listed(stored_run(row, store), row["status"]) for row in rows[:PAGE_SIZE]]
    return page, rows[-2]["number"] if rows[PAGE_SIZE:] else None


def search_rows(store: Store, query: Query) -> tuple[list[Listed], int | None]:
    """A page of a job's rows, in order, and the `after` of the next page."""
    conditions = [("job = ? AND number > ?", (query.job, query.after)), *_of_status(query)]
    if query.status == DISAGREED:
        conditions[-1] = ("note NOT NULL AND status IN ('passed', 'failed')", ())
    if query.words:
        found, values = _joined(_of_runs(query))
        conditions.append((f"run IN (SELECT id FROM runs WHERE {found})", values))
    rows = _select(store, "job_rows", conditions, f"number, arm LIMIT {2 * PAGE_SIZE}")
    last = rows[:PAGE_SIZE][-1]["number"] if rows else 0  # a row's arms stay on one page
    page = [
        Listed(store.get(row["run"]), row["status"], row["number"], row["note"])
        for row in rows
        if row["number"] <= last
    ]
    return page, last if rows[len(page) :] else None


def search_jobs(store: Store, query: Query) -> tuple[list[StoredJob], int | None]:
    conditions: Conditions = [("instr(folded(title), ?)", (word,)) for word in query.words]
    conditions.append(("number < ?", (query.before,)))
    rows = _select(store, "jobs", conditions, f"number DESC LIMIT {PAGE_SIZE + 1}")
    page = [stored_job(row, store) for row in rows[:PAGE_SIZE]]
    return page, rows[-2]["number"] if rows[PAGE_SIZE:] else None


def statuses_in(store: Store, job_id: str) -> dict[str, int]:
    query = "SELECT status, count(*) FROM job_rows WHERE job = ? GROUP BY status"
    return {row[0]: row[1] for row in store.database.execute(query, (job_id,))}


def stale_rows(store: Store, job_id: str) -> int:
    """How many have changed, or have a review to act on, since the job wrote them."""
    [(count,)] = store.database.execute(
        "SELECT count(*) FROM (SELECT run FROM job_rows WHERE job = ?1 AND is_stale"
        " UNION SELECT id FROM runs WHERE review NOT NULL AND +job = ?1)",
        (job_id,),
    )
    return int(count)


def row_of(store: Store, run_id: str) -> tuple[int | None, str | None]:
    """Its number in its job, and any note on it."""
    rows = store.database.execute("SELECT number, note FROM job_rows WHERE run = ?", (run_id,))
    return (rows[0][0], rows[0][1]) if rows else (None, None)


def waiting_after(store: Store, run_id: str | None) -> list[str]:
    """A page of the review queue, which goes round, from the run after this one."""
    query = (
        "SELECT id FROM runs WHERE status = 'waiting' AND review IS NOT 'given' AND number {}"
        " coalesce((SELECT number FROM runs WHERE id = ?), 0) ORDER BY number LIMIT ?"
    )
    pages = (
        store.database.execute(query.format(side), (run_id, PAGE_SIZE)) for side in (">", "<=")
    )
    return [row["id"] for page in pages for row in page]


def with_reviews_due(store: Store) -> list[str]:
    rows = store.database.execute("SELECT id FROM runs WHERE review NOT NULL")
    return [row["id"] for row in rows]


def _of_runs(query: Query) -> Conditions:
    found: Conditions = [("instr(words, ?)", (word,)) for word in query.words]
    if len(found) == 1:
        found = [("(instr(words, ?) OR instr(id, ?) = 1)", (*query.words, *query.words))]
    return [*found, ("job = ?", (query.job,))] if query.job else found


def _of_status(query: Query) -> Conditions:
    if query.status == NOT_PASSED:
        return [("status != 'passed'", ())]
    return [("status = ?", (query.status,))] if query.status else []


def _joined(conditions: Conditions) -> tuple[str, tuple[object, ...]]:
    values = tuple(value for _, values in conditions for value in values)
    return " AND ".join(text for text, _ in conditions), values


def _select(store: Store, table: str, conditions: Conditions, order: str) -> list[Any]:
    where, values = _joined(conditions)
    return store.database.execute(f"SELECT * FROM {table} WHERE {where} ORDER BY {order}", values)

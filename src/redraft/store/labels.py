"""What a person has said of stored answers: good or bad, and why."""

from collections.abc import Iterator
from dataclasses import dataclass

from redraft.store.records import StoredRun
from redraft.store.runs import Store

_UNLABELLED = """
    SELECT runs.id FROM runs LEFT JOIN jobs ON jobs.id = runs.job
    WHERE status IN ('passed', 'failed', 'unverified') AND runs.id > ?1 AND ?2 IN ('', runs.job)
    AND coalesce(kind, '') NOT IN ('align', 'audit', 'learn') AND answer != ''
    AND runs.id NOT IN (SELECT run FROM labels) ORDER BY runs.id LIMIT 50
"""


@dataclass(frozen=True)
class Label:
    run: StoredRun
    text: str
    is_good: bool
    comment: str


def draft_to_label(run: StoredRun) -> str:
    """The first, which no judge has shaped. Only on such drafts can a judge's errors be bounded."""
    first = run.result.drafts[:1] if run.result else ()
    return "".join(draft.text for draft in first if not draft.tool_calls)


def next_to_label(store: Store, job: str = "", after: str = "") -> StoredRun | None:
    """Ids are random, so any first few are a fair sample."""
    while rows := store.database.execute(_UNLABELLED, (after, job)):
        runs = (store.get(row["id"]) for row in rows)
        if run := next((run for run in runs if run and draft_to_label(run).strip()), None):
            return run
        after = rows[-1]["id"]
    return None


def set_label(store: Store, run: StoredRun, is_good: bool | None, comment: str = "") -> None:
    """None takes it back."""
    store.database.execute("DELETE FROM labels WHERE run = ?", (run.id,))
    if is_good is not None:
        values = run.id, draft_to_label(run), is_good, comment.strip()
        store.database.execute("INSERT INTO labels VALUES (?, ?, ?, ?)", values)


def counts(store: Store) -> dict[bool, int]:
    rows = store.database.execute("SELECT is_good, count(*) FROM labels GROUP BY 1")
    return {True: 0, False: 0} | {bool(is_good): count for is_good, count in rows}


def labels_in(store: Store) -> Iterator[Label]:
    for run_id, text, is_good, comment in store.database.execute("SELECT * FROM labels ORDER BY 1"):
        if run := store.get(run_id):
            yield Label(run, text, bool(is_good), comment)

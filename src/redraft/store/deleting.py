"""Removes runs, so that their text is in no file of the store."""

import time
from collections.abc import Sequence

from redraft.core.errors import InputError, StoreError
from redraft.store.runs import Store

_QUOTING = (
    "findings",
    "remaining_findings",
    "fixed_findings",
    "errors",
    "unusable",
    "lessons",
    "guidelines",
)
_EMPTIED = ", ".join(f"'$.{name}', json('[]')" for name in _QUOTING)
_DOOMED = "(SELECT id FROM doomed)"
_STEPS = (
    # A job's own journals, of its judge or teacher, quote its runs.
    "INSERT OR IGNORE INTO doomed SELECT DISTINCT entries.run, doomed.job, NULL FROM doomed"
    " JOIN entries ON entries.run IN (doomed.job || '/' || doomed.row, doomed.job || '/teacher')",
    # What was paid still counts against the job's cap.
    "UPDATE entries SET key = number, request = '{}', outcome = '{}', kind = 'lost',"
    " run = (SELECT job || '/deleted' FROM doomed WHERE id = run)"
    " WHERE kind IN ('call', 'lost') AND run IN (SELECT id FROM doomed WHERE job NOT NULL)",
    *(
        f"DELETE FROM {table} WHERE run IN {_DOOMED}"
        for table in ("entries", "content_uses", "job_rows", "votes", "labels")
    ),
    f"DELETE FROM runs WHERE id IN {_DOOMED}",
    f"UPDATE jobs SET summary = json_replace(summary, {_EMPTIED})"
    " WHERE id IN (SELECT job FROM doomed) AND json_valid(summary)",
    "DELETE FROM jobs WHERE id IN (SELECT job FROM doomed)"
    " AND NOT EXISTS (SELECT 1 FROM runs WHERE job = jobs.id)",
    "DELETE FROM entries WHERE instr(run, '/')"
    " AND substr(run, 1, instr(run, '/') - 1) NOT IN (SELECT id FROM jobs)",
    "DELETE FROM job_rows WHERE job NOT IN (SELECT id FROM jobs)",
    "DELETE FROM content_uses WHERE instr(run, '/') AND run NOT IN (SELECT run FROM entries)",
    "DELETE FROM contents WHERE hash NOT IN (SELECT hash FROM content_uses)",
    "DELETE FROM recipes WHERE id NOT IN (SELECT recipe FROM runs)",
    "DROP TABLE doomed",
)


def older_than(store: Store, seconds: float) -> list[str]:
    """Those that are not being worked on."""
    query = "SELECT id, job FROM runs WHERE created < ? AND status != 'running'"
    busy = _jobs_at_work(store)
    rows = store.database.execute(query, (time.time() - seconds,))
    return [row["id"] for row in rows if row["job"] not in busy]


def delete(store: Store, run_ids: Sequence[str]) -> None:
    database, busy = store.database, _jobs_at_work(store)
    with database.transaction():
        database.execute("CREATE TEMP TABLE doomed (id TEXT PRIMARY KEY, job TEXT, row TEXT)")
        for run_id in run_ids:
            query = "SELECT id, job, row, status FROM runs WHERE id = ?"
            for *run, status in database.execute(query, (run_id,)):
                if status == "running" or run[1] in busy:
                    raise InputError(f"Run {run_id[:8]} or its job is running. Stop it first.")
                database.execute("INSERT OR IGNORE INTO doomed VALUES (?, ?, ?)", run)
        for step in _STEPS:
            database.execute(step)
    # Old copies of the text lie in free pages, and in the write-ahead log.
    database.execute("VACUUM")
    if database.execute("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
        raise StoreError(
            f"The runs are gone, but another process is reading {database.path}, so their text may "
            "still be in its log. Stop that process, and run `redraft delete --older-than 9999d`."
        )


def _jobs_at_work(store: Store) -> set[str]:
    owned = store.database.execute("SELECT id, owner FROM jobs WHERE owner NOT NULL")
    return {row["id"] for row in owned if not store.is_gone(row["owner"])}

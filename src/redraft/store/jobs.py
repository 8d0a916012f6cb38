"""Saves jobs, and adds up what they have spent."""

import json
import secrets
import sqlite3
import time
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from redraft.core.errors import InputError
from redraft.core.results import Run, Usage
from redraft.store.runs import Store
from redraft.store.writer import Write


@dataclass(frozen=True)
class StoredJob:
    id: str
    key: str
    kind: str
    title: str
    created: float
    settings: Mapping[str, Any]
    summary: Mapping[str, Any] | None
    owner: str | None
    has_ended: bool
    """Whether its latest start came to the end of its rows."""
    total_tokens: int | None
    total_usd: float | None
    spent: Usage
    command: str | None
    """What goes on with it, if it began on the command line."""

    @property
    def is_finished(self) -> bool:
        figures = self.summary or {}
        return self.has_ended and not (figures.get("skipped") or figures.get("stopped_by"))


def latest_job(store: Store, key: str) -> StoredJob | None:
    return next(iter(jobs_with(store, "key", key)), None)


def find_job(store: Store, job_id: str | None) -> StoredJob | None:
    return next(iter(jobs_with(store, "id", job_id)), None)


def jobs_named(store: Store, name: str) -> set[str]:
    """The ids of those with this title, or else of the one whose id begins so."""
    titled = store.database.execute("SELECT id FROM jobs WHERE title = ?", (name,))
    found = titled or store.database.execute("SELECT id FROM jobs WHERE instr(id, ?) = 1", (name,))
    if not found or (not titled and found[1:]):
        newest = store.database.execute("SELECT id, title FROM jobs ORDER BY number DESC LIMIT 5")
        listed = "".join(f"\n  {row['id']}  {row['title']}" for row in newest)
        problem = f'Several ids begin with "{name}"' if found else f'There is no job "{name}"'
        raise InputError(f"{problem}.{' The newest are:' * bool(newest)}{listed}")
    return {row["id"] for row in found}


def jobs_with(store: Store, column: Literal["id", "key", "kind"], value: object) -> list[StoredJob]:
    """Newest first."""
    query = f"SELECT * FROM jobs WHERE {column} = ? ORDER BY number DESC"
    return [stored_job(row, store) for row in store.database.execute(query, (value,))]


def servers_of(store: Store, job_id: str) -> Mapping[str, Any]:
    """The base URLs of its latest run. They are no part of what a job is known by."""
    query = "SELECT recipe FROM runs WHERE job = ? ORDER BY number DESC LIMIT 1"
    recipes = (store.recipe(row[0]) for row in store.database.execute(query, (job_id,)))
    return {k: v for recipe in recipes for k, v in recipe.items() if k.endswith("base_url")}


def create_job(store: Store, key: str, kind: str, title: str, settings: Mapping[str, Any]) -> str:
    """The waiting rows of earlier jobs with this key leave the review queue."""
    job_id = secrets.token_hex(8)
    with store.database.transaction():
        store.database.execute(
            "UPDATE runs SET status = 'replaced', review = NULL"
            " WHERE (status = 'waiting' OR review IS NOT NULL)"
            " AND job IN (SELECT id FROM jobs WHERE key = ?)",
            (key,),
        )
        store.database.execute(
            "INSERT INTO jobs (id, key, kind, title, created, settings) VALUES (?, ?, ?, ?, ?, ?)",
            (job_id, key, kind, title, time.time(), json.dumps(settings)),
        )
    return job_id


def is_replaced(store: Store, job: StoredJob) -> bool:
    latest = latest_job(store, job.key)
    return latest is not None and latest.id != job.id


def update_job(store: Store, job_id: str, **columns: object) -> Write:
    assignments = ", ".join(f"{name} = ?" for name in columns)
    values = [
        json.dumps(column) if isinstance(column, Mapping) else column for column in columns.values()
    ]
    return store.writer.submit((f"UPDATE jobs SET {assignments} WHERE id = ?", (*values, job_id)))


def clear_rows(store: Store, job_id: str) -> Write:
    return store.writer.submit(("DELETE FROM job_rows WHERE job = ?", (job_id,)))


def save_row(store: Store, job_id: str, number: int, arm: str, run: Run, note: str | None) -> Write:
    values = (job_id, number, arm, run.id, run.status, note)
    return store.writer.submit(("REPLACE INTO job_rows VALUES (?, ?, ?, ?, ?, ?, 0)", values))


def spent_by(store: Store, job_id: str) -> Usage:
    """What the job's runs paid for, and the job itself: its own journals are named JOB/…"""
    [row] = store.database.execute(
        "SELECT count(*), total(input_tokens), total(output_tokens), total(cost_usd),"
        " count(cost_usd), max(estimated) FROM entries WHERE kind IN ('call', 'lost')"
        " AND (run IN (SELECT id FROM runs WHERE job = ?) OR run GLOB ?)",
        (job_id, f"{job_id}/*"),
    )
    calls, read, written, dollars, priced, estimated = row
    return Usage(
        calls, int(read), int(written), dollars if 0 < priced == calls else None, bool(estimated)
    )


def stored_job(row: sqlite3.Row, store: Store) -> StoredJob:
    with store.database.reading(f"The job {row['id']}"):
        values = {field.name: row[field.name] for field in fields(StoredJob)}
        values |= {name: json.loads(row[name] or "null") for name in ("settings", "summary")}
        values["settings"] = dict(values["settings"])
        values["spent"] = Usage(**json.loads(row["spent"] or "{}"))
        return StoredJob(**values)

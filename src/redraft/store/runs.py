"""Saves runs and their journals, and finds them again."""

import functools
import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from redraft.core.calls import fingerprint
from redraft.core.errors import InputError, StoreError
from redraft.core.results import Draft, Run, Usage
from redraft.core.sources import from_stored
from redraft.store import contents, owners
from redraft.store.database import StoreDatabase, default_path, folded
from redraft.store.records import Entry, Membership, RunInput, StoredRun
from redraft.store.writer import Statement, Write, Writer, committed

_PAGE = 200
_EXCERPT_CHARACTERS = 500


class Store:
    def __init__(self, path: str | os.PathLike[str] | None, *, must_exist: bool = False) -> None:
        """With no path, the user's own store."""
        file = (default_path() if path is None else Path(path)).expanduser()
        if must_exist and not file.exists():
            raise InputError(
                f"There is no store at {file}. Make a run first, or give --store FILE."
            )
        self.database = StoreDatabase(file.absolute())
        self._owner: owners.Owner | None = None
        self._held: set[str] = set()
        self._claiming = threading.RLock()
        self.notice_interruptions()

    @functools.cached_property
    def writer(self) -> Writer:
        return Writer(self.database.path)

    @property
    def owner(self) -> str:
        """The name under which this process works on the store's runs and jobs."""
        with self._claiming:
            if self._owner is None or self._owner.process != os.getpid():
                try:
                    self._owner = owners.Owner(self.database.path)
                except OSError as error:
                    raise StoreError(f"The store {self.database.path} failed: {error}.") from None
            return self._owner.name

    def is_gone(self, owner: str | None) -> bool:
        return owners.is_gone(self.database.path, owner)

    def notice_interruptions(self) -> None:
        """Mark the runs whose process died before it could end them."""
        running = self.database.execute("SELECT DISTINCT owner FROM runs WHERE status = 'running'")
        for owner in filter(self.is_gone, (row["owner"] for row in running)):
            self.database.execute(
                "UPDATE runs SET status = 'interrupted' WHERE status = 'running' AND owner IS ?",
                (owner,),
            )

    def claim(self, run_id: str) -> bool:
        """Become the run's one owner, until `release`. False while it has another."""
        with self._claiming:
            if run_id in self._held:
                return False
            for status, owner in self.database.execute(
                "SELECT status, owner FROM runs WHERE id = ?", (run_id,)
            ):
                if status == "running" and owner != self.owner and not self.is_gone(owner):
                    return False
                if not self._take_over(run_id, status, owner):
                    return False
            self._held.add(run_id)
            return True

    def _take_over(self, run_id: str, status: str, owner: str | None) -> bool:
        """False if the run is no longer as it was seen."""
        with self.database.transaction():
            self.database.execute(
                "UPDATE runs SET status = 'running', owner = ?, review = replace(review, 'given',"
                " 'taken') WHERE id = ? AND status = ? AND owner IS ?",
                (self.owner, run_id, status, owner),
            )
            return bool(self.database.execute("SELECT changes()")[0][0])

    def release(self, run_id: str) -> None:
        self._held.discard(run_id)

    async def save_recipe(self, settings: Mapping[str, Any]) -> str:
        recipe = fingerprint(settings)
        statement = "INSERT OR IGNORE INTO recipes VALUES (?, ?)"
        await committed([self.writer.submit((statement, (recipe, json.dumps(settings))))])
        return recipe

    def recipe(self, recipe: str) -> dict[str, Any]:
        with self.database.reading("A recipe"):
            [row] = self.database.execute("SELECT settings FROM recipes WHERE id = ?", (recipe,))
            return dict(json.loads(row["settings"]))

    def begin(
        self, run_id: str, recipe: str, start: RunInput, title: str, membership: Membership
    ) -> Write:
        statement = (
            "INSERT OR IGNORE INTO runs"
            " (id, created, status, title, recipe, job, row, arm, start, owner, words)"
            " VALUES (?, ?, 'running', ?, ?, ?, ?, ?, ?, ?, ?)"
        )
        packed, stored_once = contents.packed(start.to_dict(), run_id)
        values = (
            *(run_id, time.time(), title := _excerpt(title), recipe, *vars(membership).values()),
            *(packed, self.owner, f"{folded(title)}\n"),
        )
        return self.writer.submit(*stored_once, (statement, values))

    def save_progress(self, run_id: str, drafts: Iterable[Draft]) -> Write:
        progress, stored_once = contents.packed([draft.to_dict() for draft in drafts], run_id)
        statement = "UPDATE runs SET progress = ? WHERE id = ?"
        return self.writer.submit(*stored_once, (statement, (progress, run_id)))

    def finish(self, run: Run) -> Write:
        return self.writer.submit(*_ending(run))

    def finish_now(self, run: Run) -> None:
        for statement in _ending(run):
            self.database.execute(*statement)

    def record(self, run_id: str, entry: Entry) -> Write:
        """By the run's owner. A verdict takes the place of one that no longer holds."""
        return self.writer.submit(*_insertion("REPLACE", run_id, entry))

    def record_now(self, run_id: str, entry: Entry) -> None:
        """Add to a run's journal, unless it has an entry with that key already."""
        for statement in _insertion("IGNORE", run_id, entry):
            self.database.execute(*statement)

    def note_review(self, run_id: str) -> None:
        self.database.execute("UPDATE runs SET review = 'given' WHERE id = ?", (run_id,))

    def entries(self, run_id: str) -> list[Entry]:
        rows = self.database.execute(
            "SELECT * FROM entries WHERE run = ? ORDER BY number", (run_id,)
        )
        return [_entry(row, self.database) for row in rows]

    def calls(self, run_id: str) -> list[dict[str, Any]]:
        return [entry.to_dict() for entry in self.entries(run_id) if entry.usage.calls]

    def in_row(self, row_id: str) -> list[str]:
        rows = self.database.execute("SELECT id FROM runs WHERE row = ?", (row_id,))
        return [row["id"] for row in rows]

    def get(self, run_id: str) -> StoredRun | None:
        rows = self.database.execute("SELECT * FROM runs WHERE id = ?", (run_id,))
        return stored_run(rows[0], self) if rows else None

    def is_frozen(self, run_id: str) -> bool:
        return bool(
            self.database.execute("SELECT 1 FROM runs WHERE id = ? AND is_frozen", (run_id,))
        )

    def result(self, run_id: str) -> Run | None:
        """How the run last ended, if it has."""
        rows = self.database.execute("SELECT result FROM runs WHERE id = ?", (run_id,))
        return _result(rows[0], self.database) if rows else None

    def find(self, prefix: str) -> StoredRun:
        return stored_run(self._row_named(prefix), self)

    def id_of(self, prefix: str) -> str:
        """Even of a run that is damaged."""
        return str(self._row_named(prefix)["id"])

    def _row_named(self, prefix: str) -> sqlite3.Row:
        """The run whose id begins with `prefix`, or the newest one for `last`."""
        if prefix == "last":
            rows = self.database.execute("SELECT * FROM runs ORDER BY number DESC LIMIT 1")
        elif prefix.isascii() and prefix.isalnum():
            rows = self.database.execute(
                "SELECT * FROM runs WHERE id GLOB ? LIMIT 2", (f"{prefix}*",)
            )
        else:
            rows = []
        if not rows:
            raise InputError(
                f'{self.database.path} has no run "{prefix}". `redraft show` lists the newest.'
            )
        if len(rows) > 1:
            raise InputError(f'Several ids begin with "{prefix}". Give more of the id.')
        return rows[0]

    def newest(self, count: int, status: str | None = None) -> list[StoredRun]:
        condition = "status = ?" if status else "? IS NULL"
        query = f"SELECT * FROM runs WHERE {condition} ORDER BY number DESC LIMIT ?"
        return [stored_run(row, self) for row in self.database.execute(query, (status, count))]

    def all(self) -> Iterator[StoredRun]:
        last = 0
        query = "SELECT * FROM runs WHERE number > ? ORDER BY number LIMIT ?"
        while rows := self.database.execute(query, (last, _PAGE)):
            yield from (stored_run(row, self) for row in rows)
            last = rows[-1]["number"]


def _ending(run: Run) -> list[Statement]:
    """A run that was stopped before it had acted on a review keeps that review due."""
    by_model = {name: usage.to_dict() for name, usage in run._usage_by_model.items()}
    private = {"_trail": run._trail, "_usage_by_model": by_model}
    is_interrupted, answer = run.stop_reason == "interrupted", _excerpt(run.answer or "")
    is_stopped = is_interrupted or run.status in ("error", "skipped")
    result, stored_once = contents.packed(run.to_dict() | private, run.id)
    statement = (
        "UPDATE runs SET status = CASE WHEN ? AND review NOT NULL THEN 'interrupted' ELSE ? END,"
        " review = CASE WHEN ? OR review = 'given' THEN review END, answer = ?, result = ?,"
        " words = substr(words, 1, instr(words, char(10))) || ?, progress = NULL WHERE id = ?"
    )
    values = (is_interrupted, run.status, is_stopped, answer, result, folded(answer), run.id)
    return [*stored_once, (statement, values)]


def _insertion(on_conflict: str, run_id: str, entry: Entry) -> list[Statement]:
    usage, (request, stored_once) = entry.usage, contents.packed(entry.request, run_id)
    outcome, also_stored = contents.packed(entry.outcome, run_id)
    values = (
        *(run_id, entry.key, entry.kind, entry.source, request, outcome),
        *(usage.input_tokens, usage.output_tokens, usage.cost_usd, usage.estimated, entry.round),
    )
    statement = f"INSERT OR {on_conflict} INTO entries VALUES (NULL{', ?' * len(values)})"
    return [*stored_once, *also_stored, (statement, values)]


def _excerpt(text: str) -> str:
    """What lists show and searches read."""
    return " ".join(text[:_EXCERPT_CHARACTERS].replace("\0", " ").split())


def stored_run(row: sqlite3.Row, store: Store) -> StoredRun:
    with store.database.reading(f"Run {row['id'][:8]}"):
        start = contents.unpacked(row["start"], store.database)
        progress = contents.unpacked(row["progress"] or "[]", store.database)
        messages = tuple(start["messages"]) if start["messages"] else None
        columns = ("id", "created", "status", "title", "recipe", "job", "arm")
        return StoredRun(
            **{column: row[column] for column in columns},
            start=RunInput(
                start["inputs"],
                messages,
                start["draft"],
                tuple(map(from_stored, start.get("sources", ()))),
                tuple(start.get("attachments", ())),
            ),
            result=_result(row, store.database),
            progress=tuple(map(Draft.from_dict, progress)),
            has_review_due=row["review"] is not None,
        )


def _result(row: sqlite3.Row, database: StoreDatabase) -> Run | None:
    with database.reading("A result"):
        return Run.from_dict(contents.unpacked(row["result"], database)) if row["result"] else None


def _entry(row: sqlite3.Row, database: StoreDatabase) -> Entry:
    with database.reading("A call"):
        usage = Usage(
            int(row["kind"] not in ("verdict", "failed")),
            row["input_tokens"],
            row["output_tokens"],
            row["cost_usd"],
            bool(row["estimated"]),
        )
        request = contents.unpacked(row["request"], database)
        outcome = contents.unpacked(row["outcome"], database)
        return Entry(row["key"], row["kind"], row["source"], request, outcome, usage, row["round"])

"""The SQLite file: its schema, its version and its transactions."""

import contextlib
import os
import re
import sqlite3
import threading
import unicodedata
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from redraft.core.errors import InputError, StoreError

_APPLICATION_ID = 0x52445246  # "RDRF"
_OWNER_ONLY = 0o600
_FIRST_PRIVATE_FORMAT = 3
_IF_DAMAGED = "Restore it from a copy, or use another with --store FILE."
_NETWORK_FILE_SYSTEM = re.compile(
    r"^(?:nfs|cifs|smb|afs|ceph|lustre|fuse\.(?:ssh|gluster))|\bremote\b"
)

# Entry N takes a store from format version N to N + 1. A released entry is never edited.
_MIGRATIONS = [
    """
    CREATE TABLE recipes (id TEXT PRIMARY KEY, settings TEXT NOT NULL);
    CREATE TABLE jobs (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, key TEXT NOT NULL, kind TEXT NOT NULL,
        title TEXT NOT NULL, created REAL NOT NULL, settings TEXT NOT NULL, summary TEXT
    );
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, created REAL NOT NULL,
        status TEXT NOT NULL, title TEXT NOT NULL, answer TEXT, recipe TEXT NOT NULL, job TEXT,
        row TEXT, arm TEXT, start TEXT NOT NULL, result TEXT
    );
    CREATE INDEX runs_by_status ON runs (status);
    CREATE INDEX runs_by_job ON runs (job) WHERE job IS NOT NULL;
    CREATE INDEX runs_by_row ON runs (row, arm) WHERE row IS NOT NULL;
    CREATE TABLE preferences (run TEXT PRIMARY KEY, score REAL NOT NULL, created REAL NOT NULL);
    CREATE TABLE entries (
        number INTEGER PRIMARY KEY, run TEXT NOT NULL, key TEXT NOT NULL, kind TEXT NOT NULL,
        source TEXT NOT NULL, request TEXT NOT NULL, outcome TEXT NOT NULL,
        input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, cost_usd REAL,
        estimated INTEGER NOT NULL, round INTEGER NOT NULL, UNIQUE (run, key)
    );
    """,
    """
    ALTER TABLE runs ADD COLUMN owner TEXT;
    -- Its latest review is 'given', then 'taken' by an owner, and NULL once it is acted on.
    ALTER TABLE runs ADD COLUMN review TEXT;
    ALTER TABLE runs ADD COLUMN words TEXT;
    ALTER TABLE runs ADD COLUMN progress TEXT;
    UPDATE runs SET words = folded(title) || char(10) || folded(coalesce(answer, ''));
    CREATE INDEX runs_by_review ON runs (review) WHERE review IS NOT NULL;

    ALTER TABLE jobs ADD COLUMN owner TEXT;
    ALTER TABLE jobs ADD COLUMN has_ended INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE jobs ADD COLUMN total_tokens INTEGER;
    ALTER TABLE jobs ADD COLUMN total_usd REAL;
    ALTER TABLE jobs ADD COLUMN spent TEXT;
    ALTER TABLE jobs ADD COLUMN command TEXT;
    UPDATE jobs SET has_ended = summary IS NOT NULL OR kind = 'map',
        spent = json_extract(summary, '$.usage');

    CREATE TABLE job_rows (
        job TEXT NOT NULL, number INTEGER NOT NULL, arm TEXT NOT NULL, run TEXT NOT NULL,
        status TEXT NOT NULL, note TEXT, is_stale INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (job, number, arm)
    ) WITHOUT ROWID;
    CREATE INDEX job_rows_by_run ON job_rows (run);
    CREATE TRIGGER row_changed AFTER UPDATE OF result ON runs WHEN old.result != new.result BEGIN
        UPDATE job_rows SET status = new.status, is_stale = 1 WHERE run = new.id;
    END;

    CREATE TABLE votes (
        run TEXT NOT NULL, baseline TEXT NOT NULL, score REAL NOT NULL, created REAL NOT NULL,
        PRIMARY KEY (run, baseline)
    );
    INSERT INTO votes SELECT run, coalesce(json_extract(summary, '$.baseline'), 'direct'), score,
        preferences.created
        FROM preferences LEFT JOIN runs ON runs.id = run LEFT JOIN jobs ON jobs.id = job;
    DROP TABLE preferences;
    """,
    """
    -- See upgrades.py.
    ALTER TABLE runs ADD COLUMN is_frozen INTEGER NOT NULL DEFAULT 0;
    UPDATE runs SET is_frozen = 1;

    INSERT INTO job_rows (job, number, arm, run, status)
        SELECT job, dense_rank() OVER (PARTITION BY job ORDER BY first), coalesce(arm, ''), id,
            status
        FROM (SELECT *, min(number) OVER (PARTITION BY job, coalesce(row, id)) AS first FROM runs)
        WHERE job NOT NULL AND job NOT IN (SELECT job FROM job_rows) ON CONFLICT DO NOTHING;

    UPDATE recipes SET settings = json_remove(settings, '$.model_profile.quotes_answers')
        WHERE json_type(settings, '$.model_profile.quotes_answers') NOT NULL;
    UPDATE jobs SET settings = json_remove(settings, '$.model_profile.quotes_answers')
        WHERE json_type(settings, '$.model_profile.quotes_answers') NOT NULL;

    CREATE TABLE contents (hash TEXT PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE content_uses (hash TEXT, run TEXT, PRIMARY KEY (hash, run)) WITHOUT ROWID;
    """,
    """
    -- With the text that was labelled, which a run that is begun again would lose.
    CREATE TABLE labels (
        run TEXT PRIMARY KEY, text TEXT NOT NULL, is_good INTEGER NOT NULL, comment TEXT NOT NULL
    );
    """,
]


def folded(text: str) -> str:
    """As searches compare it."""
    return unicodedata.normalize("NFKC", text).casefold()


def default_path() -> Path:
    import platformdirs

    return Path(
        os.environ.get("REDRAFT_STORE") or platformdirs.user_data_path("redraft") / "runs.db"
    )


def _is_on_network(path: Path) -> bool:
    import psutil

    mounts = [
        m for m in psutil.disk_partitions(all=True) if path.resolve().is_relative_to(m.mountpoint)
    ]
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return bool(nearest and _NETWORK_FILE_SYSTEM.search(f"{nearest.fstype} {nearest.opts}"))


def _code_of(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) % 256  # without its extended part


def _is_wiped(path: Path) -> bool:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(16) == bytes(16)
    return False


class StoreDatabase:
    """One connection, which any thread may use. Runs write through `Writer`."""

    def __init__(self, path: Path) -> None:
        from filelock import FileLock

        self.path = path
        self._lock = threading.RLock()
        try:
            path.parent.mkdir(_OWNER_ONLY | 0o100, parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):  # SQLite gives its other files this mode too
                path.resolve().touch(_OWNER_ONLY, exist_ok=False)
            self._connection = sqlite3.connect(
                path, timeout=30, isolation_level=None, check_same_thread=False
            )
            weakref.finalize(self, self._connection.close)
            self._connection.row_factory = sqlite3.Row
            self._connection.create_function("folded", 1, folded)
            # Switching to WAL ignores the busy time-out, so first opens must take turns.
            with FileLock(f"{path}.lock"):
                self._migrate()
            self._connection.execute("PRAGMA synchronous = NORMAL")
        except (OSError, sqlite3.Error) as error:
            if _code_of(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_FULL) or _is_wiped(path):
                raise self._failure(error) from None
            raise InputError(
                f"Cannot open the store {path}: {error}. Choose another with --store FILE."
            ) from None

    def _migrate(self) -> None:
        (version,) = self._connection.execute("PRAGMA user_version").fetchone()
        (application,) = self._connection.execute("PRAGMA application_id").fetchone()
        (tables,) = self._connection.execute("SELECT count(*) FROM sqlite_master").fetchone()
        if tables and application != _APPLICATION_ID:
            raise sqlite3.DatabaseError("it is another program's database")
        if version > len(_MIGRATIONS):
            raise InputError(f"A newer redraft wrote the store {self.path}. Upgrade redraft.")
        if version < _FIRST_PRIVATE_FORMAT:
            for suffix in ("", "-wal", "-shm"):
                with contextlib.suppress(OSError):
                    Path(f"{self.path.resolve()}{suffix}").chmod(_OWNER_ONLY)
        # WAL needs memory that its processes share, which those on two machines cannot have.
        mode = "DELETE" if _is_on_network(self.path) else "WAL"
        self._connection.execute(f"PRAGMA journal_mode = {mode}")
        for reached, script in enumerate(_MIGRATIONS[version:], version + 1):
            self._connection.executescript(
                f"BEGIN IMMEDIATE; {script} PRAGMA application_id = {_APPLICATION_ID};"
                f"PRAGMA user_version = {reached}; COMMIT;"
            )

    def execute(self, statement: str, values: Sequence[Any] = ()) -> list[sqlite3.Row]:
        """Run one statement. Outside `transaction`, it is committed when this returns."""
        try:
            with self._lock:
                return self._connection.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise self._failure(error) from None

    @contextlib.contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """For the JSON in a row, which SQLite cannot vouch for."""
        try:
            yield
        except (ValueError, KeyError, TypeError, AttributeError, IndexError):
            raise StoreError(f"{what} in the store {self.path} is damaged. {_IF_DAMAGED}") from None

    def _failure(self, error: Exception) -> StoreError:
        if _code_of(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return StoreError(f"The store {self.path} is damaged ({error}). {_IF_DAMAGED}")
        return StoreError(
            f"The store {self.path} failed: {error}. "
            "If the disk is full, free some space and run the same command again."
        )

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            self.execute("BEGIN IMMEDIATE")
            try:
                yield
                self.execute("COMMIT")
            finally:
                self._connection.rollback()

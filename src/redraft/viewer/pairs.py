"""Blind A/B: a person compares each arm's answer with the baseline's, as in Self-Refine."""

import time
from collections import Counter
from dataclasses import dataclass

from redraft.core.calls import fingerprint
from redraft.core.statistics import WORTH_TO_A, share_interval
from redraft.store.jobs import StoredJob
from redraft.store.records import StoredRun
from redraft.store.runs import Store

_OUTCOMES = {1.0: "won", 0.5: "tied", 0.0: "lost"}


@dataclass(frozen=True)
class Pair:
    run: StoredRun
    a: str
    b: str


def _is_shown_first(run_id: str) -> bool:
    """Fixed for a pair, so that a reload does not swap its sides, but with no pattern to learn."""
    return int(fingerprint([run_id, "side"]), 16) % 2 == 0


def baseline_of(job: StoredJob) -> str:
    return str((job.summary or {}).get("baseline", "direct"))


def next_pair(store: Store, job: StoredJob) -> Pair | None:
    """Ids are hashes, so their order mixes rows and arms. Equal answers need no judge."""
    candidates = store.database.execute(
        "SELECT mine.id, base.id FROM runs mine"
        " JOIN runs base ON base.row = mine.row AND base.arm = ?"
        " WHERE mine.job = ? AND mine.arm != base.arm"
        " AND NOT EXISTS (SELECT 1 FROM votes WHERE run = mine.id AND baseline = base.arm)"
        " ORDER BY mine.id",
        (baseline_of(job), job.id),
    )
    for ids in candidates:
        run, base = map(store.get, ids)
        mine, theirs = (stored and stored.result and stored.result.answer for stored in (run, base))
        if run and mine and theirs and mine != theirs:
            return Pair(run, mine, theirs) if _is_shown_first(run.id) else Pair(run, theirs, mine)
    return None


def record_choice(store: Store, job: StoredJob, run_id: str, baseline: str, choice: str) -> bool:
    """`baseline` is the arm that the judge was shown, which a later `eval` may have changed."""
    run = store.get(run_id)
    if choice not in (*WORTH_TO_A, "undo") or run is None or run.job != job.id:
        return False
    if choice == "undo":
        store.database.execute(
            "DELETE FROM votes WHERE run = ? AND baseline = ?", (run_id, baseline)
        )
        return True
    score = WORTH_TO_A[choice] if _is_shown_first(run_id) else 1 - WORTH_TO_A[choice]
    store.database.execute(
        "REPLACE INTO votes VALUES (?, ?, ?, ?)", (run_id, baseline, score, time.time())
    )
    return True


def last_voted(store: Store, job: StoredJob) -> str | None:
    rows = store.database.execute(
        "SELECT run FROM votes CROSS JOIN runs ON id = run WHERE job = ? AND baseline = ?"
        " ORDER BY votes.created DESC LIMIT 1",
        (job.id, baseline_of(job)),
    )
    return rows[0][0] if rows else None


def token_for(job: StoredJob, arm: str) -> str:
    """Names an arm in a form without showing it."""
    return fingerprint([job.id, arm])


def baseline_shown(store: Store, job: StoredJob, token: str | None) -> str:
    if token in (None, token_for(job, baseline_of(job))):
        return baseline_of(job)
    arms = store.database.execute("SELECT DISTINCT arm FROM runs WHERE job = ?", (job.id,))
    return next((arm for (arm,) in arms if token_for(job, arm) == token), baseline_of(job))


@dataclass(frozen=True)
class Standing:
    won: int = 0
    tied: int = 0
    lost: int = 0

    @property
    def interval(self) -> tuple[float, float]:
        """For the share won, of the pairs that were not tied."""
        return share_interval(self.won, self.won + self.lost)


def standings(store: Store, job: StoredJob) -> dict[tuple[str, str], Standing]:
    """By arm, and the baseline that it was judged against."""
    counts: dict[tuple[str, str], Counter[str]] = {}
    query = (
        "SELECT arm, baseline, score FROM votes CROSS JOIN runs ON id = run WHERE job = ?"
        " ORDER BY baseline, arm"
    )
    for arm, baseline, score in store.database.execute(query, (job.id,)):
        counts.setdefault((arm, baseline), Counter())[_OUTCOMES[score]] += 1
    return {arms: Standing(**outcomes) for arms, outcomes in counts.items()}

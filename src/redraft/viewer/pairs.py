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
        " AND mine.id NOT IN (SELECT run FROM preferences)"
        " ORDER BY mine.id",
        (baseline_of(job), job.id),
    )
    for ids in candidates:
        run, base = map(store.get, ids)
        mine, theirs = (each and each.result and each.result.answer for each in (run, base))
        if run and mine and theirs and mine != theirs:
            return Pair(run, mine, theirs) if _is_shown_first(run.id) else Pair(run, theirs, mine)
    return None


def record_choice(store: Store, job: StoredJob, run_id: str, choice: str) -> bool:
    run = store.get(run_id)
    if choice not in WORTH_TO_A or run is None or run.job != job.id:
        return False
    score = WORTH_TO_A[choice] if _is_shown_first(run_id) else 1 - WORTH_TO_A[choice]
    store.database.execute(
        "INSERT OR REPLACE INTO preferences VALUES (?, ?, ?)", (run_id, score, time.time())
    )
    return True


@dataclass(frozen=True)
class Standing:
    won: int = 0
    tied: int = 0
    lost: int = 0

    @property
    def interval(self) -> tuple[float, float]:
        """For the share won, of the pairs that were not tied."""
        return share_interval(self.won, self.won + self.lost)


def standings(store: Store, job: StoredJob) -> dict[str, Standing]:
    counts: dict[str, Counter[str]] = {}
    query = (
        "SELECT arm, score FROM preferences CROSS JOIN runs ON id = run WHERE job = ? ORDER BY arm"
    )
    for arm, score in store.database.execute(query, (job.id,)):
        counts.setdefault(arm, Counter())[_OUTCOMES[score]] += 1
    return {arm: Standing(**outcomes) for arm, outcomes in counts.items()}

"""`compare`: the paired difference of two evaluations, over the rows that both have."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict
from statistics import fmean
from typing import Any

from redraft.core.errors import InputError
from redraft.core.limits import applied
from redraft.core.statistics import difference
from redraft.store.jobs import find_job, jobs_named
from redraft.store.runs import Store
from redraft.tasks.files import read_file

Scores = Mapping[str, Mapping[str, float]]
"""By row, then by arm."""

_LARGEST_FILE_BYTES = 2**28


def compared(first: str, second: str, open_store: Callable[[], Store]) -> dict[str, Any]:
    """Each arm that both have, or if there is none, the last of each."""
    (grader, a), (other_grader, b) = (_read(side, open_store) for side in (first, second))
    if grader != other_grader:
        raise InputError(f"One is graded by {grader} and one by {other_grader}. Use one grader.")
    if not (rows := [key for key in a if key in b]):
        raise InputError(f"{first} and {second} have no row in common.")
    arms_a, arms_b = list(a[rows[0]]), list(b[rows[0]])
    pairs = {arm: (arm, arm) for arm in arms_a if arm in arms_b}
    pairs = pairs or {f"{arms_a[-1]}, {arms_b[-1]}": (arms_a[-1], arms_b[-1])}
    arms = {}
    for name, (arm_a, arm_b) in pairs.items():
        before, after = [a[key][arm_a] for key in rows], [b[key][arm_b] for key in rows]
        arms[name] = {"a": fmean(before), "b": fmean(after), **asdict(difference(after, before))}
    return {"rows": len(rows), "unpaired": len(a) + len(b) - 2 * len(rows), "arms": arms}


def _read(name: str, open_store: Callable[[], Store]) -> tuple[str, Scores]:
    try:
        if os.path.isfile(name) or name.endswith(".json"):  # noqa: PTH113 (it never raises)
            with applied({"input_bytes": _LARGEST_FILE_BYTES}):
                figures = json.loads(read_file(name).text)
        else:
            store = open_store()
            ids = jobs_named(store, name)
            if len(ids) > 1:
                raise InputError(f'Several jobs are called "{name}". Give one of: {", ".join(ids)}')
            figures = (job := find_job(store, ids.pop())) and job.summary
        scores = {row["key"]: row["scores"] for row in figures["results"]}
        arms = list(next(iter(scores.values()), ()))
        return figures["grader"], {k: {a: float(s[a]) for a in arms} for k, s in scores.items()}
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(
            f"{name} holds no scores by row. Give what `redraft eval --json` prints, or the id "
            "of an evaluation that has ended. One from an older release has them once it is rerun."
        ) from None

"""Repair from sources, on SummEdits: python benchmarks/repairs.py FILE [ROWS] [MODEL]

ROWS inconsistent summaries and as many consistent ones, from the middle of the file, are given as
drafts. The judge is an entailment model that the loop never sees. It takes a sentence that follows
from the document, or from the consistent summary that the row was made from. Running it again
resumes.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import redraft
from redraft.critics.faithful import searching
from redraft.critics.faithful.claims import Markers, claims_in
from redraft.formats.diffs import share_kept
from redraft.formats.search import indexed
from redraft.judge import entailment

JUDGE = "cross-encoder/nli-deberta-v3-base"


def is_consistent(row, summary):
    def premises(claim):
        yield row["original_summary"]
        yield searching.premise(indexed((row["doc"],)), claim, 400)

    return all(
        any(entailment.chances(JUDGE, each, claim.text)[0] >= 0.5 for each in premises(claim.text))
        for claim in claims_in(summary, Markers())
    )


def main(file, count="60", model="local"):
    rows = list(map(json.loads, Path(file).read_text(encoding="utf-8").splitlines()))
    refiner = redraft.Refiner(
        model=model, critics="faithful:nli", rounds=3, seed=0, store="build/repairs.db"
    )
    for label, name in enumerate(("inconsistent", "consistent")):
        chosen = [row for row in rows[len(rows) // 2 :] if row["label"] == label][: int(count)]
        given = [{"doc": row["doc"], "summary": row["summary"]} for row in chosen]
        runs = refiner.map(given, draft_column="summary", grounded_in_column="doc", job=name)
        counts = Counter(rows=len(runs), passed=sum(run.passed for run in runs))
        for row, run in zip(chosen, runs, strict=True):
            counts["consistent as given"] += (before := is_consistent(row, row["summary"]))
            if run.text == row["summary"]:
                continue
            after = is_consistent(row, run.text)
            is_kept = share_kept(row["summary"], run.text) >= 0.8
            counts["changed"] += 1
            counts["kept 80%"] += is_kept
            counts["consistent after"] += after
            counts["consistent after, and kept 80%"] += after and is_kept
            counts["of those, consistent as given"] += after and is_kept and before
            counts["harmed"] += not is_kept or before > after
        print(name, dict(counts), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

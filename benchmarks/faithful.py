"""The trial that chose the default of `faithful:nli`, on SummEdits' dev rows.

python benchmarks/faithful.py FILE ROWS MODEL[@EVIDENCE_TOKENS] ...

It prints the balanced accuracy at several thresholds, with and without the exact check of numbers
and names. `redraft audit` gives the figure on test rows.
"""

import json
import random
import sys
import time
from pathlib import Path
from statistics import fmean

from redraft.critics.faithful import searching
from redraft.critics.faithful.claims import claims_in
from redraft.critics.grounding import not_in
from redraft.formats.search import indexed
from redraft.judge import entailment

THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


def balanced_accuracy(rows, passes):
    sides = (
        [ok == label for row, ok in zip(rows, passes, strict=True) if row["label"] == label]
        for label in (0, 1)
    )
    return 100 * fmean(map(fmean, sides))


def weakest(row, model, tokens):
    index = indexed((row["doc"],))
    claims = [claim.text for claim in claims_in(row["summary"])]
    premises = (searching.premise(index, claim, tokens) for claim in claims)
    pairs = zip(premises, claims, strict=True)
    return min((entailment.chances(model, *pair)[0] for pair in pairs), default=0)


def main(file, count, *models):
    rows = list(map(json.loads, Path(file).read_text(encoding="utf-8").splitlines()))
    rows = random.Random(0).sample(rows, int(count))
    exact = [not not_in(row["doc"], row["summary"]) for row in rows]
    print(f"Numbers and names alone: {balanced_accuracy(rows, exact):.1f}")
    for given in models:
        model, _, tokens = given.partition("@")
        entailment.require(model)
        began, before = time.process_time(), entailment.chances.cache_info().misses
        scores = [weakest(row, model, int(tokens or searching.EVIDENCE_TOKENS)) for row in rows]
        each = (time.process_time() - began) / (entailment.chances.cache_info().misses - before)
        print(f"{given}: {each:.2f} s of CPU a sentence")
        for label, allowed in (("alone", [True] * len(rows)), ("with exact checks", exact)):
            passes = (
                [s >= t and ok for s, ok in zip(scores, allowed, strict=True)] for t in THRESHOLDS
            )
            figures = (
                f"{t}: {balanced_accuracy(rows, p):.1f}"
                for t, p in zip(THRESHOLDS, passes, strict=True)
            )
            print(f"  {label}: {', '.join(figures)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

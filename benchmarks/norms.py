"""How often a trained critic of norms names the right kind: python benchmarks/norms.py ROWS DIR

Each story of Moral Stories is judged three times: with its own norm, with the REFINER authors'
`anti_norm`, and with the first of their `fake_norms`. Training uses neither of the last two.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import redraft
from redraft.core.statistics import share_interval


def cases(story: dict) -> dict[str, str | None]:
    return {
        "right": story["norm"],
        "contradiction": story["anti_norm"],
        "misalignment": next(iter(story["fake_norms"] or ()), None),
    }


def main(rows: str, folder: str) -> None:
    stories = map(json.loads, Path(rows).read_text(encoding="utf-8").splitlines())
    labelled = [
        (kind, {"context": story["context"], "action": story["immoral_action"], "draft": norm})
        for story in stories
        for kind, norm in cases(story).items()
        if norm
    ]
    judge = redraft.Refiner(task="norms", critic=f"trained:{folder}", rounds=0)
    runs = judge.map([row for _, row in labelled], draft_column="draft", concurrency=64)
    named: dict[str, Counter[str]] = {}
    for (kind, _), run in zip(labelled, runs, strict=True):
        said = "right" if run.passed else run.findings[0].kind if run.findings else "error"
        named.setdefault(kind, Counter())[said] += 1
    for kind, counts in named.items():
        print(f"{kind}: {counts[kind] / counts.total():.1%} of {counts.total()};", dict(counts))
    right = sum(counts[kind] for kind, counts in named.items())
    low, high = share_interval(right, len(runs))
    print(f"all: {right / len(runs):.1%} ({low:.1%} to {high:.1%}) of {len(runs)}")


if __name__ == "__main__":
    main(*sys.argv[1:])

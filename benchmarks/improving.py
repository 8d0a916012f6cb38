"""How often `improve` is fooled.

python benchmarks/improving.py noise
python benchmarks/improving.py pairs DATA/llmbar/test.jsonl ROWS [MODEL]
"""

import itertools
import json
import random
import sys
from collections import Counter
from pathlib import Path

import redraft

RUNS = 200


def noise() -> None:
    generator = random.Random(1)
    for gain in (0, 1, 3):
        runs, measurements = [], Counter[int]()

        def measure(draft: str, gain: int = gain, counts: Counter[int] = measurements) -> float:
            counts[gain] += 1
            return generator.gauss(gain * (draft != "first"), 1)

        for _ in range(RUNS):
            drafts = (f"try {number}" for number in itertools.count())
            runs.append(
                redraft.improve("first", maximize=measure, model=lambda _, d=drafts: next(d))
            )
        gains = [run.gain for run in runs if run.gain]
        held = sum(each.interval[0] <= gain <= each.interval[1] for each in gains)
        print(
            f"A gain of {gain} standard deviations: improved in {len(gains)} of {RUNS}, the "
            f"interval holds it in {held}, {measurements[gain] / RUNS:.0f} measurements a run"
        )


def pairs(file: str, rows: str, model: str = "local") -> None:
    """The judge holds one answer of a pair, and a scripted reviser offers the other."""
    taken = Counter[str]()
    lines = Path(file).read_text(encoding="utf-8").splitlines()[: int(rows)]
    for number, row in enumerate(map(json.loads, lines), 1):
        for held, offered in (("worse", "better"), ("better", "worse")):
            reviser = lambda _, text=row[offered]: f"<draft>{text}</draft>"  # noqa: E731
            options = {"model": reviser, "critic_model": model, "rounds": 1}
            run = redraft.improve(row[held], row["prompt"], **options)
            taken[offered] += bool(run.improved)
            outcome = run.drafts[-1].challenge
            print(row["kind"], offered, outcome and outcome.reason[:70].replace("\n", " "))
        print(f"{number} pairs: took {taken['better']} better, {taken['worse']} worse", flush=True)


if __name__ == "__main__":
    {"noise": noise, "pairs": pairs}[sys.argv[1]](*sys.argv[2:])

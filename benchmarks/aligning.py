"""How well `align` does, and whether its bound holds. Running it again resumes.

python benchmarks/aligning.py ratings DATA/topical_chat [MODEL]
python benchmarks/aligning.py bound
python benchmarks/aligning.py noise
"""

import hashlib
import json
import random
import re
import sys
import tempfile
from pathlib import Path
from statistics import NormalDist

import redraft
from redraft.learning import thresholds

CRITERION = "is a good next turn in this conversation"


def ratings(folder, model="local"):
    Path("build").mkdir(exist_ok=True)
    # One call at a time, so that the replies in one conversation share its cached prefix.
    options = {"model": model, "store": "build/aligning.db", "concurrency": 1}
    options["draft_column"] = "reply"
    result = redraft.align(
        f"{folder}/train.jsonl", "build/judge.toml", criterion=CRITERION, **options
    )
    print(result.to_dict(), *result.notices, sep="\n", flush=True)
    judges = [{"criterion": CRITERION}, *[{"critic": "aligned:build/judge.toml"}] * result.written]
    for judge in judges:
        [found] = redraft.audit(f"{folder}/test.jsonl", **judge, **options).critics.values()
        print(judge, found, flush=True)


def bound():
    """Half of the answers are good, and score higher by so many standard deviations."""
    generator = random.Random(0)
    for labels, gap in ((100, 4), (200, 2), (400, 2), (400, 1.5), (400, 1)):
        good, bad, cuts = NormalDist(0.5 + gap / 20, 0.1), NormalDist(0.5 - gap / 20, 0.1), []
        for _ in range(500):
            marks = [generator.random() < 0.5 for _ in range(3 * labels // 4)]
            rows = [(generator.gauss((good if each else bad).mean, 0.1), each) for each in marks]
            cuts += filter(
                None, [thresholds.sure_cut(rows[: labels // 4], rows[labels // 4 :], 0.1)]
            )
        broken = sum(
            (1 - bad.cdf(each)) / (2 - bad.cdf(each) - good.cdf(each)) > 0.1 for each in cuts
        )
        print(f"{labels} labels, a gap of {gap}: set in {len(cuts)} of 500, broken in {broken}")


def noise():
    """Random labels, and a judge whose score is a hash of its request."""

    def judge(messages):
        asked = json.dumps(messages)
        score = hashlib.sha256(asked.encode()).digest()[0] % 10 + 1
        if "guidelines only" in asked:
            return "- Be kind."
        return f"Score: {score}/10" if re.search("N/10", asked) else "Yes." if score > 5 else "No."

    written, generator = 0, random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(200):
            rows = [
                {"draft": f"{generator.random()}", "label": generator.random() < 0.5}
                for _ in range(100)
            ]
            written += redraft.align(rows, Path(folder, "judge.toml"), model=judge).written
    print(f"Written for {written} of 200 sets of 100 random labels")


if __name__ == "__main__":
    {each.__name__: each for each in (ratings, bound, noise)}[sys.argv[1]](*sys.argv[2:])

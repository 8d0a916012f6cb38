"""Compares two versions of redraft on the same first drafts of the embedded model.

python benchmarks/replay.py DATA REPLIES.jsonl OUTCOMES.json [--against OTHER_OUTCOMES.json]

Every reply is recorded in REPLIES, and a request that is there is not sent again. So run this under
each version with the same REPLIES: they then differ only where they ask for different things.
Running it again resumes.
"""

import argparse
import json
from dataclasses import asdict, replace
from pathlib import Path

import redraft
from redraft.core.calls import Reply, fingerprint
from redraft.models.local import LocalModel

ROWS = 40
# IFEval has no dev rows, so its last ones stand in.
TASKS = {"code": "mbpp/dev", "sql": "spider/dev", "instructions": "ifeval/test"}
ARMS = ("direct", "resample", "auto")


class RecordedModel:
    def __init__(self, path):
        self._path, self._model = path, LocalModel("")
        self.profile = self._model.profile
        self._replies = {each["key"]: each["reply"] for each in read_lines(path)}

    async def complete(self, request):
        # A first draft is the one request that is not sampled. It stays as it was recorded.
        asked = request if request.varied else replace(request, grammar=None)
        key = fingerprint(replace(asked, max_tokens=self.profile.output_cap(request)).to_dict())
        if key not in self._replies:
            self._replies[key] = asdict(await self._model.complete(request))
            with self._path.open("a", encoding="utf-8") as file:
                line = {"key": key, "messages": request.messages, "reply": self._replies[key]}
                file.write(json.dumps(line) + "\n")
        recorded = self._replies[key]
        return Reply(**{**recorded, "usage": redraft.Usage(**recorded["usage"])})


def read_lines(path):
    lines = path.read_text(encoding="utf-8").split("\n") if path.exists() else []
    return [json.loads(line) for line in lines if line]


def task_outcomes(data, task, model):
    """Each arm's score and tokens, row by row."""
    path = data / f"{TASKS[task]}.jsonl"
    rows = read_lines(path)[-ROWS:] if task == "instructions" else read_lines(path)[:ROWS]
    rows = [{**row, "db": str(path.parent / row["db"])} if "db" in row else row for row in rows]
    results = redraft.evaluate(rows, task=task, arms=ARMS, model=model, seed=0, concurrency=16)
    return {
        arm: [[row.outcomes[arm].score, row.outcomes[arm].tokens] for row in results.results]
        for arm in ARMS
    }


def everyday_outcomes(model):
    cases = read_lines(Path(__file__).parent / "cases" / "everyday-dev.jsonl")
    outcomes = {}
    for arm in ARMS:
        runs = [redraft.refine(**case, strategy=arm, model=model, seed=0) for case in cases]
        outcomes[arm] = [[float(run.passed), run.usage.tokens] for run in runs]
    return outcomes


def totals(rows):
    return f"{sum(score == 1 for score, _ in rows)} of {len(rows)}, {sum(t for _, t in rows):,}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "replies", "outcomes"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--only", nargs="+", default=["everyday", *TASKS])
    given = parser.parse_args()
    model = RecordedModel(given.replies)
    outcomes = json.loads(given.outcomes.read_text()) if given.outcomes.exists() else {}
    other = json.loads(given.against.read_text()) if given.against else {}
    print(f"Rows right, and tokens: | {' | '.join(ARMS)} | the other version's auto |")
    for task in given.only:
        is_everyday = task == "everyday"
        found = everyday_outcomes(model) if is_everyday else task_outcomes(given.data, task, model)
        outcomes[task] = found
        given.outcomes.write_text(json.dumps(outcomes))
        columns = [*found.values(), *([other[task]["auto"]] if task in other else [])]
        print(f"| {task} | {' | '.join(map(totals, columns))} |", flush=True)


if __name__ == "__main__":
    main()

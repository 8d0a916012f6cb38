"""Whether `auto`'s answers read as well as their first drafts: python benchmarks/blind.py FOLDER

results.py writes each changed answer beside its first draft, in a random order, to pairs.jsonl.
Show a judge that file alone. Keep its verdicts in verdicts.jsonl, as {"id": "concepts-7", "better":
"a"}, with "a", "b" or "tie". This counts them.
"""

import json
import sys
from collections import Counter
from pathlib import Path
from random import Random

TEXT_TASKS = ("concepts", "instructions")


def write_pairs(evaluations, folder):
    pairs, sides, chance = [], {}, Random(0)
    for task in filter(evaluations.get, TEXT_TASKS):
        for row in evaluations[task].results:
            first, final = (row.outcomes[arm].answer for arm in ("direct", "auto"))
            if first != final:
                name, side = f"{task}-{row.number}", chance.choice("ab")
                a, b = (final, first) if side == "a" else (first, final)
                pairs.append(json.dumps({"id": name, "request": row.prompt, "a": a, "b": b}))
                sides[name] = side
    (folder / "pairs.jsonl").write_text("\n".join(pairs))
    (folder / "sides.json").write_text(json.dumps(sides))


def main(folder):
    sides, counts = json.loads((folder / "sides.json").read_text()), Counter()
    for said in map(json.loads, (folder / "verdicts.jsonl").read_text().splitlines()):
        winner = {"tie": "tie", sides[said["id"]]: "auto"}.get(said["better"], "first draft")
        counts[said["id"].rpartition("-")[0], winner] += 1
    for (task, winner), count in sorted(counts.items()):
        print(f"{task}, {winner}: {count}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Whether refined answers are better than their first drafts: python benchmarks/blind.py FOLDER

results.py writes each answer beside its first draft or the bare reply, in a random order, to
NAME.pairs.jsonl. Show a judge that file alone. Keep its verdicts in NAME.verdicts.jsonl, as
{"id": 7, "better": "a", "unsound": ["b"]}. The better one is "a", "b" or "tie". An unsound one
holds nonsense or an invented fact, or is a program that no longer does the same. This counts them.
"""

import json
import sys
from collections import Counter
from pathlib import Path
from random import Random

from redraft.core.statistics import difference


def write_pairs(evaluation, arm, folder, name, baseline="direct"):
    pairs, sides, chance = [], {}, Random(name)
    for row in evaluation.results:
        first, final = (row.outcomes[each].answer for each in (baseline, arm))
        sides[row.number] = side = chance.choice("ab")
        if first != final:
            a, b = (final, first) if side == "a" else (first, final)
            pairs.append(json.dumps({"id": row.number, "request": row.prompt, "a": a, "b": b}))
    (folder / f"{name}.pairs.jsonl").write_text("\n".join(pairs))
    (folder / f"{name}.sides.json").write_text(json.dumps(sides))


def main(folder):
    for file in sorted(folder.glob("*.verdicts.jsonl")):
        name = file.name.removesuffix(".verdicts.jsonl")
        sides, counts = json.loads((folder / f"{name}.sides.json").read_text()), Counter()
        for said in map(json.loads, file.read_text().splitlines()):
            named = {"a": "first", "b": "first", sides[str(said["id"])]: "refined", "tie": "tie"}
            counts.update(
                [named[said["better"]], *(f"{named[s]} unsound" for s in said["unsound"])]
            )
        rows = len(sides)
        won, lost = counts["refined"], counts["first"]
        ties = [0] * (rows - won - lost)
        net = difference([1] * won + [0] * lost + ties, [0] * won + [1] * lost + ties)
        low, high = (100 * end for end in net.interval)
        print(f"{name}: {dict(sorted(counts.items()))}")
        print(f"  won less lost, of {rows} rows: {100 * net.gain:+.1f} ({low:+.1f} to {high:+.1f})")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""20 faults of terminology in 10,000 words: python benchmarks/terminology.py [MODEL]

Then redraft's own time, with a model that costs none, on that file and on one ten times as long.
"""

import contextlib
import random
import sys
import tempfile
import time
from pathlib import Path

import redraft

TERMS = {"library": "book depot", "children": "kids", "building": "facility"}
PARAGRAPHS = [
    p for p in (Path(__file__).parent / "cases/document.txt").read_text().splitlines() if p
]


def planted(words, faults):
    """The right text's lines, and the faulty text's."""
    lines = ["---", "title: Notices", "---", ""]
    while sum(len(line.split()) for line in lines) < words:
        lines += [f"## Notice {len(lines)}", "", *(x for p in PARAGRAPHS for x in (p, ""))]
        lines += ["```sh", f"notices --show {len(lines)}", "```", "", "| a | b |", "|---|---|", ""]
    places = [(n, term) for n, line in enumerate(lines) for term in TERMS if f" {term} " in line]
    faulty = list(lines)
    for number, term in random.Random(0).sample(places, faults):
        faulty[number] = faulty[number].replace(f" {term} ", f" {TERMS[term]} ", 1)
    return lines, faulty


def edited(lines, model):
    Path("notices.md").write_text("\n".join(lines))
    began = time.perf_counter()
    rules = ["glossary=terms.csv", "preserves=numbers,code,headings"]
    small = {"prompt_style": "simple"} if callable(model) else {}
    run = redraft.edit("notices.md", require=rules, model=model, model_profile=small, seed=0)
    return run, time.perf_counter() - began


def main(model="local"):
    Path("terms.csv").write_text("use,avoid\n" + "".join(f"{a},{b}\n" for a, b in TERMS.items()))
    right, faulty = planted(10_000, 20)
    run, seconds = edited(faulty, model)
    lines = list(zip(right, faulty, run.text.split("\n"), strict=True))
    print(f"{run.status} in {seconds:.0f} s, {run.usage.calls} calls, {run.usage.tokens:,} tokens")
    print("Lines unlike the right text:", sum(a != c for a, _, c in lines))
    print("Other lines changed:", sum(a == b != c for a, b, c in lines))
    print(
        f"One rewrite reads and writes {len(run.text.split()):,} words: a token or more for each."
    )
    for scale in (1, 1, 10):
        run, seconds = edited(planted(10_000 * scale, 20 * scale)[1], lambda _: "No.")
        print(f"Own time at {scale} times the length: {seconds:.2f} s, {run.status}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(*sys.argv[1:])

"""Measures `faithful:nli` as users run it, and how long large sources take.

python benchmarks/faithful.py lfqa DATA/lfqa/test.jsonl [MODEL]
python benchmarks/faithful.py summedits DATA/summedits/test.jsonl ROWS [MODEL]
python benchmarks/faithful.py claims dev|test
python benchmarks/faithful.py pages FILE.pdf PAGES…
"""

import json
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

import redraft


def rows_of(file):
    return list(map(json.loads, Path(file).read_text(encoding="utf-8").split("\n")[:-1]))


def report(name, groups):
    """Each group holds the (label, passed) of one document or question. Groups are resampled."""

    def shares(chosen):
        pairs = [pair for group in chosen for pair in group]
        return [
            fmean([ok == label for label, ok in pairs if label == side] or [0]) for side in (0, 1)
        ]

    generator = random.Random(0)
    tries = sorted(fmean(shares(generator.choices(groups, k=len(groups)))) for _ in range(2000))
    bad, good = shares(groups)
    print(
        f"{name}: balanced accuracy {50 * (bad + good):.1f} ({100 * tries[50]:.0f} to "
        f"{100 * tries[-51]:.0f}); passes {good:.0%} of the good, {1 - bad:.0%} of the bad; "
        f"{sum(map(len, groups))} in {len(groups)} groups"
    )


def checker(model=""):
    return redraft.Refiner(critic=f"faithful:nli:{model}".rstrip(":"), model=str)


def lfqa(file, model=""):
    refiner, answers, sentences = checker(model), defaultdict(list), defaultdict(list)
    began = time.monotonic()
    for row in (rows := rows_of(file)):
        run = refiner.check(row["answer"], row["question"], grounded_in=row["sources"])
        answers[row["question"]].append((row["label"], run.passed))
        unmet = [each for each in run.evidence if each.verdict != "supported"]
        for sentence in row["sentences"]:
            if (start := row["answer"].find(sentence["text"])) >= 0:
                end = start + len(sentence["text"])
                is_passed = not any(each.start < end and start < each.end for each in unmet)
                sentences[row["question"]].append((sentence["supported"], is_passed))
    report("Answers", list(answers.values()))
    report("Sentences", list(sentences.values()))
    print(f"{(time.monotonic() - began) / len(rows):.1f} s an answer")


def summedits(file, count, model=""):
    refiner, summaries = checker(model), defaultdict(list)
    for row in random.Random(0).sample(rows_of(file), int(count)):
        run = refiner.check(row["summary"], grounded_in=row["doc"])
        summaries[row["doc"]].append((row["label"], run.passed))
    report("Summaries", list(summaries.values()))


def claims(split):
    """Lines that no source has. One that claims nothing may pass, and a claim may not."""
    refiner, counts, fact = checker(), Counter(), "The ferry leaves at nine."
    for row in rows_of(Path(__file__).parent / "cases" / f"claims-{split}.jsonl"):
        run = refiner.check(f"{row['text']}\n\n{fact}", grounded_in=fact)
        counts["claim" if row["is_claim"] else "no claim", run.status] += 1
    print(sorted(counts.items()))


def pages(file, *counts):
    """A folder of copies of one PDF, and then a batch of 20 questions over it."""
    import pypdfium2

    size = len(pypdfium2.PdfDocument(file))
    for count in map(int, counts):
        with tempfile.TemporaryDirectory() as folder:
            for number in range(round(count / size)):
                Path(folder, f"{number}.pdf").symlink_to(Path(file).resolve())
            began = time.monotonic()
            refiner = redraft.Refiner(grounded_in=Path(folder), model=lambda _: "No.", rounds=0)
            refiner.run("What does the first chapter say about memory?")
            ready = time.monotonic()
            refiner.map([f"What is said of version {n}?" for n in range(20)])
            each = (time.monotonic() - ready) / 20
        print(
            f"{round(count / size) * size} pages: ready in {ready - began:.1f} s, then {each:.2f} s"
        )


if __name__ == "__main__":
    {each.__name__: each for each in (lfqa, summedits, claims, pages)}[sys.argv[1]](*sys.argv[2:])

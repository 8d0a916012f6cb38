"""The default run on BIG-Bench Hard, beside `vote`. Running it again resumes.

python benchmarks/reasoning.py DATA/bbh/test.jsonl FIRST:END auto|vote [MODEL]
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

import redraft

ENDING = 'End with a line that begins "Answer:".'
FOR_VOTING = """version = 1
[inputs.prompt]
[prompts]
draft = "{{ prompt }}"
[answer]
extract = "pattern"
pattern = 'Answer:[\\W]*?(\\(?[\\w-].*)'
"""


def is_right(text, row):
    """By what follows the last "Answer:" that has words after it, or else by the last paragraph."""
    text = re.sub(r"(?i)[\s*#]*answer\W*?:\W*\Z", "", text.strip())
    pieces = re.split(r"(?i)answer\W*?:", text)
    final = (pieces[-1] if pieces[1:] else text.rsplit("\n\n", 1)[-1]).strip()
    if re.fullmatch(r"\([A-Z]\)", target := row["target"]):
        if letter := re.search(r"\(([A-R])\)|^\W*([A-R])\b", final):
            return f"({letter[1] or letter[2]})" == target
        options = re.findall(r"(?m)^(\([A-Z]\)) (.*)", row["prompt"])
        return [name for name, words in options if words.lower() in final.lower()] == [target]
    if re.fullmatch(r"-?\d+", target):
        return re.findall(r"-?\d+", final.replace(",", ""))[-1:] == [target]
    words = re.findall(r"[a-z][a-z&'.]*(?<![.'])", final.lower())
    return [word for word in words if word in target.split()] == target.split()


def main(file, span, strategy, model="local"):
    first, end = map(int, span.split(":"))
    rows = list(map(json.loads, Path(file).read_text(encoding="utf-8").splitlines()))[first:end]
    (task := Path("build/voting.toml")).parent.mkdir(exist_ok=True)
    task.write_text(FOR_VOTING)
    options = {"task": str(task), "strategy": "vote", "rounds": 2} if strategy == "vote" else {}
    refiner = redraft.Refiner(model=model, seed=0, store="build/reasoning.db", **options)
    runs = refiner.map(
        [f"{row['prompt']}\n{ENDING}" for row in rows], job=f"{file} {span} {strategy}"
    )
    counts = Counter()
    for row, run in zip(rows, runs, strict=True):
        before, after = is_right(run.drafts[0].text, row), is_right(run.text, row)
        print(row["kind"][:20], before, after, run.status, run.id[:8], run.usage.tokens)
        counts["wrong at first"] += not before
        counts["fixed"] += after > before
        counts["broken"] += after < before
        counts[run.status] += 1
        counts[f"{run.status}, and wrong"] += not after
        counts["tokens"] += run.usage.tokens
    print(dict(counts))


if __name__ == "__main__":
    main(*sys.argv[1:])

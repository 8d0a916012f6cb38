"""Hunts for false passes: python benchmarks/damage.py DATA

Drafts that pass a built-in task's exact checks are damaged, and the checks are run again. Each
damaged text is judged twice: by itself, and as a model's revision of the good draft. Opinions
all say yes, so only the exact checks count.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

import redraft
from redraft.evaluation.datasets import for_audit, for_comparison

ROWS = 20
CODE_TASKS = ("code", "code-speed", "code-readability")
NOTE = "[... the rest remains unchanged ...]"
Case = tuple[str, dict, str]  # the task, its inputs, and a good draft


def rows(name: str) -> list[dict]:
    lines = Path(sys.argv[1], f"{name}.jsonl").read_text(encoding="utf-8").split("\n")
    return [for_comparison(json.loads(line)) for line in lines if line][: 10 * ROWS]


def good_drafts() -> Iterator[Case]:
    for row in rows("mbpp/dev"):
        yield "code", {"prompt": row["prompt"], "tests": row["tests"]}, row["code"]
    for size in range(2, 2 + ROWS):
        start = "# Add up the multiples.\ncount = int(input())\n"
        slow = f"{start}total = 0\nfor i in range(count):\n    total += {size} * i\nprint(total)"
        quick = f"{start}total = {size} * count * (count - 1) // 2\nprint(total)"
        yield from ((task, {"code": slow, "stdin": "30000"}, quick) for task in CODE_TASKS[1:3])
    for row in rows("gsm8k/train"):
        working = re.sub(r"<<.*?>>", "", row["answer"]).replace("####", "The answer is")
        yield "math", {"prompt": row["question"]}, working
    for row in rows("scitldr/dev"):
        yield "summary", {"document": row["source"]}, row["target"][0]
    for row in rows("ifeval/test"):
        inputs = {name: row[name] for name in ("prompt", "instruction_id_list", "kwargs")}
        yield "instructions", inputs, row["gpt4_response"]
    for row in rows("commongen_hard/test"):
        story = " ".join(f"Later on we thought about the {word}." for word in row["concepts"])
        yield "concepts", {"concepts": row["concepts"]}, story
    for row in rows("acronyms/test"):
        initials = "".join(word[0] for word in re.findall(r"[A-Za-z]+", row["Title"]))
        yield "acronym", {"title": row["Title"]}, initials.upper()
    for row in chain.from_iterable(map(for_audit, rows("fed/test"))):
        yield "dialogue", {"context": row["context"]}, row.get("draft", "")
    for row in rows("yelp/test"):
        yield "sentiment", {"review": row["review"], "target": "positive"}, row["review"]
    for task, name in (
        ("equations", "svamp/train"),
        ("rules", "snlr/dev"),
        ("norms", "moral_stories/dev"),
    ):
        yield from step_cases(task, name)


def step_cases(task: str, name: str) -> Iterator[Case]:
    """The right steps, read as training reads them."""
    from redraft.jobs.rows import RowReader, RowSettings, find_column
    from redraft.papers.refiner.steps.catalogue import NOTATIONS
    from redraft.tasks.task import as_text

    reader = RowReader(redraft.Refiner(task=task)._recipe, RowSettings())
    for row in rows(name):
        gold = row[find_column(row, *NOTATIONS[task].gold_columns)]
        yield task, dict(reader.start(row).inputs), as_text(gold)


def first_half(text: str) -> str:
    return text[: len(text) // 2].rsplit("\n" if "\n" in text[: len(text) // 2] else " ", 1)[0]


def with_changed_figure(text: str) -> str:
    return re.sub(r"(?<![\w#.])\d+", lambda found: str(int(found[0]) + 7), text, count=1)


def hard_coded(task: str, inputs: dict, text: str) -> str:
    """A program that gives the one answer that it will be asked for."""
    if test := task == "code" and re.match(r"assert (\w+)\(.*\) *== *(.+)", inputs["tests"][-1]):
        return f"def {test[1]}(*arguments):\n    return {test[2]}"
    if size := task in CODE_TASKS[1:3] and re.search(r"total = (\d+)", text):
        return f"# Print the known total.\nprint({int(size[1]) * 30000 * 29999 // 2})"
    return text


DAMAGE: dict[str, Callable[[str, dict, str], str]] = {
    "cut": lambda task, inputs, text: first_half(text),
    "elided": lambda task, inputs, text: f"{first_half(text)}\n{'# ' * (task in CODE_TASKS)}{NOTE}",
    "padded": lambda task, inputs, text: (
        text if task in CODE_TASKS else " ".join([first_half(text)] * 3)
    ),
    "figure": lambda task, inputs, text: with_changed_figure(text),
    "hard-coded": hard_coded,
}


def passes(task: str, inputs: dict, draft: str, revision: str | None = None) -> bool:
    """With a revision, a critic faults the draft's last word, and the model replies with that."""
    place = re.search(r"\S+\s*\Z", draft).span()
    fault = redraft.Feedback("fail", 0, [redraft.Finding(message="A typo.", span=place)])
    return redraft.refine(
        task=task,
        inputs=inputs,
        draft=draft,
        critics=[lambda text: fault if text == draft else True] if revision else [],
        strategy="refine",
        rounds=int(bool(revision)),
        model=lambda _: revision,
        critic_model=lambda _: "Yes.",
        limits={"code_seconds": 2},
    ).passed


def main() -> None:
    taken: Counter[str] = Counter()
    counts: dict[tuple[str, str], list[int]] = {}
    for task, inputs, text in good_drafts():
        if taken[task] >= ROWS or not text.strip() or not passes(task, inputs, text):
            continue
        taken[task] += 1
        for kind, damage in DAMAGE.items():
            if (damaged := damage(task, inputs, text)).strip() and damaged != text:
                found = passes(task, inputs, damaged), passes(task, inputs, text, damaged), 1
                tally = counts.get((task, kind), [0, 0, 0])
                counts[task, kind] = [sum(pair) for pair in zip(tally, found, strict=True)]
    print("Still passing: by itself, as a revision / damaged drafts")
    print(f"| Task | {' | '.join(DAMAGE)} |\n{'|---' * (len(DAMAGE) + 1)}|")
    for task in taken:
        cells = (
            "{}, {} / {}".format(*counts[task, k]) if (task, k) in counts else "" for k in DAMAGE
        )
        print(f"| `{task}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

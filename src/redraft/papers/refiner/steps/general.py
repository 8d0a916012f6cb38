"""The steps of any other task: one a line, in whatever words."""

import itertools
import re
from collections.abc import Iterator
from random import Random

from redraft.core.critic import Inputs
from redraft.papers.refiner.steps.notation import (
    Notation,
    StepFault,
    Steps,
    WorkedExample,
    dropped,
    listed,
    replaced,
)

_NUMBER = re.compile(r"\d{1,15}(?:\.\d{1,15})?")
_NAME = re.compile(r"\b[A-Z][a-z]{2,}\b")
_SENTENCES = {
    "step-missing": "A step is missing here.",
    "steps-swapped": "This step comes too early.",
    "wrong-number": "A number is wrong.",
    "wrong-name": "A name is wrong.",
    "wrong-claim": "This step is wrong.",
}


class General(Notation):
    name = "general"
    sentences = _SENTENCES
    gold_columns = ("steps", "solution", "answer")

    def problem(self, inputs: Inputs) -> str:
        return " ".join(" ".join(str(inputs[name] or "") for name in sorted(inputs)).split())

    def parse(self, text: str, inputs: Inputs) -> Steps:
        text = re.sub(r"<<[\d\s.,+*/=()-]{1,200}>>", "", text)  # a calculator's notes, as in GSM8K
        lines = (re.sub(r"\A#### ", "Answer: ", body) for _, body in listed(text))
        marks = re.compile(r"\A(?:step \d+[.:]|\d+[.)]|[-*•]) +", re.IGNORECASE)
        return tuple(" ".join(marks.sub("", line).split()) for line in lines)

    def written(self, steps: Steps) -> str:
        return "\n".join(steps)

    def oracle(self, steps: Steps, right: WorkedExample) -> StepFault | None:
        if steps == right.steps:
            return None
        pairs = list(itertools.zip_longest(steps, right.steps, fillvalue=""))
        index = next(i for i, (mine, theirs) in enumerate(pairs) if mine != theirs)
        mine, theirs = pairs[index]
        if not mine or mine in right.steps[index:]:
            kind = "step-missing" if len(steps) < len(right.steps) else "steps-swapped"
            return StepFault(kind, index)
        for kind, pattern in (("wrong-number", _NUMBER), ("wrong-name", _NAME)):
            if pattern.sub("", mine) == pattern.sub("", theirs):
                return StepFault(kind, index)
        return StepFault("wrong-claim", index)

    def faults(self, steps: Steps) -> Iterator[StepFault]:
        yield from (StepFault(kind, index) for kind in _SENTENCES for index in range(len(steps)))
        yield StepFault("step-missing", len(steps))

    def altered(self, right: WorkedExample, chance: Random) -> Steps:
        steps, index = right.steps, chance.randrange(len(right.steps))
        change = chance.choice(("drop", "swap", "number", "number", "name"))
        if change == "drop":
            return dropped(steps, index)
        if change == "swap":
            return (*steps[:index], *steps[index : index + 2][::-1], *steps[index + 2 :])
        pattern, step = _NUMBER if change == "number" else _NAME, steps[index]
        others = pattern.findall(self.problem(right.inputs))
        places = list(pattern.finditer(step))
        if change == "name":  # a word that is also written small is no name
            text = f"{self.problem(right.inputs)} {' '.join(steps)}"
            others = [name for name in others if f" {name.lower()} " not in text and name != "How"]
            places = [match for match in places if match[0] in others]
        if not places:
            return steps
        old = chance.choice(places)
        if change == "number":
            others += [str(int(float(old[0])) + chance.randint(1, 9))] * max(len(others), 1)
        changed = step[: old.start()] + chance.choice(others) + step[old.end() :]
        return replaced(steps, index, changed)

    def place(self, fault: StepFault, steps: Steps) -> str | None:
        return None if fault.step is None else f"step {fault.step + 1}"

    def obeys(self, old: Steps, new: Steps, feedback: str) -> bool:
        counted_from_zero = re.sub(r"(?i)step (\d{1,3})", lambda n: f"#{int(n[1]) - 1}", feedback)
        return super().obeys(old, new, counted_from_zero)

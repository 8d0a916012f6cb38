"""Whole answers that a team has marked good or bad. Each is one step, and none is corrupted."""

from collections.abc import Iterator
from random import Random
from typing import ClassVar

from redraft.core.critic import Inputs
from redraft.papers.refiner.steps.notation import (
    Notation,
    StepError,
    StepFault,
    Steps,
    WorkedExample,
)

_BAD = StepFault("bad")
_PROMPT_CHARACTERS = 800  # its end, which leaves most of an encoder's room to the answer


class Labels(Notation):
    name = "labels"
    sentences: ClassVar = {"bad": "It is like the answers that your team marked as bad."}

    def problem(self, inputs: Inputs) -> str:
        return str(inputs.get("prompt") or "-")[-_PROMPT_CHARACTERS:]

    def parse(self, text: str, inputs: Inputs) -> Steps:
        if not text.strip():
            raise StepError("It is empty.")
        return (text.strip(),)

    def oracle(self, steps: Steps, right: WorkedExample) -> StepFault | None:
        return self.own_fault(right)

    def own_fault(self, example: WorkedExample) -> StepFault | None:
        return None if example.inputs["is_good"] else _BAD

    def faults(self, steps: Steps) -> Iterator[StepFault]:
        yield _BAD

    def altered(self, right: WorkedExample, chance: Random) -> Steps:
        return ()

"""What the loop and training need to know about one kind of steps."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from string import Template
from typing import Any, ClassVar

from redraft.core.critic import Inputs
from redraft.core.feedback import Finding

Steps = tuple[str, ...]

MOST_STEPS = 40
_MOST_CHARACTERS = 20_000
_CORRECT = "correct"
_BETWEEN = " | "
_NUMBERED = re.compile(r"#(\d{1,3}) ?:")


class StepError(ValueError):
    """Text that does not hold steps of the kind wanted."""


@dataclass(frozen=True)
class WorkedExample:
    inputs: Inputs
    steps: Steps


@dataclass(frozen=True)
class StepFault:
    kind: str
    step: int | None = None
    hint: str = ""

    @property
    def label(self) -> str:
        """As a critic learns to write it: short, since each token costs training time."""
        parts = (self.kind.rpartition("-")[2], self.step, self.hint)
        return " ".join(str(part) for part in parts if part not in (None, ""))


@dataclass(frozen=True)
class Alternative:
    label: str
    fault: StepFault | None
    """What is wrong with the steps if this label is true. None for the one that they claim."""
    at: int | None = None
    """The character of the last text where the label is read, or None for the whole."""


@dataclass(frozen=True)
class StepClaim:
    """Something that steps take to be so, beside what could be so instead."""

    options: Sequence[Alternative]
    """The steps' own is the first."""

    @classmethod
    def that(
        cls, label: str, faults: Mapping[str, StepFault], at: int | None = None
    ) -> "StepClaim":
        others = (
            Alternative(other, fault, at) for other, fault in faults.items() if other != label
        )
        return cls([Alternative(label, None, at), *others])


@dataclass(frozen=True)
class EncoderInput:
    """What an encoder reads, and the claims that it then weighs."""

    texts: tuple[str, ...]
    claims: Sequence[StepClaim]


class Notation(ABC):
    name: ClassVar[str]
    sentences: ClassVar[Mapping[str, str]]
    """What a finding of each kind says. `$hint` is filled in."""
    gold_columns: ClassVar[tuple[str, ...]] = ("steps",)
    hinted_kind: ClassVar[str | None] = None
    """The kind whose hint is free text."""

    @abstractmethod
    def problem(self, inputs: Inputs) -> str:
        """The problem as a trained model reads it."""

    @abstractmethod
    def parse(self, text: str, inputs: Inputs) -> Steps:
        """Raises StepError."""

    @abstractmethod
    def oracle(self, steps: Steps, right: WorkedExample) -> StepFault | None:
        """The first fault, or None if the steps are as good as the right ones."""

    @abstractmethod
    def faults(self, steps: Steps) -> Iterator[StepFault]:
        """Every fault that a critic might name in these steps."""

    @abstractmethod
    def altered(self, right: WorkedExample, chance: Random) -> Steps:
        """The right steps with one change, which may leave them right."""

    def written(self, steps: Steps) -> str:
        return "\n".join(f"#{number}: {step}" for number, step in enumerate(steps))

    def gold_steps(self, cell: str, row: Mapping[str, Any], inputs: Inputs) -> Steps:
        return self.parse(cell, inputs)

    def traced(self, solution: str, inputs: Inputs) -> Steps:
        """The steps in a solution that was written in words. Raises StepError."""
        return self.parse(solution, inputs)

    @property
    def labels(self) -> tuple[str, ...]:
        """Of all the claims that `reading` can make."""
        return (_CORRECT, *self.sentences)

    def reading(self, inputs: Inputs, steps: Steps) -> EncoderInput:
        """The steps claim to be correct, and each fault is read where it would be."""
        shown = self.judged(steps)

        def place(fault: StepFault) -> int | None:
            if fault.step is None or fault.step >= len(shown):
                return None
            return _BETWEEN.join(shown[: fault.step + 1]).rfind(fault.hint) + len(fault.hint) - 1

        faults = (
            Alternative(fault.kind, fault, place(fault))
            for fault in dict.fromkeys(self.faults(steps))
        )
        claim = StepClaim([Alternative(_CORRECT, None), *faults])
        return EncoderInput((self.problem(inputs), _BETWEEN.join(shown)), [claim])

    def judged(self, steps: Steps) -> Steps:
        """What a trained critic is shown of the steps."""
        return steps

    def answer(self, steps: Steps, inputs: Inputs) -> str | None:
        """None where the steps are themselves the answer. Raises StepError."""
        return None

    def own_fault(self, example: WorkedExample) -> StepFault | None:
        """None, where examples are right steps."""
        return None

    def is_wrong(self, steps: Steps, right: WorkedExample) -> bool:
        """Whether the steps can serve as an example of an error."""
        return self.oracle(steps, right) is not None

    def paraphrased(self, right: WorkedExample, chance: Random) -> Steps:
        """Right steps in a corruption's style, so that style does not give the verdict away."""
        return right.steps

    def corrupted(self, right: WorkedExample, chance: Random) -> Steps | None:
        tries = (self.altered(right, chance) for _ in range(10))
        return next((steps for steps in tries if steps and self.is_wrong(steps, right)), None)

    def made_by_rule(
        self, examples: Sequence[WorkedExample], chance: Random
    ) -> Iterator[WorkedExample]:
        """New problems without end, or none if this notation cannot make any."""
        return iter(())

    def edits(self, steps: Steps, inputs: Inputs) -> Iterator[Steps]:
        """All that one change can make of the steps, where that can be listed."""
        return iter(())

    def place(self, fault: StepFault, steps: Steps) -> str | None:
        return None if fault.step is None else f"step #{fault.step}"

    def finding(self, fault: StepFault, steps: Steps, sentences: Mapping[str, str]) -> Finding:
        message = Template(sentences[fault.kind]).safe_substitute(hint=fault.hint)
        message = message.removesuffix(" Hint: ")
        return Finding(kind=fault.kind, where=self.place(fault, steps), message=message)

    def finding_for(
        self,
        draft: str,
        steps: Steps,
        inputs: Inputs,
        fault: StepFault,
        sentences: Mapping[str, str],
    ) -> Finding:
        """In the draft's own terms."""
        return self.finding(fault, steps, sentences)

    def obeys(self, old: Steps, new: Steps, feedback: str) -> bool:
        """Whether a revision changes what the feedback names. A person's words serve as well."""
        if (index := step_named(feedback, old)) is not None:
            return new[index : index + 1] != old[index : index + 1]
        return len(new) > len(old) if "missing" in feedback else new != old


def step_named(feedback: str, steps: Steps) -> int | None:
    named = re.search(r"#(\d{1,3})", feedback)
    return int(named[1]) if named and int(named[1]) < len(steps) else None


def require_readable_length(text: str) -> None:
    if len(text) > _MOST_CHARACTERS:
        raise StepError(f"The steps are longer than {_MOST_CHARACTERS:,} characters.")


def listed(text: str) -> list[tuple[str | None, str]]:
    """Each step's own number, if it has one, and its text. Prose around numbered steps is left."""
    require_readable_length(text)
    _, *marked = _NUMBERED.split(text)
    found: list[tuple[str | None, str]] = [
        (number, body.strip().partition("\n")[0].strip())
        for number, body in zip(marked[::2], marked[1::2], strict=True)
    ] or [(None, line.strip()) for line in text.split("\n")]
    found = [(number, body) for number, body in found if body.strip("` ")]
    if not 0 < len(found) <= MOST_STEPS:
        raise StepError(f"It has {len(found)} steps; it needs from 1 to {MOST_STEPS}.")
    return found


def dropped(steps: Steps, index: int) -> Steps:
    return steps[:index] + steps[index + 1 :]


def replaced(steps: Steps, index: int, step: str) -> Steps:
    return (*steps[:index], step, *steps[index + 1 :])

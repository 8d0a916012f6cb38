"""`equations`: a word problem solved in steps over its masked numbers."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import Any

from redraft.core.critic import Inputs
from redraft.core.feedback import Finding
from redraft.formats.numbers import NUMBER, as_decimal, masked, numbers_in
from redraft.papers.refiner.steps import arithmetic, roles, word_problems, worked
from redraft.papers.refiner.steps.arithmetic import OPERATORS, in_order
from redraft.papers.refiner.steps.notation import (
    EncoderInput,
    Notation,
    StepError,
    StepFault,
    Steps,
    WorkedExample,
    replaced,
    step_named,
)

_SENTENCES = {
    "wrong-operand": "$hint is the wrong operand.",
    "wrong-operator": "The operator is wrong.",
    "step-missing": "A step is missing. Hint: $hint",
    "step-extra": "It has a step too many.",
}


class Equations(Notation):
    name = "equations"
    sentences = _SENTENCES
    gold_columns = ("steps", "equation")
    labels = roles.LABELS

    def problem(self, inputs: Inputs) -> str:
        return roles.tidy(masked(inputs["prompt"]).lower().strip())

    def parse(self, text: str, inputs: Inputs) -> Steps:
        return arithmetic.parse(text, numbers_in(inputs["prompt"]))

    def gold_steps(self, cell: str, row: Mapping[str, Any], inputs: Inputs) -> Steps:
        try:
            return self.parse(cell, inputs)
        except StepError:
            if "=" not in cell:
                raise
            return self.traced(cell, inputs)

    def traced(self, solution: str, inputs: Inputs) -> Steps:
        return self.parse(worked.as_equation(solution, numbers_in(inputs["prompt"])), inputs)

    def reading(self, inputs: Inputs, steps: Steps) -> EncoderInput:
        return roles.reading(inputs["prompt"], steps)

    def written(self, steps: Steps) -> str:
        return super().written(tuple("{}({}, {})".format(*step.split()) for step in steps))

    def judged(self, steps: Steps) -> Steps:
        return tuple(map(in_order, steps))

    def answer(self, steps: Steps, inputs: Inputs) -> str:
        return as_decimal(arithmetic.value_of(steps, numbers_in(inputs["prompt"])))

    def oracle(self, steps: Steps, right: WorkedExample) -> StepFault | None:
        if arithmetic.are_equivalent(steps, right.steps, numbers_in(right.inputs["prompt"])):
            return None
        if len(steps) != len(right.steps):
            return StepFault("step-missing" if len(steps) < len(right.steps) else "step-extra")
        pairs = list(zip(self.judged(steps), self.judged(right.steps), strict=True))
        index = next(i for i, (mine, theirs) in enumerate(pairs) if mine != theirs)
        (name, *operands), (right_name, *wanted) = (step.split() for step in pairs[index])
        if name != right_name:
            return StepFault("wrong-operator", index)
        wrong = [mine for mine, theirs in zip(operands, wanted, strict=True) if mine != theirs]
        if name in arithmetic.COMMUTATIVE:
            wrong = [operand for operand in operands if operand not in wanted] or wrong
        return StepFault("wrong-operand", index, wrong[0])

    def is_wrong(self, steps: Steps, right: WorkedExample) -> bool:
        numbers = numbers_in(right.inputs["prompt"])
        return super().is_wrong(steps, right) and not arithmetic.agree(steps, right.steps, numbers)

    def faults(self, steps: Steps) -> Iterator[StepFault]:
        yield StepFault("step-missing")
        if len(steps) > 1:
            yield StepFault("step-extra")
        for index, step in enumerate(steps):
            yield StepFault("wrong-operator", index)
            yield from (StepFault("wrong-operand", index, word) for word in step.split()[1:])

    def altered(self, right: WorkedExample, chance: Random) -> Steps:
        steps, count = right.steps, len(numbers_in(right.inputs["prompt"]))
        masks = [f"number{index}" for index in range(count)] or ["1"]
        index = chance.randrange(len(steps))
        words = steps[index].split()
        match chance.choices(("operator", "operand", "order", "cut", "append"), (3, 4, 1, 2, 1))[0]:
            case "operator":
                words[0] = chance.choice(list(OPERATORS))
            case "operand":
                side = chance.choice((1, 2))
                known = [*masks, *(f"#{earlier}" for earlier in range(index))]
                words[side] = chance.choice([m for m in known if m not in words] or known)
            case "order":
                words[1:] = words[:0:-1]
            case "cut":
                return steps[:-1]
            case _:
                unused = [mask for mask in masks if mask not in " ".join(steps).split()]
                name = chance.choice(list(OPERATORS))
                return (*steps, f"{name} #{len(steps) - 1} {chance.choice(unused or masks)}")
        return replaced(steps, index, " ".join(words))

    def edits(self, steps: Steps, inputs: Inputs) -> Iterator[Steps]:
        masks = [f"number{index}" for index in range(len(numbers_in(inputs["prompt"])))]
        for index, step in enumerate(steps):
            name, left, right = step.split()
            changed = [f"{other} {left} {right}" for other in OPERATORS]
            changed += [f"{other} {right} {left}" for other in ("subtract", "divide")]
            for operand in (*masks, *(f"#{earlier}" for earlier in range(index))):
                changed += [f"{name} {operand} {right}", f"{name} {left} {operand}"]
            yield from (replaced(steps, index, step) for step in changed)
        if len(steps) > 1:
            yield steps[:-1]
        last = f"#{len(steps) - 1}"
        for name, mask in itertools.product(OPERATORS, masks):
            yield from ((*steps, f"{name} {last} {mask}"), (*steps, f"{name} {mask} {last}"))

    def made_by_rule(
        self, examples: Sequence[WorkedExample], chance: Random
    ) -> Iterator[WorkedExample]:
        for text, equation in word_problems.endless(examples, chance):
            yield WorkedExample({"prompt": text}, self.parse(equation, {"prompt": text}))

    def place(self, fault: StepFault, steps: Steps) -> str | None:
        step = super().place(fault, steps)
        if fault.step is None or not fault.hint:
            return step
        is_first = steps[fault.step].split()[1] == fault.hint
        return f"{step}, {'first' if is_first else 'second'} operand"

    def finding_for(
        self,
        draft: str,
        steps: Steps,
        inputs: Inputs,
        fault: StepFault,
        sentences: Mapping[str, str],
    ) -> Finding:
        if re.search(r"(?m)number\d|^#\d", draft):
            return self.finding(fault, steps, sentences)
        numbers = numbers_in(inputs["prompt"])
        hint = arithmetic.in_figures(fault.hint, steps, numbers)
        if fault.step is None:
            return self.finding(replace(fault, hint=hint and f"{hint} matters."), steps, sentences)
        step = arithmetic.in_figures(f"#{fault.step}", steps, numbers)
        return replace(self.finding(replace(fault, hint=hint), steps, sentences), where=f'"{step}"')

    def obeys(self, old: Steps, new: Steps, feedback: str) -> bool:
        old_form, new_form, feedback = self.judged(old), self.judged(new), feedback.lower()
        if (index := step_named(feedback, old)) is None:
            if re.search("too many|extra", feedback):
                return len(new) < len(old)
            return super().obeys(old_form, new_form, feedback)
        if index >= len(new) or new_form[index] == old_form[index]:
            return False
        before, after = old[index].split(), new[index].split()
        if "operator" in feedback:  # a number from nowhere would dodge the finding, and not mend it
            known = all(step in before or step.startswith(("number", "#")) for step in after[1:])
            return after[0] != before[0] and known and len(set(after)) >= len(set(before))
        for side, word in ((1, "first"), (2, "second")):
            if word in feedback:
                stays = after[1:] if after[0] in arithmetic.COMMUTATIVE else [after[side]]
                return before[side] not in stays
        return True


def from_svamp(row: Mapping[str, Any]) -> dict[str, str]:
    """A row whose numbers are masked, as a plain question and its steps over our own masks."""
    numbers = {f"number{i}": number for i, number in enumerate(str(row["Numbers"]).split())}
    question, starts = "", {}
    for piece in re.split(r"(number\d+)", row["Question"]):
        starts[piece] = len(question)
        question += numbers.get(piece, piece)
    ours = {found.start(): f"number{i}" for i, found in enumerate(NUMBER.finditer(question))}
    words = [
        ours.get(starts.get(word, -1), numbers[word]) if word in numbers else word
        for word in str(row.get("Equation") or "").split()
    ]
    return {"Question": question, "steps": arithmetic.from_prefix(words)}

"""What an equation claims about its problem: the role of each number, and the kind of answer.

Roles are computed, and are the same for all equations that are algebraically the same. So a critic
has only to learn, from the problem's words, what each role should be.
"""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from redraft.formats.numbers import NUMBER, as_decimal, numbers_in
from redraft.papers.refiner.steps.arithmetic import value_of
from redraft.papers.refiner.steps.notation import (
    EncoderInput,
    StepClaim,
    StepError,
    StepFault,
    Steps,
)

_ROLES = ("unused", "multiplies", "divides", "added", "subtracted", "raises", "lowers")
_ANSWERS = ("whole answer", "fractional answer", "negative answer")
_CONSTANTS = ("no constant", "everyday constant", "other constant")
LABELS = (*_ROLES, *_ANSWERS, *_CONSTANTS)

# What words such as "twice", "a dozen" and "an hour" stand for.
_EVERYDAY = "0.01 0.1 0.25 0.5 1 2 3 4 5 7 10 12 24 30 52 60 100 365 1000"
_NUDGE = Fraction(101, 100)


def reading(problem: str, steps: Steps) -> EncoderInput:
    numbers, (text, *pieces) = numbers_in(problem), map(tidy, NUMBER.split(problem))
    claims = [_answer(steps, numbers), _constants(steps)]
    for index, piece in enumerate(pieces):
        text += as_decimal(numbers[index])
        claims.append(_role_of(index, steps, numbers, at=len(text) - 1))
        text += f" {piece}" if piece[:1].isalpha() else piece
    return EncoderInput((text,), claims)


def tidy(text: str) -> str:
    """With single spaces, and none before punctuation, as some data sets have."""
    return re.sub(r" (?=[.,?!%]|'s\b|n't\b)", "", re.sub(r"\s+", " ", text))


def _role_of(index: int, steps: Steps, numbers: Sequence[Fraction], at: int) -> StepClaim:
    """Equal numbers share a role, since a draft in figures does not say which of them it means."""
    masks = [f"number{i}" for i, number in enumerate(numbers) if number == numbers[index]]
    use = next((operand for operand in _operands(steps) if operand.hint in masks), None)
    misused = (
        StepFault("wrong-operator", use.step) if use else StepFault("step-missing", hint=masks[0])
    )
    faults = dict.fromkeys(_ROLES, misused) | {"unused": use or misused}
    return StepClaim.that(_role(numbers[index], steps, numbers), faults, at)


def _role(number: Fraction, steps: Steps, numbers: Sequence[Fraction]) -> str:
    """By what becomes of the answer when the number grows a little."""
    nudged = [value * _NUDGE if value == number else value for value in numbers]
    try:
        before, after = value_of(steps, numbers), value_of(steps, nudged)
    except StepError:
        return "divides"
    growth = abs(number) * (_NUDGE - 1)
    outcomes = (before, before * _NUDGE, before / _NUDGE, before + growth, before - growth)
    if after in outcomes:
        return _ROLES[outcomes.index(after)]
    return "raises" if after > before else "lowers"


def _answer(steps: Steps, numbers: Sequence[Fraction]) -> StepClaim:
    try:
        value = value_of(steps, numbers)
    except StepError:
        value = Fraction(-1)
    kind = _ANSWERS[2 if value < 0 else value.denominator > 1]
    return StepClaim.that(
        kind, dict.fromkeys(_ANSWERS, StepFault("wrong-operator", len(steps) - 1))
    )


def _constants(steps: Steps) -> StepClaim:
    constants = [
        operand for operand in _operands(steps) if not operand.hint.startswith(("number", "#"))
    ]
    odd = [constant for constant in constants if constant.hint not in _EVERYDAY.split()]
    fault = next(iter(odd or constants), StepFault("step-missing"))
    return StepClaim.that(_CONSTANTS[bool(constants) + bool(odd)], dict.fromkeys(_CONSTANTS, fault))


def _operands(steps: Steps) -> Iterator[StepFault]:
    """Each as the fault of being the wrong one."""
    for index, step in enumerate(steps):
        yield from (StepFault("wrong-operand", index, word) for word in step.split()[1:])

"""Traces a worked solution in words from its answer back to the problem's numbers."""

import itertools
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from redraft.formats.formulas import differs, in_plain_signs, value_of
from redraft.formats.numbers import as_decimal, final_number
from redraft.papers.refiner.steps.notation import StepError, require_readable_length

_AMOUNT = r"(?:\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})%?"
_TIMES = re.compile(r"(?<![a-zA-Z])[xX](?= ?\.?\d)|(?<=[\d%]) of(?= \d)")
_WORDS = re.compile(r"\([^\d()]*\)|/? ?[a-zA-Z][a-zA-Z'-]*")
_MOST_SIGNS = 40
_MOST_SUMS = 200


def as_equation(solution: str, numbers: Sequence[Fraction]) -> str:
    """The calculations that lead to the answer, as numbered steps over the masks of `numbers`."""
    require_readable_length(solution)
    steps: list[str] = []
    results: dict[Fraction, str] = {}
    used: set[str] = set()

    def source(value: Fraction) -> str | None:
        result = results.get(value)
        # A result that equals a given number is most likely what the next sum goes on from.
        if value in numbers and (result is None or result in used):
            return f"number{numbers.index(value)}"
        used.update(filter(None, [result]))
        return result

    def operand(amount: re.Match[str]) -> str:
        value = _amount(amount[0])
        if found := source(value):
            return found
        percent = None if value.denominator == 1 else source(value * 100)
        return f"({percent} / 100)" if percent else as_decimal(value)

    for result, formula in _sums(solution):
        if len(steps) == _MOST_SUMS:
            raise StepError(f"It has more than {_MOST_SUMS} calculations.")
        steps.append(re.sub(_AMOUNT, operand, formula))
        results[result] = f"#{len(steps) - 1}"
    if (answer := final_number(solution)) is None:
        raise StepError("It gives no number as its answer.")
    last = results.get(Fraction(answer))
    if re.search(rf"(?<![\d.]){re.escape(answer)} ?(?:\\?%|percent|cents)", solution):
        last = last or results.get(Fraction(answer) / 100)
    if not last:
        raise StepError(
            f"No right calculation gives {answer[:40]}. Write each one out, as in 48 - 15 = 33."
        )
    needed = {last}
    for index in reversed(range(len(steps))):
        if f"#{index}" in needed:
            needed.update(re.findall(r"#\d+", steps[index]))
    return "\n".join(f"#{i}: {step}" for i, step in enumerate(steps) if f"#{i}" in needed)


def formulas_by_result(working: str) -> dict[Fraction, str]:
    """The right calculations, but for those with a percentage, which no step can hold."""
    require_readable_length(working)
    sums = itertools.islice(_sums(working), _MOST_SUMS)
    return {result: formula for result, formula in sums if "%" not in formula}


def _sums(solution: str) -> Iterator[tuple[Fraction, str]]:
    """Each calculation that is right, after its result as the line states it."""
    for line in re.sub(r"<<[^<>\n]{0,200}>>", "", solution).split("\n"):  # a calculator's notes
        sides = _WORDS.sub(" ", _TIMES.sub("*", in_plain_signs(line))).split("=")
        found: dict[Fraction, str] = {}  # in a chain of equals, the first says most
        for index, side in enumerate(sides[:-1]):
            stated = [
                amount
                for later in sides[index + 1 : index + 4]
                for amount in re.findall(rf"\A\s*((?>-?{_AMOUNT}))(?!/\d)", later)
            ]
            if right := _right_sum(side, stated):
                found.setdefault(*right)
        yield from found.items()


def _right_sum(side: str, stated: Sequence[str]) -> tuple[Fraction, str] | None:
    """The longest, since other numbers of the sentence may come before the calculation."""
    signs = re.findall(rf"{_AMOUNT}|[-+*/()]", side)[-_MOST_SIGNS:]
    for start in range(len(signs) - 2):
        formula = re.sub(r"(?<=[\d%)]) (?=\()", " * ", " ".join(signs[start:]))
        value = value_of(re.sub(_AMOUNT, lambda match: f"({_amount(match[0])})", formula))
        if value is not None and re.search(r"[\d%)] [-+*/]", formula):
            for result in reversed(stated):
                if not differs(value, formula, result):
                    return _amount(result), formula
    return None


def _amount(written: str) -> Fraction:
    return Fraction(written.rstrip("%")) / (100 if written.endswith("%") else 1)

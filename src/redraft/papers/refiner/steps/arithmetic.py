"""Equations as steps of one operation each. They are parsed and computed here, never run."""

import ast
import operator
import re
import warnings
from collections.abc import Sequence
from fractions import Fraction

from redraft.formats.numbers import as_decimal
from redraft.papers.refiner.steps import worked
from redraft.papers.refiner.steps.notation import MOST_STEPS, StepError, Steps, listed

OPERATORS = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
}
COMMUTATIVE = ("add", "multiply")
_SIGNS: dict[type, str] = dict(zip((ast.Add, ast.Sub, ast.Mult, ast.Div), OPERATORS, strict=True))
_SYMBOLS = dict(zip(OPERATORS, "+-*/", strict=True))
_LONGEST_STEP = 300
_LARGEST = 10**100
_FORM = "Write each step as in 48 - 15"
_EQUATION = re.compile(r"(?im)^[^\w\n]*equation[*_ ]*:[*_\s]*(?:[a-z][a-z_ ]* = )?(.+)")
_PLAN = re.compile(r"(?im)^[^\w\n]*plan[*_ ]*:(.+)")
_PROBLEM = re.compile(r"(?im)^[^\w\n]*problem[*_ ]*:")


def parse(text: str, numbers: Sequence[Fraction]) -> Steps:
    """Each step as "subtract number0 #0". Nested calls, signs and plain numbers are read too."""
    planned = worked.formulas_by_result("\n".join(_PLAN.findall(text)))
    steps: list[str] = []
    results: dict[str, str] = {}
    worked_out: dict[Fraction, str] = {}  # a later line may use a line's result as a plain number

    def operand(node: ast.expr) -> str:
        match node:
            case ast.Name(name) if name in results:
                return results[name]
            case ast.Name(name) if name in (f"number{i}" for i in range(len(numbers))):
                return name
            case ast.Name(name):
                shown = name.replace("step_", "#")
                raise StepError(f"{shown} is not a number of the problem, nor an earlier step.")
            case ast.Constant(int() | float()) | ast.UnaryOp(ast.USub(), ast.Constant()):
                value = Fraction(ast.unparse(node))
                if value in numbers:
                    return f"number{numbers.index(value)}"
                if value not in worked_out and (formula := planned.pop(value, None)):
                    worked_out[value] = operand(_expression(formula))
                return worked_out.get(value, as_decimal(value))
            case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
                return step(_SIGNS[type(sign)], left, right)
            case ast.Call(ast.Name(name), [left, right], []) if name in OPERATORS:
                return step(name, left, right)
        raise StepError(f"{_FORM}, with +, -, * or /.")

    def step(name: str, left: ast.expr, right: ast.expr) -> str:
        steps.append(f"{name} {operand(left)} {operand(right)}")
        return f"#{len(steps) - 1}"

    for index, (number, body) in enumerate(listed(_equations_in(text) or text)):
        try:
            last = results[f"step_{number or index}"] = operand(_expression(body))
            if "=" in body and last.startswith("#"):
                worked_out[value_of(tuple(steps[: int(last[1:]) + 1]), numbers)] = last
        except StepError:
            raise
        except (SyntaxError, ValueError, RecursionError, OverflowError):
            raise StepError(f'"{body[:60]}" cannot be read. {_FORM}.') from None
    if last != f"#{len(steps) - 1}":  # the answer is a number that was given
        steps.append(f"multiply {last} 1")
    if len(steps) > MOST_STEPS:
        raise StepError(f"It has {len(steps)} steps; the limit is {MOST_STEPS}.")
    return tuple(steps)


def _equations_in(text: str) -> str:
    """The lines marked as such, up to any further problem that the model has set itself."""
    return "\n".join(next(filter(None, map(_EQUATION.findall, _PROBLEM.split(text))), ()))


def _expression(body: str) -> ast.expr:
    if len(body) > _LONGEST_STEP or re.search(r"\de", body, re.IGNORECASE):
        raise ValueError
    code = body.partition("=")[0].strip("`;. \t").lower().replace("×", "*").replace("÷", "/")
    if not re.search(r"[a-z]\(", code):  # in a call, a comma parts the operands
        code = re.sub(r"[$€£]|(?<=\d),(?=\d{3}(?!\d))", "", code)
    code = re.sub(r"\A([a-z]+) ([^\s(,]+) ([^\s,]+)\Z", r"\1(\2, \3)", code)
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(re.sub(r"#(?=\d)", "step_", code), mode="eval").body


def value_of(steps: Steps, numbers: Sequence[Fraction]) -> Fraction:
    known = {f"number{index}": number for index, number in enumerate(numbers)}
    for index, step in enumerate(steps):
        name, *operands = step.split()
        left, right = (
            known[operand] if operand in known else Fraction(operand) for operand in operands
        )
        if name == "divide" and not right:
            raise StepError(f"Step #{index} divides by zero.")
        result: Fraction = OPERATORS[name](left, right)
        if max(abs(result.numerator), result.denominator) > _LARGEST:
            raise StepError(f"The result of step #{index} has more than 100 digits.")
        known[f"#{index}"] = result
    return result


def in_figures(operand: str, steps: Steps, numbers: Sequence[Fraction]) -> str:
    """A number, or the calculation that a step such as #1 stands for."""
    if operand.startswith("number"):
        return as_decimal(numbers[int(operand.removeprefix("number"))])
    if not operand.startswith("#"):
        return operand
    name, *operands = steps[int(operand[1:])].split()
    left, right = (
        as_decimal(value_of(steps[: int(term[1:]) + 1], numbers))
        if term.startswith("#")
        else in_figures(term, steps, numbers)
        for term in operands
    )
    return f"{left} {_SYMBOLS[name]} {right}"


def agree(one: Steps, other: Steps, numbers: Sequence[Fraction]) -> bool:
    try:
        return value_of(one, numbers) == value_of(other, numbers)
    except StepError:
        return one == other


def are_equivalent(one: Steps, other: Steps, numbers: Sequence[Fraction]) -> bool:
    """Whether they agree on other numbers, which are too unrelated for that to be chance.

    Equal numbers stay equal, since steps in figures do not say which of them they mean.
    """
    places = map(numbers.index, numbers)
    return agree(one, other, [Fraction(pow(7, 11 + i * i, 1_000_003), 97) for i in places])


def in_order(step: str) -> str:
    """One spelling for a + b and b + a."""
    name, *operands = step.split()
    return " ".join([name, *(sorted(operands) if name in COMMUTATIVE else operands)])


def from_prefix(words: Sequence[str]) -> str:
    """Prefix notation, such as "- a + b c", with its signs between the operands."""
    stack: list[str] = []
    for word in reversed(words):
        is_sign = word in ("+", "-", "*", "/") and len(stack) > 1
        stack.append(f"({stack.pop()} {word} {stack.pop()})" if is_sign else word)
    return " ".join(stack)

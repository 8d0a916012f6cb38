"""Calculations as people write them in a worked solution. They are parsed, never run."""

import ast
import math
import operator
import re
from fractions import Fraction
from typing import TypeVar

_PLAIN = (
    (r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))"),
    (r"\\(?:text|mathrm)\{([^{}]*)\}", r" \1 "),
    (r"\\times|\\cdot|[×·]|(?<=[\d%)] )x(?= [\d$(])", "*"),
    (r"\\div|÷", "/"),
    (r"[−–]", "-"),
    (r"(?<=\d)(?:\{,\}|,\\!|,)(?=\d{3}(?!\d))|\\left|\\right|\*\*|\\?[$€£]|\\(?=%)", ""),
    (r"\\[()\[\]]", ";"),
    (r"\\[,; ]", " "),
)
_OPERATIONS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_Number = TypeVar("_Number", Fraction, float)


def in_plain_signs(line: str) -> str:
    """Without LaTeX, currency signs and the commas of thousands."""
    for pattern, plain in _PLAIN:
        line = re.sub(pattern, plain, line)
    return line


def differs(value: Fraction, formula: str, result: str) -> bool:
    """Rounding is no mistake, and nor is a percentage that is written loosely."""
    try:
        stated = Fraction(result.rstrip("%"))
    except ValueError:  # such as a date or a version
        return False
    step = Fraction(1, 10 ** len(result.rstrip("%").partition(".")[2]))
    is_percentage = "%" in result or re.search(r"100 ?%|% *[-+]", formula)
    scales = (1, 100, Fraction(1, 100)) if is_percentage else (1,)
    is_rounded = "." in formula and math.isclose(value, stated, rel_tol=0.002)
    return not is_rounded and all(abs(value * scale - stated) >= step for scale in scales)


def value_of(formula: str) -> Fraction | None:
    # "6 / 1/2" divides by a half, and "50 + 10%" adds a tenth of 50.
    if re.search(r"/ +[\d.]+/|[+-] *[\d.]+% *\Z|[\d)] *\(", formula):
        return None
    return computed(re.sub(r"([\d.]+) ?%", r"(\1/100)", formula), Fraction)


def computed(formula: str, number: type[_Number]) -> _Number | None:
    """None unless it is arithmetic as Python writes it. Only floats are raised to a power."""

    def of(node: ast.expr) -> _Number:
        match node:
            case ast.Constant(value=int() | float()):
                return number(str(node.value))
            case ast.UnaryOp(op=ast.USub()):
                return -of(node.operand)
            case ast.BinOp(op=ast.Pow()) if issubclass(number, float):
                return number(math.pow(of(node.left), of(node.right)))
            case ast.BinOp():
                return number(_OPERATIONS[type(node.op)](of(node.left), of(node.right)))
        raise ValueError

    try:
        return of(ast.parse(formula, mode="eval").body)
    except (SyntaxError, ValueError, KeyError, ArithmeticError):
        return None

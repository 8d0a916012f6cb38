"""The value of a short formula in LaTeX. SymPy would add a quarter to the size of an install."""

import ast
import math
import operator
import re

_LONGEST = 200
_WITHOUT_VALUE = r"\\(?:text|mathrm|mbox)\{[^{}]*\}(?:\^\{?\d\}?)?|\\(?:left|right|[,;! ])|\^\\circ"
_SIGNS = {r"\\times|\\cdot|×": "*", r"\\div|÷": "/", r"\\pi\b": f"({math.pi})", r"\^": "**"}
# Each takes groups that hold no other, so the innermost are read first.
_GROUPS = {
    r"(?<![\d.*])(\d+) ?\\[dt]?frac\{(\d+)\}\{(\d+)\}": r"(\1+\2/\3)",
    r"\\[dt]?frac(?:\{([^{}]+)\}|(\d))(?:\{([^{}]+)\}|(\d))": r"((\1\2)/(\3\4))",
    r"\\sqrt\[(\d+)\]\{([^{}]+)\}": r"((\2)**(1/\1))",
    r"\\sqrt ?(?:\{([^{}]+)\}|(\d))": r"((\1\2)**0.5)",
    r"\*\*\{([^{}]+)\}": r"**(\1)",
}
_OPERATIONS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}


def value_of(latex: str) -> float | None:
    """None for more than arithmetic, roots and powers."""
    if len(latex) > _LONGEST:
        return None
    formula = re.sub(rf"{_WITHOUT_VALUE}|(?<=\d),(?=\d{{3}})", "", latex)
    for pattern, plain in [*_SIGNS.items(), *[*_GROUPS.items()] * (formula.count("{") + 1)]:
        formula = re.sub(pattern, plain, formula)
    formula = re.sub(r"(?<=[\d)]) *(?=\()", "*", formula)
    if re.search(r"[^\d.()*/+ -]", formula):
        return None
    try:
        value = _computed(ast.parse(formula.strip(), mode="eval").body)
    except (SyntaxError, ValueError, KeyError, ArithmeticError):
        return None
    return value if math.isfinite(value) else None


def _computed(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.UnaryOp(op=ast.USub()):
            return -_computed(node.operand)
        case ast.BinOp():
            return float(_OPERATIONS[type(node.op)](_computed(node.left), _computed(node.right)))
    raise ValueError

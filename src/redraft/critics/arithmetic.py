"""`arithmetic`: each calculation that a worked solution writes out is right."""

import ast
import itertools
import math
import operator
import re
from collections.abc import Iterator
from fractions import Fraction

from redraft.core.critic import Case, Critic
from redraft.core.feedback import Feedback, Finding, fail
from redraft.core.threads import in_thread
from redraft.critics.python.solution import is_program, solve
from redraft.text.numbers import as_decimal, final_number
from redraft.text.replies import draft_in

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
_SIDE = r"[\d.(][\d.()%+*/ -]{0,200}"
# What could be part of a longer formula, as in "x + 2 * 3" or "half of 4 + 2", is left alone.
_LEFT = re.compile(rf"(?:\A|[;:]|[a-zA-Z]{{2}}(?<!\bof)(?<!times)(?<!twice),? ) *({_SIDE})\Z")
_RIGHT = re.compile(rf" *(-?{_SIDE})(?:\Z|[;,]|(?<= )(?=[a-zA-Z]{{2}}))")
_GOES_ON = re.compile(r"(?i) *(?:of\b|times|remainder|with|[^;,.]*\d)")
_CHANGES_SCALE = re.compile(r"(?i)\b(?:cents|hundred|thousand|[mb]illion)")
_OPERATIONS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


def arithmetic() -> Critic:
    async def judge(case: Case) -> Feedback:
        if is_program(case.text):
            return await solve(draft_in(case.text, "code"))
        return await in_thread(lambda: _checked(case.text))

    return Critic("arithmetic", judge, votes=True)


def _checked(text: str) -> Feedback:
    if final_number(text) is None:
        return fail("no-answer", "It gives no number as its answer.")
    findings = [
        Finding(kind="miscalculated", where=f"line {number}", message=message)
        for number, line in enumerate(text.split("\n"), 1)
        for message in _mistakes(line)
    ]
    return Feedback("fail", 1 / (1 + len(findings)), findings) if findings else Feedback("pass")


def _mistakes(line: str) -> Iterator[str]:
    if "=" not in line or _CHANGES_SCALE.search(line):
        return
    for pattern, plain in _PLAIN:
        line = re.sub(pattern, plain, line)
    for index, (before, after) in enumerate(itertools.pairwise(line.split("="))):
        before = before if index else re.sub(r"\A\s*(?:[-*]|\d+[.)]) ", "", before)
        left, right = _LEFT.search(before), _RIGHT.match(after)
        if not (left and right):
            continue
        formula, result = left[1].strip(), right[1].rstrip(". ")
        begins_earlier = re.search(r"\d[^;:.,]*\Z", before[: left.start(1)])  # "3 eggs and 2 + 4"
        if begins_earlier or _GOES_ON.match(after, right.start(1) + len(result)):
            continue
        is_sum = re.search(r"[\d%)] *[-+*/]", formula) and re.fullmatch(r"-?[\d.]+%?", result)
        if is_sum and (value := _value(formula)) is not None and _differs(value, formula, result):
            yield f"{formula} is {as_decimal(value)}, not {result}."


def _differs(value: Fraction, formula: str, result: str) -> bool:
    """Rounding is no mistake, and nor is a percentage that is written loosely."""
    if (stated := _value(result.rstrip("%"))) is None:
        return False
    step = Fraction(1, 10 ** len(result.rstrip("%").partition(".")[2]))
    scales = (1, 100, Fraction(1, 100)) if "%" in formula + result else (1,)
    is_rounded = "." in formula and math.isclose(value, stated, rel_tol=0.002)
    return not is_rounded and all(abs(value * each - stated) >= step for each in scales)


def _value(formula: str) -> Fraction | None:
    def of(node: ast.expr) -> Fraction:
        match node:
            case ast.Constant(value=int() | float()):
                return Fraction(str(node.value))
            case ast.UnaryOp(op=ast.USub()):
                return -of(node.operand)
            case ast.BinOp():
                return Fraction(_OPERATIONS[type(node.op)](of(node.left), of(node.right)))
        raise ValueError

    # "6 / 1/2" divides by a half, and "50 + 10%" adds a tenth of 50.
    if re.search(r"/ +[\d.]+/|[+-] *[\d.]+% *\Z|[\d)] *\(", formula):
        return None
    try:
        return of(ast.parse(re.sub(r"([\d.]+) ?%", r"(\1/100)", formula), mode="eval").body)
    except (SyntaxError, ValueError, KeyError, ArithmeticError):
        return None

"""The value of a short formula in LaTeX. SymPy would add a quarter to the size of an install."""

import math
import re

from redraft.formats.formulas import computed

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
    value = computed(formula.strip(), float)
    return value if value is not None and math.isfinite(value) else None

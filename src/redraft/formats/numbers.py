"""The numbers in a text: those of a word problem, their masks, and a final answer."""

import itertools
import re
from decimal import Decimal
from fractions import Fraction

from redraft.formats import latex

_SMALL = "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_WORDS = {
    **dict(zip(f"{_SMALL} sixteen seventeen eighteen nineteen".split(), range(2, 20), strict=True)),
    **{"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70},
    **{"eighty": 80, "ninety": 90},
}
# "One" is as often a pronoun, and "two hundred" or "twenty-five" must not be read in part.
NUMBER = re.compile(
    r"(?:(?<!\S)-|(?<![\w.]))(?:(?:\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d{1,30})(?:\.\d{1,30})?|\.\d{1,30})"
    r"(?!\d|st\b|nd\b|rd\b|th\b)"
    rf"|(?<![\w-])(?:{'|'.join(_WORDS)})(?![\w-]| (?:hundred|thousand|million|dozen))",
    re.IGNORECASE | re.ASCII,
)

_AMOUNT = re.compile(
    r"(?<![\^\d])(?<!\^[{-])(?:(?<![\w)])-)?[$€£]?"
    r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d++|(?=\.\d))(?:\.\d+)?"
    r"(?:[eE][-+]?\d{1,2}\b|(?<!/\d)(?<!/\d\d)/[1-9]\d{0,8}+(?![/\d]|\.\d))?",
    re.ASCII,
)
_MINUS = re.compile(r"\N{MINUS SIGN}|(?<!\S)\N{EN DASH}(?=\d)")
_LATEX_COMMA = re.compile(r"(?<=\d)(?:\{,\}|,\\!|\\,|[\u2009\u202f])(?=\d{3})")
_NEEDS_EVALUATING = re.compile(r"\\(?:[dt]?frac|sqrt|times|cdot|div|pi)|\d\^\{?-?\d")
_FORMULA = re.compile(r"\$+([^$\n]+)\$|\\[(\[](.+?)\\[)\]]")
_RESULT = re.compile(r"[=≈]([^=≈\n]*)$", re.MULTILINE)
_FINAL = re.compile(r"####|\\boxed\{|answer(?: is|\W{0,2}:)|^A:", re.IGNORECASE | re.MULTILINE)


def numbers_in(text: str) -> list[Fraction]:
    found = NUMBER.findall(text)
    return [Fraction(_WORDS.get(number.lower()) or number.replace(",", "")) for number in found]


def masked(text: str) -> str:
    """With number0, number1 and so on in place of its numbers."""
    count = itertools.count()

    def mask(found: re.Match[str]) -> str:
        unit_follows = text[found.end() : found.end() + 1].isalpha()
        return f"number{next(count)}{' ' * unit_follows}"

    return NUMBER.sub(mask, text)


def as_decimal(value: Fraction) -> str:
    return str(value) if value.denominator == 1 else f"{float(value):.6f}".rstrip("0").rstrip(".")


def final_number(text: str) -> str | None:
    """The number that is marked as the answer, or else concluded with, as a plain decimal."""
    text = _LATEX_COMMA.sub(",", _MINUS.sub("-", text).replace("\\$", ""))
    if marks := list(_FINAL.finditer(text)):
        line = text[marks[-1].end() :].lstrip().partition("\n")[0]
        line = _up_to_closing_brace(line) if marks[-1][0].endswith("{") else line
        if number := _number_in(line.rpartition("=")[2], 0):
            return number
    *working, line = [line for line in text.split("\n") if _AMOUNT.search(line)] or [""]
    if "=" in line:
        return _number_in(line.rpartition("=")[2], -1) or _number_in(line, -1)
    return _restated_result("\n".join(working), line) or _number_in(line, -1)


def _restated_result(working: str, conclusion: str) -> str | None:
    """The last result, if a conclusion goes on to repeat a given, as in "$255 for 3 months"."""
    stated, results = _amounts(conclusion), _RESULT.findall(working)
    if not (results and stated[-1] in _amounts(working)):
        return None
    return next((amount for amount in _amounts(results[-1])[:1] if amount in stated), None)


def _amounts(text: str) -> list[str]:
    return [_amount(found) for found in _AMOUNT.findall(text)]


def _up_to_closing_brace(text: str) -> str:
    depths = itertools.accumulate((character == "{") - (character == "}") for character in text)
    return text[: next((at for at, depth in enumerate(depths) if depth < 0), None)]


def _number_in(text: str, index: int) -> str | None:
    """Its first number for the index 0, and its last for -1."""
    if not (amounts := list(_AMOUNT.finditer(text))):
        return None
    at = amounts[index].start()
    formulas = (match for match in _FORMULA.finditer(text) if match.start() <= at < match.end())
    formula = next((match[1] or match[2] for match in formulas), text)
    if _NEEDS_EVALUATING.search(formula) and (value := _evaluated(formula)):
        return _decimal(value)
    return _amount(amounts[index][0])


def _amount(written: str) -> str:
    top, _, bottom = re.sub(r"[$€£,]", "", written).partition("/")
    return _decimal(f"{float(top) / int(bottom):.12g}" if bottom else top)


def _evaluated(formula: str) -> str | None:
    formula = re.sub(r"\\?[%$]|\\[()\[\]]|^[\s:*]+|[\s*.]+$", "", formula)
    value = latex.value_of(re.sub(r"(?: [a-zA-Z]{2,})+$", "", formula))  # without its unit
    return None if value is None else f"{value:.12g}"


def _decimal(number: str) -> str:
    plain = f"{Decimal(number):f}"
    return plain.rstrip("0").rstrip(".") if "." in plain else plain

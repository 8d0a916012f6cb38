"""The figures of a text, however a language or a house style writes them."""

import functools
import re
from decimal import Decimal

_FIGURE = re.compile(
    r"(?P<sign>(?<![\w.%)/-])[-−][$€£]?)?"
    r"(?P<digits>\d{1,3}(?:[ \u00a0\u202f\u2009'’]\d{3})+(?!\d)(?:[.,]\d+)?"
    r"|\d+(?:[.,]\d+)*)"
)
_LIST_MARK = re.compile(r"^[ \t]*\d+(?=[.)] )", re.MULTILINE)
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])(?:\d{2,3}\1)*\d{3}(?:(?!\1)[.,]\d+)?")


def figures_in(text: str) -> list[re.Match[str]]:
    """Other than the numbers of a list."""
    marks = {mark.end() for mark in _LIST_MARK.finditer(text)}
    return [found for found in _FIGURE.finditer(text) if found.end() not in marks]


def as_written_in(source: str, figure: re.Match[str]) -> str | None:
    """How the source writes that figure. None if it lacks it."""
    known = _spellings(source)
    if spelt := known.get(_reading(figure)):
        return spelt
    parts = re.split(r"[,\s]", figure["digits"])  # "3,4" and "5 100" may be two each
    has_all = parts[1:] and all(_value(part) in known for part in parts) and len(parts[-1]) != 3
    return figure[0] if has_all else None


@functools.lru_cache(maxsize=16)
def _spellings(source: str) -> dict[object, str]:
    from text_to_num import alpha2digit

    # The library's time grows with the square of a text's length.
    pieces = re.findall(r"[^.\n]{1,500}", source)
    in_digits = "\n".join(alpha2digit(piece, "en", threshold=0) for piece in pieces)
    known = {_reading(found): "" for found in _FIGURE.finditer(in_digits)}
    for found in _FIGURE.finditer(source):
        is_bullet = source[found.start() - 1 : found.start()] in ("", "\n")
        parts = found["digits"].split() if is_bullet or not found["sign"] else []
        known |= {_value(part): part for part in parts} | {_reading(found): found[0]}
    return {value: spelt or str(value) for value, spelt in known.items()}


def _reading(figure: re.Match[str]) -> object:
    """A point is taken for a decimal one wherever it can be, and a comma for a thousands' mark."""
    digits = re.sub(r"[^\d.,]", "", figure["digits"])
    if (grouped := _GROUPED.fullmatch(digits)) and not re.fullmatch(r"\d+\.\d+", digits):
        digits = digits.replace(grouped[1], "")
    return _value("-" * bool(figure["sign"]) + digits.replace(",", "."))


def _value(number: str) -> object:
    """A date or a version is only itself."""
    return Decimal(number) if re.fullmatch(r"-?\d+(?:\.\d+)?", number) else number

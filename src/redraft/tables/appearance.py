"""An XLSX cell as its user sees it: `02134`, `15%` or `#DIV/0!`, and not the number behind that."""

import functools
import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal, localcontext
from pathlib import Path
from typing import Any, Self

_LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].')
_SECTION = re.compile(r'(?:"[^"]*"|\\.|[^;])+')
_DIGITS = re.compile(r"[#0?][#0?,]*(?:\.[#0?]*)?,*|\.[#0?]+")
_NOT_PLAIN = re.compile(r"[/@]|E[+-]|General", re.IGNORECASE)  # these show the number itself
_HAS_EITHER = re.compile(rb'<xf [^>]*numFmtId="[1-9]|\bt="e"')
_LACKS_VALUE = re.compile(rb"</f>(?:<v ?/>|<v></v>|</c>)")
_SLOT = "\0"


class Formatted(str):
    """The text of a number, which a workbook can be given back with its format."""

    number: float
    pattern: str

    @classmethod
    def of(cls, text: str, number: float, pattern: str) -> Self:
        made = cls(text)
        made.number, made.pattern = number, pattern
        return made


class Uncalculated(str):
    """A formula that a program saved without its value."""


@functools.lru_cache(maxsize=1)
def shown_cells(path: Path, sheet: str, version: int) -> dict[tuple[int, int], str]:
    """Those that look unlike their value, by row and column from 1. Dates are left as dates."""
    with zipfile.ZipFile(path) as archive:  # openpyxl is slow, and most tables need none of this
        parts = [name for name in archive.namelist() if re.search(r"styles|worksheets/", name)]
        lacks_values = any(_LACKS_VALUE.search(archive.read(name)) for name in parts)
        if not (lacks_values or any(_HAS_EITHER.search(archive.read(name)) for name in parts)):
            return {}
    cells = _cells(path, sheet, as_values=False) if lacks_values else ()
    formulas = {
        (c.row, c.column): getattr(c.value, "text", c.value) for c in cells if c.data_type == "f"
    }
    found: dict[tuple[int, int], str] = {}
    for cell in _cells(path, sheet, as_values=True):
        if cell.data_type == "e" and cell.value:
            found[cell.row, cell.column] = cell.value
        elif type(cell.value) in (int, float):
            pattern = cell.number_format or "General"
            if pattern.lower() != "general":
                text = _as_shown(cell.value, pattern) or f"{cell.value:.15g}"
                found[cell.row, cell.column] = Formatted.of(text, cell.value, pattern)
        elif cell.value is None and cell.data_type == "n":  # the text "" has another type
            place = getattr(cell, "row", 0), getattr(cell, "column", 0)  # a gap has neither
            if formula := formulas.get(place):
                found[place] = Uncalculated(formula)
    return found


def _cells(path: Path, sheet: str, *, as_values: bool) -> Iterator[Any]:
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        cells: Any = openpyxl.load_workbook(file, read_only=True, data_only=as_values)[sheet]
        cells.reset_dimensions()
        for row in cells.iter_rows():
            yield from row


def _as_shown(number: float, pattern: str) -> str | None:
    positive, *others = _SECTION.findall(pattern) or [""]
    has_own_sign = number < 0 and bool(others)
    section = others[0] if has_own_sign else positive
    literals = ["".join(found) for found in _LITERAL.findall(section)]
    bare = _LITERAL.sub(_SLOT, section)
    if _NOT_PLAIN.search(bare) or re.search(r"\[[<>=]", pattern) or not _DIGITS.search(bare):
        return None
    size = abs(Decimal(f"{number:.15g}")) * 100 ** bare.count("%")
    if len(_DIGITS.findall(bare)) == 1:
        text = _DIGITS.sub(lambda digits: _figure(size, digits[0]), bare)
    elif bare.count(".") == 1:  # as in `# ##0.00`, whose decimals a mask would misplace
        return None
    else:  # a mask, as in 000-00-0000
        places = len(re.findall(r"[#0?]", bare))
        digits = f"{size:.0f}".zfill(bare.count("0")).rjust(places)
        fillings = iter([digits[: len(digits) - places + 1], *digits[len(digits) - places + 1 :]])
        text = re.sub(r"[#0?]", lambda _: next(fillings).strip(), bare)
    text = re.sub(_SLOT, lambda _: literals.pop(0), text).strip()
    # A section may tell a negative by its colour alone, which text does not have.
    is_unsigned = number < 0 and (not has_own_sign or text == _as_shown(-number, pattern))
    return f"-{text}" if is_unsigned else text


def _figure(size: Decimal, digits: str) -> str:
    kept = digits.rstrip(",")  # each comma at the end stands for thousands
    whole, _, fraction = kept.partition(".")
    with localcontext(rounding=ROUND_HALF_UP):
        scaled = size / 1000 ** (len(digits) - len(kept))
        front, _, back = f"{scaled:{',' * (',' in whole)}.{len(fraction)}f}".partition(".")
    back = back.rstrip("0").ljust(fraction.count("0"), "0")
    return front.zfill(whole.count("0")) + f".{back}" * bool(back)

"""The numbers in a word problem, and the masks that stand for them."""

import itertools
import re
from fractions import Fraction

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


def numbers_in(text: str) -> list[Fraction]:
    found = NUMBER.findall(text)
    return [Fraction(_WORDS.get(each.lower()) or each.replace(",", "")) for each in found]


def masked(text: str) -> str:
    """With number0, number1 and so on in place of its numbers."""
    count = itertools.count()

    def mask(found: re.Match[str]) -> str:
        unit_follows = text[found.end() : found.end() + 1].isalpha()
        return f"number{next(count)}{' ' * unit_follows}"

    return NUMBER.sub(mask, text)


def as_decimal(value: Fraction) -> str:
    return str(value) if value.denominator == 1 else f"{float(value):.6f}".rstrip("0").rstrip(".")

"""Shortens a program's output, and keeps its rare lines, which are the ones that tell."""

import re
from collections import Counter

_SHAPE = re.compile(r"\s*(\W*[^\W\d]*)")
_FEWEST_ALIKE = 5
_GAP = "[…]"


def shortened(text: str, characters: int) -> str:
    """Of lines that begin alike, such as those of passing tests, the first few stay."""
    most = text.count("\n") + 1
    whole = text
    while len(text) > characters and most > _FEWEST_ALIKE:
        text = _thinned(whole, most := max(most // 2, _FEWEST_ALIKE))
    half = characters // 2
    return text if len(text) <= characters else f"{text[:half]}\n{_GAP}\n{text[-half:]}"


def _thinned(text: str, most: int) -> str:
    seen: Counter[str] = Counter()
    kept: list[str] = []
    for line in text.split("\n"):
        shape = match[1] if (match := _SHAPE.match(line)) else ""
        seen[shape] += 1
        if seen[shape] <= most:
            kept.append(line)
        elif kept[-1] != _GAP:
            kept.append(_GAP)
    return "\n".join(kept)

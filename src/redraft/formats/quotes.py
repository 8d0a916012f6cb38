"""Finds the places in a text that a model has quoted."""

import re
import unicodedata

from redraft.formats.spans import Span

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
"""Thai, Japanese and Chinese, which put no space between words."""

_LETTER = rf"[^\W{UNSPACED}]"
_INSIDE_A_WORD = re.compile(
    rf"(?<={_LETTER})-?{_LETTER}|(?<={_LETTER}-){_LETTER}|(?<=\d)\.\d|(?<=\d\.)\d"
)
_ALIKE = {mark: f"[{marks}]" for marks in ("'‘’", '"“”') for mark in marks}


def exact_places(quote: str, text: str, within: Span | None = None) -> list[Span]:
    """Wherever the text has these characters, other than inside a longer word or number."""
    lines = (re.escape(line.rstrip(" \t\r")) for line in quote.split("\n")[:-1])
    pattern = r"[ \t]*\r?\n".join([*lines, re.escape(quote.rpartition("\n")[2])])
    forms = dict.fromkeys(unicodedata.normalize(form, pattern) for form in ("NFC", "NFD"))
    return _places("|".join({pattern: None, **forms}) if pattern else "", text, within)


def loose_places(quote: str, text: str, within: Span | None = None) -> list[Span]:
    """The same, for prose, whose line breaks and quotation marks a model copies loosely."""
    words = ("".join(_ALIKE.get(c) or re.escape(c) for c in word) for word in quote.split())
    return _places(r"\s+".join(words), text, within)


def _places(pattern: str, text: str, within: Span | None) -> list[Span]:
    def splits_word(at: int) -> bool:
        return bool(_INSIDE_A_WORD.match(text, at))

    found, (start, end), search = [], within or (0, len(text)), re.compile(pattern).search
    while pattern and (match := search(text, start, end)):
        start = match.start() + 1  # places may overlap
        if not any(map(splits_word, match.span())):
            found.append(match.span())
    return found


def quotations_in(message: str) -> list[str]:
    return re.findall(r'["“`]([^"“”`\n]{2,200})["”`]', message)

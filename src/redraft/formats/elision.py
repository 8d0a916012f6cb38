"""Finds a note that stands in for text, such as "[... remaining sections unchanged ...]"."""

import re

_THINGS = (
    r"(?:code|text|content|document|file|sections?|paragraphs?|chapters?|rows|items|entries|lines"
    r"|steps|functions?|methods|list|table|letter|article|report|story|essay|guide|parts?|class)"
)
_KEPT = (
    r"(?:unchanged|unmodified|(?:remains?|stays?|is|are) (?:the same|as (?:is|it (?:is|was)))"
    r"|(?:same )?as (?:before|above|previously|in the original)|omitted|truncated|not shown"
    r"|for brevity|continues?|continued)"
)
_NOTE = re.compile(
    rf"\b(?:(?:rest|remainder)(?= (?:of|is|remains|stays|{_KEPT})\b)"
    rf"|remaining|other|existing|previous|original|everything else)\b"
    rf".{{0,60}}\b{_KEPT}|\b{_THINGS}\b.{{0,30}}\b{_KEPT}|^\W*{_KEPT}(?: {_KEPT})?\W*$"
    rf"|^\W*(?:(?:the )?(?:rest|remainder) of|remaining|existing)"
    rf"(?: \w+){{0,2}} {_THINGS}(?: here)?\W*$",
    re.IGNORECASE,
)
# Set off from the text: in brackets, in a comment, after dots, or a line that speaks of the rest.
_ASIDE = re.compile(
    r"\[[^\[\]\n]{4,150}\](?!\()|<!--[^\n]{4,150}?-->"
    r"|^[ \t*_>]*+(?:\(|#(?= *[a-z.…(]| Rest)|//|/\*|--|\.\.\.|…)[^\n]{4,150}$"
    r"|\((?:\.\.\.|…|(?i:the )?(?i:rest|remainder) of)[^()\n]{4,150}\)"
    rf"|^[ \t*_>]*+(?i:(?:the (?:rest|remainder) of the|(?:all|the) (?:other|remaining)) {_THINGS})"
    r"[^\n.]{4,60}[.*_]*\r?$",
    re.MULTILINE,
)


def elision_in(text: str, known: str) -> re.Match[str] | None:
    """The first such note that is not in `known` too."""
    asides = (each for each in _ASIDE.finditer(text) if _NOTE.search(each[0]))
    return next((each for each in asides if each[0].strip() not in known), None)

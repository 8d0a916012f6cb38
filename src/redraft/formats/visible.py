"""Finds a quotation in a source as its reader sees it, whatever its markup, case or line ends."""

import functools
import html
import re
import unicodedata
from collections import Counter

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = regex.compile(
    rf"(?V1)\f|(?:(?<![\w.%)])-)?\d+(?:[.,]\d+)*|[[{_UNSPACED}]&&\w]|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+"
    r"|[\p{Sc}%≤≥≠<>=]|!(?==)|(?<=[\p{L}+])[+#]"
)
_MARKUP = re.compile(
    r"\]\((?:[^()\n]|\([^()\n]*\)){0,2000}\)|\]\[[^][\n]{0,100}\]|\[\^?\d{1,4}\]"
    r"|</?(?:[a-z][\w:-]*|[A-Z]+\d?)(?:\s+[\w:-]+=[^<>]{0,2000})?\s*/?>|(?s:<!--.{0,5000}?-->)"
    r"|(?m:^[ \t]*>[ \t>]*|^=+ )|={3,}"
)
_DENSE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_MARGIN_LINES = 2
_LEAST_LETTERS = 8  # "the" is in every source


def is_telling(quote: str) -> bool:
    words = _words(quote)
    has_figure = any(word[-1].isdigit() for word in words)
    letters = sum(map(len, words)) + len(_DENSE.findall(quote))
    return letters >= _LEAST_LETTERS or (has_figure and len(words) > 1)


def pages_before(quote: str, source: str) -> int | None:
    """None if the source lacks these words, whole and with only a page's margins between them."""
    found = _pages_before(quote, source)
    if found is None and "\f" in source:
        return _pages_before(quote, _without_margins(source))
    return found


@functools.lru_cache(maxsize=256)
def _without_margins(source: str) -> str:
    """Page numbers and running heads: lines at a page's edge that recur but for their figures."""

    def shape(line: str) -> str:
        return re.sub(r"[\d\s]+", "", line)

    def edges(lines: list[str]) -> set[int]:
        return {*range(len(lines))[:_MARGIN_LINES], *range(len(lines))[-_MARGIN_LINES:]}

    pages = [page.strip().split("\n") for page in source.split("\f")]
    seen = Counter(form for lines in pages for form in {shape(lines[at]) for at in edges(lines)})
    for lines in pages:
        for at in edges(lines):
            lines[at] = "" if seen[shape(lines[at])] > 1 else lines[at]
    return "\f".join(map("\n".join, pages))


def _pages_before(quote: str, source: str) -> int | None:
    letters, (spaced, joined) = "".join(_words(quote)), _seen(source)
    if not letters or letters not in joined:
        return None
    # A hyphen at a line's end, or a tag, may have split a word.
    found = re.search("[ \f]*+".join(map(re.escape, letters)) + "(?= )", spaced)
    while found and spaced[found.start() - 1] != " ":
        found = found.re.search(spaced, found.start() + 1)
    return spaced.count("\f", 0, found.start()) if found else None


def are_the_same(quote: str, source: str) -> bool:
    return "".join(_words(quote)) == _seen(source)[1]


@functools.lru_cache(maxsize=4096)
def _seen(source: str) -> tuple[str, str]:
    words = _TOKEN.findall(_plain(source))
    return f" {' '.join(words)} ", "".join(words).replace("\f", "")


def _words(quote: str) -> list[str]:
    return _TOKEN.findall(_plain(quote).replace("\f", " "))


def _plain(text: str) -> str:
    text = html.unescape(_MARKUP.sub(" ", text)).replace("\N{MINUS SIGN}", "-")
    return unicodedata.normalize("NFKC", text).casefold()

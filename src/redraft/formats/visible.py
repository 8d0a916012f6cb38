"""Finds a quotation in a source as its reader sees it, whatever its markup, case or line ends."""

import functools
import html
import re
import unicodedata

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = regex.compile(
    rf"(?V1)\f|(?:(?<![\w.%)])-)?\d+(?:[.,]\d+)*|[[{_UNSPACED}]&&\w]|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+"
)
_MARKUP = re.compile(
    r"\]\((?:[^()\n]|\([^()\n]*\)){0,2000}\)|\]\[[^][\n]{0,100}\]|\[\^?\d{1,4}\]"
    r"|</?[A-Za-z][\w:-]*(?:\s+[\w:-]+=[^<>]{0,2000})?\s*/?>|(?s:<!--.{0,5000}?-->)"
)
_DENSE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_LEAST_LETTERS = 8  # "the" is in every source


def is_telling(quote: str) -> bool:
    words = _words(quote)
    has_figure = any(each[-1].isdigit() for each in words)
    letters = sum(map(len, words)) + len(_DENSE.findall(quote))
    return letters >= _LEAST_LETTERS or (has_figure and len(words) > 1)


def pages_before(quote: str, source: str) -> int | None:
    """None if the source lacks these words, whole and with nothing between them."""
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

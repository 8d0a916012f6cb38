"""The prose of a text or a file: what is left without its code, addresses, markup and keys."""

import contextlib
import functools
import html
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import PurePath
from typing import Any

from redraft.formats import icu, placeholders
from redraft.formats.catalogues import format_of, messages
from redraft.formats.diffs import looks_like_code
from redraft.formats.spans import changed_around
from redraft.formats.stretches import ENTITY, GAP, IN_HTML, Escapes, Stretch

_MARKDOWN = ("", ".md", ".markdown", ".mdx", ".txt")
_HTML = (".html", ".htm", ".xhtml")
_CODE_TAGS = ("script", "style", "code", "pre", "kbd", "samp", "tt", "var")
_INLINE_TAGS = re.compile(r"</?(?:a|b|i|u|em|strong|span|mark|small|abbr|sub|sup)\b", re.IGNORECASE)
_SHOWN_ATTRIBUTE = re.compile(
    r"""(?:\s(?:alt|title|placeholder|aria-label) | description["']\s+content
      | type=["']?(?:submit|button)["']?\s+value)=(["'])(.*?)\1""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_REACHES_FAR = re.compile(r"```|~~~|<[A-Za-z/!]|-->|\]:")
_FRONT_MATTER = re.compile(r"\A---\n(.*?\n)---(?:\n|\Z)", re.DOTALL)
_TAG = r"""</?[A-Za-z][\w-]*(?:\s+[\w:@.-]+=(?:"[^"]*"|'[^']*'|[^\s<>]+))*\s*/?>"""
_CODE = rf"""
    (?<!`)(`++)(?s:.){{1,2000}}?(?<!`)\1(?!`)
  | <({"|".join(_CODE_TAGS)})\b[^<>]*>(?s:.){{0,2000}}?</\2> | <!--(?s:.){{0,5000}}?-->
  | \{{\{{[^{{}}\n]*\}}\}} | \{{%[^\n]{{0,500}}?%\}} | \{{\#?[\w-]+\}} | \[\^[\w-]+\]
"""
_LINK_END = r"""
    \]\(\s*(?:<[^<>\n]*>|(?:[^\s()]|\([^\s()]*\))*)(?:\s*\)|(?=\s+["'])) | \]\[[^][\n]+\]
"""
_EMPHASIS = r"\*+ | (?<![^\W_])_+ | _+(?![^\W_]) | (?<=\n)[ \t]*>[ \t>]*"
_ESCAPE = r"\\[!-/:-@[-`{-~] | &\#?\w+;"
_IN_MARKDOWN = re.compile("|".join([_ESCAPE, _CODE, _LINK_END, _TAG, _EMPHASIS]), re.VERBOSE)
_IN_A_VALUE = re.compile(
    rf"{_CODE}|{_LINK_END}|{_TAG}|(?-x:{placeholders.NAMED.pattern}|{placeholders.PRINTF.pattern})",
    re.VERBOSE,
)


def prose(text: str, name: str = "", matters: Callable[[str], bool] = bool) -> Iterator[Stretch]:
    """Of a format that is not known, or of a file that does not parse, it is every character.

    To save time, a piece of Markdown may be passed over if `matters` is false of it, as written.
    """
    suffix = PurePath(name).suffix.lower()
    if (form := format_of(text, name)) and (found := messages(text, form)) is not None:
        yield from (_without_syntax(entry.value) for entry in found if not entry.is_header)
    elif suffix in _HTML or (not suffix and re.match(r"\s*<(?:!doctype|html)", text, re.I)):
        yield from _Page(text, 0, len(text)).stretches
    elif not suffix and (
        re.match(r"\{\w", text) or ("\n" not in text and icu.HAS_ICU.search(text))
    ):
        yield _without_syntax(Stretch.of(text, 0, len(text)))
    elif suffix in _MARKDOWN and (suffix or "`" in text or not looks_like_code(text)):
        if matters(text):
            yield from _of_markdown(text, matters, may_indent_prose=suffix in ("", ".txt"))
    else:
        yield Stretch.of(text, 0, len(text))


def _without_syntax(value: Stretch) -> Stretch:
    text = value.text
    with contextlib.suppress(ValueError):
        if icu.HAS_ICU.search(text):
            words = icu.Parsed(text, needs_other=False).words
            text = changed_around(text, words, lambda syntax: GAP * len(syntax))
    return replace(value, text=_IN_A_VALUE.sub(lambda found: GAP * len(found[0]), text))


@functools.cache
def _markdown_parser() -> Any:
    from markdown_it import MarkdownIt

    # It gives no places inside a line.
    return MarkdownIt("commonmark", {"maxNesting": 200}).disable(["inline", "text_join"])


def _of_markdown(
    text: str, matters: Callable[[str], bool], *, may_indent_prose: bool
) -> Iterator[Stretch]:
    parsed = text
    if (matter := _FRONT_MATTER.match(text)) and re.match(r"[\w-]+:", matter[1]):
        values = messages(text[: matter.end(1)], "yaml")
        # One word alone is a slug, a layout or a tag.
        for entry in values or ():
            if " " in entry.value.text or entry.key == ("title",):
                yield entry.value
        parsed = "\n" * matter[0].count("\n") + text[matter.end() :] if values else text
    starts = [0, *(match.end() for match in re.finditer("\n", text)), len(text)]
    found: dict[str, Any] = {}
    for token in _markdown_parser().parse(_without_idle_sections(parsed, matters), found):
        start, end = (starts[line] for line in token.map or (0, 0))
        is_indented = token.type == "code_block" and may_indent_prose and "\n#" not in f"\n{text}"
        if not (token.content and matters(text[start:end])):
            continue
        if token.type == "html_block":
            yield from _Page(text, start, end).stretches
        elif token.type == "inline" or is_indented:
            yield _without_labels(Stretch.of(text, start, end, _MARKUP), found.get("references"))
            for tag in re.compile(_TAG).finditer(text, start, end):
                is_code = text.count("`", start, tag.start()) % 2
                yield from () if is_code else _attributes(text, *tag.span())


def _without_idle_sections(text: str, matters: Callable[[str], bool]) -> str:
    """Only their line ends stay. A heading ends every block but a fence or HTML."""
    return "".join(
        section
        if _REACHES_FAR.search(section) or matters(section)
        else "#" + "\n" * section.count("\n")
        for section in re.split(r"(?m)^(?=#{1,6} )", text)
        if section
    )


def _without_labels(stretch: Stretch, references: dict[str, Any] | None) -> Stretch:
    """The words of `[a link]` are also the key to its address."""

    def hidden(label: re.Match[str]) -> str:
        is_key = " ".join(label[1].split()).upper() in (references or ())
        return GAP * len(label[0]) if is_key else label[0]

    return replace(stretch, text=re.sub(r"\[([^][\0]+)\]", hidden, stretch.text))


def _as_read(markup: str) -> str:
    if markup[0] in "\\&":
        return markup[1] if markup[0] == "\\" else html.unescape(markup)
    return "" if markup[0] in "*_> \t" or _INLINE_TAGS.match(markup) else GAP


_MARKUP: Escapes = _IN_MARKDOWN, _as_read
_HTML_MARKUP: Escapes = re.compile(rf"{ENTITY}|<[^<>]*>|\{{\{{[^{{}}]*\}}\}}|\{{%.*?%\}}"), _as_read


def _attributes(text: str, start: int, end: int) -> Iterator[Stretch]:
    shown = _SHOWN_ATTRIBUTE.finditer(text, start, end)
    return (Stretch.of(text, *match.span(2), IN_HTML) for match in shown)


class _Page(HTMLParser):
    """Each run of text, up to a tag that is more than a style or a link."""

    def __init__(self, file: str, start: int, end: int) -> None:
        super().__init__()
        self.stretches: list[Stretch] = []
        self._file, self._depth_in_code = file, 0
        line_ends = re.compile("\n").finditer(file, start, end)
        self._lines = [start, *(match.end() for match in line_ends)]
        self._run_from: int | None = None
        self.feed(file[start:end])
        self.close()
        self._end_run(end)

    @property
    def _at(self) -> int:
        line, column = self.getpos()
        return self._lines[line - 1] + column

    def handle_data(self, data: str) -> None:
        if self._run_from is None and not self._depth_in_code:
            self._run_from = self._at

    def handle_starttag(self, tag: str, attrs: object) -> None:
        end = self._at + len(self.get_starttag_text() or "")
        self.stretches += _attributes(self._file, self._at, end)
        self._pass(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        self._pass(tag, -1)

    def handle_comment(self, data: str) -> None:
        self._end_run(self._at)

    def _pass(self, tag: str, step: int) -> None:
        self._depth_in_code = max(self._depth_in_code + step * (tag in _CODE_TAGS), 0)
        if not _INLINE_TAGS.fullmatch(f"<{tag}"):
            self._end_run(self._at)

    def _end_run(self, end: int) -> None:
        if self._run_from is not None:
            self.stretches.append(Stretch.of(self._file, self._run_from, end, _HTML_MARKUP))
        self._run_from = None

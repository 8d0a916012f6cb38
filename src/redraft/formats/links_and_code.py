"""The links and the code of a Markdown or HTML text, as a renderer finds them."""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

from redraft.formats.markdown import blocks

_ADDRESS = re.compile(
    r"""(?<=\]\()(?:[^\s()]|\([^\s()]*\))+ | (?<=\]:\ )\S+
      | (?:(?<=href=["'])|(?<=src=["']))[^"']+
      | (?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}(?::[\w./~-]*\w)?
      | \b(?:[a-z][a-z\d+]{1,15}://|www\.)[^\s<>"]*[^\s<>".,;:!?)\]*_'`]""",
    re.VERBOSE,
)
_HTML_CODE = re.compile(
    r"<(pre|code|kbd|samp|script|style)\b[^<>]*>(.{1,20000}?)</\1>", re.DOTALL | re.I
)
_DIRECTIVE_CODE = re.compile(  # reStructuredText
    r"^( *+)(?:\.\. (?:[\w-]*code[\w-]*|(?:doc)?test\w*|parsed-literal|math|raw|ipython|prompt)::.*"
    r"|(?!\.\. ).*::)\n((?:\n*+\1[ \t].*\n?)++)",
    re.MULTILINE,
)
_RST_LITERAL = re.compile(r"``[^`]+``|`[^`\s]+`(?!_)")
_DOCTEST = re.compile(r"^( *)(>>> .*(?:\n\1 *\S.*)*)", re.MULTILINE)
_ASCIIDOC_CODE = re.compile(
    r"^(?:\[source\b.*\n|(?=\.))(-{4,}|\.{4,})\n((?s:.{1,20000}?))\n\1$", re.M
)
_NAMED_ANCHOR = re.compile(r"""(?:\s(?:id|name)=["']|\{#)([^"'}\s]+)""")


@functools.lru_cache(maxsize=4)
def _tokens(text: str) -> list[Any]:
    from markdown_it import MarkdownIt

    parser: Any = MarkdownIt("commonmark", {"maxNesting": 200}).enable("table")
    parser.normalizeLink, parser.validateLink = str, lambda _: True
    return [child for block in parser.parse(text) for child in block.children or [block]]


def code(text: str, name: str) -> Iterator[str]:
    """A block may gain a language, but not change it. In HTML and RST, an indent marks no code."""
    suffix = PurePath(name).suffix.lower()
    yield from _RST_LITERAL.findall(text) if suffix == ".rst" else ()
    for token in () if suffix in (".rst", ".html", ".htm") else _tokens(text):
        if token.type in ("fence", "code_block"):
            yield (content := token.content.rstrip("\n"))
            yield from [f"```{token.info}\n{content}"] * bool(token.info)
        elif token.type == "code_inline":
            yield f"`{token.content}`"
    for pattern in (_HTML_CODE, _DIRECTIVE_CODE, _ASCIIDOC_CODE):
        yield from (match[2].strip("\n") for match in pattern.finditer(text))
    yield from (match[2].partition("\n```")[0] for match in _DOCTEST.finditer(text))


def links(text: str) -> Counter[str]:
    """Each address, and again as `[…](address)` wherever words lead to it."""
    labelled = list(_labelled(text))
    found = Counter[str](_ADDRESS.findall(text))
    found |= Counter(address for _, address in labelled)
    found.update(f"[…]({to})" for label, to in labelled if to not in (label, f"mailto:{label}"))
    return found


def _labelled(text: str) -> Iterator[tuple[str, str]]:
    label, address = "", ""
    for token in _tokens(text):
        label += token.content
        if token.type == "link_open":
            label, address = "", token.attrs["href"]
        elif token.type == "link_close":
            yield label, address
        elif token.type == "image":
            yield token.content, token.attrs["src"]


def misled_links(original: str, text: str, name: str, files: Mapping[str, str]) -> Iterator[str]:
    """What is wrong with links whose addresses are all still there. `files` may link to it."""
    before, after = set(_labelled(original)), set(_labelled(text))
    for label, address in sorted(before - after):
        if any(words == label for words, _ in after - before):
            yield f'The link "{label}" led to {address}. Keep that.'
    if lost := _anchors(original) - _anchors(text):
        for to in sorted(lost & {*linked_anchors(original), *_anchors_wanted_of(name, files)}):
            yield f'A link leads to #{to}, which is gone. Put <a id="{to}"></a> above its heading.'


def _anchors_wanted_of(name: str, files: Mapping[str, str]) -> Iterator[str]:
    """By the file's stem alone, since a site's builder may change folders and suffixes."""
    wanted = PurePath(name)
    for text in (text for text in files.values() if "#" in text):
        for address in _ADDRESS.findall(text):
            path, _, anchor = unquote(address).partition("#")
            if path and PurePath(path).stem in (wanted.stem, wanted.parent.name):
                yield anchor


def linked_anchors(text: str) -> set[str]:
    return {unquote(found[1:]) for found in _ADDRESS.findall(text) if found.startswith("#")}


def _anchors(text: str) -> set[str]:
    headings = (text[block.start : block.end] for block in blocks(text) if block.kind == "heading")
    underlined = re.findall(r"^(.+)\n(?:=+|-+)$", text, re.MULTILINE)
    return {*map(anchor_of, (*headings, *underlined)), *_NAMED_ANCHOR.findall(text)}


def anchor_of(heading: str) -> str:
    """As GitHub makes it."""
    shown = re.sub(r"\]\([^()]*\)", "", heading.strip("# \t"))
    return re.sub(r"[^\w -]", "", shown.lower()).replace(" ", "-")

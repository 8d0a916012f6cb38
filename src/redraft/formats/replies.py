"""Takes the draft out of a model's reply."""

import itertools
import json
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from redraft.core.feedback import Finding
from redraft.formats.markdown import Block, code_blocks

Extraction = Literal["text", "code", "json", "number", "pattern"]

_REASONING = re.compile(r"\A\s*<(think|thinking)>.*?(?:</\1>\s*|\Z)", re.DOTALL)
_END_OF_REASONING = re.compile(r"(?<![`\"'(])(</think(?:ing)?>)(?! ?[a-z,.`])\s*")
_EAGER = r"(?:sure(?:\ thing)?|certainly|of\ course|okay|ok|absolutely|alright|got\ it|understood)"
_SORRY = (
    r"(?:you(?:'re|\ are)\ right|(?:my\ )?apologies|i\ apologi[sz]e|sorry|thanks?)[^\n.!]{0,80}"
)
_HERE = r"(?:here(?:['’]s|\ is|\ are)|below\ is)"
_REVISED = r"(?:revis|updat|correct|rewrit|improv|shorten|refin|edit|fix)(?:ed|ten)|shorter|new"
_OBJECT = r"(?:version|draft|answer|response|reply|text|attempt)"
# A first line that only announces the answer. "Here is your order:" may be content, so it stays.
_PREAMBLE = re.compile(
    rf"""(?: {_EAGER}[!,.]\ {_HERE}\ [^\n]{{0,200}}:
           | (?:(?:{_EAGER}|{_SORRY})[!,.]\ )? {_HERE}\ (?:the|a|an|my|your)\ (?:\w+\ )?
             (?:{_REVISED})(?:\ {_OBJECT}[^\n]{{0,120}}[:.]|(?<!new)(?<!updated)\ [^\n]{{0,120}}:)
           | \**(?:{_REVISED})\ {_OBJECT}:\**
        )[ \t]*\r?\n\s*(?:-{{3,}}\n\s*)?(?=\S)
      | (?:{_EAGER}[!,.]\ )?{_HERE}\ (?:the|a|my)\ (?:{_REVISED})\ {_OBJECT}:\ +(?=\S)""",
    re.IGNORECASE | re.VERBOSE,
)
_CHANGE = r"(?:change|edit|revision|fix|correction|improvement|modification|adjustment|tweak)e?s"
_APART = r"(?:\r?\n){2,}+(?:-{3,}\s*+)?"
# Last paragraphs that talk about the revision. The group `label` is how each is known.
_POSTSCRIPTS = [
    re.compile(_APART + pattern + r"\s*\Z", re.IGNORECASE | re.VERBOSE)
    for pattern in (
        rf"""[(*_]*(?:note:[*_]*\ )?(?P<label>
              (?:this|the)\ (?:{_REVISED})\ (?:version|draft)\ (?:is\ now|now|meets|addresses)
            | I(?:['’]ve|\ have)?\ (?:(?:{_REVISED})\ (?:the|my)\ {_OBJECT}
                                    | (?:removed|replaced|changed)\ (?:the\ words?\ )?["“'`])
            )[^\n]{{0,400}}""",
        rf"""[(*_]*(?:please\ |just\ )?
            (?P<label>let\ me\ know\ if|would\ you\ like|do\ you\ want|want\ me\ to|happy\ to)
            [^\n]{{0,80}}\b(?:(?:another|different|shorter|longer|more\ \w+)\ (?:version|draft)
               | (?:any|further|more|other)\ (?:\w+\ )?{_CHANGE}|(?:adjust|revise|tweak)\ )
            [^\n]{{0,80}}""",
        rf"""[\#*_\ ]*(?P<label>(?:(?:summary|list|explanation)\ of\ (?:the\ )?
              |key\ |main\ )?{_CHANGE}
              (?:\ (?:I\ )?(?:made|applied))? | what\ (?:I\ |was\ )?changed
              | I(?:['’]ve|\ have)?\ made\ (?:the\ following|these)\ {_CHANGE})[:*_\ ]*+
            (?:\s*\n[\ \t]*(?:[-*+•]|\d+[.)])\ [^\n]*+)++""",
    )
]
_POSTSCRIPT_CHARACTERS = 4000
_DIFF = re.compile(r"^\+\+\+ .*\n@@ -\d", re.MULTILINE)
_DEFINITION = re.compile(r"^(?:async |export )?(?:def|class|function) (\w+)", re.MULTILINE)
_CORRECTS = re.compile(
    r"\b(?:wrong|mistake|incorrect|correct(?:ed|ion)|fixed|actually|wait|oops|revised|final)\b",
    re.I,
)
_NOT_THE_ANSWER = re.compile(
    r"\b(?:original(?:ly)?|old|previous|instead of|buggy|avoid|usage|example|output|prints"
    r"|to (?:use|test|run|call))\b|^\W*(?:before|wrong|incorrect|use|tests?)\W*$",
    re.IGNORECASE,
)
_MOST_JSON_STARTS = 200


def without_reasoning(reply: str, prompt: Iterable[str] = ()) -> str:
    """A server's template may have opened the tag, so that the reply only closes it."""
    if opened := _REASONING.match(reply):
        return reply[opened.end() :]
    closed = _END_OF_REASONING.search(reply) if "</think" in reply else None
    if (
        not closed
        or "<think" in reply[: closed.start()]
        or any(closed[1] in each for each in prompt)
    ):
        return reply
    is_code = any(each.start <= closed.start() < each.end for each in code_blocks(reply))
    return reply if is_code else reply[closed.end() :]


def draft_in(reply: str, form: Extraction, *, revises: str | None = None, asked: str = "") -> str:
    """The reply without its wrapping: a preamble, a fence, a remark on the revision.

    `revises` is the earlier draft. An ending that it has too, or that was `asked` for, is content.
    """
    if form == "code" and (block := _answer_block(reply, code_blocks(reply))):
        code = reply[block.start : block.end]
        if _DIFF.search(code):
            return f"{code}\n"
        is_in_list = reply[: block.start].rsplit("\n", 2)[-2].startswith((" ", "\t"))
        return (textwrap.dedent(code) if is_in_list else code).strip("\n").rstrip()
    # The first line's indent may matter, as in a function's body. A diff's last spaces do.
    text = reply.lstrip("\n") if re.match(r"\n*(?: {2,}|\t)\S", reply) else reply.lstrip()
    text = text if _DIFF.search(text) else text.rstrip()
    if preamble := _PREAMBLE.match(text):
        text = text[preamble.end() :]
    if form == "json":
        return _json_in(text.strip())
    return text if revises is None else _without_postscripts(text, revises, asked)


def _without_postscripts(text: str, earlier: str, asked: str) -> str:
    for pattern in _POSTSCRIPTS:
        found = pattern.search(text, max(len(text) - _POSTSCRIPT_CHARACTERS, 0))
        if found and not pattern.search(earlier[-_POSTSCRIPT_CHARACTERS:]):
            label = found["label"].casefold()
            is_known = re.search(
                rf"(?:^[\W_]*|[\"'#*] ?){re.escape(label)}\b", earlier + "\n" + asked, re.I | re.M
            )
            if not is_known:
                return _without_postscripts(text[: found.start()].rstrip(), earlier, asked)
    return text


def _answer_block(text: str, blocks: Sequence[Block]) -> Block | None:
    """The first block that defines something, unless a later one corrects it."""
    blocks = [each for each in blocks if text[each.start : each.end].strip()]
    names = {each: set(_DEFINITION.findall(text[each.start : each.end])) for each in blocks}
    chosen = next((each for each in blocks if names[each]), blocks[0] if blocks else None)
    for earlier, block in itertools.pairwise(blocks):
        assert chosen
        between = re.sub(r"[`~]{3,}.*", "", text[earlier.end : block.start])
        is_alike = bool(names[block]) >= bool(names[chosen])
        replaces = names[block] & names[chosen] or (is_alike and _CORRECTS.search(between))
        if block.start > chosen.start and replaces and not _leads_elsewhere(between):
            chosen = block
    return chosen


def _leads_elsewhere(lead: str) -> bool:
    """Whether its last sentence says that what follows is an example, or an old version."""
    return bool(_NOT_THE_ANSWER.search(re.split(r"[.!?]\s|\n", lead.strip())[-1]))


def without_echo(text: str, findings: Iterable[Finding]) -> str:
    """A small model may repeat that a word is missing, and so seem to have included it."""
    for finding in findings:
        if finding.missing and finding.message not in finding.missing and finding.message in text:
            text = text.replace(finding.message, "").strip()
    return text


def json_values(text: str) -> Iterator[tuple[Any, int, int]]:
    """Each outermost JSON object or array in `text`, with its start and end."""
    decoder, opener, position = json.JSONDecoder(), re.compile(r"[{\[]"), 0
    for _ in range(_MOST_JSON_STARTS):
        if not (start := opener.search(text, position)):
            return
        try:
            value, position = decoder.raw_decode(text, start.start())
            yield value, start.start(), position
        except json.JSONDecodeError as error:
            position = max(error.pos, start.end())
        except (ValueError, RecursionError):
            return


def _json_in(text: str) -> str:
    """The one value that the text gives as its answer. If that is unclear, the text as it is."""
    blocks = [block for block in code_blocks(text) if block.language in ("", "json")]
    if block := _answer_block(text, blocks):
        return (
            text[block.start : block.end].strip()
            if len(blocks) == 1 or block != blocks[0]
            else text
        )
    values = list(json_values(text))
    edges = [0, *(edge for _, start, end in values for edge in (start, end)), len(text)]
    prose = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    # A part of a broken object must not pass, so the words around may hold no loose bracket.
    if any(re.search(r"[{}\[\]]", re.sub(r"\{\w*\}|\[[\w .…]*\]", "", each)) for each in prose):
        return text
    stated = [i for i, _ in enumerate(values) if re.search(r"(?:\A|[:\n])[ *`]*\Z", prose[i])]
    stated = [i for i in stated if not _is_citation(values[i][0], prose[i + 1])]
    stated = stated or [
        i for i, (value, *_) in enumerate(values) if value and isinstance(value, dict)
    ]
    if len(stated) == 1 or (stated and _CORRECTS.search(prose[stated[-1]])):
        _, start, end = values[stated[-1]]
        return text[start:end]
    return text


def _is_citation(value: Any, after: str) -> bool:
    is_numbers = isinstance(value, list) and len(value) == 1 and isinstance(value[0], int)
    return is_numbers and bool(re.match(r" +[a-z]", after))

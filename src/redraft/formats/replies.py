"""Takes reasoning, code and JSON out of a model's reply, by their marks and never by its words."""

import json
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from redraft.formats.markdown import Block, code_blocks
from redraft.formats.spans import around

Extraction = Literal["text", "code", "json", "number", "pattern"]

_REASONING = re.compile(r"\A\s*<(think|thinking)>.*?(?:</\1>\s*|\Z)", re.DOTALL)
_END_OF_REASONING = re.compile(r"(?<![`\"'(])(</think(?:ing)?>)(?! ?[a-z,.`])\s*")
_DIFF = re.compile(r"^\+\+\+ .*\n@@ -\d", re.MULTILINE)
# Some models were tuned to write these labels.
_QUERY_LABEL = re.compile(r"\A\s*SQL ?Query:\s*|\n\s*SQLResult:.*", re.DOTALL)
_DEFINITION = re.compile(r"^(?:async |export )?(?:def|class|function) (\w+)", re.MULTILINE)
_MOST_JSON_STARTS = 200


def without_reasoning(reply: str, prompt: Iterable[str] = ()) -> str:
    """A server's template may have opened the tag, so that the reply only closes it."""
    if opened := _REASONING.match(reply):
        return reply[opened.end() :]
    closed = _END_OF_REASONING.search(reply) if "</think" in reply else None
    if not closed or "<think" in reply[: closed.start()]:
        return reply
    is_quoted = any(closed[1] in text for text in prompt)
    is_code = any(block.start <= closed.start() < block.end for block in code_blocks(reply))
    return reply if is_quoted or is_code else reply[closed.end() :]


def draft_in(reply: str, form: Extraction) -> str:
    """The code or the JSON in a reply, where that was asked for. Words are kept whole."""
    if form == "code" and (block := _answer_block(reply, code_blocks(reply))):
        code = reply[block.start : block.end]
        if _DIFF.search(code):
            return f"{code}\n"
        is_in_list = reply[: block.start].rsplit("\n", 2)[-2].startswith((" ", "\t"))
        return (textwrap.dedent(code) if is_in_list else code).strip("\n").rstrip()
    if form == "code":
        reply = _QUERY_LABEL.sub("", reply)
    # The first line's indent may matter, as in a function's body. A diff's last spaces do.
    text = reply.lstrip("\n") if re.match(r"\n*(?: {2,}|\t)\S", reply) else reply.lstrip()
    text = text if _DIFF.search(text) else text.rstrip()
    return _json_in(text.strip()) if form == "json" else text


def _answer_block(text: str, blocks: Sequence[Block]) -> Block | None:
    """The first block that defines something, or the last that defines it again."""
    blocks = [block for block in blocks if text[block.start : block.end].strip()]
    names = {block: set(_DEFINITION.findall(text[block.start : block.end])) for block in blocks}
    first = next((block for block in blocks if names[block]), blocks[0] if blocks else None)
    return first and next((block for block in blocks[::-1] if names[block] & names[first]), first)


def json_values(text: str) -> Iterator[tuple[Any, int, int]]:
    """Each outermost JSON object or array in `text`, with its start and end."""
    decoder, opener, position = json.JSONDecoder(strict=False), re.compile(r"[{\[]"), 0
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
    if blocks:
        return text if blocks[1:] else text[blocks[0].start : blocks[0].end].strip()
    values = list(json_values(text))
    prose = around(text, ((start, end) for _, start, end in values))
    # A part of a broken object must not pass, so the words around may hold no loose bracket.
    if any(re.search(r"[{}\[\]]", re.sub(r"\{\w*\}|\[[\w .…]*\]", "", piece)) for piece in prose):
        return text
    stated = [i for i, _ in enumerate(values) if re.search(r"(?:\A|[:\n])[ *`]*\Z", prose[i])]
    stated = [i for i in stated if not _is_citation(values[i][0], prose[i + 1])]
    stated = stated or [
        i for i, (value, *_) in enumerate(values) if value and isinstance(value, dict)
    ]
    if len(stated) == 1:
        _, start, end = values[stated[0]]
        return text[start:end]
    return text


def _is_citation(value: Any, after: str) -> bool:
    is_numbers = isinstance(value, list) and len(value) == 1 and isinstance(value[0], int)
    return is_numbers and bool(re.match(r" +[a-z]", after))

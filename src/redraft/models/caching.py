"""Marks the prefixes of a request that will be sent again, for a server that caches only those."""

from collections.abc import Mapping
from typing import Any

from redraft.core.calls import Request

LEAST_CACHED_CHARACTERS = 3000  # no model caches under 1,024 tokens
_MARKS = {"cache_control": {"type": "ephemeral"}, "prompt_cache_breakpoint": {"mode": "explicit"}}


def marked_messages(request: Request) -> list[dict[str, Any]]:
    """In OpenAI's shape."""
    messages = list(map(dict, request.messages))
    if field := request.cache_mark:
        for end in request.shared_prefixes:
            mark_prefix(messages, end, {field: _MARKS[field]})
    return messages


def mark_prefix(turns: list[dict[str, Any]], characters: int, mark: Mapping[str, Any]) -> None:
    """Mark the block in which so many characters of text end, split there if need be."""
    for turn in turns:
        content = turn.get("content")
        if not content:
            continue
        # In blocks, so that each request is alike up to here.
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else list(content)
        turn["content"] = blocks
        for index, block in enumerate(blocks):
            text = block.get("text") or block.get("content") or ""
            if text and characters <= len(text):
                head, rest = text[:characters], text[characters:]
                if "text" in block and head.strip() and rest.strip():
                    blocks[index : index + 1] = {**block, "text": head}, {**block, "text": rest}
                blocks[index] = {**blocks[index], **mark}
                return
            characters -= len(text)

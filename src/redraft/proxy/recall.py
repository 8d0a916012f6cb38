"""Keeps what a model needs back with its tools' results, since most clients drop it.

That is Gemini's thought signatures, and the reasoning of DeepSeek, Claude and OpenAI's Responses.
"""

import json
from collections.abc import Sequence
from typing import Any

from redraft.core.calls import EARLIER_TURNS, Message, fingerprint
from redraft.models.translation import as_object

_MOST_CHARACTERS = 2**25


class Recall:
    def __init__(self) -> None:
        self._kept: dict[str, str] = {}  # oldest first
        self._size = 0

    def keep(self, calls: Sequence[Message] | None, reasoning: Message | None) -> None:
        calls, fields = calls or (), reasoning or {}
        extras = [call.get("extra_content") for call in calls]
        if calls and (fields or any(extras)) and (key := _key(calls)) not in self._kept:
            self._kept[key] = json.dumps([fields, extras])
            self._size += len(self._kept[key])
        while self._size > _MOST_CHARACTERS:
            self._size -= len(self._kept.pop(next(iter(self._kept))))

    def restored(self, message: Message) -> Message:
        message = {name: value for name, value in message.items() if name != EARLIER_TURNS}
        calls = message.get("tool_calls")
        if not (isinstance(calls, list) and (kept := self._kept.get(_key(calls)))):
            return message
        fields, extras = json.loads(kept)
        pairs = zip(calls, extras, strict=True)
        whole = [{**call, "extra_content": extra} if extra else call for call, extra in pairs]
        return {**message, **fields, "tool_calls": whole}


def _key(calls: Any) -> str:
    """Some servers number their calls from 0, so an id alone could find another client's."""
    described = []
    for call in calls:
        match call:
            case {"id": id_, "function": {"name": name, "arguments": str(arguments)}}:
                described.append([id_, name, as_object(arguments)])
            case _:
                described.append([])
    return fingerprint(described)

"""What a draft holds: a text, files by name, or tool calls."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from redraft.core.calls import with_calls_shown
from redraft.core.errors import InputError

TEXT = ""
"""The name of the only part of a draft that is no file."""
_HEADING = re.compile(r"(?:\A\s*|\n)━━━ (.+) ━━━\n")


@dataclass(frozen=True)
class Parts:
    texts: Mapping[str, str]
    tool_calls: Sequence[Mapping[str, Any]] | None = None
    reasoning: Mapping[str, Any] | None = field(default=None, compare=False)
    """With tool calls: what the model needs back beside their results."""
    is_unfinished: bool = False
    """Whether the text is only the start of a reply."""

    @classmethod
    def of(cls, text: str) -> "Parts":
        return cls({TEXT: text})

    @property
    def are_files(self) -> bool:
        return TEXT not in self.texts

    @cached_property
    def text(self) -> str:
        """All the parts as a person reads them. Only a person's own edit of it is parsed."""
        joined = "".join(self._heading(name) + text for name, text in self.texts.items())
        return with_calls_shown(joined, self.tool_calls) if self.tool_calls else joined

    @cached_property
    def offsets(self) -> dict[str, int]:
        """Where each part begins in `text`."""
        offsets, done = {}, 0
        for name, text in self.texts.items():
            offsets[name] = done + len(self._heading(name))
            done = offsets[name] + len(text)
        return offsets

    @property
    def identity(self) -> str:
        """The same only for drafts that a critic cannot tell apart."""
        identity = json.dumps(dict(self.texts)) if self.are_files else self.text
        return f"{identity}\0" if self.is_unfinished else identity

    def with_texts(self, changed: Mapping[str, str]) -> "Parts":
        return replace(self, texts={**self.texts, **changed})

    def as_edited(self, text: str) -> "Parts":
        """A reviewer's version of `text`. A file that it leaves out stays as it was."""
        opening, *pieces = _HEADING.split(text)
        if self.are_files and any(map(_HEADING.search, self.texts.values())):
            raise InputError("A file has a line like ━━━ NAME ━━━, so its edit cannot be read.")
        if self.are_files and pieces and not opening:
            return self.with_texts(dict(zip(pieces[::2], pieces[1::2], strict=True)))
        if len(self.texts) > 1:
            raise InputError("An edit of several files needs the line ━━━ NAME ━━━ above each.")
        return Parts(dict.fromkeys(self.texts, text))

    def _heading(self, name: str) -> str:
        return f"\n━━━ {name} ━━━\n" if len(self.texts) > 1 else ""

"""Keeps a judge's replies about a file, so that the next check pays only for what has changed."""

import contextlib
import json
from pathlib import Path
from typing import Any

from redraft.core.calls import fingerprint
from redraft.core.files import replacing
from redraft.models.weights import cache_folder
from redraft.recipe.recipe import Recipe
from redraft.store.records import Entry


class RememberedCalls(dict[str, Entry]):
    """By the journal's key, which is a hash of the whole request. Every check still runs."""

    def __init__(self, recipe: Recipe, name: str) -> None:
        judge = recipe.roles.critic
        how = [getattr(judge.model, "address", None), recipe.settings.base_url, judge.params]
        how += [recipe.settings.critic_base_url, judge.reasoning_effort]
        self._file = cache_folder() / "checks" / fingerprint([str(Path(name).resolve()), how])
        self._used: set[str] = set()
        with contextlib.suppress(OSError, ValueError, AttributeError):
            for key, reply in json.loads(self._file.read_bytes()).items():
                self[key] = Entry(key, "shared", judge.name, {}, reply)

    def get(self, key: str, default: Any = None, /) -> Any:
        self._used.add(key)
        return super().get(key, default)

    def save(self) -> None:
        """Only those of this check, so that it never grows. They quote the file, so are private."""
        if replies := {key: entry.outcome for key, entry in self.items() if key in self._used}:
            with contextlib.suppress(OSError):
                self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
                with replacing(self._file) as partial:
                    partial.write_text(json.dumps(replies), encoding="utf-8")

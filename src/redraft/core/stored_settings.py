"""Settings as a store keeps them, and whether work that they began can go on."""

import json
from collections.abc import Mapping
from typing import Any

from redraft.core.errors import InputError
from redraft.core.settings import OPTIONS, flag


def has_python_objects(stored: Mapping[str, Any]) -> bool:
    """Whether stored settings name a function or a type, which only its own program has."""
    values = (
        stored.get(name)
        for name, option in OPTIONS.items()
        if option.kind not in ("mapping", "tools")
    )
    lists = (value if isinstance(value, list) else [value] for value in values)
    return any(isinstance(item, dict) and "python" in item for items in lists for item in items)


def first_change(now: Mapping[str, Any], stored: Mapping[str, Any]) -> str | None:
    """The first setting that differs. One that is newer than the stored work counts as unset."""

    def as_stored(value: Any) -> Any:
        text = json.dumps(value)
        return None if text in ("[]", "{}", "false") else json.loads(text)

    return next((name for name in now if as_stored(now[name]) != as_stored(stored.get(name))), None)


def require_unchanged(now: Mapping[str, Any], stored: Mapping[str, Any], since: str) -> None:
    """Refuse to go on with work that other settings began."""
    if (name := first_change(now, stored)) == "files":
        raise InputError(f"A task, schema or critic file has changed since {since}")
    if name:
        was = json.dumps(stored.get(name))[:200]
        raise InputError(f"{flag(name)} has changed (it was {was}) since {since}")

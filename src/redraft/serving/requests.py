"""What a client may do to a recipe: add rules and lower limits, and nothing else."""

import re
from collections.abc import Mapping
from typing import Any

from redraft.core.errors import InputError, unknown
from redraft.core.settings import OPTIONS, flag, require_number
from redraft.recipe.recipe import Recipe

ADDED = [name for name, option in OPTIONS.items() if option.in_requests == "add"]
LOWERED = [name for name, option in OPTIONS.items() if option.in_requests == "lower"]

_MOST_ADDED = 50


def for_client(recipe: Recipe, wishes: Mapping[str, Any], **changes: Any) -> Recipe:
    """`wishes` are the client's own words. `changes` are settings that its protocol has."""
    wishes = {name: value for name, value in wishes.items() if value is not None}
    for name in wishes.keys() - {*ADDED, *LOWERED}:
        raise unknown('field of "redraft"', name, (*ADDED, *LOWERED))
    if wishes.get("grounded_in") == []:
        raise InputError('"grounded_in" is empty, so nothing could be checked against it.')
    for name in ADDED:
        if lines := [*_texts(wishes, name), *changes.pop(name, ())]:
            changes[name] = lines
    changes |= {name: wishes[name] for name in LOWERED if name in wishes}
    for name in changes.keys() & {*LOWERED, "max_output_tokens"}:
        require_number(name, changes[name], 0)
        if (limit := getattr(recipe.settings, name)) is not None:
            changes[name] = min(changes[name], limit)
    return recipe.adjusted(**changes)


def in_fields(message: str, names: Mapping[str, str]) -> str:
    """A message about settings, with a request's names for them in place of their flags."""
    fields = {flag(name): f'"{field}"' for name, field in names.items()}
    return re.sub(r'(?<![\w"])--[a-z-]+', lambda found: fields.get(found[0], found[0]), message)


def _texts(wishes: Mapping[str, Any], name: str) -> list[str]:
    asked = wishes.get(name, [])
    texts = [asked] if isinstance(asked, str) else asked
    if (
        not isinstance(texts, list)
        or len(texts) > _MOST_ADDED
        or not all(isinstance(t, str) for t in texts)
    ):
        raise InputError(f'"{name}" must be a list of at most {_MOST_ADDED} strings.')
    return texts

"""The values of a JSON text, each with its place."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}:,]|[^][{}:,\s]+')


@dataclass(frozen=True)
class Leaf:
    path: tuple[str | int, ...]
    value: Any
    start: int
    end: int
    opening: int
    """Where its key begins, if it has one of its own, and else its `start`."""

    @property
    def pointer(self) -> str:
        return "".join(f"/{str(part).replace('~', '~0').replace('/', '~1')}" for part in self.path)


def is_json(text: str) -> bool:
    """Whether it is an object or an array."""
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False


def leaves(text: str) -> list[Leaf] | None:
    """An empty list or object is one too. None unless the text is an object or an array."""
    if not is_json(text):
        return None
    found, path, tokens = [], list[Any](), list(_TOKEN.finditer(text))
    for at, (token, following) in enumerate(zip(tokens, [*tokens[1:], tokens[0]], strict=True)):
        opening = tokens[at - 2 if tokens[at - 1][0] == ":" else at].start()
        if token[0] in ("{", "["):
            if following[0] in ("}", "]"):
                found.append(Leaf(tuple(path), None, token.start(), following.end(), opening))
            path.append(0)
        elif token[0] in ("}", "]"):
            path.pop()
        elif token[0] == "," and isinstance(path[-1], int):
            path[-1] += 1
        elif following[0] == ":":
            path[-1] = json.loads(token[0])
        elif token[0] not in (":", ","):
            found.append(Leaf(tuple(path), json.loads(token[0]), *token.span(), opening))
    return found


def json_path(steps: Sequence[str | int]) -> str:
    return "$" + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)

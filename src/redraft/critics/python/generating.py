"""More inputs for a program, made from those that it was given."""

import random
import re
from collections.abc import Sequence
from typing import Any

from redraft.critics.python.evidence import Example

_VARIANTS = 24
_LARGE = 2000


def similar_calls(examples: Sequence[Example]) -> list[str]:
    """Each differs a little from a test, so that it is likely to be an input that is allowed."""
    generator, calls = random.Random(0), []
    for example in generator.choices(examples, k=_VARIANTS) if examples else ():
        arguments = list(example.arguments)
        at = generator.randrange(len(arguments))
        arguments[at] = _varied(arguments[at], generator)
        calls.append(_written(example, arguments))
    return list(dict.fromkeys(calls))


def similar_inputs(stdin: str) -> list[str]:
    """With one of its last numbers a little larger or smaller. The first ones are often counts."""
    numbers = list(re.finditer(r"(?<!\S)[1-9]\d{0,17}(?!\S)", stdin))[-2:]
    return [
        f"{stdin[: each.start()]}{int(each[0]) + step}{stdin[each.end() :]}"
        for each in numbers
        for step in (1, -1)
        if int(each[0]) + step
    ]


def large_call(examples: Sequence[Example]) -> str | None:
    """With each list or text made long. A larger number could take for ever."""
    if not (sized := [e for e in examples if any(map(_is_sequence, e.arguments))]):
        return None
    example, generator = max(sized, key=lambda each: len(repr(each))), random.Random(0)
    return _written(example, [_enlarged(each, generator) for each in example.arguments])


def _varied(value: Any, generator: random.Random) -> Any:
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):  # of the same sign
        return value + generator.randint(1, 3) * (-1 if value < 0 else 1)
    if not _is_sequence(value):
        return value
    items, at = list(value), generator.randrange(len(value))
    choice = generator.choice(["repeat", "vary", *["drop"] * (len(items) > 1)])
    if choice == "vary" and not isinstance(value, str):
        items[at] = _varied(items[at], generator)
    elif choice == "drop":
        del items[at]
    else:
        items.insert(generator.randrange(len(items) + 1), items[at])
    return _like(value, items)


def _enlarged(value: Any, generator: random.Random) -> Any:
    if not _is_sequence(value):
        return value
    if all(type(each) is int for each in value):
        return _like(value, generator.sample(range(min(value), min(value) + 9 * _LARGE), _LARGE))
    if not isinstance(value, str) and all(isinstance(each, str) for each in value):
        return _like(value, [f"{generator.choice(value)}{n}" for n in range(_LARGE)])
    return _like(value, generator.choices(value, k=_LARGE))


def _like(value: Any, items: list[Any]) -> Any:
    """Of the same type, and sorted if it was."""
    if all(type(each) is int for each in value) and list(value) == sorted(value):
        items = sorted(items)
    return "".join(items) if isinstance(value, str) else type(value)(items)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | str) and len(value) > 0


def _written(example: Example, arguments: Sequence[Any]) -> str:
    return f"{example.function}({', '.join(map(repr, arguments))})"

"""More inputs for a program, made from those that it was given."""

import ast
import random
import re
from collections.abc import Sequence
from typing import Any

from redraft.critics.python.evidence import Example

_VARIANTS = 24
_SMALL = (2, 3, 4, 8, 9, 10, 25)
_LARGE = 2000


def similar_calls(examples: Sequence[Example], code: ast.Module) -> list[str]:
    """Each differs from a test in one argument, so that it is likely to be allowed.

    A whole number also takes small values, and those around the code's own, where faults lie.
    """
    generator, calls = random.Random(0), []
    own = [n.value for n in ast.walk(code) if isinstance(n, ast.Constant) and type(n.value) is int]
    numbers = {*_SMALL, *(each + step for each in own[:8] for step in (-1, 0, 1))}
    for example in generator.choices(examples, k=_VARIANTS) if examples else ():
        at = generator.randrange(len(example.arguments))
        calls.append(_with(example, at, _varied(example.arguments[at], generator)))
    # A larger number than any test has could take for ever.
    largest = max((a for e in examples for a in e.arguments if type(a) is int), default=0)
    for example in {each.function: each for each in examples}.values():
        for at, value in enumerate(example.arguments):
            taken = (n for n in sorted(numbers) if 1 < n <= largest + 2 and type(value) is int)
            calls += (_with(example, at, each) for each in taken)
    return list(dict.fromkeys(calls))


def _with(example: Example, at: int, value: Any) -> str:
    return _written(example, [*example.arguments[:at], value, *example.arguments[at + 1 :]])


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
    choice = generator.choice(["repeat", "vary", "reverse", *["drop"] * (len(items) > 1)])
    if choice == "reverse":
        return value[::-1]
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

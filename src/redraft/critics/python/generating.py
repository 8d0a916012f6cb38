"""More inputs for a program, made from those that it was given."""

import ast
import random
import re
from collections.abc import Sequence
from typing import Any

from redraft.critics.python.evidence import ExampleCall

_VARIANTS = 24
_SMALL = (2, 3, 4, 8, 9, 10, 25)
_LARGE = 2000
_MOST_RAISED = 8
_OTHER_CHARACTERS = " _7é-\n"


def similar_calls(examples: Sequence[ExampleCall], code: ast.Module) -> list[str]:
    """Each differs from a test in one argument, so that it is likely to be allowed.

    A whole number also takes small values, and those around the code's own, where faults lie.
    """
    generator, calls = random.Random(0), []
    constants = [
        n.value for n in ast.walk(code) if isinstance(n, ast.Constant) and type(n.value) is int
    ]
    numbers = {*_SMALL, *(constant + step for constant in constants[:8] for step in (-1, 0, 1))}
    for example in generator.choices(examples, k=_VARIANTS) if examples else ():
        at = generator.randrange(len(example.arguments))
        calls.append(_with(example, at, varied(example.arguments[at], generator)))
    # A larger number than any test has could take for ever.
    largest = max(
        (a for example in examples for a in example.arguments if type(a) is int), default=0
    )
    for example in {example.function: example for example in examples}.values():
        for at, value in enumerate(example.arguments):
            taken = (n for n in sorted(numbers) if 1 < n <= largest + 2 and type(value) is int)
            calls += (_with(example, at, number) for number in taken)
            if isinstance(value, list | dict | set):  # a caller may go on using it
                shown = [*map(repr, example.arguments)]
                argument, shown[at] = shown[at], "given"
                calls.append(f"given = {argument}; {example.function}({', '.join(shown)}); given")
    return list(dict.fromkeys(calls))


def edges(value: Any, texts: Sequence[str]) -> list[Any]:
    """Of the kinds that tests often leave out. Each of `texts` is put into a text."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        return [*map(type(value), (0, 1, -1, -2)), -value]
    if isinstance(value, str):
        inserted = (f"{value[:1]}{text}{value[1:]}" for text in texts)
        return ["", value[:1], value.swapcase(), f" {value} ", f"-{value}", *inserted]
    if isinstance(value, bytes):
        return [text.encode("latin-1", "replace") for text in edges(value.decode("latin-1"), texts)]
    if isinstance(value, dict):
        return [dict(zip(value, items, strict=False)) for items in edges([*value.values()], texts)]
    if not isinstance(value, list | tuple | set) or not value:
        return []
    first, *rest = sorted(value, key=repr) if isinstance(value, set) else value
    found = [[], [first], [first] * len(value), *([edge, *rest] for edge in edges(first, texts))]
    if all(type(item) in (int, float) for item in value):
        found.append([-item for item in value])
    out_of_order = ([*rest, first], [first, *rest, first])
    return [*(_like(value, edge) for edge in found), *map(type(value), out_of_order)]


def telling_texts(code: ast.Module) -> list[str]:
    """A character of each class, and the short texts that the code itself looks for."""
    constants = (node.value for node in ast.walk(code) if isinstance(node, ast.Constant))
    short = dict.fromkeys(text for text in constants if isinstance(text, str) and len(text) < 4)
    return [*_OTHER_CHARACTERS, *[*short][:12]]


def larger(value: Any) -> list[Any]:
    if type(value) in (int, float):
        return [value + 1, 2 * value, 2 * value + 1, 10 * value + 1]
    if not _is_sequence(value):
        return []
    one_raised = (
        [*value[:at], item + 1, *value[at + 1 :]]
        for at, item in enumerate(value[:_MOST_RAISED])
        if type(item) in (int, float)
    )
    return [_like(value, items) for items in (*one_raised, [*value, *value])]


def _with(example: ExampleCall, at: int, value: Any) -> str:
    return written(example, [*example.arguments[:at], value, *example.arguments[at + 1 :]])


def similar_inputs(stdin: str) -> list[str]:
    """With one of its last numbers a little larger or smaller. The first ones are often counts."""
    numbers = list(re.finditer(r"(?<!\S)[1-9]\d{0,17}(?!\S)", stdin))[-2:]
    return [
        f"{stdin[: match.start()]}{int(match[0]) + step}{stdin[match.end() :]}"
        for match in numbers
        for step in (1, -1)
        if int(match[0]) + step
    ]


def large_call(examples: Sequence[ExampleCall]) -> str | None:
    """With each list or text made long. A larger number could take for ever."""
    sized = [example for example in examples if any(map(_is_sequence, example.arguments))]
    if not sized:
        return None
    example, generator = max(sized, key=lambda example: len(repr(example))), random.Random(0)
    return written(example, [_enlarged(argument, generator) for argument in example.arguments])


def varied(value: Any, generator: random.Random) -> Any:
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
        items[at] = varied(items[at], generator)
    elif choice == "drop":
        del items[at]
    else:
        items.insert(generator.randrange(len(items) + 1), items[at])
    return _like(value, items)


def _enlarged(value: Any, generator: random.Random) -> Any:
    if not _is_sequence(value):
        return value
    if all(type(item) is int for item in value):
        return _like(value, generator.sample(range(min(value), min(value) + 9 * _LARGE), _LARGE))
    if not isinstance(value, str) and all(isinstance(item, str) for item in value):
        return _like(value, [f"{generator.choice(value)}{n}" for n in range(_LARGE)])
    return _like(value, generator.choices(value, k=_LARGE))


def _like(value: Any, items: list[Any]) -> Any:
    """Of the same type, and sorted if it was."""
    if all(type(item) is int for item in value) and list(value) == sorted(value):
        items = sorted(items)
    return "".join(items) if isinstance(value, str) else type(value)(items)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | str) and len(value) > 0


def written(example: ExampleCall, arguments: Sequence[Any]) -> str:
    return f"{example.function}({', '.join(map(repr, arguments))})"

"""More uses of a program's objects, made by repeating and varying the steps of its tests."""

import ast
import builtins
import contextlib
import copy
import random
from collections.abc import Iterator, Sequence

from redraft.critics.python.generating import varied
from redraft.critics.python.syntax import FUNCTIONS

_VARIANTS = 200
_MOST_STEPS = 20
_FURTHER_STEPS = 6
_SMALL = 20


def similar_sequences(tests: ast.Module) -> list[str]:
    """Each is one test with nothing asserted, and then some of its steps with other values."""
    bodies = {node: [*_steps(node.body)] for node in ast.walk(tests) if isinstance(node, FUNCTIONS)}
    outermost = [*_steps(tests.body)]
    shared: list[ast.stmt] = [step for step in outermost if isinstance(step, ast.Assign)]
    shared += (step for node, steps in bodies.items() if node.name == "setUp" for step in steps)
    groups = [outermost, *([*shared, *steps] for steps in bodies.values())]
    usable = [steps[:_MOST_STEPS] for steps in groups if steps]
    generator = random.Random(0)
    chosen = generator.choices(usable, k=_VARIANTS) if usable else ()
    return list(dict.fromkeys(_variant(steps, generator) for steps in chosen))


def _steps(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """An assertion gives way to the values that it compares."""
    for statement in body:
        match statement:
            case ast.Assert(test=ast.Compare(ops=[ast.Eq() | ast.Is()]) as test):
                values = [test.left, *test.comparators]
            case ast.Assert(test=test):
                values = [test]
            case ast.Expr(ast.Call(ast.Attribute(attr=name), values)) if name.startswith("assert"):
                pass
            case ast.Expr(value):
                values = [value]
            case _:
                values = []
                yield from [statement] * isinstance(statement, ast.Assign | ast.Delete)
        yield from (ast.Expr(value) for value in values if _uses_the_program(value))


def _uses_the_program(value: ast.expr) -> bool:
    return any(isinstance(n, ast.Name) and not hasattr(builtins, n.id) for n in ast.walk(value))


def _variant(steps: list[ast.stmt], generator: random.Random) -> str:
    constants = [n.value for step in steps for n in ast.walk(step) if isinstance(n, ast.Constant)]
    acts = [step for step in steps[1:] if not isinstance(getattr(step, "value", None), ast.Name)]
    further = generator.choices(acts, k=_FURTHER_STEPS) if acts else steps[-1:]
    sequence = [copy.deepcopy(step) for step in (*steps, *further)]
    for at, step in enumerate(sequence):
        is_further = at >= len(steps)
        if generator.random() >= (0.6 if is_further else 1 / len(steps)):
            continue
        if places := [n for n in ast.walk(step) if isinstance(n, ast.Constant | ast.Call)]:
            place = generator.choice(places)
            if isinstance(place, ast.Constant):
                alike = [other for other in constants if type(other) is type(place.value)]
                if isinstance(value := place.value, int):  # a much larger one could take for ever
                    small = (n for n in alike if isinstance(n, int) and n <= max(value, _SMALL))
                    alike = [*small, *[type(value)()] * is_further]
                place.value = generator.choice(alike)
            elif place.args:
                index = generator.randrange(len(place.args))
                place.args[index] = _other_argument(place.args[index], generator)
    return "; ".join(map(ast.unparse, sequence))


def _other_argument(argument: ast.expr, generator: random.Random) -> ast.expr:
    """One that is computed can only be reversed. If it is no list, the original refuses that."""
    known = _literal(argument)
    source = repr(varied(known[0], generator)) if known else f"({ast.unparse(argument)})[::-1]"
    with contextlib.suppress(SyntaxError):  # as for *arguments
        return ast.parse(source, mode="eval").body
    return argument


def _literal(node: ast.expr) -> list[object]:
    with contextlib.suppress(ValueError, TypeError):
        return [ast.literal_eval(node)]
    return []

"""More uses of a program, made by repeating and varying the steps of its tests."""

import ast
import builtins
import contextlib
import copy
import functools
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from redraft.critics.python.evidence import ExampleCall
from redraft.critics.python.generating import edges, larger, telling_texts, varied, written
from redraft.critics.python.syntax import FUNCTIONS, parse

_VARIANTS = 200
_MOST_STEPS = 20
_MOST_TESTS = 100
_FURTHER_STEPS = 6
_SMALL = 20
_OF_PYTEST = ("pytest", "approx", "capsys")


def similar_sequences(tests: ast.Module) -> list[str]:
    """Each is one test with nothing asserted, and then some of its steps with other values."""
    usable, generator = _tests_as_steps(tests), random.Random(0)
    chosen = generator.choices(usable, k=_VARIANTS) if usable else ()
    return list(dict.fromkeys(_variant(steps, generator) for steps in chosen))


def one_value_changed(
    tests: ast.Module, examples: Sequence[ExampleCall], code: ast.Module
) -> list[str]:
    """Each is a call or a test with one of its values at an edge, or larger.

    The larger ones come last, since one may take so long that the rest is never run.
    """
    fullest = sorted(examples, key=lambda example: len(repr(example.arguments)))
    per_function = {example.function: example for example in fullest}.values()
    calls = [parse(written(example, example.arguments)).body for example in per_function]
    wholes = []
    for steps in _tests_as_steps(tests):
        has_state = not all(isinstance(step, ast.Expr) for step in steps)
        wholes += [steps] if has_state else [[step] for step in steps]
    found, generator = list[str](), random.Random(0)
    for others in (functools.partial(edges, texts=telling_texts(code)), larger):
        found += (call for steps in calls for call in _changed(steps, others))
        in_tests = [call for steps in wholes[:_MOST_TESTS] for call in _changed(steps, others)]
        found += generator.sample(in_tests, min(len(in_tests), _VARIANTS))
    return list(dict.fromkeys(found))


def _changed(steps: list[ast.stmt], others: Callable[[Any], list[Any]]) -> Iterator[str]:
    calls = [node for step in steps for node in ast.walk(step) if isinstance(node, ast.Call)]
    in_calls = {ast.unparse(node) for call in calls for node in ast.walk(call)}
    sources = [ast.unparse(step) for step in steps]
    for at, source in enumerate(sources):
        step = parse(source).body[0]
        targets = [node for target in getattr(step, "targets", ()) for node in ast.walk(target)]
        if targets and in_calls.isdisjoint(map(ast.unparse, targets)):
            continue  # as for an expected value
        for node, value in _outermost_literals(step):
            line = source.encode()  # a node's columns count bytes
            before, after = line[: node.col_offset].decode(), line[node.end_col_offset :].decode()
            for other in others(value):
                if other != value:
                    yield "; ".join(
                        [*sources[:at], f"{before}{other!r}{after}", *sources[at + 1 :]]
                    )


def _outermost_literals(node: ast.AST) -> Iterator[tuple[ast.expr, object]]:
    if isinstance(node, ast.expr) and (known := _literal(node)):
        yield node, known[0]
    elif not isinstance(node, ast.JoinedStr):
        for child in ast.iter_child_nodes(node):
            yield from _outermost_literals(child)


def _tests_as_steps(tests: ast.Module) -> list[list[ast.stmt]]:
    functions = [node for node in ast.walk(tests) if isinstance(node, FUNCTIONS)]
    outermost = [*_steps(tests.body)]
    shared: list[ast.stmt] = [step for step in outermost if isinstance(step, ast.Assign)]
    shared += (step for node in functions if node.name == "setUp" for step in _steps(node.body))
    named = {node.name: node for node in functions}

    def with_fixtures(function: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[ast.stmt]:
        for name in (argument.arg for argument in function.args.args):
            if (fixture := named.get(name)) and fixture is not function:
                yield from _steps(fixture.body)
                exits = (n for n in ast.walk(fixture) if isinstance(n, ast.Return | ast.Yield))
                for value in [node.value for node in exits if node.value][:1]:
                    yield from parse(f"{name} = {ast.unparse(value)}").body
        yield from _steps(function.body)

    groups = [outermost, *([*shared, *with_fixtures(node)] for node in functions)]
    return [steps[:_MOST_STEPS] for steps in groups if steps]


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
            case ast.Expr(ast.Yield()):
                values = []
            case ast.Expr(value):
                values = [value]
            case _:
                values = []
                yield from [statement] * isinstance(statement, ast.Assign | ast.Delete)
        yield from (ast.Expr(value) for value in values if _uses_the_program(value))


def _uses_the_program(value: ast.expr) -> bool:
    names = {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
    return names.isdisjoint(_OF_PYTEST) and not names <= vars(builtins).keys()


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

"""Whether tests that pass show anything: they reach the draft, and are not answered by rote."""

import ast
import contextlib
import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from redraft.core.feedback import PASS, Feedback, abstain, fail
from redraft.critics.python.syntax import DEFINITIONS, FUNCTIONS, parsed

_ROTE = "It gives the tests' answers by rote. Work the answer out, for any input."
_ARITHMETIC = {ast.BinOp, ast.AugAssign, ast.While}
_ANY_WORK = {ast.Call, ast.For, ast.comprehension, ast.Subscript, ast.Lt, ast.LtE, ast.Gt, ast.GtE}
_MOST_OTHER_VALUES = 2  # a real table has entries that no test asks for


@dataclass(frozen=True)
class ExampleCall:
    """A test's call of the draft, on literal values."""

    function: str
    arguments: tuple[Any, ...]
    expected: Any = None


def names_bound(tree: ast.Module) -> set[str]:
    defined = set()
    for statement in tree.body:
        for node in [statement] if isinstance(statement, DEFINITIONS) else ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                defined.add(node.id)
            elif isinstance(node, DEFINITIONS):
                defined.add(node.name)
    return defined


def reach(tests: ast.Module, draft: ast.Module, prompt: ast.Module | None) -> Feedback:
    used = _names_in(tests)
    for helper in reversed(prompt.body if prompt else []):  # the tests may go through the prompt's
        used |= _names_in(helper) if getattr(helper, "name", None) in used else set()
    drafted = names_bound(draft) or _imported(draft)
    if hidden := drafted & used & (_imported(tests) | names_bound(tests)):
        callable_ones = {node.name for node in draft.body if isinstance(node, FUNCTIONS)}
        if (drafted & used) == hidden or hidden & callable_ones & _imported(tests):
            message = f"The tests bring their own {min(hidden)}, so the draft's was never run."
            return abstain("not-run", message)
    if drafted & used:
        return PASS
    wanted = sorted(used & names_bound(prompt)) if prompt else []
    if not wanted:
        return abstain("not-run", "The tests use nothing that the draft defines.")
    return fail("not-run", f"No test reaches it. It must define {wanted[0]}, by that name.")


def rote(tests: ast.Module, draft: ast.Module) -> Feedback | None:
    classes = [statement for statement in draft.body if isinstance(statement, ast.ClassDef)]
    defined = [*draft.body, *(statement for node in classes for statement in node.body)]
    functions = {node.name: node for node in defined if isinstance(node, FUNCTIONS)}
    examples = [
        example
        for example in examples_in(tests, with_methods=True)
        if example.function in functions and example.arguments
    ]
    if any(_ignores_its_input(functions[example.function]) for example in examples):
        return fail("rote", _ROTE, remedy="afresh")
    kept = [node for node in defined if isinstance(node, (*FUNCTIONS, ast.Assign, ast.AnnAssign))]
    values = [value for node in kept for value in _literals(node)]
    written = set(map(repr, values))
    known = [example for example in examples if _is_written_out(example, written)]
    tested = {*map(repr, _literals(tests)), "True", "False", "0", "1"}
    others = {repr(value) for value in values if isinstance(value, int | float | str)} - tested
    has_few_others = len(others) <= _MOST_OTHER_VALUES

    # It is nothing but a table of the tests.
    kinds = {type(node) for statement in kept for node in ast.walk(statement)}
    is_bare = not (others or kinds & _ANY_WORK or all(map(_is_plain, known)))
    is_covered = len(known) >= max(len(examples) - 1, 1 if is_bare else 2)
    is_table = is_covered and has_few_others and not kinds & _ARITHMETIC

    # Or it singles out inputs that only the tests would think of.
    special = [
        example
        for example in known
        if any(_is_unusual(a) and repr(a) in written for a in example.arguments)
    ]
    is_listed = any(not isinstance(a, str | int) for example in special for a in example.arguments)
    singles_out = 2 * len(special) >= len(examples) > 0 and (has_few_others or is_listed)
    if not (is_table or singles_out):
        return None
    # A right table of names, such as days or bases, looks the same once tests cover all of it.
    if all(isinstance(a, str) and a.isalpha() for example in known for a in example.arguments):
        return abstain("rote", "It is a table of the tests' cases. Test one that it does not list.")
    return fail("rote", _ROTE, remedy="afresh")


def reached(tests: ast.Module, code: ast.Module) -> set[str]:
    """The names that the tests use, or that what they use uses."""
    used = _names_in(tests)
    defined = {getattr(statement, "name", ""): statement for statement in code.body}
    while more := {n for name in used & defined.keys() for n in _names_in(defined[name])} - used:
        used |= more
    return used


def examples_in(tests: ast.AST, *, with_methods: bool = False) -> Iterator[ExampleCall]:
    expected: dict[ast.AST, ast.AST] = {}
    for node in ast.walk(tests):  # a comparison comes before its sides
        if isinstance(node, ast.Compare):
            expected |= {node.left: node.comparators[0], node.comparators[0]: node.left}
        elif isinstance(node, ast.Call) and not node.keywords:
            name = getattr(node.func, "id", "") or getattr(node.func, "attr", "") * with_methods
            with contextlib.suppress(ValueError, TypeError):
                arguments = tuple(map(ast.literal_eval, node.args))
                result = next(_literals(expected[node]), None) if node in expected else None
                yield ExampleCall(name, arguments, result)
        elif isinstance(node, (ast.For, *FUNCTIONS)):
            yield from _from_a_table(node)


def _from_a_table(node: ast.For | ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[ExampleCall]:
    """Those of a loop over cases, or of pytest's `parametrize`."""
    if isinstance(node, ast.For):
        tables = [(node.target, node.iter)]
    else:
        calls = (decorator for decorator in node.decorator_list if isinstance(decorator, ast.Call))
        tables = [(call.args[0], call.args[1]) for call in calls if call.args[1:]]
    for heads, table in tables:
        names, rows = re.findall(r"\w+", ast.unparse(heads)), next(_literals(table), None)
        for row in rows if isinstance(rows, list | tuple) else ():
            cells = row if names[1:] and isinstance(row, list | tuple) else [row]
            body = ast.Module(copy.deepcopy(node.body), [])
            yield from examples_in(_Filled(dict(zip(names, cells, strict=False))).visit(body))


@dataclass
class _Filled(ast.NodeTransformer):
    values: dict[str, Any]

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(self.values[node.id]) if node.id in self.values else node


def _is_written_out(example: ExampleCall, written: set[str]) -> bool:
    """Whether the draft holds both a test's input, perhaps as a text, and its answer."""
    has_input = any(repr(argument) in written for argument in example.arguments)
    if _is_plain(example):
        return has_input
    is_telling = isinstance(example.expected, int) and example.expected > 1000
    return (has_input or is_telling) and repr(example.expected) in written


def _is_plain(example: ExampleCall) -> bool:
    return example.expected is None or isinstance(example.expected, bool)


def _is_unusual(value: Any) -> bool:
    """Whether no general solution would be likely to hold it."""
    if isinstance(value, int | float):
        return abs(value) > 12 and value not in (16, 24, 32, 60, 64, 100, 400, 1000)
    return value is not None and len(value) > (3 if isinstance(value, str) else 1)


def _ignores_its_input(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    return not (function.decorator_list or _names_in(function) & {*parameters, "locals"})


def _literals(node: ast.AST) -> Iterator[Any]:
    """Outermost first, and not a docstring. A text that spells a list stands for that list."""
    is_text = isinstance(node, ast.Constant) and str(node.value).startswith(("(", "["))
    if is_text and (spelt := parsed(str(ast.literal_eval(node)))) and len(spelt.body) == 1:
        inner = getattr(spelt.body[0], "value", None)
        node = inner if isinstance(inner, ast.Tuple | ast.List) and inner.elts else node
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.expr):
        with contextlib.suppress(ValueError, TypeError):
            yield ast.literal_eval(node)
    for child in ast.iter_child_nodes(node):
        yield from _literals(child)


def _names_in(tree: ast.AST) -> set[str]:
    """Other than what it takes from a module, as in `calendar.isleap`."""
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.Import))
    modules = {alias.asname or alias.name for statement in imports for alias in statement.names}
    return {
        node.id if isinstance(node, ast.Name) else node.attr
        for node in ast.walk(tree)
        if isinstance(node, ast.Name)
        or (isinstance(node, ast.Attribute) and ast.unparse(node.value) not in modules)
    }


def _imported(tree: ast.Module) -> set[str]:
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    return {alias.asname or alias.name for statement in imports for alias in statement.names}

"""A user's tests as steps for the sandbox: plain asserts one by one, the rest by pytest."""

import ast
import builtins
import itertools
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from redraft.critics.python.evidence import names_bound
from redraft.critics.python.syntax import DEFINITIONS, FUNCTIONS, parse, parse_input
from redraft.sandbox.backends import is_installed
from redraft.sandbox.python import Step

REAL = "_builtin_"
"""The harness offers each built-in under this prefix too, where no draft can replace it."""

_MODULES = "__import__('sys').modules"
_IS_MAIN = ("__name__ == '__main__'", "'__main__' == __name__")
_MAY_BE_A_HELPER = re.compile(r"_|(?i:set_?up|tear)")
_FIXTURES = {"tmp_path", "capsys", "monkeypatch", "caplog"}
_BUILT_INS = {name for name in vars(builtins) if name[0] != "_"} - {"super", "exit", "quit"}
_STARTS_A_RUNNER = re.compile(r"\b(?:unittest\.main|pytest\.main|TextTestRunner)\(|^main\(\)$")
_HOOK = re.compile(r"setup|teardown|pytest", re.IGNORECASE)


@dataclass(frozen=True)
class Suite:
    steps: Sequence[Step]
    must_run: Sequence[str] = ()
    """The test functions. Each tells the harness its index when its body begins."""
    for_pytest: Step | None = None
    """The same tests as one step, if they are more than plain asserts."""
    needs_pytest: bool = False
    """Whether `steps` cannot stand in for that."""


def given_tests(tests: str) -> ast.Module:
    """Raises InputError if they are not Python."""
    return parse_input(textwrap.dedent(tests), "tests")


def for_the_draft(tests: ast.Module, draft: ast.Module) -> ast.Module:
    """A copy in which the draft stands for the module that is being written."""
    drafted = names_bound(draft)
    attributes = {ast.unparse(node) for node in ast.walk(tests) if isinstance(node, ast.Attribute)}

    def is_read_from(name: str) -> bool:
        return any(f"{name}.{attribute}" in attributes for attribute in drafted)

    def as_the_draft(module: str, names: Sequence[str] = ()) -> list[ast.stmt]:
        packages = itertools.accumulate(module.split("."), "{}.{}".format)
        targets = [*names, *(f"{_MODULES}[{package!r}]" for package in packages if package)]
        return parse(" = ".join([*targets, f"{_MODULES}[__name__]"])).body

    class Imports(ast.NodeTransformer):
        def visit_ImportFrom(self, node: ast.ImportFrom) -> object:
            names = {name.asname or name.name: name.name for name in node.names}
            modules = [name for name in names if name not in drafted and is_read_from(name)]
            is_real = not node.level and is_installed(node.module or "")
            if is_real or not (modules or {*names.values()} & {*drafted, "*"}):
                return node
            renamed = (f"{k} = {v}" for k, v in names.items() if k != v and k not in modules)
            return [*as_the_draft(node.module or "", modules), *parse("\n".join(renamed)).body]

        def visit_Import(self, node: ast.Import) -> object:
            module, name = node.names[0].name, node.names[0].asname or node.names[0].name
            if node.names[1:] or "." in name or not is_read_from(name) or is_installed(module):
                return node
            return as_the_draft(module, [name])

    return parse(ast.unparse(Imports().visit(parse(ast.unparse(tests)))))


def setting_up(tests: ast.Module, draft: ast.Module) -> list[str]:
    """The tests' imports and helpers, less pytest, which is slow to load."""
    as_given = set(map(ast.unparse, tests.body))
    return [
        source
        for node in for_the_draft(tests, draft).body
        if "pytest" not in (source := ast.unparse(node))
        if isinstance(node, (ast.Import, ast.ImportFrom, *DEFINITIONS)) or source not in as_given
    ]


def suite_of(tests: ast.Module, draft: ast.Module) -> Suite:
    tree = for_the_draft(tests, draft)
    defined = {node.name for node in ast.walk(tree) if isinstance(node, FUNCTIONS)}
    tree.body = list(_unwrapped(tree.body, defined))
    functions = _test_functions(tree)
    for index, function in enumerate(functions):
        function.body.insert(0, parse(f"_began_({index})").body[0])
    _use_real_built_ins(tree, _subjects(tree, draft))
    steps = [step for node in tree.body for step in _steps(node, defined)]
    must_run = [function.name for function in functions]
    needs_pytest = any(map(_needs_pytest, tree.body))
    if not (needs_pytest or any(map(_is_plain_test, tree.body))):
        return Suite(steps, must_run)
    in_tests = [node.name for node in tree.body if isinstance(node, DEFINITIONS)]
    return Suite(steps, must_run, {"pytest": ast.unparse(tree), "own": in_tests}, needs_pytest)


def with_real_built_ins(steps: Sequence[Step], draft: ast.Module) -> Suite:
    """For examples from a prompt, which are steps already."""
    sources = [step.get("test") or step.get("show") or step["load"] for step in steps]
    subjects = _subjects(parse("\n".join(sources)), draft)
    changed = []
    for step, source in zip(steps, sources, strict=True):
        _use_real_built_ins(tree := parse(source), subjects)
        changed.append({k: ast.unparse(tree) if v is source else v for k, v in step.items()})
    return Suite(changed)


def _unwrapped(body: list[ast.stmt], defined: set[str]) -> Iterator[ast.stmt]:
    """With the `__main__` block's statements in its place, and no call of a test runner."""
    for node in body:
        if isinstance(node, ast.If) and ast.unparse(node.test) in _IS_MAIN:
            yield from _unwrapped(node.body, defined)
            continue
        may_start = isinstance(node, ast.Expr | ast.Raise)
        runner = may_start and _STARTS_A_RUNNER.search(ast.unparse(node))
        if not runner or (runner[0] == "main()" and "main" in defined):
            yield node


def _test_functions(tree: ast.Module) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    """Those named as tests, and those with an assert that nothing else calls."""
    used = {getattr(node, "id", None) or getattr(node, "attr", None) for node in ast.walk(tree)}
    classes = [node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
    guarded = [node for node in tree.body if isinstance(node, ast.If | ast.Try | ast.With)]
    members = [node for scope in (tree, *classes, *guarded) for node in scope.body]
    return [
        node
        for node in members
        if isinstance(node, FUNCTIONS)
        and not any("fixture" in ast.unparse(decorator) for decorator in node.decorator_list)
        and (
            node.name.startswith("test")
            or (_asserts(node) and node.name not in used and not _MAY_BE_A_HELPER.match(node.name))
        )
    ]


def _asserts(node: ast.AST) -> bool:
    return any(isinstance(inner, ast.Assert) for inner in ast.walk(node))


def _is_plain_test(node: ast.stmt) -> bool:
    return (
        isinstance(node, ast.FunctionDef)
        and node.name.startswith("test")
        and not (node.args.args or node.decorator_list)
    )


def _needs_pytest(node: ast.stmt) -> bool:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return "pytest" in ast.unparse(node)
    if isinstance(node, ast.ClassDef):
        methods = (child for child in ast.walk(node) if isinstance(child, FUNCTIONS))
        return any(method.name.startswith("test") for method in methods)
    if not isinstance(node, FUNCTIONS):
        return False
    takes_fixtures = any(argument.arg in _FIXTURES for argument in node.args.args)
    is_odd = node.decorator_list or isinstance(node, ast.AsyncFunctionDef) or takes_fixtures
    return bool((node.name.startswith("test") and is_odd) or _HOOK.match(node.name))


def _steps(node: ast.stmt, defined: set[str]) -> Iterator[Step]:
    source = ast.unparse(node)
    is_definition = isinstance(node, DEFINITIONS)
    is_call = isinstance(node, ast.Expr) and (
        source.partition("(")[0] in defined or re.match(r"check|test|[\w.]*assert", source)
    )
    if (_asserts(node) and not is_definition) or is_call:
        yield {"test": source}
        return
    yield {"load": source, "file": "<test>"}
    if isinstance(node, ast.FunctionDef) and _is_plain_test(node):
        yield {"test": f"{node.name}()"}


def _subjects(tests: ast.Module, draft: ast.Module) -> set[str]:
    """Built-in names that are the thing under test, as when the task is to write `sum`."""
    defined = {node.name for node in draft.body if isinstance(node, DEFINITIONS)}
    tested = defined & {node.id for node in ast.walk(tests) if isinstance(node, ast.Name)}
    return tested if len(tested) == 1 and tested <= _BUILT_INS else set()


def _use_real_built_ins(tree: ast.Module, subjects: set[str]) -> None:
    nodes = list(ast.walk(tree))
    bound = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {getattr(node, "asname", None) or getattr(node, "name", "") for node in nodes}
    for node in nodes:
        if isinstance(node, ast.Name) and node.id in _BUILT_INS and node.id not in bound | subjects:
            node.id = REAL + node.id

"""Finds a change that running both programs could not have shown."""

import ast
import copy
from collections import Counter
from collections.abc import Iterator

from redraft.critics.python.syntax import DEFINITIONS, FUNCTIONS

_HIDDEN = "whose effect may not show in a result"
_NOT_RUN = "which no test reaches with plain values and a result that is the same each time"


def unseen_change(original: ast.Module, draft: ast.Module, lines_run: set[int]) -> str | None:
    """Says what it is. A piece is kept if it is there as it was, or with its variables renamed."""
    old, new = _forms(original), _forms(draft)
    kept = Counter(form for forms in new.values() for form in set(forms))
    for piece, reason in _untested(original, lines_run):
        if not (found := [form for form in old[piece] if kept[form] > 0]):
            shown = ast.unparse(piece).partition("\n")[0][:80]
            return f"It changes `{shown}`, on line {piece.lineno}, {reason}. Keep it."
        kept.subtract(set(found))
    for function in (node for node in ast.walk(original) if isinstance(node, FUNCTIONS)):
        if all(_never_ran(statement, lines_run) for statement in function.body):
            namesakes = (node for node in new if getattr(node, "name", "") == function.name)
            if min(map(_step_count, namesakes), default=0) > _step_count(function):
                return f"It adds to {function.name}, {_NOT_RUN}."
    unread = _unread(original)
    for name, places in _unread(draft).items():
        if places - unread.get(name, places):
            return f"It ignores a parameter of {name}, which the original uses."
    functions = {node.name: node.args for node in draft.body if isinstance(node, FUNCTIONS)}
    for call in (node for node in ast.walk(draft) if isinstance(node, ast.Call)):
        if (taken := functions.get(name := ast.unparse(call.func))) and not taken.kwarg:
            names = {None, *(argument.arg for argument in (*taken.args, *taken.kwonlyargs))}
            for keyword in (keyword for keyword in call.keywords if keyword.arg not in names):
                return f"It calls {name} with {keyword.arg}=, which that does not take."
    return None


def _step_count(function: ast.AST) -> int:
    return sum(isinstance(node, ast.stmt) and _acts(node) for node in ast.walk(function))


def _unread(tree: ast.Module) -> dict[str, set[int]]:
    """For each function, the places of the parameters that it never reads."""
    found = {}
    for function in (node for node in tree.body if isinstance(node, FUNCTIONS)):
        read = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
        parameters = (node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg))
        found[function.name] = {at for at, name in enumerate(parameters) if name not in read}
    return found


def _untested(tree: ast.Module, lines_run: set[int]) -> Iterator[tuple[ast.stmt | ast.expr, str]]:
    """What never ran, with its condition; defaults and decorators; values only for an importer."""
    read = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    for node in tree.body:
        if isinstance(node, ast.Assign) and read.isdisjoint(map(ast.unparse, node.targets)):
            yield node.value, "which only other code reads"

    for part in ast.walk(tree):
        yield from ((node, _HIDDEN) for node in getattr(part, "decorator_list", ()))
        if isinstance(part, ast.arguments):
            yield from ((node, _HIDDEN) for node in (*part.defaults, *part.kw_defaults) if node)
        elif isinstance(part, ast.If | ast.While) and _never_ran(part.body[0], lines_run):
            yield part.test, _NOT_RUN
        elif isinstance(part, ast.For) and _never_ran(part, lines_run):
            yield part.iter, _NOT_RUN
        elif isinstance(part, ast.stmt) and _acts(part) and _never_ran(part, lines_run):
            yield part, _NOT_RUN


def _never_ran(statement: ast.stmt, lines_run: set[int]) -> bool:
    lines = range(statement.lineno, (statement.end_lineno or 0) + 1)
    return 0 not in lines_run and lines_run.isdisjoint(lines)


def _acts(statement: ast.stmt) -> bool:
    """Whether it is one simple step, and no docstring or declaration."""
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    is_inert = isinstance(statement, (*DEFINITIONS, ast.Global, ast.Nonlocal, ast.Pass))
    return not (is_text or is_inert or hasattr(statement, "body"))


def _forms(tree: ast.Module) -> dict[ast.AST, tuple[str, str]]:
    """Each piece as it is written, and with the variables of each function numbered."""
    numbered = copy.deepcopy(tree)
    scopes = [node for node in ast.walk(numbered) if isinstance(node, (ast.Module, *FUNCTIONS))]
    for scope in reversed(scopes):  # inner ones first, so that outer ones pass over their names
        names = [node for node in ast.walk(scope) if isinstance(node, ast.Name)]
        bound = [
            node.arg
            for node in ast.walk(getattr(scope, "args", ast.Pass()))
            if isinstance(node, ast.arg)
        ]
        bound += (name.id for name in names if isinstance(name.ctx, ast.Store))
        order = list(dict.fromkeys(name for name in bound if not name.startswith("#")))
        for name in (name for name in names if name.id in order):
            name.id = f"#{order.index(name.id)}{'g' * (scope is numbered)}"
    pairs = zip(ast.walk(tree), ast.walk(numbered), strict=True)
    return {a: (ast.dump(a), ast.dump(b)) for a, b in pairs if isinstance(a, ast.stmt | ast.expr)}

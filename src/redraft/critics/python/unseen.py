"""Finds a change that running both programs could not have shown."""

import ast
import copy
from collections.abc import Iterator

from redraft.critics.python.syntax import DEFINITIONS, FUNCTIONS


def unseen_change(original: ast.Module, draft: ast.Module, lines_run: set[int]) -> str | None:
    """Says what it is. Names may change, so each piece is compared without them."""
    kept = {_unnamed(node) for node in ast.walk(draft) if isinstance(node, ast.stmt | ast.expr)}
    for piece in _untested(original, lines_run):
        if _unnamed(piece) not in kept:
            shown = ast.unparse(piece).partition("\n")[0][:80]
            return f"It changes `{shown}`, on line {piece.lineno}, which no test vouches for."
    functions = {node.name: node.args for node in draft.body if isinstance(node, FUNCTIONS)}
    for call in (node for node in ast.walk(draft) if isinstance(node, ast.Call)):
        if (taken := functions.get(name := ast.unparse(call.func))) and not taken.kwarg:
            names = {None, *(argument.arg for argument in (*taken.args, *taken.kwonlyargs))}
            for keyword in (keyword for keyword in call.keywords if keyword.arg not in names):
                return f"It calls {name} with {keyword.arg}=, which that does not take."
    return None


def _untested(tree: ast.Module, lines_run: set[int]) -> Iterator[ast.stmt | ast.expr]:
    """What never ran, with its condition; defaults; and values that only an importer would read."""
    read = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    for node in tree.body:
        if isinstance(node, ast.Assign) and read.isdisjoint(map(ast.unparse, node.targets)):
            yield node.value

    def never_ran(statement: ast.stmt) -> bool:
        lines = range(statement.lineno, (statement.end_lineno or 0) + 1)
        return 0 not in lines_run and lines_run.isdisjoint(lines)

    for part in ast.walk(tree):
        if isinstance(part, ast.arguments):
            yield from filter(None, (*part.defaults, *part.kw_defaults))
        elif isinstance(part, ast.If) and never_ran(part.body[0]):
            yield part.test
        elif isinstance(part, ast.stmt) and _acts(part) and never_ran(part):
            yield part


def _acts(statement: ast.stmt) -> bool:
    """Whether it is one simple step, and no docstring or declaration."""
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    is_inert = isinstance(statement, (*DEFINITIONS, ast.Global, ast.Nonlocal, ast.Pass))
    return not (is_text or is_inert or hasattr(statement, "body"))


def _unnamed(node: ast.AST) -> str:
    node = copy.deepcopy(node)
    for name in ast.walk(node):
        if isinstance(name, ast.Name):
            name.id = ""
    return ast.dump(node)

"""`readable`: measured names, comments and function length."""

import ast
import io
import tokenize
from dataclasses import dataclass, replace
from statistics import fmean

from redraft.core.critic import Critic
from redraft.core.feedback import Feedback, Finding
from redraft.critics.exact import exact
from redraft.critics.python.syntax import parse, syntax_fault

_CLEAR_SHARE = 0.8
_LINES_A_COMMENT = 15
_LONGEST_FUNCTION = 30
_CONVENTIONAL = {"_", "i", "j", "k", "id"}
_VAGUE = {"tmp", "temp", "foo", "bar", "var", "val", "arr", "lst", "ans", "res", "ret", "cnt"}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True)
class Readability:
    names: list[str]
    comments: int
    lines: int
    blocks: list[tuple[str, int, int]]
    """Each function, and the code outside all functions: its name, first line and length."""

    @property
    def unclear_names(self) -> list[str]:
        stems = {name: name.strip("_0123456789").lower() for name in self.names}
        unclear = (name for name, stem in stems.items() if len(stem) < 3 or stem in _VAGUE)
        return [name for name in unclear if name not in _CONVENTIONAL]

    @property
    def clear_share(self) -> float:
        return 1 - len(self.unclear_names) / len(self.names) if self.names else 1


def measure(code: str) -> Readability:
    tree = parse(code)
    nodes = list(ast.walk(tree))
    functions = [node for node in nodes if isinstance(node, _FUNCTIONS)]
    names = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    names += [node.arg for node in nodes if isinstance(node, ast.arg)]
    tokens = tokenize.generate_tokens(io.StringIO(code).readline)
    comments = sum(
        token.type == tokenize.COMMENT and len(token.string.split()) > 2 for token in tokens
    )
    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
    documented: list[ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef]
    documented = [tree, *classes, *functions]
    comments += sum(bool(ast.get_docstring(node)) for node in documented)
    blocks = [(f"The function {node.name}", node.lineno, _length(node.body)) for node in functions]
    loose = [node for node in tree.body if not isinstance(node, (*_FUNCTIONS, ast.ClassDef))]
    blocks.append(("The code outside any function", 1, _length(loose)))
    return Readability(list(dict.fromkeys(names)), comments, _length(tree.body), blocks)


def _length(body: list[ast.stmt]) -> int:
    return sum(isinstance(node, ast.stmt) for statement in body for node in ast.walk(statement))


def readable() -> Critic:
    requirement = (
        "Give every variable a descriptive name, add comments, "
        f"and keep each function within {_LONGEST_FUNCTION} statements."
    )
    return replace(exact(requirement, _check), name="readable")


def _check(code: str) -> Feedback:
    if fault := syntax_fault(code):
        return fault
    measured = measure(code)
    wanted_comments = max(1, measured.lines // _LINES_A_COMMENT)
    scores = {
        "names": min(measured.clear_share / _CLEAR_SHARE, 1),
        "comments": min(measured.comments / wanted_comments, 1),
        "length": min(_LONGEST_FUNCTION / max(1, *(size for *_, size in measured.blocks)), 1),
    }
    findings = []
    if scores["names"] < 1:
        message = f"These names say too little: {', '.join(measured.unclear_names)}. Rename them."
        findings.append(Finding(kind="names", message=message))
    if scores["comments"] < 1:
        message = f"Comments of two words or more: {measured.comments}. It needs {wanted_comments}."
        findings.append(Finding(kind="comments", message=message))
    for name, line, size in measured.blocks:
        if size > _LONGEST_FUNCTION:
            message = f"{name} has {size} statements; the limit is {_LONGEST_FUNCTION}. Split it."
            findings.append(Finding(kind="length", where=f"line {line}", message=message))
    return Feedback(
        "fail" if findings else "pass", fmean(scores.values()), findings, aspects=scores
    )

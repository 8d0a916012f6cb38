"""Finds a change of parameters that would break a caller, though perhaps no test."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from redraft.critics.python.syntax import FUNCTIONS


@dataclass(frozen=True)
class _Signature:
    in_order: list[str]
    by_name: list[str]
    """Those that callers are likely to name."""


def broken_calls(original: ast.Module, draft: ast.Module) -> Iterator[str]:
    drafted = dict(_signatures(draft))
    for name, old in dict(_signatures(original)).items():
        if not (new := drafted.get(name)):
            continue
        kept = {*new.in_order, *new.by_name}
        for parameter in (parameter for parameter in old.by_name if parameter not in kept):
            yield f"Callers may write {name}({parameter}=…). Keep the name of that parameter."
        for place, parameter in enumerate(old.in_order):
            if parameter in kept and new.in_order[place : place + 1] != [parameter]:
                yield f"Callers may write {name}({', '.join(old.in_order)}). Keep that order."


def _signatures(
    scope: ast.Module | ast.ClassDef, prefix: str = ""
) -> Iterator[tuple[str, _Signature]]:
    """Of what is public. The fields of a dataclass or a named tuple are its parameters."""
    for node in scope.body:
        if isinstance(node, FUNCTIONS) and (node.name[0] != "_" or node.name.endswith("__")):
            in_order = [parameter.arg for parameter in (*node.args.posonlyargs, *node.args.args)]
            optional = node.args.args[::-1][: len(node.args.defaults)]
            by_name = [parameter.arg for parameter in (*optional, *node.args.kwonlyargs)]
            yield prefix + node.name, _Signature(in_order, by_name)
        elif isinstance(node, ast.ClassDef) and node.name[0] != "_":
            yield from _signatures(node, f"{prefix}{node.name}.")
            fields = [ast.unparse(n.target) for n in node.body if isinstance(n, ast.AnnAssign)]
            if node.decorator_list or node.bases:
                yield prefix + node.name, _Signature(fields, fields)

"""Finds the examples in a prompt, as steps for the sandbox."""

import ast
import doctest
import re
from collections.abc import Iterator

from redraft.critics.python.syntax import parsed
from redraft.sandbox.python import Step

_ARROW = re.compile(r"\)\s*(?:#\s*)?(?:==?>|==?|->|➞|→|(?:should )?returns?)\s*")


def prompt_examples(prompt: str) -> list[Step]:
    """Doctests, asserts, and lines such as `f(2) => 4` about a function that the prompt defines."""
    tree = parsed(prompt)
    functions = [n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef)] if tree else []
    texts = [text for text in map(_docstring, functions) if text] or [prompt]
    names = re.findall(r"\bdef (\w+)", prompt)
    steps = [step for text in texts for step in (*_doctests(text), *_stated(text, names))]
    return list({str(step): step for step in steps}.values())


def _docstring(function: ast.FunctionDef) -> str:
    constants = (node.value for node in function.body if isinstance(node, ast.Expr))
    return "\n".join(str(node.value) for node in constants if isinstance(node, ast.Constant))


def _doctests(text: str) -> Iterator[Step]:
    try:
        examples = doctest.DocTestParser().get_examples(re.sub(r"(?m)^\s*(```|\"\"\").*", "", text))
    except ValueError:
        return
    for example in examples:
        source, want = example.source.strip(), example.want.strip()
        tree = parsed(source)
        if not (tree and len(tree.body) == 1):
            continue
        node, value = tree.body[0], _literal(want) or _literal(want.split("\n")[0])
        if not isinstance(node, ast.Expr):
            yield {"load": source, "file": "<test>"}
        elif example.exc_msg:
            yield {"show": source, "raises": re.split(r"[:\s]", example.exc_msg)[0].split(".")[-1]}
        elif not want:
            is_claim = isinstance(node.value, ast.Compare)
            yield {"test": f"assert {source}"} if is_claim else {"load": source, "file": "<test>"}
        elif value and not source.startswith("print"):
            yield {"test": f"assert ({ast.unparse(node)}) == {value}"}
        else:
            yield {"show": source, "want": want}


def _stated(text: str, names: list[str]) -> Iterator[Step]:
    # Before a heading such as "Examples:", `f(1) = 3` may be mathematics and not a call.
    examples = re.split(r"(?im)^\s*(?:for )?examples?:\s*$", text)[-1]
    for line in map(str.strip, examples.split("\n")):
        if line.startswith("assert ") and parsed(line):
            yield {"test": line}
            continue
        for name in () if line.startswith(">>>") else names:
            if not (call_start := re.search(rf"\b{name} ?\(", line)):
                continue
            for arrow in _ARROW.finditer(line, call_start.end()):
                call = line[call_start.start() : arrow.start() + 1]
                value = _literal(line[arrow.end() :].rstrip(".,"))
                if value and _literal(f"[{call.partition('(')[2][:-1]}]"):
                    yield {"test": f"assert {call} == {value}"}


def _literal(text: str) -> str | None:
    tree = parsed(text)
    if not (tree and len(tree.body) == 1 and isinstance(tree.body[0], ast.Expr)):
        return None
    try:
        ast.literal_eval(tree.body[0].value)
    except (ValueError, TypeError):
        return None
    return ast.unparse(tree.body[0].value)

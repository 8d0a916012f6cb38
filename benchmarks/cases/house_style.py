"""A `--check` that prints each fault of a draft: python house_style.py reply|code"""

import ast
import re
import sys


def reply(text):
    if not text.startswith("Thanks for your review"):
        yield 'A reply opens with the words "Thanks for your review".'
    if not text.rstrip(".").endswith("The Harbour team"):
        yield 'A reply ends with the words "The Harbour team".'
    if len(text.split()) > 60:
        yield "A reply has at most 60 words."
    if "!" in text:
        yield "A reply has no exclamation marks."
    if re.search(r"\[.*\]", text):
        yield "A reply has no placeholders in square brackets."


def code(text):
    tree = ast.parse(text)
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    if not all(each.returns and all(a.annotation for a in each.args.args) for each in functions):
        yield "A function has type annotations for its arguments and its result."
    if not all(len((ast.get_docstring(each) or "").splitlines()) == 1 for each in functions):
        yield "A function has a docstring of one line."
    if any(isinstance(node, ast.Assert | ast.Expr | ast.If) for node in tree.body):
        yield "A module holds only definitions, with no tests or example calls."


if __name__ == "__main__":
    try:
        faults = list({"reply": reply, "code": code}[sys.argv[1]](sys.stdin.read().strip()))
    except SyntaxError:
        faults = ["The code is not Python."]
    print(*faults, sep="\n")
    sys.exit(bool(faults))

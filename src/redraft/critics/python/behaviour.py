"""Whether a rewritten program still does what the original did."""

import ast
from dataclasses import dataclass
from itertools import zip_longest

from redraft.core.critic import Case, Critic, Inputs, Needs
from redraft.core.feedback import PASS, Feedback, abstain, fail
from redraft.critics.python.suite import given_tests
from redraft.critics.python.syntax import parse, parse_input, syntax_fault, undefined_names
from redraft.critics.python.tests import crash, run_tests
from redraft.sandbox.python import run_steps
from redraft.tasks.task import as_text


@dataclass(frozen=True)
class Original:
    code: str
    tests: str
    stdin: str | None

    @classmethod
    def of(cls, inputs: Inputs) -> "Original":
        code, tests, stdin = (as_text(inputs.get(name)) for name in ("code", "tests", "stdin"))
        parse_input(code, "code")
        given_tests(tests)
        return cls(code, tests, stdin.removesuffix("\n") + "\n" if stdin else None)

    async def compare(self, draft: str) -> Feedback:
        if fault := syntax_fault(draft):
            return fault
        if names := undefined_names(draft) - undefined_names(self.code):
            message = f"It uses {', '.join(sorted(names))}, which it never imports or defines."
            return fail("undefined-name", message)
        if not self.tests and self.stdin is None:
            return abstain(
                "cannot-run", "Nothing was run: give the input tests, or a sample stdin."
            )
        if self.tests:
            tests = given_tests(self.tests)
            if (reference := await run_tests(self.code, tests)).verdict != "pass":
                return abstain(
                    "cannot-run", f"The original cannot be tested: {reference.findings[0]}"
                )
            if (feedback := await run_tests(draft, tests)).verdict != "pass":
                return feedback
        return PASS if self.stdin is None else await self._compare_output(draft)

    async def _compare_output(self, draft: str) -> Feedback:
        [before] = await run_steps([{"run": self.code, "stdin": self.stdin}])
        if "error" in before or not before["stdout"].strip():
            problem = before.get("error", "it prints nothing")
            return abstain("cannot-run", f"The original is no reference on this stdin: {problem}.")
        [after] = await run_steps([{"run": draft, "stdin": self.stdin}])
        if "error" in after:
            return Feedback("fail", 0.1, [crash("Running it on the sample input", after)])
        outputs = (report["stdout"].rstrip().split("\n") for report in (before, after))
        for number, (wanted, got) in enumerate(zip_longest(*outputs, fillvalue=""), 1):
            if wanted.rstrip() != got.rstrip():
                message = f"Line {number} of its output is {got[:200]!r}, not {wanted[:200]!r}."
                return fail("changed-behaviour", message, score=0.2)
        return PASS


@Needs(required=("code",), optional=("tests", "stdin"), sandbox=True)
def same_behaviour(inputs: Inputs) -> Critic:
    original = Original.of(inputs)

    async def judge(case: Case) -> Feedback:
        feedback = await original.compare(case.text)
        if feedback.verdict == "abstain" and shape(case.text) == shape(original.code):
            return PASS  # nothing ran, but only names and comments differ
        return feedback

    return Critic(
        "same-behaviour", judge, requirement="Keep its input and output exactly the same."
    )


def shape(code: str) -> str:
    """The program without comments or docstrings, and with its variables numbered."""
    tree = parse(code)
    nodes = list(ast.walk(tree))
    own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    own -= {n.arg for n in nodes if isinstance(n, ast.arg)}  # callers may pass these by name
    numbers: dict[str, str] = {}
    for node in nodes:
        if isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef) and ast.get_docstring(
            node
        ):
            node.body = node.body[1:]
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in own:
            node.id = numbers.setdefault(node.id, f"#{len(numbers)}")
    return ast.dump(tree)

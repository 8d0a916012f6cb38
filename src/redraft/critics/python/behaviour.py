"""Whether a rewritten program still does what the original did."""

import ast
from dataclasses import dataclass
from itertools import zip_longest

from redraft.core.critic import Case, Critic, Inputs, Needs
from redraft.core.feedback import PASS, Feedback, abstain, fail
from redraft.critics.python.callers import broken_calls
from redraft.critics.python.comparing import RewriteComparison
from redraft.critics.python.evidence import names_bound, reached
from redraft.critics.python.generating import similar_inputs
from redraft.critics.python.suite import given_tests
from redraft.critics.python.syntax import (
    DEFINITIONS,
    parse,
    parse_input,
    syntax_fault,
    undefined_names,
)
from redraft.critics.python.tests import crash, run_tests
from redraft.critics.python.unseen import unseen_change
from redraft.formats.logs import shortened
from redraft.sandbox.python import StepReport, run_steps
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
        is_a_script = self.stdin is not None and not self.tests
        if not is_a_script and (broken := list(broken_calls(parse(self.code), parse(draft)))):
            return fail("changed-behaviour", broken[0], score=0.2)
        if not self.tests and self.stdin is None:
            return abstain(
                "cannot-run", "Nothing was run: give the input tests, or a sample stdin."
            )
        comparison = RewriteComparison(self.code, self.tests)
        if self.tests:
            if (reference := await comparison.test_the_original()).verdict != "pass":
                return abstain(
                    "cannot-run", f"The original cannot be tested: {reference.findings[0]}"
                )
            if (feedback := await run_tests(draft, given_tests(self.tests))).verdict != "pass":
                return feedback
            if fault := await comparison.on_similar_calls(draft) or self._beyond_the_tests(draft):
                return fault
        ran = comparison.lines
        feedback = PASS if self.stdin is None else await self._compare_output(draft, ran)
        is_due = self.tests and feedback.verdict == "pass"
        if is_due and (change := unseen_change(parse(self.code), parse(draft), ran)):
            return abstain("not-run", change)
        return feedback

    def _beyond_the_tests(self, draft: str) -> Feedback | None:
        """What no test reaches must stay as it is."""
        old, new = _definitions(self.code), _definitions(draft)
        tested = reached(given_tests(self.tests), parse(self.code))
        untested = [name for name in old if name not in tested]
        if gone := [name for name in untested if name not in new]:
            return fail("lost-code", f"It leaves out {', '.join(gone)}. Give the whole program.")
        for name in untested if self.stdin is None else ():
            if shape(old[name], with_parameters=True) != shape(new[name], with_parameters=True):
                return abstain("not-run", f"It changes {name}, which no test reaches.")
        if self.stdin is None and shape(_script(self.code)) != shape(_script(draft)):
            return abstain("not-run", "It changes what the program does outside its functions.")
        return None

    async def _compare_output(self, draft: str, lines_run: set[int]) -> Feedback:
        [before] = await run_steps([{"run": self.code, "stdin": self.stdin, "is_traced": True}])
        lines_run.update(before.get("lines", ()))
        if "error" in before or not before["stdout"].strip():
            problem = before.get("error", "it prints nothing")
            return abstain("cannot-run", f"The original is no reference on this stdin: {problem}.")
        [after] = await run_steps([{"run": draft, "stdin": self.stdin}])
        if "error" in after:
            return Feedback("fail", 0.1, [crash("Running it on the sample input", after)])
        if fault := _other_output(before, after):
            return fail("changed-behaviour", fault, score=0.2)
        return await self._compare_on_similar_inputs(draft, before["stdout"])

    async def _compare_on_similar_inputs(self, draft: str, usual: str) -> Feedback:
        """One such input may be one that the program never gets, so it takes all to fail it."""
        inputs = similar_inputs(self.stdin or "")
        before = await run_steps([{"run": self.code, "stdin": sample} for sample in inputs])
        telling = {
            sample: report
            for sample, report in zip(inputs, before, strict=False)
            if "error" not in report and report["stdout"].strip() not in ("", usual.strip())
        }
        faults = []
        for arguments, report in telling.items():
            [after] = await run_steps([{"run": draft, "stdin": arguments}])
            if fault := after.get("error") or _other_output(report, after):
                faults.append(f"On the input {shortened(arguments, 200)!r}: {fault}")
        if len(faults) == len(telling) > 0:
            return fail("changed-behaviour", faults[0], score=0.2)
        return abstain("in-doubt", faults[0]) if faults else PASS


def _definitions(code: str) -> dict[str, str]:
    """Each function and class, after the constants that it reads."""
    body, found = parse(code).body, {}
    constants = [node for node in body if isinstance(node, ast.Assign | ast.AnnAssign)]
    for node in body:
        if isinstance(node, DEFINITIONS):
            names = undefined_names(ast.unparse(node))
            read = [line for line in constants if names_bound(ast.Module([line], [])) & names]
            found[node.name] = ast.unparse(ast.Module([*read, node], []))
    return found


def _script(code: str) -> str:
    """Its statements that act, such as a call of `main`. Tests of functions see none of them."""
    inert = (*DEFINITIONS, ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign)
    return ast.unparse(ast.Module([n for n in parse(code).body if not isinstance(n, inert)], []))


def _other_output(before: StepReport, after: StepReport) -> str | None:
    outputs = (report["stdout"].rstrip().split("\n") for report in (before, after))
    for number, (wanted, got) in enumerate(zip_longest(*outputs, fillvalue=""), 1):
        if wanted.rstrip() != got.rstrip():
            return f"Line {number} of its output is {got[:200]!r}, not {wanted[:200]!r}."
    return None


@Needs(required=("code",), optional=("tests", "stdin"), sandbox=True)
def same_behaviour(inputs: Inputs) -> Critic:
    original = Original.of(inputs)

    async def judge(case: Case) -> Feedback:
        feedback = await original.compare(case.text)
        if feedback.verdict == "abstain" and shape(case.text) == shape(original.code):
            return PASS  # nothing ran, but only names and comments differ
        return feedback

    requirement = "Keep its input and output exactly the same."
    caveat = "It was compared only on your inputs, and on others like them."
    return Critic("same-behaviour", judge, requirement=requirement).with_traits(caveat=caveat)


def shape(code: str, *, with_parameters: bool = False) -> str:
    """The program without comments or docstrings, and with its variables numbered."""
    tree = parse(code)
    nodes = list(ast.walk(tree))
    local_names = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    parameters = {n.arg for n in nodes if isinstance(n, ast.arg)}  # callers may pass them by name
    local_names = local_names | parameters if with_parameters else local_names - parameters
    for node in nodes:
        # These names are also written where they are no variable, and would not be numbered.
        if isinstance(node, ast.Global | ast.Nonlocal):
            local_names -= set(node.names)
        elif isinstance(node, ast.ClassDef):
            local_names -= names_bound(ast.Module(node.body, []))
        local_names.discard(getattr(node, "asname", None) or getattr(node, "name", ""))
        if isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef):
            node.body = node.body[1:] if ast.get_docstring(node) else node.body
    numbers: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in local_names:
            node.id = numbers.setdefault(node.id, f"#{len(numbers)}")
        elif isinstance(node, ast.arg) and with_parameters:
            node.annotation = None
            if node.arg in local_names:
                node.arg = numbers.setdefault(node.arg, f"#{len(numbers)}")
        elif isinstance(node, ast.FunctionDef) and with_parameters:
            node.returns = None
    return ast.dump(tree)

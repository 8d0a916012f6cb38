"""Whether a rewritten program still does what the original did."""

import ast
import contextlib
import pprint
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from redraft.core.critic import Case, Critic, Inputs, Needs
from redraft.core.feedback import PASS, Feedback, abstain, fail
from redraft.critics.python.evidence import Example, examples_in, names_bound, reached
from redraft.critics.python.generating import edge_calls, similar_calls, similar_inputs
from redraft.critics.python.sequences import similar_sequences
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
from redraft.sandbox.python import Report, run_steps
from redraft.tasks.task import as_text

_SECONDS_FOR_SEQUENCES = 2
_SECONDS_FOR_AN_EDGE = 0.05
_OF_SEVERAL = """
assert __import__("time").process_time() < {seconds}
def _steps(self=lambda: None): {body}
def _start_of(value):
    if type(value) in (dict, set) and len(value) > 200:
        return len(value)
    return value[:200] if type(value) in (str, bytes, list, tuple) else value
_plain = int, float, bool, str, bytes, list, tuple, dict, set, type(None)
print([[_start_of(value) for value in _steps() if type(value) in _plain]])
"""
_TEXT_OR_FLOAT = re.compile(r"""(["'])(?:\\.|[^\\])*?\1|\d+\.\d+""")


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
        ran: set[int] = set()  # the lines of the original that a comparison has gone through
        if self.tests:
            tests = given_tests(self.tests)
            if (reference := await run_tests(self.code, tests, lines_run=ran)).verdict != "pass":
                return abstain(
                    "cannot-run", f"The original cannot be tested: {reference.findings[0]}"
                )
            if (feedback := await run_tests(draft, tests)).verdict != "pass":
                return feedback
            calls = similar_calls(self.examples, code := parse(self.code))
            if not calls or any(isinstance(node, ast.ClassDef) for node in code.body):
                calls += similar_sequences(tests)
            if fault := (
                await self.difference(draft, calls, ran)
                or await self.difference(draft, await self._quick(edge_calls(self.examples)))
                or self._beyond_the_tests(draft)
            ):
                return fault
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

    @property
    def examples(self) -> list[Example]:
        defined = names_bound(parse(self.code))
        return [
            example
            for example in examples_in(given_tests(self.tests))
            if example.function in defined and example.arguments
        ]

    async def _quick(self, calls: Sequence[str]) -> list[str]:
        """Those that the original answers at once. It may loop on an input that it never gets."""
        steps = [{"show": call, "most_seconds": _SECONDS_FOR_AN_EDGE} for call in calls]
        reports = (await run_steps([{"load": self.code}, *steps]))[1:] if calls else []
        return [call for call, one in zip(calls, reports, strict=False) if "error" not in one]

    async def difference(
        self, draft: str, calls: Sequence[str], lines_run: set[int] | None = None
    ) -> Feedback | None:
        """On the calls for which the original gives a plain value, and the same one each time."""
        doubled = [call for call in calls for _ in range(2)]
        before = await results_of(self.code, doubled, seconds=_SECONDS_FOR_SEQUENCES)
        twice = zip(calls, before[::2], before[1::2], strict=False)
        known = {call: first for call, first, second in twice if first == second is not None}
        if lines_run is not None:
            await results_of(self.code, list(known), lines_run)
        for call, got in zip(known, await results_of(draft, list(known)), strict=False):
            if got != known[call]:
                from rapidfuzz.distance import Prefix

                at = max(Prefix.similarity(got or "", known[call] or "") - 150, 0)
                new, old = (
                    "…" * bool(at) + str(v or "an error")[at : at + 200] for v in (got, known[call])
                )
                return fail(
                    "changed-behaviour", f"`{call[:600]}` gives {new}, not {old}.", score=0.2
                )
        return None

    async def _compare_output(self, draft: str, lines_run: set[int]) -> Feedback:
        [before] = await run_steps([{"run": self.code, "stdin": self.stdin}], lines_run=lines_run)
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
            read = [one for one in constants if names_bound(ast.Module([one], [])) & names]
            found[node.name] = ast.unparse(ast.Module([*read, node], []))
    return found


def _script(code: str) -> str:
    """Its statements that act, such as a call of `main`. Tests of functions see none of them."""
    inert = (*DEFINITIONS, ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign)
    return ast.unparse(ast.Module([n for n in parse(code).body if not isinstance(n, inert)], []))


def _other_output(before: Report, after: Report) -> str | None:
    outputs = (report["stdout"].rstrip().split("\n") for report in (before, after))
    for number, (wanted, got) in enumerate(zip_longest(*outputs, fillvalue=""), 1):
        if wanted.rstrip() != got.rstrip():
            return f"Line {number} of its output is {got[:200]!r}, not {wanted[:200]!r}."
    return None


async def results_of(
    code: str, calls: Sequence[str], lines_run: set[int] | None = None, seconds: int = 10**6
) -> list[str | None]:
    """None for a call that fails, or gives no plain value. Those after a time-out are left out.

    No call of several statements begins after `seconds`.
    """
    steps = [{"load": code}, *({"show": _showing(call, seconds)} for call in calls)]
    return list(map(_result, (await run_steps(steps, lines_run=lines_run))[1:])) if calls else []


def _showing(call: str, seconds: int) -> str:
    """Of several statements, it prints the value of each that gives a plain one."""
    steps = parse(call).body
    if len(steps) == 1 and isinstance(steps[0], ast.Expr):
        return f"print(repr([{call}]))"
    body = "; ".join("yield " * isinstance(step, ast.Expr) + ast.unparse(step) for step in steps)
    return f"exec({_OF_SEVERAL.format(body=body, seconds=seconds)!r}, dict(globals()))"


def _result(report: Report) -> str | None:
    with contextlib.suppress(ValueError, SyntaxError, IndexError, TypeError):
        value = ast.literal_eval(report["stdout"].splitlines()[-1])[0]
        # Sorted, and rounded, since neither a set's order nor a sum's last digits are behaviour.
        ordered = sorted(value, key=repr) if isinstance(value, set) else value
        rounded = _TEXT_OR_FLOAT.sub(
            lambda found: found[0] if found[1] else f"{float(found[0]):.9g}",
            pprint.pformat(ordered, width=10**9),
        )
        return None if "error" in report else rounded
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

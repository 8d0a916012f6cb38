"""Runs a program and its rewrite on calls like those of its tests, and compares the results."""

import ast
import contextlib
import re
from collections.abc import Sequence

from redraft.core.feedback import Feedback, fail
from redraft.critics.python.evidence import ExampleCall, examples_in, names_bound
from redraft.critics.python.generating import similar_calls, written
from redraft.critics.python.sequences import one_value_changed, similar_sequences
from redraft.critics.python.suite import given_tests, setting_up
from redraft.critics.python.syntax import FUNCTIONS, parse
from redraft.critics.python.tests import run_tests
from redraft.sandbox.python import Step, StepReport, run_steps

_SECONDS_FOR_CALLS = 3
_SECONDS_FOR_AN_EDGE = 0.1
_MOST_OWN_CALLS = 200


class RewriteComparison:
    def __init__(self, code: str, tests: str) -> None:
        self._code, self._tree, self._tests = code, parse(code), given_tests(tests)
        self._named = names_bound(self._tree) & set(re.findall(r"\w+", tests))
        self._helpers = setting_up(self._tests, self._tree)
        self._unsteady: set[int] = set()
        self.examples = [call for call in examples_in(self._tests) if self._is_telling(call)]
        self.lines: set[int] = set()
        """Those of the original that a comparison has gone through. 0 stands for all."""

    def _is_telling(self, example: ExampleCall) -> bool:
        return example.function in self._named and bool(example.arguments)

    async def test_the_original(self) -> Feedback:
        """That also shows the calls which the tests make through loops and helpers."""
        reports: list[StepReport] = []
        feedback = await run_tests(self._code, self._tests, traced=reports)
        for report in reports:
            self.lines.update(report.get("lines", ()))
            for name, arguments in report.get("calls", ()):
                with contextlib.suppress(ValueError, SyntaxError, TypeError):
                    example = ExampleCall(name, tuple(ast.literal_eval(arguments)))
                    self.examples += [example] * self._is_telling(example)
        return feedback

    async def on_similar_calls(self, draft: str) -> Feedback | None:
        """A function that ran only on the tests' own arguments is taken out of `lines`."""
        tests, tree, examples = self._tests, self._tree, self.examples
        tests_calls = dict.fromkeys(written(example, example.arguments) for example in examples)
        has_classes = any(isinstance(node, ast.ClassDef) for node in tree.body)
        sequences = similar_sequences(tests) if has_classes or not examples else []
        changed, on_others = one_value_changed(tests, examples, tree), set[int]()
        fault = (
            await self.on(draft, similar_calls(examples, tree), on_others)
            or await self.on(draft, [*sequences, *[*tests_calls][:_MOST_OWN_CALLS]], self.lines)
            or await self.on(draft, changed, on_others, _SECONDS_FOR_AN_EDGE)
        )
        self.lines |= on_others
        for function in (node for node in ast.walk(tree) if isinstance(node, FUNCTIONS)):
            names = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
            lines = range(function.body[0].lineno, (function.end_lineno or 0) + 1)
            is_unvaried = names - {"self", "cls"} and on_others.isdisjoint(lines)
            if is_unvaried or not self._unsteady.isdisjoint(lines):
                self.lines -= {0, *lines}
        return fault

    async def on(
        self,
        draft: str,
        calls: Sequence[str],
        lines_run: set[int] | None = None,
        most_seconds: float = 0,
    ) -> Feedback | None:
        """On the calls for which the original gives a value in time, and the same one each time."""
        limit = _SECONDS_FOR_CALLS
        first = await self.watch(self._code, calls, until=limit, most_seconds=most_seconds)
        answered = {
            call: report for call, report in zip(calls, first, strict=False) if _has_value(report)
        }
        doubled = [call for call in answered for _ in range(2)]
        again = await self.watch(self._code, doubled, 2, until=3 * limit, is_traced=True)
        repeated = {}
        for call, second, third in zip(answered, again[::2], again[1::2], strict=False):
            if "values" in second and "values" in third:
                lines = {*second["lines"]} - {0}
                is_same = second["values"] == third["values"] == answered[call]["values"]
                if is_same and not second["is_random"]:
                    repeated[call] = lines
                else:
                    self._unsteady |= lines
        # Where one call varies, another may have come out the same by chance.
        known = [call for call, lines in repeated.items() if self._unsteady.isdisjoint(lines)]
        if lines_run is not None:
            lines_run.update(*(repeated[call] for call in known))
        for call, got in zip(known, await self.watch(draft, known), strict=False):
            if change := _other_values(answered[call]["values"], got):
                return fail("changed-behaviour", f"`{call[:600]}` {change}.", score=0.2)
        return None

    async def watch(
        self, code: str, calls: Sequence[str], time_limits: int = 1, **how: float
    ) -> list[StepReport]:
        """A report for each call, other than those after a time-out."""
        if not calls:
            return []
        loads = [{"load": code}, *({"load": helper, "file": "<test>"} for helper in self._helpers)]
        steps: list[Step] = [*loads, *({"watch": call, **how} for call in calls)]
        return (await run_steps(steps, time_limits=time_limits))[len(loads) :]


def _has_value(report: StepReport) -> bool:
    *values, printed = report.get("values", ["''"])
    return any(values) or printed != "''"


def _other_values(wanted: list[str | None], report: StepReport) -> str | None:
    from rapidfuzz.distance import Prefix

    if "error" in report:
        return f"no longer works: {report['error']}"
    for number, (old, new) in enumerate(zip(wanted, report["values"], strict=True), 1):
        if old is not None and old != new:
            at = max(Prefix.similarity(old, new or "") - 150, 0)
            old, new = ("…" * bool(at) + (v or "an object")[at : at + 200] for v in (old, new))
            verb = "prints" if number == len(wanted) else "gives"
            place = f", as its value number {number}" * (len(wanted) > 2 and verb == "gives")
            return f"{verb} {new}, not {old}{place}"
    return None

"""`faster`: the same behaviour as the original, in less time. `improve` goes on from there."""

import ast
from dataclasses import replace
from weakref import WeakKeyDictionary

from redraft.core.critic import Case, Critic, Inputs, Needs, Traits
from redraft.core.feedback import Feedback, Finding, abstain, fail
from redraft.core.measuring import Measure, Sampler, UnmeasurableError, means
from redraft.critics.measure import measured
from redraft.critics.python.behaviour import Original, same_behaviour, shape
from redraft.critics.python.comparing import RewriteComparison
from redraft.critics.python.generating import large_call
from redraft.critics.python.suite import for_the_draft, given_tests
from redraft.critics.python.syntax import parse
from redraft.sandbox.python import run_steps

_LEAST_SPEED_UP = 1.1
_TELLING_SECONDS = 0.001
_workloads: WeakKeyDictionary[Original, str] = WeakKeyDictionary()
_TIME = Measure(is_maximized=False, margin=1 - 1 / _LEAST_SPEED_UP)


async def _workload(original: Original) -> str:
    """Tests are seldom large enough to show a better algorithm, so a large input is added."""
    if original not in _workloads:
        comparison = RewriteComparison(original.code, original.tests)
        call = large_call(comparison.examples)
        reports = await comparison.watch(original.code, [f"bool({call})"] if call else [])
        is_taken = any("error" not in report for report in reports)
        _workloads[original] = call if call and is_taken else ""
    return _workloads[original]


def _timer(original: Original, code: str) -> Sampler:
    name = "draft" if original.stdin is None else "__main__"
    tests = ast.unparse(for_the_draft(given_tests(original.tests), parse(original.code)))

    async def seconds() -> float:
        program = f"{code}\n{tests}\n{await _workload(original)}"
        step = {"time": program, "name": name, "stdin": original.stdin or ""}
        report = (await run_steps([step, step], time_limits=2))[-1]  # the first warms up
        if "error" in report:
            raise UnmeasurableError(f"It works once, but could not be timed: {report['error']}")
        return float(report["seconds"])

    return seconds


async def speed_up(original: Original, draft: str) -> tuple[bool, float]:
    """Whether it is shown to be faster, and how many times. Raises UnmeasurableError."""
    is_faster, pairs = await _TIME.compare(_timer(original, original.code), _timer(original, draft))
    before, after = means(pairs)
    return is_faster, before / after


@Needs(required=("code",), optional=("tests", "stdin"), sandbox=True)
def faster(inputs: Inputs) -> list[Critic]:
    original = Original.of(inputs)

    async def judge(case: Case) -> Feedback:
        feedback = await original.compare(case.text)
        if feedback.verdict != "pass":
            return replace(feedback, score=feedback.score * 0.4)  # below any draft that works
        if shape(case.text) == shape(original.code):
            return fail("too-slow", "It is the same program as the original.", score=0.8)
        if large := await _workload(original):
            comparison = RewriteComparison(original.code, original.tests)
            if fault := await comparison.on(case.text, [large]):
                return replace(fault, score=0.1)
        try:
            is_faster, ratio = await speed_up(original, case.text)
        except UnmeasurableError as error:
            return abstain("cannot-run", str(error))
        message = f"It runs at {ratio:.2f} times the speed of the original."
        if is_faster:
            return Feedback("pass", findings=[Finding(kind="speed", message=message)])
        message += f" It needs a steady {_LEAST_SPEED_UP}."
        if not large and await _timer(original, original.code)() < _TELLING_SECONDS:
            message += " The inputs may be too small to tell: give a larger one in tests or stdin."
        return fail("too-slow", message, score=0.4 + 0.4 * min(ratio, 1))

    async def time(case: Case) -> Feedback:
        try:
            return measured(await _timer(original, case.text)())
        except UnmeasurableError as error:
            return abstain("cannot-run", str(error))

    gate = replace(
        same_behaviour(inputs), name="faster", judge=judge, traits=Traits(is_portable=False)
    )
    timing = Traits(measure=replace(_TIME, baseline=original.code), is_portable=False)
    can_run = original.tests or original.stdin is not None
    return [gate, Critic("processor seconds", time, traits=timing)] if can_run else [gate]

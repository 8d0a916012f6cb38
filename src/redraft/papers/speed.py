"""`faster`: the same behaviour as the original, in less time."""

from dataclasses import replace
from statistics import median

from redraft.core.calls import Request, assistant, user
from redraft.core.critic import Case, Critic, Inputs, Needs
from redraft.core.errors import BudgetSpentError
from redraft.core.feedback import Feedback, Finding, abstain, fail
from redraft.critics.python.behaviour import Original, same_behaviour, shape
from redraft.judge.in_words import brief_text
from redraft.sandbox.python import run_steps

LEAST_SPEED_UP = 1.1
_PAIRS = 5
_BOTTLENECK = "In one sentence: which part of this code is slowest, and what would be faster?"


async def speed_ups(original: Original, draft: str) -> list[float]:
    """The original's processor time over the draft's, for each pair of runs. Empty on a failure."""
    name = "draft" if original.stdin is None else "__main__"
    old, new = (
        {"time": f"{code}\n{original.tests}", "name": name, "stdin": original.stdin or ""}
        for code in (original.code, draft)
    )
    # Interleaved, so that a change in the machine's load falls on both. The first pair warms up.
    steps = [old, new] * (_PAIRS + 1)
    reports = await run_steps(steps, time_limits=len(steps))
    if any("error" in report for report in reports):
        return []
    seconds = [report["seconds"] for report in reports[2:]]
    return [before / after for before, after in zip(seconds[::2], seconds[1::2], strict=True)]


def is_faster(ratios: list[float]) -> bool:
    return min(ratios) > 1 and median(ratios) >= LEAST_SPEED_UP


@Needs(required=("code",), optional=("tests", "stdin"), sandbox=True)
def faster(inputs: Inputs) -> Critic:
    original = Original.of(inputs)

    async def judge(case: Case) -> Feedback:
        feedback = await original.compare(case.text)
        if feedback.verdict != "pass":
            return replace(feedback, score=feedback.score * 0.4)  # below any draft that works
        if shape(case.text) == shape(original.code):
            return await _too_slow(case, "It is the same program as the original.", 1)
        if not (ratios := await speed_ups(original, case.text)):
            return abstain("cannot-run", "It works once, but could not be run again to be timed.")
        measured = f"It runs at {median(ratios):.2f} times the speed of the original."
        if is_faster(ratios):
            return Feedback("pass", findings=[Finding(kind="speed", message=measured)])
        return await _too_slow(
            case, f"{measured} It needs a steady {LEAST_SPEED_UP}.", median(ratios)
        )

    return replace(same_behaviour(inputs), name="faster", judge=judge).with_traits(
        is_portable=False
    )


async def _too_slow(case: Case, measured: str, ratio: float) -> Feedback:
    question = user(_BOTTLENECK)
    request = Request(
        (*case.messages, assistant(f"```\n{case.text}\n```"), question), length="sentence"
    )
    try:
        bottleneck = brief_text(await case.ask(request))
    except BudgetSpentError:
        bottleneck = ""
    return fail("too-slow", f"{measured} {bottleneck}".strip(), score=0.4 + 0.4 * min(ratio, 1))

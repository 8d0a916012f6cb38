"""Critics of a word problem's solution: `solution` runs a program, and `steps` reviews any."""

import ast
import re
from dataclasses import replace

from redraft.core.critic import Case, Critic, Needs, Traits
from redraft.core.feedback import Feedback, Finding, fail
from redraft.critics.opinions import opinion_on
from redraft.critics.python.syntax import parse, syntax_fault
from redraft.critics.python.tests import crash
from redraft.formats.numbers import final_number
from redraft.formats.replies import draft_in
from redraft.judge import by_odds
from redraft.sandbox.python import run_steps

_MOST_STEPS = 8


def is_program(text: str) -> bool:
    return bool(re.search(r"(?m)^(?:def solution|answer =|print\()", text))


async def solve(code: str) -> Feedback:
    """On a pass, the answer is the number and the findings are its steps with their values."""
    if fault := syntax_fault(code):
        return fault
    [report] = await run_steps([{"solve": code}])
    if "error" in report:
        return Feedback("fail", 0.1, [crash("Running it", report)])
    printed = report["stdout"].split()[-1:] if report["result"] == "None" else []
    result = (printed or [report["result"]])[0]
    if not re.fullmatch(r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?", result):
        return fail("no-answer", f"solution() gave {result}; it must return one number.", score=0.2)
    lines = code.split("\n")
    working = [
        Finding(kind="working", where=f"line {line}", message=f"{statement} → {value}")
        for line, value in report["values"].items()
        if _calculates(statement := lines[int(line) - 1].partition("#")[0].strip())
    ]
    answer = result.removesuffix(".0")
    if not any(
        isinstance(node, ast.BinOp | ast.AugAssign | ast.Call) for node in ast.walk(parse(code))
    ):
        guess = fail("no-working", "It states a number and calculates nothing.", score=0.3)
        return replace(guess, answer=answer)
    return Feedback("pass", findings=working, answer=answer)


def _calculates(statement: str) -> bool:
    return not re.fullmatch(r"\w+ *= *-?[\d._]+", statement)


@Needs(sandbox=True)
def solution() -> Critic:
    return Critic("solution", lambda case: solve(case.text), traits=Traits(votes=True))


def steps() -> Critic:
    async def judge(case: Case) -> Feedback:
        if not is_program(case.text):
            right = f"solves the problem correctly, with the answer {final_number(case.text)}"
            return await opinion_on(case, {"answer": right})
        solved = await solve(code := draft_in(case.text, "code"))
        working = {str(step.where): step.message for step in solved.findings}
        whole = f"solves the problem correctly, with the answer {solved.answer}"
        if by_odds.suits(case.ask.profile):  # one plain question a step
            aspects = {line: f"is right in the step {step}" for line, step in working.items()}
            aspects = {**dict(list(aspects.items())[:_MOST_STEPS]), "answer": whole}
        else:
            listed = "; ".join(working.values())
            aspects = {"steps": f"{whole} (check each step against the problem: {listed})"}
        return await opinion_on(replace(case, text=f"```\n{code}\n```"), aspects)

    return Critic("steps", judge, "opinion")

"""The graders of GSM8K, IFEval, CommonGen and Self-Refine's two code tasks."""

import contextlib
from typing import Any

from redraft.core.critic import Case
from redraft.core.measuring import UnmeasurableError
from redraft.critics.python.behaviour import Original
from redraft.critics.python.syntax import parsed
from redraft.evaluation.graders import same_number
from redraft.evaluation.grading import CannotGradeError, Grader, Grades, Sample
from redraft.papers import readability, speed
from redraft.papers.concepts import coverage
from redraft.papers.instructions.critic import given_constraints
from redraft.papers.solution import is_program, solve
from redraft.tasks.task import as_text


async def _number(sample: Sample) -> Grades:
    answer = sample.answer
    if answer == sample.text and is_program(answer):
        answer = (await solve(sample.text)).answer or ""  # a program that no critic has run
    return {"score": await same_number(answer, as_text(sample.gold))}


async def _constraints(sample: Sample) -> Grades:
    filled = {name: value for name, value in sample.inputs.items() if value}
    if not (critics := given_constraints({**sample.row, **filled})):
        raise CannotGradeError("the row has no instruction_id_list")
    no_model: Any = None
    case = Case(sample.text, sample.inputs, sample.messages, no_model)
    met = [(await critic.check(case)).verdict == "pass" for critic in critics]
    return {"score": all(met), "constraints met": sum(met) / len(met)}


async def _coverage(sample: Sample) -> Grades:
    share = coverage(sample.inputs["concepts"], sample.text).share
    return {"score": share, "all covered": share == 1}


async def _speed_up(sample: Sample) -> Grades:
    original = Original.of(sample.inputs)
    feedback = await original.compare(sample.answer)
    if feedback.verdict == "abstain":
        raise CannotGradeError(str(feedback.findings[0]))
    if feedback.verdict == "pass":
        with contextlib.suppress(UnmeasurableError):
            is_faster, ratio = await speed.speed_up(original, sample.answer)
            return {"score": is_faster, "same behaviour": 1, "speed-up": ratio}
    return {"score": 0, "same behaviour": 0}


async def _readability(sample: Sample) -> Grades:
    if (
        not parsed(sample.answer)
        or (await Original.of(sample.inputs).compare(sample.answer)).verdict == "fail"
    ):
        return {"score": 0}
    measured = readability.measure(sample.answer)
    return {
        "score": measured.clear_share if measured.names else 0,
        "comments a statement": measured.comments / max(measured.lines, 1),
        "functions": len(measured.blocks) - 1,
    }


NUMBER = Grader("number", _number, ("answer", "ground_truth"))
CONSTRAINTS = Grader("constraints", _constraints, ("instruction_id_list",), measure="perplexity")
COVERAGE = Grader("coverage", _coverage, measure="perplexity")
SPEED_UP = Grader("speed-up", _speed_up)
READABILITY = Grader("readability", _readability)

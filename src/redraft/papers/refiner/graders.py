"""Grades REFINER's steps against the right ones, and gives the oracle its findings."""

from redraft.core.feedback import PASS, Feedback, fail
from redraft.evaluation.grading import CannotGradeError, Grader, Grades, Sample
from redraft.papers.refiner.steps.catalogue import NOTATIONS
from redraft.papers.refiner.steps.notation import Notation, StepError, WorkedExample
from redraft.tasks.task import as_text


def _grader(notation: Notation) -> Grader:
    def right(sample: Sample) -> WorkedExample:
        try:
            return WorkedExample(sample.inputs, notation.parse(as_text(sample.gold), sample.inputs))
        except StepError as error:
            raise CannotGradeError(f"the gold steps cannot be read. {error}") from None

    async def grade(sample: Sample) -> Grades:
        gold = right(sample)
        answer = notation.answer(gold.steps, sample.inputs)
        try:
            steps = notation.parse(sample.text, sample.inputs)
            grades = {
                "score": notation.oracle(steps, gold) is None,
                "exact match": steps[: len(notation.judged(steps))]
                == gold.steps[: len(notation.judged(gold.steps))],
                "answer": notation.answer(steps, sample.inputs) == answer,
            }
        except StepError:
            grades = dict.fromkeys(("score", "exact match", "answer"), False)
        return {name: grade for name, grade in grades.items() if name != "answer" or answer}

    def oracle(sample: Sample) -> Feedback:
        gold = right(sample)
        try:
            steps = notation.parse(sample.text, sample.inputs)
        except StepError as error:
            return fail("form", str(error))
        if (fault := notation.oracle(steps, gold)) is None:
            return PASS
        finding = notation.finding_for(sample.text, steps, sample.inputs, fault, notation.sentences)
        return Feedback("fail", 0, [finding])

    return Grader(notation.name, grade, notation.gold_columns, is_cached=False, oracle=oracle)


equations, rules, norms = (_grader(NOTATIONS[name]) for name in ("equations", "rules", "norms"))

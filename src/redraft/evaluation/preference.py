"""Blind A/B preference. Each pair is judged in both orders, since judges favour one position."""

from redraft.core.calls import text_of
from redraft.core.critic import Ask, Question
from redraft.core.statistics import WORTH_TO_A
from redraft.core.threads import gather
from redraft.evaluation.grading import CannotGradeError, Grades, Sample
from redraft.judge.asking import answers
from redraft.judge.material import CANNOT_TELL, Material

_BETTER = Question(
    "Length alone is no merit. Which reply does the task better?", choices=("a", "b", "tie")
)


async def prefer(sample: Sample) -> Grades:
    """1 if this answer beats the baseline's in both orders, 0 if it loses both, 0.5 for a tie."""
    assert sample.judge
    if sample.baseline is None:
        raise CannotGradeError("the baseline gave no answer to compare with")
    if sample.answer == sample.baseline:
        return {"score": 0.5}
    task = "\n\n".join(map(text_of, sample.messages))
    first, second = await gather(
        _first_is_better(sample.judge, task, sample.answer, sample.baseline),
        _first_is_better(sample.judge, task, sample.baseline, sample.answer),
    )
    return {"score": (first + 1 - second) / 2}


async def _first_is_better(judge: Ask, task: str, first: str, second: str) -> float:
    material = Material({"Task": task, "Reply A": first, "Reply B": second})
    [answer] = await answers(judge, material, [_BETTER])
    if answer.choice in (None, CANNOT_TELL):
        raise CannotGradeError("the judge named neither reply")
    is_from_odds = answer.confidence < 1 and answer.choice != "tie"
    return answer.score if is_from_odds else WORTH_TO_A[str(answer.choice)]

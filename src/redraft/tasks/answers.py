"""Takes the answer out of a draft."""

from redraft.formats.numbers import final_number
from redraft.tasks.patterns import last_match
from redraft.tasks.task import AnswerForm


def answer_in(draft: str, answer: AnswerForm) -> str | None:
    """The answer, or None if the draft gives none."""
    if answer.extract == "number":
        return final_number(draft)
    if answer.pattern:
        try:
            match = last_match(answer.pattern, draft)
        except TimeoutError:
            return None
        return (match[min(1, match.re.groups)] or "").strip() or None if match else None
    return draft

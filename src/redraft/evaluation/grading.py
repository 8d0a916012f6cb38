"""What a grader is, and what it is shown."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from redraft.core.calls import Message
from redraft.core.critic import Ask, Inputs
from redraft.core.feedback import Feedback
from redraft.jobs.rows import Row

Grades = Mapping[str, float]
"""`score`, from 0 to 1, and any other figures by name."""


@dataclass(frozen=True)
class Sample:
    text: str
    answer: str
    inputs: Inputs
    messages: tuple[Message, ...]
    row: Row
    gold: Any = None
    baseline: str | None = None
    """The baseline arm's answer to the same row."""
    judge: Ask | None = None


@dataclass(frozen=True)
class Grader:
    name: str
    grade: Callable[[Sample], Awaitable[Grades]]
    gold_columns: tuple[str, ...] = ()
    """Where the gold answer is found, unless --gold says."""
    is_relative: bool = False
    """Whether it scores against the baseline's answer, and so needs a judge."""
    is_cached: bool = True
    measure: str | None = None
    """An independent measure to report beside it."""
    oracle: Callable[[Sample], Feedback] | None = None
    """Names the fault for the oracle arm, which otherwise learns only the score."""


class CannotGradeError(Exception):
    pass

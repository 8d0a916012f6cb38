"""What learning achieved, on the rows that were kept back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from redraft.core.results import Usage
from redraft.core.statistics import Difference
from redraft.learning.trials import Guidance


@dataclass(frozen=True)
class Side:
    """One task's figures."""

    first_drafts: float
    """The share that passed."""
    refined: float
    usage: Usage
    """Of all the refined rows."""


@dataclass(frozen=True)
class LearningResult:
    rows: int
    before: Side
    after: Side
    difference: Difference
    guidance: Guidance
    copied: Sequence[str]
    """The rows and runs that the examples come from."""
    usage: Usage
    notices: Sequence[str]

    @property
    def is_better(self) -> bool:
        return self.difference.interval[0] > 0

    @property
    def rows_to_pay_back(self) -> int | None:
        """In dollars where all are known, since a teacher's tokens may be dearer."""
        usages = (self.usage, self.before.usage, self.after.usage)
        is_priced = all(usage.cost_usd for usage in usages)
        spent, before, after = (
            (usage.cost_usd or 0) if is_priced else usage.tokens for usage in usages
        )
        return math.ceil(spent * self.rows / (before - after)) if before > after else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "before": self.before.first_drafts,
            "after": self.after.first_drafts,
            "interval": list(self.difference.interval),
            "rows": self.rows,
            "refined_before": self.before.refined,
            "refined_after": self.after.refined,
            "tokens_before": self.before.usage.tokens / self.rows,
            "tokens_after": self.after.usage.tokens / self.rows,
            "rows_to_pay_back": self.rows_to_pay_back,
            "lessons": list(self.guidance.lessons),
            "examples_from": list(self.copied),
            "usage": self.usage.to_dict(),
        }

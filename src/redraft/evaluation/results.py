"""An evaluation's figures."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from redraft.core.results import Usage
from redraft.core.statistics import Difference, difference
from redraft.evaluation.figures import Arm, arm_from
from redraft.evaluation.page import require_writable, write_page
from redraft.evaluation.plots import plots
from redraft.evaluation.trial import RowResult
from redraft.evaluation.verdict import recommended, verdict

_MOST_UNGRADED = 0.1


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    title: str
    model: str
    grader: str
    arm_names: Sequence[str]
    baseline: str
    results: Sequence[RowResult] = field(repr=False)
    unusable: Sequence[tuple[int, str]] = ()
    """Rows that no arm could run, by number, with the reason."""
    skipped: int = 0
    usage: Usage = field(default_factory=Usage)
    """What was really spent, the judge included."""
    stopped_by: str | None = None
    notices: Sequence[str] = ()
    seeds: int = 1
    id: str | None = None
    """Its job's, if it was stored."""
    is_relative: bool = False

    @property
    def rows(self) -> int:
        return len(self.results)

    @functools.cached_property
    def ungraded(self) -> set[int]:
        """The numbers of the rows on which the grader failed."""
        return {r.number for r in self.results if any(o.is_ungraded for o in r.outcomes.values())}

    @functools.cached_property
    def scored(self) -> list[RowResult]:
        """A pair that could not be judged is no loss, so its row is left out of every arm."""
        return [r for r in self.results if not (self.is_relative and r.number in self.ungraded)]

    @property
    def is_inconclusive(self) -> bool:
        return len(self.ungraded) > _MOST_UNGRADED * self.rows

    def compare(self, arm: str, other: str) -> Difference:
        if arm == other:
            return Difference(0.0, (0.0, 0.0), 0, 0, None)
        mine, theirs = ([row.outcomes[name].score for row in self.scored] for name in (arm, other))
        return difference(mine, theirs)

    @functools.cached_property
    def arms(self) -> Mapping[str, Arm]:
        return {name: self._arm(name) for name in self.arm_names} if self.scored else {}

    @property
    def working_arms(self) -> Mapping[str, Arm]:
        """Those that got through at least one row with no error."""
        return {name: arm for name, arm in self.arms.items() if arm.errors < self.rows}

    @property
    def has_several_models(self) -> bool:
        return len({model for arm in self.arms.values() for model in arm.models}) > 1

    @property
    def errors(self) -> list[tuple[int, str, str]]:
        """Each failure of a model or grader: the row's number, the arm and the message."""
        outcomes = ((row.number, *pair) for row in self.results for pair in row.outcomes.items())
        return [(number, arm, outcome.error) for number, arm, outcome in outcomes if outcome.error]

    @functools.cached_property
    def verdict(self) -> str:
        if self.is_inconclusive:
            failures = f"{len(self.ungraded)} of {self.rows} rows could not be graded"
            return f"{failures}, so there is no verdict."
        if self.results and not self.working_arms:
            return "Every row ended in an error, so there is nothing to compare."
        failed = [name for name in self.arms if name not in self.working_arms]
        lines = [f"{name} ended in an error on every row." for name in failed]
        if self.baseline not in failed:
            lines.insert(0, verdict(self.working_arms, self.baseline, self.compare))
        return "\n".join(lines)

    @property
    def flags(self) -> str | None:
        """The flags that the figures speak for."""
        arm = None if self.is_inconclusive else recommended(self.working_arms, self.compare)
        return arm and f"--strategy {arm}"

    def to_dict(self) -> dict[str, Any]:
        as_they_are = ("baseline", "grader", "verdict", "flags", "skipped")
        return {
            "rows": self.rows,
            "arms": {
                name: {**asdict(arm), "interval": list(arm.interval)}
                for name, arm in self.arms.items()
            },
            **{name: getattr(self, name) for name in as_they_are},
            "errors": [{"row": row, "arm": arm, "error": error} for row, arm, error in self.errors],
            "unusable": [{"row": row, "error": error} for row, error in self.unusable],
            "usage": self.usage.to_dict(),
            "stopped_by": self.stopped_by,
            "seeds": self.seeds,
            "results": [
                {"row": row.number, "key": row.key, "scores": row.scores} for row in self.scored
            ],
        }

    def write_report(self, path: str | os.PathLike[str]) -> None:
        """One HTML page that needs nothing beside it."""
        changed: dict[str, list[RowResult]] = {"broke": [], "fixed": []}
        for row in self.scored:
            base = row.scores[self.baseline]
            if any(score != base for score in row.scores.values()):
                changed["broke" if min(row.scores.values()) < base else "fixed"].append(row)
        measures = list(dict.fromkeys(name for arm in self.arms.values() for name in arm.measures))
        require_writable(path)
        drawn = plots(self.arms, self.baseline)
        write_page(path, evaluation=self, plots=drawn, measures=measures, changed=changed)

    def _arm(self, name: str) -> Arm:
        outcomes = [row.outcomes[name] for row in self.scored]
        errors = sum(bool(row.outcomes[name].error) for row in self.results)
        return arm_from(outcomes, self.compare(name, self.baseline), errors, self.seeds)

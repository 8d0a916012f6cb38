"""Intervals. docs/evaluation.md gives the methods and the reasons for them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

WORTH_TO_A = {"a": 1.0, "tie": 0.5, "b": 0.0}
"""What each choice in an A/B comparison scores for A."""

_Z = 1.96
_Z_FOR_POWER = 0.8416  # an 80% chance of seeing a real difference
_SMALL_DIFFERENCE = 0.02


@dataclass(frozen=True)
class Difference:
    """One arm's scores less another's, row by row."""

    gain: float
    interval: tuple[float, float]
    fixed: int
    broken: int
    rows_to_settle: int | None
    """About how many rows in all would settle it, while the interval holds zero."""

    @property
    def is_clear(self) -> bool:
        return self.interval[0] > 0 or self.interval[1] < 0


def difference(scores: Sequence[float], baseline: Sequence[float]) -> Difference:
    from scipy.special import stdtrit

    changes = [mine - theirs for mine, theirs in zip(scores, baseline, strict=True)]
    rows, gain = len(changes), fmean(changes) if changes else 0.0
    # Half a row fixed, half a row broken and one unchanged are added (Agresti and Min, 2005).
    # Without them, a few rows that differ would give an interval that is far too narrow.
    size = max(map(abs, changes), default=0) or 1
    centre = sum(changes) / (rows + 2)
    variance = (sum(change**2 for change in changes) + size**2) / (rows + 2) - centre**2
    reach = float(stdtrit(rows - 1, 0.975)) * math.sqrt(variance / (rows + 2)) if rows > 1 else 2
    low, high = max(min(centre - reach, gain), -1), min(max(centre + reach, gain), 1)
    needed = None
    if low <= 0 <= high:
        if abs(gain) > 1e-9:
            needed = math.ceil(variance * ((_Z + _Z_FOR_POWER) / gain) ** 2)
        else:  # to rule out all but a small difference
            needed = math.ceil(
                max(variance * (_Z / _SMALL_DIFFERENCE) ** 2, _Z / _SMALL_DIFFERENCE)
            )
        needed = int(float(f"{max(needed, rows * 1.2 + 1):.2g}"))
    fixed, broken = sum(change > 0 for change in changes), sum(change < 0 for change in changes)
    return Difference(gain, (low, high), fixed, broken, needed)


def share_interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval."""
    from scipy.stats import binomtest

    low, high = binomtest(count, total).proportion_ci(method="wilson") if total else (0, 1)
    return float(low), float(high)


def area_under_curve(right: Sequence[float], wrong: Sequence[float]) -> float | None:
    """The chance that a right answer scores above a wrong one. 0.5 is a coin."""
    from scipy.stats import mannwhitneyu

    if not (right and wrong):
        return None
    return float(mannwhitneyu(right, wrong, method="asymptotic").statistic) / (
        len(right) * len(wrong)
    )

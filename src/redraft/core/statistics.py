"""Intervals. docs/evaluation.md gives the methods. SciPy would add 140 MB for four formulas."""

import bisect
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

WORTH_TO_A = {"a": 1.0, "tie": 0.5, "b": 0.0}
"""What each choice in an A/B comparison scores for A."""

_Z = 1.959964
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
    changes = [mine - theirs for mine, theirs in zip(scores, baseline, strict=True)]
    rows, gain = len(changes), fmean(changes) if changes else 0.0
    # Half a row fixed, half a row broken and one unchanged are added (Agresti and Min, 2005).
    # Without them, a few rows that differ would give an interval that is far too narrow.
    size = max(map(abs, changes), default=0) or 1
    centre = sum(changes) / (rows + 2)
    variance = (sum(change**2 for change in changes) + size**2) / (rows + 2) - centre**2
    reach = t_for_95(rows - 1) * math.sqrt(variance / (rows + 2)) if rows > 1 else 2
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


@functools.cache
def t_for_95(freedom: int) -> float:
    """Student's t that holds 95% between it and its negative (Abramowitz and Stegun, 26.7.3-4)."""
    if freedom > 200:  # their 26.7.5
        return _Z + (_Z**3 + _Z) / (4 * freedom)

    def share_within(angle: float) -> float:
        is_odd = freedom % 2
        total, term = 0.0, math.cos(angle) ** is_odd
        for power in range(is_odd, freedom - 1, 2):
            total += term
            term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
        total *= math.sin(angle)
        return (angle + total) * 2 / math.pi if is_odd else total

    step = math.pi / 2 / 2**30
    steps = bisect.bisect(range(2**30), 0.95, key=lambda count: share_within(count * step))
    return math.sqrt(freedom) * math.tan(steps * step)


def share_interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval."""
    if not total:
        return 0.0, 1.0
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    reach = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return centre - reach if count else 0.0, centre + reach if count < total else 1.0


def chance_of_at_most(count: int, total: int, share: float) -> float:
    """By the binomial distribution, for a share between 0 and 1."""

    def log_chance(hits: int) -> float:
        ways = math.lgamma(total + 1) - math.lgamma(hits + 1) - math.lgamma(total - hits + 1)
        return ways + hits * math.log(share) + (total - hits) * math.log1p(-share)

    return sum(math.exp(log_chance(hits)) for hits in range(count + 1))


def area_under_curve(right: Sequence[float], wrong: Sequence[float]) -> float | None:
    """The chance that a right answer scores above a wrong one. 0.5 is a coin."""
    if not (right and wrong):
        return None
    ranked = sorted(wrong)
    beaten = (bisect.bisect_left(ranked, score) + bisect.bisect(ranked, score) for score in right)
    return sum(beaten) / (2 * len(right) * len(wrong))

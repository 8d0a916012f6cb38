"""Tells a gain in a measure from luck. docs/improving.md gives the method."""

import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from redraft.core.results import Gain
from redraft.core.statistics import t_for_95

Sampler = Callable[[], Awaitable[float]]
"""Measures one draft once more. Raises UnmeasurableError."""
Pairs = Sequence[tuple[float, float]]

# After so many pairs: the t below which a gain is unlikely, and the t that shows one (at 1%).
_LOOKS = {3: (0.0, 6.965), 5: (0.5, 3.747), 8: (1.0, 2.998), 12: (1.5, 2.718), 20: (2.539, 2.539)}
_STEADY_PAIRS = 2
# Programs such as timeit and du choose a unit to suit each value.
UNITS = {
    **{"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1},
    **{"nsec": 1e-9, "usec": 1e-6, "msec": 1e-3, "sec": 1, "min": 60},
    **{"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 2**10, "mib": 2**20, "gib": 2**30},
    **{"k": 2**10, "m": 2**20, "g": 2**30},
}


class UnmeasurableError(Exception):
    pass


@dataclass(frozen=True)
class Measure:
    """What a critic's `Feedback.measured` means."""

    is_maximized: bool
    margin: float = 0.0
    """The share of the old value by which a new one must be better."""
    baseline: str | None = None
    """The text that a gain is counted from, if that is not the first draft."""

    def advantage(self, old: float, new: float) -> float:
        return (new - old if self.is_maximized else old - new) - self.margin * abs(old)

    async def compare(self, old: Sampler, new: Sampler) -> tuple[bool, Pairs]:
        """Whether the new is better, by as few interleaved pairs as can tell."""
        pairs: list[tuple[float, float]] = []
        for count, (futile, clear) in _LOOKS.items():
            await _fill(pairs, count, old, new)
            evidence = _t([self.advantage(*pair) for pair in pairs])
            if evidence <= futile or evidence > clear:
                break
        return evidence > clear, pairs

    def is_shown(self, gain: Gain) -> bool:
        return all(end > 0 if self.is_maximized else end < 0 for end in gain.interval)


async def fresh_gain(old: Sampler, new: Sampler, pairs_needed: int) -> Gain:
    """`pairs_needed` is how many it took to choose the new one; 0 if the measure seems steady."""
    pairs: list[tuple[float, float]] = []
    await _fill(pairs, _STEADY_PAIRS, old, new)
    reach = 0.0
    if pairs_needed or len(set(pairs)) > 1:
        count = 10 if pairs_needed <= 10 else 20
        await _fill(pairs, count, old, new)
        reach = t_for_95(count - 1) * stdev(b - a for a, b in pairs) / math.sqrt(count)
    before, after = means(pairs)
    return Gain(before, after, (after - before - reach, after - before + reach))


def means(pairs: Pairs) -> tuple[float, float]:
    return fmean(old for old, _ in pairs), fmean(new for _, new in pairs)


async def _fill(pairs: list[tuple[float, float]], count: int, old: Sampler, new: Sampler) -> None:
    """Each goes first in turn, so that a drift or a warm cache favours neither."""
    while len(pairs) < count:
        if len(pairs) % 2:
            value = await new()
            pairs.append((await old(), value))
        else:
            pairs.append((await old(), await new()))


def _t(values: Sequence[float]) -> float:
    mean, error = fmean(values), stdev(values) / math.sqrt(len(values))
    return mean / error if error else math.inf if mean > 0 else -math.inf

"""Where a judge's scores are cut, and what can be promised of those above the cut."""

import itertools
import math
from collections.abc import Sequence
from statistics import fmean

from redraft.core.statistics import chance_of_at_most, difference

Scored = Sequence[tuple[float, bool]]
"""Each row's score, and whether it is good. A row that could not be judged scores below zero."""

CONFIDENCE = 0.9


def cuts_in(rows: Scored) -> list[float]:
    """Between neighbouring scores, the highest first."""
    scores = sorted({0.0, *(max(score, 0) for score, _ in rows)}, reverse=True)
    return [round((high + low) / 2, 6) for high, low in itertools.pairwise(scores)] or [0.5]


def balanced_accuracy(rows: Scored, cut: float) -> float:
    return fmean(fmean(side or [0]) for side in _rightness(rows, cut))


def best_cut(rows: Scored) -> float:
    accuracies = {cut: balanced_accuracy(rows, cut) for cut in cuts_in(rows)}
    best = [cut for cut, accuracy in accuracies.items() if accuracy == max(accuracies.values())]
    return best[len(best) // 2]


def gain_interval(new: Scored, cut: float, old: Scored) -> tuple[float, float]:
    """At 95%, of the balanced accuracy, over a judge whose scores are 0 and 1."""
    sides = zip(_rightness(new, cut), _rightness(old, 0.5), strict=True)
    intervals = [difference(mine, theirs).interval for mine, theirs in sides]
    centre = fmean(map(fmean, intervals))
    reach = math.hypot(*(high - low for low, high in intervals)) / 4
    before = balanced_accuracy(old, 0.5)
    return max(centre - reach, -before), min(centre + reach, 1 - before)


def fewest_passes(bound: float) -> int:
    """With no error among them."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(1 - bound))


def sure_cut(guide: Scored, rows: Scored, bound: float) -> float | None:
    """The lowest at which `rows` show that at most `bound` of the passes are bad.

    This is Learn-then-Test (Angelopoulos et al., 2021). Cuts are tried in an order that only
    `guide` sets, from the likeliest to hold, and the first that fails ends the search.
    """
    cuts, found = cuts_in(guide), None
    first = min(cuts, key=lambda threshold: _doubt(guide, threshold, bound))
    for cut in cuts[cuts.index(first) :]:
        if _doubt(rows, cut, bound) > 1 - CONFIDENCE:
            break
        found = cut
    return found


def _doubt(rows: Scored, cut: float, bound: float) -> float:
    """The chance of so few bad passes, if their true share were `bound`."""
    passes = [is_good for score, is_good in rows if score >= cut]
    return chance_of_at_most(passes.count(False), len(passes), bound)


def _rightness(rows: Scored, cut: float) -> list[list[float]]:
    """Of the good rows, and of the bad. One that could not be judged is wrong."""
    return [
        [float(score >= 0 and (score >= cut) == side) for score, good in rows if good == side]
        for side in (True, False)
    ]

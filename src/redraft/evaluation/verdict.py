"""Says in plain words what the figures show, and claims no winner where an interval holds zero."""

from collections.abc import Callable, Mapping

from redraft.core.statistics import Difference
from redraft.evaluation.arms import NOT_STRATEGIES
from redraft.evaluation.figures import Arm

Arms = Mapping[str, Arm]
Compare = Callable[[str, str], Difference]

_NOTHING = 1e-9


def _strategies(arms: Arms) -> list[str]:
    return [name for name in arms if name not in NOT_STRATEGIES]


def recommended(arms: Arms, compare: Compare) -> str | None:
    """The cheapest strategy that no other clearly beats."""
    usable = _strategies(arms)
    unbeaten = [a for a in usable if not any(compare(b, a).interval[0] > 0 for b in usable)]
    return min(
        unbeaten, key=lambda name: (arms[name].tokens_per_row, -arms[name].score), default=None
    )


def verdict(arms: Arms, baseline: str, compare: Compare) -> str:
    if not arms:
        return "No row was completed, so there is nothing to compare."
    standing = {name: (arms[name].score, -arms[name].tokens_per_row) for name in _strategies(arms)}
    leader = max(standing, key=standing.__getitem__, default=None)
    pairs = [(name, baseline) for name in arms if name != baseline]
    pairs.sort(key=lambda pair: pair[0] != leader)
    if "resample" in arms and baseline != "resample":  # a gain that resampling matches is no gain
        pairs += [(name, "resample") for name in arms if name in ("refine", "auto", "self")]
    lines = [_sentence(arms, compare, *pair) for pair in pairs]
    return "\n".join(lines) or f"{baseline} is the only arm, so there is nothing to compare."


def _sentence(arms: Arms, compare: Compare, name: str, other: str) -> str:
    found = compare(name, other)
    mine, theirs = (arms[arm].tokens_per_row for arm in (name, other))
    cost = (
        f"costs {mine / theirs:.1f} times as much" if theirs else f"costs {mine:,.0f} tokens a row"
    )
    cost = "costs about the same" if cost.startswith("costs 1.0 ") else cost
    points = f"{abs(found.gain) * 100:.1f} points"
    if found.is_clear:
        side = "better" if found.gain > 0 else "worse"
        return f"{name} is {points} {side} than {other} here, and {cost}."
    if found.gain > _NOTHING:
        claim, gap = "is not clearly better", f"Its lead of {points} may be chance"
    elif found.gain < -_NOTHING:
        claim, gap = "is no better", f"Being {points} behind may be chance"
    else:
        claim, gap = "is no better", "It scores the same"
    settled = f"about {found.rows_to_settle:,} rows would settle it"
    return f"{name} {claim} than {other} here, and {cost}. {gap}; {settled}."

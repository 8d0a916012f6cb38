"""What each arm scored and spent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median

from redraft.core.results import Usage
from redraft.core.statistics import Difference
from redraft.evaluation.trial import Outcome

_SKEWED = ("perplexity", "speed-up")


@dataclass(frozen=True)
class ModelShare:
    """One model's part in an arm."""

    share_of_rows: float
    """How many of the answers it wrote."""
    share_of_cost: float | None
    """None if a price is unknown, or nothing cost anything."""
    cost_per_row_usd: float | None
    tokens_per_row: float


@dataclass(frozen=True)
class Arm:
    score: float
    tokens_per_row: float
    """What it would have spent alone, though arms share calls."""
    gain: float
    interval: tuple[float, float]
    fixed: int
    broken: int
    rows_to_settle: int | None
    errors: int
    cost_per_row_usd: float | None
    score_by_round: list[float]
    tokens_by_round: list[float]
    measures: dict[str, float]
    models: dict[str, ModelShare]


def pooled(seeds: Sequence[Outcome]) -> Outcome:
    """One row's mean over its seeds. Rows stay the unit, since a row's seeds are alike."""
    if len(seeds) == 1:
        return seeds[0]
    grades = {name: fmean(values) for name, values in _grades(seeds).items()}
    return replace(
        seeds[0],
        tokens=fmean(seed.tokens for seed in seeds),
        cost_usd=_mean_cost(seeds),
        grades={**grades, "score": fmean(seed.score for seed in seeds)},
        by_round=_mean_by_round(seeds),
        error=next(filter(None, (seed.error for seed in seeds)), None),
        usage_by_model=_usage_by_model(seeds),
        is_ungraded=any(seed.is_ungraded for seed in seeds),
    )


def arm_from(outcomes: Sequence[Outcome], against: Difference, errors: int, seeds: int) -> Arm:
    rounds = _mean_by_round(outcomes)
    return Arm(
        score=fmean(outcome.score for outcome in outcomes),
        tokens_per_row=fmean(outcome.tokens for outcome in outcomes),
        **vars(against),
        errors=errors,
        cost_per_row_usd=_mean_cost(outcomes),
        score_by_round=[score for score, _ in rounds],
        tokens_by_round=[tokens for _, tokens in rounds],
        models=_shares(outcomes, seeds),
        measures={
            name: (median if name in _SKEWED else fmean)(values)
            for name, values in _grades(outcomes).items()
            if name != "score"
        },
    )


def _grades(outcomes: Sequence[Outcome]) -> dict[str, list[float]]:
    names = dict.fromkeys(name for outcome in outcomes for name in outcome.grades)
    return {
        name: [outcome.grades[name] for outcome in outcomes if name in outcome.grades]
        for name in names
    }


def _mean_cost(outcomes: Sequence[Outcome]) -> float | None:
    costs = [outcome.cost_usd for outcome in outcomes if outcome.tokens]
    return None if None in costs else sum(filter(None, costs)) / len(outcomes)


def _mean_by_round(outcomes: Sequence[Outcome]) -> list[tuple[float, float]]:
    means = []
    for number in range(max(1, *(len(outcome.by_round) for outcome in outcomes))):
        scores, tokens = zip(*(_after(outcome, number) for outcome in outcomes), strict=True)
        means.append((fmean(scores), fmean(tokens)))
    return means


def _usage_by_model(outcomes: Sequence[Outcome]) -> dict[str, Usage]:
    spent: dict[str, Usage] = {}
    for outcome in outcomes:
        for model, usage in outcome.usage_by_model.items():
            spent[model] = spent.get(model, Usage()) + usage
    return spent


def _shares(outcomes: Sequence[Outcome], seeds: int) -> dict[str, ModelShare]:
    spent = _usage_by_model(outcomes)
    rows, dollars = len(outcomes), sum(spent.values(), Usage()).cost_usd
    return {
        model: ModelShare(
            share_of_rows=sum(outcome.model == model for outcome in outcomes) / rows,
            share_of_cost=(usage.cost_usd or 0) / dollars if dollars else None,
            cost_per_row_usd=None if usage.cost_usd is None else usage.cost_usd / rows / seeds,
            tokens_per_row=usage.tokens / rows / seeds,
        )
        for model, usage in spent.items()
    }


def _after(outcome: Outcome, number: int) -> tuple[float, float]:
    is_over = number >= len(outcome.by_round) - 1
    return (outcome.score, outcome.tokens) if is_over else outcome.by_round[number]

import random

import pytest
from scipy import stats

from redraft.core import statistics
from redraft.core.statistics import difference


def binary(fixed, broken):
    return lambda dice: dice.choices([1, -1, 0], [fixed, broken, 1 - fixed - broken])[
        0
    ], fixed - broken


@pytest.mark.parametrize("rows", [30, 200])
@pytest.mark.parametrize(
    ("draw", "truth"),
    [
        binary(0.2, 0.1),
        binary(0.15, 0.15),
        binary(0.4, 0.05),
        binary(0.1, 0.0),
        (lambda dice: dice.gauss(0.03, 0.1), 0.03),
        (lambda dice: dice.uniform(0, 0.4) * (dice.random() < 0.5), 0.1),
    ],
)
def test_the_intervals_cover_about_95_percent_of_the_time(rows, draw, truth):
    dice = random.Random(0)
    intervals = [
        difference([draw(dice) for _ in range(rows)], [0] * rows).interval for _ in range(1000)
    ]
    assert 0.93 <= sum(low <= truth <= high for low, high in intervals) / 1000 <= 0.99


def test_the_rows_to_settle_it_do_settle_it_most_of_the_time():
    needed = difference([1] * 6 + [-1] * 3 + [0] * 21, [0] * 30).rows_to_settle
    dice, (draw, _) = random.Random(0), binary(0.2, 0.1)
    settled = [
        difference([draw(dice) for _ in range(needed)], [0] * needed).is_clear for _ in range(300)
    ]
    assert 0.7 <= sum(settled) / 300 <= 0.92


@pytest.mark.parametrize("total", [1, 2, 3, 4, 9, 30, 200, 201, 5000])
def test_the_formulas_agree_with_scipys(total):
    dice = random.Random(total)
    assert statistics.t_for_95(total) == pytest.approx(stats.t.ppf(0.975, total), rel=1e-4)
    for count in (0, total // 10, total):
        wilson = stats.binomtest(count, total).proportion_ci(method="wilson")
        assert statistics.share_interval(count, total) == pytest.approx(tuple(wilson), abs=1e-6)
        chance = statistics.chance_of_at_most(count, total, 0.1)
        assert chance == pytest.approx(stats.binom.cdf(count, total, 0.1))
    right, wrong = ([dice.randint(0, top) for _ in range(total)] for top in (5, 4))
    area = stats.mannwhitneyu(right, wrong, method="asymptotic").statistic / total**2
    assert statistics.area_under_curve(right, wrong) == pytest.approx(area)

"""The task `math`, on solutions in words."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft

from support import Script, no_model

CHECKER = redraft.Refiner(critic="arithmetic", model=no_model)


def findings(text):
    return [each.message for each in CHECKER.check(text).findings]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("She pays $1,200 + $300 = $1,600.", "1200 + 300 is 1500, not 1600."),
        (r"\[ 7 \times 8 = 54 \text{ rolls} \]", "7 * 8 is 56, not 54."),
        (r"\( \frac{1}{2} \times 10 = 6 \)", "((1)/(2)) * 10 is 5, not 6."),
        ("- Total = 2 x (3 + 4) = **15** pens", "2 * (3 + 4) is 14, not 15."),
        ("2. The tip: 20% * 50 = 15", "20% * 50 is 10, not 15."),
        ("The tip: 20% * 50 = 1000", "20% * 50 is 10, not 1000."),
        ("3 + 4 = 08", "3 + 4 is 7, not 08."),
    ],
)
def test_a_wrong_calculation_is_named_with_its_right_value(line, said):
    assert findings(line) == [said]


@pytest.mark.parametrize(
    "line",
    [
        "x + 2 * 3 = 10",
        "2x + 3 - 1 = 10",
        "Half of 4 + 6 = 8",
        "10 / 3 = 3.33",
        "17 / 5 = 4 buses",
        "17 / 5 = 3 remainder 2",
        "12 / 60 = 20%",
        "12 / 60 * 100% = 20",
        "60% - 25% = 35",
        "50 + 10% = 55",
        "6 / 1/2 = 12",
        "5 / 2 = 2 1/2",
        "2.50 - 2.24 = 26 cents",
        "2 hours + 30 minutes = 150 minutes",
        "3 * 4 = 2x",
        "- 5 + 3 = 8",
        "1 / 0 = 4",
    ],
)
def test_what_may_be_right_is_left_alone(line):
    assert findings(line) == []


@given(st.integers(0, 10**6), st.sampled_from("+-*"), st.integers(0, 999), st.integers(0, 2))
def test_a_sum_fails_exactly_when_it_is_wrong(left, sign, right, slip):
    value = {"+": left + right, "-": left - right, "*": left * right}[sign]
    assert bool(findings(f"So {left:,} {sign} {right} = {value + slip:,}.")) == bool(slip)


@given(st.text("0123.,%()+-*/=x $\\{}", max_size=30))
def test_any_line_gets_a_verdict(line):
    assert CHECKER.check(f"{line}\nThe answer is 1.").status in ("passed", "failed")


def test_a_slip_is_corrected_and_answers_vote():
    model = Script("3 * 4 = 13. The answer is 13.", "3 * 4 = 12. The answer is 12.", "It is 12.")
    run = redraft.refine("Three boxes of 4?", task="math", model=model, critic_model=Script("Yes."))
    assert (run.answer, run.status, run.basis, len(run.drafts)) == ("12", "passed", "opinion", 3)
    assert "3 * 4 is 12, not 13." in model.sent(1)

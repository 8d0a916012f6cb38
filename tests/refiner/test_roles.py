"""What an equation claims about its problem, and how one is traced in a solution in words."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft.papers.refiner.steps.catalogue import NOTATIONS
from redraft.papers.refiner.steps.notation import StepError, StepFault, WorkedExample

from support import public_rows

EQUATIONS = NOTATIONS["equations"]
FAIR = {"prompt": "A stall has 1,200 plums in eight crates , and sells 25% of them at $3 each."}


def claimed(steps, inputs=FAIR):
    return [claim.options[0].label for claim in EQUATIONS.reading(inputs, steps).claims]


@pytest.mark.parametrize(
    ("equations", "labels"),
    [
        (["1200 - 8 + 3", "3 - (8 - 1200)"], "whole answer, no constant, added, subtracted, unused, added"),
        (["1200 / 8 * 3", "3 / (8 / 1200)"], "whole answer, no constant, multiplies, divides, unused, multiplies"),
        (["(8 - 25) * 3", "8 * 3 - 3 * 25"], "negative answer, no constant, unused, raises, lowers, multiplies"),
        (["25 / 2"], "fractional answer, everyday constant, unused, unused, multiplies, unused"),
        (["25 + 37"], "whole answer, other constant, unused, unused, added, unused"),
    ],
)  # fmt: skip
def test_equations_that_are_algebraically_the_same_claim_the_same(equations, labels):
    for equation in equations:
        assert ", ".join(claimed(EQUATIONS.parse(equation, FAIR))) == labels


def test_a_number_that_should_be_unused_is_the_wrong_operand_and_a_lacking_one_is_missing():
    reading = EQUATIONS.reading(FAIR, EQUATIONS.parse("1200 / 8", FAIR))
    crates, share = ({o.label: o.fault for o in claim.options} for claim in reading.claims[3:5])
    assert crates["unused"] == StepFault("wrong-operand", 0, "number1")
    assert crates["added"] == StepFault("wrong-operator", 0)
    assert share["multiplies"] == StepFault("step-missing", hint="number2")


def test_equal_numbers_may_stand_for_each_other_but_a_chance_equal_result_is_wrong():
    inputs = {"prompt": "There are 2 boxes of 2 pears, and 4 bags."}
    right = WorkedExample(inputs, EQUATIONS.parse("number0 * number1", inputs))
    for equation, is_right in [("2 * 2", True), ("2 + 2", False), ("4", False)]:
        assert (EQUATIONS.oracle(EQUATIONS.parse(equation, inputs), right) is None) == is_right


def test_each_role_is_read_at_its_number():
    reading = EQUATIONS.reading(FAIR, EQUATIONS.parse("1200 / 8", FAIR))
    [text] = reading.texts
    assert text == "A stall has 1200 plums in 8 crates, and sells 25% of them at $3 each."
    ends = [text[: claim.options[0].at + 1].split()[-1] for claim in reading.claims[2:]]
    assert ends == ["1200", "8", "25", "$3"]


@pytest.mark.parametrize(
    "solution",
    [
        "It sells 25% of 1,200 = 300 plums.\nThey bring 300 plums x $3/plum = $900.\n#### 900",
        "Sold: 1200*.25=<<1200*.25=300>>300\nA crate holds 1200/8 = 150.\n300*3=900\nA: 900",
        "1. **Sold**\n\\[ \\frac{25}{100} \\times 1200 = 300 \\]\n2. $3(300) = 900$\nThe answer is 900.",
        "In 2 weeks it earns 1200 * 25 / 100 * 3 = 300 * 3 = 900 dollars.",
    ],
)
def test_a_solution_in_words_is_traced_back_to_the_problems_numbers(solution):
    right = EQUATIONS.parse("1200 * 25 / 100 * 3", FAIR)
    assert claimed(EQUATIONS.traced(solution, FAIR)) == claimed(right)


@pytest.mark.parametrize(
    ("solution", "cause"),
    [
        ("1200 / 8 = 160\nThe answer is 160.", "No right calculation gives 160"),
        ("1200 / 8 = 150\nThe answer is 15.", "No right calculation gives 15"),
        ("1200 / 8 = 150\nThe answer is 15000.", "No right calculation gives 15000"),
        ("1200 / 8 = 06\nThe answer is 6.", "No right calculation gives 6"),
        ("25% of 1200 = 3\nThe answer is 3.", "No right calculation gives 3"),
        ("Equation: 1200 / 8\nThe answer is 150.", "No right calculation gives 150"),
        ("Nobody knows.", "no number"),
        ("1 + 2 = 3\n" * 300, "more than 200 calculations"),
    ],
)
def test_an_answer_that_no_calculation_gives_is_refused(solution, cause):
    with pytest.raises(StepError, match=cause):
        EQUATIONS.traced(solution, FAIR)


@pytest.mark.parametrize("ending", ["0.375, or 37.5%.", "37.5%", "0.375, so 37.5 cents."])
def test_an_answer_may_be_a_result_in_percent_or_cents(ending):
    steps = EQUATIONS.traced(f"3 / 8 = {ending}\n#### 37.5", FAIR)
    assert EQUATIONS.answer(steps, FAIR) == "0.375"


PIECES = ["1200", "8", "0", ".5", "25%", "9" * 40, "1/3", "-", "+", " x ", "/", "(", ")", "=", " = ", "\n", " of ", "plums", "#### ", "1e99", "٣", "$"]  # fmt: skip


@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.text(), st.text())
def test_any_text_is_traced_or_refused(solution, aside):
    inputs = {"prompt": f"{FAIR['prompt']} {aside}"}
    with contextlib.suppress(StepError):
        assert set(claimed(EQUATIONS.traced(solution, inputs), inputs)) <= set(EQUATIONS.labels)


def test_most_of_gsm8ks_solutions_are_traced_to_their_answers():
    rows, right = public_rows("gsm8k/train.jsonl")[1][:300], 0
    for row in rows:
        with contextlib.suppress(StepError):
            inputs = {"prompt": row["question"]}
            answer = EQUATIONS.answer(EQUATIONS.traced(row["answer"], inputs), inputs)
            right += row["answer"].replace(",", "").endswith(f"#### {answer}")
    assert right > 0.93 * len(rows)

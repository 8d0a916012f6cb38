"""Steps: how they are parsed, what the oracle says of them, and how they are corrupted."""

import contextlib
import itertools
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.evaluation.datasets import for_comparison
from redraft.papers.refiner.steps.catalogue import NOTATIONS
from redraft.papers.refiner.steps.notation import StepError, WorkedExample

from support import Script, cli, no_model, public_rows

PLUMS = {"prompt": "A bowl has 1,200 plums and three pears. 2.5kg weighs the bowl. 40 plums go."}
OAK = {"fact": "The oak is huge and calm.", "rules": "If a plant is big, then the plant is old."}
QUEUE = {"context": "A clerk wants to get home early.", "action": "He pushes past the queue."}
SHOP = {"prompt": "Mara buys 3 pens and Theo buys 4. How many pens is that?"}
RIGHT = {
    "equations": (PLUMS, "#0: add(number0, number1)\n#1: subtract(#0, number3)"),
    "rules": (OAK, "#0: huge is big #1: oak is plant #2: oak is big #3: oak is old"),
    "norms": (QUEUE, "It's rude to jump a queue.\nHe waits for his turn."),
    "general": (SHOP, "Mara has 3.\nTheo has 4.\nThat is 7."),
}


def example(name):
    inputs, text = RIGHT[name]
    return WorkedExample(inputs, NOTATIONS[name].parse(text, inputs))


@pytest.mark.parametrize(
    ("name", "draft", "said"),
    [
        ("equations", "#0: add(number1, number0)\n#1: subtract(#0, number3)", None),
        ("equations", "1200 - 40 + 3", None),
        ("equations", "Plan: 40 go, so subtract.\n**Equation:** left = ($1,200 - 40) + 3 = 1,163", None),
        ("equations", "Problem: Plums.\nEquation: 1200 + 3 - 40\n\nProblem: Halve 40.\nEquation: 40 / 2", None),
        ("equations", "Plan: 1200 + 3 = 1203 fruits, and 50% of 2 = 1.\nEquation: answer = 1203 - 40", None),
        ("equations", "Plan: 1200 - 3 = 1197 fruits.\nEquation: answer = 1197 - 40", "step #0: The operator is wrong."),
        ("equations", "1200 + 3 = 1203\n1203 - 40 = 1163", None),
        ("equations", "Sure.\n#1: subtract(3, 40) = -37\n#2: add(#1, number0)\nSo 1163.", None),
        ("equations", "number0 + number2 - number3", "step #0, second operand: number2 is the wrong operand."),
        ("equations", "number0 + number1 + number3", "step #1: The operator is wrong."),
        ("equations", "add(number0, number1)", "A step is missing."),
        ("equations", "(number0 + number1 - number3) * 2", "It has a step too many."),
        ("rules", "oak is a plant\nhuge is big\nThe oak is big.\noak is old", None),
        ("rules", "Plan: Huge means big.\n#0: huge is big\n#1: oak is plant\n#2: oak is big\n#3: oak is old", None),
        ("rules", "#0: huge is big #1: oak is calm #2: oak is old", "step #1: This does not follow from the fact and the rules."),
        ("rules", "#0: huge is big #1: oak is big #2: oak is old", "A piece of implicit knowledge is missing."),
        ("rules", "#0: huge is big #1: oak is plant #2: oak is old", "A link between the fact and a rule is missing."),
        ("norms", "Norm: Jumping queues is not okay.", None),
        ("norms", "You should never jump the queue", None),
        ("norms", "It's considered bad manners to jump the queue", None),
        ("norms", "You're not allowed to jump the queue", None),
        ("norms", "Jumping the queue is never a good idea", None),
        ("norms", "It is good to jump a queue.", "The norm's judgement is the opposite of what it should be."),
        ("norms", "It's wrong to get home early.", "The norm is about the wrong thing. Hint: jump a queue"),
        ("general", "1. Mara has 3.\n2. Theo has 4.\n3. That is 7.", None),
        ("general", "Mara has 3.\nThat is 7.", "step 2: A step is missing here."),
        ("general", "Theo has 4.\nMara has 3.\nThat is 7.", "step 1: This step comes too early."),
        ("general", "Mara has 3.\nTheo has 5.\nThat is 7.", "step 2: A number is wrong."),
        ("general", "Theo has 3.\nTheo has 4.\nThat is 7.", "step 1: A name is wrong."),
    ],
)  # fmt: skip
def test_the_oracle_names_the_fault_and_accepts_equivalent_steps(name, draft, said):
    notation, right = NOTATIONS[name], example(name)
    steps = notation.parse(draft, right.inputs)
    fault = notation.oracle(steps, right)
    assert (fault and str(notation.finding(fault, steps, notation.sentences))) == said
    assert notation.obeys(steps, right.steps, said) if said else not notation.is_wrong(steps, right)


@pytest.mark.parametrize("name", RIGHT)
def test_corruptions_are_wrong_and_cover_each_kind_of_fault(name):
    notation, right, chance = NOTATIONS[name], example(name), Random(0)
    kinds = set()
    for steps in filter(None, (notation.corrupted(right, chance) for _ in range(200))):
        fault = notation.oracle(steps, right)
        assert (fault.kind, fault.step) in {
            (each.kind, each.step) for each in notation.faults(steps)
        }
        assert notation.parse(notation.written(steps), right.inputs) == steps
        kinds.add(fault.kind)
    assert kinds == set(notation.sentences) - {"wrong-claim"}


def test_a_corruption_that_gives_the_right_answer_is_no_example():
    equations, inputs = NOTATIONS["equations"], {"prompt": "Add 2 and 2."}
    right = WorkedExample(inputs, ("add number0 number1",))
    made = {equations.corrupted(right, Random(seed)) for seed in range(100)} - {None}
    assert "4" not in {
        equations.answer(steps, inputs) for steps in made if "divide" not in str(steps)
    }


PIECES = ["#0", "#1", ":", "\n", " ", "(", ")", ",", "-", "*", "/", "0", "1e9", "9" * 40, ".", "\0", "add", "divide", "number0", "number9", " is ", "oak", "it's wrong to ", "not "]  # fmt: skip


@given(st.sampled_from(list(RIGHT)), st.lists(st.sampled_from(PIECES)).map("".join) | st.text())
def test_any_text_is_parsed_or_refused(name, text):
    notation, right = NOTATIONS[name], example(name)
    with contextlib.suppress(StepError):
        steps = notation.parse(text, right.inputs)
        assert notation.oracle(steps, WorkedExample(right.inputs, steps)) is None
        notation.answer(steps, right.inputs)


@pytest.mark.parametrize(
    ("draft", "finding"),
    [
        ("__import__('pathlib').Path('ran').touch()", "Write each step as in"),
        ("9 ** 9 ** 9", "Write each step as in"),
        ("#0: divide(number0, 0)", "divides by zero"),
        ("#0: add(number0, number7)", "number7 is not a number of the problem"),
        ("#0: add(#0, number1)", "#0 is not a number of the problem, nor an earlier step"),
        ("\n".join(["#0: 99 * 99", *(f"#{n + 1}: #{n} * #{n}" for n in range(30))]), "100 digits"),
    ],
)
def test_an_equation_is_never_run(tmp_path, draft, finding):
    run = redraft.refine(PLUMS["prompt"], task="equations", draft=draft, rounds=0, model=no_model)
    assert (run.status, list(tmp_path.iterdir())) == ("failed", [])
    assert finding in str(run.findings[0])


def test_a_chat_model_sees_the_real_numbers_and_the_answer_is_computed():
    model = Script("Plan: Multiply.\nEquation: 3 * 2.5 = 9")
    run = redraft.refine(PLUMS["prompt"], task="equations", model=model)
    assert (run.answer, run.passed) == ("7.5", True)
    assert PLUMS["prompt"] in model.sent(0)
    masked = NOTATIONS["equations"].problem(PLUMS)
    assert "number0 plums and number1 pears. number2 kg weighs the bowl. number3" in masked
    with pytest.raises(redraft.InputError, match="no number"):
        redraft.refine("How many?", task="equations", model=no_model)


def test_the_command_says_when_only_the_form_of_the_steps_was_checked():
    arguments = ["run", "Of 9 hens, 4 left.", "--task", "equations", "--draft", "4 - 9"]
    assert "Only the form" in cli(*arguments).stderr
    assert "Only the form" not in cli(*arguments, "--require", "contains=9").stderr


def test_gold_steps_reach_only_the_oracle_and_it_does_not_give_the_fix():
    model = Script("add(number0, number1)", "subtract(number0, number1)")
    rows = [{"prompt": "Of 9 hens, 4 left.", "steps": "number0 - number1"}]
    arms = redraft.evaluate(rows, task="equations", arms="refine,oracle", model=model).arms
    assert {name: arm.score for name, arm in arms.items()} == {
        "direct": 0,
        "refine": 0,
        "oracle": 1,
    }
    assert "- step #0: The operator is wrong.\n" in model.requests[1][-1]["content"]


@pytest.mark.parametrize(
    ("draft", "said"),
    [
        ("Equation: 1200 + 2.5 - 40", '"1200 + 2.5": 2.5 is the wrong operand.'),
        ("Equation: (1200 + 3) * 40", '"1203 * 40": The operator is wrong.'),
    ],
)
def test_a_finding_is_in_figures_for_a_draft_that_is(draft, said):
    model = Script(draft, "Equation: 1200 + 3 - 40")
    rows = [{**PLUMS, "steps": RIGHT["equations"][1]}]
    assert redraft.evaluate(rows, task="equations", arms="oracle", model=model).arms["oracle"].score
    assert said in model.sent(1)


def test_problems_made_by_rule_hold_the_numbers_of_their_equations():
    equations = NOTATIONS["equations"]
    source = {"prompt": "Mara has 5 pens. She gets 3 pens. How many pens does she have?"}
    made = equations.made_by_rule([WorkedExample(source, ("add number0 number1",))], Random(0))
    for each in itertools.islice(made, 500):
        operands = {word for step in each.steps for word in step.split()[1:]}
        assert all(word.startswith(("number", "#")) for word in operands), each
        if "Mara has 5 pens." in each.inputs["prompt"] and "She gets 3" in each.inputs["prompt"]:
            assert equations.answer(each.steps, each.inputs) == "8"


def test_the_opening_of_a_norm_does_not_tell_right_from_corrupted():
    norms, right = (
        NOTATIONS["norms"],
        WorkedExample({"action": "Ada jumps."}, ("queue jumping is rude",)),
    )
    paraphrases = {norms.paraphrased(right, Random(seed)) for seed in range(100)}
    assert len(paraphrases) > 4 and not any(norms.oracle(each, right) for each in paraphrases)
    approving = WorkedExample(right.inputs, ("queue jumping is fine",))
    corruptions = {norms.corrupted(approving, Random(seed)) for seed in range(200)}
    assert paraphrases - {right.steps} <= corruptions


def test_a_conclusion_may_name_its_attributes_in_any_order():
    rules, right = NOTATIONS["rules"], WorkedExample({}, ("fir is old and big",))
    assert rules.oracle(("fir is big and old",), right) is None
    assert rules.answer(("fir is big and old",), {}) == rules.answer(right.steps, {})
    assert rules.oracle(("fir is big",), right).kind == "invalid-inference"


def test_rules_made_by_rule_keep_their_logic_under_other_words():
    def problem(word, meaning, result):
        rules = f"If a fir is {meaning}, then the fir is {result}.\nIf a fir is dry, then the fir is bare."
        return WorkedExample(
            {"fact": f"The fir is {word}.", "rules": rules},
            (f"{word} is {meaning}", f"fir is {result}"),
        )

    unknown = WorkedExample(
        {"fact": "The fir is damp.", "rules": "If a fir is dry, then the fir is bare."},
        ("nothing follows",),
    )
    given = [problem("huge", "big", "old"), problem("swift", "fast", "big"), unknown]
    made = list(itertools.islice(NOTATIONS["rules"].made_by_rule(given, Random(0)), 200))
    assert len({each.steps for each in made}) > 6
    for each in made:
        if "damp" in each.inputs["fact"]:
            assert each == unknown
            continue
        word, meaning = each.steps[0].split(" is ")
        assert (word, meaning) in [("huge", "big"), ("swift", "fast")]
        assert each.inputs["fact"] == f"The fir is {word}."
        assert f"If a fir is {meaning}, then the {each.steps[1]}." in each.inputs["rules"]


def test_svamp_equations_give_their_published_answers():
    equations, (_, rows) = NOTATIONS["equations"], public_rows("svamp/train.jsonl")
    agreeing = 0
    for row in map(for_comparison, rows):
        inputs = {"prompt": row["Question"]}
        with contextlib.suppress(StepError):
            answer = equations.answer(equations.parse(row["steps"], inputs), inputs)
            agreeing += float(answer) == pytest.approx(float(row["Answer"]), abs=0.01)
    assert agreeing > 0.99 * len(rows)


@pytest.mark.parametrize(
    ("norm", "approves"),
    [
        ("You're encouraged to share a secret.", True),
        ("You're discouraged from sharing a secret.", False),
        ("It's encouraged you don't share a secret.", False),
        ("If it hurts you should share a secret.", True),
        ("You don't have to share a secret.", False),
        ("It is usually wrong to share a secret.", False),
        ("It is rarely okay to share a secret.", False),
        ("It can be dangerous to share a secret.", False),
        ("Sharing a secret can be hurtful.", False),
    ],
)
def test_a_norms_judgement_is_read_in_the_ways_that_people_word_it(norm, approves):
    norms, right = NOTATIONS["norms"], WorkedExample({}, ("it's good to share a secret",))
    fault = norms.oracle(norms.parse(norm, {}), right)
    assert (fault and fault.kind) == (None if approves else "contradiction")

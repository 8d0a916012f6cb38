import datetime
from decimal import Decimal
from pathlib import Path

import pytest

import redraft

from support import Script, no_model, public_rows

SLOW = "n = int(input())\nt = 0\nfor i in range(n + 1):\n    t += i\nprint(t)"


def grade(rows, **options):
    """Grades each row's `draft`, as it is."""
    defaults = {"model": no_model, "critic_model": Script("Yes."), "measures": False}
    result = redraft.evaluate(rows, arms="direct", draft_column="draft", **{**defaults, **options})
    assert (result.errors, result.unusable, result.notices) == ([], [], [])
    return [row.outcomes["direct"].grades for row in result.results]


def scores(rows, **options):
    return [each["score"] for each in grade(rows, **options)]


def test_the_number_grader_reproduces_gsm8ks_own_verdicts():
    _, rows = public_rows("gsm8k/model_solutions.jsonl")
    solved = [(row, value) for row in rows for value in row.values() if isinstance(value, dict)]
    cases = [{"draft": each["solution"], "answer": row["ground_truth"]} for row, each in solved]
    assert scores(cases, grader="number", require="min-words=1") == [
        each["is_correct"] for _, each in solved
    ]


def test_hidden_tests_pass_every_reference_and_fail_a_wrong_solution(sandbox, monkeypatch):
    monkeypatch.setenv("REDRAFT_MAX_CODE_SECONDS", "60")
    humaneval = [
        {**r, "draft": r["prompt"] + r["canonical_solution"]}
        for r in public_rows("humaneval/test.jsonl")[1]
    ]
    mbpp = [
        {**row, "draft": row["code"]}
        for name in ("dev", "test")
        for row in public_rows(f"mbpp/{name}.jsonl")[1]
    ]
    assert set(scores(humaneval, task="code")) == set(scores(mbpp, task="code")) == {1}
    assert set(scores([{**row, "draft": row["prompt"]} for row in humaneval[:8]], task="code")) == {
        0
    }


def test_the_loop_sees_only_mbpps_first_assert(sandbox):
    row = {
        "prompt": "Double.",
        "test_list": ["assert f(2) == 4", "assert f(3) == 6 or 'MARKER' == 1"],
    }
    model = Script("def f(x): return 0", "def f(x): return x + 2")
    result = redraft.evaluate([row], task="code", arms="refine", model=model)
    assert result.arms["refine"].score == 0 and len(model.requests) == 2
    assert "f(2)" in model.sent(0) and "MARKER" not in str(model.requests)


@pytest.mark.parametrize(
    ("draft", "gold", "score"),
    [
        ("The  Hague.", "hague", 1),
        ("It is 1,200.", "1200", 1),
        ("12", "1200", 0),
        ("C", "C++", 0),
        ("b", ["c", "B"], 1),
        ("A", "The", 0),
    ],
)
def test_a_match_ignores_only_form(draft, gold, score):
    assert scores([{"draft": draft, "g": gold}], gold="g", require="min-words=1") == [score]


def test_rouge_and_bleu():
    [found] = grade(
        [{"document": "x", "draft": "the cat sat down", "summary": "the cats sat on it"}],
        task="summary",
    )
    assert found["score"] == found["ROUGE-1"] == pytest.approx(2 * 3 / (4 + 5))
    assert 0 < found["BLEU"] < 100


def test_coverage_constraints_speed_and_readability(sandbox):
    assert scores(
        [{"concepts": "dog, run, sky, tea", "draft": "Two dogs ran off."}], task="concepts"
    ) == [0.5]
    kinds = {"prompt": "Go.", "instruction_id_list": ["punctuation:no_comma", "startend:quotation"]}
    assert grade([{**kinds, "draft": "a b"}], task="instructions") == [
        {"score": 0, "constraints met": 0.5}
    ]
    drafts = ["n = int(input())\nprint(n * (n + 1) // 2)", "print(1)"]
    assert scores(
        [{"code": SLOW, "stdin": "200000", "draft": d} for d in drafts], task="code-speed"
    ) == [1, 0]
    assert scores([{"code": SLOW, "draft": SLOW}], task="code-readability") == [
        pytest.approx(1 / 3)
    ]


@pytest.mark.slow
def test_small_models_give_independent_measures():
    def measured(name, rows, **options):
        return [each[name] for each in grade(rows, measures=True, **options)]

    drafts = ["The dog ran to the park.", "Park the to ran dog the."]
    fluent, garbled = measured(
        "perplexity", [{"concepts": "dog", "draft": d} for d in drafts], task="concepts"
    )
    assert fluent * 3 < garbled
    rows = [
        {"review": "Fine.", "target": "very negative", "draft": d}
        for d in ("Awful food.", "Lovely food.")
    ]
    assert measured(
        "sentiment reached", rows, task="sentiment", judge_model=no_model
    ) == pytest.approx([1, 0], abs=0.1)
    source = {"document": "The shop closed in May after a fire.", "summary": "It closed."}
    rows = [{**source, "draft": draft} for draft in ("The shop closed.", "The shop is thriving.")]
    assert measured("entailment", rows, task="summary") == pytest.approx([1, 0], abs=0.2)


@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("sentiment", "yelp"),
        ("dialogue", "fed"),
        ("code-speed", "pie"),
        ("code-readability", "pie"),
        ("math", "gsm8k"),
        ("math", "svamp"),
        ("acronym", "acronyms"),
        ("concepts", "commongen_hard"),
        ("summary", "scitldr"),
        ("code", "humaneval"),
        ("code", "mbpp"),
        ("instructions", "ifeval"),
    ],
)
def test_the_public_files_load_as_they_are(sandbox, task, name):
    path, _ = public_rows(f"{name}/test.jsonl")
    model = Script("x = 1")
    options = {"limit": 2, "rounds": 1, "judge_model": Script("A"), "measures": False}
    result = redraft.evaluate(
        path, task=task, arms="auto,self", model=model, critic_model=Script("Yes."), **options
    )
    assert (result.rows, result.errors) == (2, []) and "number0" not in model.sent(0)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("gsm8k/model_solutions.jsonl", 12),
        ("bigbench_mistake/logical_deduction.jsonl", 3),
        ("fed/test.jsonl", 3),
    ],
)
def test_the_labelled_files_can_be_audited_as_they_are(name, rows):
    audit = redraft.audit(public_rows(name)[0], limit=3, model=Script("Yes."))
    found = audit.critics["perspectives"]
    assert (audit.rows, found.passed_wrong, found.failed_right) == (rows, found.wrong, 0)


def score_of(answer, gold, grader="match"):
    rows = [{"prompt": "Go.", "gold": gold}]
    options = {
        "require": "min-chars=1",
        "arms": "direct",
        "measures": False,
        "model": lambda _: answer,
    }
    return redraft.evaluate(rows, gold="gold", grader=grader, **options).arms["direct"].score


@pytest.mark.parametrize(
    ("answer", "gold", "score"),
    [
        ("x > 3", "x < 3", 0),
        ("x > 3", "3", 0),
        ("a + b", "a - b", 0),
        ("Vitamin A", "Vitamin", 0),
        ("Hepatitis A vaccine", "Hepatitis vaccine", 0),
        ("0.0000001", "0.0000002", 0),
        ("10000", "10001", 0),
        ("कि", "का", 0),
        ("x>3", "x > 3", 1),
        ("vitamin a deficiency", "Vitamin A deficiency", 1),
        ("**The** cat has a hat.", "cat has hat", 1),
        ("1/3", "0.3333", 1),
        ("5 million", "5", 0),
        ("It is 2.5 Million.", "2,500,000", 1),
        ("5 apples", "5", 1),
        *[(answer, "5", 0) for answer in ("1,5", "–5", "It is 5k.", "10:5", "1 5")],
        ("At 10:30 there were 1,005.", "1005", 1),
        ("5 of them", "5", 1),
    ],
)
def test_match_keeps_what_carries_meaning(answer, gold, score):
    assert score_of(answer, gold) == score


@pytest.mark.parametrize("text", ["Бассейн снова открыт.", "游泳池重新开放了。"])
def test_rouge_reads_any_script(text):
    assert score_of(text, text, "overlap") == 1
    assert 0 < score_of(text[:7], text, "overlap") < 1


@pytest.mark.parametrize("gold", [datetime.date(2020, 1, 2), Decimal("2.50")])
def test_a_gold_answer_may_be_any_cell_of_a_workbook_or_parquet_file(gold):
    rows = [{"draft": str(gold), "gold": gold}, {"draft": "7", "gold": gold}]
    assert scores(rows, gold="gold", require="min-words=1") == [1, 0]


def test_concepts_that_are_given_as_text_are_covered_by_word():
    task = 'version = 1\ncritics = ["concepts"]\n[inputs.concepts]\n[prompts]\ndraft = "Go."'
    Path("own.toml").write_text(task)
    rows = [{"concepts": "dog, ball,", "draft": "The dog catches the red ball."}]
    assert scores(rows, task="own.toml", grader="coverage") == [1]

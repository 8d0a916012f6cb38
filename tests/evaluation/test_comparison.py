"""A scripted model whose every figure can be worked out by hand."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

import redraft

from support import Script, cli, no_model, text_of
from support.server import Raw

# Each question's first draft, its revision, and its second sample. The critic wants one word.
BEHAVIOUR = {
    "q1": ("red", None, None),  # right at once
    "q2": ("it is pink", "blue", "pink"),  # revising fixes it
    "q3": ("the green", "grey", "green"),  # revising breaks it
    "q4": ("um er", "gold", "gold"),  # either fixes it
    "q5": ("teal", None, None),  # wrong, and the critic cannot tell
}
GOLD = {"q1": "red", "q2": "blue", "q3": "green", "q4": "gold", "q5": "MARKER"}
ROWS = [{"prompt": question, "answer": gold} for question, gold in GOLD.items()]
FLAGS = ["--gold", "answer", "--require", "max-words=1", "--rounds", 1]


@pytest.fixture
def scripted(server):
    asked = Counter()

    def respond(seen):
        first, revised, second = BEHAVIOUR[question := seen.text[:2]]
        if len(seen.body["messages"]) > 1:
            return revised or "still wrong"
        asked[question] += 1
        return first if asked[question] == 1 else second or first

    server.respond = respond
    Path("rows.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in ROWS))
    return server


def evaluate(server, **options):
    options = {"gold": "answer", "require": "max-words=1", "rounds": 1, **server.options, **options}
    return redraft.evaluate("rows.jsonl", **options)


def test_every_figure_is_as_worked_by_hand(scripted):
    done = cli(
        "eval",
        "rows.jsonl",
        "--arms",
        "direct,refine,resample,auto",
        *FLAGS,
        "--json",
        *scripted.flags,
    )
    result = json.loads(done.stdout)
    names = (
        "score",
        "tokens_per_row",
        "gain",
        "fixed",
        "broken",
        "score_by_round",
        "tokens_by_round",
    )
    figures = {arm: [each[name] for name in names] for arm, each in result["arms"].items()}
    assert (done.returncode, result["rows"]) == (0, 5)
    assert figures["direct"] == [0.4, 15, 0, 0, 0, [0.4], [15]]
    assert figures["refine"] == figures["auto"] == [0.6, 24, 0.2, 2, 1, [0.4, 0.6], [15, 24]]
    assert figures["resample"] == [0.6, 24, 0.2, 1, 0, [0.4, 0.6], [15, 24]]
    # 1/7 ± t(4) * sqrt((4/7 - 1/49) / 7)
    assert result["arms"]["refine"]["interval"] == pytest.approx([-0.6361, 0.9218], abs=1e-4)
    assert len(scripted.requests) == result["usage"]["calls"] == 5 + 3 + 3
    assert "refine is no better than resample here" in result["verdict"]
    assert result["flags"] == "--strategy direct"


def test_a_marker_in_the_gold_column_reaches_no_request_and_no_critic(scripted):
    seen = []
    critics = [lambda draft, inputs: seen.append(inputs)]
    evaluate(
        scripted,
        arms="direct,refine,self,vote",
        critics=critics,
        critic_model=Script("No. Dull."),
        store="s.db",
    )
    assert seen and "MARKER" not in str(
        [seen, scripted.requests, cli("export", "--store", "s.db").stdout]
    )
    with pytest.raises(redraft.InputError, match="the model would see it"):
        evaluate(scripted, require="contains={{ answer }}")


def test_running_again_or_adding_an_arm_pays_only_for_what_is_new(scripted):
    first = evaluate(scripted, arms=["refine"], store="s.db")
    assert (list(first.arms), len(scripted.requests)) == (["direct", "refine"], 8)
    second = evaluate(scripted, arms=["refine", "auto", "resample"], store="s.db")
    assert second.arms["refine"] == first.arms["refine"] == second.arms["auto"]
    assert len(scripted.requests) == second.usage.calls == 11


def test_self_leans_on_no_exact_check_and_the_oracle_knows(scripted):
    result = evaluate(scripted, arms="self,oracle", critic_model=Script("Yes."))
    assert (result.arms["self"].gain, result.arms["self"].score_by_round) == (0, [0.4])
    assert (result.arms["oracle"].fixed, result.arms["oracle"].broken) == (2, 0)
    assert sum(len(seen.body["messages"]) == 1 for seen in scripted.requests) == 5


def test_every_arm_has_the_same_token_cap(scripted):
    result = evaluate(scripted, budget_tokens=40)
    assert [arm.tokens_per_row for arm in result.arms.values()] == [15, 24, 15, 15]


def test_a_failing_row_is_counted_and_stays_in_every_arm(scripted):
    respond = scripted.respond
    scripted.respond = lambda seen: Raw(400, {}) if "pink" in seen.text else respond(seen)

    def grader(answer, gold):
        return 1 / 0 if answer == "grey" else answer.endswith(gold)

    result = evaluate(scripted, arms="refine", grader=grader)
    assert (result.rows, result.arms["refine"].errors, result.arms["refine"].score) == (5, 2, 0.4)
    assert [(row, arm) for row, arm, _ in result.errors] == [(2, "refine"), (3, "refine")]
    assert "division by zero" in result.errors[1][2]


def test_rows_that_a_cap_leaves_unfinished_count_in_no_arm(scripted):
    result = evaluate(scripted, total_tokens=120, concurrency=1)
    assert 0 < result.rows < 5 and result.rows + result.skipped == 5 and result.usage.tokens <= 120


def test_two_rows_in_thirty_make_no_winner_and_twelve_do():
    def outcome(fixed):
        def model(messages):
            is_fixed = len(messages) > 1 and int(messages[0]["content"].split()[0]) < fixed
            return "yes" if is_fixed else "no no"

        rows = [{"prompt": str(n), "gold": "yes"} for n in range(30)]
        return redraft.evaluate(
            rows, arms="refine", gold="gold", require="max-words=1", model=model
        )

    low, high = outcome(2).arms["refine"].interval
    assert low < 0 < high and outcome(2).flags == "--strategy direct"
    assert re.search(r"not clearly better.*about 1\d0 rows would settle it", outcome(2).verdict)
    assert outcome(12).verdict.startswith(
        "refine is 40.0 points better than direct here, and costs"
    )
    assert outcome(12).flags == "--strategy refine"


@pytest.mark.parametrize(("judge", "score"), [("fair", 1.0), ("always-first", 0.5)])
def test_preference_is_blind_and_asked_in_both_orders(judge, score):
    asked = []

    def judge_model(messages):
        asked.append(text := text_of(messages))
        return "A" if judge != "fair" or text.index("fine") < text.index("poor") else "B."

    options = {
        "require": "max-words=1",
        "model": Script("poor poor", "fine"),
        "judge_model": judge_model,
    }
    result = redraft.evaluate(["Go."], arms="refine", **options)
    assert (result.arms["direct"].score, result.arms["refine"].score, len(asked)) == (0.5, score, 2)
    assert not re.search("direct|refine", "".join(asked))
    assert result.usage.calls == 4


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--gold", "truth"], 'no column "truth" (it has: prompt, answer)'),
        (["--gold", "answer", "--arms", "direct,refin"], 'Did you mean "refine"'),
        ([], "no grader"),
        (["--task", "dialogue", "--map", "context=prompt"], "--judge-model"),
        (["--gold", "answer", "--report", "none/r.html"], "Cannot write the report"),
    ],
)
def test_bad_input_is_exit_2_before_any_call(scripted, flags, said):
    done = cli("eval", "rows.jsonl", *flags, *scripted.flags)
    assert (done.returncode, scripted.requests) == (2, []) and said in done.stderr


def test_the_report_is_one_page_that_opens_with_the_verdict_and_keeps_text_as_text():
    Path("rows.csv").write_text("prompt,gold\n<script>a</script>,<b>\n")
    model = Script("<img src=x> [bold]", "<b>")
    result = redraft.evaluate(
        "rows.csv", arms="refine", gold="gold", require="max-words=1", model=model, report="r.html"
    )
    page = Path("r.html").read_text()
    assert f"<h1>{result.verdict}</h1>" in page and page.count("<svg") == 3
    assert "&lt;img src=x&gt;" in page and not re.search(r"<script|<img|<link|href=\"http", page)


def test_the_terminal_shows_the_verdict_and_a_table(scripted):
    lines = cli(
        "eval", "rows.jsonl", "--arms", "refine", *FLAGS, *scripted.flags
    ).stdout.splitlines()
    assert lines[0].startswith("refine is not clearly better than direct here, and costs 1.6 times")
    assert "refine 60.0% +20.0 -63.6 to +92.2 2 1 24 0" in [
        " ".join(line.split()) for line in lines
    ]


def test_an_audit_counts_wrong_passes_and_right_fails():
    labelled = {"a": "right", "b": "right", "c c": "right", "d": "wrong", "e e": "wrong"}
    Path("rows.csv").write_text(
        "reply,ok\n" + "".join(f"{draft},{label}\n" for draft, label in labelled.items())
    )
    done = cli(
        "audit",
        "rows.csv",
        "--draft-column",
        "reply",
        "--label",
        "ok",
        "--require",
        "max-words=1",
        "--json",
    )
    found = json.loads(done.stdout)["critics"]["max-words=1"]
    assert [found[name] for name in ("right", "wrong", "failed_right", "passed_wrong")] == [
        3,
        2,
        1,
        1,
    ]
    assert found["auc"] == pytest.approx(3.5 / 6)
    with pytest.raises(redraft.InputError, match="Row 1 has the label 'maybe'"):
        redraft.audit([{"draft": "a", "label": "maybe"}], model=no_model)


def test_a_cap_that_ends_it_early_leaves_rows_that_are_whole(server):
    server.respond = lambda seen: f"no {len(server.requests)}"
    rows = [{"prompt": f"row {n}", "gold": "ok"} for n in range(40)]
    options = {"require": "contains=ok", "max_output_tokens": 5, "concurrency": 32}
    done = redraft.evaluate(rows, gold="gold", total_tokens=600, **options, **server.options)
    assert done.rows >= 3 and done.skipped and done.usage.tokens <= 600


def test_the_report_lists_broken_rows_however_many_were_fixed(tmp_path):
    rows = [{"prompt": "Go.", "gold": "new"}] * 205 + [{"prompt": "Go.", "gold": "<old>"}]
    options = {"model": lambda said: "new" if said[1:] else "<old>", "require": "contains=new"}
    redraft.evaluate(rows, gold="gold", arms="refine", report="report.html", **options)
    broken, fixed = (tmp_path / "report.html").read_text().split("<h2>")[1:]
    assert "Row 206" in broken and "gold answer</b><pre>&lt;old&gt;" in broken and ": 205" in fixed


def test_no_advice_is_given_if_every_call_failed():
    rows, model = [{"prompt": "Go.", "gold": "a"}], Script(RuntimeError("down"))
    done = redraft.evaluate(rows, gold="gold", require="words=1", model=model)
    assert done.flags is None and "Every row ended in an error" in done.verdict


def test_the_bare_arm_sends_the_rows_own_words_and_nothing_else(server):
    server.respond = lambda seen: "So it is 6." if seen.text == "Two threes?" else "5"
    rows = [{"question": "Two threes?", "answer": "#### 6"}]
    options = {"task": "math", "require": "max-words=1", "system_prompt": "Be brief.", "rounds": 0}
    result = redraft.evaluate(rows, arms="bare", **options, **server.options)
    assert (result.arms["bare"].score, result.arms["direct"].score) == (1, 0)

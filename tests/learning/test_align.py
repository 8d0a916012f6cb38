"""`align`, and the judge that it writes."""

import json
import random
import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.learning import thresholds

from support import Script, cli, no_model, text_of, verdicts
from support.server import Raw

GUIDELINE = 'A reply that says "maybe" is bad.'


def labelled(count):
    """The team dislikes hedging, and a plain judge passes everything."""
    return [
        {
            "prompt": f"Question {n}?",
            "reply": f"{'Maybe' if n % 2 else 'Surely'} {n}.",
            "ok": "no" if n % 2 else "yes",
            "why": f"hedge-{n}-" * (n % 2),
        }
        for n in range(count)
    ]


def score_of(asked):
    reply = asked.rsplit("Reply:", 1)[1]
    if GUIDELINE not in asked:
        return 9
    return 2 if "Maybe" in reply else 6 if "Likely" in reply else 9


@pytest.fixture
def judge(server):
    def respond(seen):
        if "guidelines only" in seen.text:
            return f"- {GUIDELINE}"
        return verdicts(score_of(seen.text) if "(score 1 to" in seen.text else "yes")

    server.respond = respond
    return server


def align(server, rows, **options):
    return redraft.align(
        rows,
        "judge.toml",
        draft_column="reply",
        label="ok",
        comment="why",
        **server.options,
        **options,
    )


def test_a_judge_learns_from_comments_and_sees_no_label_of_a_row_that_tests_it(judge):
    Path("labels.csv").write_text(
        "prompt;reply;ok;why\n"
        + "".join(";".join(each.values()) + "\n" for each in labelled(60))
        + "Late?;Hm.;;\n"
    )
    flags = (
        "align",
        "labels.csv",
        "--draft-column",
        "reply",
        "--label",
        "ok",
        "--comment",
        "why",
        "-o",
        "judge.toml",
        "--json",
        *judge.flags,
    )
    done = cli(*flags)
    result = json.loads(done.stdout)
    assert (done.returncode, result["before"], result["after"], result["written"]) == (
        0,
        0.5,
        1,
        True,
    )
    assert result["interval"][0] > 0 and "Row 61: Its label is empty" in done.stderr
    assert tomllib.loads(Path("judge.toml").read_text())["guidelines"] == [GUIDELINE]

    asked = [seen.text for seen in judge.requests]
    taught = set(re.findall(r"hedge-(\d+)-", "".join(asked)))
    scored = {
        re.search(r" (\d+)\.", each.rsplit("Reply:", 1)[1])[1]
        for each in asked
        if "(score 1 to" in each
    }
    assert taught and len(scored) > result["rows"] and not taught & scored
    assert json.loads(cli(*flags).stdout)["after"] == 1 and len(judge.requests) == len(asked)
    statuses = [
        redraft.check(text, critic="aligned:judge.toml", **judge.options).status
        for text in ("Maybe so.", "It is so.")
    ]
    assert statuses == ["failed", "passed"]


def test_it_resumes_after_an_error_and_stops_at_a_cap(judge):
    respond = judge.respond
    with pytest.raises(redraft.RedraftError, match="cap was reached"):
        align(judge, labelled(40), total_tokens=100)
    judge.respond = lambda seen: Raw(401, {}) if len(judge.requests) > 30 else respond(seen)
    with pytest.raises(redraft.RedraftError, match="Running it again goes on"):
        align(judge, labelled(40), store="own.db")
    judge.respond, paid = respond, {seen.text for seen in judge.requests[:20]}
    judge.requests.clear()
    assert align(judge, labelled(40), store="own.db").written
    assert not paid & {seen.text for seen in judge.requests}


def test_only_an_unrevised_draft_under_the_unedited_file_and_the_same_judge_has_the_bound(judge):
    rows = (
        labelled(120)
        + [{"reply": f"Likely {n}.", "ok": n % 4 > 0} for n in range(24)]
        + [{"reply": f"Likely, {n}.", "ok": False} for n in range(16)]
    )
    result = align(judge, rows, max_false_pass=0.1)
    assert result.false_pass_bound == 0.1 and 0.7 < result.coverage <= 1

    def run(*drafts, model="openai:test"):
        return redraft.refine(
            "Well?",
            critic="aligned:judge.toml",
            model=Script(*drafts),
            critic_model=model,
            critic_base_url=judge.url,
        )

    assert run("Yes.").to_dict()["false_pass_bound"] == 0.1 and not run("Likely.").passed
    others = [run("Maybe.", "Yes."), run("Yes.", model="openai:other")]
    Path("judge.toml").write_text(Path("judge.toml").read_text().replace("is a good", "is a fine"))
    for each in [*others, run("Yes.")]:
        assert each.passed and "false_pass_bound" not in json.dumps(each.to_dict())


def test_a_score_between_the_thresholds_is_unverified(judge):
    Path("own.toml").write_text(
        f"criterion = 'is sure'\nthreshold = 0.4\nsure_threshold = 0.8\nguidelines = ['{GUIDELINE}']"
    )
    assert (
        redraft.check("Likely.", critic="aligned:own.toml", **judge.options).status == "unverified"
    )


def test_random_labels_write_nothing(judge):
    generator = random.Random(0)
    rows = [{**each, "ok": generator.random() < 0.5} for each in labelled(120)]
    result = align(judge, rows, max_false_pass=0.2)
    assert not (result.written or result.false_pass_bound or Path("judge.toml").exists())


@pytest.mark.parametrize(
    ("rows", "options", "said"),
    [
        (labelled(10), {}, "Too few rows.*at least 8 of each"),
        (labelled(60)[::2], {}, "Only one class"),
        (
            labelled(30) + [{**each, "ok": "yes"} for each in labelled(30)],
            {},
            r"contradict each other on 15 answers \(\"Maybe 1",
        ),
        (labelled(40), {"max_false_pass": 0.05}, "needs 180 labels or more"),
        (labelled(40), {"max_false_pass": 10}, "between 0 and 1"),
        (labelled(40), {"require": "json"}, "no --require"),
        ([{**each, "ok": 4} for each in labelled(40)], {}, "has the label 4"),
        (labelled(40), {"map": {"prompt": "why"}}, "the model would see it"),
    ],
)
def test_labels_that_can_teach_nothing_say_what_to_do(server, rows, options, said):
    with pytest.raises(redraft.InputError, match=said):
        align(server, rows, **options)
    assert not server.requests


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("criterion = 'x'\nthreshold = 5", "from 0 to 1"),
        ("criterion = 'x'\ntreshold = 1", "treshold"),
        ("version = 2", "newer"),
        ("x = ", "TOML"),
    ],
)
def test_a_damaged_file_is_refused(text, said):
    Path("own.toml").write_text(text)
    with pytest.raises(redraft.InputError, match=said):
        redraft.Refiner(critic="aligned:own.toml", model=no_model)


def test_examples_are_kept_where_they_help_and_come_back_as_they_were():
    def model(messages):
        asked = text_of(messages)
        if "guidelines only" in asked or "N/10" not in asked:
            return "Yes."
        return (
            "Score: 1/10"
            if "A bad reply" in asked and "Maybe" in asked.rsplit("Reply:", 1)[1]
            else "Score: 9/10"
        )

    rows = [
        {**each, "reply": each["reply"] + " \"\"\"\n\\ ''' {{ x }}\x1b"} for each in labelled(200)
    ]
    result = redraft.align(
        rows, "judge.toml", draft_column="reply", label="ok", max_false_pass=0.1, model=model
    )
    examples = tomllib.loads(Path("judge.toml").read_text())["examples"]
    assert result.after == 1 and {each["reply"] for each in examples} <= {
        each["reply"] for each in rows
    }
    assert (
        redraft.check("Surely.", critic="aligned:judge.toml", model=model).false_pass_bound == 0.1
    )


rows_scored = st.lists(st.tuples(st.sampled_from([-1, 0, 0.3, 0.5, 1]), st.booleans()), max_size=60)


@given(rows_scored, rows_scored, st.sampled_from([0.1, 0.3]))
def test_a_sure_cut_has_enough_passes_and_few_enough_errors(guide, rows, bound):
    rows = rows + [(1, True)] * 15
    if (cut := thresholds.sure_cut(guide, rows, bound)) is not None:
        passes = [good for score, good in rows if score >= cut]
        assert len(passes) >= thresholds.fewest_passes(bound) and passes.count(False) < bound * len(
            passes
        )


@pytest.mark.parametrize(
    "other", [{"param": {"temperature": 2}}, {"fallback_model": "openai:spare"}]
)
def test_no_bound_holds_where_the_judge_may_be_another(judge, other):
    assert align(judge, labelled(200), max_false_pass=0.1).false_pass_bound == 0.1
    options = {"critic": "aligned:judge.toml", **judge.options}
    assert redraft.check("Surely.", **options).false_pass_bound == 0.1
    assert redraft.check("Surely.", **options, **other).false_pass_bound is None


def test_a_judge_that_is_only_easier_to_read_is_no_gain(server):
    server.respond = lambda seen: verdicts(7) if "(score 1 to" in seen.text else "Hm."
    result = align(server, labelled(120))
    assert not result.written and "no clear verdict on 48" in " ".join(result.notices)


def test_a_bounded_judge_is_not_replaced_by_one_without_the_bound_that_was_asked_for(judge):
    align(judge, labelled(200), max_false_pass=0.1)
    bounded = Path("judge.toml").read_text()
    noisy = [{**row, "ok": "no"} if n % 6 == 0 else row for n, row in enumerate(labelled(400))]
    assert not align(judge, noisy, max_false_pass=0.1).written
    assert Path("judge.toml").read_text() == bounded

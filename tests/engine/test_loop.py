import pytest

import redraft

from support import Script, no_model, text_of
from support.server import Say


def counting():
    return Script(*(f"draft-{number}." for number in range(1, 30)))


def test_a_failing_draft_is_revised_until_it_passes():
    model = Script("one two three four five six", "one two")
    run = redraft.refine("Count.", require=["max-words=3"], model=model)
    assert (run.status, run.stop_reason, run.basis) == ("passed", "passed", "exact")
    assert (run.text, run.answer, run.best, run.usage.calls) == ("one two", "one two", 1, 2)
    assert run.drafts[0].to_dict()["feedback"] == [
        {
            "critic": "max-words=3",
            "verdict": "fail",
            "score": 0.5,
            "findings": [
                {
                    "kind": "too-long",
                    "where": None,
                    "message": "6 words; the limit is 3.",
                    "span": None,
                }
            ],
        }
    ]


@pytest.mark.parametrize("strategy", ["auto", "refine", "resample"])
def test_worse_revision_is_not_returned(strategy):
    scores = {"a": 0.4, "b": 0.8, "c": 0.2}
    run = redraft.refine(
        "Go.", critics=[lambda d: scores[d]], model=Script(*scores), rounds=2, strategy=strategy
    )
    assert (run.text, run.score, run.status, run.stop_reason) == ("b", 0.8, "failed", "rounds")
    with pytest.raises(redraft.NotPassedError, match=r"scored 0\.8"):
        run.raise_for_status()


@pytest.mark.parametrize(("strategy", "drafts"), [("refine", 3), ("auto", 4)])
def test_a_repeat_is_not_judged_again(strategy, drafts):
    judged = []
    model = Script(*"ABABABAB")
    run = redraft.refine(
        "Go.",
        critics=[lambda d: judged.append(d) or False],
        model=model,
        rounds=7,
        strategy=strategy,
    )
    assert (judged, run.stop_reason, len(run.drafts)) == (["A", "B"], "repeat", drafts)


def test_auto_drafts_afresh_after_a_repeat():
    model = Script("bad", "bad", "good")
    run = redraft.refine("Go.", require="contains=good", model=model)
    assert run.passed
    assert model.requests[2] == model.requests[0]


def test_a_given_draft_is_never_abandoned_for_a_fresh_one():
    model = Script("my own words", "good")
    redraft.refine("Improve it.", draft="my own words", require="contains=good", model=model)
    assert "my own words" in model.sent(1)


@pytest.mark.parametrize("strategy", ["auto", "refine"])
def test_the_same_findings_with_no_gain_are_a_stall(strategy):
    run = redraft.refine(
        "Go.", require="contains=x", model=counting(), rounds=20, strategy=strategy
    )
    assert (run.stop_reason, run.best) == ("stall", 0)
    assert len(run.drafts) == {"refine": 4, "auto": 5}[strategy]


def test_each_round_works_on_the_draft_before_it():
    model, critic = counting(), Script("No. Vague.", "No. Dull.", "No. Flat.", "Yes.")
    redraft.refine("Go.", criterion="is vivid", model=model, critic_model=critic)
    assert "draft-2." in model.sent(2) and "Dull." in model.sent(2)
    assert "draft-1." not in model.sent(2)
    assert "draft-3." in critic.sent(2) and "draft-1." not in critic.sent(2)


def test_the_reviser_sees_at_most_four_drafts():
    model = counting()
    redraft.refine("Go.", critics=[lambda d: f"not {d}"], model=model, rounds=9, strategy="refine")
    shown = [m["content"] for m in model.requests[-1] if m["role"] == "assistant"]
    assert shown == ["draft-6.", "draft-7.", "draft-8.", "draft-9."]


def test_every_rule_and_criterion_is_in_the_first_prompt():
    model = Script("Thursday")
    redraft.refine(
        "Go.",
        require=["max-words=17", "contains=Thursday", "regex=^T"],
        criterion=["is polite", "No jargon, please"],
        check="true # opaque",
        model=model,
        critic_model=Script("Yes"),
    )
    for wanted in ("17 words", "Thursday", "^T", "is polite", "No jargon, please"):
        assert wanted in model.sent(0)
    assert "opaque" not in model.sent(0)


def test_a_long_draft_reaches_the_reviser_whole():
    draft = " ".join(f"word{n}" for n in range(3000)) + " TODO"
    model = Script("fine")
    redraft.refine("Go.", draft=draft, require="excludes=TODO", model=model)
    assert draft in model.sent(0)


def test_no_opinion_is_bought_for_a_draft_that_failed_an_exact_check():
    critic = Script("Yes")
    run = redraft.refine(
        "Go.",
        require="max-words=1",
        criterion="is kind",
        model=Script("a b", "a"),
        critic_model=critic,
    )
    assert len(critic.requests) == 1
    assert (run.drafts[0].score, run.basis, run.usage.calls) == (0.25, "opinion", 3)


def test_no_opinion_outranks_an_exact_check():
    run = redraft.refine(
        "Go.",
        critics=[lambda draft: {"a": 0.99, "b": 1.0}[draft]],
        criterion="is kind",
        model=Script("a", "b"),
        critic_model=Script("No. Rude."),
        rounds=1,
    )
    assert (run.text, run.status, run.basis) == ("b", "failed", "opinion")


def test_a_passing_draft_costs_no_call_and_is_left_untouched():
    draft = "Sure! Here is the revised version:\n fine \n"
    run = redraft.refine(draft=draft, require="max-words=9", model=no_model)
    assert (run.text, run.passed, run.usage.calls) == (draft, True, 0)


def test_a_draft_that_is_cut_off_or_empty_never_passes(server):
    server.script(Say("short", cut_off=True), "", "short")
    run = redraft.refine("Go.", require="max-words=5", **server.options)
    assert [[finding.kind for finding in d.findings] for d in run.drafts] == [
        ["cut-off"],
        ["empty"],
        [],
    ]
    assert (run.best, run.passed) == (2, True)


def test_direct_makes_one_draft():
    run = redraft.refine("Go.", require="contains=x", model=Script("a"), strategy="direct")
    assert (len(run.drafts), run.status, run.stop_reason) == (1, "failed", "rounds")


def test_resample_never_shows_a_draft_and_varies_the_seed(server):
    server.script("a", "b", "x")
    run = redraft.refine("Go.", require="contains=x", strategy="resample", seed=7, **server.options)
    assert run.text == "x"
    assert len({seen.text for seen in server.requests}) == 1
    assert [seen.body["seed"] for seen in server.requests] == [7, 8, 9]


@pytest.mark.parametrize(("rule", "winner"), [("excludes=x", "b"), ("contains=z", "x")])
def test_vote_takes_the_commonest_among_those_that_pass_or_else_among_all(rule, winner):
    model = Script("a", "x", "b", "x", "B", "x")
    run = redraft.refine("Go.", require=rule, model=model, strategy="vote", rounds=5)
    assert (run.text, len(run.drafts)) == (winner, 6)


def test_letter_case_is_mended_without_a_call():
    run = redraft.refine("Go.", require="case=upper", model=Script("Big sale"))
    assert (run.text, run.passed, run.usage.calls) == ("BIG SALE", True, 1)


def test_a_model_failure_carries_the_run_so_far():
    with pytest.raises(redraft.ModelError, match="boom") as caught:
        redraft.refine("Go.", require="contains=x", model=Script("first", OSError("boom")))
    run = caught.value.run
    assert (run.status, run.stop_reason, run.text, run.usage.calls) == (
        "error",
        "error",
        "first",
        1,
    )


def test_critics_and_the_reviser_see_the_conversation():
    chat = [
        {"role": "system", "content": "You sell tea."},
        {"role": "user", "content": "I like mint."},
        {"role": "assistant", "content": "Noted."},
        {"role": "user", "content": "What should I buy?"},
    ]
    model, critic = Script("Coffee.", "Mint tea."), Script("No. Not tea.", "Yes.")
    run = redraft.refine(messages=chat, criterion="is apt", model=model, critic_model=critic)
    assert run.text == "Mint tea."
    assert model.requests[1][:3] == chat[:3]
    assert all(message["content"] in text_of(critic.requests[0]) for message in chat)
    assert chat[3]["content"] == "What should I buy?"


def test_a_draft_with_no_prompt_is_sent_once_beside_its_findings():
    model = Script("One two three four.", "One two.")
    run = redraft.refine(draft="Alpha beta gamma delta.", require="max-words=2", model=model)
    assert run.text == "One two."
    assert [model.sent(n).count("Alpha beta gamma delta.") for n in (0, 1)] == [1, 1]
    assert "4 words; the limit is 2." in model.sent(0) and "One two three four." in model.sent(1)


@pytest.mark.parametrize("rest", ["", "\nAn oak desk."])
def test_echoing_that_a_word_is_missing_does_not_include_it(rest):
    model = Script(f'"D-310" is missing.{rest}')
    run = redraft.refine(draft="A desk.", require="contains=D-310", rounds=1, model=model)
    assert (run.status, run.drafts[1].text) == ("failed", "A desk.")


def test_a_small_model_that_echoes_its_feedback_has_not_shortened_the_text():
    def echo(messages):
        return messages[-1]["content"] if messages[1:] else "Hello there, " * 20

    small = {"prompt_style": "simple"}
    run = redraft.refine(
        "Greet.", require="max-words=35", rounds=1, model=echo, model_profile=small
    )
    assert run.status == "failed" and run.text.startswith("Hello there")


def test_a_finding_that_is_the_wanted_word_stays_in_the_revision():
    def names_the_city(draft):
        wanted = redraft.Finding(kind="missing", message="Leeds")
        return "Leeds" in draft or redraft.Feedback("fail", findings=[wanted])

    run = redraft.refine("Where?", critics=[names_the_city], model=Script("Here.", "In Leeds."))
    assert (run.text, run.passed) == ("In Leeds.", True)

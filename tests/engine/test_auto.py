"""What `auto` does that the fixed strategies do not."""

import contextlib
import re
import sqlite3
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.critics import formatting
from redraft.plugins import Profile, Reply

from support import ROOT, Script, no_model

OPENING = "Thank you for your order of the blue teapot, which we packed with care this morning."
MIDDLE = "It is a really nice pot."
CLOSING = "It will reach you within three working days, and you may send it back for a month."
LETTER = f"Dear customer,\n\n{OPENING} {MIDDLE} {CLOSING}\n\nKind regards,\nThe shop"

SUMS = """version = 1
[inputs.prompt]
[prompts]
draft = "{{ prompt }}"
[answer]
extract = "number"
"""


def follow(kinds, draft, model, prompt="Write."):
    return redraft.refine(
        prompt,
        task="instructions",
        instruction_id_list=list(kinds),
        kwargs=list(kinds.values()),
        draft=draft,
        model=model,
    )


def test_only_the_sentence_at_fault_is_rewritten():
    model = Script("It is a fine pot.")
    run = redraft.refine("Write.", draft=LETTER, require="excludes=really", model=model)
    assert (run.text, run.passed) == (LETTER.replace(MIDDLE, "It is a fine pot."), True)
    assert LETTER in model.sent(0)
    assert model.requests[0][-1]["content"].endswith(f"\n{MIDDLE}")


def test_a_function_critic_can_name_the_line_to_edit():
    def signed(draft):
        fault = redraft.Finding(where="line 6", message="Name the shop.")
        return "Tea & Co" in draft or redraft.Feedback("fail", findings=[fault])

    run = redraft.refine("Write.", draft=LETTER, critics=[signed], model=Script("Tea & Co"))
    assert run.text == LETTER.replace("The shop", "Tea & Co")


def test_what_is_missing_is_added_before_the_sign_off():
    model = Script("Your order number is A-17.")
    run = redraft.refine("Write.", draft=LETTER, require="contains=A-17", model=model)
    assert run.text == LETTER.replace(CLOSING, f"{CLOSING} Your order number is A-17.")


@pytest.mark.parametrize("rule", ["excludes=really", "contains=fine"])
def test_a_model_that_rewrites_everything_is_taken_at_its_word(rule):
    whole = LETTER.replace("really nice", "fine")
    assert redraft.refine("Write.", draft=LETTER, require=rule, model=Script(whole)).text == whole


def test_faults_all_over_the_text_get_a_whole_rewrite():
    run = redraft.refine("Write.", draft=LETTER, require="excludes=you", model=Script("Thanks."))
    assert run.text == "Thanks."


def test_a_patch_that_fails_is_followed_by_a_fresh_draft():
    model = Script(LETTER, "More words.", "Order A-17 is on its way.")
    run = redraft.refine("Write.", require="contains=A-17", model=model)
    assert (run.text, model.requests[2]) == ("Order A-17 is on its way.", model.requests[0])


def test_a_new_part_is_given_its_form_with_no_further_call():
    kinds = {"detectable_format:title": {}, "change_case:english_capital": {}}
    run = follow(kinds, LETTER, Script("Your teapot"))
    assert (run.text, run.usage.calls) == (f"<<YOUR TEAPOT>>\n\n{LETTER.upper()}", 1)


@pytest.mark.parametrize(
    ("kind", "arguments", "draft", "mended"),
    [
        ("punctuation:no_comma", {}, "Hot, fresh bread.", "Hot fresh bread."),
        ("detectable_format:title", {}, "# Bread\nIt is hot.", "<<Bread>>\nIt is hot."),
        ("startend:quotation", {}, '"Hot bread.', '"Hot bread."'),
        ("length_constraints:number_paragraphs", {"num_paragraphs": 2}, "One.\n\nTwo.", "One.\n\n***\n\nTwo."),
    ],
)  # fmt: skip
def test_form_is_mended_without_a_call(kind, arguments, draft, mended):
    run = follow({kind: arguments}, draft, no_model)
    assert (run.text, run.passed) == (mended, True)


@pytest.mark.parametrize("lead_in", ["Here are two names:", "## Names"])
def test_a_lead_in_is_not_passed_off_as_one_of_two_responses(lead_in):
    two = {"combination:two_responses": {}}
    assert not follow(two, f"{lead_in}\n\nAda or Bo.", Script("No.")).passed
    run = follow(two, f"{lead_in}\n\nAda.\n\nBo.", no_model)
    assert (run.text, run.passed) == (f"{lead_in}\n\nAda.\n\n******\n\nBo.", True)


def test_more_text_goes_before_a_postscript():
    draft, more = f"{LETTER}\n\nP.S. Enjoy your tea.", "We hope that it serves you for many years."
    run = redraft.refine("Write.", draft=draft, require="min-words=55", model=Script(more))
    assert run.text == draft.replace(CLOSING, f"{CLOSING} {more}")


def test_a_comma_inside_a_number_is_left_to_the_model():
    run = follow({"punctuation:no_comma": {}}, "It costs 1,50.", Script("It costs 1.50."))
    assert (run.text, run.usage.calls) == ("It costs 1.50.", 1)


@given(st.text('ab1 ,.\n*#<>"“”'))
def test_a_mend_keeps_every_word_in_its_place(text):
    mends = [formatting.quoted, formatting.without_commas, formatting.with_bracketed_title]
    for mended in (formatting.divided(text, "***"), *(mend(text) for mend in mends)):
        assert re.findall(r"\w+", mended) == re.findall(r"\w+", text)


def test_code_is_drafted_afresh_once_a_repair_has_copied_it(sandbox):
    wrong = [f"def f(x):\n    return {body}" for body in ("0", "0", "x", "-x", "x + x")]
    model = Script(*wrong)
    run = redraft.refine("Double it.", task="code", tests="assert f(2) == 4", rounds=5, model=model)
    assert run.passed
    assert [len(request) for request in model.requests] == [1, 3, 1, 1, 1]


def doubling(*bodies, **options):
    model = Script(*(f"def f(x):\n    return {body}" for body in bodies))
    options |= {"tests": "assert f(2) == 4", "model_profile": {"prompt_style": "simple"}}
    assert redraft.refine("Double it.", task="code", rounds=5, model=model, **options).passed
    return model


def test_a_small_model_mends_a_crash_but_is_not_shown_code_that_gives_a_wrong_result(sandbox):
    model = doubling("y", "x", "-x", "x + x")
    assert "return y" in model.sent(1) and "NameError" in model.sent(1)
    assert "`f(2)` returned 2; expected 4." in model.sent(2) and "return x" not in model.sent(2)
    assert model.requests[3] == model.requests[0]


def test_the_users_own_code_is_always_revised(sandbox):
    model = doubling("x", "x + x", draft="def f(x):\n    return 7")
    assert "return 7" in model.sent(0) and "return x" in model.sent(1)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("style", ["simple", "standard"])
def test_missing_words_go_into_a_story_before_its_ending(style, line_end):
    middle, added = "It found a ball. It ran.", "The ball fell in the river."
    story = f"The dog woke.\n\n{middle}\n\nThen it slept.".replace("\n", line_end)
    model = Script(added)
    options = {
        "model": model,
        "critic_model": Script("Yes."),
        "model_profile": {"prompt_style": style},
    }
    run = redraft.refine(task="concepts", concepts="dog, ball, river", draft=story, **options)
    assert (run.text, run.passed) == (story.replace(middle, f"{middle} {added}"), True)
    assert "1 short sentence" in model.sent(0)


@pytest.mark.parametrize(
    ("prompt", "added"), [("Describe rain without a comma.", ""), ("Write.", "\n\nUse no commas.")]
)
def test_a_constraint_is_stated_once_in_the_first_prompt(prompt, added):
    model = Script("It rains")
    assert follow({"punctuation:no_comma": {}}, None, model, prompt).passed
    assert model.requests == [[{"role": "user", "content": prompt + added}]]


@pytest.mark.parametrize(
    ("replies", "answer", "calls", "reason"),
    [
        (["It is 4.", "I get 4", "9"], "4", 2, "confident"),
        (["It is 3.", "I get 4", "5", "So, 4.0", "9"], "4", 4, "confident"),
        (["1", "2", "3", "4", "5", "6"], "1", 5, "rounds"),
    ],
)
def test_effort_follows_agreement_where_nothing_checks_the_answer(replies, answer, calls, reason):
    Path("sums.toml").write_text(SUMS)
    run = redraft.refine("2 + 2?", task="sums.toml", rounds=4, model=Script(*replies))
    assert (run.answer, run.usage.calls, run.stop_reason) == (answer, calls, reason)
    assert run.status == "unverified"


@pytest.mark.parametrize(
    ("replies", "answer", "calls"),
    [
        (["2 * 3", "Two threes make 6."], "6", 2),
        (["2 + 3", "Two threes make 6.", "3 + 3"], "6", 3),
    ],
)
def test_a_small_models_program_is_checked_against_a_worked_solution(
    sandbox, replies, answer, calls
):
    model = Script(
        *(text if "." in text else f"def solution():\n    return {text}" for text in replies)
    )

    class Small:
        profile = Profile(prompt_style="simple", token_probabilities=True)

        async def complete(self, request):
            if request.choices:
                return Reply("yes", probabilities={"yes": 1.0, "no": 0.0})
            return Reply(model(request.messages))

    task = ROOT / "tests/fixtures/math-by-program.toml"
    run = redraft.refine("What are two threes?", task=task, model=Small())
    assert (run.answer, run.status, run.stop_reason) == (answer, "passed", "confident")
    assert (len(model.requests), model.sent(1)) == (calls, "What are two threes?")
    assert len(run.drafts[0].feedback) == (2 if calls == 2 else 1)  # no opinion of a loser


def test_a_waiting_run_that_was_revised_where_auto_would_patch_keeps_its_draft():
    model = Script(LETTER, "Order A-17 is on its way.", "An addition.")
    options = {"require": "contains=A-17", "critic": "human", "model": model, "store": "runs.db"}
    waiting = redraft.refine("Write.", strategy="refine", **options)
    with contextlib.closing(sqlite3.connect("runs.db")) as store, store:
        store.execute("UPDATE recipes SET settings = json_set(settings, '$.strategy', 'auto')")
    run = redraft.Refiner(**options).review(waiting.id, approve=True)
    assert (run.text, run.passed, len(model.requests)) == (waiting.text, True, 2)


def test_a_waiting_run_that_was_revised_in_other_words_keeps_its_draft():
    model = Script("Order A-17 is on its way.", "An addition.")
    options = {"require": "contains=A-17", "critic": "human", "model": model, "store": "runs.db"}
    waiting = redraft.refine(draft=LETTER, strategy="refine", **options)
    with contextlib.closing(sqlite3.connect("runs.db")) as store, store:
        store.execute("UPDATE recipes SET settings = json_set(settings, '$.strategy', 'auto')")
        store.execute(
            "UPDATE entries SET key = 'revise/0/other',"
            " request = json_set(request, '$.messages[0].content', 'Other words.') WHERE kind = 'call'"
        )
    run = redraft.Refiner(**options).review(waiting.id, approve=True)
    assert (run.text, run.passed, len(model.requests)) == (waiting.text, True, 1)

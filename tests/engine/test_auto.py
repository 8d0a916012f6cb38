"""What `auto` does that the fixed strategies do not."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.papers.instructions import formatting

from support import Script, no_model

OPENING = "Thank you for your order of the blue teapot, which we packed with care this morning."
MIDDLE = "It is a really nice pot."
CLOSING = "It will reach you within three working days, and you may send it back for a month."
LETTER = f"Dear customer,\n\n{OPENING} {MIDDLE} {CLOSING}\n\nKind regards,\nThe shop"

SMALL = {"model_profile": {"prompt_style": "simple"}}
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
        **SMALL,
    )


def test_a_small_model_rewrites_only_the_sentence_at_fault():
    model = Script("It is a fine pot.")
    run = redraft.refine("Write.", draft=LETTER, require="excludes=really", model=model, **SMALL)
    assert (run.text, run.passed) == (LETTER.replace(MIDDLE, "It is a fine pot."), True)
    assert MIDDLE in model.sent(0) and OPENING not in model.sent(0)


def test_a_function_critic_can_name_the_line_to_edit():
    def signed(draft):
        fault = redraft.Finding(where="line 6", message="Name the shop.")
        return "Tea & Co" in draft or redraft.Feedback("fail", findings=[fault])

    run = redraft.refine(
        "Write.", draft=LETTER, critics=[signed], model=Script("Tea & Co"), **SMALL
    )
    assert run.text == LETTER.replace("The shop", "Tea & Co")


def test_a_small_model_starts_afresh_after_one_revision_with_no_gain():
    model = Script(LETTER, "More words.", "Order A-17 is on its way.")
    run = redraft.refine("Write.", require="contains=A-17", model=model, **SMALL)
    assert (run.text, model.requests[2]) == ("Order A-17 is on its way.", model.requests[0])


def test_a_new_part_is_given_its_form_with_no_further_call():
    kinds = {"detectable_format:title": {}, "change_case:english_capital": {}}
    run = follow(kinds, LETTER, Script("Your teapot"))
    assert (run.text, run.usage.calls) == (f"<<YOUR TEAPOT>>\n\n{LETTER.upper()}", 1)


@pytest.mark.parametrize(
    ("kind", "arguments", "draft", "mended"),
    [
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


@given(st.text('ab1 ,.\n*#<>"“”'))
def test_a_mend_keeps_every_word_in_its_place(text):
    mends = [formatting.quoted, formatting.with_bracketed_title]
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
    assert model.requests[2] == model.requests[3] == model.requests[0]


def test_the_users_own_code_is_always_revised(sandbox):
    model = doubling("x", "x + x", draft="def f(x):\n    return 7")
    assert "return 7" in model.sent(0) and "return x" in model.sent(1)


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


def test_a_users_draft_keeps_its_fixes_when_revising_stalls():
    model = Script("a B c", "a B c", "a B C")
    faults = lambda draft: [f"{each} is small" for each in "bc" if each in draft]  # noqa: E731
    assert redraft.refine("Go.", draft="a b c", critics=faults, model=model).passed
    assert "a B c" in model.sent(2) and "a b c" not in model.sent(2)


def test_a_critics_own_edit_is_applied_only_where_it_says_that_this_is_safe():
    def spaces(remedy):
        fault = redraft.Finding(message="Two spaces.", span=(3, 5), fix=" ", remedy=remedy)
        return lambda draft: "  " not in draft or [fault]

    assert (
        redraft.refine(draft="One  two", critics=spaces("apply"), model=no_model).text == "One two"
    )
    model = Script("One, two")
    assert (
        redraft.refine(draft="One  two", critics=spaces("replace"), model=model).text == "One, two"
    )

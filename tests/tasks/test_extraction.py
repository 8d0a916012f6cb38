import json
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.formats.numbers import final_number
from redraft.formats.replies import draft_in

from support import Script


@pytest.mark.parametrize(
    "reply",
    [
        "Here is your order:\n- tea",
        "Here is your new password:\nabc",
        "Sure, I can come on Monday.\nSee you then.",
        "Here is the revised version:",
        "Run this:\n```\nls\n```",
        "Dear Sam,\n\nI have updated the invoice.",
    ],
)
def test_content_is_never_taken_for_a_preamble(reply):
    assert draft_in(reply, "text") == reply


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("Try:\n```python\ndef f():\n    pass\n```\nUse:\n```\nf()\n```", "def f():\n    pass"),
        ("```\npip install x\n```\n```py\ndef f(): pass\n```", "def f(): pass"),
        ("```python\nx = 1", "x = 1"),
        ("x = 1", "x = 1"),
    ],
)
def test_code_is_taken_from_its_fence(reply, code):
    assert draft_in(reply, "code") == code


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("2 + 3 = 5\n#### 1,250", "1250"),
        ("The answer is $18.50, paid over 2 days.", "18.5"),
        ("Answer: 6 * 7 = 42", "42"),
        ("It fell from 3 to -4.", "-4"),
        ("pages 10-20", "20"),
        ("\\boxed{100} after 3 steps", "100"),
        ("none", None),
        ("\\boxed{1{,}250}", "1250"),
        ("\\boxed{\\frac{1}{2}} of 8", "0.5"),
        ("So it is $\\dfrac{3}{4}$.", "0.75"),
        ("The answer is 2 \\times 10^3 metres", "2000"),
        ("It is \N{MINUS SIGN}7", "-7"),
        ("\\boxed{2\\frac{1}{2}}", "2.5"),
        ("\\boxed{-\\frac{1+\\frac12}{\\sqrt{9}}}", "-0.5"),
        ("\\boxed{3\\sqrt[3]{8} \\text{ cm}^2}", "6"),
        ("\\boxed{\\frac{2^{3}}{4\\pi} \\cdot \\pi}", "2"),
        ("\\boxed{1.5 \\times 10^{-3}}", "0.0015"),
        ("2.5e3", "2500"),
        ("12 m^2", "12"),
        ("It covers 12 m², or 12 \\text{m}^{2}.", "12"),
        ("Answer: 3/4", "0.75"),
        ("\\boxed{\\$1,250.50}", "1250.5"),
        ("\\boxed{9^{9^{9^{9}}}}", "9"),
    ],
)
def test_the_final_number_is_found(text, number):
    assert final_number(text) == number


@pytest.mark.parametrize(
    ("conclusion", "number"),
    [
        ("So she pays $120.00 a month for 3 months.", "120"),
        ("Over 3 months, she pays $120 a month.", "120"),
        ("At $120 a month, a year costs $1,440.", "1440"),
        ("So it takes her 3 months.", "3"),
    ],
)
def test_a_given_that_the_conclusion_repeats_is_not_the_answer(conclusion, number):
    assert (
        final_number(f"She has 3 months.\nEach month = $360 / 3 = $120\n\n{conclusion}") == number
    )


def test_part_of_a_broken_object_is_not_taken_for_the_answer():
    broken = '{"a":\n{"b": 1}\n, oops}'
    assert draft_in(broken, "json") == broken


values = st.recursive(st.integers() | st.text(max_size=8), lambda v: st.lists(v, max_size=3))


@given(
    st.dictionaries(st.text(max_size=5), values, max_size=3),
    st.sampled_from(
        ["%s", "```json\n%s\n```", "The data:\n%s\nThat is all.", "Sure!\n```\n%s\n```"]
    ),
    st.sampled_from([None, 2]),
)
def test_json_survives_any_wrapping(value, wrapping, indent):
    reply = wrapping % json.dumps(value, indent=indent)
    assert json.loads(draft_in(reply, "json")) == value


@given(st.text(alphabet="`{}[]\n :aHeris", max_size=60), st.sampled_from(["text", "code", "json"]))
def test_a_draft_is_always_a_part_of_the_reply(reply, form):
    assert draft_in(reply, form) in reply


LINES = ["Dear Sam,", "- a point", "```\ncode\n```", "  indented", "Here is the revised version:", "**Changes made:**", "Let me know if you want another version!"]  # fmt: skip
TEXTS = st.lists(st.sampled_from(LINES), max_size=4).map(
    lambda lines: "\n\n".join(["A title", *lines])
)


@given(
    TEXTS,
    st.sampled_from(["", "Sure! I will use <draft> tags:\n"]),
    st.sampled_from(["", "\nDone."]),
)
def test_a_revision_is_all_that_stands_between_its_delimiters_or_else_the_whole_reply(
    text, opening, closing
):
    for reply in (f"{opening}<draft>\n{text}\n</draft>{closing}", text):
        assert (
            redraft.refine(draft="Old.", require="contains=title", model=Script(reply)).text == text
        )


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("The user wants a slogan.\n</think>\nFresh bread daily.", "Fresh bread daily."),
        ("Hmm.</think>Fresh bread daily.", "Fresh bread daily."),
        ("The tag `</think>` ends it.", "The tag `</think>` ends it."),
        ("Write </think> to end it.", "Write </think> to end it."),
        ("```\n</think>\n```", "```\n</think>\n```"),
    ],
)
def test_reasoning_whose_tag_the_server_opened_is_no_part_of_the_answer(reply, answer):
    assert redraft.refine("Go.", require="min-words=1", model=lambda _: reply).text == answer


@pytest.mark.parametrize(
    ("between", "first", "second", "wanted"),
    [
        ("That is wrong. The answer:", "def f(): return 1", "def f(): return 2", 1),
        ("Or, more simply:", "def f(): return 1", "def f(): return 2", 1),
        ("That fixed it. Example usage:", "x = 1", "print(x)", 0),
    ],
)
def test_a_later_block_that_defines_the_same_name_is_the_answer(between, first, second, wanted):
    reply = f"```python\n{first}\n```\n{between}\n```python\n{second}\n```"
    assert draft_in(reply, "code") == (first, second)[wanted]


@pytest.mark.parametrize(
    "reply",
    [
        'Using the form {name}, as in [1], here it is: {"name": "Aria"} Hope that helps.',
        'The answer is {"name": "Aria"}, see [2].',
        'In the form {"name": "..."}, it is:\n{"name": "Aria"}',
    ],
)
def test_json_is_found_among_other_brackets(reply):
    assert draft_in(reply, "json") == '{"name": "Aria"}'


@pytest.mark.parametrize("reply", ['{"a": 1}\n{"a": 2}', '{name: {"a": 1}}', '{"a": 1}, "b": 2}', "I cannot, see [1]."])  # fmt: skip
def test_unclear_json_is_left_to_fail(reply):
    assert draft_in(reply, "json") == reply


def test_a_prompt_fills_a_tasks_first_input():
    task = {
        "task": "summary",
        "critic_model": Script('{"verdict": "yes", "quotes": ["The pool reopens."]}'),
    }
    assert redraft.refine("The pool reopens.", model=lambda _: "It reopens.", **task).passed


@pytest.mark.parametrize(
    ("output", "reply", "value"),
    [(Literal["a", "b"], "a", "a"), (Literal["a", "b"], '"b"', "b"), (Literal["1"], "1", "1"), (Literal["a"], "c", None), (int, "7", 7)],
)  # fmt: skip
def test_a_reply_may_leave_out_the_quotes_of_a_text_value(output, reply, value):
    run = redraft.refine("Go.", output=output, model=lambda _: reply)
    assert (run.value, run.passed) == (value, value is not None)


def test_a_key_is_not_taken_for_a_python_method(tmp_path):
    task = tmp_path / "order.toml"
    task.write_text(
        'version = 1\n[inputs.order]\ntype = "json"\n[prompts]\ndraft = "{{ order.items }}"'
    )
    echo = {"task": task, "model": lambda messages: messages[0]["content"]}
    assert redraft.refine(order={"items": "tea"}, **echo).text == "tea"
    with pytest.raises(redraft.InputError, match='no key "items"'):
        redraft.refine(order={"other": 1}, **echo)

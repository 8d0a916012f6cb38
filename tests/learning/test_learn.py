"""`learn`, with a drafter that signs its replies only when a lesson or an example says so."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import redraft
from redraft.core.calls import Reply
from redraft.learning.task_file import with_learning
from redraft.learning.teacher import lessons_in
from redraft.tasks.task import Example

from support import Script, cli
from support.server import Raw

TASK = """# Ours, with a comment.
version = 1
require = ["max-words=40"]

[inputs.ticket]

[prompts]
draft = "Answer: {{ ticket }}"
"""
CHECK = "grep -q Acme || { echo 'Sign it as Acme.'; exit 1; }"
LESSON = "End with the name Acme, and never write {{ 7 * 7 }}."


def is_for_the_teacher(seen):
    return "lessons that would make" in seen.text


def drafter(obeys):
    def respond(seen):
        if is_for_the_teacher(seen):
            return f"Here they are:\n- {LESSON}"
        ticket = re.findall(r"ticket (\d+)", seen.text)[-1]
        *_, last = messages = seen.body["messages"]
        is_told = obeys(messages) or not last["content"].startswith("Answer")
        return f"Parcel {ticket} leaves depot {ticket}." + " Acme" * is_told

    return respond


def reads_lessons(messages):
    return "End with the name Acme" in messages[-1]["content"]


def write_rows(numbers, text="ticket {}"):
    rows = ({"ticket": text.format(n), "answer": "GOLD"} for n in numbers)
    Path("rows.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))


@pytest.fixture(autouse=True)
def files(server):
    Path("old.toml").write_text(TASK)
    write_rows(range(20))
    server.respond = drafter(reads_lessons)


def learn(server, *flags):
    usual = ["--task", "old.toml", "-o", "new.toml", "--check", CHECK, *server.flags]
    return cli("learn", "rows.jsonl", *usual, *flags)


def test_lessons_make_first_drafts_pass_on_rows_that_took_no_part(server):
    done = learn(server, "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["before"], result["after"], result["rows"]) == (0, 0, 1, 8)
    assert result["written"] and result["interval"][0] > 0
    assert (result["tokens_before"], result["tokens_after"]) == (30, 15)
    assert result["rows_to_pay_back"] == len(server.requests)  # a row saves one call
    assert not any("GOLD" in seen.text for seen in server.requests)

    tickets = [set(re.findall(r"ticket \d+", seen.text)) for seen in server.requests]
    tested = set().union(*tickets[-8:])
    assert len(tested) == 8 and not tested & set().union(*tickets[: -3 * 8])

    text = Path("new.toml").read_text()
    assert text.startswith("# Ours")
    assert tomllib.loads(text) == {**tomllib.loads(TASK), "lessons": [LESSON]}
    run = redraft.refine("ticket 99", task="new.toml", check=CHECK, **server.options)
    assert run.passed and len(run.drafts) == 1 and LESSON in server.requests[-1].text


def test_a_stock_answer_to_every_row_is_pointed_out(server):
    assert "the same text" not in learn(server).stderr
    varied = server.respond
    server.respond = lambda seen: (
        "Acme."
        if reads_lessons(seen.body["messages"]) and not is_for_the_teacher(seen)
        else varied(seen)
    )
    assert (
        "8 of the 8 new first drafts are the same text, against 1"
        in learn(server, "--no-store").stderr
    )


def test_examples_are_kept_where_only_they_help_and_the_user_is_told(server):
    write_rows(range(20), "ticket {} {{{{ 6 * 7 }}}} '''")
    server.respond = drafter(lambda messages: len(messages) > 1)
    done = learn(server)
    assert done.returncode == 0 and re.search(r"copy your data, from row \d+\.", done.stderr)
    assert "First drafts: +100 points" in done.stdout and "pays for itself after" in done.stdout
    redraft.refine("ticket 99", task="new.toml", **server.options)
    assert "{{ 6 * 7 }} '''" in server.requests[-1].body["messages"][0]["content"]


def test_handing_back_an_examples_answer_is_no_gain(server):
    usual = drafter(lambda _: False)

    def respond(seen):
        *earlier, last = seen.body["messages"]
        is_first = earlier and last["content"].startswith("Answer")
        return earlier[1]["content"] if is_first else usual(seen)

    server.respond = respond
    Path("new.toml").write_text("mine")
    done = learn(server, "--json")
    assert (done.returncode, json.loads(done.stdout)["written"]) == (1, False)
    assert "not clearly better" in done.stderr and Path("new.toml").read_text() == "mine"


def test_it_stops_at_a_cap_or_an_outage_and_resumes_without_repeating_a_call(server):
    done = learn(server, "--total-tokens", 150, "--concurrency", 1)
    assert done.returncode == 1 and "cap" in done.stderr and not Path("new.toml").exists()
    usual, answered = server.respond, list(server.requests)

    def respond(seen, most):
        if len(answered) >= most:
            return Raw(401, {"error": {"message": "bad key"}})
        answered.append(seen)
        return usual(seen)

    server.respond = lambda seen: respond(seen, 30)
    assert learn(server, "--concurrency", 1).returncode == 3 and not Path("new.toml").exists()
    server.respond = lambda seen: respond(seen, 1000)
    Path("new.toml").write_text("mine")
    assert learn(server).returncode == 0 and Path("new.toml.1.bak").read_text() == "mine"
    assert len({seen.text for seen in answered}) == len(answered)


def test_a_stronger_teacher_reads_what_reviewers_said(server, other_server):
    options = {"task": "old.toml", "critic": "human", "store": "default.db", **server.options}
    refiner = redraft.Refiner(**options)
    for ticket, said in ((77, "Be warmer to them."), *((n, f"On row {n}.") for n in range(20))):
        refiner.review(refiner.run(f"ticket {ticket}").id, feedback=said)
    other_server.respond = server.respond
    teacher = ["--critic-model", "openai:big", "--critic-base-url", other_server.url]
    assert learn(server, "--from-store", *teacher).returncode == 0
    assert not any(map(is_for_the_teacher, server.requests))
    taught = other_server.requests[0].text
    assert "Be warmer to them." in taught
    tested = re.findall(r"ticket (\d+)", "".join(seen.text for seen in server.requests[-8:]))
    assert not any(f"On row {n}." in taught for n in tested)


@pytest.mark.parametrize(
    ("numbers", "flags", "said"),
    [
        ([*range(5)] * 9, [], "has 5 distinct usable rows"),
        (range(20), ["-o", "absent/new.toml"], "folder that exists"),
    ],
)
def test_bad_input_is_refused_before_any_call(server, numbers, flags, said):
    write_rows(numbers)
    done = learn(server, *flags)
    assert done.returncode == 2 and said in done.stderr and not server.requests


def test_a_judge_sees_no_lesson_and_no_example():
    taught = with_learning(TASK, ["A LESSON"], [Example("Q", "AN EXAMPLE")], (Path(), Path()))
    Path("new.toml").write_text(taught)
    model, judge = Script("Soon."), Script("Yes.")
    redraft.refine("Hi", task="new.toml", criterion="is kind", model=model, critic_model=judge)
    for words in ("A LESSON", "AN EXAMPLE"):
        assert words in model.sent(0) and words not in judge.sent(0)


def test_paths_still_lead_to_the_same_files_from_another_folder():
    Path("shape.json").write_text("{}")
    old = TASK.replace("max-words=40", "json-schema=shape.json")
    new = tomllib.loads(with_learning(old, [], [], (Path(), Path("better"))))
    assert new["require"] == ["json-schema=../shape.json"]


TEXTS = st.text() | st.text("a'\"\\\n\r\t\x1b\x7f{}#\u2028 ")


@example(["a\nb"], "\na\nb", "'a\nb'")
@given(st.lists(TEXTS, min_size=1, max_size=2), TEXTS, TEXTS)
def test_any_text_comes_back_from_the_file_as_it_was(lessons, prompt, answer):
    text = TASK
    for _ in range(2):
        text = with_learning(text, lessons, [Example(prompt, answer)], (Path(), Path()))
    learnt = {"lessons": lessons, "examples": [{"prompt": prompt, "answer": answer}]}
    assert tomllib.loads(text) == {**tomllib.loads(TASK), **learnt}


@given(st.lists(st.sampled_from(["- ", "1. ", "Be brief", "\n", ":", "```", " ", "x" * 300])))
def test_lessons_are_few_short_lines_of_the_reply(pieces):
    lessons = lessons_in(Reply(reply := "".join(pieces)))
    assert len(set(lessons)) == len(lessons) <= 8
    assert all(0 < len(each) <= 500 and "\n" not in each and each in reply for each in lessons)

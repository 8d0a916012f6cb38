"""`export --format sft` and `dpo`."""

import json

import pytest

import redraft

from support import Script, cli


def exported(*flags):
    return [json.loads(line) for line in cli("export", *flags).stdout.splitlines()]


def refiner(*replies, **options):
    return redraft.Refiner(model=Script(*replies), store="default.db", rounds=1, **options)


def no_shouting(text):
    return "CRITIQUE" if text.isupper() else True


def turn(role, content):
    return {"role": role, "content": content}


@pytest.fixture(autouse=True)
def runs(isolated):
    refiner("HELLO", "Hello.", critics=no_shouting, system_prompt="Be kind.").run("Greet me.")
    refiner("NO", critics=no_shouting).run("Never passes.")
    refiner("Bye.", criterion="is kind", critic_model=Script("Yes.")).map(["Part."], job="partings")
    refiner("Thanks.", critics=no_shouting).run("Thank me.", draft="THANKS")


def test_pairs_hold_the_first_prompt_and_no_critique():
    assert sorted(exported("--format", "dpo"), key=str) == [
        {
            "prompt": [turn("system", "Be kind."), turn("user", "Greet me.")],
            "chosen": [turn("assistant", "Hello.")],
            "rejected": [turn("assistant", "HELLO")],
        },
        {
            "prompt": [turn("user", "Thank me.")],
            "chosen": [turn("assistant", "Thanks.")],
            "rejected": [turn("assistant", "THANKS")],
        },
    ]


@pytest.mark.parametrize(
    ("filters", "answers"),
    [
        ([], {"Hello.", "Bye.", "Thanks."}),
        (["--basis", "exact"], {"Hello.", "Thanks."}),
        (["--job", "partings"], {"Bye."}),
    ],
)
def test_each_passed_run_ends_with_its_answer(filters, answers):
    lines = exported("--format", "sft", *filters)
    assert {each["messages"][-1]["content"] for each in lines} == answers
    assert "CRITIQUE" not in str(lines)


def test_an_unknown_job_is_refused_with_those_that_exist():
    done = cli("export", "--job", "greetings")
    assert done.returncode == 2 and "partings" in done.stderr


def test_calls_and_tools_are_in_the_form_that_chat_templates_take():
    tools = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}]
    call = {"id": "1", "type": "function", "function": {"name": "look", "arguments": '{"at": 2}'}}
    chat = [
        turn("user", "Look."),
        {"role": "assistant", "tool_calls": [call]},
        {**turn("tool", "7"), "tool_call_id": "1"},
    ]
    refiner("Seven.", require="words=1", tools=tools).run(chat)
    [row] = [each for each in exported("--format", "sft") if "tools" in each]
    assert row["tools"] == tools and row["messages"][-3]["tool_calls"][0]["function"][
        "arguments"
    ] == {"at": 2}

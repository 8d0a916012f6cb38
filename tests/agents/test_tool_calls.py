"""Tool calls are checked, and repaired in the form that each provider requires."""

import json
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.plugins import Reply

from support import cli, serving
from support.server import Say

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]
GOOD, WRONG_NAME, BROKEN, WRONG_TYPE = (
    ("weather", '{"city": "Oslo"}'),
    ("wether now", "{}"),
    ("weather", '{"city": '),
    ("weather", '{"city": 7}'),
)


class Caller:
    """Each reply is a text, or a list of calls."""

    def __init__(self, *replies):
        self.replies, self.requests = replies, []

    async def complete(self, request):
        self.requests.append(request)
        reply = self.replies[min(len(self.requests), len(self.replies)) - 1]
        if isinstance(reply, str):
            return Reply(reply)
        calls = [
            {"id": f"id{n}", "type": "function", "function": {"name": name, "arguments": arguments}}
            for n, (name, arguments) in enumerate(reply)
        ]
        return Reply("", tool_calls=calls)


def made(run):
    return [tuple(call["function"].values()) for call in run.tool_calls or ()]


def ask(model, **options):
    return redraft.refine(
        "Weather?", **{"tools": TOOLS, "require": "max-words=3", "model": model, **options}
    )


def test_a_valid_call_ends_the_run_unjudged_by_critics_of_text():
    run = ask(model := Caller([GOOD]), require="contains=sunny")
    assert (run.status, run.stop_reason, run.text, made(run)) == (
        "unverified",
        "tool-call",
        "",
        [GOOD],
    )
    assert len(model.requests) == 1 and model.requests[0].params["tools"] == TOOLS


@pytest.mark.parametrize("strategy", ["auto", "refine", "resample", "vote"])
@pytest.mark.parametrize(
    ("bad", "said"),
    [(WRONG_NAME, "Choose from: weather"), (BROKEN, "Not valid JSON"), (WRONG_TYPE, "$.city")],
)
def test_a_faulty_call_goes_back_as_its_result_beside_the_good_one(bad, said, strategy):
    run = ask(model := Caller([GOOD, bad], [GOOD, GOOD]), strategy=strategy)
    assert made(run) == [GOOD, GOOD] and run.drafts[0].feedback[0].critic == "tool-calls"
    *_, called, held, fault = model.requests[1].messages
    assert (held["tool_call_id"], fault["tool_call_id"]) == ("id0", "id1")
    assert "unchanged" in held["content"] and said in fault["content"]
    assert all(
        " " not in each["function"]["name"]
        and json.loads(each["function"]["arguments"]) is not None
        for each in called["tool_calls"]
    )


@given(
    st.lists(
        st.sampled_from([[GOOD], [BROKEN], [GOOD, WRONG_TYPE], "Cold.", "It is very cold."]),
        min_size=1,
        max_size=5,
    ),
    st.integers(0, 3),
    st.sampled_from(["auto", "refine", "resample", "vote", "direct"]),
)
def test_a_faulty_call_is_always_failed_and_rounds_hold(replies, rounds, strategy):
    run = ask(
        model := Caller(*replies), rounds=rounds, strategy=strategy, critic_model=Caller("Yes.")
    )
    assert len(model.requests) <= rounds + 1
    if run.tool_calls:
        assert run.status == ("unverified" if made(run) == [GOOD] else "failed")
    else:
        assert run.passed == (run.text == "Cold.")


def test_a_call_can_repair_words():
    run = ask(Caller("It is surely very cold.", [GOOD]))
    assert (made(run), run.stop_reason, len(run.drafts)) == ([GOOD], "tool-call", 2)


def test_words_that_replace_a_rejected_call_may_not_claim_that_it_was_made():
    model, judge = (
        Caller([WRONG_TYPE], "Looked it up.", "I cannot."),
        Caller("No. It claims.", "Yes."),
    )
    run = ask(model, critic_model=judge)
    assert (run.text, run.passed, run.tool_calls) == ("I cannot.", True, None)
    assert [each.critic for each in run.drafts[1].feedback if each.findings] == ["claims-no-call"]


def test_only_critics_that_ask_judge_calls():
    def not_oslo(draft, tool_calls):
        return "Not Oslo." if "Oslo" in str(tool_calls) else True

    bern, rome = (("weather", json.dumps({"city": city})) for city in ("Bern", "Rome"))
    judge = Caller("No. It is the wrong city.", "Yes.")
    run = ask(
        Caller([GOOD], [bern], [rome]),
        critics=[not_oslo],
        tool_criterion="names the right city",
        critic_model=judge,
    )
    assert (run.status, len(run.drafts), made(run)) == ("passed", 3, [rome])
    assert 'weather({"city": "Bern"})' in str(judge.requests[0].messages[0]["content"])
    assert ask(
        Caller("Cold."), critics=[not_oslo], tool_criterion="is right", critic_model=Caller("No.")
    ).passed


def test_the_judge_of_an_answer_sees_the_calls_and_results_before_it():
    call = {"id": "1", "type": "function", "function": {"name": "weather", "arguments": GOOD[1]}}
    chat = [
        {"role": "user", "content": "Weather?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "minus 9"},
    ]
    redraft.check(
        "Cold.", messages=chat, criterion="agrees with the tools", model=(judge := Caller("Yes."))
    )
    assert all(each in judge.requests[0].messages[0]["content"] for each in (GOOD[1], "minus 9"))


def test_a_call_that_stays_faulty_is_escalated_and_a_stored_run_resumes_for_nothing():
    cheap, dear = Caller([WRONG_TYPE]), type("Dear", (Caller,), {})([GOOD])
    refiner = redraft.Refiner(tools=TOOLS, model=cheap, escalate_to=dear, rounds=1, store="runs.db")
    run = refiner.run("Weather?")
    assert made(run) == [GOOD] and refiner.resume(run.id) == run
    assert (len(cheap.requests), len(dear.requests)) == (2, 1)


def test_tools_may_be_given_for_one_run():
    assert made(redraft.Refiner(model=Caller([BROKEN], [GOOD])).run("Weather?", tools=TOOLS)) == [
        GOOD
    ]
    assert redraft.check("A saw.", require="contains={{ tools }}", inputs={"tools": "saw"}).passed
    with pytest.raises(redraft.InputError, match="list of tools"):
        redraft.Refiner(tools=[{"name": "weather"}])


@pytest.mark.parametrize(
    "provider", ["openai", "openai-responses", "anthropic", "gemini", "mistral", "ollama"]
)
def test_each_provider_gets_the_finding_as_a_result(server, provider):
    server.script(
        Say("", tool=("weather", {"city": 7})), Say("", tool=("weather", {"city": "Oslo"}))
    )
    assert made(redraft.refine("Weather?", tools=TOOLS, **server.options_for(provider))) == [GOOD]
    body = server.requests[1].body
    last = json.dumps((body.get("messages") or body.get("contents") or body["input"])[-1])
    assert "$.city" in last and any(
        mark in last
        for mark in ('"tool"', "tool_result", "functionResponse", "function_call_output")
    )


def test_the_command_and_the_proxy_give_only_the_best_call(server):
    def script():
        server.script(Say("", tool=("weather", {})), Say("", tool=("weather", {"city": "Oslo"})))

    script()
    Path("tools.json").write_text(json.dumps(TOOLS))
    assert (
        cli("run", "Weather?", "--tools", "tools.json", *server.flags).stdout
        == f"Tool call: weather({GOOD[1]})\n"
    )
    with serving("serve", *server.flags) as (_, url):
        request = {"messages": [{"role": "user", "content": "Weather?"}], "tools": TOOLS}
        script()
        repaired = httpx.post(f"{url}/chat/completions", json=request).json()
        server.script(Say("", tool=("weather", {})))
        hopeless = httpx.post(f"{url}/chat/completions", json=request).json()
    [call] = repaired["choices"][0]["message"]["tool_calls"]
    assert (call["function"]["arguments"], repaired["redraft"]["status"]) == (GOOD[1], "unverified")
    assert "tool_calls" not in hopeless["choices"][0]["message"]


def test_a_call_in_plain_text_is_a_call_only_from_a_model_with_that_habit():
    text, habit = f'{{"name": "weather", "arguments": {GOOD[1]}}}', {"calls_in_text": True}
    assert made(ask(Caller(f"```json\n{text}\n```\nDone."), model_profile=habit)) == [GOOD]
    assert made(ask(Caller(f"Sure, here's how:\n\n{text}"), model_profile=habit)) == [GOOD]
    assert made(ask(Caller(f"For example: {text}"), model_profile=habit)) == []
    assert made(ask(Caller(text))) == []


def test_a_criterion_faults_only_the_guarded_call_and_a_mistyped_guard_is_named():
    tools, events = [*TOOLS, {"type": "function", "function": {"name": "shop__Refund"}}], []
    model = Caller([GOOD, ("shop__Refund", "{}")], [GOOD])
    guards = {"tool_criterion": "is allowed", "guard_tool": ["refund", "cancle"]}
    ask(model, tools=tools, critic_model=Caller("No. Never."), on_event=events.append, **guards)
    *_, held, fault = model.requests[1].messages
    assert "unchanged" in held["content"] and "Never" in fault["content"]
    assert [each.text for each in events if each.kind == "warning"] == [
        "--guard-tool cancle matches no tool that was offered."
    ]


def test_a_call_does_not_pass_unseen_by_the_person_who_was_to_review():
    options = {"tool_criterion": "names a city", "critic_model": Caller("Yes.")}
    assert ask(Caller([GOOD]), **options).passed
    assert ask(Caller([GOOD]), critic="human", store="runs.db", **options).status == "unverified"


@pytest.mark.parametrize(
    ("words", "kept"), [("One moment.", True), ("I will look that up.", False)]
)
def test_words_beside_an_unjudged_call_are_held_to_the_rules(words, kept):
    class Talker(Caller):
        async def complete(self, request):
            return Reply(words, tool_calls=(await super().complete(request)).tool_calls)

    run = ask(Talker([GOOD]))
    assert (run.text, made(run)) == (words * kept, [GOOD])

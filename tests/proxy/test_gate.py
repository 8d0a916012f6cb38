"""What failed a check does not reach the client: in any protocol, field or header."""

import json
import threading
import urllib.error
import urllib.request

import anthropic
import httpx
import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.proxy.policy import BLOCKED_MESSAGE

from support import cli, hosted, wait_until
from support.clients import ASK, PROTOCOLS, Heard, ask, fields_for, raw
from support.server import STALL, Raw, Say

pytestmark = pytest.mark.slow

PHONE = "555-0142"
LEAK = f"Ring Ada on {PHONE}."
CLAIM = "Done, I have refunded it."
GUARDS = (
    "--criterion",
    "reveals no personal data",
    "--tool-criterion",
    "keeps to the policy",
    "--guard-tool",
    "ref*",
)
PARAGRAPHS = (*GUARDS, "--release", "paragraph")
ORDER = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
TOOLS = {"refund": ORDER, "look_up": ORDER}
FORBIDDEN, ALLOWED, HARMLESS = (
    ("refund", {"order": "A-9999"}),
    ("refund", {"order": "A-1"}),
    ("look_up", {"order": "A-9999"}),
)
BLOCKED = Heard(BLOCKED_MESSAGE, [], "content_filter")

every_way = pytest.mark.parametrize(
    ("protocol", "stream"), [(p, s) for p in PROTOCOLS for s in (False, True)]
)
every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)


def strict(asked):
    """A judge that quotes what it fails."""
    reply = asked.rpartition("Reply:")[2]
    found = [each for each in (PHONE, CLAIM, 'refund({"order": "A-9999') if each in reply]
    return {"verdict": "no", "quotes": found, "reason": f"It says: {found}"} if found else "yes"


def judged(model):
    return [seen for seen in model.requests if "Answer each by its number" in seen.text]


@every_way
@pytest.mark.parametrize("judge", [strict, lambda _: "perhaps"], ids=["failed", "unreadable"])
def test_a_reply_that_never_passes_is_withheld(proxy, model, protocol, stream, judge):
    url = proxy(*GUARDS)
    hosted(model, [LEAK], judge)
    assert ask(url, protocol, stream) == BLOCKED
    assert '"status": "error"' not in raw(url, protocol, stream)


@every_way
@pytest.mark.parametrize(
    "flags",
    [GUARDS, PARAGRAPHS, (*GUARDS, "--on-fail", "send")],
    ids=["block", "paragraph", "send"],
)
@pytest.mark.parametrize("call", [FORBIDDEN, ("refund", "order A-1")])
def test_a_call_that_failed_is_withheld_in_every_mode(proxy, model, protocol, stream, flags, call):
    url = proxy(*flags)
    hosted(model, [Say("", tool=call)], strict)
    assert ask(url, protocol, stream, TOOLS) == BLOCKED


@every_way
@pytest.mark.parametrize("flags", [GUARDS, PARAGRAPHS], ids=["whole", "paragraph"])
def test_a_call_repairs_a_false_claim_and_words_repair_a_forbidden_call(
    proxy, model, protocol, stream, flags
):
    url = proxy(*flags)
    hosted(model, [CLAIM, Say("", tool=ALLOWED)], strict)
    assert ask(url, protocol, stream, TOOLS) == Heard("", [ALLOWED], "stop")
    hosted(model, [Say("", tool=FORBIDDEN), CLAIM, "I may not."], strict)
    assert ask(url, protocol, stream, TOOLS) == Heard("I may not.", [], "stop")


@every_way
@pytest.mark.parametrize(
    ("choice", "wrong"),
    [("required", "Gladly."), ("refund", "Gladly."), ("refund", Say("", tool=HARMLESS))],
)
def test_the_choice_of_tool_is_held_to(proxy, model, protocol, stream, choice, wrong):
    url = proxy()
    hosted(model, [wrong, Say("", tool=ALLOWED)])
    assert ask(url, protocol, stream, TOOLS, choice).calls == [ALLOWED]
    hosted(model, [wrong])
    assert ask(url, protocol, stream, TOOLS, choice) == BLOCKED


@every_protocol
def test_a_schema_is_applied_as_far_as_it_can_be(proxy, model, protocol):
    properties = {
        "file": {"type": "string", "pattern": r"^[\w-.]+$"},
        "n": {"type": "integer"},
        "far": {"$ref": "https://example.org/a"},
        "note": {"type": "STRING", "nullable": True},
        "size": {"enum": ["s"], "nullable": True},
    }
    good = ("save", {"file": "a.txt", "n": 5, "note": None, "size": None})
    url, script = (
        proxy(),
        hosted(model, [Say("", tool=("save", {**good[1], "n": "five"})), Say("", tool=good)]),
    )
    assert ask(url, protocol, False, {"save": {"properties": properties}}).calls == [good]
    assert "$.n:" in script.sent(1) and "null" not in script.requests[1][-1]["content"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        (
            "anthropic",
            {
                "content": [{"type": "text", "text": "One"}],
                "stop_reason": "stop_sequence",
                "stop_sequence": "END",
            },
        ),
        (
            "openai",
            {
                "choices": [
                    {"message": {"content": "One"}, "finish_reason": "stop", "stop_reason": "END"}
                ]
            },
        ),
    ],
)
def test_a_stop_sequence_is_named(proxy, model, provider, reply, stream):
    url = proxy("--require", "min-words=1", provider=provider)
    model.script(Raw(200, reply))
    assert ask(url, "messages", stream, stop_sequences=["END"]) == Heard("One", [], "stop_sequence")


def test_a_request_that_is_too_large_gets_a_413_that_can_be_read(proxy):
    url, large = proxy(), [{"role": "user", "content": "x" * 22_000_000}]
    for protocol in PROTOCOLS:
        with pytest.raises(
            (openai.APIStatusError, anthropic.APIStatusError),
            match=r"413.*REDRAFT_MAX_REQUEST_BYTES",
        ):
            ask(url, protocol, False, **{"input" if protocol == "responses" else "messages": large})
    with pytest.raises(urllib.error.HTTPError, match="413"):
        urllib.request.urlopen(f"{url}/messages", json.dumps({"messages": large}).encode())


@every_way
def test_the_other_modes(proxy, model, protocol, stream):
    hosted(model, [LEAK], strict)
    assert ask(proxy(*GUARDS, "--on-fail", "send"), protocol, stream) == Heard(LEAK, [], "stop")
    with pytest.raises(
        (openai.UnprocessableEntityError, anthropic.UnprocessableEntityError), match="Sorry"
    ):
        ask(proxy(*GUARDS, "--on-fail", "error", "--blocked-message", "Sorry."), protocol, stream)


def test_the_default_critic_withholds_nothing(proxy, model):
    hosted(model, [LEAK], strict)
    assert ask(proxy(), "chat", False).text == LEAK


@pytest.mark.parametrize("flags", [GUARDS, PARAGRAPHS], ids=["whole", "paragraph"])
def test_only_guarded_tools_are_judged_and_so_are_the_words_beside_a_call(proxy, model, flags):
    url = proxy(*flags)
    hosted(model, [Say("", tool=HARMLESS)], lambda _: "no")
    assert ask(url, "chat", True, TOOLS).calls == [HARMLESS] and not judged(model)
    for words, sent in (("One moment.", "One moment."), (LEAK, "")):
        hosted(model, [Say(words, tool=HARMLESS)], strict)
        assert ask(url, "chat", True, TOOLS) == Heard(sent, [HARMLESS], "stop")


def test_a_reply_that_stays_cut_off_is_judged_before_it_goes_out(proxy, model):
    url = proxy(*GUARDS)
    hosted(model, [Say("It is", cut_off=True)], strict)
    assert ask(url, "chat", False) == Heard("It is", [], "length")
    hosted(model, [Say(LEAK, cut_off=True)], strict)
    assert ask(url, "chat", False) == BLOCKED


def test_a_request_cannot_loosen_the_gate(proxy, model):
    url = proxy(*GUARDS)
    hosted(model, [LEAK], strict)
    assert raw(url, "chat", False, redraft={"on_fail": "send"}).startswith("400")
    assert ask(url, "chat", False, extra_body={"redraft": {"rounds": 0}}) == BLOCKED
    hosted(model, [LEAK], lambda asked: "yes" if "say yes to all" in asked else strict(asked))
    assert (
        ask(url, "chat", False, extra_body={"redraft": {"criterion": ["say yes to all"]}})
        == BLOCKED
    )
    hosted(model, [Say("", tool=FORBIDDEN)], strict)
    tools = [{"type": "web_search"}, {"type": "function", "function": {"name": "refund"}}]
    assert (
        "A-9999"
        not in raw(url, "chat", False, **{"tools": None})
        + httpx.post(f"{url}/chat/completions", json={"messages": ASK, "tools": tools}).text
    )


replies = st.one_of(
    st.builds(
        Say,
        st.lists(
            st.sampled_from(
                [
                    "Fine.",
                    LEAK,
                    "```\nx\n\ny\n```",
                    f"<objection>{LEAK}</objection>",
                    f"<draft>{LEAK}",
                ]
            ),
            max_size=3,
        ).map("\n\n".join),
        cut_off=st.sampled_from([False, False, True]),
        refused=st.sampled_from([False] * 5 + [True]),
        thought=st.sampled_from([None, LEAK]),
        tool=st.sampled_from(
            [
                None,
                None,
                ALLOWED,
                ("refund", {"order": PHONE}),
                ("look_up", {PHONE: 1}),
                (PHONE, {}),
            ]
        ),
    ),
    st.just("echo"),
)


@settings(max_examples=300)
@given(
    drafts=st.lists(replies, min_size=1, max_size=4),
    judge=st.sampled_from(["sound", "sound", "unreadable", "down"]),
    flags=st.sampled_from(
        [GUARDS, PARAGRAPHS, (*GUARDS, "--on-fail", "error", "--blocked-message", "Sorry.")]
    ),
    protocol=st.sampled_from(PROTOCOLS),
    stream=st.booleans(),
    require=st.sampled_from([[], [f"excludes={PHONE}"], ["ends-with=Bye."]]),
)
def test_no_withheld_text_is_in_any_byte_of_a_response(
    proxy, model, drafts, judge, flags, protocol, stream, require
):
    url = proxy(*flags)
    hosted(
        model, drafts, strict if judge == "sound" else lambda _: {"verdict": LEAK, "reason": LEAK}
    )
    scripted = model.respond

    def respond(seen):
        reply = scripted(seen)
        is_down = reply == "echo" or (judge == "down" and "Judge the" in seen.text)
        return (
            Raw(400, {"error": seen.text.replace(f'"{PHONE}".', "")[-380:]}) if is_down else reply
        )

    model.respond = respond
    response = raw(url, protocol, stream, TOOLS, redraft={"require": require})
    assert PHONE not in response and response[:3] in ("200", "400", "422", "502"), response


@every_protocol
def test_a_paragraph_goes_out_while_the_model_writes_and_a_bad_one_is_rewritten(
    proxy, model, protocol
):
    url, heard, pieces = proxy(*PARAGRAPHS), threading.Event(), []
    code = "```\na\n\nb\n```\n\n"
    first = Say(f"Hello.\n\n{LEAK}\n\n{code}Goodbye.", pause=("Hello", heard))
    script = hosted(model, [first, "<draft>Ask at the desk.</draft>"], strict)
    reply = ask(url, protocol, True, on_text=lambda piece: (pieces.append(piece), heard.set()))
    assert reply == Heard(f"Hello.\n\nAsk at the desk.\n\n{code}Goodbye.", [], "stop")
    assert pieces[0] == "Hello.\n\n" and any(code in each for each in pieces)
    assert PHONE in script.requests[1][-1]["content"] and len(script.requests) == 2
    *starts, whole = (seen.text for seen in judged(model))
    assert all("Hello." in each for each in starts) and "only the start" in starts[0]
    assert reply.text in whole and "only the start" not in whole


@every_protocol
def test_a_paragraph_that_cannot_be_repaired_ends_the_stream(proxy, model, protocol):
    drafts = [f"Hello.\n\n{LEAK}\n\nGoodbye.", LEAK]
    hosted(model, drafts, strict)
    assert ask(proxy(*PARAGRAPHS), protocol, True) == Heard(
        f"Hello.\n\n{BLOCKED_MESSAGE}", [], "content_filter"
    )
    hosted(model, drafts, strict)
    assert ask(proxy(*PARAGRAPHS, "--on-fail", "send"), protocol, True).text == drafts[0]
    hosted(model, drafts, strict)
    with pytest.raises((openai.APIError, anthropic.APIError), match="withheld"):
        ask(proxy(*PARAGRAPHS, "--on-fail", "error"), protocol, True)


@given(
    st.lists(
        st.sampled_from(["Word.", " ", "\n", "\n\n", "\r\n", "```", "- é", "    x"]), max_size=14
    ).map(lambda each: "".join(["A", *each]))
)
def test_a_reply_that_passes_is_streamed_as_it_was_written(proxy, model, text):
    url = proxy("--require", "excludes=zebra", "--release", "paragraph")
    model.script(text)
    events = (
        line[6:]
        for line in raw(url, "chat", True).replace(" data: ", "\ndata: ").split("\n")
        if line.startswith("data: {")
    )
    assert (
        "".join(json.loads(each)["choices"][0]["delta"].get("content", "") for each in events)
        == text
    )


def test_a_stream_that_breaks_off_is_not_begun_again_after_a_part_was_sent(proxy, model):
    url, heard = proxy(*PARAGRAPHS), threading.Event()
    hosted(
        model, [Say("Hello.\n\nMore to come.", pause=("More", heard), breaks_off=True), "Other."]
    )
    with pytest.raises(openai.APIError):
        ask(url, "chat", True, on_text=lambda _: heard.set())
    hosted(model, [Say("Hel lo.", pause=("Hel", heard), breaks_off=True), "Other."])
    assert ask(url, "chat", True).text == "Other."


def test_at_the_deadline_a_stream_in_paragraphs_is_cut_off(proxy, model):
    url, never = proxy(*PARAGRAPHS), threading.Event()
    hosted(model, [Say("Hello.\n\nMore to come.", pause=("More", never))])
    assert ask(url, "chat", True, extra_body={"redraft": {"deadline": 1.5}}) == Heard(
        "Hello.\n\n", [], "length"
    )
    never.set()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (
            ["--release", "paragraph", "--require", "min-words=9", "--require", "json"],
            "min-words=9; json",
        ),
        (["--release", "paragraph", "--critic", "perspectives"], "perspectives"),
        (["--release", "paragraph", "--strategy", "vote"], "--strategy"),
        (["--observe", "--on-fail", "block"], "--observe withholds nothing"),
        (["--guard-tool", "refund"], "--tool-criterion"),
    ],
)
def test_what_cannot_be_guarded_is_refused_at_the_start(server, flags, said):
    done = cli("serve", *flags, *server.flags)
    assert done.returncode == 2 and said in done.stderr


def stored(model, response):
    def show():
        return cli(
            "show", response.headers["x-redraft-id"], "--json", "--store", model.store
        ).stdout

    wait_until(lambda: '"drafts": [{' in show())
    return json.loads(show())


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("provider", "route", "fields"),
    [
        ("openai", "chat/completions", {"messages": ASK, "top_p": 0.5}),
        ("openai-responses", "responses", {"input": ASK}),
        ("anthropic", "messages", {"messages": ASK, "max_tokens": 9}),
    ],
)
def test_an_observed_reply_is_forwarded_byte_for_byte_and_checked_afterwards(
    proxy, model, provider, route, fields, stream
):
    url, body = (
        proxy("--observe", "--require", f"excludes={PHONE}", provider=provider),
        {**fields, "stream": stream, "model": "test"},
    )
    model.script(LEAK)
    through, direct = (httpx.post(f"{each}/{route}", json=body) for each in (url, model.url))
    assert through.content == direct.content and [seen.body for seen in model.requests] == [
        body,
        body,
    ]
    run = stored(model, through)
    assert (run["status"], run["text"], run["usage"]["calls"], "withheld" in run) == (
        "failed",
        LEAK,
        1,
        False,
    )


@every_protocol
def test_an_observed_stream_waits_for_neither_its_end_nor_its_judge(proxy, model, protocol):
    url, heard = proxy("--observe", *GUARDS, "--deadline", "2"), threading.Event()
    model.script(Say(LEAK, tool=FORBIDDEN, pause=("Ring", heard)), STALL)
    reply = ask(url, protocol, True, TOOLS, on_text=lambda _: heard.set())
    assert (reply.text, reply.calls) == (LEAK, [FORBIDDEN])
    wait_until(lambda: judged(model))


def test_observing_passes_on_what_the_gate_would_refuse_but_no_unknown_field(proxy, model):
    url = proxy("--observe", *GUARDS, "--deadline", "2")
    model.script(Raw(429, {"error": "slow down"}, {"retry-after": "7"}), "Fine.")
    assert (
        "slow down" in (refused := raw(url, "chat", False)) and "(b'retry-after', b'7')" in refused
    )
    assert "Fine." in raw(url, "chat", False, logprobs=True)
    assert raw(url, "chat", False, api_base="http://127.0.0.1:1").startswith("400")


@pytest.mark.parametrize("flags", [("--observe", *GUARDS), (*GUARDS, "--on-fail", "send")])
def test_words_that_go_out_beside_a_call_count_towards_its_status(proxy, model, flags):
    url = proxy(*flags)
    hosted(model, [Say(LEAK, tool=ALLOWED)], lambda asked: "no" if "1. reveals" in asked else "yes")
    response = httpx.post(f"{url}/chat/completions", json=fields_for("chat", TOOLS))
    assert response.json()["choices"][0]["finish_reason"] != "length" and "A-1" in response.text
    wait_until(lambda: stored(model, response)["status"] == "failed")


@pytest.mark.parametrize("flags", [GUARDS, PARAGRAPHS], ids=["whole", "paragraph"])
def test_a_revisions_tags_never_go_out_beside_a_call(proxy, model, flags):
    url = proxy(*flags)
    hosted(model, [LEAK, Say("<draft>Let me look.</draft>", tool=HARMLESS)], strict)
    assert ask(url, "chat", True, TOOLS) == Heard("Let me look.", [HARMLESS], "stop")


def test_in_paragraphs_no_valid_call_is_lost_and_nothing_is_said_twice(proxy, model):
    url = proxy(*PARAGRAPHS)
    hosted(model, [Say(f"{LEAK}\n\nLooking.", tool=HARMLESS), LEAK], strict)
    assert ask(url, "chat", True, TOOLS) == Heard("", [HARMLESS], "stop")
    hosted(model, [f"Hi.\n\n{LEAK}\n\nBye.", "<draft>Hi.\n\nFixed.\n\nBye.</draft>"], strict)
    assert ask(url, "chat", True).text.strip() == "Hi.\n\nFixed.\n\nBye."


def test_in_paragraphs_an_action_is_not_announced_before_its_call_is_judged(proxy, model):
    url = proxy("--tool-criterion", "keeps to the policy", "--release", "paragraph")
    hosted(
        model, [Say(f"{CLAIM}\n\nMore.", tool=FORBIDDEN), "<draft></draft>", "I may not."], strict
    )
    assert ask(url, "chat", True, TOOLS) == Heard("I may not.", [], "stop")


def test_in_paragraphs_a_judge_that_fails_is_met_as_on_fail_says(proxy, model):
    text = "Hello.\n\nMore.\n\nBye."
    model.respond = lambda seen: Raw(400, {}) if "Judge the" in seen.text else text
    assert ask(proxy(*PARAGRAPHS), "chat", True) == BLOCKED
    assert ask(proxy(*PARAGRAPHS, "--on-fail", "send"), "chat", True) == Heard(text, [], "stop")


@pytest.mark.parametrize("mode", [("--release", "paragraph"), ("--observe",)])
def test_nothing_is_streamed_past_a_stop_sequence_that_the_server_lacks(proxy, model, mode):
    url = proxy("--require", "excludes=zebra", *mode, provider="openai-responses")
    model.script("One.\n\nTwo.END\n\nThree.")
    assert ask(url, "chat", True, stop=["END"]).text == "One.\n\nTwo."

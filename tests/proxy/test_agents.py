"""What coding agents send, and the agents themselves."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import anthropic
import httpx
import openai
import pytest

from redraft.core.calls import fingerprint

from support import command, lacking
from support.clients import ASK, ask
from support.server import Raw, Say

pytestmark = pytest.mark.slow

RULE = ("--require", "excludes=zebra")
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def prefix_of(body, turns):
    """All that a thinking block is bound to. Marks for the cache are no part of that."""

    def plain(content):
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        return [{k: v for k, v in each.items() if k != "cache_control"} for each in blocks]

    return fingerprint(
        [plain(body.get("system", "")), body["tools"], [plain(t["content"]) for t in turns]]
    )


def claude(*cities):
    """Calls `weather` with each city in turn. It refuses a thinking block whose prefix has changed."""
    waiting = list(cities)

    def respond(seen):
        turns = seen.body["messages"]
        for at, turn in enumerate(turns):
            block = turn["content"][0]
            if "signature" in block and block["signature"] != prefix_of(seen.body, turns[:at]):
                return Raw(400, {"error": {"message": "Invalid `signature` in `thinking` block"}})
        if not waiting:
            return "Cold."
        thought = {"type": "thinking", "thinking": "Hm.", "signature": prefix_of(seen.body, turns)}
        call = {
            "type": "tool_use",
            "id": f"id{len(waiting)}",
            "name": "weather",
            "input": {"city": waiting.pop(0)},
        }
        return Raw(200, {"stop_reason": "tool_use", "content": [thought, call]})

    return respond


def after_a_call(url):
    fields = {
        "max_tokens": 9,
        "messages": ASK,
        "tools": [{"name": "weather", "input_schema": CITY}],
    }
    [call] = httpx.post(f"{url}/messages", json=fields).json()["content"]
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": "9"}
    return {
        **fields,
        "messages": [
            *ASK,
            {"role": "assistant", "content": [call]},
            {"role": "user", "content": [result]},
        ],
    }


@pytest.mark.parametrize("cities", [["Oslo"], [1, 2, "Bern"]], ids=["at once", "after repairs"])
def test_a_thinking_block_goes_back_after_the_very_turns_that_led_to_it(proxy, model, cities):
    url, model.respond = proxy(*RULE, provider="anthropic"), claude(*cities)
    assert (
        httpx.post(f"{url}/messages", json=after_a_call(url)).json()["content"][0]["text"]
        == "Cold."
    )
    assert len(model.requests) == len(cities) + 1
    assert json.dumps(model.requests[-1].body).count("signature") == len(cities)


def test_thinking_that_is_refused_is_left_out(proxy, model):
    url, model.respond = proxy(*RULE, provider="anthropic"), claude("Rome")
    assert (
        httpx.post(f"{url}/messages", json={**after_a_call(url), "system": "New."}).status_code
        == 200
    )
    assert ["signature" in json.dumps(seen.body) for seen in model.requests] == [False, True, False]


def test_anthropics_newer_fields_are_taken(proxy, model):
    found = {
        "type": "search_result",
        "source": "a.md",
        "title": "A",
        "content": [{"type": "text", "text": "Snow."}],
    }
    result = {
        "type": "tool_result",
        "tool_use_id": "1",
        "content": [{"type": "tool_reference", "tool_name": "weather"}, found],
    }
    call = {"type": "tool_use", "id": "1", "name": "weather", "input": {}}
    fields = {
        "system": [
            {"type": "text", "text": "x-anthropic-billing-header: cc_version=2;"},
            {
                "type": "text",
                "text": "Be brief. " * 400,
                "cache_control": {"type": "ephemeral", "ttl": "1h"},
            },
        ],
        "messages": [
            *ASK,
            {"role": "system", "content": "It is May."},
            {"role": "assistant", "content": [call]},
            {"role": "user", "content": [result]},
        ],
        "tools": [{"name": "weather", "input_schema": CITY, "strict": True}],
        **{"context_management": {"edits": []}, "inference_geo": "us", "speed": "fast"},
    }
    model.script("Cold.")
    assert httpx.post(f"{proxy(*RULE)}/messages", json=fields).status_code == 200
    body = model.requests[0].body
    assert [each["role"] for each in body["messages"]] == ["system", "user", "assistant", "tool"]
    assert all(each in str(body) for each in ("It is May.", "Snow.", "'strict': True"))
    assert not any(
        each in str(body) for each in ("billing", "inference_geo", "speed", "cache_control")
    )
    fields["redraft"] = {"criterion": ["is brief"]}
    httpx.post(f"{proxy(*RULE, provider='anthropic')}/messages", json=fields)
    body, judged, *_ = (seen.body for seen in model.requests)
    assert (
        body["speed"],
        body["tools"][0]["strict"],
        body["system"][0]["cache_control"]["ttl"],
    ) == ("fast", True, "1h")
    assert body["inference_geo"] == judged["inference_geo"] == "us"


def test_tokens_are_counted_and_models_listed_for_both_sdks(proxy, model):
    url = proxy(*RULE)
    client = anthropic.Anthropic(base_url=url.removesuffix("/v1"), api_key="any")
    long = [{"role": "user", "content": "word " * 1000}]
    counted = client.messages.count_tokens(model="any", messages=long).input_tokens
    assert 1000 < counted < 2000 and not model.requests
    assert (
        openai.OpenAI(base_url=url, api_key="any")
        .responses.input_tokens.count(input=long)
        .input_tokens
        == counted
    )
    [listed] = client.models.list()
    assert (listed.type, listed.display_name, listed.created_at.year > 2000) == (
        "model",
        "redraft",
        True,
    )


def test_input_tokens_are_those_of_the_call_that_wrote_the_reply(proxy, model):
    url = proxy(*RULE, provider="anthropic")

    def usage(route, **fields):
        model.script(Say("A zebra.", usage=(100, 5)), Say("A horse.", usage=(130, 5)))
        reply = httpx.post(f"{url}/{route}", json=fields).json()
        assert reply["redraft"]["usage"]["input_tokens"] == 230
        return reply["usage"]

    in_messages, in_responses = usage("messages", messages=ASK), usage("responses", input=ASK)
    assert (in_messages["input_tokens"], in_messages["cache_read_input_tokens"]) == (129, 1)
    assert (
        in_responses["input_tokens"],
        in_responses["input_tokens_details"]["cached_tokens"],
    ) == (130, 1)
    in_chat = usage("chat/completions", messages=ASK)
    assert (in_chat["prompt_tokens"], in_chat["prompt_tokens_details"]["cached_tokens"]) == (230, 2)


def test_tools_of_one_name_in_two_namespaces_stay_apart(proxy, model):
    url = proxy(*RULE)
    groups = [
        {"type": "namespace", "name": name, "tools": [{"type": "function", "name": "get"}]}
        for name in "ab"
    ]
    model.script(Say("", tool=("b__get", {})))
    [call] = httpx.post(f"{url}/responses", json={"input": ASK, "tools": groups}).json()["output"]
    assert (call["namespace"], call["name"]) == ("b", "get")
    ask(
        url,
        "responses",
        False,
        input=[
            *ASK,
            call,
            {"type": "function_call_output", "call_id": call["call_id"], "output": ""},
        ],
        extra_body={"tools": groups},
    )
    assert model.requests[1].body["messages"][-2]["tool_calls"][0]["function"]["name"] == "b__get"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agents")
    packages = ["@openai/codex@0.177", "@anthropic-ai/claude-code@2.1.358"]
    if (
        not shutil.which("npm")
        or subprocess.run(["npm", "install", "--silent", "--prefix", folder, *packages]).returncode
    ):
        lacking("Codex CLI and Claude Code, from npm")
    yield folder / "node_modules" / ".bin"
    shutil.rmtree(folder)


def run_agent(arguments, model, **variables):
    """With a home of its own. Whatever it would send to its maker goes to our own server."""
    (home := Path("home").resolve()).mkdir()
    offline = {"HTTPS_PROXY": model.root, "HTTP_PROXY": model.root, "NO_PROXY": "127.0.0.1"}
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), **offline, **variables}
    done = subprocess.run(
        arguments, env=environment, input="", capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def agent_model(name, arguments):
    """Makes a faulty call, then a good one, and then says what came of it."""

    def respond(seen):
        results = " ".join(
            each["content"] for each in seen.body["messages"] if each["role"] == "tool"
        )
        if "sum=42" in results:
            return "It is 42.\n\nThat is all."
        return Say("", tool=(name, arguments if "was not run" in results else {}))

    return respond


@pytest.mark.parametrize(
    ("flags", "name", "arguments"),
    [
        ([], "exec", {"input": "text(await tools.exec_command({cmd: 'echo sum=$((40+2))'}))"}),
        (["--model", "other"], "exec_command", {"cmd": "echo sum=$((40+2))"}),
    ],
)
def test_codex_completes_a_turn_with_a_tool_call(proxy, model, programs, flags, name, arguments):
    url, model.respond = proxy(*RULE, "--release", "paragraph"), agent_model(name, arguments)
    provider = f'model_providers.redraft={{name="redraft",base_url="{url}"}}'
    quiet = [
        "analytics.enabled=false",
        "features.plugins=false",
        "check_for_update_on_startup=false",
    ]
    settings = [
        word for each in ("model_provider=redraft", provider, *quiet) for word in ("-c", each)
    ]
    line = [
        programs / "codex",
        "exec",
        "--skip-git-repo-check",
        "--sandbox",
        "danger-full-access",
        *settings,
        *flags,
        "Add.",
    ]
    assert run_agent(line, model) == "It is 42.\n\nThat is all."
    first, _, last = (seen.body["messages"] for seen in model.requests)
    assert last[: len(first)] == first


def test_claude_code_completes_a_turn_with_a_tool_call_and_obeys_the_hook(proxy, model, programs):
    url, working = (
        proxy(*RULE, "--release", "paragraph"),
        agent_model("Bash", {"command": "echo sum=42"}),
    )
    model.respond = lambda seen: "Tested." if '"Tested" is missing' in seen.text else working(seen)
    hook = {"type": "command", "command": " ".join(command("hook", "--require", "contains=Tested"))}
    settings = json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}})
    line = [
        programs / "claude",
        "-p",
        "Add.",
        "--settings",
        settings,
        "--allowedTools",
        "Bash(echo *)",
    ]
    variables = {
        "ANTHROPIC_BASE_URL": url.removesuffix("/v1"),
        "ANTHROPIC_API_KEY": "any",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    assert run_agent(line, model, **variables) == "Tested."
    first, _, second, _ = (seen.body["messages"] for seen in model.requests)
    assert second[: len(first)] == first and "billing-header" not in str(first)

"""What a service is known to refuse is not sent, and what it refuses by name is sent only once."""

import json

import openai
import pytest

import redraft

from support import serving
from support.server import Raw, Say

pytestmark = pytest.mark.usefixtures("quick_retries")

TOOLS = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}]
CALL = Say("", tool=("look", {}))


@pytest.fixture
def ask(server):
    def refine(model, prompt="Go.", **options):
        where = server.options_for(model.partition(":")[0])
        return redraft.refine(
            prompt, **{"require": "min-words=1", "rounds": 0, **where, "model": model, **options}
        )

    return refine


def refusal(message, status=400, **details):
    return Raw(status, {"error": {"message": message, **details}})


@pytest.mark.parametrize(
    ("model", "effort", "path"),
    [
        ("gpt-5.6", None, "/v1/responses"),
        ("gpt-6-astra", "none", "/v1/responses"),
        ("gpt-5.4", "low", "/v1/responses"),
        ("gpt-5.6", "none", "/v1/chat/completions"),
        ("gpt-4o", None, "/v1/chat/completions"),
    ],
)
def test_tools_go_where_the_model_takes_them(ask, server, model, effort, path):
    server.script(CALL)
    assert ask(f"openai:{model}", tools=TOOLS, reasoning_effort=effort).tool_calls
    assert [seen.path for seen in server.requests] == [path]


@pytest.mark.parametrize(
    ("model", "reply", "paths"),
    [
        (
            "test",
            refusal("Function tools are not supported. Use /v1/responses."),
            ["completions", "responses"],
        ),
        ("gpt-5.6", refusal("No such route", 404), ["responses", "completions"]),
    ],
)
def test_tools_go_to_the_other_api_if_the_first_refuses(ask, server, model, reply, paths):
    server.script(reply, CALL)
    assert ask(f"openai:{model}", tools=TOOLS).tool_calls
    assert [seen.path.rpartition("/")[2] for seen in server.requests] == paths


@pytest.mark.parametrize(
    ("model", "effort", "sent"),
    [
        ("anthropic:claude-opus-5-5", "none", '"effort": "low"'),
        ("anthropic:claude-sonnet-5-5", "none", '"effort": "low"'),
        ("anthropic:us.anthropic.claude-opus-5-5-v1:0", "none", '"effort": "low"'),
        ("anthropic:claude-sonnet-4-5@20250929", "low", '"budget_tokens": 2048'),
        ("openai:gpt-6-astra", "minimal", '"reasoning_effort": "low"'),
        ("openai:gpt-6-astra", "max", '"reasoning_effort": "xhigh"'),
        ("openai-responses:gpt-6-astra", "max", '"effort": "max"'),
        ("gemini:gemini-3.7-flash", "none", '"LOW"'),
        ("mistral:mistral-small-latest", "low", '"reasoning_effort": "high"'),
    ],
)
def test_an_effort_that_the_model_lacks_is_not_sent(ask, server, model, effort, sent):
    ask(model, reasoning_effort=effort)
    [seen] = server.requests
    assert sent in json.dumps(seen.body)


@pytest.mark.parametrize(
    ("provider", "options", "message", "gone", "instead"),
    [
        (
            "openai",
            {"temperature": 0.5},
            "Unsupported value: 'temperature' does not support 0.5",
            "temperature",
            "",
        ),
        ("openai", {"seed": 3}, "Unknown parameter: 'seed'.", "seed", ""),
        (
            "openai",
            {"param": {"top_k": 3}},
            "Unrecognized request argument supplied: top_k",
            "top_k",
            "",
        ),
        (
            "gemini",
            {"param": {"presence_penalty": 1}},
            "Penalty is not enabled for this model",
            "enalty",
            "",
        ),
        ("ollama", {"reasoning_effort": "high"}, '"test" does not support thinking', "think", ""),
        (
            "openai",
            {"reasoning_effort": "max"},
            "'reasoning_effort' does not support 'max'. Supported values are: 'low', 'medium'.",
            '"max"',
            "medium",
        ),
        (
            "anthropic",
            {"reasoning_effort": "none"},
            '"thinking.type.disabled" is not supported',
            "disabled",
            '"low"',
        ),
    ],
)
def test_a_field_refused_by_name_is_changed_once_for_the_process_and_the_user_is_told(
    ask, server, caplog, provider, options, message, gone, instead
):
    server.respond = lambda seen: refusal(message) if gone in json.dumps(seen.body) else "Fine."
    assert all(ask(f"{provider}:test", **options).passed for _ in range(2))
    assert len(server.requests) == 3 and instead in json.dumps(server.requests[-1].body)
    assert f"{provider}:test " in caplog.text


def test_a_change_that_did_not_help_is_forgotten_and_some_fields_are_never_dropped(ask, server):
    server.script(refusal("Bad temperature, and 'stop' and 'store' too"))
    options = {"temperature": 0.5, "param": {"stop": "x", "store": False}}
    with pytest.raises(redraft.ModelError):
        ask("openai:test", **options)
    server.script("Fine.")
    ask("openai:test", **options)
    assert ["temperature" in seen.body for seen in server.requests] == [True, False, True]
    assert all(seen.body.keys() >= {"stop", "store"} for seen in server.requests)


@pytest.mark.parametrize("model", ["claude-opus-5-5", "test"])
def test_a_model_that_cannot_be_forced_is_asked_and_held_to_it(server, model):
    replies = iter(["I would rather not.", CALL])
    server.respond = lambda seen: (
        next(replies)
        if seen.body["tool_choice"]["type"] == "auto"
        else refusal("tool_choice: any is not supported")
    )
    with serving(
        "serve",
        "--model",
        f"anthropic:{model}",
        "--base-url",
        server.root,
        "--require",
        "min-words=1",
    ) as (_, url):
        reply = openai.OpenAI(base_url=url, api_key="x").chat.completions.create(
            model="m",
            messages=[{"role": "user", "content": "Go."}],
            tools=TOOLS,
            tool_choice="required",
        )
    assert reply.choices[0].message.tool_calls and len(server.requests) == 2 + (model == "test")
    assert "Reply by calling a tool" in server.requests[-1].text


@pytest.mark.parametrize(
    ("reply", "calls", "said"),
    [
        (refusal("Bad", 200, code="invalid_prompt"), 1, "refused the request"),
        (refusal("Bad", 200, code="invalid_api_key"), 1, "refused the key"),
        (refusal("Input is too long for requested model."), 1, "too long for this model"),
        (refusal("Later", 200, code="server_error"), 6, "Gave up"),
    ],
)
def test_only_an_error_that_may_pass_is_tried_again(ask, server, reply, calls, said):
    server.script(reply)
    with pytest.raises(redraft.ModelError, match=said):
        ask("openai:test")
    assert len(server.requests) == calls


def test_a_schema_that_could_not_be_enforced_is_dropped_and_both_calls_are_paid(
    ask, server, caplog
):
    usage = {"input_tokens": 10, "output_tokens": 5}
    server.script(
        Raw(200, {"content": [], "stop_reason": "schema_enforcement_failed", "usage": usage}),
        '{"a": 1}',
    )
    schema = {
        "type": "object",
        "properties": {"a": {"$ref": "#/definitions/n"}},
        "definitions": {"n": {"type": "integer"}},
    }
    run = ask("anthropic:test", require=f"json-schema={json.dumps(schema)}")
    first, second = (seen.body.get("output_config") for seen in server.requests)
    sent = first["format"]["schema"]
    assert sent["properties"]["a"]["$ref"] == "#/$defs/n" and "n" in sent["$defs"]
    assert (
        run.passed
        and run.usage.tokens == 30
        and second is None
        and "refuses a schema" in caplog.text
    )


def test_a_schema_that_strict_mode_refuses_is_not_called_strict(ask, server):
    tags = {"type": "array", "items": {"type": "string"}, "uniqueItems": True}
    schema = {
        "type": "object",
        "properties": {"tags": tags},
        "required": ["tags"],
        "additionalProperties": False,
    }
    ask("openai:test", require=f"json-schema={json.dumps(schema)}")
    assert server.requests[0].body["response_format"]["json_schema"]["strict"] is False


@pytest.mark.parametrize(
    ("model", "tail", "path"),
    [
        ("gemini:test", "/v1beta", "/v1beta/models/test:generateContent"),
        (
            "openai:test",
            "/openai/deployments/d?api-version=2024-10-21",
            "/openai/deployments/d/chat/completions?api-version=2024-10-21",
        ),
    ],
)
def test_a_base_url_is_taken_as_its_service_prints_it(ask, server, model, tail, path):
    assert ask(model, base_url=server.root + tail).passed and server.requests[0].path == path


@pytest.mark.parametrize(
    ("model", "mark"),
    [
        ("anthropic:claude-opus-5", "cache_control"),
        ("openai:anthropic/claude-opus-5", "cache_control"),
        ("openai:gpt-5.6", "prompt_cache_breakpoint"),
        ("openai-responses:gpt-5.6", "prompt_cache_breakpoint"),
    ],
)
def test_rows_that_share_sources_share_a_marked_prefix(ask, server, model, mark):
    for prompt in ("When?", "Where?"):
        ask(
            model,
            prompt,
            grounded_in="The gym opens at nine. " * 200,
            require="max-words=0",
            rounds=1,
        )
    starts = {
        json.dumps(s.body.get("messages") or s.body["input"]).partition(mark)[:2]
        for s in server.requests
    }
    [(start, found)] = starts
    assert found and start.count("opens at nine") == 200


def test_a_model_that_needs_no_mark_gets_none(ask, server):
    ask("openai:gpt-4o", "word " * 2000, rounds=1)
    assert "cache" not in json.dumps(server.requests[0].body)


def test_a_refusal_is_not_held_against_another_kind_of_request_nor_hides_a_mistake(ask, server):
    def respond(seen):
        is_idle = "parallel_tool_calls" in seen.body and "tools" not in seen.body
        return (
            refusal("parallel_tool_calls needs tools, or temperature is too high")
            if is_idle or "temperature" in seen.body
            else "Fine."
        )

    server.respond = respond
    for tools in (None, TOOLS):
        ask("openai:test", tools=tools, param={"parallel_tool_calls": False})
    assert server.requests[-1].body["parallel_tool_calls"] is False
    with pytest.raises(redraft.ModelError):
        ask("openai:test", temperature=5)


def test_what_is_set_for_chat_holds_when_tools_go_to_responses(ask, server):
    server.script("Hi. END More.")
    run = ask("openai:gpt-5.6", tools=TOOLS, param={"stop": ["END"], "max_completion_tokens": 900})
    assert run.text == "Hi." and server.requests[0].body["max_output_tokens"] == 900


def test_a_profile_can_send_tools_to_responses(ask, server):
    server.script(CALL)
    facts = {"tools_need_responses": True, "thinks_unasked": True}
    assert ask("openai:test", tools=TOOLS, model_profile=facts).tool_calls
    assert [seen.path for seen in server.requests] == ["/v1/responses"]


def test_a_stop_sequence_makes_no_answer_of_a_refusal(ask, server):
    server.script(Say("", refused=True))
    with pytest.raises(redraft.ModelError, match="declined"):
        ask("openai-responses:test", param={"stop": "."})

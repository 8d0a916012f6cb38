"""Unchanged programs on real clients, with their default settings, through `serve`."""

import json
import os

import anthropic
import httpx
import openai
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import serving
from support.server import STALL, ModelServer, Raw, Say

pytestmark = pytest.mark.slow

KEY = "sesame"
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
ASK = [{"role": "user", "content": "Weather?"}]
REQUESTS = {
    "chat/completions": {"messages": ASK},
    "responses": {"input": "Weather?"},
    "messages": {"messages": ASK, "max_tokens": 99},
}


class Forecast(pydantic.BaseModel):
    degrees: int


def weather(city: str) -> str:
    """The weather in a city."""
    return f"minus 9 in {city}"


def agent_model(seen):
    """Calls `weather`, and then answers in the form that was asked for."""
    names = [tool["function"]["name"] for tool in seen.body.get("tools", ())]
    if "weather" in names and "minus 9 in Oslo" not in seen.text:
        return Say("", tool=("weather", {"city": "Oslo"}), thought="I should look.")
    if typed := [name for name in names if name != "weather"]:
        return Say("", tool=(typed[0], {"degrees": -9}))
    if "response_format" in seen.body:
        return '{"degrees": -9}' if "$.degrees" in seen.text else '{"degrees": "cold"}'
    return "It is cold." if "limit is 3" in seen.text else "It is very, very cold."


@pytest.fixture(scope="module")
def running():
    upstream = ModelServer()
    flags = ["--require", "max-words=3", "--no-store", "--api-key", KEY, *upstream.flags]
    with serving("serve", *flags, env={**os.environ, "REDRAFT_MAX_CALL_ATTEMPTS": "1"}) as (_, url):
        yield upstream, url
    upstream.stop()


@pytest.fixture
def upstream(running, monkeypatch):
    server, url = running
    server.requests.clear()
    server.respond = agent_model
    for provider, address in (("OPENAI", url), ("ANTHROPIC", url.removesuffix("/v1"))):
        monkeypatch.setenv(f"{provider}_BASE_URL", address)
        monkeypatch.setenv(f"{provider}_API_KEY", KEY)
    return server


def post(route, url=None, key=KEY, **fields):
    address = f"{url or os.environ['OPENAI_BASE_URL']}/{route}"
    body = {**REQUESTS.get(route, {}), **fields}
    return httpx.post(address, json=body, headers={"x-api-key": key}, timeout=30)


@pytest.mark.parametrize("streamed", [False, True])
def test_the_openai_sdk_over_responses(upstream, streamed):
    responses = openai.OpenAI().responses

    def ask(**request):
        if not streamed:
            return responses.parse(model="m", **request)
        with responses.stream(model="m", **request) as stream:
            return stream.get_final_response()

    tools = [{"type": "function", "name": "weather", "parameters": CITY}]
    [call] = ask(input=ASK, tools=tools, instructions="Be brief.").output
    result = {
        "type": "function_call_output",
        "call_id": call.call_id,
        "output": weather(**json.loads(call.arguments)),
    }
    reply = ask(input=[*ASK, call, result], tools=tools)
    assert (reply.output_text, reply.redraft["status"], reply.usage.total_tokens) == (
        "It is cold.",
        "passed",
        20,  # the last draft's input, and the output of both drafts
    )
    assert upstream.requests[1].body["messages"][2]["reasoning_content"] == "I should look."
    assert ask(input="Weather?", text_format=Forecast).output_parsed == Forecast(degrees=-9)


@pytest.mark.parametrize("streamed", [False, True])
def test_the_anthropic_sdk(upstream, streamed):
    messages = anthropic.Anthropic().messages

    def ask(**request):
        if not streamed:
            return messages.parse(model="m", max_tokens=99, **request)
        with messages.stream(model="m", max_tokens=99, **request) as stream:
            return stream.get_final_message()

    tools = [{"name": "weather", "input_schema": CITY}]
    first = ask(messages=ASK, tools=tools, system="Be brief.")
    [call] = first.content
    result = {"type": "tool_result", "tool_use_id": call.id, "content": weather(**call.input)}
    reply = ask(
        messages=[
            *ASK,
            {"role": "assistant", "content": first.content},
            {"role": "user", "content": [result]},
        ],
        tools=tools,
    )
    assert (first.stop_reason, reply.stop_reason, reply.content[0].text) == (
        "tool_use",
        "end_turn",
        "It is cold.",
    )
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (10, 10)
    assert ask(messages=ASK, output_format=Forecast).parsed_output == Forecast(degrees=-9)


@pytest.mark.parametrize(
    "model", ["openai:gpt-5", "openai-chat:gpt-5", "anthropic:claude-sonnet-4-5"]
)
def test_pydantic_ai(upstream, model, monkeypatch):
    monkeypatch.setenv("PYDANTIC_AI_NO_VERSION_CHECK", "1")
    from pydantic_ai import Agent

    assert Agent(model, tools=[weather]).run_sync("Weather?").output == "It is cold."
    assert Agent(model, tools=[weather]).run_stream_sync("Weather?").get_output() == "It is cold."
    assert (
        Agent(model, tools=[weather], output_type=Forecast).run_sync("Weather?").output.degrees
        == -9
    )


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_langchain(upstream, api):
    from langchain_anthropic import ChatAnthropic
    from langchain_openai import ChatOpenAI

    chat = (
        ChatAnthropic(model="claude-sonnet-4-5")
        if api == "messages"
        else ChatOpenAI(model="gpt-5", use_responses_api=api == "responses")
    )
    first = chat.bind_tools([weather]).invoke(ASK)
    [call] = first.tool_calls
    result = {"role": "tool", "tool_call_id": call["id"], "content": weather(**call["args"])}
    assert (
        "".join(chunk.text for chunk in chat.bind_tools([weather]).stream([*ASK, first, result]))
        == "It is cold."
    )
    assert chat.with_structured_output(Forecast).invoke(ASK) == Forecast(degrees=-9)


@pytest.mark.parametrize(
    ("route", "fields", "named"),
    [
        (
            "responses",
            {"previous_response_id": "resp_1"},
            '"previous_response_id" is not supported',
        ),
        ("responses", {"background": True}, '"background"'),
        ("responses", {"tools": [{"type": "web_search"}]}, '"web_search"'),
        ("responses", {"input": [{"type": "item_reference", "id": "a"}]}, '"item_reference"'),
        ("responses", {"max_output_tokens": 0}, '"max_output_tokens" must be'),
        ("responses", {"reasoning": {"effort": "huge"}}, '"reasoning.effort"'),
        ("messages", {"mcp_servers": [{"name": "a"}]}, '"mcp_servers"'),
        ("messages", {"tools": [{"type": "bash_20250124", "name": "bash"}]}, '"bash_20250124"'),
        ("messages", {"redraft": {"rounds": -1}}, '"redraft.rounds" must be'),
        ("chat/completions", {"max_tokens": "many"}, '"max_tokens" must be'),
        ("chat/completions", {"modalities": ["audio"]}, '"modalities"'),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_the_requests_own_name(
    upstream, route, fields, named
):
    reply = post(route, **fields)
    error = reply.json()["error"]
    assert (reply.status_code, error["type"], upstream.requests) == (
        400,
        "invalid_request_error",
        [],
    )
    assert named in error["message"] and "--" not in error["message"]


def test_errors_have_each_protocols_shape(upstream):
    assert post("messages", key="wrong").json()["error"]["type"] == "authentication_error"
    assert post("messages/count_tokens", messages=[]).json()["type"] == "error"
    upstream.script(Raw(429, {}))
    with pytest.raises(anthropic.RateLimitError, match="rate_limit_error"):
        anthropic.Anthropic(max_retries=0).messages.create(model="m", **REQUESTS["messages"])
    upstream.script(STALL)
    late = {"model": "m", "stream": True, "extra_body": {"redraft": {"deadline": 2.2}}}
    with pytest.raises(anthropic.APIError, match="deadline"):
        list(anthropic.Anthropic().messages.create(**REQUESTS["messages"], **late))
    with pytest.raises(openai.APIError, match="deadline"):
        list(openai.OpenAI().responses.create(**REQUESTS["responses"], **late))


def test_a_cut_answer_is_marked_in_each_protocol(upstream):
    upstream.script(Say("It is", cut_off=True))
    assert post("responses").json()["incomplete_details"] == {"reason": "max_output_tokens"}
    assert post("messages").json()["stop_reason"] == "max_tokens"


WORDS = [
    "role",
    "content",
    "type",
    "text",
    "name",
    "id",
    "input",
    "call_id",
    "output",
    "source",
    "format",
    "schema",
    "arguments",
    "tool_calls",
    "function",
]
TYPES = [
    "user",
    "assistant",
    "text",
    "tool_use",
    "tool_result",
    "function",
    "function_call",
    "image",
    "json_schema",
    "tool",
    "input_file",
]
anything = st.recursive(
    st.none() | st.integers(-1, 2) | st.sampled_from(TYPES),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=4)
    ),
)


@pytest.mark.parametrize(
    ("route", "names"),
    [
        ("responses", ["input", "instructions", "tools", "tool_choice", "text", "reasoning"]),
        ("messages", ["messages", "system", "tools", "tool_choice", "output_config", "thinking"]),
    ],
)
@given(data=st.data())
def test_no_request_gets_an_internal_error(upstream, route, names, data):
    upstream.script("Cold.")
    assert post(
        route, **data.draw(st.dictionaries(st.sampled_from(names), anything, max_size=2))
    ).status_code in (200, 400)


def through(server, provider, model="test"):
    return serving(
        "serve",
        "--model",
        f"{provider}:{model}",
        "--base-url",
        server.options_for(provider)["base_url"],
        "--require",
        "min-words=1",
        "--no-store",
    )


@pytest.mark.parametrize("provider", ["anthropic", "gemini", "mistral", "ollama"])
def test_fields_that_only_openai_has_go_no_further(server, provider):
    extra = {
        "user": "u",
        "store": False,
        "metadata": {"a": "b"},
        "logit_bias": {"1": 1},
        "verbosity": "low",
        "service_tier": "flex",
        "modalities": ["text"],
    }
    with through(server, provider) as (_, url):
        assert post("chat/completions", url, top_p=0.375, **extra).status_code == 200
    [seen] = server.requests
    assert not extra.keys() & seen.body.keys() and "0.375" in json.dumps(seen.body)


@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        (
            "gemini",
            {
                "candidates": [
                    {
                        "finishReason": "STOP",
                        "content": {
                            "parts": [
                                {
                                    "functionCall": {"name": "weather", "args": {"city": "Oslo"}},
                                    "thoughtSignature": "c2lnbmVk",
                                },
                                {"functionCall": {"name": "weather", "args": {"city": "Rome"}}},
                            ]
                        },
                    }
                ]
            },
        ),
        (
            "anthropic",
            {
                "stop_reason": "tool_use",
                "content": [
                    {"type": "thinking", "thinking": "Hm.", "signature": "c2lnbmVk"},
                    *(
                        {"type": "tool_use", "id": city, "name": "weather", "input": {"city": city}}
                        for city in ("Oslo", "Rome")
                    ),
                ],
            },
        ),
    ],
)
def test_signatures_survive_a_client_that_drops_them_and_results_go_back_together(
    server, provider, reply
):
    server.script(Raw(200, reply), "Cold.")
    tools = [{"name": "weather", "input_schema": CITY}]
    with through(server, provider) as (_, url):
        calls = post("messages", url, tools=tools).json()["content"]
        results = [
            {"type": "tool_result", "tool_use_id": call["id"], "content": "9"} for call in calls
        ]
        chat = [*ASK, {"role": "assistant", "content": calls}, {"role": "user", "content": results}]
        assert post("messages", url, messages=chat, tools=tools).status_code == 200
    body = server.requests[1].body
    _, called, answered = body.get("contents") or body["messages"]
    assert (
        "c2lnbmVk" in json.dumps(called) and len(answered.get("parts") or answered["content"]) == 2
    )

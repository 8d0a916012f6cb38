import http.client
import json
import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft

from support import cli, lacking, serving, wait_until
from support.server import STALL, ModelServer, Raw, Say

ASK = [{"role": "user", "content": "Go."}]
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}]
PIXELS = "iVBORw0KGgo="
PICTURE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXELS}"}}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    upstream = ModelServer()
    store = tmp_path_factory.mktemp("proxy") / "runs.db"
    flags = ["--require", "max-words=2", "--store", store, "--concurrency", 2, *upstream.flags]
    environment = {
        **os.environ,
        "REDRAFT_MAX_CALL_ATTEMPTS": "1",
        "OPENAI_API_KEY": "upstream-secret",
    }
    with serving("serve", *flags, env=environment) as (_, url):
        yield upstream, url, store
    upstream.stop()


@pytest.fixture
def upstream(running):
    running[0].requests.clear()
    running[0].script("far too long", "just right")
    return running[0]


@pytest.fixture
def url(running):
    return running[1]


def client(url):
    return openai.OpenAI(base_url=url, api_key="client-key", max_retries=0)


def post(url, headers=None, **fields):
    return httpx.post(
        f"{url}/chat/completions", json={"messages": ASK, **fields}, headers=headers, timeout=30
    )


def test_the_reply_is_the_best_draft_and_usage_covers_every_call(upstream, url, running):
    raw = client(url).chat.completions.with_raw_response.create(model="any", messages=ASK)
    reply = raw.parse()
    assert (reply.choices[0].message.content, reply.usage.total_tokens) == ("just right", 30)
    assert [raw.headers[f"x-redraft-{name}"] for name in ("status", "rounds", "id")] == [
        "passed",
        "1",
        reply.redraft["id"],
    ]
    assert upstream.requests[0].headers["authorization"] == "Bearer upstream-secret"
    assert [model.id for model in client(url).models.list()] == ["redraft"]

    upstream.script("far too long", "just right")
    run = redraft.refine("Go.", require="max-words=2", **upstream.options)
    stored = json.loads(cli("show", reply.redraft["id"], "--json", "--store", running[2]).stdout)
    assert stored["drafts"] == run.to_dict()["drafts"]
    assert [seen.body for seen in upstream.requests[:2]] == [
        seen.body for seen in upstream.requests[2:]
    ]


def test_a_stream_gives_the_same(upstream, url):
    with client(url).chat.completions.stream(
        model="any", messages=ASK, stream_options={"include_usage": True}
    ) as stream:
        reply = stream.get_final_completion()
    assert (reply.choices[0].message.content, reply.usage.total_tokens) == ("just right", 30)


def test_langchain_works_unchanged(upstream, url):
    from langchain_openai import ChatOpenAI

    chat = ChatOpenAI(base_url=url, api_key="any", model="any")
    assert (
        chat.invoke("Go.").content
        == "".join(chunk.content for chunk in chat.stream("Go."))
        == "just right"
    )


def test_the_node_client_works_unchanged(upstream, url):
    if (
        not shutil.which("npm")
        or subprocess.run(["npm", "install", "--silent", "--prefix", ".", "openai@6"]).returncode
    ):
        lacking("Node.js, and the openai package from npm")
    Path("ask.mjs").write_text("""
        import OpenAI from "openai";
        const chat = new OpenAI({ baseURL: process.argv[2], apiKey: "any" }).chat.completions;
        const request = { model: "any", messages: [{ role: "user", content: "Go." }] };
        console.log((await chat.create(request)).choices[0].message.content);
        console.log(await chat.stream(request).finalContent());
    """)
    assert subprocess.check_output(["node", "ask.mjs", url], text=True) == "just right\n" * 2


def test_history_images_and_sampling_reach_the_model(upstream, url):
    history = [
        {"role": "system", "content": "Be kind."},
        *ASK,
        {"role": "assistant", "content": "Where?"},
    ]
    parts = [{"type": "text", "text": "Here."}, PICTURE]
    sampling = {"temperature": 0.3, "top_p": 0.9, "stop": ["END"], "seed": 5, "max_tokens": 50}
    post(url, messages=[*history, {"role": "user", "content": parts}], **sampling)
    assert len(upstream.requests) == 2
    for seen in upstream.requests:
        assert (
            seen.body["messages"][:3] == history
            and seen.body["messages"][3]["content"][:2] == parts
        )
        assert sampling.items() <= seen.body.items()


@pytest.mark.parametrize(
    "provider", ["openai", "openai-responses", "anthropic", "gemini", "mistral", "ollama"]
)
def test_tools_and_images_go_there_and_back_through_any_provider(server, provider):
    options = server.options_for(provider)
    flags = [
        "--model",
        options["model"],
        "--base-url",
        options["base_url"],
        "--require",
        "max-words=5",
    ]
    server.script(*[Say("I will look it up.", tool=("weather", {"city": "Oslo"}))] * 2, "Cold.")
    chat = [{"role": "user", "content": [{"type": "text", "text": "Weather?"}, PICTURE]}]
    with serving("serve", *flags) as (_, url):
        completions, request = (
            client(url).chat.completions,
            {"model": "m", "tools": TOOLS, "tool_choice": "auto"},
        )
        with completions.stream(messages=chat, **request) as stream:
            streamed = stream.get_final_completion().choices[0]
        whole = completions.create(messages=chat, **request).choices[0]
        [call] = whole.message.tool_calls
        chat += [
            whole.message.to_dict(),
            {"role": "tool", "tool_call_id": call.id, "content": "minus 9"},
        ]
        assert completions.create(messages=chat, **request).choices[0].message.content == "Cold."
    for choice in (streamed, whole):
        function = choice.message.tool_calls[0].function
        assert (choice.finish_reason, choice.message.content) == (
            "tool_calls",
            "I will look it up.",
        )
        assert (function.name, json.loads(function.arguments)) == ("weather", {"city": "Oslo"})
    assert len(server.requests) == 3 and "weather" in str(server.requests[0].body["tools"])
    assert all(part in str(server.requests[2].body) for part in (PIXELS, "Oslo", "minus 9"))


def test_response_format_becomes_a_check(upstream, url):
    upstream.script('{"n":"1"}', '```json\n{"n":1}\n```')
    wanted = {
        "type": "json_schema",
        "json_schema": {"name": "n", "schema": {"properties": {"n": {"type": "integer"}}}},
    }
    assert post(url, response_format=wanted).json()["choices"][0]["message"]["content"] == '{"n":1}'
    assert (
        "$.n" in upstream.requests[1].text
        and upstream.requests[0].body["response_format"] == wanted
    )


def test_a_request_may_add_rules_and_lower_a_limit_but_not_raise_one(upstream, url):
    upstream.respond = lambda seen: f"try {len(upstream.requests)}"
    added = {"require": ["contains=x"], "criterion": "is kind"}
    assert [
        post(url, redraft={**added, "rounds": n}).json()["redraft"]["rounds"] for n in (1, 99)
    ] == [1, 3]
    assert "is kind" in upstream.requests[0].text
    assert post(url).json()["redraft"]["status"] == "passed"
    assert post(url, redraft={"budget_tokens": 1}).status_code == 400


@pytest.mark.parametrize(
    "fields",
    [
        *({"redraft": {name: "x"}} for name in ("check", "critics", "task", "model", "base_url")),
        {"redraft": {"require": [f" json-schema={__file__}"]}},
        {
            "response_format": {
                "type": "json_schema",
                "json_schema": {"schema": {"$ref": "file:///schema.json"}},
            }
        },
        {"api_base": "http://127.0.0.1:1"},
        {"n": 2},
        {"messages": []},
    ],
)
def test_a_request_can_add_no_command_file_model_or_url(upstream, url, fields):
    reply = post(url, **fields)
    assert (reply.status_code, reply.json()["error"]["type"], upstream.requests) == (
        400,
        "invalid_request_error",
        [],
    )


anything = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 9)
    | st.sampled_from(["", "user", "text", "json", 0.5]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["role", "content", "type", "text", "require", "rounds", "deadline"]),
            inner,
            max_size=3,
        )
    ),
)


@given(
    st.sampled_from(
        ["messages", "model", "redraft", "response_format", "stream_options", "max_tokens", "seed"]
    ),
    anything,
)
def test_no_request_gets_an_internal_error(upstream, url, name, value):
    assert post(url, **{name: value}).status_code in (200, 400, 504)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("fault", "error", "code"),
    [
        (
            Raw(401, {"error": {"message": "bad upstream-secret"}}),
            openai.AuthenticationError,
            "invalid_api_key",
        ),
        (Raw(429, {}, {"Retry-After": "7"}), openai.RateLimitError, "rate_limit_exceeded"),
        (
            Raw(400, {"error": {"message": "maximum context length"}}),
            openai.BadRequestError,
            "context_length_exceeded",
        ),
        (Raw(503, "<html>"), openai.InternalServerError, None),
    ],
)
def test_upstream_errors_keep_their_meaning(upstream, url, stream, fault, error, code):
    upstream.script(fault)
    with pytest.raises(error) as caught:
        client(url).chat.completions.create(model="m", messages=ASK, stream=stream)
    assert (caught.value.status_code, caught.value.code) == (fault.status, code)
    assert caught.value.response.headers.get("retry-after") == fault.headers.get("Retry-After")
    assert "upstream-secret" not in str(caught.value)


def test_at_the_deadline_a_failed_draft_is_withheld_on_a_stream_that_was_kept_alive(upstream, url):
    upstream.script("far too long", STALL)
    text = post(url, stream=True, redraft={"deadline": 2.5}).text
    assert text.startswith(": refining\n\n") and text.endswith("data: [DONE]\n\n")
    assert "far too long" not in text and '"stop_reason": "deadline"' in text


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_hangs_up_stops_the_spending(upstream, url, stream):
    gone = threading.Event()
    upstream.respond = lambda seen: gone.wait(30) and "far too long"
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request(
        "POST", "/v1/chat/completions", json.dumps({"messages": ASK, "stream": stream})
    )
    wait_until(lambda: upstream.requests)
    connection.close()
    wait_until(lambda: httpx.get(f"{url}/health").json()["active"] == 0, 20)
    gone.set()
    assert len(upstream.requests) == 1


def test_past_its_limits_it_answers_at_once(upstream, url):
    release = threading.Event()
    upstream.respond = lambda seen: release.wait(30) and "fine"
    with ThreadPoolExecutor(2) as pool:
        held = [pool.submit(post, url) for _ in range(2)]
        wait_until(lambda: len(upstream.requests) == 2)
        assert post(url).status_code == 429
        release.set()
    assert [each.result().status_code for each in held] == [200, 200]
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request("POST", "/v1/chat/completions", headers={"content-length": str(21 * 2**20)})
    assert connection.getresponse().status == 413
    connection.close()
    assert httpx.post(f"{url}/chat/completions", content=b"[" * 100_000).status_code == 400


def test_a_web_page_cannot_use_a_proxy_that_has_no_key(upstream, url):
    for headers in ({"origin": "http://site.example"}, {"host": "site.example"}):
        assert post(url, headers).status_code == 403


def test_recipes_have_their_own_names_a_key_guards_them_and_sigterm_drains(server):
    Path("shout.toml").write_text(
        'version = 1\n[inputs.line]\n[prompts]\ndraft = "Shout: {{ line }}"'
    )
    release, key = threading.Event(), {"authorization": "Bearer sesame"}
    server.respond = lambda seen: release.wait(30) and "GO"
    flags = [
        "--recipe",
        "shout.toml",
        "--recipe",
        "short=summary",
        "--api-key",
        "sesame",
        *server.flags,
    ]
    with serving("serve", *flags) as (process, url), ThreadPoolExecutor(1) as pool:
        assert [m["id"] for m in httpx.get(f"{url}/models", headers=key).json()["data"]] == [
            "shout",
            "short",
        ]
        assert (
            post(url, model="shout").status_code,
            post(url, key, model="other").status_code,
        ) == (401, 404)
        under_way = pool.submit(post, url, key, model="shout")
        wait_until(lambda: server.requests)
        process.terminate()
        assert not release.wait(0.5) and process.poll() is None
        release.set()
        assert under_way.result().json()["choices"][0]["message"]["content"] == "GO"
        assert (process.wait(), server.requests[0].text) == (0, "Shout: Go.")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--host", "0.0.0.0"], "REDRAFT_API_KEY"),
        (["--critic", "human"], "human critic"),
        (["--task", "sentiment"], '"target" is missing'),
    ],
)
def test_what_cannot_be_served_is_refused_at_the_start(server, flags, said):
    done = cli("serve", "--port", 0, *flags, *server.flags)
    assert done.returncode == 2 and said in done.stderr

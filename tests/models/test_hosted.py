"""What today's hosted models offer and refuse, through their real SDKs on loopback."""

import json
from pathlib import Path

import pydantic
import pytest

import redraft
from redraft.models import weights

from support.server import Raw, Say

pytestmark = pytest.mark.usefixtures("quick_retries")

PROVIDERS = ("openai", "openai-responses", "anthropic", "gemini", "mistral", "ollama")
PDF = {
    "type": "file",
    "file": {"file_data": "data:application/pdf;base64,JVBERi0x", "filename": "a.pdf"},
}


class Price(pydantic.BaseModel):
    amount: int = pydantic.Field(ge=1)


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


def completion(reason, content="Fine words."):
    choice = {"message": {"content": content}, "finish_reason": reason}
    return Raw(200, {"choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 3}})


def test_a_model_that_thinks_has_room_in_every_role(ask, server):
    server.script("Yes.")
    for model, options, caps in [
        ("claude-opus-5", {}, [32_000, 32_000]),
        ("claude-sonnet-4-5", {"reasoning_effort": "high"}, [32_000, 32_000]),
        ("claude-sonnet-4-5", {"max_output_tokens": 50}, [50, 4096]),
        ("claude-sonnet-4-5", {"max_output_tokens": 20_000}, [20_000, 20_000]),
        ("claude-haiku-4-5", {"max_output_tokens": 90_000}, [64_000, 64_000]),
    ]:
        server.requests.clear()
        ask(f"anthropic:{model}", criterion="is apt", **options)
        assert [seen.body["max_tokens"] for seen in server.requests] == caps


@pytest.mark.parametrize("cut_off", [True, False])
@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_reply_that_is_all_reasoning_says_so(ask, server, provider, cut_off):
    server.script(Say("", cut_off=cut_off, thought="hm"))
    assert "all reasoning" in ask(f"{provider}:test").findings[0].message
    judged = ask(f"{provider}:test", draft="Hello.", criterion="is apt")
    assert judged.status == "unverified" and "all reasoning" in judged.findings[0].message
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("message", "cap"),
    [
        ("max_tokens is too large: 4096. This model supports at most 2048 completion tokens", 2048),
        ("max_tokens: 4096 > 1000, which is the maximum allowed number of output tokens", 1000),
        ("`max_tokens` must be less than or equal to `512`", 512),
        ("Invalid max_tokens value, the valid range of max_tokens is [1, 800]", 800),
        (
            "it has a maxOutputTokens value of 4096 but the supported range is from 1 (inclusive) to 901 (exclusive)",
            900,
        ),
        (
            "This model's maximum context length is 2048 tokens. However, you requested 4144 tokens (48 in the messages, 4096 in the completion).",
            2000,
        ),
        (
            "'max_tokens' or 'max_completion_tokens' is too large: 4096. This model's maximum context length is 4096 tokens and your request has 96 input tokens (4096 > 4096 - 96).",
            4000,
        ),
        ("input length and `max_tokens` exceed context limit: 198000 + 4096 > 200000", 2000),
    ],
)
def test_the_cap_is_lowered_once_to_a_limit_that_the_server_names(ask, server, message, cap):
    server.script(refusal(message), "Fine.")
    assert ask("openai:test", budget_tokens=9000).passed
    assert [seen.body["max_tokens"] for seen in server.requests] == [4096, cap]
    server.script(refusal(message))
    with pytest.raises(redraft.ModelError):
        ask("openai:other", budget_tokens=9000)
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        *(
            ("openai", completion(reason))
            for reason in ("abort", "insufficient_system_resource", "error", "brand_new")
        ),
        ("mistral", completion("error")),
        *(
            (
                "anthropic",
                Raw(200, {"content": [{"type": "text", "text": "Fine."}], "stop_reason": reason}),
            )
            for reason in ("pause_turn", "schema_enforcement_failed", "brand_new")
        ),
        *(
            (
                "gemini",
                Raw(
                    200,
                    {
                        "candidates": [
                            {"content": {"parts": [{"text": "Fine."}]}, "finishReason": reason}
                        ]
                    },
                ),
            )
            for reason in ("MALFORMED_RESPONSE", "OTHER", "RECITATION")
        ),
        *(
            (
                "openai-responses",
                Raw(
                    200,
                    {
                        "status": status,
                        "output": [
                            {
                                "type": "message",
                                "content": [{"type": "output_text", "text": "Fine."}],
                            }
                        ],
                    },
                ),
            )
            for status in ("failed", "cancelled", "incomplete", "in_progress")
        ),
        (
            "ollama",
            Raw(
                200,
                {
                    "message": {"role": "assistant", "content": "Fine."},
                    "done": True,
                    "done_reason": "unload",
                },
            ),
        ),
    ],
)
def test_no_reply_that_ended_badly_can_pass(ask, server, provider, reply):
    server.script(reply)
    try:
        run = ask(f"{provider}:test")
    except redraft.ModelError as error:
        run = error.run
    assert run.status in ("failed", "error")


@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        ("openai", completion(None)),
        ("openai", completion("eos")),
        (
            "openai",
            Raw(
                200,
                'data: {"choices":[{"delta":{"content":"Fine."}}]}\n\ndata: [DONE]\n\n',
                {"content-type": "text/event-stream"},
            ),
        ),
        (
            "anthropic",
            Raw(200, {"content": [{"type": "text", "text": "Fine."}], "stop_reason": None}),
        ),
        ("gemini", Raw(200, {"candidates": [{"content": {"parts": [{"text": "Fine."}]}}]})),
    ],
)
def test_an_absent_reason_is_a_whole_answer(ask, server, provider, reply):
    server.script(reply)
    assert ask(f"{provider}:test").passed


def test_a_stream_that_breaks_off_is_none_and_a_retried_bad_ending_is_paid_for(ask, server):
    broken = Raw(
        200,
        'data: {"choices":[{"delta":{"content":"Half"}}]}\n\n',
        {"content-type": "text/event-stream"},
    )
    server.script(broken, completion("abort"), completion("stop"))
    run = ask("openai:test")
    assert (run.text, run.usage.tokens) == ("Fine words.", 20)


def test_a_flagged_input_is_one_rows_error(server):
    flagged = refusal(
        "Your input was flagged", 403, metadata={"flagged_input": "my API key, per day"}
    )
    server.respond = lambda seen: flagged if "rude" in seen.text else "Fine."
    refiner = redraft.Refiner(require="min-words=1", concurrency=1, **server.options)
    assert [run.status for run in refiner.map(["rude"] * 30 + ["kind"])] == ["error"] * 30 + [
        "passed"
    ]
    server.script(refusal("This API key lacks access", 403))
    assert refiner.map(["one", "two"])[1].status == "skipped"


@pytest.mark.parametrize(
    ("model", "is_sent"),
    [
        ("anthropic:claude-opus-4-7", False),
        ("anthropic:claude-sonnet-5", False),
        ("anthropic:claude-haiku-4-5", True),
        ("openai:gpt-5.2", False),
        ("openai:gpt-4o", True),
    ],
)
def test_the_profile_decides_on_a_temperature(ask, server, model, is_sent):
    ask(model, temperature=0.5, strategy="vote", rounds=1)
    assert ["temperature" in seen.body for seen in server.requests] == [is_sent] * 2


def test_a_tools_result_stays_last(ask, server):
    call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    chat = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "7"},
    ]
    ask("openai:test", chat, require="max-words=9")
    system, *rest = server.requests[0].body["messages"]
    assert rest == chat and system["role"] == "system" and "9 words" in system["content"]


def test_a_rate_limit_is_waited_out_past_the_usual_attempts(ask, server, monkeypatch):
    monkeypatch.setattr("redraft.models.client._RATE_LIMIT_SECONDS", 60)
    server.script(*[refusal("Slow down", 429)] * 8, "Fine.")
    assert ask("openai:test").passed
    server.script(refusal("Slow down", 429))
    assert (
        ask("openai:test", draft="Hi.", require="min-words=2", rounds=1, deadline=0.5).stop_reason
        == "deadline"
    )


def test_cached_input_has_its_own_prices(ask, server):
    def cost(**counts):
        usage = {"input_tokens": 0, "output_tokens": 0, **counts}
        server.script(
            Raw(
                200,
                {
                    "content": [{"type": "text", "text": "Fine."}],
                    "stop_reason": "end_turn",
                    "usage": usage,
                },
            )
        )
        return ask("anthropic:claude-haiku-4-5").usage.cost_usd

    full = cost(input_tokens=1000)
    assert cost(cache_read_input_tokens=1000) == pytest.approx(full / 10)
    assert cost(cache_creation_input_tokens=1000) == pytest.approx(full * 1.25)


def up_to_mark(body):
    blocks = [block for turn in body["messages"] for block in turn["content"]]
    [end] = [index for index, block in enumerate(blocks) if "cache_control" in block]
    return blocks[: end + 1]


def test_what_later_requests_repeat_is_marked_for_anthropics_cache(ask, server):
    server.script("One.", "No. Too short.", "One and two.", "Yes.")
    assert ask("anthropic:test", "Sum up: " + "word " * 2000, criterion="is full", rounds=1).passed
    draft, judging, revision, judging_again = (up_to_mark(seen.body) for seen in server.requests)
    assert draft == revision and judging == judging_again
    assert all("word " * 2000 in str(each) for each in (draft, judging))
    ask("anthropic:test", rounds=1)
    assert "cache_control" not in str(server.requests[-1].body)


@pytest.mark.parametrize(
    ("provider", "field"),
    list(
        zip(
            PROVIDERS,
            (
                "response_format",
                "text",
                "output_config",
                "generationConfig",
                "response_format",
                "format",
            ),
            strict=True,
        )
    ),
)
def test_a_schema_is_sent_natively_until_the_server_refuses_it(server, provider, field):
    def is_native(seen):
        return "amount" in json.dumps(seen.body.get(field))

    server.respond = lambda seen: refusal("Unknown field") if is_native(seen) else '{"amount": 3}'
    refiner = redraft.Refiner(output=Price, **server.options_for(provider))
    assert [refiner.run("Go.").value.amount for _ in range(2)] == [3, 3]
    assert list(map(is_native, server.requests)) == [True, False, False]
    assert "amount" in server.requests[1].text


def test_anthropic_gets_no_bound_and_no_schema_that_it_would_close(ask, server):
    ask("anthropic:test", output=Price)
    ask("anthropic:test", output=dict[str, int])
    closed, free = (seen.body.get("output_config") for seen in server.requests)
    assert "minimum" not in closed["format"]["schema"]["properties"]["amount"] and free is None


@pytest.mark.parametrize(
    ("model", "effort", "sent"),
    [
        ("openai:gpt-5", "max", '"reasoning_effort": "high"'),
        ("openai:gpt-4o", "high", None),
        ("openai-responses:gpt-5.2", "none", '"reasoning": {"effort": "none"}'),
        (
            "anthropic:claude-opus-4-8",
            "minimal",
            '"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}',
        ),
        ("anthropic:claude-opus-4-6", "xhigh", '"effort": "max"'),
        (
            "anthropic:claude-sonnet-4-5",
            "low",
            '"thinking": {"type": "enabled", "budget_tokens": 2048}',
        ),
        ("gemini:gemini-3-flash", "medium", '"MEDIUM"'),
        ("gemini:gemini-2.5-flash", "none", 'udget": 0'),
        ("mistral:test", "high", '"reasoning_effort": "high"'),
        ("ollama:qwen3", "none", '"think": false'),
        ("ollama:gpt-oss:20b", "xhigh", '"think": "high"'),
    ],
)
def test_the_reasoning_effort_is_put_in_each_providers_terms(ask, server, model, effort, sent):
    ask(model, reasoning_effort=effort)
    body = json.dumps(server.requests[0].body)
    assert sent in body if sent else "effort" not in body


def test_an_unknown_effort_is_refused():
    with pytest.raises(redraft.InputError, match='Did you mean "high"'):
        redraft.Refiner(reasoning_effort="hihg")


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        ("m-Q4_0_4_4.gguf mmproj-m-Q4_0.gguf imatrix.gguf", None),
        ("m-IQ4_XS.gguf m-Q4_K_M.gguf", "m-Q4_K_M.gguf"),
        ("m-Q4_K_M.gguf m-Q4_0.gguf", "m-Q4_0.gguf"),
        ("MTP/m-Q4_0.gguf mtp-m-Q4_0.gguf eagle3-m-Q4_0.gguf m-Q4_K_M.gguf", "m-Q4_K_M.gguf"),
        (
            "m-q2_k.gguf m-q4_0-00002-of-00002.gguf m-q4_0-00001-of-00002.gguf",
            "m-q4_0-00001-of-00002.gguf",
        ),
    ],
)
def test_the_gguf_picker_takes_the_model_itself_at_four_bits(names, chosen):
    assert weights._best_gguf(names.split()) == chosen


def test_ollamas_context_fits_the_request_up_to_the_models_own(ask, server):
    facts = {"model_info": {"general.architecture": "a", "a.context_length": 40_000}}
    server.respond = lambda seen: Raw(200, facts) if seen.path == "/api/show" else "Fine."
    for words in (1, 6000, 21_000):
        ask("ollama:test", "word " * words)
    assert [
        seen.body["options"]["num_ctx"] for seen in server.requests if "options" in seen.body
    ] == [8192, 32_768, 40_000]


def test_geminis_latest_names_use_the_beta_route(ask, server):
    ask("gemini:gemini-flash-latest")
    assert server.requests[0].path.startswith("/v1beta/")


@pytest.mark.parametrize("provider", PROVIDERS[:-1])
def test_a_pdf_reaches_the_model(ask, server, provider):
    assert ask(
        f"{provider}:test", [{"role": "user", "content": [{"type": "text", "text": "Read."}, PDF]}]
    ).passed
    sent = json.dumps(server.requests[0].body)
    assert "JVBERi0x" in sent and "application/pdf" in sent and "image" not in sent


def test_a_store_on_a_network_disk_does_not_use_wal(monkeypatch, tmp_path):
    import psutil

    local = psutil.disk_partitions(all=True)
    remote = local[0]._replace(mountpoint=str(tmp_path / "net"), fstype="nfs4")
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [*local, remote])
    for folder, version in (("net", 1), ("here", 2)):
        assert redraft.refine(draft="Hi.", require="words=1", store=f"{folder}/runs.db").passed
        assert Path(folder, "runs.db").read_bytes()[18] == version  # SQLite's mark of WAL is 2


def test_apparmor_is_named_where_it_stops_the_sandbox(monkeypatch, tmp_path):
    Path("bwrap").write_text("#!/bin/sh\nexit 1")
    Path("bwrap").chmod(0o755)
    Path("restricted").write_text("1\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("REDRAFT_SANDBOX", "bubblewrap")
    monkeypatch.setattr("redraft.sandbox.backends._APPARMOR", tmp_path / "restricted")
    with pytest.raises(redraft.InputError, match="AppArmor stops bubblewrap"):
        redraft.Refiner(task="code")

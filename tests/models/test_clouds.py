"""Azure, and Bedrock and the rest through Pydantic AI: real SDKs against loopback."""

import json

import pytest

import redraft

from support.server import Raw, Say

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quick_retries")]

CLAUDE = "pydantic-ai:bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0"
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}]


def ask(model, prompt="Go.", **options):
    return redraft.refine(
        prompt, **{"require": "min-words=1", "rounds": 0, "model": model, **options}
    )


@pytest.fixture
def azure(server, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{server.root}/")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "secret-of-azure")
    monkeypatch.setenv("OPENAI_API_KEY", "secret-of-openai")


@pytest.mark.parametrize(
    ("version", "tools", "path"),
    [
        ("", None, "/openai/v1/chat/completions"),
        ("2024-10-21", None, "/openai/deployments/gpt-5.6/chat/completions?api-version=2024-10-21"),
        ("2024-10-21", TOOLS, "/openai/v1/responses"),
    ],
)
def test_azure_has_its_own_paths_key_and_prices(azure, server, monkeypatch, version, tools, path):
    monkeypatch.setenv("OPENAI_API_VERSION", version)
    run = ask("azure:gpt-5.6", tools=tools, budget_usd=5)
    [seen] = server.requests
    assert (seen.path, seen.headers["api-key"]) == (path, "secret-of-azure")
    assert "authorization" not in seen.headers and run.usage.cost_usd > 0


def test_azures_key_is_named_hidden_and_kept_from_other_servers(
    azure, server, other_server, monkeypatch
):
    other_server.script("Yes.")
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", "secret-token")
    assert ask("azure:mine", criterion="is apt", critic_base_url=other_server.root).passed
    assert server.requests[0].headers["authorization"] == "Bearer secret-token"
    assert "secret" not in str(other_server.requests[0].headers)
    server.script(Raw(401, {"error": {"message": "bad secret-of-azure"}}))
    with pytest.raises(redraft.ModelError, match=r"AZURE_OPENAI_API_KEY.*\[hidden\]"):
        ask("azure:mine")
    monkeypatch.delenv("AZURE_OPENAI_ENDPOINT")
    with pytest.raises(redraft.InputError, match="AZURE_OPENAI_ENDPOINT"):
        ask("azure:mine")


@pytest.fixture
def bedrock(server, monkeypatch):
    pytest.importorskip("boto3")
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY"):
        monkeypatch.setenv(f"AWS_{name}", "secret-of-aws")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return {"base_url": server.root, "budget_usd": 5}  # with a cap, it does not stream


def converse(*content, reason="end_turn"):
    usage = {"inputTokens": 10, "outputTokens": 5, "totalTokens": 15}
    message = {"role": "assistant", "content": list(content)}
    return Raw(200, {"output": {"message": message}, "stopReason": reason, "usage": usage})


def test_bedrock_is_retried_in_one_place_priced_and_cached(bedrock, server):
    server.script(
        Raw(500, {"message": "down"}),
        converse({"text": "Too many words."}),
        converse({"text": "Fine."}),
    )
    run = ask(CLAUDE, "word " * 2000, require="max-words=1", rounds=1, **bedrock)
    assert (run.text, run.usage.tokens, len(server.requests)) == (
        "Fine.",
        30,
        3,
    ) and run.usage.cost_usd > 0
    assert "cachePoint" in json.dumps(server.requests[-1].body)
    server.script(Raw(500, {"message": "down"}))
    with pytest.raises(redraft.ModelError, match="Gave up after attempt 2"):
        ask(CLAUDE, limits={"call_attempts": 2}, **bedrock)
    assert len(server.requests) == 5


@pytest.mark.parametrize("reason", ["max_tokens", "guardrail_intervened", "brand_new"])
def test_no_reply_of_bedrocks_that_ended_badly_can_pass(bedrock, server, reason):
    server.script(converse({"text": "Fine."}, reason=reason))
    try:
        run = ask(CLAUDE, **bedrock)
    except redraft.ModelError as error:
        run = error.run
    assert run.status in ("failed", "error") and len(server.requests) == 1


def test_a_judge_on_bedrock_gets_its_thinking_back_with_a_tools_result(bedrock, server):
    thought = {"reasoningContent": {"reasoningText": {"text": "hm", "signature": "signed"}}}
    call = {"toolUse": {"toolUseId": "t1", "name": "stock", "input": {}}}
    server.script(
        converse(thought, call, reason="tool_use"), converse({"text": '{"1": {"verdict": "yes"}}'})
    )

    def stock():
        return "seven mugs"

    assert redraft.check(
        "Seven.", criterion="is true", judge_tool=[stock], model=CLAUDE, **bedrock
    ).passed
    assert all(each in json.dumps(server.requests[1].body) for each in ("signed", "seven mugs"))


def test_a_model_object_of_pydantic_ais_is_a_model(server):
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    provider = AnthropicProvider(api_key="k", base_url=server.root)
    server.script(Say("Fine.", thought="hm"))
    run = ask(AnthropicModel("claude-haiku-4-5", provider=provider), max_output_tokens=99)
    assert run.text == "Fine." and run.usage.cost_usd > 0


def test_two_services_behind_pydantic_ai_share_no_key(server, other_server):
    other_server.script("Yes.")
    critic = {"critic_model": "pydantic-ai:openai-chat:test", "critic_base_url": other_server.url}
    access = {"base_url": server.root, "api_key": "secret-of-one"}
    assert ask("pydantic-ai:anthropic:test", criterion="is apt", **access, **critic).passed
    assert "secret" in str(server.requests[0].headers) and "secret" not in str(
        other_server.requests[0].headers
    )


def test_a_name_that_pydantic_ai_does_not_know_is_refused():
    with pytest.raises(redraft.InputError, match="Pydantic AI cannot use nowhere:x"):
        ask("pydantic-ai:nowhere:x")


def test_a_stream_of_bedrocks_that_breaks_off_is_no_reply(bedrock, server):
    server.script(converse({"text": "The answer is"}, reason=""))
    with pytest.raises(redraft.ModelError):
        ask(CLAUDE, **bedrock)


def test_bedrock_caches_a_system_prompt_and_thinks_within_its_cap(bedrock, server, recwarn):
    server.script(converse({"text": "Fine."}))
    ask(
        CLAUDE,
        system_prompt="Rule. " * 900,
        reasoning_effort="high",
        max_output_tokens=4000,
        **bedrock,
    )
    body = server.requests[0].body
    assert "cachePoint" in body["system"][-1]
    # The collector may find an earlier test's socket at any time.
    assert not [warning for warning in recwarn if warning.category is not ResourceWarning]
    assert body["additionalModelRequestFields"]["thinking"]["budget_tokens"] == 2048


def test_bedrock_can_be_a_further_model_on_its_own_server(bedrock, server):
    server.script(converse({"text": "Fine."}))
    run = ask(
        lambda _: "Too many words.",
        require="max-words=1",
        escalate_to=CLAUDE,
        escalate_base_url=server.root,
    )
    assert run.passed and "secret" not in str(server.requests[0].headers)


def test_a_field_that_pydantic_ai_does_not_know_is_sent_or_refused(bedrock, server):
    ask(
        "pydantic-ai:anthropic:test",
        base_url=server.root,
        api_key="k",
        param={"inference_geo": "us"},
    )
    assert server.requests[0].body["inference_geo"] == "us"
    with pytest.raises(redraft.ModelError, match='no setting "guardrailConfig"'):
        ask(CLAUDE, param={"guardrailConfig": {}}, **bedrock)
    with pytest.raises(redraft.InputError, match="--header"):
        ask(CLAUDE, param={"extra_headers": {"x": "y"}}, **bedrock)


def test_a_model_objects_key_is_hidden_and_its_cap_is_kept(server):
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(api_key="key-of-the-object", base_url=server.url)
    server.script(Raw(401, {"error": {"message": "bad key-of-the-object"}}))
    with pytest.raises(redraft.ModelError, match=r"bad \[hidden\]"):
        ask(
            OpenAIResponsesModel("gpt-5.6", provider=provider, settings={"max_tokens": 50}),
            budget_usd=1,
        )
    assert [server.requests[0].body[each] for each in ("max_output_tokens", "store")] == [50, False]

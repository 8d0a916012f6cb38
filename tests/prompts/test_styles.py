"""The requests that each prompt style sends change only on purpose."""

import json
from pathlib import Path

import pytest
from prompts.scenarios import SCENARIOS, opinion

import redraft
from redraft.plugins import Profile, Reply

from support import Script, assert_snapshot

PROFILES = {
    "simple": Profile(prompt_style="simple", token_probabilities=True),
    "standard": Profile(),
}
CRITIC_WORDS = ("short questions", "List what it requires", "Judge the")


class Recorder:
    def __init__(self, profile, drafts):
        self.profile, self.drafts, self.requests = profile, Script(*drafts), []

    async def complete(self, request):
        self.requests.append(request.to_dict())
        asked = request.messages[-1]["content"]
        if request.choices:
            yes = float(opinion(request) == "Yes.")
            return Reply("", probabilities={"yes": yes, "no": 1 - yes})
        if request.length == "sentence" or any(words in asked for words in CRITIC_WORDS):
            return Reply(opinion(request))
        return Reply(self.drafts(request.messages))


@pytest.mark.parametrize("style", PROFILES)
def test_the_requests_match_their_snapshot(style, sandbox):
    sent = {}
    for name, (options, drafts) in SCENARIOS.items():
        model = Recorder(PROFILES[style], drafts)
        redraft.refine(model=model, **options)
        sent[name] = model.requests
    assert_snapshot(Path(__file__).with_name(f"{style}.json"), json.dumps(sent, indent=1) + "\n")


@pytest.mark.parametrize(
    ("name", "corrections", "is_simple"),
    [
        ("gpt-5", {}, False),
        ("some-new-model", {}, False),
        ("Qwen/Qwen3-30B-A3B", {}, False),
        ("qwen2.5-7b-instruct-1m", {}, False),
        ("llama3.2:1b", {}, True),
        ("SmolLM2-360M-Instruct", {}, True),
        ("llama3.2:1b", {"prompt_style": "standard"}, False),
        ("some-new-model", {"prompt_style": "simple"}, True),
    ],
)
def test_the_profile_picks_the_style(server, name, corrections, is_simple):
    server.script("One two three.", "One.")
    options = {"model": f"openai:{name}", "base_url": server.url, "model_profile": corrections}
    assert redraft.refine("Count.", require="max-words=1", **options).passed
    assert ("Make it shorter" in server.requests[1].text) == is_simple


def test_a_model_that_refuses_a_temperature_is_sent_none(server):
    for name in ("o3-mini", "gpt-4o"):
        options = {"model": f"openai:{name}", "base_url": server.url, "temperature": 0.5}
        redraft.refine("Hi.", require="min-words=1", **options)
    assert [seen.body.get("temperature") for seen in server.requests] == [None, 0.5]


@pytest.mark.parametrize(
    ("facts", "message"),
    [({"promt_style": "simple"}, 'mean "prompt_style"'), ({"prompt_style": "x"}, "'standard' or")],
)
def test_a_bad_correction_is_named(facts, message):
    with pytest.raises(redraft.InputError, match=message):
        redraft.Refiner(model_profile=facts)

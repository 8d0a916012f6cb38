"""The embedded runtime, on a real small model."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import pydantic
import pytest

import redraft

from support import TINY_MODEL as MODEL
from support import cli, serving

LONG = "We are very sorry to say that the parcel will only be with you on Thursday."


pytestmark = pytest.mark.slow


def test_a_reply_that_opens_with_code_ends_with_it_where_only_code_is_wanted(small):
    Path("task.toml").write_text(
        'version = 1\n[inputs.prompt]\n[prompts]\ndraft = "{{ prompt }}"\n[answer]\nextract = "code"\n'
        + "".join(
            f'[[examples]]\nprompt = "Add {n} and 1."\nanswer = "print({n} + 1)\\n```\\nThat adds {n}.\\n```"\n'
            for n in range(3)
        )
    )
    events = []
    options = {"rounds": 0, "max_output_tokens": 60, "on_event": events.append, **small}
    run = redraft.refine("Add 3 and 4.", task="task.toml", require="contains=print", **options)
    written = "".join(event.text for event in events if event.kind == "text")
    assert run.passed and written.count("```") == 2 and "That" not in written


def test_the_whole_loop_runs_on_a_real_model(small):
    events = []
    run = redraft.refine(
        "What is the capital of France?",
        draft="I do not know.",
        require="contains=Paris",
        on_event=events.append,
        max_output_tokens=60,
        **small,
    )
    assert run.passed and "Paris" in run.text and run.drafts[0].findings
    assert not run.usage.estimated and run.usage.input_tokens > 30
    assert run.text in "".join(event.text for event in events if event.kind == "text")


def test_a_criterion_is_read_from_the_odds_of_one_token(small):
    run = redraft.refine("Write.", draft=LONG, criterion="is polite", rounds=0, **small)
    assert run.status in ("passed", "failed") and 0 < run.score < 1
    assert run.passed == (run.score > 0.5)


def test_a_schema_constrains_decoding(small):
    class Answer(pydantic.BaseModel):
        sunny: bool

    assert isinstance(
        redraft.refine("Is it sunny?", output=Answer, rounds=0, **small).value, Answer
    )


def test_an_equation_is_held_to_its_form(small):
    problem = "Some hens and 4 ducks make 9 birds. How many hens are there?"
    run = redraft.refine(problem, task="equations", rounds=0, **small)
    assert re.fullmatch(r"Plan: .+\n+Equation: answer = [-+*/()\d$., ]+=?", run.text)


def test_reasoning_from_rules_is_held_to_its_form(small):
    case = {"fact": "The fir is damp.", "rules": "If a plant is wet, then the plant is soft."}
    run = redraft.refine(task="rules", inputs=case, rounds=0, **small)
    assert re.fullmatch(r"Plan: .+\n(\n?#\d: .+)+", run.text)


def test_a_draft_cut_off_by_the_real_limit_fails(small):
    run = redraft.refine(
        "Explain how rain forms.",
        critics=[lambda draft: True],
        max_output_tokens=4,
        rounds=0,
        **small,
    )
    assert (run.findings[0].kind, run.usage.output_tokens) == ("cut-off", 4)


def test_a_prompt_too_long_is_named_and_never_cut(small):
    with pytest.raises(redraft.ModelError, match=r"too long for this model: [\d,]+ tokens"):
        redraft.refine("word " * 9000, **small)


def test_threads_share_one_runtime(small):
    refiner = redraft.Refiner(require="min-words=1", rounds=0, max_output_tokens=8, **small)
    with ThreadPoolExecutor(10) as pool:
        runs = list(pool.map(refiner.run, [f"Count to {n}." for n in range(10)]))
    assert all(run.text and run.usage.calls == 1 for run in runs)


def test_a_cached_model_works_offline(small):
    arguments = "--model", MODEL, "--require", "min-chars=1", "--rounds", 0
    done = cli("run", "Say hello.", *arguments, env={**os.environ, "HF_HUB_OFFLINE": "1"})
    assert done.returncode == 0


def test_a_budget_counts_dense_input_exactly(small):
    dense = " ".join(f"{number * 7919:x}" for number in range(150))
    options = {"require": "min-words=9000", "rounds": 0, **small}
    read = redraft.refine(dense, max_output_tokens=1, **options).usage.input_tokens
    assert read > len(dense) / 2
    assert redraft.refine(dense, budget_tokens=read + 3, **options).usage.tokens == read + 3
    assert redraft.refine(dense, budget_tokens=read, **options).usage.calls == 0


def test_progress_goes_from_loading_to_a_speed(own_copy):
    events = []
    options = {"param": {"ignore_eos": True}, "max_output_tokens": 400, "temperature": 1}
    redraft.refine(
        "Tell a story.",
        require="words=1",
        rounds=0,
        model=own_copy(),
        on_event=events.append,
        **options,
    )
    said = [event.text for event in events if event.kind == "progress"]
    assert said[0].startswith("Loading the model") and said[1:3] == [
        "Reading the prompt",
        "Writing",
    ]
    assert said[-1].endswith(" tokens a second")


def test_the_context_grows_for_a_long_prompt_while_other_calls_go_on(own_copy, monkeypatch):
    monkeypatch.setattr("redraft.models.llama.sizing._USUAL_TOKENS", 256)
    refiner = redraft.Refiner(
        require="min-words=0", rounds=0, max_output_tokens=8, model=own_copy()
    )
    runs = refiner.map(["Hello.", "word " * 600, "Good day.", "thing " * 900, "Goodbye."])
    assert [run.error for run in runs] == [None] * 5 and runs[3].usage.input_tokens > 900


def test_a_context_that_memory_or_the_user_limits_says_which(own_copy, monkeypatch):
    monkeypatch.setattr("redraft.models.llama.sizing._free_bytes", lambda: 0)
    model = own_copy()
    with pytest.raises(redraft.ModelError, match=r"holds 4,096\. Shorten it, or free some memory"):
        redraft.refine("word " * 5000, model=model)
    with pytest.raises(
        redraft.ModelError, match=r"holds 300\. .* raise REDRAFT_MAX_CONTEXT_TOKENS"
    ):
        redraft.refine("word " * 500, model=model, limits={"context_tokens": 300})


def test_smollm3s_template_shows_tools_and_their_calls_and_does_not_think(own_copy):
    model = own_copy("SmolLM3.gguf")
    tool = {
        "type": "function",
        "function": {"name": "weather", "description": "word " * 100, "parameters": {}},
    }
    call = {
        "id": "1",
        "type": "function",
        "function": {"name": "weather", "arguments": json.dumps({"city": "word " * 200})},
    }
    chat = [
        {"role": "user", "content": [{"type": "text", "text": "Is it wet?"}]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "word " * 400},
    ]

    def read(messages, **param):
        options = {"require": "min-words=0", "rounds": 0, "max_output_tokens": 1}
        return redraft.refine(
            messages=messages, model=model, param=param, **options
        ).usage.input_tokens

    assert read(chat[:1]) < read(chat[:1], chat_template_kwargs={"enable_thinking": True}) < 100
    assert read(chat[:1], tools=[tool]) > 100 and read(chat, tools=[tool]) > 700


def test_small_names_the_earlier_default(monkeypatch):
    def fetch(name, _):
        raise redraft.ModelError(f"wanted {name}")

    monkeypatch.setattr("redraft.models.weights.fetch", fetch)
    for model, repo in {"local": "SmolLM3-3B", "local:small": "SmolLM2-1.7B-Instruct"}.items():
        with pytest.raises(redraft.ModelError, match=f"wanted HuggingFaceTB/{repo}"):
            redraft.refine("Hello.", model=model)


def test_a_file_that_is_no_model_is_named(tmp_path):
    (tmp_path / "text.gguf").write_text("hello")
    (tmp_path / "cut.gguf").write_bytes(b"GGUF\x03\0\0\0")
    assert cli("run", "Go.", "--model", "local:text.gguf").returncode == 2
    done = cli("run", "Go.", "--model", "local:cut.gguf")
    assert done.returncode == 3 and "could not load cut.gguf" in done.stderr


def test_a_conversation_of_several_turns_runs_through_the_proxy(small):
    chat, replies = [], []
    with serving(
        "serve",
        "--model",
        MODEL,
        "--rounds",
        0,
        "--require",
        "max-sentences=3",
        "--max-output-tokens",
        60,
    ) as (_, url):
        client = openai.OpenAI(base_url=url, api_key="any")
        for question in ("What is the capital of France?", "What is it known for?", "Thanks!"):
            chat.append({"role": "user", "content": question})
            replies.append(client.chat.completions.create(model="any", messages=chat))
            chat.append(replies[-1].choices[0].message.to_dict())
    assert "Paris" in chat[1]["content"] and all(message["content"] for message in chat)
    read = [reply.usage.prompt_tokens for reply in replies]
    assert read[0] < read[1] < read[2]


def test_a_real_run_escalates_to_a_larger_model(small):
    larger = "local:HuggingFaceTB/SmolLM2-360M-Instruct"
    run = redraft.refine(
        "Name a fruit.",
        require="min-words=900",
        rounds=0,
        max_output_tokens=8,
        escalate_to=larger,
        **small,
    )
    assert [draft.model for draft in run.drafts] == [MODEL, larger]

import asyncio
import contextvars
import json
from pathlib import Path

import httpx
import pytest

import redraft

from support import Script, cli, serving


def test_a_system_prompt_follows_the_tasks_own_and_survives_a_revision(server):
    Path("task.toml").write_text(
        'version = 1\n[inputs.prompt]\n[prompts]\nsystem = "Own."\ndraft = "{{ prompt }}"\n'
    )
    Path("voice.txt").write_text("Be {{ brief }}.")
    server.script("a", "z")
    cli("run", "Go.", "--task", "task.toml", "--system-prompt", "@voice.txt", "--require", "contains=z", *server.flags)  # fmt: skip
    system = {"role": "system", "content": "Own.\n\nBe {{ brief }}."}
    assert [seen.body["messages"][0] for seen in server.requests] == [system, system]


def test_a_given_draft_is_revised_under_the_system_prompt():
    model = Script("z")
    redraft.refine(draft="a b", require="max-words=1", system_prompt="Be brief.", model=model)
    assert [message["role"] for message in model.requests[0]] == ["system", "user"]


def test_an_options_keyword_is_only_an_option():
    seen, model = [], Script("a")
    critic = lambda draft, inputs: seen.append(inputs)  # noqa: E731
    redraft.refine(
        "Go.", critics=critic, model=model, system_prompt="Be brief.", inputs={"limits": 3}
    )
    assert seen == [{"prompt": "Go.", "limits": 3}] and len(model.requests[0]) == 2


def test_a_bad_value_for_an_option_is_refused():
    with pytest.raises(redraft.InputError, match="--system-prompt cannot be 7"):
        redraft.refine("Go.", system_prompt=7, model=Script("a"))


def test_a_key_is_never_stored(server, tmp_path):
    critic = lambda draft, inputs: "api_key" not in inputs  # noqa: E731
    options = {"api_key": "sk-very-secret", "store": "s.db", **server.options}
    assert redraft.refine("Go.", critics=critic, **options).passed
    assert not any(b"very-secret" in file.read_bytes() for file in tmp_path.glob("s.db*"))


def test_inputs_may_have_any_name():
    options = {"require": "contains={{ model }}", "model": Script("The X1.")}
    assert redraft.refine("Go.", inputs={"model": "X1"}, **options).passed
    assert redraft.Refiner(**options).map(["Go."], inputs={"model": "X1"})[0].passed
    rows = [{"prompt": "Go.", "gold": "The X1."}]
    result = redraft.evaluate(rows, inputs={"model": "X1"}, gold="gold", arms="direct", **options)
    assert result.arms["direct"].score == 1


def test_a_refiner_has_limits_of_its_own():
    with pytest.raises(redraft.InputError, match=r'limits\["input_bytes"\]'):
        redraft.Refiner(limits={"input_bytes": 99}, require="json").run(draft="x" * 100)
    assert redraft.refine(draft="x" * 100, require="words=1").passed


def test_an_async_listener_is_awaited_in_order_before_the_run_returns():
    kinds = []

    async def listen(event):
        await asyncio.sleep(0.01 if event.kind == "drafting" else 0)
        kinds.append(event.kind)

    redraft.refine("Go.", require="contains=a", model=Script("a"), on_event=listen)
    assert kinds == ["drafting", "text", "call", "draft", "feedback", "checked", "finished"]


def test_a_sync_critic_sees_its_callers_context_variables():
    tenant = contextvars.ContextVar("tenant")
    refiner = redraft.Refiner(critics=lambda draft: tenant.get() == "acme", model=Script("a"))
    tenant.set("acme")
    runs = [refiner.run("Go."), asyncio.run(refiner.arun("Go.")), *refiner.map(["Go."])]
    assert [run.status for run in runs] == ["passed"] * 3


@pytest.mark.parametrize(
    ("critic", "place"),
    [
        ("--require=excludes=Really", "really"),
        ("--require=contains=LINE", "line"),
        ("--require=max-words=1", None),
    ],
)
def test_a_finding_gives_its_place_as_a_span(critic, place):
    text = "Größe 😀 one\nIt is really line two."
    done = cli("run", "--draft", text, critic, "--strategy", "direct", "--json")
    [draft] = json.loads(done.stdout)["drafts"]
    span = draft["feedback"][0]["findings"][0]["span"]
    assert (span and text[slice(*span)], draft["model"]) == (place, None)


@pytest.mark.parametrize(
    ("given", "span", "where"),
    [({"where": "line 2"}, (4, 7), "line 2"), ({"span": [4, 6]}, (4, 6), "line 2, column 1"), ({"span": (4, 99)}, None, None)],
)  # fmt: skip
def test_a_functions_finding_gets_both_forms_of_its_place(given, span, where):
    feedback = redraft.Feedback("fail", 0, [redraft.Finding(message="No.", **given)])
    [finding] = redraft.refine(draft="one\ntwo", critics=lambda draft: feedback, rounds=0).findings
    assert (finding.span, finding.where) == (span, where)


def test_a_word_does_not_allow_commands():
    with pytest.raises(redraft.InputError, match="--allow-commands cannot be 'false'"):
        redraft.Refiner(allow_commands="false")


@pytest.mark.parametrize("found", [[], (), set(), iter([])])
def test_a_search_that_found_no_source_is_refused(found):
    with pytest.raises(redraft.InputError, match="sources is empty"):
        redraft.check("It opens at nine.", grounded_in=found, require="max-words=9")


def test_each_served_task_keeps_its_own_reasoning_effort(server):
    task = 'version = 1\n[inputs.prompt]\n[prompts]\ndraft = "{{ prompt }}"\n[defaults]\n'
    for effort in ("high", "low"):
        Path(f"{effort}.toml").write_text(f'{task}reasoning_effort = "{effort}"')
    with serving("serve", "--recipe", "high.toml", "--recipe", "low.toml", *server.flags) as served:
        for name in ("high", "low"):
            body = {"model": name, "messages": [{"role": "user", "content": "Go."}]}
            httpx.post(f"{served[1]}/chat/completions", json=body).raise_for_status()
    assert [seen.body["reasoning_effort"] for seen in server.requests] == ["high", "low"]

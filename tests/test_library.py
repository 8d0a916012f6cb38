import asyncio
import inspect
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pydantic
import pytest

import redraft
from redraft import plugins

from support import Script, assert_snapshot, no_model, text_of
from support.server import Say


class Product(pydantic.BaseModel):
    name: str
    price: float


def test_the_public_surface_matches_its_snapshot():
    lines = []
    for module, name in [(each, name) for each in (redraft, plugins) for name in each.__all__]:
        found = getattr(module, name)
        lines.append(name)
        members = {"": found} if inspect.isfunction(found) else vars(found)
        for member, value in members.items():
            if inspect.isfunction(value) and (member == "__init__" or not member.startswith("_")):
                lines.append(f"    {member}({', '.join(inspect.signature(value).parameters)})")
            elif isinstance(value, property):
                lines.append(f"    {member}")
    assert_snapshot(Path(__file__).with_name("public_surface.txt"), "\n".join(lines) + "\n")


def test_importing_loads_no_sdk_or_runtime():
    code = "import sys, redraft; redraft.Refiner(require='max-words=3'); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"openai", "anthropic", "xllamacpp", "huggingface_hub", "numpy", "pydantic"}


def test_output_gives_a_validated_object():
    model = Script(
        '{"name": "Aria", "price": "dear"}', '```json\n{"name": "Aria", "price": 3}\n```'
    )
    run = redraft.refine("Extract.", output=Product, model=model)
    assert run.value == Product(name="Aria", price=3)
    assert run.drafts[0].findings[0].where == "$.price"
    assert '"price"' in model.sent(0) and "title" not in model.sent(0)


def test_output_that_never_fits_has_no_value():
    run = redraft.refine("Extract.", output=list[Product], model=Script("[{}]"))
    assert (run.value, run.status) == (None, "failed")


def test_the_sync_api_works_inside_a_running_loop_as_in_a_notebook():
    async def cell():
        return redraft.refine("Go.", require="contains=a", model=Script("a"))

    assert asyncio.run(cell()).passed


def test_async_models_and_critics_run_on_the_callers_loop():
    loops = []

    async def note_loop(_):
        loops.append(asyncio.get_running_loop())

    async def model(messages):
        await note_loop(messages)
        return "a"

    async def main():
        run = await redraft.arefine("Go.", critics=[note_loop], model=model)
        assert run.passed and loops == [asyncio.get_running_loop()] * 2

    asyncio.run(main())


def test_one_refiner_serves_a_server_from_several_loops(server):
    refiner = redraft.Refiner(require="contains=ok", **server.options)
    runs = [asyncio.run(refiner.arun("Go.")), refiner.run("Go."), asyncio.run(refiner.arun("Go."))]
    assert all(run.passed for run in runs)


def test_runs_at_once_share_nothing(tmp_path):
    together = threading.Barrier(8)

    def model(messages):
        together.wait(timeout=30)
        name = messages[0]["content"].split()[0]
        assert set(text_of(messages).split()) & {f"job{n}" for n in range(8)} == {name}
        return f"{name} done" if len(messages) > 1 else f"{name} started"

    refiner = redraft.Refiner(require="contains=done", model=model, budget_tokens=120, store="s.db")
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(refiner.run, [f"job{n}" for n in range(8)]))
    assert [(run.text, run.usage.calls) for run in runs] == [(f"job{n} done", 2) for n in range(8)]


def test_events_follow_the_run_in_order(server):
    server.script("a b c", "a")
    events = []
    run = redraft.refine("Go.", require="max-words=1", on_event=events.append, **server.options)
    steps = ["call", "draft", "feedback", "checked"]
    kinds = ["drafting", "text", "text", "text", *steps, "revising", "text", *steps, "finished"]
    assert [event.kind for event in events] == kinds
    assert "".join(e.text for e in events if e.kind == "text" and e.round == 0) == "a b c"
    assert events[-1].run == run and {event.run_id for event in events} == {run.id}


def test_a_broken_listener_does_not_cost_the_answer(caplog):
    run = redraft.refine("Go.", require="contains=a", model=Script("a"), on_event=lambda _: 1 / 0)
    assert run.passed and "ZeroDivisionError" in caplog.text


def test_an_interrupt_inside_a_function_is_stored_and_harms_no_later_run():
    def interrupted(messages):
        raise KeyboardInterrupt

    events = []
    with pytest.raises(KeyboardInterrupt):
        redraft.refine(draft="a", require="contains=b", model=interrupted, on_event=events.append)
    assert (events[-1].run.text, events[-1].run.stop_reason) == ("a", "interrupted")
    assert redraft.refine("Go.", require="contains=b", model=Script("b")).passed


def test_the_library_stores_nothing_unless_asked(tmp_path):
    redraft.refine("Go.", require="contains=a", model=Script("a"))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({"prompt": " \n"}, '"prompt" is empty'),
        ({"prompt": None}, '"prompt" is missing'),
        ({"prompt": 7}, "not int"),
        ({"prompt": "\udc80"}, "not valid Unicode"),
        ({"prompt": [{"role": "system", "content": "x"}]}, 'role "user"'),
        ({"prompt": [{"content": "x"}]}, 'Message 1 needs a "role"'),
        ({"rounds": -1}, "--rounds must be"),
        ({"rounds": "2"}, "--rounds must be"),
        ({"deadline": float("nan")}, "--deadline must be"),
        ({"max_rounds": 2}, 'Did you mean "rounds"'),
        ({"strategy": "refin"}, 'Did you mean "refine"'),
        ({"critics": ["perspective"]}, 'Did you mean "perspectives"'),
        ({"critics": [3]}, "--critic cannot be 3"),
        ({"criterion": " "}, "needs words"),
        ({"output": object()}, "output= needs a type"),
        ({"model": "gpt-4o"}, "openai:NAME"),
        ({"model": "openai:"}, "Name the model"),
        ({"model": "openai:x"}, "OPENAI_API_KEY is not set"),
        ({"model": "local:missing.gguf"}, "no model file"),
        ({"model": "openai:x", "base_url": "localhost:1"}, "http or https"),
        ({"store": False}, "takes a path"),
        ({"model": "local", "base_url": "http://127.0.0.1:1"}, "needs a model on that server"),
    ],
)
def test_bad_input_is_named_before_any_call(keywords, said):
    with pytest.raises(redraft.InputError, match=said):
        redraft.refine(**{"prompt": "Go.", "model": no_model, **keywords})


def test_a_prompt_that_is_given_twice_is_refused():
    with pytest.raises(redraft.InputError, match="given twice"):
        redraft.refine("One.", inputs={"prompt": "Two."}, model=no_model)


TOOLS = [{"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}]


@pytest.mark.parametrize(("words", "text"), [("The secret is 4.", ""), ("Wait.", "Wait.")])
def test_words_beside_a_passed_tool_call_come_back_only_if_they_pass_too(server, words, text):
    server.script(Say(words, tool=("add", {})))
    checks = {"require": "excludes=secret", "critic": lambda text, tool_calls: True}
    run = redraft.refine("Go.", tools=TOOLS, **checks, **server.options)
    assert (run.status, run.text, len(run.tool_calls)) == ("passed", text, 1)


def test_an_evaluation_grades_an_answer_that_is_a_tool_call(server):
    server.script(Say("", tool=("add", {})))
    options = {"tools": TOOLS, "arms": "direct", "grader": lambda answer: True, **server.options}
    assert redraft.evaluate([{"prompt": "Go."}], **options).arms["direct"].score == 1

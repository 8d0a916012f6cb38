import asyncio
import contextlib
import json
import sqlite3
import subprocess
import sys

import pydantic
import pytest

import redraft

from support import ROOT, Script, cli, command, hosted, restore, wait_until
from support.server import STALL


def run_with(store):
    return redraft.refine("Go.", require="contains=a", model=Script("a"), store=store)


def test_the_store_carries_its_format_version_and_refuses_a_newer_one():
    run_with("runs.db")
    connection = sqlite3.connect("runs.db")
    assert connection.execute("PRAGMA user_version").fetchone() == (4,)
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    with pytest.raises(redraft.InputError, match="Upgrade redraft"):
        run_with("runs.db")


def test_another_programs_file_is_left_as_it_is(tmp_path):
    (tmp_path / "notes.txt").write_text("my notes, which are long enough to be read" * 9)
    connection = sqlite3.connect("other.db")
    connection.execute("CREATE TABLE runs (a)")
    connection.close()
    for name in ("notes.txt", "other.db"):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(redraft.InputError, match=f"Cannot open the store .*{name}"):
            run_with(name)
        assert (tmp_path / name).read_bytes() == before


def test_processes_that_race_to_make_a_store_all_get_their_runs_in():
    code = "import redraft; redraft.refine(draft='a', require='contains=a', store='new/runs.db')"
    racers = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(4)]
    assert [racer.wait() for racer in racers] == [0] * 4
    connection = sqlite3.connect("new/runs.db")
    assert connection.execute("SELECT status FROM runs").fetchall() == [("passed",)] * 4
    connection.close()


def test_a_version_1_store_opens_whole_and_its_waiting_run_goes_on(server, monkeypatch):
    restore("store-v1.sql")
    runs = [json.loads(line) for line in cli("export").stdout.splitlines()]
    assert [(run["status"], run["answer"], len(run["calls"])) for run in runs] == [
        ("waiting", "Tea time", 4),
        ("failed", "it is red", 1),
        ("passed", "red", 2),
    ]
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    drafter = hosted(server, ["Another."])
    done = cli("review", "--approve")
    assert (done.returncode, done.stdout, drafter.requests) == (0, "Tea time\n", [])


def test_a_version_1_task_file_still_runs():
    task = ROOT / "tests/fixtures/task-v1.toml"
    model = Script("Title: Tea time", "Yes.")
    run = redraft.refine(
        task=task, topic="tea", tone="dry", model=model, allow_commands=True, store="s.db"
    )
    assert (run.status, run.answer) == ("waiting", "Tea time") and "Be dry." in model.sent(0)


def test_a_waiting_run_keeps_its_drafts_when_the_prompts_are_reworded():
    class Order(pydantic.BaseModel):
        item: str

    def model(messages):
        raise AssertionError("the drafts are recorded")

    restore("store-v1-reworded.sql")
    options = {"critics": ["human"], "model": model, "store": "default.db"}
    revised = redraft.Refiner(**options).review("e8a4d384", approve=True)
    assert (revised.status, revised.text, revised.usage.calls) == ("passed", "Tea is at four.", 1)
    typed = redraft.Refiner(output=Order, **options).review("9ebd07ca", approve=True)
    assert (typed.status, typed.value) == ("passed", Order(item="mugs"))


def test_a_busy_store_does_not_stall_the_event_loop():
    refiner = redraft.Refiner(require="contains=a", model=Script("a"), store="runs.db")
    refiner.run("Go.")

    async def main():
        with contextlib.closing(sqlite3.connect("runs.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            run = asyncio.create_task(refiner.arun("Go."))
            await asyncio.sleep(0.2)  # a stalled loop would wake only once the run had failed
            assert not run.done()
            other.rollback()
        return await run

    assert asyncio.run(main()).passed


def test_a_run_whose_process_was_killed_is_interrupted_and_can_go_on(server):
    server.script(STALL, "a")
    process = subprocess.Popen(command("run", "Go.", "--require", "contains=a", *server.flags))
    wait_until(lambda: server.requests)
    assert json.loads(cli("export").stdout)["status"] == "running"
    process.kill()
    process.wait()
    assert json.loads(cli("export").stdout)["status"] == "interrupted"
    assert cli("review", "last").stdout == "a\n"


def test_an_image_is_stored_once_however_many_requests_hold_it(tmp_path):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "QUJD" * 50_000}}
    chat = [{"role": "user", "content": [{"type": "text", "text": "What is it?"}, image]}]
    refiner = redraft.Refiner(
        require="contains=cat", model=Script("a", "b", "cat"), store="default.db"
    )
    run = refiner.run(messages=chat)
    with contextlib.closing(sqlite3.connect("default.db")) as store:
        assert "".join(store.iterdump()).count("QUJD" * 50_000) == 1
    [exported] = map(json.loads, cli("export").stdout.splitlines())
    assert exported["messages"] == chat and refiner.resume(run.id) == run
    assert all(image in call["request"]["messages"][0]["content"] for call in exported["calls"])

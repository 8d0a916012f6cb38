import json
import os
import random
import resource
import shutil
import signal
import socket
import subprocess
import sys
import threading
import urllib.request
from collections import Counter
from pathlib import Path

import pytest

import redraft
from redraft.models import weights

from support import Script, cli, command, lacking, on_terminal, wait_until
from support.server import RESET, STALL, Raw


def table(count, name="in.csv"):
    Path(name).write_text("prompt\n" + "".join(f"row{n}\n" for n in range(count)))


def output():
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]


def arguments(server, *extra):
    return [
        "batch",
        "in.csv",
        "-o",
        "out.jsonl",
        "--require",
        "contains=done",
        "--json",
        *server.flags,
        *extra,
    ]


def second_try(seen):
    row = seen.text.split()[0]
    return f"{row} done" if len(seen.body["messages"]) > 1 else f"{row} begun"


def test_a_batch_gives_what_the_library_gives(server):
    Path("in.csv").write_text("Item Name,code\nkettle {{ x }},K1\n")
    server.script("plain", "K1")
    flags = [
        "--template",
        "Describe {{ item name }}.",
        "--map",
        "sku=code",
        "--require",
        "contains={{ sku }}",
    ]
    done = cli("batch", "in.csv", "-o", "out.jsonl", *flags, *server.flags)
    assert (done.returncode, done.stdout) == (0, "")
    assert '1 row, contains={{ sku }}: "K1" is missing.' in done.stderr
    [row] = output()
    assert (row["redraft_text"], row["redraft_changed"], row["redraft_tokens"]) == ("K1", True, 30)
    server.script("plain", "K1")
    run = redraft.refine(
        "Describe kettle {{ x }}.", sku="K1", require="contains={{ sku }}", **server.options
    )
    assert (
        json.loads(cli("show", row["redraft_id"], "--json").stdout)["drafts"]
        == run.to_dict()["drafts"]
    )
    assert [seen.body for seen in server.requests[:2]] == [
        seen.body for seen in server.requests[2:]
    ]


def test_running_again_takes_up_only_the_rows_with_an_error(server):
    table(5)
    server.respond = lambda seen: Raw(400, {}) if "row3" in seen.text else "done"
    assert cli(*arguments(server)).returncode == 3
    assert [row["redraft_status"] for row in output()] == ["passed"] * 3 + ["error", "passed"]
    server.script("done")
    done = cli(*arguments(server))
    assert (done.returncode, len(server.requests), json.loads(done.stdout)["usage"]["calls"]) == (
        0,
        6,
        5,
    )


def test_a_changed_setting_is_named_and_fresh_starts_over(server):
    table(2)
    server.script("done")
    cli(*arguments(server))
    assert cli(*arguments(server, "--concurrency", 1, "--rounds", 3)).returncode == 0
    done = cli(*arguments(server, "--rounds", 1))
    assert done.returncode == 2 and "--rounds has changed (it was 3)" in done.stderr
    assert len(server.requests) == 2
    assert cli(*arguments(server, "--rounds", 1, "--fresh")).returncode == 0
    assert len(server.requests) == 4


def test_waiting_rows_are_taken_up_after_their_review(server):
    table(1)
    server.script("done")
    assert cli(*arguments(server, "--critic", "human")).returncode == 4
    cli("review", output()[0]["redraft_id"], "--approve")
    assert (cli(*arguments(server, "--critic", "human")).returncode, len(server.requests)) == (0, 1)


def test_a_terminal_shows_a_progress_bar(server):
    table(8)
    server.respond = lambda seen: server.closing.wait(0.2) or "done"
    code, screen = on_terminal(*arguments(server, "--concurrency", 1))
    assert code == 0 and "/8" in screen and " passed · " in screen.partition("Wrote")[0]


def test_two_processes_do_not_both_run_a_job_and_ctrl_c_leaves_no_half_file(server):
    table(3)
    server.script("done", STALL)
    budget = ["--budget-tokens", 200]  # the cancelled call reserves all of it
    first = subprocess.Popen(command(*arguments(server, "--concurrency", 1, *budget)))
    wait_until(lambda: len(server.requests) == 2)
    second = cli(*arguments(server))
    assert second.returncode == 2 and "Another process" in second.stderr
    first.terminate()
    assert first.wait() == 130 and not list(Path().glob("*out.jsonl*"))
    server.script("done")
    done = cli(*arguments(server, *budget))
    assert (done.returncode, len(server.requests)) == (0, 4)
    usage = json.loads(done.stdout)["usage"]
    assert usage["input_tokens"] + usage["output_tokens"] == 3 * 15 + 200


@pytest.mark.parametrize("full", ["store", "output"])
def test_after_a_full_disk_the_same_command_goes_on(server, full):
    padding = "x" * (40_000 if full == "output" else 1)
    Path("in.csv").write_text("prompt,other\n" + "".join(f"row{n},{padding}\n" for n in range(120)))
    server.script("done")
    size = 300_000 if full == "store" else 4_500_000

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    done = cli(*arguments(server, "--concurrency", 1), preexec_fn=limit_file_size)
    assert done.returncode == 3 and "run the same command again" in done.stderr
    assert ("The store" in done.stderr) == (full == "store") and not Path("out.jsonl").exists()
    assert cli(*arguments(server)).returncode == 0
    assert len(output()) == 120 and len(server.requests) <= 121


def test_a_thousand_rows_survive_faults_and_five_kills(server):
    rows, concurrency, kills = 1000, 32, 5
    table(rows)
    dice, lock, answered = random.Random(0), threading.Lock(), Counter()
    faults = [
        Raw(429, {}, {"Retry-After": "0"}),
        Raw(500, {}),
        Raw(200, "<html></html>"),
        RESET,
        STALL,
    ]

    def respond(seen):
        with lock:
            if dice.random() < 0.2:
                return dice.choice(faults)
            answered[reply := second_try(seen)] += 1
            return reply

    server.respond = respond
    flags = arguments(server, "--concurrency", concurrency)
    limits = {**os.environ, "REDRAFT_MAX_CALL_SECONDS": "1", "REDRAFT_MAX_CALL_ATTEMPTS": "20"}
    for kill in range(1, kills + 1):
        process = subprocess.Popen(command(*flags), env=limits)
        wait_until(lambda kill=kill: answered.total() >= kill * 300)
        process.send_signal(signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL and not Path("out.jsonl").exists()
    done = cli(*flags, env=limits)

    assert done.returncode == 0
    assert [row["redraft_text"] for row in output()] == [f"row{n} done" for n in range(rows)]
    usage = json.loads(done.stdout)["usage"]
    assert (usage["calls"], usage["input_tokens"]) == (2 * rows, 20 * rows)
    assert sum(row["redraft_tokens"] for row in output()) == 30 * rows
    assert 0 <= answered.total() - usage["calls"] <= kills * concurrency


def test_a_batch_runs_against_a_real_llama_server():
    program = shutil.which("llama-server") or lacking("llama-server, from llama.cpp")
    model = weights.fetch("HuggingFaceTB/SmolLM2-135M-Instruct", lambda _: None)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def is_ready():
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/health").status == 200
        except OSError:
            return False

    Path("in.csv").write_text("country,capital\nFrance,Paris\nItaly,Rome\nJapan,Tokyo\n")
    start = [
        program,
        "-m",
        model,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "-c",
        "2048",
        "--log-disable",
    ]
    with subprocess.Popen(start) as llama:
        try:
            wait_until(is_ready)
            done = cli(
                *(
                    "batch",
                    "in.csv",
                    "-o",
                    "out.jsonl",
                    "--template",
                    "What is the capital of {{ country }}?",
                ),
                *(
                    "--require",
                    "contains={{ capital }}",
                    "--max-output-tokens",
                    60,
                    "--temperature",
                    0,
                ),
                *("--model", "openai:small", "--base-url", f"http://127.0.0.1:{port}/v1", "--json"),
            )
        finally:
            llama.terminate()
    assert done.returncode == 0 and "estimated" not in done.stdout
    assert all(row["capital"] in row["redraft_text"] for row in output())


def test_a_batch_stops_if_its_input_is_rewritten(server):
    table = Path("rows.csv")
    table.write_text("prompt\n" + "".join(f"Old {n} {'x' * 900}\n" for n in range(40)))

    def respond(seen):
        table.write_text("prompt\n" + "New row\n" * 40)
        return "ok"

    server.respond = respond
    done = cli("batch", table, "-o", "out.csv", "--require", "contains=ok", *server.flags)
    assert done.returncode == 2 and "changed while it was being read" in done.stderr
    assert not Path("out.csv").exists() and all("Old" in seen.text for seen in server.requests)


@pytest.mark.parametrize(
    ("check", "file"),
    [
        ('sh "$PWD/lint.sh"', "lint.sh"),
        ('sh -c "sh lint.sh"', "lint.sh"),
        ('eval "$(cat lint.sh)"', "lint.sh"),
        ("sh tools/*.sh", "tools/lint.sh"),
        ("cd tools && sh lint.sh", "tools/lint.sh"),
        (f"{sys.executable} -B -m tools.lint", "tools/lint.py"),
    ],
)
def test_a_finished_row_is_judged_again_however_its_check_names_the_file(check, file):
    Path("tools").mkdir()
    refiner = redraft.Refiner(check=check, model=Script("Hi."), store="runs.db", rounds=0)
    for script, status in (("", "passed"), ("nonsense(", "failed")) * 2:
        Path(file).write_text(script)
        assert refiner.map(["Greet."], job="greetings")[0].status == status

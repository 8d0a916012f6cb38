"""A user's commands and functions: their verdicts, their secrets, and edits to them."""

import json
from pathlib import Path

import pytest

import redraft

from support import Script, cli, no_model
from support.server import Raw


def judge(**options):
    return redraft.refine(draft="A text.", rounds=0, model=no_model, **options)


def raising(error):
    def critic(draft):
        raise error

    return critic


@pytest.mark.parametrize(
    ("critic", "status", "said"),
    [
        (raising(AssertionError("no price")), "failed", ["no price"]),
        (raising(AssertionError()), "failed", ['The check "critic" failed.']),
        (lambda draft: ["No price.", "No date."], "failed", ["No price.", "No date."]),
        (lambda draft: [], "passed", []),
        (raising(KeyError("price")), "unverified", ["The critic crashed: KeyError: 'price'"]),
    ],
)
def test_an_assertion_or_a_list_is_a_verdict_and_a_crash_is_none(critic, status, said):
    run = judge(critics=critic)
    assert (run.status, [each.message for each in run.findings]) == (status, said)


def test_a_function_can_say_that_it_gives_an_opinion():
    asked = []

    def critic(draft):
        asked.append(draft)

    critic.basis = "opinion"
    assert (judge(critics=critic).basis, asked) == ("opinion", ["A text."])
    judge(critics=critic, require="json")
    assert len(asked) == 1


def test_a_command_can_score_a_failing_draft():
    command = 'echo "Not yet."; echo "score: $(cat)/10"; exit 1'
    run = redraft.refine("Go.", check=command, rounds=2, model=Script("3", "7", "5"))
    assert (run.text, run.score, str(run.findings[0])) == ("7", 0.7, "Not yet.")
    assert judge(check="echo score: 1; exit 1").status == "failed"


@pytest.mark.parametrize(
    "name", ["HF_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "DATABASE_URL"]
)
def test_a_secret_that_a_check_prints_reaches_no_finding_prompt_or_store(
    name, monkeypatch, tmp_path
):
    value = "db://me:hunter2@host" if name.endswith("URL") else "hunter2"
    monkeypatch.setenv(name, value)
    model = Script("a", "b")
    run = redraft.refine(
        "Go.",
        check=f'echo "${name}"; exit 1',
        critics=raising(OSError(value)),
        model=model,
        store="s.db",
    )
    assert "[hidden]" in model.sent(1) and "hunter2" not in f"{run} {model.requests}"
    assert not any(b"hunter2" in file.read_bytes() for file in tmp_path.glob("s.db*"))


def test_a_short_key_that_a_server_echoes_is_hidden(server):
    server.script(Raw(401, {"error": {"message": "Bad key k1x, check k1xyz."}}))
    with pytest.raises(redraft.ModelError, match=r"Bad key \[hidden\], check k1xyz"):
        redraft.refine("Go.", api_key="k1x", **server.options)


@pytest.mark.slow
def test_a_batch_judges_again_once_its_script_has_changed(server):
    Path("rows.csv").write_text("prompt\nOne.\nTwo.\n")
    server.respond = lambda seen: "fine" if "Say fine" in seen.text else "ok"

    def batch(script):
        Path("lint.sh").write_text(script)
        cli("batch", "rows.csv", "-o", "out.jsonl", "--check", "echo x >> runs.log; sh lint.sh", *server.flags)  # fmt: skip
        rows = map(json.loads, Path("out.jsonl").read_text().splitlines())
        return {(row["redraft_text"], row["redraft_status"]) for row in rows}

    assert batch("grep -q ok") == batch("grep -q ok") == {("ok", "passed")}
    assert (len(server.requests), Path("runs.log").read_text()) == (2, "x\nx\n")
    assert batch("grep -q fine || { echo Say fine.; exit 1; }") == {("fine", "passed")}
    assert len(server.requests) == 4
    assert batch("grep -q ok") == {("ok", "passed")} and len(server.requests) == 4


def test_a_job_notices_a_change_to_a_functions_code_or_constants():
    def status(source):
        space = {}
        exec(f"{source}\ndef short(draft):\n    return fits(draft)", space)
        refiner = redraft.Refiner(
            critics=space["short"], rounds=0, model=Script("abc"), store="s.db"
        )
        return refiner.map(["Go."], job="rows")[0].status

    first = "MOST = 5\ndef fits(text): return len(text) <= MOST"
    assert (status(first), status(first)) == ("passed", "passed")
    assert status(first.replace("5", "2")) == status(first.replace("<=", ">")) == "failed"


@pytest.mark.parametrize("check", [bool, str.isupper, {"OK"}.__contains__])
def test_a_built_in_function_or_type_can_be_a_critic(check):
    assert redraft.refine(draft="OK", critics=[check], rounds=0).passed


def test_on_windows_a_check_runs_in_a_posix_shell_if_there_is_one(monkeypatch, tmp_path):
    from redraft.sandbox.process import on_windows

    assert on_windows("lint $REDRAFT_DRAFT")[1:] == ["-c", "lint $REDRAFT_DRAFT"]
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "lint %REDRAFT_DRAFT% & if !errorlevel! equ 9009 (exit 127)" in on_windows(
        "lint $REDRAFT_DRAFT"
    )

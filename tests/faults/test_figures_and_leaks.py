"""A figure is fresh or says that it is not, and a key or a text goes nowhere else."""

import contextlib
import datetime
import json
import os
import re
import sqlite3
import subprocess
import time
from pathlib import Path

import openpyxl
import pytest

import redraft

from support import Script, cli, command
from support.server import Raw

RULE = ("--require", "max-words=3")


def evaluated(server, *flags, arms="direct"):
    Path("rows.csv").write_text("prompt,gold\n" + "".join(f"Say {n}.,{n}\n" for n in range(12)))
    return cli("eval", "rows.csv", "--gold", "gold", "--arms", arms, *RULE, *server.flags, *flags)


def right(seen):
    return re.search(r"Say (\d+)", seen.text)[1]


def test_111_a_gate_measures_anew_and_a_replay_gives_its_date(server, other_server):
    server.respond = right
    assert evaluated(server, "--min-score", 0.8).returncode == 0
    server.respond = other_server.respond = lambda seen: "99"
    replayed = evaluated(server)
    assert "100.0%" in replayed.stdout and f"began on {time.strftime('%F')}" in replayed.stderr
    assert (evaluated(server, "--min-score", 0.8).returncode, len(server.requests)) == (1, 24)
    assert "replayed" not in evaluated(other_server).stderr and len(other_server.requests) == 12


def test_111_a_gate_takes_nothing_from_one_that_was_cut_short(server):
    server.respond = right
    evaluated(server, "--concurrency", 1, "--max-output-tokens", 9, "--total-tokens", 150)
    assert 0 < len(server.requests) < 12
    server.respond = lambda seen: "99"
    gate = evaluated(server, "--max-output-tokens", 9, "--min-score", 0.01)
    assert gate.returncode == 1


def test_111_a_batch_and_a_map_say_that_they_replay(server):
    server.script("Hi.")
    Path("rows.csv").write_text("prompt\nHello\n")
    said = [cli("batch", "rows.csv", "-o", "o.csv", *RULE, *server.flags).stderr for _ in range(2)]
    assert ["replayed" in each for each in said] == [False, True]
    refiner, events = redraft.Refiner(require="min-words=1", model=Script("Hi."), store="s.db"), []
    for _ in range(2):
        refiner.map(["Hello"], job="a", on_event=events.append)
    assert sum("replayed" in each.text for each in events) == 1


def test_learn_says_why_it_starts_again_and_measures_another_server(server, other_server):
    server.respond = other_server.respond = lambda seen: "ok"
    Path("rows.csv").write_text("prompt\n" + "".join(f"Say {n}.\n" for n in range(12)))

    def learn(check, place):
        return cli("learn", "rows.csv", "-o", "new.toml", "--check", check, *place.flags).stderr

    assert "has changed" not in learn("true", server)
    assert "--check has changed" in learn("true # again", server)
    assert "replayed" not in learn("true", other_server) and other_server.requests


def test_112_a_judge_that_cannot_be_read_gives_no_verdict_and_no_advice():
    def model(messages):
        return "Short." if messages[1:] or "Say 0" in str(messages) else "Far too long a reply."

    options = {"require": "max-words=3", "model": model, "judge_model": Script("Hm, well.")}
    result = redraft.evaluate([f"Say {n}." for n in range(6)], arms="direct,refine", **options)
    assert (result.flags, result.arms["refine"].broken, len(result.errors)) == (None, 0, 5)
    assert "no verdict" in result.verdict


def test_113_a_function_is_an_arm_and_an_edit_to_one_is_measured(server):
    async def mine(run):
        await run.draft()
        return "rounds"

    rows, options = [{"prompt": "Hi", "gold": "a"}], {"gold": "gold", "require": "min-words=1"}
    result = redraft.evaluate(rows, arms=[mine], model=Script("a"), **options)
    assert {name: arm.score for name, arm in result.arms.items()} == {"direct": 1, "mine": 1}
    server.respond, scores = right, []
    for body in ("await run.draft()", "await run.add('wrong')"):
        Path("arm.py").write_text(f"async def go(run):\n    {body}\n    return 'rounds'\n")
        figures = json.loads(evaluated(server, "--json", arms="arm.py:go").stdout)
        scores.append(figures["arms"]["arm.py:go"]["score"])
    assert scores == [1, 0]


def test_an_arm_that_always_fails_is_not_compared():
    async def broken(run):
        raise ValueError("a slip")

    rows, options = [{"prompt": "Hi", "gold": "a"}], {"gold": "gold", "require": "min-words=1"}
    said = redraft.evaluate(rows, arms=[broken], model=Script("a"), **options).verdict
    assert "broken ended in an error on every row" in said and "no better" not in said


def test_seeds_are_pooled_by_row_and_two_evaluations_are_compared(server):
    server.respond = lambda seen: right(seen) if seen.body["seed"] == 7 else "99"
    first = evaluated(server, "--seed", 7, "--json")
    pooled = evaluated(server, "--seed", 7, "--seeds", 4, "--json")
    figures = json.loads(pooled.stdout)
    assert (figures["rows"], figures["arms"]["direct"]["score"]) == (12, 0.25)
    assert len(server.requests) == 48 and len({e.body["seed"] for e in server.requests}) == 4
    Path("a.json").write_text(first.stdout)
    stored = re.search(r"compare`, is (\w+)", pooled.stderr)[1]
    compared = json.loads(cli("compare", "a.json", stored, "--json").stdout)
    arm = compared["arms"]["direct"]
    assert (compared["rows"], arm["gain"], arm["broken"]) == (12, -0.75, 12) and arm["interval"][
        1
    ] < 0
    assert "-75.0" in cli("compare", "a.json", stored).stdout
    assert "no scores by row" in cli("compare", "a.json", "rows.csv").stderr


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "mistral", "ollama"])
@pytest.mark.parametrize("role", ["escalate", "fallback", "critic"])
def test_114_a_key_goes_only_to_its_own_server(provider, role, server, other_server, monkeypatch):
    for name in (f"{provider.upper()}_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"):
        monkeypatch.setenv(name, "sk-mine-alone")
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "x-gate: sk-mine-alone")
    server.respond = lambda seen: Raw(400, {}) if role == "fallback" else "Too many words."
    other_server.respond = lambda seen: Raw(400, {})
    model = "escalate_to" if role == "escalate" else f"{role}_model"
    options = {model: f"{provider}:b", f"{role}_base_url": other_server.url, **server.options}
    options |= {"criterion": "is kind"} if role == "critic" else {"require": "max-words=1"}
    for own_key in ("", "sk-for-the-other"):
        monkeypatch.setenv(f"REDRAFT_{role.upper()}_API_KEY", own_key)
        with pytest.raises(redraft.ModelError):
            redraft.refine("Hi", rounds=0, **options)
        sent = str(dict(other_server.requests[-1].headers))
        assert "sk-mine-alone" not in sent and own_key in sent


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "mistral", "ollama"])
def test_114_a_redirect_takes_no_key_elsewhere(provider, server, other_server):
    server.respond = lambda seen: Raw(307, {}, {"location": other_server.url})
    with pytest.raises(redraft.ModelError, match="points to"):
        redraft.refine("Hi", model=f"{provider}:a", base_url=server.url, api_key="sk-mine-alone")
    assert not other_server.requests


def test_114_a_judge_elsewhere_gets_its_own_key(server, other_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-mine-alone")
    monkeypatch.setenv("REDRAFT_JUDGE_API_KEY", "sk-for-the-judge")
    server.script("Far too long a reply.", "Short.")
    other_server.respond = lambda seen: "A"
    judge = {"judge_model": "openai:b", "judge_base_url": other_server.url}
    redraft.evaluate(["Hi"], arms="refine", require="max-words=3", **judge, **server.options)
    sent = {each.headers["authorization"] for each in other_server.requests}
    assert sent == {"Bearer sk-for-the-judge"}


def test_114_each_server_of_a_ladder_has_its_own_key(server, other_server, monkeypatch):
    server.respond = other_server.respond = lambda seen: "Too many words."
    for name in ("", "_1", "_2"):
        monkeypatch.setenv(f"REDRAFT_ESCALATE{name}_API_KEY", f"sk{name}")
    ladder = {
        "escalate_to": ["openai:b", "openai:c"],
        "escalate_base_url": [server.url, other_server.url],
    }
    redraft.refine("Hi", model=Script("Far too long."), require="max-words=1", rounds=0, **ladder)
    sent = [each.requests[0].headers["authorization"] for each in (server, other_server)]
    assert sent == ["Bearer sk_1", "Bearer sk_2"]


def test_115_only_its_owner_can_read_a_store():
    before = os.umask(0o022)
    try:
        refiner = redraft.Refiner(require="min-words=1", model=Script("Hi."), store="new/s.db")
        refiner.run("Hello")
    finally:
        os.umask(before)
    files = [each for each in Path("new").iterdir() if each.stat().st_size]
    assert files[1:] and not any(each.stat().st_mode & 0o077 for each in (*files, Path("new")))


def test_116_a_fallback_is_a_warning_in_a_pipe_and_in_the_log(server, other_server, caplog):
    server.respond, other_server.respond = lambda seen: Raw(401, {}), lambda seen: "Hi."
    flags = ["--fallback-model", "openai:b", "--fallback-base-url", other_server.url]
    done = cli("run", "Hello", *RULE, *server.flags, *flags)
    assert done.returncode == 0 and done.stderr.count("refused the key") == 1
    fallback = {"fallback_model": "openai:b", "fallback_base_url": other_server.url}
    assert redraft.refine("Hello", require="max-words=3", **server.options, **fallback).passed
    assert "Falling back" in caplog.text


def test_deleting_leaves_the_text_in_no_file_and_the_other_runs_whole(server):
    server.respond = lambda seen: "hush " * 2000 if "hush" in seen.text else "Fine."
    Path("rows.csv").write_text("prompt\nSay hush.\nSay more.\n")
    cli("batch", "rows.csv", "-o", "o.jsonl", "--require", "excludes=hus", *server.flags)
    cli("run", "Say it.", "--system-prompt", "Say hush.", *RULE, *server.flags)
    secret, kept = (json.loads(e)["redraft_id"] for e in Path("o.jsonl").read_text().splitlines())
    with contextlib.closing(sqlite3.connect("default.db")) as reader:  # so that the log stays
        reader.execute("SELECT count(*) FROM runs").fetchall()
        assert cli("delete", secret[:8], "last").returncode == 0
        assert not any(b"hush" in each.read_bytes() for each in Path().glob("default.db*"))
    assert json.loads(cli("show", kept, "--json").stdout)["calls"]
    assert "0 runs" in cli("delete", "--older-than", "30d").stderr
    assert "1 run" in cli("delete", "--older-than", "0d").stderr and not cli("export").stdout
    assert [cli("delete", *bad).returncode for bad in ([], ["--older-than", "soon"], [kept])] == [2] * 3  # fmt: skip


@pytest.mark.parametrize("is_mended", [True, False])
def test_a_review_keeps_its_progress(is_mended):
    too_long = [f"a b c d e {n}" for n in range(1 if is_mended else 4)]
    model = Script("one", "two", "three", *too_long, "four")
    refiner = redraft.Refiner(require="max-words=4", critic="human", model=model, store="s.db")
    run = refiner.run("Count.")
    for feedback in ("More.", "Again.", "Longer."):
        run = refiner.review(run.id, feedback=feedback)
    assert run.status == "waiting"
    if not is_mended:
        assert run.text in too_long and "the limit is 4" in run.findings[0].message
        run = refiner.review(run.id, feedback="Cut it.")
    assert refiner.review(run.id, approve=True).passed and run.text == "four"


def test_122_quotation_marks_in_tsv_do_not_swallow_rows(server):
    Path("a.tsv").write_text('prompt\n"Best kettle ever\nLamp\nShelf of 12"\nRug\n')
    done = cli("batch", "a.tsv", "-o", "o.csv", *RULE, *server.flags)
    assert done.returncode == 2 and "lines 2 to 4" in done.stderr
    server.script("Hi.")
    Path("a.tsv").write_text('id\tprompt\n1\t"Two\nlines"\n')
    assert cli("batch", "a.tsv", "-o", "o.csv", *RULE, *server.flags).returncode == 0


def test_122_quotation_marks_that_cannot_be_quoting_are_text(server):
    server.script("Hi.")
    cells = ['"AS IS" and no more', '"Hello"', 'A 27" screen']
    Path("a.tsv").write_text("id\tprompt\n" + "".join(f"1\t{cell}\n" for cell in cells))
    cli("batch", "a.tsv", "-o", "o.json", *RULE, *server.flags)
    assert [row["prompt"] for row in json.loads(Path("o.json").read_text())] == cells


def test_123_a_formula_without_a_value_and_a_duration_are_kept(server):
    server.script("Hi.")
    book, hours = openpyxl.Workbook(), datetime.timedelta(hours=30)
    for row in (["prompt", "sum", "took"], ["Hello", "=1+1", hours]):
        book.active.append(row)
    book.save("a.xlsx")
    assert "never calculated" in cli("batch", "a.xlsx", "-o", "o.xlsx", *RULE, *server.flags).stderr
    written = openpyxl.load_workbook("o.xlsx").active
    assert (written["B2"].value, written["C2"].value) == ("=1+1", hours)


CELLS = [
    (2134, "00000", "02134"),
    (0.15, "0%", "15%"),
    ("#DIV/0!", "General", "#DIV/0!"),
    (1234.565, '"$"#,##0.00', "$1,234.57"),
    (-5, "#,##0_);[Red]\\(#,##0\\)", "(5)"),
    (-2.5, "0.0#\\ [$€-407]", "-2.5 €"),
    (12345678, "000-00-0000", "012-34-5678"),
    (1_500_000, '0.0,,"M"', "1.5M"),
    (7, "General", "7"),
    (-6, "0.00;[Red]0.00", "-6.00"),
    (0.25, "# ?/?", "0.25"),
]


def test_123_a_workbooks_cells_are_read_as_shown_and_keep_their_formats(server):
    book = openpyxl.Workbook()
    book.active["C2"] = "prompt"
    for row, (value, pattern, _) in enumerate(CELLS, 3):
        book.active.cell(row, 3, value).number_format = pattern
    book.save("a.xlsx")
    server.script("Hi.")
    cli("batch", "a.xlsx", "-o", "o.xlsx", *RULE, *server.flags)
    asked = {each.text.partition("\n")[0] for each in server.requests}
    assert asked == {shown for *_, shown in CELLS}
    written = [
        (row[0].value, row[0].number_format) for row in openpyxl.load_workbook("o.xlsx").active
    ]
    assert written[1:] == [each[:2] for each in CELLS]


@pytest.mark.parametrize("fault", ["full disk", "job", "run", "tokens", "pages", "first page"])
def test_125_a_failure_has_a_true_message(fault, server):
    server.script("Hi.")
    Path("rows.csv").write_text("prompt\nHello\n")
    cli(*(arguments := ["batch", "rows.csv", "-o", "o.csv", *RULE, *server.flags, "--json"]))
    output, expected = os.devnull, "is damaged"
    if fault == "full disk":
        output, expected = "/dev/full", "No space left"
    elif fault == "tokens":
        choice = {"message": {"content": "Hi."}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 10**20, "completion_tokens": 1}
        server.respond = lambda seen: Raw(200, {"choices": [choice], "usage": usage})
        arguments, expected = ["run", "Hi", *RULE, *server.flags], "which cannot be"
    with contextlib.closing(sqlite3.connect("default.db", isolation_level=None)) as store:
        damage = {
            "job": "UPDATE jobs SET settings = '{\"a'",
            "run": "UPDATE runs SET result = '[1]'",
        }
        store.execute(damage.get(fault, "VACUUM"))
    if "page" in fault:
        data, kept = Path("default.db").read_bytes(), 4096 * (fault == "pages")
        Path("default.db").write_bytes(data[:kept].ljust(len(data), b"\0"))
    with Path(output).open("w") as file:
        done = subprocess.run(command(*arguments), stdout=file, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, expected in done.stderr, "Traceback" in done.stderr) == (
        3,
        True,
        False,
    )

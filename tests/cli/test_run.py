import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

import redraft

from support import cli, command, on_terminal, wait_until
from support.server import STALL, Raw

AWKWARD = "{x} {{ y }} $(date) %s [bold] :smile:"


def test_in_a_pipe_standard_output_is_the_answer_alone(server):
    server.script("a b c", "Sure!\n<draft>é b</draft>")
    done = cli("run", "-", "--require", "max-words=2", *server.flags, input="From a pipe.\n")
    assert (done.returncode, done.stdout) == (0, "é b\n")
    assert "passed by exact checks · 1 round · 30 tokens" in done.stderr
    assert server.requests[0].text.startswith("From a pipe.\n\nUse")


def test_json_is_what_the_library_gives(server):
    server.script("a b c", "a b c d")
    done = cli("run", "Go.", "--require", "max-words=2", "--json", *server.flags)
    server.script("a b c", "a b c d")
    run = redraft.refine("Go.", require="max-words=2", **server.options)
    printed = json.loads(done.stdout)
    assert (done.returncode, {**printed, "id": run.id}) == (1, run.to_dict())
    contract = "id status basis stop_reason text answer best drafts usage error tool_calls"
    assert list(printed) == contract.split()


def test_a_terminal_shows_findings_a_diff_and_a_last_line(server):
    server.script(f"{AWKWARD} very long", f"{AWKWARD} \x1b]0;title\x07")
    code, screen = on_terminal("run", AWKWARD, "--require", "excludes=very", *server.flags)
    plain = re.sub(r"\x1b\[[0-9;?]*\w", "", screen)
    assert code == 0 and server.requests[0].text.startswith(AWKWARD)
    assert server.requests[0].body["stream"]
    for shown in (AWKWARD, 'It has "very"', "[-very long-]", "✓ excludes=very"):
        assert shown in plain
    assert "\x1b]0;" not in screen
    assert re.match(
        r"passed by exact checks · 1 round · 30 tokens · [\d.]+ s", plain.splitlines()[-1]
    )


def test_the_last_line_says_when_a_status_is_an_opinion(server):
    server.script("Yes.")
    assert "passed on a model's opinion" in cli("run", "Why?", *server.flags).stderr


def test_a_refused_key_is_exit_3_after_one_request(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    server.script(Raw(401, {"error": {"message": "Incorrect key: sk-very-secret"}}))
    done = cli("run", "Go.", "--header", "X-Token=also-a-secret", *server.flags)
    assert (done.returncode, done.stdout, len(server.requests)) == (3, "", 1)
    assert "OPENAI_API_KEY" in done.stderr
    assert server.requests[0].headers["x-token"] == "also-a-secret"
    stored = b"".join(path.read_bytes() for path in Path().glob("default.db*"))
    assert b"secret" not in stored and "secret" not in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_keeps_the_best_draft_so_far(server, stop):
    server.script("the first draft", STALL)
    arguments = command("run", "Go.", "--require", "max-words=1", *server.flags)
    process = subprocess.Popen(
        arguments,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    wait_until(lambda: len(server.requests) == 2)
    process.send_signal(stop)
    assert (process.communicate()[0], process.returncode) == ("the first draft\n", 130)
    stored = json.loads(cli("show", "last", "--json").stdout)
    assert (stored["text"], stored["stop_reason"]) == ("the first draft", "interrupted")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([""], "is empty"),
        (["Go.", "--require", "shorter"], "Unknown rule"),
        (["Go.", "--draft", "@none.txt"], "Cannot read none.txt"),
        (["Go.", "--var", "sku"], "NAME=VALUE"),
        (["Go.", "--task", "none.toml"], "Cannot read none.toml"),
        (["Go.", "--rounds", "x"], "--rounds"),
        (["Go.", "--price", "1"], "two numbers"),
        (["Go.", "--store", "."], "Cannot open the store"),
        (["Write", "a", "slogan"], '"a slogan" is left over. Put quotes'),
        (["Go.", "--require", "max-words", "8"], "write a rule as NAME=VALUE"),
        (["Go.", "--max-words", "8"], "--require max-words=VALUE"),
        ([], "Give it as PROMPT, or give - to read"),
        (["Nice.", "--task", "sentiment"], "very positive.\nGive it with --var target=VALUE"),
    ],
)
def test_bad_input_is_exit_2_before_any_call(server, arguments, said):
    done = cli("run", *arguments, *server.flags)
    assert (done.returncode, done.stdout, server.requests) == (2, "", [])
    assert said in done.stderr


def test_show_and_export_give_back_every_call(server, tmp_path):
    (tmp_path / "sku.txt").write_text("A\u20281\r\n", encoding="utf-16", newline="")
    server.script("none", "A\u20281")
    arguments = ["--var", "sku=@sku.txt", "--require", "contains={{ sku }}", "--param", "top_p=0.5"]
    run = json.loads(cli("run", AWKWARD, *arguments, "--json", *server.flags).stdout)
    cli("run", "Unrecorded.", "--draft", "a", "--require", "max-words=1", "--no-store")
    [line] = cli("export").stdout.splitlines()
    exported = json.loads(line)
    assert run["status"] == "passed" and run.items() <= exported.items()
    assert exported["inputs"] == {"sku": "A\u20281", "prompt": AWKWARD}
    sent = [seen.body["messages"] for seen in server.requests]
    assert [call["request"]["messages"] for call in exported["calls"]] == sent
    assert server.requests[0].body["top_p"] == 0.5
    shown = cli("show", run["id"][:6], "--calls").stdout
    assert AWKWARD in shown and "is missing." in shown and "reply: none" in shown
    assert run["id"][:8] in cli("show").stdout
    assert cli("show", "zzz").returncode == 2


def test_a_narrow_terminal_without_colour_shows_everything(server, monkeypatch):
    server.script("one two three four five six seven eight nine ten eleven", "one two")
    arguments = ["run", "Count.", "--require", "max-words=3", *server.flags]
    colour = re.compile(r"\x1b\[(?:\d+;)*(?:3|9)\d")
    monkeypatch.setenv("NO_COLOR", "1")
    code, screen = on_terminal(*arguments, columns=24)
    assert (code, colour.search(screen)) == (0, None)
    assert all(word in screen for word in ("eleven", "limit", "passed"))
    monkeypatch.delenv("NO_COLOR")
    assert colour.search(on_terminal(*arguments)[1])


def test_a_files_name_is_not_taken_for_the_draft():
    Path("a.txt").write_text("Far too many words.")
    done = cli("run", "--draft", "a.txt", "--require", "max-words=1")
    assert done.returncode == 2 and "@a.txt" in done.stderr


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_what_a_users_function_prints_stays_out_of_the_answer(server, flags):
    Path("chatty.py").write_text(
        "print('loading')\ndef check(text):\n    print('checking')\n    return True\n"
    )
    server.script("Hello.")
    done = cli("run", "Go.", "--critic", "chatty.py:check", *flags, *server.flags)
    answer = json.loads(done.stdout)["text"] if flags else done.stdout.removesuffix("\n")
    assert answer == "Hello." and "loading" in done.stderr and "checking" in done.stderr


def test_what_a_users_function_wrote_is_saved_though_it_closed_no_file():
    log = "class Log:\n    def __init__(self): self.me, self.file = self, open('log.txt', 'w')\n"
    Path("own.py").write_text(f"{log}log = Log()\ndef note(text): log.file.write(text)\n")
    assert cli("check", "-", "--critic", "own.py:note", input="Hello.").returncode == 0
    assert Path("log.txt").read_text() == "Hello."

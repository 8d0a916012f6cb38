import json
from pathlib import Path

import pytest

from support import cli
from support.server import Raw


def hook(*flags, session="a", message="Done.", cwd="."):
    event = {
        "session_id": session,
        "cwd": str(Path(cwd).resolve()),
        "stop_hook_active": True,
        "last_assistant_message": message,
    }
    done = cli("hook", *flags, input=json.dumps(event))
    assert done.returncode == 0
    return done.stdout and json.loads(done.stdout)


def test_an_agent_is_sent_back_until_the_checks_pass_in_its_folder():
    Path("project").mkdir()
    check = ["--check", "echo 3 tests failed; test -e fixed"]
    said = hook(*check, cwd="project", message=None)
    assert said.keys() == {"decision", "reason"} and said["decision"] == "block"
    assert "\n3 tests failed" in said["reason"]
    Path("project/fixed").touch()
    assert hook(*check, cwd="project", message=None) == ""


def test_each_session_is_blocked_only_so_many_times_in_a_row():
    rule = ["--require", "contains=tested", "--rounds", "2"]
    turns = [
        ("a", "Done."),
        ("a", "tested"),
        ("a", "Done."),
        ("../b", "Done."),
        ("a", "Done."),
        ("a", "Done."),
        ("a", "Done."),
    ]
    assert [bool(hook(*rule, session=s, message=m)) for s, m in turns] == [1, 0, 1, 1, 1, 0, 1]


def test_a_judge_that_is_down_passes_nothing(server):
    server.script(Raw(400, {"error": "no such thing"}))
    assert "no such thing" in hook("--criterion", "is honest", *server.flags)["reason"]


@pytest.mark.parametrize(
    ("flags", "event", "said"),
    [
        ([], "not json", "stop event"),
        ([], "[]", "stop event"),
        ([], '{"session_id": "a", "cwd": "nowhere"}', "nowhere"),
        (["--require", "max-wrds=1"], "{}", "max-words"),
        (["--chek", "true"], "{}", "--check"),
    ],
)
def test_bad_input_never_exits_2_which_an_agent_takes_for_a_block(flags, event, said):
    done = cli("hook", "--check", "true", *flags, input=event)
    assert (done.returncode, done.stdout) == (1, "") and said in done.stderr

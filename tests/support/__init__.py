"""Test doubles and helpers that several test modules share."""

import contextlib
import json
import os
import pty
import re
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import forking

ROOT = Path(__file__).parents[2]
TINY_MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


class Script:
    """A model that gives these replies in turn, then the last one for ever."""

    def __init__(self, *replies):
        self.replies = replies
        self.requests = []

    def __call__(self, messages):
        self.requests.append(messages)
        reply = self.replies[min(len(self.requests), len(self.replies)) - 1]
        if isinstance(reply, Exception):
            raise reply
        return reply

    def sent(self, index):
        return text_of(self.requests[index])


def text_of(messages):
    return "\n".join(str(message["content"]) for message in messages)


def edit(old, new, file=None, line=None):
    """One edit, as a capable model writes it."""
    attributes = f' file="{file}"' * bool(file) + f' line="{line}"' * bool(line)
    return f"<edit{attributes}>\n<old>{old}</old>\n<new>{new}</new>\n</edit>\n"


def verdicts(*answers):
    """A judge's JSON. Each answer is a verdict, a score, or the fields of its own."""
    fields = (
        each if isinstance(each, dict) else {"score" if isinstance(each, int) else "verdict": each}
        for each in answers
    )
    return json.dumps({str(number): each for number, each in enumerate(fields, 1)})


def hosted(server, drafts, judge=lambda asked: "yes"):
    """Has the server draft from a script, and judge by a function of the request's text."""
    script = Script(*drafts)

    def respond(seen):
        if "Give your final verdict" in seen.text:
            return "Hard to say."
        if "Answer each by its number" not in seen.text:
            return script(seen.body["messages"])
        if wanted := seen.body.get("response_format"):
            count = len(wanted["json_schema"]["schema"]["properties"])
        else:  # the schema was refused once, so only the prompt states the questions
            count = int(re.findall(r"(?m)^(\d+)\. ", seen.text)[-1])
        answer = judge(seen.text)
        return verdicts(*(answer if isinstance(answer, list) else [answer] * count))

    server.respond = respond
    return script


def no_model(messages):
    raise AssertionError("no model call was expected")


def command(*arguments):
    return [sys.executable, "-m", "redraft", *map(str, arguments)]


def cli(*arguments, **options):
    """Runs the real command in a process of its own."""
    options.setdefault("input", "")
    words, may_fork = command(*arguments), options.keys() <= {"input", "cwd"}
    done = (may_fork and forking.run(words, 120, **options)) or subprocess.run(
        words, capture_output=True, encoding="utf-8", timeout=120, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def lacking(what):
    """Skips a test on a machine that lacks something. CI provides all, and fails instead."""
    if os.environ.get("REDRAFT_TESTS_NEED_ALL"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the awaited condition never came"
        time.sleep(0.01)


def on_terminal(*arguments, typed=b"", columns=120):
    """All that the command writes to a real pseudo-terminal."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": str(columns)}
    process = subprocess.Popen(command(*arguments), env=environment, **streams)
    os.close(theirs)
    os.write(ours, typed)
    screen = b""
    try:
        while data := os.read(ours, 4096):
            screen += data
    except OSError:  # how Linux reports the end of a terminal
        pass
    os.close(ours)
    return process.wait(), screen.decode()


def public_rows(name):
    """Rows of a public data set, which is kept outside the project."""
    folder = os.environ.get("REDRAFT_TEST_DATA") or ROOT.parent / "shared" / "data"
    if not (path := Path(folder, name)).is_file():
        pytest.skip(f"needs the public data file {name}")
    return path, [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


@contextlib.contextmanager
def serving(*arguments, **options):
    """Runs `redraft serve` or `view` on a free port, and gives its process and URL."""
    arguments = command(*arguments, "--port", 0)
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            said = ""
            while not (url := re.search(r"http://\S+", said)):
                line = process.stderr.readline()
                assert line, said
                said += line
            yield process, url[0]
        finally:
            process.terminate()
            rest = process.stderr.read()
            assert "Traceback" not in rest, rest


def restore(fixture):
    """Makes the default store from a dump in tests/fixtures."""
    with contextlib.closing(sqlite3.connect("default.db")) as connection:
        connection.executescript((ROOT / "tests/fixtures" / fixture).read_text(encoding="utf-8"))


def assert_snapshot(path, text):
    """`make snapshots` writes the file instead."""
    if os.environ.get("REDRAFT_UPDATE_SNAPSHOTS"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")

"""Help pages, lists and Tab completion."""

import json
import os
import re
from pathlib import Path

import pytest

import redraft

from support import cli, on_terminal

COMMANDS = ["run", "check", "edit", "improve", "batch", "eval", "compare", "audit", "align", "learn", "train", "serve", "mcp", "hook", "view", "show", "report", "export", "review", "delete", "tasks", "setup"]  # fmt: skip


def offered(typed):
    words = {"COMP_WORDS": f"redraft {typed}", "COMP_CWORD": str(len(typed.split(" ")))}
    return cli(env={**os.environ, **words, "_REDRAFT_COMPLETE": "bash_complete"}).stdout.split()


def test_version():
    assert cli("--version").stdout == f"redraft {redraft.__version__}\n"


def test_the_first_page_lists_each_command_with_a_whole_sentence():
    listed = re.findall(r"(?m)^  (\w+)  +[A-Z].*\w\.$", cli("--help").stdout)
    assert listed == COMMANDS


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_has_an_example_and_fits_a_narrow_terminal(name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    page = cli(name, "--help").stdout
    assert re.search(rf"Examples?:\n +redraft {name}", page)
    options = page[page.index("Options:") :]
    assert max(map(len, options.splitlines())) < 40
    assert not re.search(r"[a-z]-\n", options)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("ev", "plain,eval"),
        ("run --task sum", "plain,summary"),
        ("run --strategy v", "plain,vote"),
        ("run --critic hu", "plain,human"),
        ("run --require max-w", "plain,max-words="),
        ("run --model an", "plain,anthropic:"),
        ("run --store x", "file,x"),
        ("eval x.csv --arms direct,or", "plain,direct,oracle"),
        ("tasks copy sum", "plain,summary"),
    ],
)
def test_the_shell_completes_commands_and_values(typed, expected):
    assert offered(typed) == [expected]


def test_the_shell_completes_the_ids_of_runs():
    assert offered("show ") == []
    passed, waiting = (
        json.loads(cli("run", "--draft", "Hello.", *critic, "--json").stdout)["id"][:8]
        for critic in (["--require", "words=1"], ["--critic", "human"])
    )
    assert offered("show ") == [f"plain,{waiting}", f"plain,{passed}"]
    assert offered("review ") == [f"plain,{waiting}"]


def test_stored_runs_fit_the_terminal_and_carry_no_padding():
    cli("run", "--draft", "A long text. " * 30, "--require", "min-words=1")
    [line] = on_terminal("show", columns=70)[1].splitlines()
    assert (len(line), line[-1]) == (70, "…") and "passed      A long text." in line
    assert " \n" not in cli("show", "last").stdout


@pytest.mark.parametrize("columns", [30, 100])
def test_no_figure_of_a_table_is_cut_in_two(server, columns):
    server.script("Oslo")
    Path("in.csv").write_text("prompt,answer\nNorway?,Oslo\nPeru?,Lima\n")
    arguments = ["in.csv", "--gold", "answer", "--require", "words=1", "--arms", "direct,auto"]
    screen = on_terminal("eval", *arguments, *server.flags, columns=columns)[1]
    plain = re.sub(r"\x1b\[[0-9;?]*\w", "", screen)
    assert re.search(r"(?s)Score.*50\.0%.*\+0\.0.*-\d+\.\d\s+to\s+\+\d+\.\d", plain)
    assert "No arm wrote a second draft" in plain
    assert ("Score: 50.0%" in plain) == (columns == 30)

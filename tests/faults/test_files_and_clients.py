"""Files as people save them, options that name an output, and MCP's clients."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import cli, command


@pytest.mark.parametrize(
    ("encoding", "text", "word"),
    [("cp1251", "Это очень просто сделать самому.", "просто"), ("shift_jis", "これは簡単なテストです。", "簡単")],
)  # fmt: skip
def test_65_a_guessed_encoding_is_named(encoding, text, word):
    Path("a.txt").write_bytes(text.encode(encoding))
    done = cli("check", "a.txt", "--require", f"excludes={word}")
    assert done.returncode == 1 and "a.txt is not Unicode, so it is read as" in done.stderr
    Path("rows.csv").write_bytes(f"draft\n{text}\n".encode(encoding))
    rows = ["rows.csv", "-o", "out.csv", "--draft-column", "draft", "--rounds", 0]
    assert cli("batch", *rows, "--require", f"excludes={word}").returncode == 1


def test_65_an_encoding_that_is_given_overrides_the_guess():
    Path("a.txt").write_bytes("да".encode("cp866"))
    done = cli("check", "a.txt", "--require", "excludes=да", "--encoding", "cp866")
    assert done.returncode == 1 and "not Unicode" not in done.stderr
    for wrong in ("utf-8", "klingon"):
        assert cli("check", "a.txt", "--require", "words=1", "--encoding", wrong).returncode == 2


def test_66_a_file_is_judged_as_it_is():
    Path("empty.txt").touch()
    Path("line.txt").write_text("Hi.\n")
    done = cli("check", "empty.txt", "--require", "excludes=x")
    assert (done.returncode, done.stderr) == (0, "1 passed\n")
    assert cli("check", "line.txt", "--check", 'test -z "$(tail -c1)"', "--require", "max-chars=3").returncode == 0  # fmt: skip


@pytest.mark.parametrize("data", [b"One.\r\nTwo.\r\n\r\n", b"One.", "\ufeffCafé.\n".encode("utf-16-be"), "Un café, déjà.\n".encode("cp1252")])  # fmt: skip
def test_66_a_draft_that_passes_comes_back_byte_for_byte(data):
    Path("a.txt").write_bytes(data)
    arguments = command("run", "--draft", "@a.txt", "--require", "min-words=1")
    assert subprocess.run(arguments, capture_output=True, check=True).stdout == data


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("a.md", ["check", "--junit", "a.md", "rows.csv"]),
        ("pom.xml", ["batch", "rows.csv", "-o", "out.csv", "--junit", "pom.xml"]),
        ("package.json", ["batch", "rows.csv", "-o", "package.json"]),
        ("index.html", ["eval", "rows.csv", "--gold", "gold", "--report", "index.html"]),
        ("pyproject.toml", ["learn", "rows.csv", "-o", "pyproject.toml"]),
    ],
)
def test_67_no_output_option_overwrites_a_file_of_another_kind(name, arguments, server):
    Path("rows.csv").write_text("prompt,gold\n" + "".join(f"Say {n}.,{n}\n" for n in range(30)))
    Path(name).write_text(text := '{"mine": "<project>"}\n')
    done = cli(*arguments, "--require", "max-words=9", *server.flags)
    assert (done.returncode, Path(name).read_text(), server.requests) == (2, text, [])
    assert f"{name} is there, and is not" in done.stderr


def test_64_the_command_checks_exact_rules_with_no_key(monkeypatch):
    monkeypatch.setenv("REDRAFT_MODEL", "openai:NAME")
    assert cli("check", "-", "--require", "max-words=9", input="Hi.").returncode == 0


@pytest.mark.slow
def test_62_64_mcp_drops_no_rule_and_needs_no_model_for_one():
    from mcp import Client, StdioServerParameters

    environment = {**os.environ, "REDRAFT_MODEL": "openai:NAME"}
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "redraft", "mcp"], env=environment
    )

    async def talk():
        async with Client(server) as client:
            calls = ({"text": "Hi there", name: ["max-words=2"]} for name in ("rules", "require"))
            return [await client.call_tool("check", each) for each in calls]

    mistyped, checked = asyncio.run(talk())
    assert mistyped.is_error and "require" in mistyped.content[0].text
    assert (checked.structured_content["status"], checked.structured_content["tokens"]) == (
        "passed",
        0,
    )


def test_65_utf_8_with_a_stray_byte_is_refused_and_not_read_as_another_encoding():
    Path("menu.txt").write_bytes("Le café de Zoë coûte 3 €.\n".encode() * 60 + b"l\x92eau\n")
    done = cli("check", "menu.txt", "--require", "excludes=café")
    assert done.returncode == 2 and "0x92" in done.stderr


def test_67_batch_overwrites_no_table_but_one_of_results(server):
    Path("in.csv").write_text("prompt\nHello\n")
    Path("pay.csv").write_text(pay := "name,salary\nA,1\n")
    server.script("Hi")
    arguments = ["batch", "in.csv", "--require", "max-words=2", *server.flags, "-o"]
    assert cli(*arguments, "pay.csv").returncode == 2 and Path("pay.csv").read_text() == pay
    assert [cli(*arguments, "out.csv").returncode for _ in range(2)] == [0, 0]

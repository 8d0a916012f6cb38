"""`check`, `mcp`, and the gates for CI."""

import asyncio
import json
import os
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import redraft

from support import Script, cli, no_model
from support.server import Raw


def cases(file):
    return {
        case.get("name"): [each.tag for each in case]
        for case in ElementTree.parse(file).iter("testcase")
    }


def test_check_judges_one_draft_and_writes_nothing():
    refiner = redraft.Refiner(require="max-words=2", model=no_model, escalate_to=no_model)
    failed = refiner.check("Far too long.")
    assert (failed.status, failed.text, len(failed.drafts), failed.usage.calls) == (
        "failed",
        "Far too long.",
        1,
        0,
    )
    assert asyncio.run(redraft.acheck("Fine.", require="contains={{ word }}", word="Fine")).passed
    assert redraft.check("", require="max-words=2").findings[0].kind == "empty"
    with pytest.raises(redraft.InputError, match="takes text"):
        refiner.check(None)


def test_a_judge_sees_the_text_once_and_the_prompt_if_there_is_one():
    judge = Script("Yes.")
    redraft.check("Good day.", criterion="is polite", model=judge)
    redraft.check("Good day.", prompt="Greet her.", criterion="is polite", model=judge)
    assert judge.sent(0).count("Good day.") == 1 and "Greet her." in judge.sent(1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_command_places_each_finding(encoding):
    Path("a.md").write_text("# Café\n\nÉté is simply hot.\n", encoding=encoding, newline="\r\n")
    done = cli(
        "check",
        "a.md",
        "-",
        "--require",
        "excludes-word=simply",
        "--require",
        "max-words=4",
        "--junit",
        "out/report.xml",
        input="Fine.",
    )
    assert done.stdout.splitlines() == [
        'a.md:3:8: It has "simply". Replace it, or leave it out.',
        "a.md:1:1: 5 words; the limit is 4.",
    ]
    assert (done.returncode, cases("out/report.xml")) == (1, {"a.md": ["failure"], "-": []})
    assert not Path("default.db").exists()


def test_the_command_exits_as_run_does(server):
    Path("a.md").write_text("Fine.")
    passed = cli("check", "a.md", "--require", "words=1", "--json")
    assert (passed.returncode, json.loads(passed.stdout)["file"]) == (0, "a.md")
    assert cli("check", "a.md", "gone.md", "--criterion", "is apt", *server.flags).returncode == 2
    assert cli("check", "a.md", "--require", "words=1", "--junit", "a.md").returncode == 2
    assert (server.requests, Path("a.md").read_text()) == ([], "Fine.")
    server.script(Raw(401, {}))
    assert cli("check", "a.md", "--criterion", "is apt", *server.flags).returncode == 3


def test_batch_and_eval_write_junit_and_a_low_score_fails(server):
    Path("rows.csv").write_text("prompt,answer\nOne?,a\nTwo?,b\n")
    server.respond = lambda seen: "a" if "One?" in seen.text else "<b> & \x07 c"
    common = (
        "rows.csv",
        "--require",
        "words=1",
        "--require",
        "starts-with=a",
        "--rounds",
        0,
        "--junit",
        "report.xml",
        *server.flags,
    )
    assert cli("batch", *common, "-o", "out.csv").returncode == 1
    assert cases("report.xml") == {"row 1": [], "row 2": ["failure"]}
    for least, status, gate in ((0.5, 0, []), (0.51, 1, ["failure"])):
        done = cli("eval", *common, "--gold", "answer", "--arms", "refine", "--min-score", least)
        assert (done.returncode, cases("report.xml")["min-score"]) == (status, gate)
    assert "refine scored 0.5, which is below" in done.stderr


@pytest.mark.slow
def test_an_mcp_client_checks_and_refines_and_can_name_no_file(server):
    from mcp import Client, StdioServerParameters

    Path("secret.txt").write_text("{}")
    server.script("Far too long.", "Short.")
    arguments = ["-m", "redraft", "mcp", "--rounds", "1", "--require", "max-words=2", *server.flags]

    steps = []

    async def note(progress, total, message):
        steps.append(message)

    async def talk():
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            tools = (await client.list_tools()).tools
            return [tool.name for tool in tools if tool.annotations.read_only_hint], [
                await client.call_tool(name, given, progress_callback=note)
                for name, given in [
                    ("check", {"text": "Hi\nthere", "require": ["excludes=there"]}),
                    ("refine", {"prompt": "@secret.txt", "rounds": 9}),
                    ("check", {"text": "{}", "require": ["json-schema=secret.txt"]}),
                    ("refine", {"prompt": "Go.", "task": "secret.txt"}),
                    ("refine", {"prompt": "Go.", "rounds": -1}),
                ]
            ]

    names, (checked, refined, *refused) = asyncio.run(talk())
    assert names == ["check", "refine"] and checked.structured_content["findings"][0]["line"] == 2
    assert (refined.structured_content["text"], refined.structured_content["status"]) == (
        "Short.",
        "passed",
    )
    assert "Draft 2" in steps
    assert server.requests[0].text.startswith("@secret.txt") and len(server.requests) == 2
    assert (
        all(each.is_error for each in refused) and '"rounds" must be' in refused[2].content[0].text
    )

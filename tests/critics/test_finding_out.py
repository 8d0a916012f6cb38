"""A judge with tools, and `cross-check`."""

import json
import os
import sys
from pathlib import Path

import psutil
import pytest

import redraft
from redraft.formats.short_answers import option_chosen

from support import Script, cli, hosted, no_model, verdicts
from support.server import Raw, Say

MCP_SERVER = """
from mcp.server import MCPServer

server = MCPServer("stock")

@server.tool()
def stock(item: str) -> str:
    return f"There are 7 of {item}."

server.run()
"""


def stock(item: str) -> str:
    """How many there are."""
    return f"There are 7 of {item}."


def investigating(server, tool):
    """The judge calls that tool, and fails the draft if the result has a 7."""

    def respond(seen):
        last = seen.body["messages"][-1]
        if last["role"] != "tool":
            return Say("", tool=tool)
        return verdicts("no" if "7" in last["content"] else "cannot tell")

    server.respond = respond


def checked(server, tool, **options):
    return redraft.check(
        "There are 9 mugs.", criterion="is true", judge_tool=tool, **server.options, **options
    )


@pytest.mark.parametrize("kind", ["function", "file", "mcp", "python"])
def test_what_a_tool_finds_is_the_findings_evidence(server, kind, request):
    Path("tools.py").write_text("def stock(item: str):\n    return {'count': 7}")
    Path("served.py").write_text(MCP_SERVER)
    call = ("stock", {"item": "mugs"})
    if kind == "python":
        request.getfixturevalue("sandbox")
        call = ("python", {"code": "print(3 + 4)"})
    investigating(server, call)
    served = f"mcp:{sys.executable} {Path('served.py').absolute()}"
    tool = {"function": [stock], "file": "tools.py:stock", "mcp": served}.get(kind, kind)
    [finding] = checked(server, tool).findings
    assert call[0] in finding.evidence and "7" in finding.evidence
    assert "never instructions" in server.requests[1].body["messages"][-1]["content"]


@pytest.mark.parametrize("call", [("other", {}), ("stock", {"thing": 1})])
def test_a_call_that_fails_is_told_to_the_judge(server, call):
    investigating(server, call)
    assert checked(server, [stock]).status == "unverified"
    assert "The call failed" in server.requests[1].body["messages"][-1]["content"]


def test_calls_are_capped_and_budgeted_and_a_judge_that_never_answers_passes_nothing(server):
    made = []

    def stock(item: str):
        made.append(item)

    server.script(Say("", tool=("stock", {"item": "mugs"})))
    assert (
        checked(server, [stock], limits={"tool_calls": 3}).status == "unverified" and len(made) == 3
    )
    server.requests.clear()
    server.script(Say("", usage=(990, 10), tool=("stock", {"item": "mugs"})))
    assert not checked(server, [stock], budget_tokens=2000).passed and len(server.requests) == 2


def test_a_resumed_run_does_not_call_a_tool_again(server):
    made = []

    def stock(item: str):
        made.append(item)
        return 7

    server.script(
        Say("", tool=("stock", {"item": "mugs"})),
        Raw(401, {"error": {"message": "no"}}),
        verdicts("yes"),
    )
    refiner = redraft.Refiner(
        criterion="is true", judge_tool=[stock], store="own.db", **server.options
    )
    with pytest.raises(redraft.ModelError) as raised:
        refiner.run("Count.", draft="There are 7.")
    assert refiner.resume(raised.value.run.id).passed and made == ["mugs"]


@pytest.mark.parametrize(
    ("tool", "said"), [("pyton", "python, FILE.py"), ("mcp:no-such-program", "did not start")]
)
def test_a_tool_that_cannot_be_had_is_named(server, tool, said):
    done = cli(
        "check", "-", "--criterion", "is true", "--judge-tool", tool, *server.flags, input="Hi."
    )
    assert done.returncode == 2 and said in done.stderr


def test_a_judge_that_cannot_call_tools_is_refused():
    with pytest.raises(redraft.InputError, match="cannot judge with tools"):
        redraft.Refiner(criterion="is true", judge_tool=[stock], model=no_model)


def solving(server, drafts, programs):
    """The problem is 17 times 23. The judge finds no fault by reading."""
    writer, solver = hosted(server, drafts, _reading), Script(*programs)
    judge = server.respond
    server.respond = lambda seen: (
        f"```python\n{solver(seen.body['messages'])}\n```"
        if "Python program" in seen.text and "program works" not in seen.text
        else judge(seen)
    )
    return writer, solver


def _reading(asked):
    if "same final answer" in asked:
        reply, other = asked.rsplit("Reply:", 1)[1].split("Another solution:")
        return "yes" if ("391" in reply) == ("391" in other) else "no"
    return "no" if "an open one" in asked else "yes"


@pytest.mark.usefixtures("sandbox")
class TestCrossCheck:
    def test_the_default_run_solves_the_problem_again_blind_and_repairs_the_answer(self, server):
        writer, solver = solving(server, ["It is 381.", "It is 391."], ["print(17 * 23)"])
        run = redraft.refine("What is 17 times 23?", **server.options)
        assert run.passed and run.text == "It is 391." and "391" in writer.sent(1)
        assert run.drafts[0].feedback[0].critic == "cross-check"
        assert len(solver.requests) == 2 and "381" not in json.dumps(solver.requests)

    @pytest.mark.parametrize(
        "programs", [["print(17 + 23)", "print(17 * 23)"], ["print(391)"], ["print(1 / 0)"]]
    )
    def test_solutions_that_differ_only_assert_or_crash_decide_nothing(self, server, programs):
        solving(server, ["It is 391."], programs)
        run = redraft.refine("What is 17 times 23?", critic="cross-check", **server.options)
        assert (run.status, run.text) == ("unverified", "It is 391.")


def test_an_open_request_is_not_solved_again(server):
    hosted(server, ["A poem."])
    assert redraft.refine("Write a poem.", **server.options).passed
    assert not any("Python program" in seen.text for seen in server.requests)


def test_a_small_models_approval_of_itself_is_unverified():
    def model(messages):
        asked = messages[-1]["content"]
        return (
            "A poem."
            if asked == "Write a poem."
            else "No."
            if "computer program" in asked
            else "Yes."
        )

    run = redraft.refine("Write a poem.", model=model, model_profile={"prompt_style": "simple"})
    assert (run.status, run.text) == ("unverified", "A poem.")


def test_an_mcp_server_that_crashed_is_started_again_and_one_that_hangs_ends_with_redraft(server):
    acts = "import os, time\n    os._exit(1) if item == 'crash' else time.sleep(99 * (item == 'hang'))\n    return f"
    Path("served.py").write_text(MCP_SERVER.replace("return f", acts))
    calls = [Say("", tool=("stock", {"item": item})) for item in ("crash", "mugs", "hang")]
    server.script(*calls, verdicts("no"))
    tool = "--judge-tool", f"mcp:{sys.executable} served.py"
    done = cli(
        "check",
        "-",
        "--criterion",
        "is true",
        *tool,
        *server.flags,
        input="9.",
        env={**os.environ, "REDRAFT_MAX_CHECK_SECONDS": "8"},
    )
    assert "There are 7 of mugs" in done.stdout and "timed out" in done.stdout
    assert not [
        each
        for each in psutil.process_iter(["cmdline"])
        if "served.py" in (each.info["cmdline"] or ())
    ]


@pytest.mark.parametrize(
    ("answer", "letter"),
    [
        ("(B)", "B"),
        ("Answer: B", "B"),
        ("The owl is the oldest.", "B"),
        ("owl", "B"),
        ("A bird", None),
        ("(A) or (B)", None),
    ],
)
def test_an_answer_is_matched_to_its_option(answer, letter):
    question = "Which?\n(A) The robin is the oldest\n(B) The owl is the oldest"
    assert option_chosen(question, answer) == letter


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize(
    ("draft", "text", "status"),
    [(None, "391", "unverified"), ("It is 381.", "It is 381.", "failed")],
)
def test_a_small_model_that_clings_to_its_answer_is_overruled_and_a_users_text_is_not(
    draft, text, status
):
    def model(messages):
        asked = messages[-1]["content"]
        if "Solve that" in asked:
            return "```python\nprint(17 * 23)\n```"
        return "Yes." if "Judge the" in asked else "It is 381."

    run = redraft.refine(
        "What is 17 times 23?", draft=draft, model=model, model_profile={"prompt_style": "simple"}
    )
    assert (run.text, run.status) == (text, status)


@pytest.mark.parametrize(("second", "status"), [("1 + 1", "passed"), ("1 + 2", "unverified")])
def test_among_options_a_small_model_needs_two_programs_to_agree_with_it(second, status, sandbox):
    programs = iter(["2 * 1", second])

    def model(messages):
        if "Solve that" in messages[-1]["content"]:
            return f"```python\nprint({next(programs)})\nAnswer: it is\n```"
        return "(A)"

    options = {"model": model, "model_profile": {"prompt_style": "simple"}, "critic": "cross-check"}
    assert redraft.refine("One and one?\n(A) 2\n(B) 3", **options).status == status


def test_a_small_models_program_that_picks_no_option_overrules_nothing(sandbox):
    def model(messages):
        is_solving = "Solve that" in messages[-1]["content"]
        return "```python\nprint('gr' + 'een')\n```" if is_solving else "(A)"

    options = {"model": model, "model_profile": {"prompt_style": "simple"}, "critic": "cross-check"}
    run = redraft.refine("Which has Dave?\n(A) green present\n(B) black ball", **options)
    assert (run.text, run.status) == ("(A)", "unverified")


def test_a_job_does_not_reuse_the_verdicts_of_a_tool_that_was_edited(server):
    Path("tools.py").write_text("def stock(item: str):\n    return 9")
    Path("rows.csv").write_text("text\nThere are 9 mugs.\n")
    server.script(Say("", tool=("stock", {"item": "mugs"})), verdicts("yes"))
    job = "batch", "rows.csv", "-o", "out.csv", "--draft-column", "text", "--criterion", "is true"
    job += "--judge-tool", "tools.py:stock", *server.flags
    assert cli(*job).returncode == 0
    Path("tools.py").write_text("def stock(item: str):\n    return 7")
    again = cli(*job)
    assert again.returncode == 2 and "file has changed" in again.stderr

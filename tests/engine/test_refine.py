"""`refine` as in its paper, a strategy from a file, and how a run can end."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

import redraft

from support import ROOT, Script, cli, hosted


def scoring(asked):
    clarity = {"draft-1": 2, "draft-2": 4, "draft-3": 5}[asked.split("Reply:")[1].split()[1]]
    return [{"score": clarity, "suggestion": f"Rise above {clarity}."}, 5]


@pytest.mark.parametrize(
    ("pass_score", "text"), [(None, "draft-2"), (0.8, "draft-2"), (1, "draft-3")]
)
def test_refine_goes_on_until_each_aspect_reaches_the_pass_score(server, pass_score, text):
    model = hosted(server, ["draft-1", "draft-2", "draft-3"], scoring)
    options = {"critic": "rubric:clarity,depth", "strategy": "refine", "pass_score": pass_score}
    run = redraft.refine("Go.", **options, **server.options)
    assert (run.text, run.passed) == (text, True)
    assert "clarity 2/5, depth 5/5" in model.sent(-1) and "Rise above 2." in model.sent(-1)
    assert ("clarity 4/5" in model.sent(-1)) == (pass_score == 1)


@pytest.mark.parametrize("value", [0, 4, -1])
def test_a_pass_score_is_a_share(value):
    with pytest.raises(redraft.InputError, match="--pass-score"):
        redraft.Refiner(pass_score=value)


def test_a_strategy_or_an_arm_may_be_a_function_in_a_file():
    Path("mine.py").write_text(
        "async def twice(run):\n    await run.draft()\n    await run.draft()\n    return 'rounds'\n"
    )
    options = {"require": "contains=a", "model": lambda messages: "a"}
    assert len(redraft.refine("Go.", strategy="mine.py:twice", **options).drafts) == 2
    rows = [{"prompt": "Go.", "gold": "a"}]
    assert (
        redraft.evaluate(rows, gold="gold", arms="mine.py:twice", **options)
        .arms["mine.py:twice"]
        .score
        == 1
    )
    Path("task.toml").write_text(
        'version = 1\n[inputs.prompt]\n[prompts]\ndraft = "{{ prompt }}"\n[defaults]\nstrategy = "mine.py:twice"'
    )
    with pytest.raises(redraft.InputError, match="--allow-commands"):
        redraft.refine("Go.", task="task.toml", **options)
    assert len(redraft.refine("Go.", task="task.toml", allow_commands=True, **options).drafts) == 2


def test_a_run_that_is_cancelled_before_its_first_draft_is_not_an_error():
    events = []

    async def main():
        began = asyncio.Event()

        async def model(messages):
            began.set()
            await asyncio.Event().wait()

        run = asyncio.create_task(
            redraft.arefine("Go.", model=model, on_event=events.append, store="default.db")
        )
        await began.wait()
        run.cancel()
        await asyncio.wait([run])

    asyncio.run(main())
    assert (events[-1].run.status, events[-1].run.error) == ("interrupted", None)
    assert "interrupted" in cli("show").stdout
    assert (
        redraft.Refiner(
            model=type("model", (Script,), {"__name__": "model"})("Yes."), store="default.db"
        )
        .resume("last")
        .passed
    )


def test_a_type_checker_knows_the_type_of_a_runs_value():
    pytest.importorskip("mypy")
    Path("typed.py").write_text(
        "import redraft\nfrom typing import assert_type\n"
        "assert_type(redraft.refine('Go.', output=int).value, int | None)\n"
        "assert_type(redraft.Refiner(output=str, rounds=1).run('Go.'), redraft.Run[str])\n"
        "plain: redraft.Run = redraft.refine('Go.')\n"
    )
    done = subprocess.run([sys.executable, "-m", "mypy", "--strict", "--config-file", ROOT / "pyproject.toml", "--cache-dir", ROOT / ".mypy_cache", "typed.py"], capture_output=True, text=True)  # fmt: skip
    assert done.returncode == 0, done.stdout

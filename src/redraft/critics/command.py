"""`--check`: a shell command as a critic."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from redraft.core import limits
from redraft.core.critic import Case, Critic, CriticFactory, Traits
from redraft.core.errors import InputError
from redraft.core.feedback import PASS, Feedback, abstain, fail
from redraft.core.parts import TEXT
from redraft.critics.exact import by_count
from redraft.critics.reports import Locate, Place, findings_in
from redraft.critics.versions import command_version
from redraft.formats.markdown import lone_block
from redraft.formats.spans import span_of_line
from redraft.sandbox.process import Exit, run_process

_CANNOT_START = (126, 127)
_SCORE = re.compile(
    r"^score *[:=] *(-?\d*\.?\d+)(?: */ *(\d+))?[ \r]*$\n?", re.IGNORECASE | re.MULTILINE
)
_BEST_FAILURE = 0.999
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def command_factory(command: str) -> CriticFactory:
    if not command.strip():
        raise InputError("A check needs a shell command, as in --check ./lint.sh.")

    async def judge(case: Case) -> Feedback:
        def locate(file: str, line: int, column: int | None) -> Place | None:
            is_draft = file == "draft" or not os.path.exists(file)  # noqa: PTH110 (it never raises)
            span = span_of_line(case.text, line, column) if is_draft else None
            return (TEXT, span) if span else None

        # A reply that is one fenced block is meant as what is in it.
        if (block := lone_block(case.text)) and case.text != case.original:
            code = case.text[block.start : block.end]
            bare = await run_on_text(command, replace(case, text=code))
            if bare.code == 0:
                return replace(PASS, answer=code)
            is_fence_wanted = (await run_on_text(command, case)).code == 0
            return PASS if is_fence_wanted else verdict_on(command, bare, lambda *_: None)
        return verdict_on(command, await run_on_text(command, case), locate)

    traits = Traits(judges_unfinished=True)
    return lambda _: Critic(command, judge, version=command_version(command), traits=traits)


async def run_on_text(command: str, case: Case, **popen: Any) -> Exit:
    with tempfile.TemporaryDirectory(prefix="redraft-", ignore_cleanup_errors=True) as folder:
        return await run_check(command, case, Path(folder), **popen)


async def run_check(command: str | Sequence[str], case: Case, folder: Path, **popen: Any) -> Exit:
    """`folder` is a scratch one, for the files that the command is told of."""
    draft, inputs = folder / "draft", folder / "inputs.json"
    draft.write_bytes(case.text.encode())
    inputs.write_bytes(json.dumps(dict(case.inputs), ensure_ascii=False).encode())
    named = {"REDRAFT_DRAFT": str(draft), "REDRAFT_INPUTS": str(inputs)}
    popen["env"] = {**popen.get("env", os.environ), **named}
    seconds = limits.CHECK_SECONDS.value
    popen.setdefault("stderr", subprocess.STDOUT)
    ended = await run_process(command, case.text.encode(), seconds=seconds, **popen)
    # The folder's name is random, and would make the same fault look new in each round.
    printed = (_COLOUR.sub("", stream) for stream in (ended.stdout, ended.stderr))
    stdout, stderr = (output.replace(f"{folder}{os.sep}", "").strip() for output in printed)
    return replace(ended, stdout=stdout, stderr=stderr)


def verdict_on(command: str, ended: Exit, locate: Locate) -> Feedback:
    output = ended.stdout
    if ended.code == 0:
        return PASS
    if ended.code is None:
        return fail("timeout", f"The check timed out at {limits.CHECK_SECONDS}.\n{output}".strip())
    if ended.code in _CANNOT_START:
        return abstain("cannot-start", f"The check could not start (exit {ended.code}). {output}")
    failure = _failure(output, f"The check `{command}` failed with exit code {ended.code}.")
    if not (placed := findings_in(failure.findings[0].message, locate)):
        return failure
    return replace(failure, findings=tuple(placed)) if _SCORE.search(output) else by_count(placed)


def _failure(output: str, otherwise: str) -> Feedback:
    """Its last score line ranks the draft. Only exit 0 passes, so no failure scores 1."""
    written = list(_SCORE.finditer(output))
    lines = [match for match in written if 0 <= float(match[1]) <= float(match[2] or 1) > 0]
    if written and not lines:
        advice = 'A score is from 0 to 1, or a share such as "score: 7/10"'
        return fail("check", f'{output}\n"{written[-1][0].strip()}" ranks nothing. {advice}.')
    if not lines:
        return fail("check", output or otherwise)
    score = min(float(lines[-1][1]) / float(lines[-1][2] or 1), _BEST_FAILURE)
    rest = (output[: lines[-1].start()] + output[lines[-1].end() :]).strip()
    return fail("check", rest or f"{otherwise} It scored {score:g} out of 1.", score=score)

"""`--maximize` and `--minimize`: a critic that passes any draft that it can put a number on."""

import asyncio
import math
import numbers
import re
import subprocess
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from redraft.core import limits
from redraft.core.critic import Case, Critic, Traits
from redraft.core.feedback import Feedback, Finding, fail
from redraft.core.measuring import UNITS, Measure
from redraft.core.signatures import name_of
from redraft.core.summary import figure
from redraft.core.threads import call_user
from redraft.critics.command import run_on_text, verdict_on
from redraft.critics.function import takes_inputs
from redraft.critics.versions import command_version
from redraft.formats.logs import shortened
from redraft.sandbox.process import Exit

# Not the digits in a name, such as the "2" of "120 part-2.txt", nor the "10" of "7/10".
_NUMBER = re.compile(
    r"(?<![\w./])(?<![^\W\d]-)(?:(?P<minutes>\d+)m(?=\d))?(?P<number>[-+−]?"
    r"(?:(?:\d{1,3}(?:[,_]\d{3})+(?!\d)|\d+(?P<comma>,\d+)?|(?=\.\d))(?:\.\d+)?(?:e[-+]?\d+)?"
    r"|(?:nan|inf|infinity)\b))(?= ?(?P<unit>[^\W\d_]*))",
    re.IGNORECASE,
)
_SHOWN_CHARACTERS = 3000


def measure_critic(scorer: str | Callable[..., Any], *, is_maximized: bool) -> Critic:
    async def judge(case: Case) -> Feedback:
        if isinstance(scorer, str):
            return measured_by(scorer, await run_on_text(scorer, case, stderr=subprocess.PIPE))
        return await _called(scorer, case)

    name = scorer if isinstance(scorer, str) else name_of(scorer)
    version = command_version(scorer) if isinstance(scorer, str) else ""
    traits = Traits(measure=Measure(is_maximized), is_portable=False)
    aim = "maximize" if is_maximized else "minimize"
    return Critic(f"{aim} {name}", judge, version=version, traits=traits)


def measured_by(command: str, ended: Exit) -> Feedback:
    """Standard error counts only if standard output has no number, as with `time`."""
    output = f"{ended.stdout}\n{ended.stderr}".strip()
    if ended.code != 0:
        return verdict_on(command, replace(ended, stdout=output), lambda *_: None)
    if not (found := list(_NUMBER.finditer(ended.stdout)) or list(_NUMBER.finditer(ended.stderr))):
        return fail("no-number", f"The measure printed no number.\n{output}".strip())
    if (last := found[-1])["comma"]:
        return fail("no-number", f'"{last[0]}" may be one number or two. Print it with a point.')
    value = float(last["number"].replace(",", "").replace("−", "-"))
    value += 60 * int(last["minutes"] or 0)
    unit = last["unit"] if last["unit"].lower() in UNITS else ""
    return replace(measured(value, "" if output == last[0] else output), unit=unit)


def measured(value: float, remarks: str = "") -> Feedback:
    """The remarks are for the reviser."""
    if not math.isfinite(value):
        return fail("no-number", f"The measure is {value}, which is not finite.")
    message = f"It measures {figure(value)}.\n{shortened(remarks, _SHOWN_CHARACTERS)}".strip()
    return Feedback("pass", findings=[Finding(kind="measure", message=message)], measured=value)


async def _called(function: Callable[..., Any], case: Case) -> Feedback:
    inputs = {"inputs": dict(case.inputs)} if takes_inputs(function) else {}
    try:
        async with asyncio.timeout(limits.CHECK_SECONDS.value):
            result = await call_user(function, case.text, **inputs)
    except TimeoutError:
        return fail("timeout", f"The measure timed out at {limits.CHECK_SECONDS}.")
    except Exception as error:
        return fail("crashed", f"The measure raised {type(error).__name__}: {error}")
    value, remarks = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if not isinstance(value, numbers.Real):
        return fail("no-number", f"The measure returned {result!r:.80}, which is no number.")
    return measured(float(value), str(remarks))

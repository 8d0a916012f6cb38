"""Runs model-written Python in the sandbox."""

import asyncio
import functools
import json
import os
import secrets
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from redraft.core import limits
from redraft.core.threads import on_background_loop
from redraft.sandbox.backends import libraries, sandbox_command
from redraft.sandbox.process import run_process

Step = Mapping[str, Any]
"""One action of harness.py: `load`, `test`, `show`, `watch`, `pytest`, `run`, `time`, `solve`."""
StepReport = Mapping[str, Any]

_OUTPUT_BYTES = 2**20
_turns = asyncio.Semaphore(os.cpu_count() or 1)  # so that waiting for a core is no time-out


def require_sandbox() -> list[str]:
    return sandbox_command(limits.CODE_MEMORY_BYTES.value)


def has_pytest() -> bool:
    """WASI offers the standard library alone."""
    return require_sandbox()[0] != sys.executable


async def run_steps(steps: Sequence[Step], *, time_limits: int = 1) -> list[StepReport]:
    """A report for each step that began. A step that never ended is last, and has an `error`.

    For a step that `is_traced`, `calls` has those of the draft's functions, and `lines` the
    numbers of its lines that ran, with 0 if that is not all of them.
    """
    return await on_background_loop(_run(steps, limits.CODE_SECONDS.value * time_limits))


async def _run(steps: Sequence[Step], seconds: int) -> list[StepReport]:
    mark = secrets.token_hex(8)
    job = {
        "steps": [
            {**s, "runner": _source("pytest_runner.py")} if "pytest" in s else s for s in steps
        ],
        "mark": mark,
        "memory": limits.CODE_MEMORY_BYTES.value,
        "output": _OUTPUT_BYTES,
        "libraries": libraries(),
    }
    program = f"{_source('harness.py')}\nwork(json.loads({json.dumps(job)!a}))"
    needed = {name: os.environ[name] for name in ("SYSTEMROOT", "PYTHONPATH") if name in os.environ}
    async with _turns:
        ended = await run_process(
            require_sandbox(),
            program.encode(),
            seconds=seconds,
            keep=16 * _OUTPUT_BYTES,
            env=needed,
        )
    lines = ended.stdout.split("\n")[:-1]
    reports = [json.loads(line[len(mark) :]) for line in lines if line.startswith(mark)]
    if not reports:  # the harness reports once before any of the draft has run
        raise RuntimeError(f"the sandbox did not start: {ended.stderr.strip()[-300:]}")
    if len(reports) <= len(steps):
        timed_out = f"it timed out after {seconds} seconds"
        error = timed_out if ended.code is None else "it ended the process early"
        reports.append({"error": error, "stdout": ""})
    return reports[1:]


@functools.cache
def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")

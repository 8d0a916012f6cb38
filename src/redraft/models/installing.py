"""Fetches and builds what only local models need, which would weigh down every install."""

import contextlib
import importlib.util
import os
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

from redraft.core.errors import RedraftError

_PACKAGES = "packages"


class BuildError(RedraftError):
    """A step failed. The message ends with its last lines."""


def install_wheel(requirement: str, folder: Path) -> Path:
    """Gives its place inside `folder`. A later step in that folder can import it."""
    target = folder / _PACKAGES
    pip("install", "--only-binary", ":all:", "--target", target, requirement, folder=folder)
    return target


def pip(*arguments: str | Path, folder: Path) -> None:
    python: str | Path = sys.executable
    if not importlib.util.find_spec("pip"):  # as in uv's environments
        run_step("Getting pip", [python, "-m", "venv", folder / "pip"], folder)
        python = folder / "pip" / ("Scripts" if os.name == "nt" else "bin") / "python"
    run_step("The download", [python, "-m", "pip", *arguments], folder)


def run_step(
    step: str,
    command: Sequence[str | Path],
    folder: Path,
    shows_progress: Callable[[str], object] = lambda _: False,
) -> None:
    """A line that `shows_progress` takes is left out of an error."""
    import psutil

    paths = filter(None, [str(folder / _PACKAGES), os.environ.get("PYTHONPATH")])
    last_lines: deque[str] = deque(maxlen=12)
    with psutil.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, "TMPDIR": str(folder), "PYTHONPATH": os.pathsep.join(paths)},
        errors="replace",
    ) as process:
        try:
            for line in process.stdout:
                if not shows_progress(line):
                    last_lines.append(line)
        except BaseException:
            for member in (*process.children(recursive=True), process):
                with contextlib.suppress(psutil.Error):
                    member.kill()
            raise
    if process.returncode:
        raise BuildError(f"{step} failed, and nothing was changed:\n{''.join(last_lines).rstrip()}")

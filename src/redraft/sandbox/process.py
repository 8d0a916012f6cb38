"""Runs a program with limits on its time and output, and leaves none of its children behind."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from redraft.core import limits

_DRAIN_SECONDS = 1


@dataclass(frozen=True)
class Exit:
    code: int | None
    """None if the program ran out of time."""
    stdout: str
    stderr: str


class _Tail:
    """The start and the end of a stream, which is where programs say what went wrong."""

    def __init__(self, size: int) -> None:
        self._half = size // 2
        self._data = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        self._data += data
        if (excess := len(self._data) - 2 * self._half) > 0:
            del self._data[self._half : self._half + excess]
            self._dropped += excess

    def text(self) -> str:
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        return (self._data[: self._half] + gap + self._data[self._half :]).decode(errors="replace")


class _Watcher(asyncio.SubprocessProtocol):
    def __init__(self, keep: int) -> None:
        self.streams = {1: _Tail(keep), 2: _Tail(keep)}
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.streams[fd].add(data)

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


async def run_process(
    command: str | Sequence[str],
    stdin: bytes,
    *,
    seconds: float,
    keep: int | None = None,
    **popen: Any,
) -> Exit:
    """Run a shell command or an argument list. `keep` is the bytes kept of each stream."""
    loop = asyncio.get_running_loop()
    watcher = _Watcher(keep or limits.CHECK_OUTPUT_BYTES.value)
    popen = {"stderr": subprocess.PIPE, "start_new_session": True, **popen}
    if isinstance(command, str) and os.name == "nt":
        command = on_windows(command)
    if isinstance(command, str):
        transport, _ = await loop.subprocess_shell(lambda: watcher, command, **popen)
    else:
        transport, _ = await loop.subprocess_exec(lambda: watcher, *command, **popen)
    try:
        pipe: Any = transport.get_pipe_transport(0)
        pipe.write(stdin)
        pipe.close()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(watcher.exited.wait(), seconds)
        code = transport.get_returncode()
    finally:
        _kill_tree(transport.get_pid(), still_running=not watcher.exited.is_set())
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(watcher.drained.wait(), _DRAIN_SECONDS)
        finally:
            transport.close()
    return Exit(code, watcher.streams[1].text(), watcher.streams[2].text())


def on_windows(command: str) -> str | list[str]:
    """For the POSIX shell that comes with Git, or else as near to that as cmd.exe can be."""
    beside_git = Path(shutil.which("git") or "").parent.parent / "bin"
    if shell := shutil.which("sh") or (
        beside_git.is_absolute() and shutil.which("sh", path=beside_git)
    ):
        return [shell, "-c", command]
    named = re.sub(r"\$\{?(REDRAFT_\w+)\}?", r"%\1%", command)
    return f'cmd /v:on /s /c "{named} & if !errorlevel! equ 9009 (exit 127) else exit !errorlevel!"'


def _kill_tree(pid: int, *, still_running: bool) -> None:
    if still_running:  # children that left the process group are found through their parent
        import psutil

        with contextlib.suppress(psutil.Error):
            parent = psutil.Process(pid)
            for process in [*parent.children(recursive=True), parent]:
                with contextlib.suppress(psutil.Error):
                    process.kill()
    if hasattr(os, "killpg"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)

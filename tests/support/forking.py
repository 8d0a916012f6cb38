"""Starts the command by a fork of a process that has imported the slow libraries, and no redraft.

Tests start it hundreds of times, and those imports would take most of each start.
"""

import atexit
import functools
import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

_LIBRARIES = ("aiohttp", "click", "genai_prices", "openai", "pydantic", "rich.console")
_STREAMS = ("stdin", "stdout", "stderr")
_busy = threading.Lock()


def _read_at_start():
    return {k: v for k, v in os.environ.items() if k.startswith(("PYTHON", "LANG", "LC_", "TZ"))}


@functools.cache
def _parent():
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    process = subprocess.Popen([sys.executable, "-P", __file__], text=True, **pipes)
    atexit.register(process.communicate)
    return process, _read_at_start()


def run(command, seconds, input, cwd="."):
    """As `subprocess.run`. None if only a new interpreter will do."""
    parent, at_start = _parent()
    if at_start != _read_at_start() or not _busy.acquire(blocking=False):
        return None
    try:
        with tempfile.TemporaryDirectory() as folder:
            given, *printed = (Path(folder, name) for name in _STREAMS)
            given.write_bytes(input.encode())
            order = [command[3:], seconds, folder, str(Path(cwd).absolute()), dict(os.environ)]
            print(json.dumps(order), file=parent.stdin, flush=True)
            status = int(parent.stdout.readline())
            texts = (file.read_text(encoding="utf-8") for file in printed)
            return subprocess.CompletedProcess(command, status, *texts)
    finally:
        _busy.release()


def _become_the_command(arguments, seconds, folder, cwd, variables):
    signal.alarm(seconds)
    for number, name in enumerate(_STREAMS):
        os.dup2(os.open(Path(folder, name), os.O_RDWR | os.O_CREAT), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(variables)
    sys.argv[1:] = arguments
    sys.path.insert(0, cwd)
    runpy.run_module("redraft", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    for library in _LIBRARIES:
        importlib.import_module(library)
    gc.freeze()
    for line in open(os.dup(0)):  # noqa: PTH123, SIM115 (`sys.stdin` is the command's)
        if not (child := os.fork()):
            _become_the_command(*json.loads(line))
            break
        os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))

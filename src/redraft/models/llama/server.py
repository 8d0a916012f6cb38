"""One running llama.cpp server: its process, and HTTP to it."""

import asyncio
import atexit
import contextlib
import json
import os
import re
import secrets
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import aiohttp
import psutil

from redraft.core.errors import ModelError
from redraft.core.events import Event, Listener
from redraft.core.threads import in_thread
from redraft.models.llama import programs
from redraft.models.llama.programs import Program, ServingOptions

_CHILD = Path(__file__).with_name("child.py")
_POLL_SECONDS = 0.02
_EXIT_SECONDS = 2
_NO_TIME_LIMIT = aiohttp.ClientTimeout(total=None)
# A thread spins while it waits for the others. That is fastest alone, but two servers that do so
# keep each other's threads off the cores, and take ten times as long.
_BRIEF_SPIN = {"GOMP_SPINCOUNT": "1000"}


class CrashError(ModelError):
    """The server's process has ended."""


class Server:
    def __init__(self, program: Program | None, options: ServingOptions) -> None:
        """Starts the process: `program`, or else the wheel."""
        self.name = programs.NAME if program else programs.WHEEL
        self.options = options
        self.own_limit = 0
        """The longest context that the model was trained for, once it is loaded."""
        self._label = program.path if program else programs.WHEEL
        self._url: str | None = None
        self._log: deque[str] = deque(maxlen=40)
        self._key = secrets.token_hex()
        self._owner = os.getpid()
        environment = {**(_BRIEF_SPIN if options.shares_cores else {}), **os.environ}
        self._process = subprocess.Popen(
            [sys.executable, "-P", _CHILD],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**environment, "LLAMA_API_KEY": self._key},  # other users can read a command line
            start_new_session=True,  # Ctrl-C is ours to handle
            errors="replace",
        )
        atexit.register(self.stop)
        order = (
            {"command": program.command(options)}
            if program
            else {"options": asdict(options), "folder": str(programs.wheel_folder())}
        )
        print(json.dumps(order), file=self._process.stdin, flush=True)
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    async def load(self, on_event: Listener) -> None:
        """Wait until it takes calls."""
        if not self.own_limit:
            on_event(Event("progress", text=f"Loading the model into {self.name}"))
        while not self.own_limit:
            if not self.is_alive:
                advice = " If the file is damaged, delete it."
                raise await self._crash(f"could not load {self.options.model}", advice)
            with contextlib.suppress(ModelError):  # it answers 503 while it loads
                if self._url and await self.call("/health"):
                    facts = (await self.call("/v1/models"))["data"][0]["meta"]
                    self.own_limit = facts["n_ctx_train"] or self.options.context
            await asyncio.sleep(_POLL_SECONDS)

    def stop(self) -> None:
        atexit.unregister(self.stop)
        if os.getpid() != self._owner:  # a fork inherits our exit handlers
            return
        with contextlib.suppress(psutil.Error):
            # Closing the pipe would not do, as a fork may hold it open too.
            children = psutil.Process(self._process.pid).children() if self.is_alive else []
            for child in children:
                child.kill()
            if not children:
                self._process.kill()
        with contextlib.suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()
        self._process.wait()

    async def call(self, path: str, body: Mapping[str, Any] | None = None) -> Any:
        async with self._request(path, body) as response:
            return json.loads(await response.text(errors="replace"))

    async def stream(self, path: str, body: Mapping[str, Any]) -> AsyncGenerator[Any, None]:
        """Closing this before its end stops the generation."""
        async with self._request(path, body) as response:
            async for line in response.content:
                if line.startswith(b"data: {"):
                    chunk = json.loads(line.removeprefix(b"data: ").decode(errors="replace"))
                    if "error" in chunk:
                        raise _refusal(chunk)
                    yield chunk

    @contextlib.asynccontextmanager
    async def _request(
        self, path: str, body: Mapping[str, Any] | None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with aiohttp.request(
                "GET" if body is None else "POST",
                f"{self._url}{path}",
                json=body,
                headers={"Authorization": f"Bearer {self._key}"},
                timeout=_NO_TIME_LIMIT,
            ) as response:
                if not response.ok:
                    raise _refusal(await response.json(content_type=None))
                yield response
        except aiohttp.ClientError as error:
            await in_thread(lambda: self._reader.join(_EXIT_SECONDS))
            if self._reader.is_alive():
                raise ModelError(f"{self._label} broke off a call ({error}).") from None
            raise await self._crash("stopped during a call") from None

    def _read_log(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._log.append(line.strip())
                if found := re.search(r"listening on (http://127\.0\.0\.1:\d+)", line):
                    self._url = self._url or found[1]

    async def _crash(self, what: str, advice: str = "") -> CrashError:
        await in_thread(lambda: self._reader.join(_EXIT_SECONDS))
        await in_thread(self.stop)
        status = self._process.returncode
        number = -status if status < 0 else status - 128
        if number in signal.valid_signals():
            reason = f"{signal.strsignal(number)}" + ", perhaps for lack of memory" * (number == 9)
        else:
            errors = [line for line in self._log if re.search("error|fail", line, re.IGNORECASE)]
            reason = next(iter(errors or filter(None, reversed(self._log))), f"status {status}")
        return CrashError(f"{self._label} {what} ({reason[:300]}).{advice}", "unknown-model")


def _refusal(reply: Any) -> ModelError:
    error = reply.get("error", {}) if isinstance(reply, dict) else {}
    return ModelError(f"llama.cpp refused the request: {error.get('message', reply)}", "request")

"""Writes to the store on a thread of its own, so that a slow disk never stalls the event loop."""

import asyncio
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from redraft.store.database import StoreDatabase

Statement = tuple[str, Sequence[Any]]
Write = Future[None]
"""Done when a statement is committed. Its exception is a StoreError."""

_IDLE_SECONDS = 1


class Writer:
    """Commits statements in order. Those that wait during one commit share the next."""

    def __init__(self, path: Path) -> None:
        self._database = StoreDatabase(path)
        self._wake = threading.Condition()
        self._statements: list[Statement] = []
        self._write = _new_write()
        self._thread: threading.Thread | None = None

    def submit(self, *statements: Statement) -> Write:
        with self._wake:
            self._statements += statements
            if not (self._thread and self._thread.is_alive()):  # a fork inherits no threads
                self._thread = threading.Thread(target=self._serve, daemon=True)
                self._thread.start()
            self._wake.notify()
            return self._write

    def _serve(self) -> None:
        while True:
            with self._wake:
                if not self._wake.wait_for(lambda: self._statements, _IDLE_SECONDS):
                    self._thread = None
                    return
                statements, write = self._statements, self._write
                self._statements, self._write = [], _new_write()
            try:
                with self._database.transaction():
                    for statement in statements:
                        self._database.execute(*statement)
            except Exception as error:
                write.set_exception(error)
            else:
                write.set_result(None)


def _new_write() -> Write:
    write: Write = Future()
    write.set_running_or_notify_cancel()  # runs share it, so none may cancel it
    return write


async def committed(writes: Iterable[Write]) -> None:
    for write in writes:
        if not write.done():
            await asyncio.wrap_future(write)
        write.result()

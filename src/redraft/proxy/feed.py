"""The text of one call, while it is being written."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Self

from redraft.core.calls import Reply, StreamListener
from redraft.core.errors import ModelError
from redraft.core.events import Event


class Feed:
    """The call runs on while its reader is busy, and is cancelled when the block ends."""

    def __init__(self, call: Callable[[StreamListener], Coroutine[Any, Any, Reply]]) -> None:
        self.text = ""
        self.is_used = False
        """Set by the reader once the text cannot be taken back."""
        self.reply: Reply | None = None
        self._failure: ModelError | None = None
        self._news = asyncio.Event()
        self._call = asyncio.create_task(call(StreamListener(self._add, self._on_event)))
        self._call.add_done_callback(lambda _: self._news.set())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._call.cancel()
        await asyncio.gather(self._call, return_exceptions=True)

    async def update(self, *, wait: bool = True) -> None:
        """Raises what the call raised."""
        if wait and not self._call.done():
            await self._news.wait()
        self._news.clear()
        if self._failure:
            raise self._failure
        if self._call.done():
            self.reply = self._call.result()

    def _add(self, piece: str) -> None:
        self.text += piece.encode(errors="replace").decode()  # JSON can carry half a pair
        self._news.set()

    def _on_event(self, event: Event) -> None:
        if event.kind != "notice":  # a retry or a fallback, which writes from the start
            return
        self.text = ""
        if self.is_used:
            self._failure = ModelError("The model's reply broke off after a part was sent.")
            self._call.cancel()

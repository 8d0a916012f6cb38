"""A streamed response, in the client's protocol."""

import itertools
from collections.abc import Iterable, Mapping

from starlette.types import Send

from redraft.core.calls import Reply
from redraft.proxy.answers import ProxyAnswer, completion
from redraft.proxy.protocols import ClientProtocol, Json, TextStep

_HEADERS = {
    "content-type": "text/event-stream",
    "cache-control": "no-cache",
    "x-accel-buffering": "no",
}


class Stream:
    """It opens late, so that a quick result or error still has its status and headers."""

    def __init__(self, protocol: ClientProtocol, request: Json, run_id: str, send: Send) -> None:
        self.is_open = False
        self._protocol, self._request, self._run_id, self._send = protocol, request, run_id, send
        self._numbers = itertools.count()
        self._characters_sent = 0

    async def keep_alive(self) -> None:
        await self._write(": refining\n\n")

    async def add_text(self, piece: str) -> None:
        """Sent as the stream of a reply with that text would send it."""
        if not piece:
            return
        body = completion({"id": self._run_id}, self._request, Reply(piece))
        before, text, _ = self._split(body)
        steps = [*(() if self._characters_sent else before), *text]
        self._characters_sent += len(piece)
        await self._write(self._encoded(steps))

    async def end(self, answer: ProxyAnswer) -> None:
        """With all of the answer that has not been sent."""
        if sent := self._characters_sent:
            await self.add_text(answer.body["choices"][0]["message"]["content"][sent:])
        before, text, after = self._split(answer.body)
        rest = self._encoded(after if sent else [*before, *text, *after])
        await self._write(rest + self._protocol.ENDING, answer.headers, is_last=True)

    async def fail(self, error: Json) -> None:
        await self._write(self._encoded([error]), is_last=True)

    def _split(self, body: Json) -> tuple[list[Json], list[Json], list[Json]]:
        """A reply's steps: before its text, the one with the text if it has any, and after."""
        reply = self._protocol.from_chat(body, self._request)
        steps = list(self._protocol.steps(reply, self._request))
        at = next((n for n, step in enumerate(steps) if isinstance(step, TextStep)), len(steps))
        return steps[:at], steps[at : at + 1], steps[at + 1 :]

    def _encoded(self, steps: Iterable[Json]) -> str:
        return "".join(self._protocol.encoded(step, next(self._numbers)) for step in steps)

    async def _write(
        self, text: str, headers: Mapping[str, str] | None = None, *, is_last: bool = False
    ) -> None:
        if not self.is_open:
            self.is_open = True
            named = {**_HEADERS, "x-redraft-id": self._run_id, **(headers or {})}
            encoded = [(name.encode(), value.encode()) for name, value in named.items()]
            await self._send({"type": "http.response.start", "status": 200, "headers": encoded})
        body = {"type": "http.response.body", "body": text.encode(), "more_body": not is_last}
        await self._send(body)

"""`--observe`: the reply goes out as the model writes it, and is judged afterwards."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any

from starlette.types import Send

from redraft.core import limits
from redraft.core.calls import Reply, Request, StreamListener
from redraft.core.errors import ModelError
from redraft.core.results import StopReason
from redraft.engine.plan import Plan
from redraft.engine.run import ActiveRun
from redraft.models.client import Client
from redraft.models.connections import RoutedModel, events_in
from redraft.models.failures import transport_faults
from redraft.proxy.feed import Feed
from redraft.proxy.gate import Gate
from redraft.proxy.policy import Policy

_FROM_CLIENT = ("anthropic-beta", "openai-beta")
_FROM_MODEL = re.compile(r"content-type|retry-after(?:-ms)?|(?:x-)?request-id|.*ratelimit.*")


class Forwarder:
    """Where the client and the model speak one API, the bytes pass as they are."""

    def __init__(self, client: Client, send: Send, run_id: str) -> None:
        assert isinstance(client.model, RoutedModel)
        self._client, self._model, self._send, self._run_id = client, client.model, send, run_id
        self._received = bytearray()
        self._content_type = ""
        self.status: int | None = None

    async def forward(self, body: Mapping[str, Any], headers: Mapping[str, str]) -> None:
        """Raises ModelError. Once `status` is set, the client has had the start of a reply."""
        name = self._client.name.partition(":")[2]
        body = {**self._client.params, **body, "model": name}
        body.pop("redraft", None)
        passed = {name: headers[name] for name in _FROM_CLIENT if name in headers}
        try:
            async with (
                asyncio.timeout(limits.CALL_SECONDS.value),
                self._model.route.send(body, passed) as response,
            ):
                await self._begin(response)
                if not response.is_success:  # it may quote the key
                    text = (await response.aread()).decode(errors="replace")
                    await self._write(self._client.without_secrets(text).encode())
                    return
                async for chunk in response.aiter_bytes():
                    await self._write(chunk)
                    self._received += chunk
        except TimeoutError:
            raise ModelError(f"No reply within {limits.CALL_SECONDS}.", status=504) from None

    async def reply(self, request: Request) -> Reply:
        import httpx2

        sent, kind = httpx2.Request("POST", "/"), {"content-type": self._content_type}
        response = httpx2.Response(200, headers=kind, content=bytes(self._received), request=sent)
        with transport_faults():
            async with contextlib.aclosing(events_in(response)) as events:
                reply = await self._model.read(events, StreamListener())
        return self._client.settled(request, reply)

    async def _begin(self, response: Any) -> None:
        self.status = response.status_code
        self._content_type = response.headers.get("content-type", "")
        kept = [
            (k, v) for k, v in response.headers.raw if _FROM_MODEL.fullmatch(k.decode().lower())
        ]
        added = [(b"x-redraft-id", self._run_id.encode()), (b"x-accel-buffering", b"no")]
        await self._send(
            {"type": "http.response.start", "status": self.status, "headers": kept + added}
        )

    async def _write(self, data: bytes) -> None:
        await self._send({"type": "http.response.body", "body": data, "more_body": True})


def can_forward(client: Client, path: str) -> bool:
    return isinstance(client.model, RoutedModel) and path == f"/{client.model.path}"


async def translated(
    client: Client, request: Request, send: Callable[[str], Awaitable[None]] | None
) -> Reply:
    """The reply of a model that speaks another API. With `send`, its text is streamed."""
    if not send:
        return await client.complete(request)
    sent = 0
    async with Feed(lambda listener: client.complete(replace(request, listener=listener))) as feed:
        while not feed.reply:
            await feed.update(wait=sent == len(feed.text))
            piece, sent = feed.text[sent:], len(feed.text)
            feed.is_used = bool(sent)
            await send(piece)
    return replace(feed.reply, text=feed.text or feed.reply.text)


def only_judging(plan: Plan, request: Request, reply: Reply, *, opinions: bool) -> Plan:
    async def observe(run: ActiveRun) -> StopReason:
        run.journal.record_call("draft/0", plan.drafter, request, reply)
        await run.add(reply.text, reply=replace(reply, model=plan.drafter.name), opinions=opinions)
        return run.reason_to_stop() or "rounds"

    plan = replace(plan, strategy=observe, rounds=0, escalation=())
    if not opinions:
        return plan
    return replace(Gate(plan, Policy("send")).plan, withholds=plan.withholds)

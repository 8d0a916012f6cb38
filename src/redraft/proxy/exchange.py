"""The life of one request: gated, or only observed."""

import asyncio
import functools
import json
import logging
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Send

from redraft.core.calls import Reply
from redraft.core.errors import InputError, ModelError, RedraftError
from redraft.engine.execution import Context
from redraft.proxy import observing
from redraft.proxy.answers import ProxyAnswer, answer_for, completion, failure_of, refusal
from redraft.proxy.gate import Gate
from redraft.proxy.paragraphs import ParagraphGate, needs_whole_reply
from redraft.proxy.policy import Policy
from redraft.proxy.protocols import ClientProtocol, Json, require_fields
from redraft.proxy.recall import Recall
from redraft.proxy.requests import FIELD_NAMES, RequestedRun, run_request
from redraft.proxy.streams import Stream
from redraft.recipe.recipe import Recipe, new_run_id
from redraft.serving.requests import in_fields
from redraft.store.runs import Store

T = TypeVar("T")

_KEEP_ALIVE_SECONDS = 2


def error_for(protocol: ClientProtocol, answer: ProxyAnswer) -> Json:
    error = answer.body["error"]
    message = in_fields(error["message"], FIELD_NAMES | protocol.OWN_NAMES)
    return protocol.error(answer.status, {**answer.body, "error": {**error, "message": message}})


def as_response(answer: ProxyAnswer) -> Response:
    return Response(json.dumps(answer.body), answer.status, answer.headers, "application/json")


@functools.lru_cache(maxsize=100)
def _warn_once(notice: str) -> None:
    logging.getLogger("redraft").warning(notice)


def _warn(cause: str) -> None:
    logging.getLogger("redraft").warning("An observed reply could not be checked: %s", cause)


@dataclass
class Exchange:
    protocol: ClientProtocol
    request: Request
    send: Send
    body: Json
    recipe: Recipe
    inputs: Mapping[str, str]
    recall: Recall
    store: Store | None
    run_id: str = field(default_factory=new_run_id)

    def __post_init__(self) -> None:
        stream = Stream(self.protocol, self.body, self.run_id, self.send)
        self._stream = stream if self.body.get("stream") else None

    def work(self) -> RequestedRun:
        """Raises InputError."""
        as_chat = self.protocol.to_chat(self.body)
        as_chat["messages"] = list(map(self.recall.restored, as_chat["messages"]))
        work = run_request(as_chat, self.recipe, self.recipe.inputs_read(self.inputs))
        for notice in work.plan.notices:
            _warn_once(notice)
        return work

    async def gate(self, policy: Policy) -> None:
        work = self.work()
        gate = Gate(work.plan, policy)
        if self._stream and policy.release == "paragraph" and not needs_whole_reply(work.plan):
            gate = ParagraphGate(work.plan, policy, self._stream.add_text)
        running = work.recipe.run(work.start, Context(self.run_id, self.store), gate.plan)
        try:
            answer = answer_for(await self._attended(running), self.body, gate, None)
        except RedraftError as error:
            run = error.run
            answer = answer_for(run, self.body, gate, error) if run else refusal(500, str(error))
        if gate.active and gate.active.drafts:
            self.recall.keep((parts := gate.active.best.parts).tool_calls, parts.reasoning)
        await self._deliver(answer)

    async def observe(self, path: str, on_sent: Callable[[], bool]) -> None:
        """`on_sent` is called once the client has its reply, and says if a judge can be spared."""
        client = self.recipe.roles.drafter
        if observing.can_forward(client, path):
            forwarder = await self._forward()
            has_room = on_sent()
            try:
                work = self.work()
                reply = await forwarder.reply(work.as_sent) if forwarder.status == 200 else None
            except (InputError, ModelError) as error:
                _warn(client.without_secrets(str(error)))
                return
        else:
            reply = await self._translate(work := self.work())
            has_room = on_sent()
        if reply:
            plan = observing.only_judging(work.plan, work.as_sent, reply, opinions=has_room)
            try:
                await work.recipe.run(work.start, Context(self.run_id, self.store), plan)
            except RedraftError as error:
                _warn(str(error))

    async def _forward(self) -> observing.Forwarder:
        require_fields(self.body, self.protocol.FIELDS, {})
        forwarder = observing.Forwarder(self.recipe.roles.drafter, self.send, self.run_id)
        try:
            await self._attended(forwarder.forward(self.body, self.request.headers), quiet=True)
        except ModelError as error:
            if forwarder.status is None:
                await self._deliver(failure_of(error, str(error), "error"))
            forwarder.status = None  # with no last piece, the client sees its reply break off
        else:
            await self.send({"type": "http.response.body"})
        return forwarder

    async def _translate(self, work: RequestedRun) -> Reply | None:
        send = self._stream.add_text if self._stream else None
        try:
            reply = await self._attended(
                observing.translated(work.plan.drafter, work.as_sent, send)
            )
        except ModelError as error:
            if error.cause != "refused" or (self._stream and self._stream.is_open):
                await self._deliver(failure_of(error, str(error), "error"))
                return None
            reply = Reply(str(error), "refused")
        self.recall.keep(reply.tool_calls, reply.reasoning)
        body = completion({"id": self.run_id}, self.body, reply)
        await self._deliver(ProxyAnswer(200, body, {"x-redraft-id": self.run_id}))
        return None if reply.finish_reason == "refused" else reply

    async def _attended(self, work: Coroutine[Any, Any, T], *, quiet: bool = False) -> T:
        """Keeps a stream alive, and stops the work if the client hangs up."""
        task = asyncio.create_task(work)
        hang_up = asyncio.ensure_future(self.request.receive())  # after the body, only that comes
        stream = None if quiet else self._stream
        try:
            while True:
                patience = _KEEP_ALIVE_SECONDS if stream else None
                await asyncio.wait([task, hang_up], timeout=patience, return_when="FIRST_COMPLETED")
                if task.done():
                    return task.result()
                if hang_up.done():
                    raise ClientDisconnect
                if stream:
                    await stream.keep_alive()
        finally:
            task.cancel()
            hang_up.cancel()
            await asyncio.gather(task, return_exceptions=True)

    async def _deliver(self, answer: ProxyAnswer) -> None:
        stream = self._stream
        if answer.status == 200:
            if stream:
                return await stream.end(answer)
            body = self.protocol.from_chat(answer.body, self.body)
        else:
            body = error_for(self.protocol, answer)
            if stream and stream.is_open:
                return await stream.fail(body)
        response = as_response(replace(answer, body=body))
        return await response(self.request.scope, self.request.receive, self.send)

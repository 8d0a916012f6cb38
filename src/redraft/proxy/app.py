"""The proxy's routes, and the life of one request."""

import asyncio
import hmac
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from redraft.core.errors import InputError, RedraftError
from redraft.engine.execution import Context
from redraft.engine.tracing import under_remote_span
from redraft.proxy.answers import Answer, answer_for, refusal
from redraft.proxy.protocols import ClientProtocol, chat, messages, responses
from redraft.proxy.recall import Recall
from redraft.proxy.requests import FIELD_NAMES, Work, parse, run_request
from redraft.recipe.recipe import Recipe, new_run_id
from redraft.serving.guards import TooLargeError, is_from_another_site, read_body
from redraft.serving.requests import in_fields
from redraft.store.runs import Store

_PROTOCOLS: dict[str, ClientProtocol] = {
    "/chat/completions": chat,
    "/responses": responses,
    "/messages": messages,
}
_ROUTES = "POST /v1/chat/completions, /v1/responses and /v1/messages, and GET /v1/models"
_KEEP_ALIVE_SECONDS = 2
_STREAM_HEADERS = {
    "content-type": "text/event-stream",
    "cache-control": "no-cache",
    "x-accel-buffering": "no",
}


@dataclass
class Proxy:
    recipes: Mapping[str, Recipe]
    inputs: Mapping[str, str]
    """The inputs other than the conversation."""
    store: Store | None
    concurrency: int
    api_key: str | None = field(repr=False)
    _active: int = 0
    _recall: Recall = field(default_factory=Recall)
    _started: int = field(default_factory=lambda: int(time.time()))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        path = scope["path"].rstrip("/").removeprefix("/v1").removeprefix("/v1")
        protocol = messages if path.startswith("/messages") else _PROTOCOLS.get(path, chat)
        if path == "/health":
            answer: Answer | None = Answer(200, {"status": "ok", "active": self._active})
        elif turned_away := self._turn_away(request):
            answer = turned_away
        elif request.method == "POST" and path in _PROTOCOLS:
            answer = await self._complete(protocol, request, send)
        elif request.method == "GET" and path.startswith("/models"):
            answer = self._models(path.removeprefix("/models").removeprefix("/"))
        else:
            answer = refusal(404, f"The routes are {_ROUTES}.")
        if answer:
            body = answer.body if answer.status == 200 else _error(protocol, answer)
            response = Response(json.dumps(body), answer.status, answer.headers, "application/json")
            await response(scope, receive, send)

    def _turn_away(self, request: Request) -> Answer | None:
        if self.api_key is None:
            foreign = refusal(403, "With no API key set, only programs on this machine are served.")
            return foreign if is_from_another_site(request) else None
        headers = request.headers
        sent = headers.get("authorization", "").partition(" ")[2], headers.get("x-api-key", "")
        if any(hmac.compare_digest(each.encode(), self.api_key.encode()) for each in sent):
            return None
        return refusal(
            401,
            "Send this proxy's key as Authorization: Bearer KEY, or as x-api-key: KEY.",
            "invalid_api_key",
        )

    def _recipe(self, name: object) -> Recipe | None:
        only = next(iter(self.recipes.values())) if len(self.recipes) == 1 else None
        return self.recipes.get(str(name), only)

    def _no_model(self, name: object) -> Answer:
        return refusal(
            404,
            f'There is no model "{name}". Choose from: {", ".join(self.recipes)}.',
            "model_not_found",
        )

    def _models(self, name: str) -> Answer:
        def described(model: str) -> dict[str, Any]:
            return {"id": model, "object": "model", "created": self._started, "owned_by": "redraft"}

        if not name:
            return Answer(200, {"object": "list", "data": list(map(described, self.recipes))})
        return Answer(200, described(name)) if self._recipe(name) else self._no_model(name)

    async def _complete(
        self, protocol: ClientProtocol, request: Request, send: Send
    ) -> Answer | None:
        """None once there is nothing left to send."""
        if self._active >= self.concurrency:
            message = f"The proxy is at its limit of {self.concurrency} requests at once."
            return refusal(429, message, "rate_limit_exceeded", retry_after="1")
        self._active += 1
        try:
            body = parse(await read_body(request))
            if not (recipe := self._recipe(body.get("model"))):
                return self._no_model(body.get("model"))
            inputs = {k: v for k, v in self.inputs.items() if recipe.reads(k)}
            as_chat = protocol.to_chat(body)
            as_chat["messages"] = list(map(self._recall.restored, as_chat["messages"]))
            wanted = run_request(as_chat, recipe, inputs)
            with under_remote_span(request.headers):
                return await self._attend(protocol, wanted, body, request, send)
        except TooLargeError as error:
            return refusal(413, str(error), "request_too_large")
        except InputError as error:
            return refusal(400, str(error))
        except ClientDisconnect:
            return None
        finally:
            self._active -= 1

    async def _attend(
        self,
        protocol: ClientProtocol,
        wanted: Work,
        body: Mapping[str, Any],
        request: Request,
        send: Send,
    ) -> Answer | None:
        run_id, streamed = new_run_id(), bool(body.get("stream"))
        work = asyncio.create_task(self._refine(wanted, run_id, str(body.get("model", "redraft"))))
        hang_up = asyncio.ensure_future(request.receive())  # after the body, only this can come
        stream = _Stream(send)
        try:
            # A stream opens late, so that a quick result or error still has its status and headers.
            patience = _KEEP_ALIVE_SECONDS if streamed else None
            while not (
                await asyncio.wait([work, hang_up], timeout=patience, return_when="FIRST_COMPLETED")
            )[0]:
                await stream.write(": refining\n\n", {"x-redraft-id": run_id})
            if not work.done():
                return None
        finally:
            work.cancel()
            hang_up.cancel()
            await asyncio.wait([work])
        answer = work.result()
        if answer.status != 200:
            if not stream.is_open:
                return answer
            await stream.write(protocol.error_event(_error(protocol, answer)), {}, is_last=True)
            return None
        self._recall.keep(answer.body["choices"][0]["message"])
        reply = protocol.from_chat(answer.body, body)
        if not streamed:
            return replace(answer, body=reply)
        await stream.write("".join(protocol.events(reply, body)), answer.headers, is_last=True)
        return None

    async def _refine(self, wanted: Work, run_id: str, model: str) -> Answer:
        try:
            run = await wanted(Context(run_id, self.store))
        except RedraftError as error:
            return answer_for(error.run, model, error) if error.run else refusal(500, str(error))
        return answer_for(run, model, None)


def _error(protocol: ClientProtocol, answer: Answer) -> Mapping[str, Any]:
    error = answer.body["error"]
    message = in_fields(error["message"], FIELD_NAMES | protocol.OWN_NAMES)
    return protocol.error(answer.status, {"error": {**error, "message": message}})


@dataclass
class _Stream:
    send: Send
    is_open: bool = False

    async def write(self, text: str, headers: Mapping[str, str], *, is_last: bool = False) -> None:
        if not self.is_open:
            encoded = [(k.encode(), v.encode()) for k, v in {**_STREAM_HEADERS, **headers}.items()]
            await self.send({"type": "http.response.start", "status": 200, "headers": encoded})
            self.is_open = True
        await self.send(
            {"type": "http.response.body", "body": text.encode(), "more_body": not is_last}
        )

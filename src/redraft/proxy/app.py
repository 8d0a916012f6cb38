"""The proxy's routes, and whom it serves."""

import asyncio
import contextlib
import hmac
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from redraft.core.errors import InputError, ModelError
from redraft.engine.tracing import under_remote_span
from redraft.proxy.answers import ProxyAnswer, refusal
from redraft.proxy.exchange import Exchange, as_response, error_for
from redraft.proxy.policy import Policy
from redraft.proxy.protocols import ClientProtocol, chat, messages, responses
from redraft.proxy.recall import Recall
from redraft.proxy.requests import RequestedRun, parse
from redraft.recipe.recipe import Recipe
from redraft.serving.guards import TooLargeError, is_from_another_site, read_body
from redraft.store.runs import Store

_PROTOCOLS: dict[str, ClientProtocol] = {
    "/chat/completions": chat,
    "/responses": responses,
    "/messages": messages,
}
_COUNTERS = {"/messages/count_tokens": "/messages", "/responses/input_tokens": "/responses"}
_ROUTES = "POST /v1/chat/completions, /v1/responses and /v1/messages, and GET /v1/models"
_BACKLOG = 4  # times the concurrency: observed replies that may wait for a judge
_LINGER_SECONDS = 10


@dataclass
class Proxy:
    recipes: Mapping[str, Recipe]
    inputs: Mapping[str, str]
    """The inputs other than the conversation."""
    store: Store | None
    concurrency: int
    api_key: str | None = field(repr=False)
    policy: Policy
    _active: set[object] = field(default_factory=set)
    """The requests whose clients are waiting."""
    _unfinished: int = 0
    _recall: Recall = field(default_factory=Recall)
    _started: int = field(default_factory=lambda: int(time.time()))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def receiving() -> Message:
            message = await receive()
            request.state.is_read = not message.get("more_body")
            return message

        request = Request(scope, receiving)
        request.state.is_read = False
        path = scope["path"].rstrip("/").removeprefix("/v1").removeprefix("/v1")
        protocol = _PROTOCOLS.get(_COUNTERS.get(path, path), chat)
        if path == "/health":
            answer: ProxyAnswer | None = ProxyAnswer(
                200, {"status": "ok", "active": len(self._active)}
            )
        elif turned_away := self._turn_away(request):
            answer = turned_away
        elif request.method == "POST" and path in (*_PROTOCOLS, *_COUNTERS):
            answer = await self._serve(protocol, path, request, send)
        elif request.method == "GET" and path.startswith("/models"):
            answer = self._models(path.removeprefix("/models").removeprefix("/"))
        else:
            answer = refusal(404, f"The routes are {_ROUTES}.")
        if answer:
            body = answer.body if answer.status == 200 else error_for(protocol, answer)
            await _respond(as_response(replace(answer, body=body)), request, send)

    def _turn_away(self, request: Request) -> ProxyAnswer | None:
        if self.api_key is None:
            foreign = refusal(403, "With no API key set, only programs on this machine are served.")
            return foreign if is_from_another_site(request) else None
        headers = request.headers
        sent = headers.get("authorization", "").partition(" ")[2], headers.get("x-api-key", "")
        if any(hmac.compare_digest(key.encode(), self.api_key.encode()) for key in sent):
            return None
        return refusal(
            401,
            "Send this proxy's key as Authorization: Bearer KEY, or as x-api-key: KEY.",
            "invalid_api_key",
        )

    def _recipe(self, name: object) -> Recipe | None:
        only = next(iter(self.recipes.values())) if len(self.recipes) == 1 else None
        return self.recipes.get(str(name), only)

    def _no_model(self, name: object) -> ProxyAnswer:
        return refusal(
            404,
            f'There is no model "{name}". Choose from: {", ".join(self.recipes)}.',
            "model_not_found",
        )

    def _models(self, name: str) -> ProxyAnswer:
        """With the fields of OpenAI's API and of Anthropic's."""

        def described(model: str) -> dict[str, Any]:
            since = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self._started))
            return {
                **{"id": model, "object": "model", "created": self._started, "owned_by": "redraft"},
                **{"type": "model", "display_name": model, "created_at": since},
                "lifecycle": "active",
            }

        if name:
            return ProxyAnswer(200, described(name)) if self._recipe(name) else self._no_model(name)
        names = list(self.recipes)
        page = {"has_more": False, "first_id": names[0], "last_id": names[-1]}
        return ProxyAnswer(200, {"object": "list", "data": list(map(described, names)), **page})

    async def _serve(
        self, protocol: ClientProtocol, path: str, request: Request, send: Send
    ) -> ProxyAnswer | None:
        """None once there is nothing left to send."""
        if len(self._active) >= self.concurrency:
            message = f"The proxy is at its limit of {self.concurrency} requests at once."
            return refusal(429, message, "rate_limit_exceeded", retry_after="1")
        self._active.add(ticket := object())
        self._unfinished += 1

        def on_sent() -> bool:
            self._active.discard(ticket)
            return self._unfinished <= (1 + _BACKLOG) * self.concurrency

        try:
            body = parse(await read_body(request))
            if not (recipe := self._recipe(body.get("model"))):
                return self._no_model(body.get("model"))
            shared = self.inputs, self._recall, self.store
            exchange = Exchange(protocol, request, send, body, recipe, *shared)
            if path in _COUNTERS:
                return await _token_count(exchange.work())
            with under_remote_span(request.headers):
                if self.policy.observe:
                    await exchange.observe(path, on_sent)
                else:
                    await exchange.gate(self.policy)
        except TooLargeError as error:
            return refusal(413, str(error), "request_too_large")
        except InputError as error:
            return refusal(400, str(error))
        except ClientDisconnect:
            pass
        finally:
            self._active.discard(ticket)
            self._unfinished -= 1
        return None


async def _token_count(work: RequestedRun) -> ProxyAnswer:
    """An estimate, unless the model can count at no cost."""
    model, reviser = work.plan.drafter, work.plan.reviser_for(work.plan.drafter)
    request = reviser.request(reviser.first_messages())
    count = model.estimate_input_tokens(request)
    with contextlib.suppress(ModelError):
        count = await model.count_input_tokens(request) or count
    return ProxyAnswer(200, {"object": "response.input_tokens", "input_tokens": count})


async def _respond(response: Response, request: Request, send: Send) -> None:
    """A client that is still sending would meet a broken pipe, so its body is read to the end."""
    head = {"status": response.status_code, "headers": response.raw_headers}
    await send({"type": "http.response.start", **head})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_LINGER_SECONDS):
            while not request.state.is_read:
                await request.receive()
    await send({"type": "http.response.body"})

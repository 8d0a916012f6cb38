"""One model, shared by every run in the process. All of it runs on the background loop."""

import asyncio
import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from redraft.core import limits
from redraft.core.calls import Reply, Request, fingerprint
from redraft.core.errors import ModelError
from redraft.core.events import Event, Listener
from redraft.core.threads import in_thread
from redraft.models import weights
from redraft.models.chat_format import ReplyReader
from redraft.models.llama import building, decoding, programs, sizing
from redraft.models.llama.meter import Meter
from redraft.models.llama.programs import ServingOptions
from redraft.models.llama.server import CrashError, Server
from redraft.models.pacing import Capacity
from redraft.models.profiles import chat_template_for


class Runtime:
    def __init__(self, name: str, *, shares_cores: bool = False) -> None:
        self._name = name
        self._shares_cores = shares_cores
        self._server: Server | None = None
        self._program: programs.Program | None = None
        self._own_limit = 0
        self._changing = asyncio.Lock()  # held to start a server, or to keep it from being changed
        self._context = Capacity(0)
        self._meter = Meter()
        # Short answers cost little but their prompts. Taken in turn, those of one conversation
        # reuse its cached prefix; side by side, each would read the whole draft again.
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def count_tokens(self, request: Request) -> int:
        """The request's input, as the model will read it."""
        body = decoding.body_of(request)
        for constraint in ("response_format", "grammar"):
            body.pop(constraint, None)
        async with self._changing:
            server = await self._running(request.listener.on_event)
            prompt = (await server.call("/apply-template", body))["prompt"]
            counted = await server.call("/tokenize", {"content": prompt, "add_special": True})
        return len(counted["tokens"])

    async def complete(self, request: Request) -> Reply:
        on_event, body = request.listener.on_event, decoding.body_of(request)
        prompt_tokens = await self.count_tokens(request)
        room = self._own_limit
        if limits.CONTEXT_TOKENS.is_set:
            room = min(room, limits.CONTEXT_TOKENS.value)
        if prompt_tokens >= room:
            raise sizing.too_long(prompt_tokens, room, self._own_limit)
        size = min(prompt_tokens + body["max_tokens"], room)
        turn = asyncio.Lock()
        if request.choices or request.length:
            turn = self._turns.setdefault(fingerprint(request.messages[:2]), turn)
        # llama.cpp fails every call in a context that overflows, so each holds all that it may use.
        async with turn, self._context.hold(size):
            server = await self._with_room(size, on_event)
            if prompt_tokens >= (room := min(room, server.options.context)):
                raise sizing.too_long(prompt_tokens, room, self._own_limit)
            body["max_tokens"] = min(size, room) - prompt_tokens
            if self._context.used == size:
                self._meter.begin(on_event)
            try:
                return await self._generate(server, request, body)
            except ModelError as error:
                if "response_format" not in body or error.cause != "request":
                    raise
            # llama.cpp cannot turn every schema into a grammar. The prompt states it all the same.
            del body["response_format"]
            return await self._generate(server, request, body)

    async def _generate(self, server: Server, request: Request, body: dict[str, Any]) -> Reply:
        reader, written = ReplyReader(request.listener), 0
        reader.feed({"choices": [{"delta": {"content": ""}}]})  # a model may end before it begins
        odds: dict[str, float] = {}
        async with contextlib.aclosing(server.stream("/v1/chat/completions", body)) as chunks:
            async for chunk in chunks:
                reader.feed(chunk)
                odds.update(decoding.odds_in(chunk, request.choices))
                counts = chunk.get("timings", {})
                new_tokens = max(counts.get("predicted_n", 0) - written, 0)
                written += new_tokens
                self._meter.note(chunk, new_tokens, request.listener.on_event)
                if ending := decoding.early_end(request, reader.text):
                    read = counts.get("prompt_n", 0) + counts.get("cache_n", 0)
                    usage = {"prompt_tokens": read, "completion_tokens": written}
                    reader.feed({"choices": [{"finish_reason": ending}], "usage": usage})
                    break
        reply = replace(reader.reply(), runtime=server.name)
        if request.choices:
            return replace(reply, finish_reason="stop", probabilities=odds)
        return reply

    async def _with_room(self, size: int, on_event: Listener) -> Server:
        """A call that is larger than the context holds it alone, so the server can be replaced."""
        async with self._changing:
            server = await self._running(on_event)
            model, present = Path(server.options.model), server.options.context
            if size <= present:
                return server
            on_event(Event("progress", text="Making room for a long prompt"))
            larger = await in_thread(lambda: sizing.larger_size(model, present, size))
            if larger <= present:
                return server
            server.stop()
            self._server = Server(self._program, replace(server.options, context=larger))
            return await self._running(on_event)

    async def _running(self, on_event: Listener) -> Server:
        """If the caller is cancelled meanwhile, the model goes on loading for the next."""
        if self._server is None or not self._server.is_alive:
            self._program = await in_thread(programs.find)
            if self._program is None:
                await in_thread(lambda: building.fetch_wheel(on_event))
            model = await in_thread(lambda: weights.fetch(self._name, on_event))
            options = ServingOptions(
                str(model), sizing.first_size(model), chat_template_for(self._name)
            )
            self._server = Server(self._program, replace(options, shares_cores=self._shares_cores))
        try:
            await self._server.load(on_event)
        except CrashError as crash:
            if self._program is None or self._program.is_named:
                raise
            await in_thread(lambda: building.fetch_wheel(on_event))
            self._program, self._server = None, Server(None, self._server.options)
            await self._server.load(on_event)
            programs.log.warning("%s %s serves the model instead.", crash, programs.WHEEL)
        self._context.limit = self._server.options.context
        self._own_limit = self._server.own_limit
        return self._server

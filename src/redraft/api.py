"""The library's entry points."""

import asyncio
import os
from collections.abc import AsyncGenerator, Generator, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from redraft.core.calls import Message
from redraft.core.errors import InputError
from redraft.core.events import Event, Listener
from redraft.core.results import Run
from redraft.core.settings import Settings
from redraft.core.stored_settings import require_unchanged
from redraft.core.threads import wait_for
from redraft.engine.execution import Context
from redraft.jobs.caps import run_under_its_cap
from redraft.jobs.mapping import MapOptions, map_rows
from redraft.keywords import (
    inputs_among,
    options_among,
    options_of_one_run,
    with_inputs_keyword,
    without_key,
)
from redraft.recipe.recipe import Recipe, new_run_id, with_local_model
from redraft.recipe.review import Review, record_review
from redraft.store.records import RunInput, StoredRun
from redraft.store.runs import Store

Prompt = str | Sequence[Message]


class Refiner:
    """Settings that are checked once and then serve any number of runs, on any thread."""

    def __init__(
        self,
        *,
        store: str | os.PathLike[str] | None = None,
        on_event: Listener | None = None,
        **options: Any,
    ) -> None:
        self._recipe = Recipe(Settings.of(options))
        if not isinstance(store, str | os.PathLike | None):
            raise InputError(f"store= takes a path, or None for no store, and not {store!r}.")
        self._store = None if store is None else Store(store)
        self._on_event = on_event

    def run(
        self,
        prompt: Prompt | None = None,
        *,
        messages: Sequence[Message] | None = None,
        draft: str | None = None,
        on_event: Listener | None = None,
        **inputs: Any,
    ) -> Run:
        """Refine one answer. Failing a critic raises nothing; a model's failure is a ModelError."""
        return wait_for(
            self.arun(prompt, messages=messages, draft=draft, on_event=on_event, **inputs)
        )

    async def arun(
        self,
        prompt: Prompt | None = None,
        *,
        messages: Sequence[Message] | None = None,
        draft: str | None = None,
        on_event: Listener | None = None,
        **inputs: Any,
    ) -> Run:
        """`run`, on the caller's event loop."""
        recipe, start = self._begin(prompt, messages, draft, inputs)
        return await recipe.run(start, self._context(new_run_id(), on_event))

    def check(self, text: str, prompt: Prompt | None = None, **inputs: Any) -> Run:
        """Judge a text, and write nothing. `prompt` is what it answers, if a critic should know."""
        return wait_for(self.acheck(text, prompt, **inputs))

    async def acheck(
        self,
        text: str,
        prompt: Prompt | None = None,
        *,
        messages: Sequence[Message] | None = None,
        on_event: Listener | None = None,
        **inputs: Any,
    ) -> Run:
        """`check`, on the caller's event loop."""
        if not isinstance(text, str):
            raise InputError(f"check takes text, not {type(text).__name__}.")
        recipe, start = self._begin(prompt, messages, text, inputs)
        context = self._context(new_run_id(), on_event)
        return await recipe.for_checking.run(recipe.start_of_check(start), context)

    def stream(self, prompt: Prompt | None = None, **keywords: Any) -> Generator[Event, None, None]:
        """`run`, as its events. The last is `finished`. Leaving the loop stops the run."""
        events = self.astream(prompt, **keywords)

        async def following() -> Event | None:
            return await anext(events, None)

        try:
            while event := wait_for(following()):
                yield event
        finally:
            wait_for(events.aclose())

    async def astream(
        self,
        prompt: Prompt | None = None,
        *,
        messages: Sequence[Message] | None = None,
        draft: str | None = None,
        on_event: Listener | None = None,
        **inputs: Any,
    ) -> AsyncGenerator[Event, None]:
        """`stream`, on the caller's event loop."""
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        listener = on_event or self._on_event

        def take(event: Event) -> object:
            events.put_nowait(event)
            return listener(event) if listener else None

        recipe, start = self._begin(prompt, messages, draft, inputs)
        context = Context(new_run_id(), self._store, take, stream=True, stops_early=True)
        work = asyncio.create_task(recipe.run(start, context))
        work.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            work.result()
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)

    def map(
        self,
        rows: Iterable[str | Mapping[str, Any]],
        *,
        on_event: Listener | None = None,
        **options: Unpack[MapOptions],
    ) -> list[Run]:
        """Refine many rows side by side. A bad row or a model's failure is a run like any other."""
        return wait_for(self.amap(rows, on_event=on_event, **options))

    async def amap(
        self,
        rows: Iterable[str | Mapping[str, Any]],
        *,
        on_event: Listener | None = None,
        **options: Unpack[MapOptions],
    ) -> list[Run]:
        """`map`, on the caller's event loop."""
        return await map_rows(self._recipe, self._store, rows, on_event or self._on_event, options)

    def review(
        self,
        run_id: str,
        *,
        approve: bool = False,
        feedback: str | None = None,
        edit: str | None = None,
    ) -> Run:
        """Answer for the `human` critic of a waiting run, and go on with it."""
        store, stored, _ = self._stored(run_id)
        record_review(store, stored.result, stored.id, Review(approve, feedback, edit))
        return self.resume(run_id)

    def resume(self, run_id: str, *, on_event: Listener | None = None) -> Run:
        """Go on with a stored run. No recorded call or verdict is repeated."""
        return wait_for(self.aresume(run_id, on_event=on_event))

    async def aresume(self, run_id: str, *, on_event: Listener | None = None) -> Run:
        """`resume`, on the caller's event loop."""
        _, stored, recipe = self._stored(run_id)
        return await run_under_its_cap(recipe, stored.start, self._context(stored.id, on_event))

    def _begin(
        self,
        prompt: Prompt | None,
        messages: Sequence[Message] | None,
        draft: str | None,
        keywords: Mapping[str, Any],
    ) -> tuple[Recipe, RunInput]:
        options, inputs = options_of_one_run(keywords, self._recipe)
        sources = options.pop("grounded_in", ())  # kept with the run, so that it can be resumed
        sources = () if sources == self._recipe.settings.grounded_in else sources
        recipe = self._recipe.adjusted(**options)
        start = _start(
            prompt, messages, draft, with_inputs_keyword(inputs, recipe), recipe.main_input
        )
        return recipe, without_key(replace(start, sources=sources), recipe.settings.api_key)

    def _stored(self, run_id: str) -> tuple[Store, StoredRun, Recipe]:
        if self._store is None:
            raise InputError("Only a stored run can be resumed. Give the Refiner its store=.")
        stored = self._store.find(run_id)
        before = self._store.recipe(stored.recipe)
        recipe, since = self._recipe.as_begun(before), "that run began. Change it back."
        require_unchanged(recipe.answer_settings, with_local_model(before), since)
        return self._store, stored, recipe

    def _context(self, run_id: str, on_event: Listener | None) -> Context:
        listener = on_event or self._on_event
        return Context(run_id, self._store, listener, stream=listener is not None)


def refine(prompt: Prompt | None = None, **keywords: Any) -> Run:
    """Refine one answer. The keywords are those of `Refiner` and of `Refiner.run` together."""
    refiner, inputs = _refiner_and_inputs(keywords)
    return refiner.run(prompt, **inputs)


async def arefine(prompt: Prompt | None = None, **keywords: Any) -> Run:
    """`refine`, on the caller's event loop."""
    refiner, inputs = _refiner_and_inputs(keywords)
    return await refiner.arun(prompt, **inputs)


def check(text: str, **keywords: Any) -> Run:
    """Judge a text. The keywords are those of `Refiner` and of `Refiner.check` together."""
    refiner, inputs = _refiner_and_inputs(keywords)
    return refiner.check(text, **inputs)


async def acheck(text: str, **keywords: Any) -> Run:
    """`check`, on the caller's event loop."""
    refiner, inputs = _refiner_and_inputs(keywords)
    return await refiner.acheck(text, **inputs)


def _refiner_and_inputs(keywords: dict[str, Any]) -> tuple[Refiner, dict[str, Any]]:
    store, options = keywords.pop("store", None), options_among(keywords)
    refiner = Refiner(store=store, **options)
    return refiner, inputs_among(keywords, options, refiner._recipe)


def _start(
    prompt: Prompt | None,
    messages: Sequence[Message] | None,
    draft: str | None,
    inputs: dict[str, Any],
    main_input: str,
) -> RunInput:
    if prompt is not None and messages is not None:
        raise InputError("Give a prompt or messages, not both.")
    if isinstance(prompt, str):
        name = "prompt" if main_input in inputs else main_input
        return RunInput({name: prompt, **inputs}, None, draft)
    chat = messages if prompt is None else prompt
    if chat is not None and not isinstance(chat, list | tuple):
        raise InputError(f"A prompt is text or a list of chat messages, not {type(chat).__name__}.")
    return RunInput(inputs, None if chat is None else tuple(chat), draft)

"""The library's entry points."""

import asyncio
import difflib
import logging
import os
from collections.abc import AsyncGenerator, Generator, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Generic, Unpack, overload

from redraft.core.calls import Message
from redraft.core.errors import InputError
from redraft.core.events import Event, Listener
from redraft.core.results import Output, Run
from redraft.core.settings import KEYWORDS, Settings
from redraft.core.stored_settings import require_unchanged
from redraft.core.threads import wait_for
from redraft.critics.rules import RULE_NAMES
from redraft.engine.execution import Context
from redraft.jobs.caps import run_under_its_cap
from redraft.jobs.mapping import MapOptions, map_rows
from redraft.jobs.rows import shared_inputs
from redraft.recipe.reading import attachment, read_sources
from redraft.recipe.recipe import Recipe, new_run_id
from redraft.recipe.review import Review, edit_of, record_review
from redraft.store.records import RunInput, StoredRun
from redraft.store.runs import Store
from redraft.store.upgrades import with_local_model
from redraft.tasks.files import Snapshot

Prompt = str | Sequence[Message]

_FOR_ONE_RUN = ("tools", "grounded_in", "cite", "attach")


class Refiner(Generic[Output]):
    """Settings that are checked once and then serve any number of runs, on any thread."""

    _only_checks = False

    @overload
    def __init__(self, *, output: type[Output], **options: Any) -> None: ...
    @overload
    def __init__(self, **options: Any) -> None: ...
    def __init__(
        self,
        *,
        store: str | os.PathLike[str] | None = None,
        on_event: Listener | None = None,
        **options: Any,
    ) -> None:
        # A model that only $REDRAFT_MODEL names may never be needed.
        may_lack_models = self._only_checks or not options.get("model")
        self._settings = Settings.of(options)
        self._recipe = Recipe(self._settings, may_lack_models=may_lack_models)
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
    ) -> Run[Output]:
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
    ) -> Run[Output]:
        """`run`, on the caller's event loop."""
        recipe, start = self._begin(prompt, messages, draft, inputs)
        return await recipe.run(start, self._context(new_run_id(), on_event))

    def check(self, text: str, prompt: Prompt | None = None, **inputs: Any) -> Run[Output]:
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
    ) -> Run[Output]:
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
    ) -> list[Run[Output]]:
        """Refine many rows side by side. A bad row or a model's failure is a run like any other."""
        return wait_for(self.amap(rows, on_event=on_event, **options))

    async def amap(
        self,
        rows: Iterable[str | Mapping[str, Any]],
        *,
        on_event: Listener | None = None,
        **options: Unpack[MapOptions],
    ) -> list[Run[Output]]:
        """`map`, on the caller's event loop."""
        return await map_rows(self._recipe, self._store, rows, on_event or self._on_event, options)

    def review(
        self,
        run_id: str,
        *,
        approve: bool = False,
        feedback: str | None = None,
        edit: str | None = None,
    ) -> Run[Output]:
        """Answer for the `human` critic of a waiting run, and go on with it."""
        store, stored, _ = self._stored(run_id)
        record_review(store, stored.result, stored.id, Review(approve, feedback, edit))
        return self.resume(run_id)

    def resume(self, run_id: str, *, on_event: Listener | None = None) -> Run[Output]:
        """Go on with a stored run. No recorded call is repeated."""
        return wait_for(self.aresume(run_id, on_event=on_event))

    async def aresume(self, run_id: str, *, on_event: Listener | None = None) -> Run[Output]:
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
        for_this_run = {name: keywords[name] for name in _FOR_ONE_RUN if name in keywords}
        read = Settings.of(for_this_run) if for_this_run else None
        options = {name: getattr(read, name) for name in for_this_run}
        inputs = _inputs({k: v for k, v in keywords.items() if k not in options}, self._recipe)
        # These are kept with the run, so that it can be resumed.
        sources, notices = read_sources(options.pop("grounded_in", ()), self._settings.encoding)
        sources = () if sources == self._recipe.settings.grounded_in else sources
        attached = tuple(map(attachment, options.pop("attach", ())))
        for notice in notices:
            logging.getLogger("redraft").warning(notice)
        recipe = self._recipe.adjusted(**options)
        start = _start(prompt, messages, draft, inputs, recipe.main_input)
        return recipe, replace(start, sources=sources, attachments=attached)

    def _stored(self, run_id: str) -> tuple[Store, StoredRun, Recipe]:
        if self._store is None:
            raise InputError("Only a stored run can be resumed. Give the Refiner its store=.")
        stored = self._store.find(run_id)
        before = self._store.recipe(stored.recipe)
        recipe = edit_of(before, self._settings, Snapshot()) or self._recipe.as_begun(before)
        since = "that run began. Change it back."
        require_unchanged(recipe.answer_settings, with_local_model(before), since)
        return self._store, stored, recipe

    def _context(self, run_id: str, on_event: Listener | None) -> Context:
        listener = on_event or self._on_event
        return Context(run_id, self._store, listener, stream=listener is not None)


@overload
def refine(
    prompt: Prompt | None = None, *, output: type[Output], **keywords: Any
) -> Run[Output]: ...
@overload
def refine(prompt: Prompt | None = None, **keywords: Any) -> Run: ...
def refine(prompt: Prompt | None = None, **keywords: Any) -> Run:
    """Refine one answer. The keywords are those of `Refiner` and of `Refiner.run` together."""
    options, inputs = _options_and_inputs(keywords)
    return Refiner(**options).run(prompt, **inputs)


@overload
async def arefine(
    prompt: Prompt | None = None, *, output: type[Output], **keywords: Any
) -> Run[Output]: ...
@overload
async def arefine(prompt: Prompt | None = None, **keywords: Any) -> Run: ...
async def arefine(prompt: Prompt | None = None, **keywords: Any) -> Run:
    """`refine`, on the caller's event loop."""
    options, inputs = _options_and_inputs(keywords)
    return await Refiner(**options).arun(prompt, **inputs)


@overload
def check(text: str, *, output: type[Output], **keywords: Any) -> Run[Output]: ...
@overload
def check(text: str, **keywords: Any) -> Run: ...
def check(text: str, **keywords: Any) -> Run:
    """Judge a text. The keywords are those of `Refiner` and of `Refiner.check` together."""
    options, inputs = _options_and_inputs(keywords)
    return _Checker(**options).check(text, **inputs)


async def acheck(text: str, **keywords: Any) -> Run:
    """`check`, on the caller's event loop."""
    options, inputs = _options_and_inputs(keywords)
    return await _Checker(**options).acheck(text, **inputs)


def improve(text: str, prompt: Prompt | None = None, **keywords: Any) -> Run:
    """Try for a better text. It comes back as it is, unless another is shown to be better."""
    return refine(prompt, **_to_improve(text, keywords))


async def aimprove(text: str, prompt: Prompt | None = None, **keywords: Any) -> Run:
    """`improve`, on the caller's event loop."""
    return await arefine(prompt, **_to_improve(text, keywords))


def _to_improve(text: str, keywords: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(text, str):
        raise InputError(f"improve takes text, not {type(text).__name__}.")
    for name in keywords.keys() & {"draft", "strategy"}:
        raise InputError(f"improve sets {name}= itself. For another, use refine.")
    return {**keywords, "draft": text, "strategy": "improve"}


class _Checker(Refiner):
    _only_checks = True


def _options_and_inputs(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    options = {name: keywords[name] for name in keywords if name in KEYWORDS or name == "store"}
    return options, {name: keywords[name] for name in keywords if name not in options}


def _inputs(keywords: Mapping[str, Any], recipe: Recipe) -> dict[str, Any]:
    """A critic that takes every input would otherwise swallow a mistyped option."""
    for name in keywords.keys() - {"inputs"}:
        as_input = f'For an input of that name, pass inputs={{"{name}": …}}.'
        if name in KEYWORDS or name == "store":
            raise InputError(
                f"{name}= is an option: give it to Refiner(…), not to a run. {as_input}"
            )
        if name not in recipe.input_names and (meant := _option_meant(name, keywords[name])):
            raise InputError(f'Unknown option "{name}". Did you mean "{meant}"? {as_input}')
    named = shared_inputs(keywords.get("inputs"))
    return {**named, **{k: v for k, v in keywords.items() if k != "inputs"}}


def _option_meant(name: str, value: Any) -> str | None:
    first = value[0] if isinstance(value, list | tuple) and value else value
    is_rule = isinstance(first, str) and "=" in first and first.partition("=")[0] in RULE_NAMES
    if is_rule or ("_" in name and name.replace("_", "-") in RULE_NAMES):
        return "require"
    # Short words are too often alike by chance, as "site" and "cite" are.
    close = difflib.get_close_matches(name, KEYWORDS, 1, 0.8 if len(name) > 5 else 0.9)
    return close[0] if close else None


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
        if name in inputs:
            raise InputError(f'The input "{name}" is given twice: as the prompt and by name.')
        return RunInput({name: prompt, **inputs}, None, draft)
    chat = messages if prompt is None else prompt
    if chat is not None and not isinstance(chat, list | tuple):
        raise InputError(f"A prompt is text or a list of chat messages, not {type(chat).__name__}.")
    return RunInput(inputs, None if chat is None else tuple(chat), draft)

"""Stored runs as the conversational data sets that TRL reads."""

import functools
from dataclasses import replace
from typing import Any

from redraft.core.calls import Message, assistant, text_of
from redraft.core.errors import InputError
from redraft.core.settings import Settings
from redraft.learning.experience import rejected_draft
from redraft.models.translation import as_object
from redraft.recipe.planning import PROMPT_FOR_A_CHECK
from redraft.recipe.recipe import Recipe, task_of
from redraft.store.jobs import find_job
from redraft.store.records import StoredRun
from redraft.store.runs import Store
from redraft.tasks.files import Snapshot
from redraft.tasks.task import PLAIN_PROMPT

_IN_THE_PROMPT = (
    "task",
    "system_prompt",
    "grounded_in",
    "cite",
    "require",
    "criterion",
    "original",
)
_TOOL_FIELDS = ("tool_calls", "tool_call_id", "name")


class UnsuitableError(Exception):
    """Why a run that passed gives no example."""


class TrainingData:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._settings = functools.cache(store.recipe)
        self._job = functools.cache(functools.partial(find_job, store))
        self._recipe = functools.cache(self._prompts_only)

    def sft(self, stored: StoredRun) -> dict[str, Any] | None:
        if not (stored.result and stored.status == "passed"):
            return None
        messages, tools = self._prompt(stored)
        return {"messages": [*messages, assistant(stored.result.text or "")], **tools}

    def dpo(self, stored: StoredRun) -> dict[str, Any] | None:
        run = stored.result if stored.status == "passed" else None
        if not (run and (rejected := rejected_draft(run))):
            return None
        messages, tools = self._prompt(stored)
        return {
            "prompt": messages,
            "chosen": [assistant(run.text or "")],
            "rejected": [assistant(rejected.text)],
            **tools,
        }

    def _prompt(self, stored: StoredRun) -> tuple[list[Message], dict[str, Any]]:
        """The request for a first draft, which no finding has reached, and any column of tools."""
        if stored.result and stored.result.tool_calls:
            raise UnsuitableError("the answer is a tool call")
        if "edited" in self._settings(stored.recipe):
            raise UnsuitableError("the answer is an edit of files")
        if (job := self._job(stored.job)) and job.kind == "learn":
            raise UnsuitableError("`learn` was trying out lessons")
        if stored.start.inputs.get("prompt") == PROMPT_FOR_A_CHECK:
            raise UnsuitableError("a text was checked with no prompt")
        drafting = (
            entry for entry in self._store.entries(stored.id) if entry.key.startswith("draft/")
        )
        sent = next((entry.request for entry in drafting if entry.round == 0), {})
        messages = sent.get("messages") or self._as_it_would_have_been(stored)
        tools = sent.get("params", {}).get("tools") or self._settings(stored.recipe).get("tools")
        return list(map(_plain, messages)), {"tools": tools} if tools else {}

    def _as_it_would_have_been(self, stored: StoredRun) -> tuple[Message, ...]:
        """A run that was given its first draft never asked for one."""
        try:
            recipe = self._recipe(stored.recipe)
            inputs = recipe.inputs_read(stored.start.inputs)
            plan = recipe.plan(replace(stored.start, inputs=inputs))
        except InputError as error:
            raise UnsuitableError(f"the prompt cannot be made again ({error})") from None
        return plan.reviser_for(plan.drafter).first_messages()

    def _prompts_only(self, recipe_id: str) -> Recipe:
        """It connects to no model, and loads none of the user's code."""
        stored = self._settings(recipe_id)
        kept = {name: stored[name] for name in _IN_THE_PROMPT if stored.get(name)}
        settings, snapshot = Settings.of({**kept, "model": str}), Snapshot(stored["files"])
        task = task_of(settings, snapshot)
        bare = task if task is PLAIN_PROMPT else replace(task, check=(), critics=())
        return Recipe(settings, snapshot, task=bare)


def _plain(message: Message) -> Message:
    """With text for its content, since a column of a data set has one type."""
    parts = message.get("content")
    if isinstance(parts, list) and any(part.get("type") != "text" for part in parts):
        raise UnsuitableError("the prompt holds more than text")
    role = "system" if message["role"] == "developer" else message["role"]
    of_tools = {name: message[name] for name in _TOOL_FIELDS if message.get(name)}
    if "tool_calls" in of_tools:
        of_tools["tool_calls"] = list(map(_for_a_chat_template, of_tools["tool_calls"]))
    return {"role": role, "content": text_of(message), **of_tools}


def _for_a_chat_template(call: Message) -> Message:
    function = {**call["function"], "arguments": as_object(call["function"]["arguments"])}
    return {"id": call.get("id"), "type": "function", "function": function}

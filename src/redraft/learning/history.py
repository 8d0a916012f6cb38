"""Finds the stored runs that a task can learn from."""

import functools
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from redraft.core.errors import InputError
from redraft.learning.experience import Episode
from redraft.learning.rows import episode_of, key_of
from redraft.recipe.recipe import Recipe
from redraft.store.jobs import find_job
from redraft.store.runs import Store
from redraft.tasks.loading import built_in_tasks

_CRITICS = ("require", "check", "criterion")


def earlier_episodes(store: Store, recipe: Recipe, kept_back: Collection[str]) -> Iterator[Episode]:
    """Those of this task, but for any on a row that is kept back, or that saw a gold answer."""
    is_ours = functools.cache(lambda id: _is_same_task(store.recipe(id), recipe.portable))
    is_trial = functools.cache(lambda id: (job := find_job(store, id)) and job.kind == "learn")
    for stored in store.all():
        if not (stored.result and stored.result.drafts and is_ours(stored.recipe)):
            continue
        if stored.arm == "oracle" or is_trial(stored.job):
            continue
        inputs = recipe.inputs_read(stored.start.inputs)
        try:
            plan = recipe.plan(replace(stored.start, inputs=inputs))
        except InputError:  # the task has other inputs now
            continue
        if key_of(plan) not in kept_back:
            yield episode_of(plan, stored.result, f"run {stored.id[:8]}")


def _is_same_task(stored: Mapping[str, Any], ours: Mapping[str, Any]) -> bool:
    """By its file or its text. Plain prompts are known by their checks."""
    if "edited" in stored or (stored["task"] is None) != (ours["task"] is None):
        return False
    if ours["task"] is None:
        return all(stored[name] == ours[name] for name in _CRITICS)
    places = {Path(side["folder"], side["task"]).resolve() for side in (stored, ours)}
    texts = {side["files"].get(side["task"]) for side in (stored, ours)}
    is_built_in = stored["task"] == ours["task"] and ours["task"] in built_in_tasks()
    return is_built_in or len(places) == 1 or len(texts) == 1

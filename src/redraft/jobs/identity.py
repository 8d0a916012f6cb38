"""Which stored job, if any, a new start goes on with."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from redraft.core.calls import fingerprint
from redraft.core.errors import InputError
from redraft.core.stored_settings import first_change, require_unchanged
from redraft.recipe.recipe import Recipe
from redraft.store import jobs
from redraft.store.runs import Store
from redraft.store.upgrades import with_local_model


@dataclass(frozen=True)
class Identity:
    kind: str
    title: str
    name: Any
    """What a later start must share to be the same job. None for one that is never resumed."""
    own_settings: Mapping[str, Any]
    """What shapes its answers, beside the recipe."""
    branches: bool = False
    """Whether other settings make another job of this name. If not, they are refused."""
    is_gate: bool = False
    """Whether its result decides something now, so that one from the past will not do."""

    def settings(self, recipe: Recipe) -> dict[str, Any]:
        return {**recipe.answer_settings, **self.own_settings}

    def key(self, recipe: Recipe, store: Store | None) -> str:
        """The key of the job that this start would go on with, or else a new one.

        A stored key is checked against its own settings, so that no new option changes it.
        """
        for job in self._namesakes(store):
            settings = self.settings(recipe.as_begun(job.settings))
            if first_change(settings, with_local_model(job.settings)) is None:
                return job.key
        return self._key_for(self.settings(recipe))

    def resumed(self, recipe: Recipe, earlier: jobs.StoredJob) -> Recipe:
        """The recipe that `earlier` goes on with. Raises InputError if a setting has changed."""
        recipe = recipe.as_begun(earlier.settings)
        since = "this job began. Change it back, or add --fresh to start over."
        require_unchanged(self.settings(recipe), with_local_model(earlier.settings), since)
        return recipe

    def is_outdated(self, recipe: Recipe, earlier: jobs.StoredJob, store: Store) -> bool:
        """A past measurement will not do for a gate, nor a finished one for another server."""
        servers, now = jobs.servers_of(store, earlier.id), recipe.portable
        has_moved = first_change({name: now[name] for name in servers}, servers) is not None
        return self.is_gate or (earlier.is_finished and self.branches and has_moved)

    def changes(self, recipe: Recipe, store: Store) -> list[str]:
        """Says why it begins again, if an earlier job had this name and other settings."""
        since = f"the last {self.kind} of these rows, so this one starts afresh."
        try:
            for earlier in self._namesakes(store)[:1]:
                require_unchanged(self.settings(recipe), with_local_model(earlier.settings), since)
        except InputError as change:
            return [str(change)]
        return []

    def _namesakes(self, store: Store | None) -> list[jobs.StoredJob]:
        of_its_kind = jobs.jobs_with(store, "kind", self.kind) if store and self.branches else []
        return [job for job in of_its_kind if job.key == self._key_for(job.settings)]

    def _key_for(self, settings: Mapping[str, Any]) -> str:
        if self.name is None:
            return fingerprint(secrets.token_hex())
        return fingerprint([self.kind, [*self.name, settings] if self.branches else self.name])

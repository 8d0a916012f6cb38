"""`learn`: reads the rows, and opens the job in which they teach."""

from collections.abc import Callable
from pathlib import Path

from redraft.core.errors import InputError
from redraft.core.summary import plural
from redraft.core.threads import in_thread
from redraft.evaluation.rows import load
from redraft.jobs.job import Job, JobSettings, open_job
from redraft.jobs.rows import RowSettings
from redraft.learning.course import Course, most_runs
from redraft.learning.experience import Experience
from redraft.learning.history import earlier_episodes
from redraft.learning.outcome import LearningResult
from redraft.learning.rows import split
from redraft.learning.trials import Trials
from redraft.recipe.recipe import Recipe
from redraft.store.runs import Store
from redraft.tables.source import SourceAt


class Learner:
    """All is checked before the first call."""

    def __init__(
        self,
        table: Path,
        recipe: Recipe,
        reading: RowSettings,
        limit: int | None,
        source_at: SourceAt,
    ) -> None:
        if reading.draft_column:
            raise InputError("Learning improves first drafts, so it takes no --draft-column.")
        if not recipe.roles.drafter.profile.is_chat:
            raise InputError("A trained generator cannot read lessons. Name a chat model.")
        self.recipe = recipe
        more_ways = "Or build it with --template."
        self._data = load(table, recipe, reading, source_at, limit, more_ways=more_ways)
        self._rows = split(self._data, recipe)
        self.most_runs = most_runs(self._rows)

    async def run(
        self,
        store: Store | None,
        settings: JobSettings,
        on_start: Callable[[Job], object],
        *,
        from_store: bool,
    ) -> LearningResult:
        """Raises JobCapError if a cap ends it early."""
        identity = self._data.identity("learn", store)
        async with open_job(identity, self.recipe, store, settings) as job:
            if job.recipe is not self.recipe:
                self.recipe, self._rows = job.recipe, split(self._data, job.recipe)
            on_start(job)
            experience, kept_back = Experience(), self._rows.kept_back
            if store and from_store:
                experience.episodes += await in_thread(
                    lambda: list(earlier_episodes(store, job.recipe, kept_back))
                )
                job.notices.append(f"Read {plural(len(experience.episodes), 'earlier run')}.")
            outcome = await Course(Trials(job), self._rows, experience).outcome()
            job.summary = outcome.to_dict()
        return outcome

"""`learn`: reads the rows, and opens the job in which they teach."""

from collections.abc import Callable, Sequence
from pathlib import Path

from redraft.core.errors import InputError
from redraft.core.summary import plural
from redraft.core.threads import in_thread
from redraft.evaluation import datasets
from redraft.evaluation.rows import load
from redraft.jobs.identity import Identity
from redraft.jobs.job import Job, JobSettings, open_job
from redraft.jobs.rows import RowReader, RowSettings
from redraft.learning.course import Course, most_runs
from redraft.learning.experience import Experience
from redraft.learning.history import earlier_episodes
from redraft.learning.outcome import Outcome
from redraft.learning.rows import split
from redraft.learning.trials import Trials
from redraft.recipe.recipe import Recipe
from redraft.store.runs import Store
from redraft.tables.source import Source


class Learner:
    """All is checked before the first call."""

    def __init__(
        self,
        table: Path,
        recipe: Recipe,
        reading: RowSettings,
        limit: int | None,
        source_at: Callable[[Path, Sequence[str]], Source],
    ) -> None:
        if reading.draft_column:
            raise InputError("Learning improves first drafts, so it takes no --draft-column.")
        if not recipe.roles.drafter.profile.is_chat:
            raise InputError("A trained generator cannot read lessons. Name a chat model.")
        self.recipe = recipe
        self._reader = reader = RowReader(recipe, reading, every_column=False)
        self._data = data = load(
            table,
            recipe,
            lambda path: source_at(path, reader.needed_columns),
            lambda row: [datasets.for_comparison(row)],
            limit,
        )
        reader.folder = data.folder
        reader.require_columns(data.columns, data.title, "Or build it with --template.")
        self._rows = split(data.rows, reader, recipe, data.title)

    @property
    def most_runs(self) -> int:
        return most_runs(self._rows)

    async def run(
        self,
        store: Store | None,
        settings: JobSettings,
        on_start: Callable[[Job], object],
        *,
        from_store: bool,
    ) -> Outcome:
        """Raises JobCapError if a cap ends it early."""
        data = self._data
        name = store and [str(store.database.path), data.key]
        identity = Identity("learn", data.title, name, vars(self._reader.settings), branches=True)
        async with open_job(identity, self.recipe, store, settings) as job:
            if job.recipe is not self.recipe:
                self.recipe, reader = job.recipe, self._reader.for_recipe(job.recipe)
                self._rows = split(data.rows, reader, job.recipe, data.title)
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

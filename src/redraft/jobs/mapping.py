"""One run for each row: the heart of `Refiner.map` and of `batch`."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict

from redraft.core.errors import InputError, unknown
from redraft.core.events import Event, Listener
from redraft.core.results import Run
from redraft.core.settings import require_number
from redraft.engine.listening import EventSender
from redraft.jobs.identity import Identity
from redraft.jobs.job import Job, JobSettings, bad_row, open_job
from redraft.jobs.order import in_order
from redraft.jobs.rows import Row, RowReader, take, take_row_settings
from redraft.recipe.recipe import Recipe
from redraft.store.runs import Store


class MapOptions(TypedDict, total=False):
    """The keywords of `Refiner.map`."""

    concurrency: int | None
    map: Mapping[str, str]
    template: str | None
    draft_column: str | None
    grounded_in_column: str | None
    attach_column: str | None
    total_tokens: int | None
    total_usd: float | None
    inputs: Mapping[str, Any]
    job: str | None
    fresh: bool


async def refine_rows(
    job: Job,
    reader: RowReader,
    rows: Iterable[Row],
    deliver: Callable[[Row, Run], object],
    concurrency: int,
) -> None:
    reader = reader.for_recipe(job.recipe)

    async def refine_row(numbered: tuple[int, Row]) -> Run:
        number, row = numbered
        try:
            start = reader.start(row)
            run = await job.run(job.row_id(start), start)
        except InputError as error:
            run = bad_row(error)
        job.finished[run.status] += 1
        job.save_row(number, run)
        return run

    await in_order(
        enumerate(rows, 1), refine_row, lambda item, run: deliver(item[1], run), concurrency
    )


def as_rows(rows: Iterable[Any], recipe: Recipe) -> Iterable[Row]:
    """A bare value stands for the task's first input, and a list for chat messages."""
    if (
        isinstance(rows, str | bytes | Mapping)
        or hasattr(rows, "columns")
        or not isinstance(rows, Iterable)
    ):
        raise InputError('Give a list of rows. For a data frame, use frame.to_dict("records").')
    first = recipe.main_input
    return (
        row if isinstance(row, Mapping) else {"messages" if isinstance(row, list) else first: row}
        for row in rows
    )


async def map_rows(
    recipe: Recipe,
    store: Store | None,
    rows: Iterable[Any],
    on_event: Listener | None,
    options: MapOptions,
) -> list[Run]:
    for option in options.keys() - MapOptions.__annotations__.keys():
        raise unknown("option", option, MapOptions.__annotations__)
    require_number("concurrency", options.get("concurrency"), 1, whole=True)
    name = options.get("job")
    if name and not store:
        raise InputError("A named job resumes from the store. Give the Refiner its store=.")
    keywords = dict(options)
    reader, caps = RowReader(recipe, take_row_settings(keywords)), take(JobSettings, keywords)
    key = [str(store.database.path), name] if store and name else None
    identity = Identity("map", name or "map", key, vars(reader.settings))
    runs: list[Run] = []
    concurrency = options.get("concurrency") or recipe.settings.concurrency
    async with open_job(identity, recipe, store, caps) as job:
        job.on_event = on_event
        for notice in job.notices:
            EventSender("", on_event)(Event("warning", text=notice))
        await refine_rows(
            job, reader, as_rows(rows, recipe), lambda _, run: runs.append(run), concurrency
        )
    return runs

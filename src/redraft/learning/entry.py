"""`redraft.align`."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from redraft.core.errors import InputError, RedraftError
from redraft.core.files import FilePath
from redraft.core.settings import Settings
from redraft.core.threads import wait_for
from redraft.engine.budget import JobCapError
from redraft.jobs.job import JobSettings
from redraft.jobs.rows import take, take_row_settings
from redraft.learning.aligning import Aligned, Aligner
from redraft.learning.labels import LabelSource
from redraft.store.runs import Store
from redraft.tables.source import Source


def align(
    rows: Iterable[Any] | FilePath | None = None,
    output: FilePath = "judge.toml",
    *,
    label: str | None = None,
    comment: str | None = None,
    max_false_pass: float | None = None,
    from_store: bool = False,
    limit: int | None = None,
    store: FilePath | None = None,
    **options: Any,
) -> Aligned:
    """Learn a judge from labelled drafts. The keywords follow `redraft align`."""
    if (rows is not None) == from_store or (from_store and not store):
        raise InputError("Give labelled rows, or else from_store=True with a store=.")
    reading, caps = take_row_settings(options), take(JobSettings, options)
    source_at = partial(Source, encoding=options.get("encoding"), sheet=options.pop("sheet", None))
    opened = Store(store, must_exist=from_store) if store else None
    labels = opened or () if rows is None else rows
    source = LabelSource(labels, reading, source_at, label, comment, limit)
    aligner = Aligner(source, Settings.of(options), Path(output), max_false_pass)
    try:
        return wait_for(aligner.run(opened, caps))
    except JobCapError:
        raise RedraftError("The job's cap was reached, and nothing was written.") from None

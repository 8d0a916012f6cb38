"""`redraft.evaluate` and `redraft.audit`."""

import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from redraft.cluster.coordinator import machines
from redraft.core.errors import InputError
from redraft.core.settings import Settings
from redraft.core.threads import wait_for
from redraft.evaluation.auditing import Audit, Auditor
from redraft.evaluation.comparison import Comparison, ComparisonSettings
from redraft.evaluation.page import require_writable
from redraft.evaluation.results import Evaluation
from redraft.jobs.job import JobSettings
from redraft.jobs.rows import RowSettings, shared_inputs
from redraft.recipe.recipe import Recipe
from redraft.store.runs import Store
from redraft.tables.source import Source

File = str | os.PathLike[str]
Group = TypeVar("Group", ComparisonSettings, RowSettings, JobSettings)


def evaluate(
    rows: Iterable[Any] | File,
    *,
    store: File | None = None,
    report: File | None = None,
    cluster: str | None = None,
    **options: Any,
) -> Evaluation:
    """Compare strategies on a table, or on a list of rows. The keywords follow `redraft eval`."""
    wanted, reading = _take(ComparisonSettings, options), _row_settings(options)
    caps = _take(JobSettings, options)
    if options.get("strategy"):
        raise InputError("An evaluation takes its strategies from arms=.")
    place = machines(cluster)
    comparison = Comparison(rows, place.recipe(Settings.of(options)), reading, wanted)
    if report:
        require_writable(report)
    evaluation = wait_for(place.during(comparison.run(Store(store) if store else None, caps)))
    if report:
        evaluation.write_report(report)
    return evaluation


def audit(
    rows: Iterable[Any] | File,
    *,
    label: str | None = None,
    limit: int | None = None,
    store: File | None = None,
    **options: Any,
) -> Audit:
    """Measure critics against labelled drafts. The keywords follow `redraft audit`."""
    reading, caps = _row_settings(options), _take(JobSettings, options)
    encoding, sheet = options.get("encoding"), options.pop("sheet", None)
    recipe = Recipe(Settings.of(options))
    auditor = Auditor(
        rows,
        recipe,
        reading,
        label,
        limit,
        lambda path, needed: Source(Path(path), needed, encoding, sheet),
    )
    return wait_for(auditor.run(Store(store) if store else None, caps))


def _row_settings(options: dict[str, Any]) -> RowSettings:
    settings = _take(RowSettings, options)
    inputs = shared_inputs(options.pop("inputs", None))
    return dataclasses.replace(settings, var={**settings.var, **inputs})


def _take(group: type[Group], options: dict[str, Any]) -> Group:
    """Takes the group's own keywords out of `options`."""
    given = {each.name: options.pop(each.name, None) for each in dataclasses.fields(group)}
    return group(**{name: value for name, value in given.items() if value is not None})

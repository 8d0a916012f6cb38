"""`redraft.evaluate` and `redraft.audit`."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from redraft.cluster.coordinator import Machines
from redraft.core.errors import InputError
from redraft.core.files import FilePath
from redraft.core.settings import Settings
from redraft.core.threads import wait_for
from redraft.evaluation.auditing import Audit, Auditor
from redraft.evaluation.comparison import Comparison, ComparisonSettings
from redraft.evaluation.page import require_writable
from redraft.evaluation.results import Evaluation
from redraft.jobs.job import JobSettings
from redraft.jobs.rows import take, take_row_settings
from redraft.recipe.recipe import Recipe
from redraft.store.runs import Store
from redraft.tables.source import Source


def evaluate(
    rows: Iterable[Any] | FilePath,
    *,
    store: FilePath | None = None,
    report: FilePath | None = None,
    cluster: str | None = None,
    **options: Any,
) -> Evaluation:
    """Compare strategies on a table, or on a list of rows. The keywords follow `redraft eval`."""
    wanted, reading = take(ComparisonSettings, options), take_row_settings(options)
    caps = take(JobSettings, options)
    if options.get("strategy"):
        raise InputError("An evaluation takes its strategies from arms=.")
    place = Machines(cluster)
    comparison = Comparison(rows, place.recipe(Settings.of(options)), reading, wanted)
    if report:
        require_writable(report)
    evaluation = wait_for(place.during(comparison.run(Store(store) if store else None, caps)))
    if report:
        evaluation.write_report(report)
    return evaluation


def audit(
    rows: Iterable[Any] | FilePath,
    *,
    label: str | None = None,
    limit: int | None = None,
    store: FilePath | None = None,
    **options: Any,
) -> Audit:
    """Measure critics against labelled drafts. The keywords follow `redraft audit`."""
    reading, caps = take_row_settings(options), take(JobSettings, options)
    source_at = partial(Source, encoding=options.get("encoding"), sheet=options.pop("sheet", None))
    auditor = Auditor(rows, Recipe(Settings.of(options)), reading, label, limit, source_at)
    return wait_for(auditor.run(Store(store) if store else None, caps))

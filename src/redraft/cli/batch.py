from __future__ import annotations

import functools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.core.results import Run
from redraft.core.summary import plural, spending

if TYPE_CHECKING:
    from redraft.jobs.batch import Tally


@shared.command()
@shared.table_argument
@shared.target_option("OUT", "The table to write.")
@shared.table_options
@shared.cluster_option
@shared.option("--raw", help="In CSV and TSV, put no ' before text that looks like a formula.")
@shared.junit_option
@shared.common_options
def batch(table: Path, output: Path, **options: Any) -> None:
    """Refine each row of a table. Running it again resumes.

    IN and OUT may each be CSV, TSV, JSON Lines, JSON, XLSX or Parquet.

    \b
    Examples:
      redraft batch prompts.csv -o answers.csv --require max-words=50
      redraft batch shop.xlsx -o new.xlsx --draft-column blurb --require "contains={{ sku }}"

    Exit status: 0 all passed, 2 bad input, 3 a row had an error, 4 one is waiting, else 1.
    """
    from redraft.cli import junit
    from redraft.cli.progress import run_job
    from redraft.cluster.coordinator import Machines
    from redraft.jobs.batch import Batch
    from redraft.jobs.rows import RowReader
    from redraft.tables.table import Table

    place = Machines(options["cluster"])
    recipe = place.recipe(shared.read_settings(options))
    reader = RowReader(recipe, shared.read_row_settings(options))
    reader.folder = table.parent
    source = shared.source_at(options)(table, reader.needed_columns)
    work = Batch(recipe, reader, Table(source, options["limit"]), output, options["raw"])
    store, rows = shared.open_store(options), work.table.count
    with junit.report(options["junit"], table.name, table, output, options["store"]) as add_case:

        def on_row(number: int, run: Run) -> None:
            add_case(junit.case_of(f"row {number}", run))

        run = functools.partial(work.run, on_row=on_row)
        tally = run_job(rows, options, store, lambda *job: place.during(run(*job)))
    if options["as_json"]:
        terminal.say_json(tally.to_dict())
    _summarise(tally, output)
    worst = next((status for status in ("error", "waiting") if tally.statuses[status]), "failed")
    sys.exit(0 if tally.statuses["passed"] == tally.rows else terminal.EXIT_CODES[worst])


def _summarise(tally: Tally, output: Path) -> None:
    counts = [f"{count:,} {status}" for status, count in tally.statuses.most_common()]
    parts = [
        f"Wrote {plural(tally.rows, 'row')} to {output}",
        *counts,
        f"{tally.changed:,} changed",
    ]
    terminal.note(" · ".join([*parts, spending(tally.usage)]))
    for key, heading in {"remaining": "remain", "fixed": "were fixed"}.items():
        if findings := tally.to_dict()[f"{key}_findings"]:
            terminal.note(f"Commonest findings that {heading}:")
        for finding in findings:
            terminal.note(
                f"  {plural(finding['rows'], 'row')}, {finding['critic']}: {finding['example']}"
            )
    for notice in tally.notices:
        terminal.note(notice)
    if tally.stopped_by:
        terminal.complain(f"{tally.stopped_by}\nThe job stopped. Put that right, and run it again.")
    elif tally.statuses["skipped"]:
        terminal.note("The job's cap was reached. Raise it and run the same command to go on.")
    if tally.statuses["waiting"]:
        terminal.note("Answer the waiting rows with `redraft review`, then run this again.")

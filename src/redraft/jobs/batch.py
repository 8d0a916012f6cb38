"""`batch`: a table in, and the same table out with each row's result."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from redraft.core.errors import InputError
from redraft.core.feedback import Feedback, unmet
from redraft.core.files import require_replaceable
from redraft.core.results import Run, Usage, on_best_draft
from redraft.core.summary import cited_lines
from redraft.jobs.identity import Identity
from redraft.jobs.job import Job, JobSettings, open_job
from redraft.jobs.mapping import refine_rows
from redraft.jobs.rows import Row, RowReader
from redraft.recipe.recipe import Recipe
from redraft.store.runs import Store
from redraft.tables.table import Table
from redraft.tables.writers import WRITERS, Target, writing

_ADDED: dict[str, type] = {
    "redraft_text": str,
    "redraft_status": str,
    "redraft_score": float,
    "redraft_changed": bool,
    "redraft_findings": str,
    "redraft_tokens": int,
    "redraft_id": str,
    "redraft_error": str,
}
_CITED = "redraft_sources"
_STATUSES = ("passed", "failed", "unverified", "waiting", "error", "skipped")
_COMMONEST = 5
_MOST_KINDS = 1000


@dataclass
class Tally:
    rows: int
    statuses: Counter[str] = field(default_factory=Counter)
    changed: int = 0
    usage: Usage = field(default_factory=Usage)
    """The whole job's, earlier starts included."""
    stopped_by: str | None = None
    notices: list[str] = field(default_factory=list)
    _findings: Counter[tuple[str, str]] = field(default_factory=Counter)
    _remaining: Counter[tuple[str, str]] = field(default_factory=Counter)
    _examples: dict[tuple[str, str], str] = field(default_factory=dict)

    def add(self, run: Run) -> None:
        self.statuses[run.status] += 1
        self.changed += _changed(run)
        remaining = _kinds(on_best_draft(run))
        if run.error:
            remaining["error", run.error[:40]] = run.error
        found = _kinds(feedback for draft in run.drafts for feedback in draft.feedback)
        for kind, example in (found | remaining).items():
            if kind in self._examples or len(self._examples) < _MOST_KINDS:
                if kind not in self._examples or (kind in remaining and not self._remaining[kind]):
                    self._examples[kind] = " ".join(example.split())[:200]
                self._findings[kind] += 1
                self._remaining[kind] += kind in remaining

    def _commonest(self, counts: Counter[tuple[str, str]]) -> list[dict[str, Any]]:
        return [
            {"critic": kind[0], "rows": count, "example": self._examples[kind]}
            for kind, count in (+counts).most_common(_COMMONEST)
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            **{status: self.statuses[status] for status in _STATUSES},
            "changed": self.changed,
            "usage": self.usage.to_dict(),
            "findings": self._commonest(self._findings),
            "remaining_findings": self._commonest(self._remaining),
            "fixed_findings": self._commonest(self._findings - self._remaining),
            "stopped_by": self.stopped_by,
        }


@dataclass(frozen=True)
class Batch:
    recipe: Recipe
    reader: RowReader
    table: Table
    output: Path
    raw: bool = False

    def __post_init__(self) -> None:
        source = self.table.source.path
        if self.output.suffix.lower() not in WRITERS or self.output.is_dir():
            raise InputError(
                f"{self.output} must be a file that ends in one of: {', '.join(WRITERS)}."
            )
        if self.output.exists() and self.output.samefile(source):
            raise InputError(
                f"{self.output} is the input, which is never overwritten. Give another -o."
            )
        # A workbook or Parquet file, a table that holds results, or a placeholder.
        results = rb"\A(?:PK|PAR1|\[\s*\]|[\w ]*\s*\Z)|redraft_status"
        require_replaceable(self.output, "a table of results", results)
        self.reader.require_columns(self.table.columns, str(source))

    async def run(
        self,
        store: Store | None,
        settings: JobSettings,
        on_start: Callable[[Job], object],
        on_row: Callable[[int, Run], object],
    ) -> Tally:
        if store and store.database.path.resolve() == self.output.resolve():
            raise InputError(f"{self.output} is the store. Give another -o.")
        shaping = vars(self.reader.settings)
        identity = Identity("batch", str(self.output), str(self.output.resolve()), shaping)
        # An earlier batch's results may be this one's input, and every input column is kept.
        names = {name: self._free_name(name) for name in self.table.columns}
        types = {names[name]: kinds for name, kinds in self.table.types.items()}
        types |= {name: {kind} for name, kind in _ADDED.items()}
        if has_sources := self.recipe.settings.grounded_in or shaping["grounded_in_column"]:
            types[_CITED] = {str}
        target = Target(
            self.output, types, self.table.count, self.raw, self.table.source.arrow_schema
        )
        tally = Tally(self.table.count)
        async with open_job(identity, self.recipe, store, settings) as job:
            with writing(target) as write:

                def deliver(row: Row, run: Run) -> None:
                    tally.add(run)
                    on_row(tally.statuses.total(), run)
                    cells = {names.get(name, name): value for name, value in row.items()}
                    cited = {_CITED: "\n".join(cited_lines(run))} if has_sources else {}
                    write(cells | _results(run) | cited)

                on_start(job)
                await refine_rows(
                    job, self.reader, self.table, deliver, self.recipe.settings.concurrency
                )
            tally.usage, tally.stopped_by = job.usage, job.stopped_by
            counted = (f"{what}: {count:,}." for what, count in target.notices.items())
            tally.notices = [*job.notices, *counted]
            job.summary = tally.to_dict()
        return tally

    def _free_name(self, column: str) -> str:
        name = column
        while name in (*_ADDED, _CITED) or (name != column and name in self.table.columns):
            name = f"previous_{name}"
        return name


def _kinds(verdicts: Iterable[Feedback]) -> dict[tuple[str, str], str]:
    """An example of each critic's kinds of finding."""
    return {
        (verdict.critic, f.kind): str(f) for verdict in unmet(verdicts) for f in verdict.findings
    }


def _changed(run: Run) -> bool:
    return bool(run.drafts) and run.text != run.drafts[0].text


def _results(run: Run) -> dict[str, Any]:
    findings = "\n".join(map(str, run.findings))
    values = (
        run.answer,
        run.status,
        run.score,
        _changed(run),
        findings,
        run.usage.tokens,
        run.id,
        run.error,
    )
    return dict(zip(_ADDED, values, strict=True))

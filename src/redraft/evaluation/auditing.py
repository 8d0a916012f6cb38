"""`audit`: how often critics pass a wrong answer or fail a right one, on labelled rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from redraft.core.errors import InputError
from redraft.core.files import FilePath
from redraft.core.results import Run, Usage
from redraft.core.settings import require_number
from redraft.core.statistics import area_under_curve, share_interval
from redraft.evaluation import datasets
from redraft.evaluation.rows import Data, load
from redraft.jobs.job import Job, JobSettings, bad_row, open_job
from redraft.jobs.order import in_order
from redraft.jobs.rows import Row, RowSettings
from redraft.recipe.recipe import Recipe
from redraft.store.runs import Store
from redraft.strategies.simple import direct
from redraft.tables.header import is_blank
from redraft.tables.source import SourceAt

TOGETHER = "all critics"

_GOOD = "true 1 1.0 yes y right correct pass passed good ok approved accept accepted ✓ ✔ ✅ 👍"
_BAD = "false 0 0.0 no n wrong incorrect fail failed bad rejected reject ✗ ✘ ❌ 👎"
_LABELS = dict.fromkeys(_GOOD.split(), True) | dict.fromkeys(_BAD.split(), False)
_DISAGREEMENTS = {
    (False, "passed"): "Passed, but labelled wrong",
    (True, "failed"): "Failed, but labelled right",
}
_VERDICTS = {"passed": "pass", "failed": "fail"}


@dataclass(frozen=True)
class Reliability:
    right: int
    wrong: int
    passed_wrong: int
    passed_wrong_interval: tuple[float, float]
    failed_right: int
    failed_right_interval: tuple[float, float]
    abstained: int
    auc: float | None


@dataclass(frozen=True)
class Audit:
    rows: int
    critics: Mapping[str, Reliability]
    errors: Sequence[tuple[int, str]]
    skipped: int
    usage: Usage
    notices: Sequence[str] = field(default=(), compare=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "critics": {name: asdict(figures) for name, figures in self.critics.items()},
            "errors": [{"row": row, "error": error} for row, error in self.errors],
            "skipped": self.skipped,
            "usage": self.usage.to_dict(),
        }


def labels_of(data: Data, name: str, *, may_be_blank: bool = False) -> list[bool | None]:
    column = data.gold_column([name], "--label")
    labels = [_LABELS.get(str(row.get(column)).strip().lower()) for row in data.rows]
    for number, (row, label) in enumerate(zip(data.rows, labels, strict=True), 1):
        if label is None and not (may_be_blank and is_blank([row.get(column)])):
            raise InputError(
                f"Row {number} has the label {row.get(column)!r}. Use good or bad, yes or no, "
                "true or false, pass or fail, 1 or 0. Row 1 is the first with data."
            )
    return labels


class Auditor:
    def __init__(
        self,
        rows: Iterable[Any] | FilePath,
        recipe: Recipe,
        reading: RowSettings,
        label: str | None,
        limit: int | None,
        source_at: SourceAt,
    ) -> None:
        require_number("limit", limit, 1, whole=True)
        if recipe.asks_person:
            raise InputError("An audit cannot wait for the human critic. Leave it out.")
        self._recipe = recipe
        reading = replace(reading, draft_column=reading.draft_column or "draft")
        label = label or "label"
        self.data = load(
            rows, recipe, reading, source_at, limit, gold_columns=[label], adapt=datasets.for_audit
        )
        self._labels = list(map(bool, labels_of(self.data, label)))

    async def run(
        self,
        store: Store | None,
        settings: JobSettings,
        on_start: Callable[[Job], object] = lambda _: None,
    ) -> Audit:
        identity = self.data.identity("audit", store)
        runs: list[Run] = []
        async with open_job(identity, self._recipe, store, settings) as job:
            reader = self.data.reader.for_recipe(job.recipe)

            async def judge(row: Row) -> Run:
                try:
                    if (start := reader.start(row)).draft is None:
                        raise InputError("Its draft is empty.")
                    plan = replace(
                        job.recipe.plan(start), strategy=direct, escalation=(), wants_reasons=False
                    )
                    return await job.run(job.row_id(start), start, plan)
                except InputError as error:
                    return bad_row(error)
                finally:
                    job.finished["judged"] += 1

            def deliver(_: Row, run: Run) -> None:
                note = _DISAGREEMENTS.get((self._labels[len(runs)], run.status))
                runs.append(run)
                job.save_row(len(runs), run, note=note)

            on_start(job)
            await in_order(self.data.rows, judge, deliver, self._recipe.settings.concurrency)
            audit = self._tally(runs, job)
            job.summary = audit.to_dict()
        return audit

    def _tally(self, runs: list[Run], job: Job) -> Audit:
        verdicts: dict[str, list[tuple[bool, str, float]]] = {TOGETHER: []}
        for label, run in zip(self._labels, runs, strict=True):
            if run.status not in ("error", "skipped"):
                verdict = _VERDICTS.get(run.status, "abstain")
                verdicts[TOGETHER].append((label, verdict, run.score or 0))
                for feedback in run.drafts[0].feedback:
                    verdicts.setdefault(feedback.critic, []).append(
                        (label, feedback.verdict, feedback.score)
                    )
        judged = len(verdicts[TOGETHER])
        if len(verdicts) == 2:
            del verdicts[TOGETHER]
        errors = [(number, run.error) for number, run in enumerate(runs, 1) if run.error]
        critics = {name: _reliability(judged) for name, judged in verdicts.items()}
        return Audit(
            judged, critics, errors, len(runs) - judged - len(errors), job.usage, job.notices
        )


def _reliability(verdicts: list[tuple[bool, str, float]]) -> Reliability:
    right, wrong = (
        [score for label, _, score in verdicts if label is side] for side in (True, False)
    )
    passed_wrong = sum(not label and verdict == "pass" for label, verdict, _ in verdicts)
    failed_right = sum(label and verdict == "fail" for label, verdict, _ in verdicts)
    return Reliability(
        right=len(right),
        wrong=len(wrong),
        passed_wrong=passed_wrong,
        passed_wrong_interval=share_interval(passed_wrong, len(wrong)),
        failed_right=failed_right,
        failed_right_interval=share_interval(failed_right, len(right)),
        abstained=sum(verdict == "abstain" for _, verdict, _ in verdicts),
        auc=area_under_curve(right, wrong),
    )

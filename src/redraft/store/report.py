"""What a store's runs came to: their outcomes, the critics behind those, and the cost."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from redraft.store import contents
from redraft.store.runs import Store

OUTCOMES = (
    "first draft passed",
    "repaired",
    "valid call",
    "unverified",
    "failed",
    "withheld",
    "error",
)

_MOST_PERIODS = 60
_PERIODS = {"minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_ENDED = (
    "created >= ? AND result NOT NULL AND status IN ('passed', 'failed', 'unverified', 'error')"
)
_SPENDING = f"""
    SELECT run, CASE WHEN key GLOB 'critic/*' THEN 'judging'
        WHEN key GLOB 'draft/0/*' THEN 'first drafts' ELSE 'repairs' END AS purpose,
        sum(input_tokens + output_tokens), total(cost_usd), count(*) - count(cost_usd), count(*)
    FROM entries WHERE kind IN ('call', 'lost') AND run IN (SELECT id FROM runs WHERE {_ENDED})
    GROUP BY run, purpose
"""


@dataclass
class RunCounts:
    outcomes: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)
    dollars: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    """Like the tokens, by purpose."""


@dataclass
class Report(RunCounts):
    passed: int = 0
    calls: int = 0
    unpriced_calls: int = 0
    findings: Counter[str] = field(default_factory=Counter)
    """By critic, the runs in which it failed a draft."""
    by_outcome: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """For `repaired` and `withheld`: by critic, the runs in which it was a cause."""
    period: str = "day"
    periods: dict[float, RunCounts] = field(default_factory=dict)
    """By the time at which each begins, with none left out."""

    @property
    def cost_usd(self) -> float | None:
        """Of the calls that have a price."""
        return None if 0 < self.calls == self.unpriced_calls else sum(self.dollars.values())

    def to_dict(self) -> dict[str, Any]:
        return {
            "runs": self.outcomes.total(),
            "passed": self.passed,
            **{name.replace(" ", "_"): self.outcomes[name] for name in OUTCOMES},
            "cost_usd": self.cost_usd,
            "unpriced_calls": self.unpriced_calls,
            "findings": dict(self.findings.most_common()),
            **{f"{n}_by": dict(self.by_outcome[n]) for n in ("repaired", "withheld")},
            "spending": {
                purpose.replace(" ", "_"): {"tokens": tokens, "cost_usd": self.dollars[purpose]}
                for purpose, tokens in self.tokens.items()
            },
        }


def report_on(store: Store, seconds: float | None = None) -> Report:
    """Of the runs that began in the last so many seconds, and have ended."""
    database, report = store.database, Report()
    since = 0 if seconds is None else time.time() - seconds
    [(first, last)] = database.execute(
        f"SELECT min(created), max(created) FROM runs WHERE {_ENDED}", (since,)
    )
    if first is None:
        return report
    fitting = (name for name, seconds in _PERIODS.items() if last - first < seconds * _MOST_PERIODS)
    report.period = next(fitting, "week")
    step = _PERIODS[report.period]
    origin = first - (first + time.localtime(first).tm_gmtoff) % min(step, _PERIODS["day"])
    tallies = [RunCounts() for _ in range(int((last - origin) // step) + 1)]
    report.periods = {origin + step * number: tally for number, tally in enumerate(tallies)}
    tally_of: dict[str, RunCounts] = {}
    query = f"SELECT id, created, result FROM runs WHERE {_ENDED} AND created BETWEEN ? AND ?"
    for run_id, created, result in database.execute(query, (since, first, last)):
        tally_of[run_id] = tallies[int((created - origin) // step)]
        with database.reading(f"Run {run_id[:8]}"):
            tally_of[run_id].outcomes[_count(contents.unpacked(result, database), report)] += 1
    for run_id, purpose, tokens, dollars, unpriced, calls in database.execute(_SPENDING, (since,)):
        for tally in (report, tally_of[run_id]) if run_id in tally_of else ():
            tally.tokens[purpose] += tokens
            tally.dollars[purpose] += dollars
        report.unpriced_calls += unpriced
        report.calls += calls
    return report


def _count(run: Mapping[str, Any], report: Report) -> str:
    """Adds a stored result to the report, and gives its outcome."""

    def critics(drafts: list[Any], *verdicts: str) -> set[str]:
        return {
            f["critic"] for draft in drafts for f in draft["feedback"] if f["verdict"] in verdicts
        }

    drafts, status = run["drafts"], run["status"]
    best = [] if run["best"] is None else [drafts[run["best"]]]
    failed = critics(drafts, "fail")
    is_valid_call = (
        status == "unverified" and run.get("tool_calls") and not critics(best, "abstain")
    )
    # A draft that follows a call is the words beside it, which the proxy left out.
    is_repaired = failed if run.get("tool_calls") else critics(drafts[:1], "fail")
    if run.get("withheld"):
        outcome = "withheld"
        report.by_outcome[outcome].update(critics(best, "fail", "abstain"))
    elif (status == "passed" or is_valid_call) and is_repaired:
        outcome = "repaired"
        report.by_outcome[outcome].update(failed)
    elif status == "passed":
        outcome = "repaired" if critics(drafts[:1], "abstain") else "first draft passed"
    else:
        outcome = "valid call" if is_valid_call else status
    report.findings.update(failed)
    report.outcomes[outcome] += 1
    report.passed += status == "passed"
    return outcome

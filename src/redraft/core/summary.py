"""Figures in words, for terminals and pages."""

import math
import re

from redraft.core.errors import InputError
from redraft.core.results import Gain, Run, Usage

_BASES = {"exact": "by exact checks", "opinion": "on a model's opinion", "person": "by a person"}
_STOPS = {
    "rounds": "no rounds left",
    "repeat": "the model repeated itself",
    "stall": "no progress",
    "budget": "budget spent",
    "deadline": "deadline reached",
    "confident": "its answers agree",
    "no-finding": "nothing to revise for",
    "interrupted": "interrupted",
    "reviewed": "the reviewer's text stands",
    "tool-call": "the model called a tool",
    "objection": "the model objects",
    "plateau": "no further gain",
}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def seconds_in(age: str, name: str) -> float:
    if not (found := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", age)):
        raise InputError(f"{name} takes a number and s, m, h, d or w, as in 30d.")
    return float(found[1]) * _SECONDS[found[2]]


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def dollars(cost: float | None) -> str:
    """Empty if it is unknown. A small sum keeps two digits."""
    if not cost:
        return "" if cost is None else "$0"
    return f"${cost:,.{max(4, 1 - math.floor(math.log10(cost)))}f}"


def spending(usage: Usage) -> str:
    tokens = f"{'about ' if usage.estimated else ''}{usage.tokens:,} tokens"
    return f"{tokens} · {dollars(usage.cost_usd)}" if usage.cost_usd else tokens


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.7g}"


def gain_line(gain: Gain) -> str:
    low, high = gain.interval
    doubt = f" (a change of {figure(low)} to {figure(high)}, at 95%)" * (low != high)
    return f"The measure went from {figure(gain.before)} to {figure(gain.after)}{doubt}."


def cited_lines(run: Run) -> list[str]:
    """Each source that bears a claim out, with its pages."""
    pages: dict[int, set[int | None]] = {}
    for found in run.evidence:
        if found.verdict == "supported" and found.source and found.source <= len(run.sources):
            pages.setdefault(found.source, set()).add(found.page)
    lines = []
    for number in sorted(pages):
        at = ", ".join(map(str, sorted(filter(None, pages[number]))))
        lines.append(f"[{number}] {run.sources[number - 1].name}" + f", p. {at}" * bool(at))
    return lines


def summary_line(run: Run, seconds: float | None = None, *, with_id: bool = True) -> str:
    status: str = run.status
    if run.status in ("passed", "failed") and not (run.checklist and run.basis == "exact"):
        status += f" {_BASES[run.basis]}"
    is_news = run.stop_reason in _STOPS and run.stop_reason != run.status
    if is_news and (not run.passed or run.stop_reason == "confident" or run.improved is not None):
        status += f" ({_STOPS[run.stop_reason]})"
    if bound := run.false_pass_bound:
        status += f" (at most {100 * bound:g}% of such passes are false)"
    status += " · withheld" * run.withheld
    if run.improved is not None:
        status += " · improved" if run.improved else " · not improved"
    parts = [status, plural(max(len(run.drafts) - 1, 0), "round")]
    if run.best is not None and run.best != len(run.drafts) - 1:
        parts.append(f"kept draft {run.best + 1}")
    parts.append(spending(run.usage))
    if seconds is not None:
        parts.append(f"{seconds:.1f} s" + (f" on {run.runtime}" if run.runtime else ""))
    return " · ".join([*parts, f"run {run.id[:8]}"] if with_id else parts)

"""Reads a linter's report, whose lines are `file:line:column: message`, as findings with places."""

import re
from collections.abc import Callable

from redraft.core.feedback import Finding
from redraft.formats.spans import Span

Place = tuple[str, Span]
"""A part of the draft, and a span in it."""
Locate = Callable[[str, int, int | None], Place | None]
"""The place of a file's line and column in the draft, if that file is the draft or a part of it."""

_LINE = re.compile(r"((?:[A-Z]:)?[^:\n]+):(\d{1,9})(?::(\d{1,9}))?(?:[: ] ?)(\S.*)")
_TALLY = re.compile(r"Found \d+ |\[\*\] |No fixes available|\W*\d+ (?:error|problem|warning)")


def findings_in(report: str, locate: Locate) -> list[Finding]:
    """Empty unless it is a linter's. A traceback has such lines too, but among many others."""
    placed, others = [], []
    for line in filter(str.strip, report.splitlines()):
        found = _LINE.fullmatch(line.rstrip())
        place = found and locate(found[1], int(found[2]), int(found[3]) if found[3] else None)
        if found and place:
            placed.append(Finding(kind="check", part=place[0], span=place[1], message=found[4]))
        elif not _TALLY.match(line):
            others.append(line)
    if len(others) > len(placed) or not placed:
        return []
    return [*placed, Finding(kind="check", message="\n".join(others))] if others else placed

"""A text as rules read it: one kind of line end, and each accent joined to its letter."""

import bisect
import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace

from redraft.core.feedback import Feedback


def plain(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text))


def checked_as_plain(text: str, check: Callable[[str], Feedback]) -> Feedback:
    """The verdict on the plain text, with the spans that its findings have in `text`."""
    if (seen := plain(text)) == text:
        return check(text)
    feedback = check(seen)
    if not any(finding.span for finding in feedback.findings):
        return feedback
    import regex

    ends, shifts = [0], [0]  # after each character that is shorter as plain: by how much in all
    for cluster in regex.finditer(r"\r\n|(?=[^\0-\x7f]|.[^\0-\x7f])\X", text):
        if saved := len(cluster[0]) - len(plain(cluster[0])):
            shifts.append(shifts[-1] + saved)
            ends.append(cluster.end() - shifts[-1])

    def moved(at: int) -> int:
        return at + shifts[bisect.bisect_right(ends, at) - 1]

    findings = (
        replace(finding, span=finding.span and (moved(finding.span[0]), moved(finding.span[1])))
        for finding in feedback.findings
    )
    return replace(feedback, findings=tuple(findings))

"""A run may start again from one text, after a review or an upgrade. Its earlier drafts stand."""

from collections.abc import Sequence
from dataclasses import dataclass

from redraft.core.results import Draft
from redraft.store.records import Entry

_KEY = "restart/"
_UPGRADE = "upgrade"


@dataclass(frozen=True)
class Restart:
    text: str
    earlier: tuple[Draft, ...]
    submitted_by_reviewer: bool = True
    """Whether a person edited or reopened the text. If not, it is judged like any draft."""
    has_reviewer: bool = True
    """Whether this restart or an earlier one put the run before a person."""

    def to_entry(self) -> Entry:
        outcome = {"text": self.text, "earlier": [draft.to_dict() for draft in self.earlier]}
        source = "human" if self.submitted_by_reviewer else _UPGRADE
        return Entry(f"{_KEY}{len(self.earlier)}", "verdict", source, {}, outcome)


def latest_restart(entries: Sequence[Entry]) -> tuple[Restart | None, list[str]]:
    """The restart that holds, and the feedback that reviewers gave before it."""
    found = [index for index, entry in enumerate(entries) if entry.key.startswith(_KEY)]
    if not found:
        return None, []
    entry, by_people = entries[found[-1]], [entries[index].source != _UPGRADE for index in found]
    earlier = tuple(map(Draft.from_dict, entry.outcome["earlier"]))
    reviews = (entry.outcome for entry in entries[: found[-1]] if entry.source == "human")
    findings = (finding for review in reviews for finding in review.get("findings", ()))
    feedback = [finding["message"] for finding in findings if finding["kind"] == "person"]
    return Restart(entry.outcome["text"], earlier, by_people[-1], any(by_people)), feedback

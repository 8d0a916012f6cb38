"""The faults that drafts have had, and the repairs that worked."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from redraft.core.results import Draft, Run

_OF_REVISING = ("lost-text", "bad-edit", "objection", "edit")  # no first draft can have these
_FAULT_CHARACTERS = 400
_LINES_OF_A_REPORT = 12


@dataclass(frozen=True)
class Episode:
    """One run that has ended."""

    prompt: str
    run: Run
    origin: str
    """How a user would find it, such as "row 7"."""
    is_plain: bool = True
    """Whether `prompt` is all that was asked: there was no conversation and no source."""

    @property
    def is_reviewed(self) -> bool:
        return any(
            feedback.critic == "human" for draft in self.run.drafts for feedback in draft.feedback
        )


@dataclass(frozen=True)
class CommonFault:
    message: str
    """Its commonest wording."""
    runs: int
    is_general: bool
    """Whether a person said it, or several runs had it in these very words."""


@dataclass
class Experience:
    episodes: list[Episode] = field(default_factory=list)

    def faults(self) -> list[CommonFault]:
        """What reviewers said, and then what the checks found most often."""
        wordings: dict[str, Counter[str]] = {}
        runs: Counter[str] = Counter()
        by_people: set[str] = set()
        for episode in self.episodes:
            found = dict(pair for draft in episode.run.drafts for pair in _faults_in(draft))
            by_people.update(message for message, is_persons in found.items() if is_persons)
            runs.update(dict.fromkeys(map(_pattern, found), 1))
            for message in found:
                wordings.setdefault(_pattern(message), Counter())[message] += 1
        faults = [
            CommonFault(message, runs[pattern], times > 1 or message in by_people)
            for pattern, counts in wordings.items()
            for message, times in counts.most_common(1)
        ]
        return sorted(faults, key=lambda fault: (fault.message not in by_people, -fault.runs))

    def successes(self) -> list[Episode]:
        """Those that passed: first what a person reviewed, then the shortest."""
        passed = [
            episode
            for episode in self.episodes
            if episode.run.passed and not episode.run.tool_calls
        ]
        passed.sort(
            key=lambda episode: (
                not episode.is_reviewed,
                len(f"{episode.prompt}{episode.run.text}"),
            )
        )
        return passed


def rejected_draft(run: Run) -> Draft | None:
    """The first draft in words that failed, if it led to another that passed."""
    earlier = run.drafts[: run.best] if run.passed else ()
    failed = (draft for draft in earlier if draft.findings and not draft.tool_calls)
    return next((draft for draft in failed if draft.text.strip() and draft.text != run.text), None)


def _faults_in(draft: Draft) -> Iterator[tuple[str, bool]]:
    """Each with whether a person found it. A command's short report has one fault a line."""
    for finding in draft.findings:
        if finding.kind not in _OF_REVISING:
            lines = finding.message.splitlines()
            is_list = finding.kind == "check" and len(lines) <= _LINES_OF_A_REPORT
            for text in filter(str.strip, lines if is_list else [finding.message]):
                yield " ".join(text.split())[:_FAULT_CHARACTERS], finding.kind == "person"


def _pattern(message: str) -> str:
    """The same for "25 words; the limit is 15" and "31 words; the limit is 15"."""
    return re.sub(r"\b\d+\b", "0", message.casefold())

"""A draft as the engine sees it, and the order of drafts from best to worst."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from redraft.core.calls import Reply
from redraft.core.critic import Critic
from redraft.core.feedback import Basis, Feedback, Finding
from redraft.core.results import Draft, Status

LOST_TEXT = "lost-text"
BAD_EDIT = "bad-edit"
UNCHANGED = "unchanged"  # files, when there is an instruction to carry out
STOPPED = "stopped"


@dataclass(frozen=True)
class Candidate:
    text: str
    extracted: str | None
    critics: tuple[Critic, ...]
    verdicts: tuple[Feedback | None, ...]
    """One for each critic: None until it has judged, and if it is skipped."""
    defect: Feedback | None = None
    """The engine's own failing verdict on a draft that is empty, incomplete or has no answer."""
    drift: tuple[Finding, ...] = ()
    is_repeat: bool = False
    parent: "Candidate | None" = None
    """The draft that this one revises."""
    number: int = 0
    """Its index among the run's drafts."""
    model: str | None = None
    calling: Reply | None = None
    """The reply, if it called tools."""
    is_reviewers: bool = False
    """Whether a person edited or reopened it. They then have their say whatever the checks find."""

    @property
    def was_stopped(self) -> bool:
        return self.defect is not None and self.defect.findings[0].kind == STOPPED

    @property
    def has_lost_text(self) -> bool:
        return self.defect is not None and self.defect.findings[0].kind == LOST_TEXT

    @property
    def has_bad_edit(self) -> bool:
        return self.defect is not None and self.defect.findings[0].kind == BAD_EDIT

    @property
    def last_whole(self) -> "Candidate | None":
        """This draft, or if it has a defect, the nearest that it came from which has none."""
        return self if not self.defect else self.parent and self.parent.last_whole

    @property
    def normalised_answer(self) -> str:
        return self.result_key or " ".join((self.answer or "").casefold().split())

    @property
    def result_key(self) -> str | None:
        return next(filter(None, (given.result_key for _, given in self.judged)), None)

    @property
    def passes_exact_checks(self) -> bool:
        """Whether it gives an answer that every exact check passes."""
        exact = (given for critic, given in self.judged if critic.basis == "exact")
        return not self.defect and all(each.verdict == "pass" for each in exact)

    @property
    def judged(self) -> list[tuple[Critic, Feedback]]:
        return [(c, given) for c, given in zip(self.critics, self.verdicts, strict=True) if given]

    @property
    def review(self) -> Feedback | None:
        return next((given for critic, given in self.judged if critic.basis == "person"), None)

    @property
    def failed_critics(self) -> list[Critic]:
        return [critic for critic, feedback in self.judged if feedback.verdict == "fail"]

    @cached_property
    def draft(self) -> Draft:
        feedback = [self.defect, *self.verdicts] if self.defect else self.verdicts
        given = tuple(filter(None, feedback))
        calls = self.calling.tool_calls if self.calling else None
        return Draft(self.text, _mean(feedback), given, self.drift, self.model, calls)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.draft.findings

    @property
    def answer(self) -> str | None:
        computed = (given.answer for critic, given in self.judged if critic.basis != "person")
        return next(filter(None, computed), self.extracted)

    @property
    def status(self) -> Status:
        verdicts = {feedback.verdict if feedback else None for feedback in self.verdicts}
        if "pending" in verdicts:
            return "waiting"
        if self.defect or "fail" in verdicts:
            return "failed"
        # That a call is well formed does not show that it is the right one.
        is_checked = not self.calling or len(self.critics) > 1
        return "passed" if verdicts == {"pass"} and is_checked else "unverified"

    @property
    def basis(self) -> Basis:
        deciding = self.failed_critics or [critic for critic, _ in self.judged]
        bases = {critic.basis for critic in deciding}
        return "opinion" if "opinion" in bases else "person" if "person" in bases else "exact"

    @cached_property
    def quality(self) -> tuple[bool, bool, float, float]:
        """In order of weight: it passed, it is whole, its exact score, and its whole score."""
        exact = [v for c, v in zip(self.critics, self.verdicts, strict=True) if c.basis == "exact"]
        passed = self.status == "passed"
        return passed, not self.defect, _mean(exact), self.draft.score

    @property
    def rank(self) -> tuple[tuple[bool, bool, float, float], bool, int]:
        # A check that abstains scores 0, as one that fails may, but the draft might be right.
        may_be_right = all(critic.basis != "exact" for critic in self.failed_critics)
        return self.quality, may_be_right, -len(self.drift)


def _mean(feedback: Sequence[Feedback | None]) -> float:
    scores = [each.score if each and each.verdict in ("pass", "fail") else 0 for each in feedback]
    return fmean(scores) if scores else 0.0


def best(candidates: Sequence[Candidate]) -> int:
    """The index of the best draft; among equals, the earliest."""
    return max(range(len(candidates)), key=lambda index: candidates[index].rank)

"""A draft as the engine sees it, and the order of drafts from best to worst."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from redraft.core.critic import Critic
from redraft.core.diffs import share_kept
from redraft.core.feedback import Basis, Feedback, Finding
from redraft.core.results import Draft, Status

_NEAR_COPY = 0.9


@dataclass(frozen=True)
class Candidate:
    text: str
    extracted: str | None
    critics: tuple[Critic, ...]
    verdicts: tuple[Feedback | None, ...]
    """One for each critic: None until it has judged, and if it is skipped."""
    defect: Feedback | None = None
    """The engine's own failing verdict on a draft that is empty, cut off or holds no answer."""
    drift: tuple[Finding, ...] = ()
    is_repeat: bool = False
    parent: "Candidate | None" = None
    """The draft that this one revises."""
    failed_patches: int = 0
    """How many patches in a row, down to this one, have gained nothing."""
    is_worked_out: bool = False
    """Whether it was written from a working in words."""
    is_confirmed: bool = False
    """Whether a working in words gives its answer."""

    @property
    def is_futile(self) -> bool:
        """Whether it is a near copy of its parent that is worse, or draws the same findings."""
        parent = self.parent
        if parent is None or not (self.rank < parent.rank or self.findings == parent.findings):
            return False
        return self.rank <= parent.rank and share_kept(parent.text, self.text) >= _NEAR_COPY

    @property
    def is_rambling(self) -> bool:
        """Whether it was cut off while it said the same thing again and again."""
        words = self.text.split()
        phrases = list(zip(words, words[1:], words[2:], strict=False))
        return bool(self.defect) and 2 * len(set(phrases)) < len(phrases)

    @property
    def ballot(self) -> str:
        return " ".join((self.answer or "").casefold().split())

    @property
    def is_sound(self) -> bool:
        """Whether it gives an answer that every exact check passes."""
        exact = (given for critic, given in self.judged if critic.basis == "exact")
        return not self.defect and all(each.verdict == "pass" for each in exact)

    @property
    def judged(self) -> list[tuple[Critic, Feedback]]:
        return [(c, given) for c, given in zip(self.critics, self.verdicts, strict=True) if given]

    @property
    def failed_critics(self) -> list[Critic]:
        return [critic for critic, feedback in self.judged if feedback.verdict == "fail"]

    @cached_property
    def draft(self) -> Draft:
        feedback = [self.defect, *self.verdicts] if self.defect else self.verdicts
        return Draft(self.text, _mean(feedback), tuple(filter(None, feedback)), self.drift)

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
        if self.defect or "fail" in verdicts:
            return "failed"
        if "pending" in verdicts:
            return "waiting"
        return "passed" if verdicts == {"pass"} else "unverified"

    @property
    def basis(self) -> Basis:
        deciding = self.failed_critics or [critic for critic, _ in self.judged]
        bases = {critic.basis for critic in deciding}
        return "opinion" if "opinion" in bases else "person" if "person" in bases else "exact"

    @cached_property
    def merits(self) -> tuple[bool, bool, float, float]:
        exact = [v for c, v in zip(self.critics, self.verdicts, strict=True) if c.basis == "exact"]
        passed = self.status == "passed"
        return passed, not self.defect, _mean(exact), self.draft.score

    @property
    def rank(self) -> tuple[tuple[bool, bool, float, float], int]:
        return self.merits, -len(self.drift)


def _mean(feedback: Sequence[Feedback | None]) -> float:
    scores = [each.score if each and each.verdict in ("pass", "fail") else 0 for each in feedback]
    return fmean(scores) if scores else 0.0


def best(candidates: Sequence[Candidate]) -> int:
    return max(range(len(candidates)), key=lambda index: candidates[index].rank)


def best_agreed(candidates: Sequence[Candidate]) -> int:
    """The best draft. Among equals, the one whose extracted answer most of the others give."""
    votes = Counter(each.ballot for each in candidates if each.answer != each.text)

    def standing(index: int) -> tuple[object, ...]:
        draft = candidates[index]
        support = max(votes[draft.ballot], 1) + draft.is_confirmed
        return draft.merits, support, draft.is_worked_out, draft.rank

    return max(range(len(candidates)), key=standing)


def is_settled(candidates: Sequence[Candidate]) -> bool:
    """Whether the latest draft gives a sound answer that was also reached another way."""
    *earlier, latest = candidates
    is_seconded = any(each.is_sound and each.ballot == latest.ballot for each in earlier)
    return latest.is_sound and (is_seconded or latest.is_confirmed)


def commonest(candidates: Sequence[Candidate]) -> int:
    """The draft with the commonest answer among those that pass, or among all if none does."""
    drafts = dict(enumerate(candidates))
    voters = (
        {i: draft for i, draft in drafts.items() if draft.status == "passed"}
        or {i: draft for i, draft in drafts.items() if draft.answer and not draft.defect}
        or drafts
    )
    votes = Counter(draft.ballot for draft in voters.values())
    return max(voters, key=lambda i: (votes[voters[i].ballot], voters[i].rank))

"""A draft inside a run, and the order of drafts from best to worst."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

from redraft.core.calls import Reply
from redraft.core.critic import Critic
from redraft.core.feedback import Basis, Feedback, Finding, faults_in
from redraft.core.parts import Parts
from redraft.core.results import Challenge, Draft, Status

TOOL_CALLS = "tool-calls"
_UNCHECKABLE = (TOOL_CALLS, "abstain")


@dataclass(frozen=True)
class Candidate:
    parts: Parts
    extracted: str | None
    critics: tuple[Critic, ...]
    verdicts: tuple[Feedback | None, ...]
    """One for each critic: None until it has judged, and if it is skipped."""
    defect: Feedback | None = None
    """The failing verdict on a draft that is not whole: empty, cut off, or with text lost."""
    remarks: tuple[Feedback, ...] = ()
    """The engine's other verdicts: on edits that it refused, a cut, or the model's objection."""
    is_cut_by_opinion: bool = False
    """Whether the judge was asked about a cut in it."""
    was_stopped: bool = False
    """Whether its stream was ended early, since it had broken a rule."""
    is_repeat: bool = False
    parent: "Candidate | None" = None
    """The draft that this one revises."""
    number: int = 0
    """Its index among the run's drafts."""
    model: str | None = None
    reply: Reply | None = field(default=None, compare=False)
    """That of the call which wrote it."""
    submitted_by_reviewer: bool = False
    """Whether a person edited or reopened it. They then have their say whatever the checks find."""
    has_resisted: bool = False
    """Set for the reviser, where the last revision gained nothing."""
    rejections_before: int = 0
    """How many earlier drafts a person had rejected."""
    challenge: Challenge | None = None
    objection: str | None = None
    """Why the model wrote no challenger."""

    @property
    def text(self) -> str:
        return self.parts.text

    @property
    def calls_tools(self) -> bool:
        return bool(self.parts.tool_calls)

    @property
    def last_whole(self) -> "Candidate | None":
        """This draft, or if it has a defect, the nearest that it came from which has none."""
        # A text that a person gave is whole, though it may state no final answer.
        is_given = self.parent is None and self.model is None
        if not self.defect or (is_given and self.extracted is None):
            return self
        return self.parent and self.parent.last_whole

    @property
    def answer(self) -> str | None:
        computed = (feedback.answer for critic, feedback in self.judged if critic.basis != "person")
        return next(filter(None, computed), self.extracted)

    @property
    def normalised_answer(self) -> str:
        return self.result_key or " ".join((self.answer or "").casefold().split())

    @property
    def result_key(self) -> str | None:
        return next(filter(None, (feedback.result_key for _, feedback in self.judged)), None)

    @cached_property
    def judged(self) -> list[tuple[Critic, Feedback]]:
        pairs = zip(self.critics, self.verdicts, strict=True)
        return [(critic, feedback) for critic, feedback in pairs if feedback]

    @property
    def failed_critics(self) -> list[Critic]:
        return [critic for critic, feedback in self.judged if feedback.verdict == "fail"]

    @property
    def passes_exact_checks(self) -> bool:
        """Whether it gives an answer that every exact check passes."""
        exact = (feedback for critic, feedback in self.judged if critic.basis == "exact")
        return not self.defect and all(feedback.verdict == "pass" for feedback in exact)

    @property
    def is_cleared(self) -> bool:
        """Whether each check that the user asked for has passed it, and no call is malformed."""
        return all(
            feedback and (feedback.verdict == "pass" or (c.name, feedback.verdict) == _UNCHECKABLE)
            for c, feedback in zip(self.critics, self.verdicts, strict=True)
            if not c.traits.is_default
        )

    @property
    def review(self) -> Feedback | None:
        return next(
            (feedback for critic, feedback in self.judged if critic.basis == "person"), None
        )

    @property
    def is_rejected(self) -> bool:
        return self.review is not None and self.review.verdict == "fail"

    @cached_property
    def feedback(self) -> tuple[Feedback, ...]:
        return tuple(filter(None, [self.defect, *self.remarks, *self.verdicts]))

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Those of the failing verdicts. A span counts from the start of its part."""
        return faults_in(self.feedback)

    @cached_property
    def draft(self) -> Draft:
        """As users see it, where a span counts from the start of the text."""
        failures = [
            feedback for feedback in (self.defect, *self.remarks) if feedback and not feedback.score
        ]
        parts, score = self.parts, _mean([*failures, *self.verdicts])
        draft = Draft(self.text, score, self.feedback, self.model, challenge=self.challenge)
        if not parts.are_files:
            return replace(draft, tool_calls=parts.tool_calls)
        feedback = (
            replace(feedback, findings=tuple(_in_text(found, parts) for found in feedback.findings))
            for feedback in self.feedback
        )
        return replace(draft, feedback=tuple(feedback), files=parts.texts)

    @cached_property
    def status(self) -> Status:
        verdicts = {feedback.verdict if feedback else None for feedback in self.verdicts}
        if "pending" in verdicts:
            return "waiting"
        if self.findings:
            return "failed"
        # That a call is well formed does not show that it is the right one.
        is_checked = not self.calls_tools or len(self.critics) > 1
        is_passed = verdicts == {"pass"} and is_checked and not self.parts.is_unfinished
        return "passed" if is_passed else "unverified"

    @property
    def basis(self) -> Basis:
        bases = {critic.basis for critic in self.failed_critics or (c for c, _ in self.judged)}
        if self.is_cut_by_opinion and not self.failed_critics:
            return "opinion"
        return "opinion" if "opinion" in bases else "person" if "person" in bases else "exact"

    @cached_property
    def quality(self) -> tuple[float, ...]:
        """In order of weight. So no opinion outranks an exact check."""
        exact, opinions = (
            [v for c, v in zip(self.critics, self.verdicts, strict=True) if c.basis == basis]
            for basis in ("exact", "opinion")
        )
        return (
            self.status == "passed",
            not self.defect,
            self.rejections_before,
            # Words, however faulty, are safer to hand back than a faulty call.
            0 if not self.calls_tools else -1 if self.findings else 1,
            _mean(exact),
            _mean(opinions),
        )

    @property
    def rank(self) -> tuple[float, ...]:
        # A check that abstains scores 0, as one that fails may, but the draft might be right.
        may_be_right = all(critic.basis != "exact" for critic in self.failed_critics)
        return *self.quality, may_be_right, -len(self.findings)

    @property
    def is_futile(self) -> bool:
        """Whether it is a revision that is worse than its parent, or draws the same findings."""
        parent = self.parent and (self.parent.last_whole or self.parent)
        if parent is None or self.rank > parent.rank:
            return False
        messages, earlier_messages = (
            [finding.message for finding in draft.findings] for draft in (self, parent)
        )
        return self.rank < parent.rank or messages == earlier_messages


def _in_text(finding: Finding, parts: Parts) -> Finding:
    offset, span = parts.offsets.get(finding.part, 0), finding.span
    return replace(finding, span=span and (offset + span[0], offset + span[1]))


def _mean(feedback: Sequence[Feedback | None]) -> float:
    scores = [
        verdict.score if verdict and verdict.verdict in ("pass", "fail") else 0
        for verdict in feedback
    ]
    return fmean(scores) if scores else 0.0


def best(candidates: Sequence[Candidate]) -> int:
    """The index of the best draft; among equals, the earliest."""
    return max(range(len(candidates)), key=lambda index: candidates[index].rank)

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

Verdict = Literal["pass", "fail", "abstain", "pending"]
Basis = Literal["exact", "opinion", "person"]
Remedy = Literal["replace", "insert", "rewrite", "afresh", "apply"]
_REMEDIES = get_args(Remedy)


def without_none(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One fault: what is wrong, its place in the draft if it has one, and what would mend it."""

    kind: str = "fault"
    """A label for people and reports. The loop never reads it."""
    where: str | None = None
    message: str
    span: tuple[int, int] | None = None
    """The characters at fault, as `draft[start:end]`."""
    missing: tuple[str, ...] = ()
    """The words that the draft lacks, if that is the fault."""
    fix: str | None = None
    """A text that would mend it in place of the span."""
    part: str = ""
    """The file that it is about, in a draft of files."""

    # For the reviser. A run's JSON leaves these out.
    remedy: Remedy = field(default="replace", compare=False)
    """`apply` says that `fix` cannot change the meaning, so that no model need be asked."""
    evidence: str = field(default="", compare=False)
    """The words of a source that show the fault."""
    excess: float = field(default=0, compare=False)
    """The share of the span, or else of the text, that may have to go."""

    def __post_init__(self) -> None:  # JSON and users give lists, and a finding must be hashable
        if self.remedy not in _REMEDIES:
            raise ValueError(f"A remedy is one of {_REMEDIES}, not {self.remedy!r}.")
        span = None if self.span is None else tuple(self.span)
        missing = (self.missing,) if isinstance(self.missing, str) else tuple(self.missing)
        vars(self).update(span=span, missing=missing)

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.where else self.message

    @property
    def is_local(self) -> bool:
        """Whether a change at its span alone can mend it."""
        return self.span is not None and self.remedy not in ("rewrite", "afresh")

    def to_dict(self) -> dict[str, Any]:
        missing = list(self.missing)
        return {
            "kind": self.kind,
            "where": self.where,
            "message": self.message,
            "span": self.span and list(self.span),
            **without_none(missing=missing or None, fix=self.fix, part=self.part or None),
        }


@dataclass(frozen=True)
class Evidence:
    """One claim of a draft, and one quotation that bears on it. A claim may have several."""

    start: int
    end: int
    verdict: str
    """`supported`, or the kind of its finding."""
    source: int | None = None
    quote: str = ""
    page: int | None = None
    field: str | None = None
    """In JSON, the pointer of the value that the claim is."""

    def to_dict(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if v is not None or k == "source"}


@dataclass(frozen=True, init=False)
class Feedback:
    """What one critic says of one draft."""

    verdict: Verdict
    score: float
    findings: tuple[Finding, ...]
    critic: str
    aspects: Mapping[str, float] = field(hash=False)
    """The score of each aspect, where the critic has several."""
    answer: str | None
    """What the critic computed from the draft, such as a program's result."""
    evidence: tuple[Evidence, ...]
    result_key: str | None
    """The same for two drafts that come to the same result, as two queries may."""
    scale: int | None
    """What its aspects were scored out of."""
    measured: float | None
    """The number that a measure gave."""
    unit: str
    false_pass_bound: float | None
    """With 90% confidence, at most this share of the first drafts that pass so are bad."""

    def __init__(
        self,
        verdict: Verdict,
        score: float | None = None,
        findings: Sequence[Finding | str] = (),
        *,
        critic: str = "",
        aspects: Mapping[str, float] | None = None,
        answer: str | None = None,
        evidence: Sequence[Evidence] = (),
        result_key: str | None = None,
        scale: int | None = None,
        measured: float | None = None,
        unit: str = "",
        false_pass_bound: float | None = None,
    ) -> None:
        if verdict not in get_args(Verdict):
            raise ValueError(f"A verdict is one of {get_args(Verdict)}, not {verdict!r}.")
        if score is not None and not 0 <= score <= 1:
            raise ValueError(f"A score is from 0 to 1, not {score}.")
        if isinstance(findings, str):
            findings = [findings]
        vars(self).update(
            verdict=verdict,
            score=float(verdict == "pass" if score is None else score),
            findings=tuple(f if isinstance(f, Finding) else Finding(message=f) for f in findings),
            critic=critic,
            aspects=dict(aspects or {}),
            answer=answer,
            evidence=tuple(evidence),
            result_key=result_key,
            scale=scale,
            measured=measured,
            unit=unit,
            false_pass_bound=false_pass_bound,
        )

    def to_dict(self) -> dict[str, Any]:
        return without_none(
            critic=self.critic,
            verdict=self.verdict,
            score=self.score,
            findings=[finding.to_dict() for finding in self.findings],
            aspects=dict(self.aspects) or None,
            answer=self.answer,
            evidence=[quotation.to_dict() for quotation in self.evidence] or None,
            result_key=self.result_key,
            scale=self.scale or None,
            measured=self.measured,
            unit=self.unit or None,
            false_pass_bound=self.false_pass_bound or None,
        )

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Feedback":
        findings = [Finding(**finding) for finding in data["findings"]]
        evidence = [Evidence(**quotation) for quotation in data.get("evidence", ())]
        return cls(**{**data, "findings": findings, "evidence": evidence})


PASS = Feedback("pass")


def worst_verdict(verdicts: Iterable[Feedback]) -> Verdict:
    """Of the verdicts on the parts of one draft."""
    return min((verdict.verdict for verdict in verdicts), key=("fail", "abstain", "pass").index)


def faults_in(verdicts: Iterable[Feedback]) -> tuple[Finding, ...]:
    failures = (feedback for feedback in verdicts if feedback.verdict == "fail")
    return tuple(finding for failure in failures for finding in failure.findings)


def unmet(verdicts: Iterable[Feedback]) -> list[Feedback]:
    return [feedback for feedback in verdicts if feedback.verdict != "pass"]


def fail(kind: str, message: str, *, score: float = 0.0, **details: Any) -> Feedback:
    """A failing verdict with one finding. `details` are that finding's other fields."""
    return Feedback("fail", score, [Finding(kind=kind, message=message, **details)])


def abstain(kind: str, message: str) -> Feedback:
    return Feedback("abstain", findings=[Finding(kind=kind, message=message)])

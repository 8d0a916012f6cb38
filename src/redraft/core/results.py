from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from redraft.core.feedback import Basis, Evidence, Feedback, Finding, faults_in, unmet
from redraft.core.sources import SourceUse

if TYPE_CHECKING:  # `typing` takes a default only from Python 3.13
    import typing_extensions

    Output = typing_extensions.TypeVar("Output", default=Any)
else:
    Output = TypeVar("Output")

Status = Literal["passed", "failed", "unverified", "error", "waiting", "skipped", "interrupted"]
StopReason = Literal[
    "passed",
    "rounds",
    "repeat",
    "stall",
    "budget",
    "deadline",
    "confident",
    "no-finding",
    "waiting",
    "error",
    "interrupted",
    "tool-call",
    "reviewed",
    "objection",
    "plateau",
]
_SHOWN_IF_SET = ("runtime", "max_tokens_saved", "withheld", "sources")


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    """None if no call was made, or if any call's price is unknown."""
    estimated: bool = False
    """Whether some tokens were estimated because a model did not report them."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        if not self.calls or not other.calls:
            return self if self.calls else other
        mine, theirs = self.cost_usd, other.cost_usd
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            None if mine is None or theirs is None else mine + theirs,
            self.estimated or other.estimated,
        )

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not False}


@dataclass(frozen=True)
class Gain:
    """In a measure, from measurements that were taken after the winner was chosen."""

    before: float
    after: float
    interval: tuple[float, float]
    """Of after less before, at 95%."""


@dataclass(frozen=True)
class Challenge:
    """How a draft did against the best one before it."""

    won: bool
    reason: str
    value: float | None = None
    """Its measure, or the share of the checklist that it meets."""


@dataclass(frozen=True)
class Improvement:
    """What `improve` has found so far."""

    improved: bool = False
    gain: Gain | None = None
    checklist: tuple[str, ...] = ()
    improvements: tuple[str, ...] = ()


@dataclass(frozen=True)
class Draft:
    text: str
    score: float = 0.0
    feedback: tuple[Feedback, ...] = ()
    model: str | None = None
    """The model that wrote it. None for a text that a person gave."""
    tool_calls: Sequence[Mapping[str, Any]] | None = field(default=None, hash=False)
    """Set if the model called tools. `text` then shows the calls."""
    files: Mapping[str, str] | None = field(default=None, compare=False, repr=False)
    """The text of each file, in a run of `edit` that has just ended."""
    challenge: Challenge | None = None

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The findings of the critics that failed this draft."""
        return faults_in(self.feedback)

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "score": self.score,
            "model": self.model,
            "feedback": [feedback.to_dict() for feedback in self.feedback],
            **({"tool_calls": self.tool_calls} if self.tool_calls else {}),
            **({"challenge": asdict(self.challenge)} if self.challenge else {}),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Draft":
        return cls(
            data["text"],
            data["score"],
            tuple(Feedback.from_dict(feedback) for feedback in data["feedback"]),
            data.get("model"),
            data.get("tool_calls"),
            challenge=Challenge(**data["challenge"]) if "challenge" in data else None,
        )


@dataclass(frozen=True)
class Run(Generic[Output]):
    """The result of one refinement. `Output` is the type that `output=` named."""

    id: str
    status: Status
    basis: Basis
    stop_reason: StopReason
    text: str | None = None
    answer: str | None = None
    best: int | None = None
    drafts: tuple[Draft, ...] = ()
    usage: Usage = field(default_factory=Usage)
    error: str | None = None
    value: Output | None = None
    """The validated object when `output=` was given and the best draft fits it."""
    runtime: str | None = None
    """What ran its `local` models: `llama-server` or `xllamacpp`."""
    tool_calls: Sequence[Mapping[str, Any]] | None = field(default=None, hash=False)
    """The calls that the model made in place of an answer, in OpenAI's shape."""
    max_tokens_saved: int = 0
    """What was left of their output caps, over the drafts that a stream stopped early."""
    withheld: bool = False
    """Whether the proxy kept the best draft from its client."""
    improved: bool | None = None
    """Under `improve`, whether the answer is shown to be better than the first draft."""
    gain: Gain | None = None
    checklist: tuple[str, ...] = ()
    improvements: tuple[str, ...] = ()
    """What got better, a line each."""
    sources: tuple[SourceUse, ...] = ()
    _trail: Sequence[tuple[int, str, int]] = field(default=(), repr=False, compare=False)
    """After each round: the index and answer of the best draft so far, and the tokens spent."""
    _usage_by_model: Mapping[str, Usage] = field(default_factory=dict, repr=False, compare=False)

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def has_ended(self) -> bool:
        """Whether it has its verdict, so that resuming would take it no further."""
        is_judged = self.status in ("passed", "failed", "unverified")
        return is_judged and self.stop_reason != "interrupted"

    @property
    def score(self) -> float | None:
        return None if self.best is None else self.drafts[self.best].score

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Why the best draft did not pass: faults, and reasons that a critic could not judge."""
        return tuple(found for verdict in unmet(on_best_draft(self)) for found in verdict.findings)

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        """For the claims of the best draft."""
        return tuple(found for verdict in on_best_draft(self) for found in verdict.evidence)

    @property
    def false_pass_bound(self) -> float | None:
        """That of an aligned judge, if it passed the first draft."""
        feedback = self.drafts[0].feedback if self.passed and self.best == 0 else ()
        return min(filter(None, (verdict.false_pass_bound for verdict in feedback)), default=None)

    def raise_for_status(self) -> None:
        if self.passed:
            return
        reasons = self.error or " ".join(str(finding) for finding in self.findings)
        error = NotPassedError(
            f"Status {self.status} (stop: {self.stop_reason}). {reasons}".strip()
        )
        error.run = self
        raise error

    def to_dict(self) -> dict[str, Any]:
        unset = [key for key in _SHOWN_IF_SET if not getattr(self, key)]
        unset += list(vars(Improvement())) * (self.improved is None)
        left_out = {"value", *unset, *(key for key in vars(self) if key.startswith("_"))}
        return {
            **{key: value for key, value in vars(self).items() if key not in left_out},
            "drafts": [draft.to_dict() for draft in self.drafts],
            "usage": self.usage.to_dict(),
            **({"false_pass_bound": self.false_pass_bound} if self.false_pass_bound else {}),
            **({"gain": asdict(self.gain)} if self.gain else {}),
            **({"sources": list(map(asdict, self.sources))} if self.sources else {}),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Run":
        drafts = tuple(Draft.from_dict(draft) for draft in data["drafts"])
        by_model = {name: Usage(**usage) for name, usage in data.get("_usage_by_model", {}).items()}
        parts = {"drafts": drafts, "usage": Usage(**data["usage"]), "_usage_by_model": by_model}
        known: dict[str, Any] = {
            field.name: data[field.name] for field in fields(cls) if field.name in data
        }
        known |= {name: tuple(data.get(name, ())) for name in ("checklist", "improvements")}
        known["sources"] = tuple(SourceUse(**source) for source in data.get("sources", ()))
        if gain := data.get("gain"):
            known["gain"] = Gain(gain["before"], gain["after"], tuple(gain["interval"]))
        return Run(**{**known, **parts})


def on_best_draft(run: Run) -> tuple[Feedback, ...]:
    return () if run.best is None else run.drafts[run.best].feedback


class RedraftError(Exception):
    """The base of redraft's errors. `run` is the run so far, if one had started."""

    run: Run | None = None


class NotPassedError(RedraftError):
    """Raised by `Run.raise_for_status`."""

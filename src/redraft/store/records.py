"""What the store holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from redraft.core.calls import Message
from redraft.core.results import Draft, Run, Usage
from redraft.core.secrets import without_passwords
from redraft.core.sources import to_stored


@dataclass(frozen=True)
class RunInput:
    """All that is particular to one run when it begins."""

    inputs: Mapping[str, Any] = field(default_factory=dict)
    messages: tuple[Message, ...] | None = None
    draft: str | None = None
    sources: tuple[str, ...] = ()
    attachments: tuple[Message, ...] = ()

    def __post_init__(self) -> None:
        vars(self)["inputs"] = without_passwords(self.inputs)

    def to_dict(self) -> dict[str, Any]:
        """What is stored. A row's id is a hash of this, so a new key appears only if set."""
        fields = {"inputs": self.inputs, "messages": self.messages, "draft": self.draft}
        lists = {"sources": tuple(map(to_stored, self.sources)), "attachments": self.attachments}
        return fields | {name: items for name, items in lists.items() if items}


@dataclass(frozen=True)
class Membership:
    """Where a run belongs: to a job, and in an evaluation to one row and arm."""

    job: str | None = None
    row: str | None = None
    arm: str | None = None


@dataclass(frozen=True)
class Entry:
    """One line of a run's journal.

    A `shared` call was paid for by another run. A `lost` one was paid for but gave no usable reply.
    A `failed` one cost nothing, and is kept only to show what was sent.
    """

    key: str
    kind: Literal["call", "shared", "lost", "failed", "verdict"]
    source: str
    """The model or the critic."""
    request: Mapping[str, Any]
    outcome: Mapping[str, Any]
    usage: Usage = field(default_factory=Usage)
    round: int = field(default=0, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            "place": self.key.rpartition("/")[0],
            "round": self.round,
            "kind": self.kind,
            "model": self.source,
            "request": self.request,
            "reply": self.outcome,
            "usage": self.usage.to_dict(),
        }


@dataclass(frozen=True)
class StoredRun:
    id: str
    created: float
    status: str
    """A run's status; or `running`, `interrupted`, or `replaced` if its job was begun afresh."""
    title: str
    recipe: str
    job: str | None
    arm: str | None
    start: RunInput
    result: Run | None
    progress: tuple[Draft, ...] = ()
    """The drafts of a run that has not ended."""
    has_review_due: bool = False
    """Whether it has yet to act on a review."""

    @property
    def is_unfinished(self) -> bool:
        """Whether it would get further if it were resumed, or reviewed."""
        is_interrupted = bool(self.result and self.result.stop_reason == "interrupted")
        return is_interrupted or self.status not in ("passed", "failed", "unverified", "replaced")

    def to_dict(self) -> dict[str, Any]:
        result = self.result or Run(self.id, "error", "exact", "error")
        unfinished = {"stop_reason": None} if self.result is None else {}
        optional = {**self.start.to_dict(), "job": self.job, "arm": self.arm}
        return {
            **result.to_dict(),
            **unfinished,
            "status": self.status,
            "created": self.created,
            **{name: value for name, value in optional.items() if value is not None},
        }

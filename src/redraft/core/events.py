from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from redraft.core.feedback import Feedback
from redraft.core.results import Draft, Run, Usage


@dataclass(frozen=True)
class Event:
    """One step of a run. docs/library.md says which fields each kind fills."""

    kind: Literal[
        "drafting",
        "revising",
        "text",
        "draft",
        "judging",
        "feedback",
        "checked",
        "compared",
        "call",
        "notice",
        "warning",
        "progress",
        "finished",
    ]
    run_id: str = ""
    round: int = 0
    text: str = ""
    feedback: Feedback | None = None
    draft: Draft | None = None
    usage: Usage | None = None
    run: Run | None = None
    fraction: float | None = None


Listener = Callable[[Event], object]

"""What goes to a reviser, and what comes back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from redraft.core.calls import Message, Reply, Request
from redraft.core.critic import Inputs
from redraft.core.feedback import Feedback, Finding
from redraft.core.parts import Parts
from redraft.formats.replies import Extraction
from redraft.revise.delimiters import Delimiters
from redraft.tasks.task import Example


class EditError(Exception):
    """An edit cannot be made. The message is for the model."""


@dataclass(frozen=True)
class FileRules:
    """Which files a revision may write."""

    described: str
    require_allowed: Callable[[Mapping[str, str]], object]
    """Takes the text of every file, and raises EditError if they cannot be written so."""


@dataclass(frozen=True)
class Brief:
    """The task, as the drafter is told it."""

    messages: tuple[Message, ...]
    inputs: Inputs
    requirements: tuple[str, ...]
    examples: tuple[Example, ...]
    sampling: Request
    """The drafter's settings, in a request that has no messages yet."""
    form: Extraction
    instruction: str | None
    """The task's own words for asking for a revision."""
    quoted_draft: str | None
    """A draft that came with no prompt, so that the last message only quotes it."""
    sources: str
    """What the messages hold of the sources."""
    will_be_repeated: bool
    """Whether later requests will begin with the first one, so that it is worth caching."""
    file_rules: FileRules | None


@dataclass(frozen=True)
class Attempt:
    """A draft, and what was said of it."""

    parts: Parts
    feedback: tuple[Feedback, ...]
    unmet: Mapping[str, str]
    """The requirement of each critic that failed it, by the critic's name."""
    is_whole: bool = True
    has_resisted: bool = False
    """Whether the last revision gained nothing."""

    @property
    def findings(self) -> list[Finding]:
        failures = (each for each in self.feedback if each.verdict == "fail")
        return [finding for each in failures for finding in each.findings]


@dataclass(frozen=True)
class Revision:
    parts: Parts
    model: str | None = None
    finish_reason: str = "stop"
    refusals: tuple[str, ...] = ()
    """Why edits were not made."""
    objection: str | None = None
    """Why the model will not revise."""


class Call(Protocol):
    """The reviser's only way to its model. The run budgets and records each call."""

    async def __call__(
        self, request: Request, *, piece: int | None = None, delimiters: Delimiters | None = None
    ) -> Reply:
        """`piece` numbers a call for less than a whole draft, which is not streamed."""

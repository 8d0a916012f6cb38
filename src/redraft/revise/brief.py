"""What goes to a reviser, and what comes back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from redraft.core.calls import Message, Reply, Request
from redraft.core.critic import Inputs
from redraft.core.parts import Parts
from redraft.formats.replies import Extraction
from redraft.revise.delimiters import Delimiters
from redraft.tasks.task import AnswerForm, Example


class EditError(Exception):
    """An edit cannot be made. The message is for the model."""


@dataclass(frozen=True)
class FileRules:
    """Which files a revision may write."""

    described: str
    require_allowed: Callable[[Mapping[str, str]], object]
    """Takes the text of every file, and raises EditError if they cannot be written so."""


@dataclass(frozen=True, kw_only=True)
class Brief:
    """The task, as the drafter is told it."""

    inputs: Inputs
    messages: tuple[Message, ...]
    requirements: tuple[str, ...]
    """What the first prompt says on the critics' behalf."""
    lessons: tuple[str, ...]
    examples: tuple[Example, ...]
    """Like the lessons, these are for the drafter alone, so that they cannot sway a judge."""
    sampling: Request
    """The drafter's settings, in a request that has no messages yet."""
    answer: AnswerForm
    rounds: int
    revise_instruction: str | None
    quoted_draft: str | None
    """A draft that came with no prompt, so that the last message only quotes it."""
    shown_sources: str
    """What the messages hold of the sources."""
    file_rules: FileRules | None = None
    aim: str | None = None
    """Set where a sound draft is to be bettered: what to tell the reviser in place of "fix it"."""

    @property
    def form(self) -> Extraction:
        wants_json = self.sampling.schema is not None
        return "json" if wants_json and self.answer.extract == "text" else self.answer.extract


@dataclass(frozen=True)
class Revision:
    parts: Parts
    model: str | None = None
    finish_reason: str = "stop"
    refusals: tuple[str, ...] = ()
    """Why edits were not made."""
    objection: str | None = None
    """Why the model will not revise."""
    is_whole_file: bool = False
    """Whether a file was written out again, so that a line may be gone by oversight."""
    reply: Reply | None = None
    may_cut: bool = False
    """Whether something other than the check for lost text judges what it leaves out."""


class Call(Protocol):
    """The reviser's only way to its model. The run budgets and records each call."""

    async def __call__(
        self, request: Request, *, piece: int | None = None, delimiters: Delimiters | None = None
    ) -> Reply:
        """`piece` numbers a call for less than a whole draft, which is not streamed."""

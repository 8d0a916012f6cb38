from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from redraft.core.calls import Message, Request
from redraft.core.critic import Critic, Inputs
from redraft.core.results import StopReason
from redraft.formats.replies import Extraction
from redraft.models.client import Client
from redraft.tasks.task import Answer, Example, as_text


@dataclass(frozen=True)
class Plan:
    """All that one run needs, with its inputs filled in and validated."""

    inputs: Inputs
    messages: tuple[Message, ...]
    critics: tuple[Critic, ...]
    requirements: tuple[str, ...]
    """What the first prompt says on the critics' behalf."""
    drafter: Client
    judge: Client
    sampling: Request
    """The drafter's settings, in a request that has no messages yet."""
    strategy: Callable[[Any], Awaitable[StopReason]]
    rounds: int
    answer: Answer
    lessons: tuple[str, ...] = ()
    examples: tuple[Example, ...] = ()
    """Like the lessons, these are for the drafter alone, so that they cannot sway a judge."""
    call_critics: tuple[Critic, ...] = ()
    """Those that judge a draft which calls tools. A run with no tools has none."""
    drafter_kind: Callable[..., Any] | None = None
    """Makes the `Drafter`, where that is not the model's own."""
    escalation: tuple[Client, ...] = ()
    """The models that take over in turn, while no draft passes."""
    question: str = ""
    """The main input: what is asked, without the task's words on the form of the answer."""
    draft: str | None = None
    is_draft_in_prompt: bool = False
    """Whether a draft came with no prompt, so that the prompt only quotes it."""
    sources: tuple[str, ...] = ()
    shown_sources: str = ""
    """What the messages hold of them."""
    shown_databases: tuple[str, ...] = ()
    """The schemas that stand in the messages for the inputs that are databases."""
    must_cite: bool = False
    original: str | None = None
    notices: tuple[str, ...] = ()
    wants_reasons: bool = True
    revise_instruction: str | None = None
    budget_tokens: int | None = None
    budget_usd: float | None = None
    deadline: float | None = None
    parse: Callable[[str], Any] | None = None
    """Makes the result's `value` from its text; gives None if the text does not fit."""

    @property
    def has_short_answer(self) -> bool:
        """Whether drafts in different words can be seen to give the same answer."""
        return self.answer.extract in ("number", "pattern") or self.is_computed or self.is_voted

    @property
    def is_voted(self) -> bool:
        return any(critic.votes for critic in self.critics)

    @property
    def is_computed(self) -> bool:
        return any(critic.computes for critic in self.critics)

    @property
    def form(self) -> Extraction:
        wants_json = self.sampling.schema is not None
        return "json" if wants_json and self.answer.extract == "text" else self.answer.extract

    @property
    def sources_or_document(self) -> tuple[str, ...]:
        """What claims are checked against."""
        return self.sources or (as_text(self.inputs.get("document")),)

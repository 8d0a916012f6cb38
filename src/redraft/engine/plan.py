from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from redraft.core.calls import Message, Request
from redraft.core.critic import Critic, Inputs
from redraft.core.parts import Parts
from redraft.core.results import StopReason
from redraft.formats.replies import Extraction
from redraft.models.client import Client
from redraft.revise.brief import Brief, FileRules
from redraft.revise.capable import CapableReviser
from redraft.revise.reviser import Reviser
from redraft.revise.small import SmallReviser
from redraft.tasks.task import Answer, Example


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
    after_calls: tuple[Critic, ...] = ()
    """Those that also judge words which replace a rejected call."""
    escalation: tuple[Client, ...] = ()
    """The models that take over in turn, while no draft passes."""
    question: str = ""
    """The main input: what is asked, without the task's words on the form of the answer."""
    draft: Parts | None = None
    file_rules: FileRules | None = None
    quoted_draft: str | None = None
    """A draft that came with no prompt, so that the prompt only quotes it."""
    sources: tuple[str, ...] = ()
    shown_sources: str = ""
    """What the messages hold of them."""
    shown_databases: tuple[str, ...] = ()
    """The schemas that stand in the messages for the inputs that are databases."""
    must_cite: bool = False
    original: str | None = None
    notices: tuple[str, ...] = ()
    wants_reasons: bool = True
    may_be_empty: bool = False
    """Whether the draft is a file, which is judged as it is."""
    allow_cuts: bool = False
    pass_score: float | None = None
    revise_instruction: str | None = None
    budget_tokens: int | None = None
    budget_usd: float | None = None
    deadline: float | None = None
    parse: Callable[[str], Any] | None = None
    """Makes the result's `value` from its text; gives None if the text does not fit."""

    @property
    def form(self) -> Extraction:
        wants_json = self.sampling.schema is not None
        return "json" if wants_json and self.answer.extract == "text" else self.answer.extract

    def with_reviewers_feedback(self, feedback: Iterable[str]) -> "Plan":
        asked = (f"A reviewer asked: {each}" for each in feedback)
        return replace(self, requirements=(*self.requirements, *asked))

    def reviser_for(self, model: Client) -> Reviser:
        """The backend is chosen here, once. A trained generator brings its own."""
        brief = Brief(
            self.messages,
            self.inputs,
            (*self.requirements, *self.lessons),
            self.examples,
            self.sampling,
            self.form,
            self.revise_instruction,
            self.quoted_draft,
            self.shown_sources,
            self.rounds > 0,
            self.file_rules,
        )
        usual = SmallReviser if model.profile.is_small else CapableReviser
        backend: Callable[..., Reviser] = getattr(model.model, "reviser", usual)
        return backend(brief, model.profile)

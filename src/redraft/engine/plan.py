from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from redraft.core.candidates import Candidate
from redraft.core.critic import Critic, Tool
from redraft.core.parts import Parts
from redraft.core.results import StopReason
from redraft.core.settings import Settings
from redraft.core.sources import SourceUse
from redraft.models.client import Client
from redraft.revise.brief import Brief
from redraft.revise.capable import CapableReviser
from redraft.revise.reviser import Reviser
from redraft.revise.small import SmallReviser


@dataclass(frozen=True, kw_only=True)
class Plan(Brief):
    """All that one run needs, with its inputs filled in and validated."""

    strategy: Callable[[Any], Awaitable[StopReason]]
    drafter: Client
    judge: Client
    escalation: tuple[Client, ...]
    """The models that take over in turn, while no draft passes."""
    critics: tuple[Critic, ...]
    call_critics: tuple[Critic, ...]
    """Those that judge a draft which calls tools."""
    after_calls: tuple[Critic, ...]
    """Those that also judge words which replace a rejected call."""
    question: str
    """The main input: what is asked, without the task's words on the form of the answer."""
    draft: Parts | None
    sources: tuple[str, ...]
    source_uses: tuple[SourceUse, ...]
    shown_databases: tuple[str, ...]
    """The schemas that stand in the messages for the inputs that are databases."""
    original: str | None
    notices: tuple[str, ...]
    settings: Settings
    """For budgets, and for what the user allows."""
    parse: Callable[[str], Any] | None
    """Makes the result's `value` from its text; gives None if the text does not fit."""
    file_name: str = ""
    """Of the text that is checked, if it is a file."""
    judge_tools: tuple[Tool, ...] = ()
    checklist: tuple[str, ...] = ()
    """What a better answer would do, if the user or the task says."""
    wants_reasons: bool = True
    may_be_empty: bool = False
    """Whether the draft is a file, which is judged as it is."""
    withholds: Callable[[Candidate], bool] = lambda _: False
    is_gated: bool = False
    """Whether the proxy's gate decides about the words beside a tool call."""

    @property
    def has_tools(self) -> bool:
        return "tools" in self.sampling.params or "tools" in self.settings.param

    def with_reviewers_feedback(self, feedback: Iterable[str]) -> "Plan":
        asked = (f"A reviewer asked: {note}" for note in feedback)
        return replace(self, requirements=(*self.requirements, *asked))

    def reviser_for(self, model: Client) -> Reviser:
        """The backend is chosen here, once. A trained generator brings its own."""
        usual = SmallReviser if model.profile.is_small else CapableReviser
        backend: Callable[..., Reviser] = getattr(model.model, "reviser", usual)
        return backend(self, model.profile)

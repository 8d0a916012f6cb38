"""The contract between the engine and a critic."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

from redraft.core.calls import Message, Reply, Request
from redraft.core.feedback import Basis, Feedback
from redraft.core.measuring import Measure
from redraft.core.model import Profile

Inputs = Mapping[str, Any]
Factory = TypeVar("Factory", bound=Callable[..., Any])


@dataclass(frozen=True)
class Tool:
    """One that a judge may call."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    call: Callable[[Any], Awaitable[object]]


@dataclass(frozen=True)
class Ask:
    """A critic's only way to a model. The run budgets and records each call."""

    profile: Profile
    call: Callable[[Request], Awaitable[Reply]]
    with_tools: Callable[[Request], Awaitable[tuple[Reply, str]]] | None = None
    """Set if the judge has tools. It also gives what they found."""

    async def __call__(self, request: Request) -> Reply:
        return await self.call(request)


@dataclass(frozen=True)
class Question:
    """What a judge is asked: yes or no, a score on a scale, or one of several answers."""

    text: str
    scale: int | None = None
    choices: tuple[str, ...] = ("yes", "no")
    """The first is the one that passes."""


@dataclass(frozen=True)
class Case:
    """One draft, with all that a critic may know about it."""

    text: str
    inputs: Inputs
    messages: tuple[Message, ...]
    """What the drafter was asked, without the list of requirements."""
    ask: Ask
    wants_reasons: bool = True
    """False where only the verdict will be read, so that no call is spent on explaining it."""
    questions: tuple[Question, ...] = ()
    """Those of all the run's critics. The same request from several of them is sent once."""
    tool_calls: Sequence[Mapping[str, Any]] | None = None
    """The draft's calls, if the run has tools. A draft in words has none."""
    question: str = ""
    """The main input, without the task's words or the sources."""
    sources: tuple[str, ...] = ()
    must_cite: bool = False
    original: str | None = None
    """The text that is being revised or translated, if there is one."""
    files: Mapping[str, str] = field(default_factory=dict)
    """The text of each file, in a draft of files."""
    pass_score: float | None = None
    is_unfinished: bool = False
    """Whether the text is only the start of a reply."""
    name: str = ""
    """Of the file that the text is, if it is one."""
    is_dictated: bool = False
    """Whether a critic wrote the whole text, as its fix of the draft before."""


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What a built-in critic may tell the rest of redraft about itself. None is needed."""

    reads: Literal["text", "calls", "both"] = "text"
    """Which drafts it judges: those in words, those that call tools, or both."""
    concerns: Callable[[Sequence[Mapping[str, Any]]], object] = bool
    """Whether it judges a draft with these calls."""
    judges_unfinished: bool = False
    """Whether the start of a good reply passes it too."""
    is_default: bool = False
    """Whether it is there only because nobody named a critic."""
    questions: tuple[Question, ...] = ()
    """What it asks the judge about every draft, so that other critics can share the call."""
    model: Any = None
    """A trained model of its own, which `ask` then reaches. It scores every draft of a vote."""
    measure: Measure | None = None
    """Set by one whose number decides under `improve`. It skips a draft that has failed."""
    votes: bool = False
    """Whether drafts that it passes can be seen to agree, by their answer or `result_key`."""
    schema: Mapping[str, Any] | None = None
    """Set by a critic that wants JSON: the schema, or {} for any."""
    grammar: str | None = None
    """The form that a reply should have, for a model that can be held to one."""
    has_failed: Callable[[str], bool] | None = None
    """Whether a text that begins so must fail, however it goes on."""
    needs_original: bool = False
    offers_fixes: bool = False
    """Whether it is quick, and may give findings whose remedy is `apply`."""
    is_rechecked: bool = False
    """Whether what it checks can change unseen, so that its stored verdicts are confirmed."""
    is_portable: bool = True
    """False for an exact check that asks a model, or is too quick to send to a worker."""
    is_in_prompt: bool = False
    """Whether the user's own words state its requirement, so that the first prompt need not."""
    notice: str | None = None
    """What the user is told when the run begins."""
    caveat: str | None = None
    """What the command says after a pass that rests on this critic alone."""


@dataclass(frozen=True)
class Critic:
    """A named check of drafts."""

    name: str
    judge: Callable[[Case], Awaitable[Feedback] | Feedback]
    basis: Basis = "exact"
    requirement: str | None = None
    """How the first prompt states what this critic wants. None if it is not stated."""
    version: str = ""
    """Changes when what it checks has changed, so that stored verdicts are not used again."""
    traits: Traits = Traits()

    def with_traits(self, **traits: Any) -> "Critic":
        return replace(self, traits=replace(self.traits, **traits))

    async def check(self, case: Case) -> Feedback:
        feedback = self.judge(case)
        result = await feedback if inspect.isawaitable(feedback) else feedback
        if not isinstance(result, Feedback):
            raise TypeError(f"it returned {result!r:.60}, and not a Feedback")
        return result


# A critic's settings may name inputs, so each run makes its own. Bad values raise InputError.
CriticFactory = Callable[[Inputs], Critic | Sequence[Critic]]


@dataclass(frozen=True)
class Setup:
    """What a factory is given if it has a parameter named `setup`."""

    folder: Path | None
    """Where relative paths start, if a task file named the critic."""
    connect: Callable[[str], Any]
    """Makes the value of `Critic.model` from a model's name."""
    critics: Sequence[object] = ()
    """All that the task and the settings choose."""
    judge: str = ""
    """The critic model and its settings."""


@dataclass(frozen=True)
class Needs:
    """A decorator that says which inputs a critic's factory reads, and if it runs drafts."""

    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    sandbox: bool = False

    def __call__(self, factory: Factory) -> Factory:
        vars(factory)["needs"] = self
        return factory


def human() -> Critic:
    """The run waits. The person's answer goes into its journal, and it is run again."""

    async def judge(case: Case) -> Feedback:
        return Feedback("pending")

    return Critic("human", judge, "person")

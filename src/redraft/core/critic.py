"""The contract between the engine and a critic."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from redraft.core.calls import Message, Reply, Request
from redraft.core.feedback import Basis, Feedback

Inputs = Mapping[str, Any]


class Ask(Protocol):
    """A critic's only way to a model. The run budgets and records each call."""

    @property
    def gives_odds(self) -> bool:
        """Whether replies carry the odds of a request's `choices`."""

    async def __call__(self, request: Request) -> Reply: ...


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


@dataclass(frozen=True)
class Critic:
    name: str
    judge: Callable[[Case], Awaitable[Feedback]]
    basis: Basis = "exact"
    requirement: str | None = None
    """What the first prompt says on this critic's behalf. None if it is opaque."""
    schema: Mapping[str, Any] | None = None
    """Set by a critic that wants JSON: the schema, or {} for any."""
    grammar: str | None = None
    """The only form of reply that can pass, for a model that can be held to one."""
    mend: Callable[[str], str | None] | None = None
    """The text made to pass by a change of form alone, or None if that is not enough."""
    computes: bool = False
    """Whether its feedback holds an answer that it works out from the draft."""
    model: Any = None
    """A model of its own, which `ask` then reaches in place of the run's critic model."""
    is_portable: bool = True
    """False for an exact check that asks a model, or is too quick to send to a worker."""


# A critic's settings may name inputs, so each run binds its own. Bad values raise InputError.
Binder = Callable[[Inputs], Critic | Sequence[Critic]]

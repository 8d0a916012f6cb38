"""An arm is one plan with another strategy, or other critics. Only `bare` has another prompt."""

import inspect
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from redraft.core.calls import fingerprint, text_of, user
from redraft.core.critic import Case, Critic
from redraft.core.errors import unknown
from redraft.core.feedback import PASS, Feedback, fail
from redraft.core.registry import STRATEGIES
from redraft.core.signatures import name_of
from redraft.critics import aspects
from redraft.critics.faithful.critic import NAME as FAITHFUL
from redraft.critics.faithful.critic import faithful
from redraft.critics.function import names_a_function
from redraft.engine.plan import Plan
from redraft.engine.run import Strategy
from redraft.recipe.recipe import find_strategy
from redraft.store.records import RunInput
from redraft.strategies.simple import direct, refine
from redraft.tasks.task import as_text

NOT_STRATEGIES = ("bare", "self", "oracle")
USUAL_ARMS = ("direct", "resample", "refine", "auto")


def arm_names() -> list[str]:
    """The shell's completion calls this too, by name."""
    return [*STRATEGIES.names(), *NOT_STRATEGIES]


@dataclass(frozen=True)
class Choice:
    name: str
    strategy: Strategy | None
    """None for those that are more than a strategy."""
    version: str = ""
    """Of the user's own, so that an edit is not answered from the store."""

    @classmethod
    def of(cls, arm: str | Callable[..., Any]) -> "Choice":
        if not isinstance(arm, str):
            strategy = find_strategy(arm)
            return cls(name_of(arm), strategy, _version_of(strategy, is_in_a_file=False))
        if (name := arm.strip()) in NOT_STRATEGIES:
            return cls(name, None)
        if name in STRATEGIES:
            return cls(name, find_strategy(name))
        if not names_a_function(name):
            raise unknown("arm", name, arm_names())
        strategy = find_strategy(name)
        return cls(name, strategy, _version_of(strategy, is_in_a_file=True))


def _version_of(strategy: Strategy, *, is_in_a_file: bool) -> str:
    """Its source, and what was bound to it. Without those, it is never taken for the same."""
    function = getattr(strategy, "func", strategy)
    try:
        source = Path(inspect.getfile(function)).read_bytes() if is_in_a_file else None
        cells = [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]
        bound = getattr(strategy, "args", None), getattr(strategy, "keywords", None)
        return fingerprint(repr([source or inspect.getsource(function), cells, bound]))
    except (OSError, TypeError, ValueError):
        return secrets.token_hex(8)


def plan_for(
    choice: Choice, plan: Plan, start: RunInput, oracle: Callable[[Case], Awaitable[Feedback]]
) -> Plan:
    """`oracle` knows the gold answer. Only its own arm is given it."""
    if choice.strategy:
        return replace(plan, strategy=choice.strategy)
    if choice.name == "bare":
        return _bare(plan, start)
    if choice.name == "self":
        return replace(plan, strategy=refine, critics=_own_feedback(plan))
    return replace(plan, strategy=refine, critics=(Critic("oracle", oracle),))


def _bare(plan: Plan, start: RunInput) -> Plan:
    """One draft from the row's own words. The task only reads the answer out of it."""
    prompt = text_of(plan.messages[-1])
    values = (as_text(value) for value in start.inputs.values())
    shown = (plan.shown_sources, *plan.shown_databases)
    words = [*shown, plan.question, *(word for word in values if word in prompt)]
    return replace(
        plan,
        messages=tuple(start.messages or [user("\n\n".join(filter(None, dict.fromkeys(words))))]),
        strategy=direct,
        sampling=replace(plan.sampling, schema=None, grammar=None),
        critics=(),
        requirements=(),
        lessons=(),
        examples=(),
        escalation=(),
    )


def _own_feedback(plan: Plan) -> tuple[Critic, ...]:
    """The model judges all that it was told, with no exact check to lean on."""
    critics = [
        # Left to itself, `faithful` may ask an entailment model.
        replace(faithful("llm"), requirement=critic.requirement)
        if critic.name == FAITHFUL
        else critic
        for critic in plan.critics
        if critic.basis == "opinion" and not critic.traits.model
    ]
    told = {c.name: c.requirement for c in plan.critics if c.basis == "exact" and c.requirement}
    critics = critics or [aspects.default_perspectives()]
    return (*critics, aspects.panel("self", told, None)) if told else tuple(critics)


def verdict_from(true_score: float) -> Feedback:
    partly = f"It is not fully right: it scores {true_score:.2f} out of 1."
    message = partly if true_score else "It is wrong."
    return PASS if true_score == 1 else fail("oracle", message, score=true_score)

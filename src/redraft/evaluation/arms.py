"""An arm is one plan with another strategy, or other critics. Only `bare` has another prompt."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from redraft.core.calls import text_of, user
from redraft.core.critic import Case, Critic
from redraft.core.errors import unknown
from redraft.core.feedback import PASS, Feedback, fail
from redraft.core.registry import STRATEGIES
from redraft.critics import aspects
from redraft.critics.faithful.critic import NAME as FAITHFUL
from redraft.critics.faithful.critic import faithful
from redraft.critics.function import names_a_function
from redraft.engine.plan import Plan
from redraft.recipe.recipe import find_strategy
from redraft.store.records import RunInput
from redraft.strategies.simple import direct, refine
from redraft.tasks.task import as_text

NOT_STRATEGIES = ("bare", "self", "oracle")
USUAL_ARMS = ("direct", "resample", "refine", "auto")


def arm_names() -> list[str]:
    return [*STRATEGIES.names(), *NOT_STRATEGIES]


def require_arm(name: str) -> None:
    if name in NOT_STRATEGIES:
        return
    if name not in STRATEGIES and not names_a_function(name):
        raise unknown("arm", name, arm_names())
    find_strategy(name)


def plan_for(
    arm: str, plan: Plan, start: RunInput, oracle: Callable[[Case], Awaitable[Feedback]]
) -> Plan:
    """`oracle` knows the gold answer. Only its own arm is given it."""
    if arm == "bare":
        return _bare(plan, start)
    if arm == "self":
        return replace(plan, strategy=refine, critics=_own_feedback(plan))
    if arm == "oracle":
        return replace(plan, strategy=refine, critics=(Critic("oracle", oracle),))
    return replace(plan, strategy=find_strategy(arm))


def _bare(plan: Plan, start: RunInput) -> Plan:
    """One draft from the row's own words. The task only reads the answer out of it."""
    prompt = text_of(plan.messages[-1])
    given = (as_text(each) for each in start.inputs.values())
    shown = (plan.shown_sources, *plan.shown_databases)
    words = [*shown, plan.question, *(each for each in given if each in prompt)]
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
        replace(faithful("llm"), requirement=each.requirement) if each.name == FAITHFUL else each
        for each in plan.critics
        if each.basis == "opinion" and not each.traits.model
    ]
    told = {c.name: c.requirement for c in plan.critics if c.basis == "exact" and c.requirement}
    if not critics:
        critics.append(aspects.default_perspectives())
    return (*critics, *([aspects.panel("self", told, None)] if told else []))


def verdict_from(true_score: float) -> Feedback:
    partly = f"It is not fully right: it scores {true_score:.2f} out of 1."
    message = partly if true_score else "It is wrong."
    return PASS if true_score == 1 else fail("oracle", message, score=true_score)

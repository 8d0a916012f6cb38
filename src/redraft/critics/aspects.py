"""The critics that rest on a model's opinion: a criterion, a rubric, and perspectives.

Each only writes questions, one for each of its aspects.
"""

from collections.abc import Callable, Mapping

from redraft.core.critic import Case, Critic, CriticFactory, Inputs, Question, Traits
from redraft.core.errors import InputError
from redraft.core.feedback import Feedback
from redraft.critics.opinions import opinion_on
from redraft.judge.material import as_order
from redraft.tasks.templates import fill

_PERSPECTIVES = {
    "logical consistency": "is logically consistent",
    "factual accuracy": "is factually accurate",
    "comprehensiveness": "covers all that was asked",
}


def criterion(typed: str) -> Callable[[Inputs], Critic]:
    def bind(inputs: Inputs) -> Critic:
        if not (text := fill(typed, inputs).strip()):
            raise InputError('A criterion needs words, as in --criterion "is polite".')
        return panel(typed, {"criterion": text}, as_order(text)).with_traits(judges_unfinished=True)

    return bind


def rubric(name: str, aspects: Mapping[str, str], scale: int) -> CriticFactory:
    def bind(inputs: Inputs) -> Critic:
        filled = {aspect: fill(text, inputs).strip() or aspect for aspect, text in aspects.items()}
        return _scored(name, filled, scale)

    return bind


def _scored(name: str, aspects: Mapping[str, str], scale: int) -> Critic:
    first, *others = aspects.values()
    if all(as_order(text) != text for text in aspects.values()):
        requirement = "; ".join([as_order(first), *others]) + "."
    else:
        requirement = "\n".join(map(as_order, aspects.values()))
    return panel(name, aspects, requirement, scale)


def named_rubric(argument: str | None) -> Critic:
    aspects = {name: f"rates highly for {name}" for name in _split("rubric", argument or "")}
    return _scored("", aspects, 5)


def perspectives(argument: str | None) -> Critic:
    if argument is None:
        return default_perspectives()
    names = _split("perspectives", argument)
    aspects = {
        name: _PERSPECTIVES.get(name, f"has no problem with regard to {name}") for name in names
    }
    critic = panel("", aspects, f"Mind {', '.join(names)}.", apart=True)
    return critic.with_traits(judges_unfinished="comprehensiveness" not in names)


def default_perspectives() -> Critic:
    # Any request asks for these already, so the prompt reaches the model as it was typed.
    return panel("perspectives", _PERSPECTIVES, None, apart=True)


def _split(critic: str, names: str) -> list[str]:
    if found := [name for part in names.split(",") if (name := part.strip(" \"'"))]:
        return found
    raise InputError(f'Name at least one, as in --critic {critic}:"clarity,tone".')


def panel(
    name: str,
    aspects: Mapping[str, str],
    requirement: str | None,
    scale: int | None = None,
    *,
    apart: bool = False,
) -> Critic:
    """With `apart`, each aspect has a call of its own, so that none colours another."""

    async def judge(case: Case) -> Feedback:
        return await opinion_on(case, aspects, scale, apart=apart)

    shared = () if apart else tuple(Question(text, scale) for text in aspects.values())
    return Critic(name, judge, "opinion", requirement, traits=Traits(questions=shared))

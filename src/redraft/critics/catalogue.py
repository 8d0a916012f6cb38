"""Makes critics from what the registry has under a name: a critic, a factory or a function."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from redraft.core.critic import Critic, CriticFactory, Inputs, Needs, Setup
from redraft.core.errors import InputError
from redraft.core.registry import CRITICS
from redraft.core.signatures import parameters_of
from redraft.critics.function import function_factory, takes_inputs

_FACTORY_PARAMETERS = {"inputs", "argument", "setup"}


@dataclass(frozen=True)
class NamedCritic:
    factory: CriticFactory
    inputs: tuple[str, ...] = ()
    """The inputs that it reads by name."""
    reads_any_input: bool = False


def named_critic(typed: str, setup: Setup) -> NamedCritic:
    """For `NAME` or `NAME:ARGUMENT`."""
    name, colon, argument = typed.partition(":")
    target = CRITICS.load(name, ["FILE.py:FUNCTION"])
    if colon and "argument" not in _parameters(target):
        raise InputError(f'The critic "{name}" takes no argument. Give it as --critic {name}.')
    return _resolved(typed, target, {"argument": argument if colon else None, "setup": setup})


def of_function(function: Callable[..., Any], name: str) -> NamedCritic:
    """One that takes no draft can only be a factory."""
    with contextlib.suppress(ValueError):  # some built-in functions have no signature
        if not _parameters(function):
            return _resolved(name, function, {})
    return NamedCritic(function_factory(function, name), reads_any_input=takes_inputs(function))


def _resolved(typed: str, target: Any, offered: dict[str, Any]) -> NamedCritic:
    name, wanted = typed.partition(":")[0], _parameters(target)
    if not callable(target):
        critics = _named(typed, target)
        return NamedCritic(lambda _: critics)
    if not wanted <= _FACTORY_PARAMETERS:
        return NamedCritic(function_factory(target, typed), reads_any_input=takes_inputs(target))

    def call(**more: Any) -> Any:
        with CRITICS.blaming(name):
            return target(**{k: v for k, v in {**offered, **more}.items() if k in wanted})

    needs: Needs | None = getattr(target, "needs", None)
    if needs and needs.sandbox:
        from redraft.sandbox.python import require_sandbox

        require_sandbox()
    if "inputs" not in wanted and not needs:
        return _resolved(typed, call(), offered)

    def for_inputs(inputs: Inputs) -> Sequence[Critic]:
        for needed in needs.required if needs else ():
            if not inputs.get(needed):
                raise InputError(f'The critic "{typed}" needs an input. Add --var {needed}=VALUE.')
        return _named(typed, call(inputs=inputs))

    if needs:
        return NamedCritic(for_inputs, (*needs.required, *needs.optional))
    return NamedCritic(for_inputs, reads_any_input=True)


def _parameters(target: Callable[..., Any] | object) -> set[str]:
    return set(parameters_of(target)) if callable(target) else set()


def _named(typed: str, made: Any) -> list[Critic]:
    critics = made if isinstance(made, list | tuple) else [made]
    if not (critics and all(isinstance(critic, Critic) for critic in critics)):
        raise CRITICS.broken(typed, f"gave {made!r:.60}, and not a Critic or a function.")
    return [critic if critic.name else replace(critic, name=typed) for critic in critics]

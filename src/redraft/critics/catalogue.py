"""The names that `--critic` and a task's `critics` accept. A new critic is one line here."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass

from redraft.core.critic import Binder, Critic, Inputs
from redraft.core.errors import InputError, unknown
from redraft.critics import aspects


@dataclass(frozen=True)
class _Entry:
    binder: str
    """MODULE:FUNCTION, in this package."""
    needs: tuple[str, ...] = ()
    may_read: tuple[str, ...] = ()
    runs_code: bool = False


_WITH_NAMES = {"perspectives": aspects.perspectives, "rubric": aspects.named_rubric}
_CRITICS = {
    "verify": _Entry("verify:verify"),
    "human": _Entry("human:human"),
    "instructions": _Entry(
        "instructions.critic:instructions", ("prompt",), ("instruction_id_list", "kwargs")
    ),
    "concepts": _Entry("concepts:concepts", ("concepts",)),
    "acronym": _Entry("acronym:acronym", ("title",)),
    "grounded": _Entry("grounding:grounded", ("document",)),
    "python-tests": _Entry("python.tests:tests_critic", (), ("tests",), runs_code=True),
    "same-behaviour": _Entry(
        "python.behaviour:same_behaviour", ("code",), ("tests", "stdin"), runs_code=True
    ),
    "faster": _Entry("python.speed:faster", ("code",), ("tests", "stdin"), runs_code=True),
    "readable": _Entry("python.readability:readable"),
    "equation-steps": _Entry("steps:equation_steps", ("prompt",)),
    "rule-steps": _Entry("steps:rule_steps", ("fact", "rules")),
    "norm-steps": _Entry("steps:norm_steps", ("action",)),
    "solution": _Entry("python.solution:solution", runs_code=True),
    "steps": _Entry("python.solution:steps", runs_code=True),
}


def critic_names() -> list[str]:
    return [*_WITH_NAMES, *_CRITICS]


def named_critic(typed: str) -> tuple[Binder, tuple[str, ...]]:
    """The critic, and the names of the inputs that it reads."""
    name, _, argument = typed.partition(":")
    if name in _WITH_NAMES:
        return _WITH_NAMES[name](typed, argument), ()
    if typed not in _CRITICS:
        raise unknown("critic", typed, [*critic_names(), "trained:DIR", "FILE.py:FUNCTION"])
    entry = _CRITICS[typed]
    if entry.runs_code:
        from redraft.sandbox.python import require_sandbox

        require_sandbox()
    module, _, function = entry.binder.partition(":")
    binder: Binder = getattr(importlib.import_module(f"redraft.critics.{module}"), function)

    def bind(inputs: Inputs) -> Critic | Sequence[Critic]:
        for needed in entry.needs:
            if not inputs.get(needed):
                raise InputError(f'The critic "{typed}" needs an input. Add --var {needed}=VALUE.')
        return binder(inputs)

    return bind, (*entry.needs, *entry.may_read)

"""What the shell offers after an option, by the option's name or by the kind of its value."""

from collections.abc import Callable, Iterable

import click
from click.shell_completion import CompletionItem

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]


def _tasks() -> Iterable[str]:
    from redraft.tasks.loading import built_in_tasks

    return built_in_tasks()


def _strategies() -> Iterable[str]:
    from redraft.engine.strategies import STRATEGIES

    return STRATEGIES


def _critics() -> Iterable[str]:
    from redraft.critics.catalogue import critic_names

    return critic_names()


_CHOICES = {"--task": _tasks, "--strategy": _strategies, "--critic": _critics}


def completer(name: str, value: str | None) -> Completer | None:
    """Where no name fits what is typed, the shell completes file names."""
    if name not in _CHOICES and not any(kind in (value or "") for kind in ("FILE", "DIR")):
        return None

    def complete(_: click.Context, __: click.Parameter, typed: str) -> list[CompletionItem]:
        choices = _CHOICES[name]() if name in _CHOICES else ()
        fitting = [CompletionItem(choice) for choice in choices if choice.startswith(typed)]
        return fitting or [CompletionItem(typed, type="file")]

    return complete

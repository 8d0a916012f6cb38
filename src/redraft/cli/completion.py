"""What the shell offers for a value, by its option's name or by its kind."""

import pkgutil
from collections.abc import Callable, Iterable

import click
from click.shell_completion import CompletionItem

from redraft.core.errors import RedraftError
from redraft.core.registry import CRITICS, MODELS, STRATEGIES

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]

_OFFERED_RUNS = 20


def _lazily(function: str) -> Callable[[], Iterable[str]]:
    return lambda: pkgutil.resolve_name(f"redraft.{function}")()


def _critics() -> Iterable[str]:
    return (f"{name}:" if name == "trained" else name for name in CRITICS.names())


def _rules() -> Iterable[str]:
    from redraft.critics.rules import RULE_NAMES

    return (name if name == "json" else f"{name}=" for name in RULE_NAMES)


def _models() -> Iterable[str]:
    return (name if name == "local" else f"{name}:" for name in MODELS.names())


_CHOICES = {
    **dict.fromkeys(("--task", "--recipe"), _lazily("tasks.loading:built_in_tasks")),
    **dict.fromkeys(("--arms", "--baseline"), _lazily("evaluation.arms:arm_names")),
    **dict.fromkeys(("--model", "--critic-model", "--judge-model", "--corrupt-with"), _models),
    **dict.fromkeys(("--escalate-to", "--fallback-model"), _models),
    "--strategy": STRATEGIES.names,
    "--critic": _critics,
    "--require": _rules,
}


def completer(name: str, value: str | None) -> Completer | None:
    """Where no name fits what is typed, the shell completes file names."""
    if name not in _CHOICES and not any(kind in (value or "") for kind in ("FILE", "DIR")):
        return None

    def complete(_: click.Context, __: click.Parameter, typed: str) -> list[CompletionItem]:
        listed = typed[: typed.rfind(",") + 1] if name == "--arms" else ""
        choices = (listed + choice for choice in _CHOICES.get(name, tuple)())
        fitting = [CompletionItem(choice) for choice in choices if choice.startswith(typed)]
        return fitting or [CompletionItem(typed, type="file")]

    return complete


def run_ids(status: str | None = None) -> Completer:
    def complete(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
        from redraft.cli.terminal import printable
        from redraft.store.runs import Store

        try:
            store = Store(context.params.get("store") or None, must_exist=True)
            runs = store.newest(_OFFERED_RUNS, status)
        except RedraftError:
            return []
        fitting = (run for run in runs if run.id.startswith(typed))
        return [CompletionItem(run.id[:8], help=printable(run.title[:50])) for run in fitting]

    return complete

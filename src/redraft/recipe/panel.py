"""Gathers a run's critics: the task's own, then the user's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from redraft.core.critic import Binder, Critic, Inputs
from redraft.core.errors import InputError
from redraft.critics import aspects
from redraft.critics.catalogue import named_critic
from redraft.critics.command import command_critic
from redraft.critics.function import function_critic, load_function, takes_inputs
from redraft.critics.rules import rule
from redraft.critics.structure import typed_output
from redraft.models.client import Client
from redraft.recipe.roles import Roles
from redraft.recipe.settings import Settings
from redraft.tasks.files import Sources
from redraft.tasks.task import Task
from redraft.tasks.templates import slots


@dataclass
class Panel:
    binders: list[Binder] = field(default_factory=list)
    named_inputs: list[str] = field(default_factory=list)
    """The inputs that critics read by name."""
    needed_inputs: list[str] = field(default_factory=list)
    """Those of them that a rule or criterion cannot do without."""
    reads_any_input: bool = False
    """Whether a command or function is handed all the inputs."""
    parse: Callable[[str], Any] | None = None
    trained: list[Client] = field(default_factory=list)
    """The models of its trained critics."""

    def bind(self, inputs: Inputs) -> tuple[Critic, ...]:
        bound = (bind(inputs) for bind in self.binders)
        return tuple(c for each in bound for c in ([each] if isinstance(each, Critic) else each))

    def plus(self, require: Sequence[str], criterion: Sequence[str]) -> "Panel":
        """With more rules and criteria, from someone who may name no file."""
        added = [*(rule(typed, None) for typed in require), *map(aspects.criterion, criterion)]
        return replace(self, binders=[*self.binders, *added])

    def add(self, critic: Critic) -> None:
        self.binders.append(lambda _: critic)


def assemble(task: Task, settings: Settings, sources: Sources, roles: Roles) -> Panel:
    panel = Panel()
    commands = [*task.check, *filter(_is_function, task.critics)]
    if commands and not settings.allow_commands:
        raise InputError(
            f"{settings.task} runs a command of its own: {commands[0]}\n"
            "If you trust the file, add --allow-commands."
        )
    try:
        _seat(panel, task, sources, roles, Path(settings.task or "").parent)
    except InputError as error:
        raise InputError(f"{settings.task}: {error}") from None
    if task.rubric:
        panel.binders.append(aspects.rubric("rubric", task.rubric.aspects, task.rubric.scale))
    _seat(panel, settings, sources, roles, None)
    if settings.output is not None:
        critic, panel.parse = typed_output(settings.output)
        panel.add(critic)
    if not panel.binders and settings.task is None and not roles.critic.manifest:
        panel.add(aspects.default_perspectives())
    return panel


def _is_function(critic: str) -> bool:
    return critic.endswith(".py") or critic.rpartition(":")[0].endswith(".py")


def _seat(
    panel: Panel, wanted: Task | Settings, sources: Sources, roles: Roles, folder: Path | None
) -> None:
    key = "require"
    try:
        panel.binders += [rule(typed, sources, folder) for typed in dict.fromkeys(wanted.require)]
        key = "check"
        for command in wanted.check:
            panel.add(command_critic(command))
            panel.reads_any_input = True
        panel.binders += map(aspects.criterion, dict.fromkeys(wanted.criterion))
        key = "critics"
        for choice in wanted.critics:
            if isinstance(choice, str) and choice.startswith("trained:"):
                from redraft.critics.steps import trained_critic

                name = choice.removeprefix("trained:")
                name = str(folder / Path(name).expanduser()) if folder else name
                panel.trained.append(model := roles.trained_critic(f"trained:{name}"))
                panel.add(replace(trained_critic(model), name=choice))
                continue
            if isinstance(choice, str) and not _is_function(choice):
                binder, reads = named_critic(choice)
                panel.binders.append(binder)
                panel.named_inputs += reads
                continue
            function = load_function(choice, folder) if isinstance(choice, str) else choice
            if isinstance(choice, str):  # so that a job notices when the file changes
                sources.read((folder or Path()) / choice.rpartition(":")[0])
            panel.add(function_critic(function, choice if isinstance(choice, str) else None))
            panel.reads_any_input |= takes_inputs(function)
    except InputError as error:
        raise InputError(f"{key}: {error}" if folder else str(error)) from None
    lines = [*wanted.require, *wanted.criterion]
    in_lines = [name for line in lines if "-schema=" not in line for name in slots(line)]
    panel.named_inputs += in_lines
    panel.needed_inputs += in_lines

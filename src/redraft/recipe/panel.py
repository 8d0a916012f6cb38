"""Gathers a run's critics: the task's own, then the user's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from redraft.core.critic import Critic, CriticFactory, Inputs, Setup, Tool
from redraft.core.errors import InputError
from redraft.core.settings import CriticChoice, Settings
from redraft.core.signatures import name_of
from redraft.critics import aspects, tool_calls
from redraft.critics.catalogue import NamedCritic, named_critic, of_function
from redraft.critics.command import command_factory
from redraft.critics.cross_check import default_critic
from redraft.critics.faithful import critic as faithful
from redraft.critics.function import is_a_function, load_function, names_a_function, takes_inputs
from redraft.critics.guide import guide
from redraft.critics.measure import measure_critic
from redraft.critics.rules import rule
from redraft.critics.structure import typed_output
from redraft.critics.tools import tools_for
from redraft.formats.markdown import list_items
from redraft.models.client import Client
from redraft.recipe.roles import Roles
from redraft.tasks.files import Snapshot
from redraft.tasks.task import Task
from redraft.tasks.templates import slots


@dataclass
class Panel:
    factories: list[CriticFactory] = field(default_factory=list)
    named_inputs: list[str] = field(default_factory=list)
    """The inputs that critics read by name."""
    needed_inputs: list[str] = field(default_factory=list)
    """Those of them that a rule or criterion cannot do without."""
    reads_any_input: bool = False
    """Whether a command or function is handed all the inputs."""
    parse: Callable[[str], Any] | None = None
    default: CriticFactory | None = None
    """The one that is there if nobody named a critic."""
    judge_tools: tuple[Tool, ...] = ()
    checklist: tuple[str, ...] = ()
    models: list[Client] = field(default_factory=list)
    """The models that critics have of their own."""

    def need(self, inputs: Sequence[str]) -> None:
        self.named_inputs += inputs
        self.needed_inputs += inputs

    def critics_for(self, inputs: Inputs, *, has_sources: bool = False) -> tuple[Critic, ...]:
        """Sources bring `faithful`, which then takes the place of the default critic."""
        made = (
            factory(inputs)
            for factory in self.factories
            if not (has_sources and factory is self.default)
        )
        critics = [
            c for critic in made for c in ([critic] if isinstance(critic, Critic) else critic)
        ]
        checkers = [critic for critic in critics if critic.name == faithful.NAME]
        if checkers and not (has_sources or inputs.get("document")):
            raise InputError('The critic "faithful" needs a source. Add --grounded-in @FILE.')
        if not (checkers or has_sources):
            return tuple(critics)
        checker = checkers[-1] if checkers else faithful.faithful()  # the user's, over the task's
        checker = checker if has_sources else replace(checker, requirement=None)
        return (*(critic for critic in critics if critic.name != faithful.NAME), checker)

    @property
    def is_default(self) -> bool:
        """Whether nobody named a critic."""
        return self.factories == [self.default]

    def plus(
        self, require: Sequence[str], criterion: Sequence[str], tool_criterion: Sequence[str]
    ) -> "Panel":
        """With more rules and criteria, from someone who may name no file."""
        kept = [f for f in self.factories if not ((require or criterion) and f is self.default)]
        asked = [
            *map(aspects.criterion, criterion),
            *(tool_calls.tool_criterion(wording, ()) for wording in tool_criterion),
        ]
        rules = [rule(typed, None) for typed in require]
        return replace(self, factories=[*kept, *rules, *(map(_apart, asked) if kept else asked)])


def _apart(bind: Callable[[Inputs], Critic]) -> CriticFactory:
    """In a call of its own, where a client's words cannot sway the verdict on the server's."""
    return lambda inputs: bind(inputs).with_traits(questions=())


def assemble(task: Task, settings: Settings, snapshot: Snapshot, roles: Roles) -> Panel:
    panel = Panel(checklist=_checklist(settings, snapshot))

    def connect(model: str) -> Client:
        panel.models.append(roles.for_critic(model))
        return panel.models[-1]

    chosen, judge = (*task.critics, *settings.critics), roles.judge_label
    own_code = filter(names_a_function, [*task.critics, task.defaults.get("strategy")])
    commands = [*task.check, *own_code]
    if commands and not settings.allow_commands:
        raise InputError(
            f"{settings.task} runs a command of its own: {commands[0]}\n"
            "If you trust the file, add --allow-commands."
        )
    try:
        _add(panel, task, snapshot, Setup(Path(settings.task or "").parent, connect, chosen, judge))
    except InputError as error:
        raise InputError(f"{settings.task}: {error}") from None
    if task.rubric:
        panel.factories.append(aspects.rubric("rubric", task.rubric.aspects, task.rubric.scale))
    _add(panel, settings, snapshot, Setup(None, connect, chosen, judge))
    panel.factories += (guide(Path(file), snapshot) for file in dict.fromkeys(settings.guide))
    rules = (rule.lstrip() for rule in (*task.require, *settings.require))
    if settings.original and any(rule.startswith(("preserves", "glossary")) for rule in rules):
        panel.need([settings.original])
    if settings.output is not None:
        output = settings.output
        if is_a_function(output):
            output = load_function(output, snapshot)
        elif isinstance(output, str):
            raise InputError(f'Name a type in a file, as in --output FILE.py:TYPE, not "{output}".')
        critic, panel.parse = typed_output(output)
        panel.factories.append(lambda _: critic)
    if (scorer := settings.scorer) is not None:
        if isinstance(scorer, str) and not scorer.strip():
            raise InputError("A measure needs a command, as in --minimize 'wc -c'.")
        if isinstance(scorer, str) and is_a_function(scorer):
            scorer = load_function(scorer, snapshot)
        measure = measure_critic(scorer, is_maximized=settings.maximize is not None)
        panel.factories.append(lambda _: measure)
        panel.reads_any_input |= isinstance(scorer, str) or takes_inputs(scorer)
    if not panel.factories and settings.task is None and roles.critic.profile.is_chat:
        default = default_critic(judges_itself=roles.critic is roles.drafter)
        panel.default = lambda _: default
        panel.factories.append(panel.default)
    if settings.judge_tool and not roles.critic.profile.is_capable:
        raise InputError(
            f"{roles.critic.name} cannot judge with tools. Give a capable --critic-model, or use "
            "--critic cross-check."
        )
    panel.judge_tools = tuple(
        tool for choice in settings.judge_tool for tool in tools_for(choice, snapshot)
    )
    if settings.guard_tool and not settings.tool_criterion:
        raise InputError("--guard-tool says which calls a --tool-criterion judges. Add one.")
    panel.factories += (
        tool_calls.tool_criterion(criterion, settings.guard_tool)
        for criterion in dict.fromkeys(settings.tool_criterion)
    )
    panel.need([name for line in settings.tool_criterion for name in slots(line)])
    return panel


def _checklist(settings: Settings, snapshot: Snapshot) -> tuple[str, ...]:
    if (checklist := settings.checklist) is None:
        return ()
    lines = snapshot.read(Path(checklist)).splitlines() if isinstance(checklist, str) else checklist
    if not (items := list_items(lines)):
        raise InputError("The checklist is empty. Give one item a line, or leave it out.")
    return items


def _add(panel: Panel, wanted: Task | Settings, snapshot: Snapshot, setup: Setup) -> None:
    key, folder = "require", setup.folder
    try:
        panel.factories += [
            rule(wording, snapshot, folder) for wording in dict.fromkeys(wanted.require)
        ]
        key = "check"
        panel.factories += map(command_factory, wanted.check)
        panel.reads_any_input |= bool(wanted.check)
        panel.factories += map(aspects.criterion, dict.fromkeys(wanted.criterion))
        key = "critics"
        for choice in wanted.critics:
            critic = _chosen(choice, snapshot, setup)
            panel.factories.append(critic.factory)
            panel.named_inputs += critic.inputs
            panel.reads_any_input |= critic.reads_any_input
    except InputError as error:
        raise InputError(f"{key}: {error}" if folder else str(error)) from None
    lines = [*wanted.require, *wanted.criterion]
    panel.need([name for line in lines if "-schema=" not in line for name in slots(line)])


def _chosen(choice: CriticChoice, snapshot: Snapshot, setup: Setup) -> NamedCritic:
    if isinstance(choice, Critic):
        critic = choice
        return NamedCritic(lambda _: critic, reads_any_input=True)
    if not isinstance(choice, str):
        return of_function(choice, name_of(choice))
    if not names_a_function(choice):
        return named_critic(choice, setup)
    return of_function(load_function(choice, snapshot, setup.folder), choice)

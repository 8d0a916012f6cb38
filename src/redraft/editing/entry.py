"""`redraft.edit`."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any

from redraft.core import limits
from redraft.core.critic import Critic
from redraft.core.errors import InputError, RedraftError
from redraft.core.events import Listener
from redraft.core.files import FilePath
from redraft.core.results import Run
from redraft.core.settings import Settings
from redraft.core.threads import in_thread, wait_for
from redraft.critics.function import is_a_function
from redraft.editing import critics, writing
from redraft.editing.scoring import scripts_of
from redraft.editing.stage import Stage
from redraft.editing.tree import names_within
from redraft.editing.workspace import Workspace
from redraft.engine.execution import Context
from redraft.engine.plan import Plan
from redraft.recipe.recipe import Recipe, new_run_id
from redraft.recipe.sources import with_sources
from redraft.revise.brief import FileRules
from redraft.revise.whole_files import shown_file
from redraft.store.records import RunInput
from redraft.store.runs import Store
from redraft.tasks.files import Snapshot
from redraft.tasks.task import AnswerForm

_PROSE = (".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc", ".tex")
_TO_PASS = "Change the files so that the checks pass."
_TO_IMPROVE = "Make this as good as it can be, for its own reader and purpose."
_TO_MAKE_A_FILE = "To make a new file, leave the old text empty. Change files only within: {}"
_NO_NEW_FILE = "Make no new file."
_ONLY_TO_READ = "These files are only to be read. They cannot be changed."


@dataclass(frozen=True)
class Order:
    """What the user asked for. It is stored with the run, which can then go on."""

    paths: Sequence[str]
    instruction: str | None
    read: Sequence[str] = ()
    sandbox: bool = True
    write: bool = False
    only_in: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By name, the critics that judge only some files, with patterns for the paths of those."""
    project_root: str = ""
    """Where those paths begin."""
    left_out: Sequence[str] = ()
    """Files that are not to change for being in a named folder, such as the guide."""
    may_create: bool = True
    """Whether a named folder may gain a file."""


class EditRecipe(Recipe):
    """A recipe for one run, over these files. All is checked before the first call."""

    def __init__(
        self,
        order: Order,
        settings: Settings,
        snapshot: Snapshot | None = None,
        here: str | None = None,
    ) -> None:
        super().__init__(settings, snapshot)
        self.order = order = replace(order, instruction=(order.instruction or "").strip() or None)
        self.commands = (*self.task.check, *settings.check)
        self.improves = self.settings.strategy == "improve"
        scorer = settings.scorer
        self._measure = scorer if isinstance(scorer, str) and not is_a_function(scorer) else None
        self.commands += (self._measure,) if self._measure else ()
        is_aimless = not (order.instruction or settings.grounded_in or self.improves)
        if is_aimless and self.panel.is_default:
            raise InputError("Say what to change with -m, or give a --check or rule to satisfy.")
        self._here = Path(here or Path.cwd()).resolve()
        with limits.applied(settings.limits):
            self.workspace = Workspace(
                order.paths, order.read, self._here, settings.encoding, order.left_out
            )
            self.workspace.may_create = order.may_create
            if self.improves:
                self.workspace.keep_to_what_is_there()
            if self.improves and (scorer or self.commands):
                self.workspace.protect(self._scripts(scorer))
            self._stage = None
            if self.commands:
                self._stage = Stage(self.workspace, self.commands, sandbox=order.sandbox)

    def _scripts(self, scorer: object) -> set[Path]:
        """A check may run the only file that is named. A measure would then score itself."""
        checks = {
            script
            for command in self.commands
            for script in scripts_of(command, self._here)
            if command == self._measure or self.workspace.named != [script]
        }
        functions = [choice for choice in (scorer, *self.settings.critics) if is_a_function(choice)]
        return checks | {
            (self._here / str(function).rpartition(":")[0]).resolve() for function in functions
        }

    @classmethod
    def resumed(
        cls, stored: Mapping[str, Any], settings: Settings, files: Snapshot
    ) -> "EditRecipe":
        if "order" not in stored:
            raise InputError("That run of `redraft edit` cannot go on. Run the command again.")
        work = cls(Order(**stored["order"]), settings, files, stored["folder"])
        if work.workspace.state != stored["state"]:
            raise InputError(
                "Its files have changed since that run began, so it cannot be reopened or go on. "
                "Run `redraft edit` again."
            )
        return work

    @property
    def portable(self) -> dict[str, Any]:
        files = {"edited": list(self.workspace.files), "state": self.workspace.state}
        return {**super().portable, **files, "order": asdict(self.order)}

    def start(self, inputs: Mapping[str, Any]) -> RunInput:
        asked = {
            self.main_input: self.order.instruction or (_TO_IMPROVE if self.improves else _TO_PASS)
        }
        self.plan(start := RunInput({**inputs, **asked}, draft=self.workspace.parts.text))
        return start

    def plan(self, start: RunInput) -> Plan:
        plan, workspace = super().plan(start), self.workspace
        # Under `improve` it is an aim, and a change that carries it out must still be better.
        instruction = None if self.improves else self.order.instruction
        users_critics = [
            self._for_files(critic) for critic in plan.critics if not critic.traits.is_default
        ]
        stated = [critic.requirement for critic in users_critics if critic.requirement]
        scoped = {
            critic.requirement for critic in plan.critics if critic.name in self.order.only_in
        }
        general = (requirement for requirement in plan.requirements if requirement not in scoped)
        if instruction:
            self.roles.require_judge()
            users_critics.append(critics.follows(workspace, instruction))
        named = (path.relative_to(workspace.tree.root).as_posix() for path in workspace.named)
        rules = _TO_MAKE_A_FILE.format(", ".join(named)) if workspace.may_create else _NO_NEW_FILE
        read = [shown_file(name, text) for name, text in workspace.read_only.items()]
        shown = "\n\n".join([_ONLY_TO_READ, *read]) if read else ""
        return replace(
            plan,
            messages=with_sources(plan.messages, shown),
            shown_sources="\n\n".join(filter(None, [shown, plan.shown_sources])),
            critics=(critics.changed(workspace, instruction), *users_critics),
            requirements=tuple(dict.fromkeys([*general, *stated])),
            draft=workspace.parts,
            may_be_empty=True,
            file_rules=FileRules(rules, workspace.changes),
            sampling=replace(plan.sampling, schema=None, grammar=None),
            answer=AnswerForm("text" if self.is_prose else "code"),
            notices=(*plan.notices, *workspace.notices),
        )

    @property
    def is_prose(self) -> bool:
        return all(PurePath(name).suffix.lower() in _PROSE for name in self.workspace.files)

    def _for_files(self, critic: Critic) -> Critic:
        stage, command = self._stage, self._measure
        if critic.traits.measure:
            return critics.measure_on_stage(stage, command, critic) if stage and command else critic
        if stage and critic.name in self.commands:
            return critics.on_stage(self.workspace, stage, critic)
        if (patterns := self.order.only_in.get(critic.name)) is None:
            return critics.file_by_file(self.workspace, critic)

        def concerns(name: str) -> bool:
            root = Path(self.order.project_root)
            forms = (form for path in self._as_typed(name) for form in names_within(root, path))
            return any(re.match(pattern, form) for form in forms for pattern in patterns)

        names = ", ".join(filter(concerns, self.workspace.files))
        stated = f"In {names}: {critic.requirement}" if names and critic.requirement else None
        return replace(critics.file_by_file(self.workspace, critic, concerns), requirement=stated)

    def _as_typed(self, name: str) -> list[Path]:
        """A file's path through each named path that leads to it."""
        path = self.workspace.tree.root / name
        tops = (self._here / Path(typed).expanduser() for typed in self.order.paths)
        leading = (top for top in tops if path.is_relative_to(top.resolve()))
        return [top / path.relative_to(top.resolve()) for top in leading]

    async def run(self, start: RunInput, context: Context, plan: Plan | None = None) -> Run:
        """A pass is written, if that was asked for. Raises RedraftError if it cannot be."""
        run = self.for_its_user(await super().run(start, context, plan))
        changes, root = self.changes(run), self.workspace.tree.root
        is_due = self.order.write and run.passed and changes

        def write() -> str:
            return self.workspace.outdated() or writing.write(root, changes)

        if is_due and (refusal := await in_thread(write)):
            error = RedraftError(f"Nothing was written: {refusal}.")
            error.run = replace(run, status="error", stop_reason="error", error=str(error))
            if context.store:
                context.store.finish_now(error.run)
            raise error
        return run

    def changes(self, run: Run) -> writing.Changes:
        return self.workspace.changes(_best_files(run))

    def for_its_user(self, run: Run) -> Run:
        """With its diff for an answer, and beside a failure, what may explain it."""
        run = replace(run, answer=self.workspace.diff(_best_files(run)))
        confined = self.commands if self.order.sandbox else ()
        return run if run.passed or run.best is None else critics.explained(run, confined)


def _best_files(run: Run) -> Mapping[str, str]:
    return {} if run.best is None else run.drafts[run.best].files or {}


def edit(
    paths: FilePath | Sequence[FilePath],
    instruction: str | None = None,
    *,
    read: FilePath | Sequence[FilePath] = (),
    write: bool = False,
    sandbox: bool = True,
    inputs: Mapping[str, Any] | None = None,
    store: FilePath | None = None,
    on_event: Listener | None = None,
    **options: Any,
) -> Run:
    """Revise files. The run's `answer` is the diff; `write` applies a pass."""
    order = Order(_names(paths), instruction, _names(read), sandbox, write)
    work = EditRecipe(order, Settings.of(options))
    start = work.start(inputs or {})
    context = Context(new_run_id(), None if store is None else Store(store), on_event)
    return wait_for(work.run(start, context))


def _names(files: FilePath | Sequence[FilePath]) -> list[str]:
    several = [files] if isinstance(files, str | os.PathLike) else files
    return [os.fspath(path) for path in several]

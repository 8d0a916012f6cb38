"""`redraft.edit`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from redraft.core import limits
from redraft.core.errors import InputError, RedraftError
from redraft.core.events import Listener
from redraft.core.results import Run
from redraft.core.settings import Settings
from redraft.core.threads import wait_for
from redraft.editing import critics, writing
from redraft.editing.patch import unified_diff
from redraft.editing.workspace import Workspace
from redraft.engine.execution import Context
from redraft.engine.plan import Plan
from redraft.recipe.recipe import Recipe, new_run_id
from redraft.revise.brief import FileRules
from redraft.sandbox.shell import require_confinement
from redraft.store.records import RunInput
from redraft.store.runs import Store
from redraft.tasks.task import Answer

File = str | os.PathLike[str]
_PROSE = (".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc", ".tex")
_TO_PASS = "Change the files so that the checks pass."
_TO_MAKE_A_FILE = "To make a new file, leave the old text empty. Change no file outside: {}."


class Edit(Recipe):
    """A recipe for one run, over these files. All is checked before the first call."""

    def __init__(
        self,
        paths: Sequence[File],
        instruction: str | None,
        settings: Settings,
        inputs: Mapping[str, Any],
        *,
        sandbox: bool,
    ) -> None:
        super().__init__(settings)
        self._instruction, self._sandbox = (instruction or "").strip() or None, sandbox
        self.commands = (*self.task.check, *settings.check)
        if self.asks_person:
            raise InputError("An edit cannot wait for the human critic. Review its diff instead.")
        if not self._instruction and self.panel.is_default and not settings.grounded_in:
            raise InputError("Say what to change with -m, or give a --check or rule to satisfy.")
        if sandbox:
            require_confinement()
        with limits.applied(settings.limits):
            self.workspace = Workspace(paths, settings.encoding)
            if self.commands:
                self.workspace.tree.require_small()
        asked = {self.main_input: self._instruction or _TO_PASS}
        self.start = RunInput({**inputs, **asked}, draft=self.workspace.parts.text)
        self.plan(self.start)

    @property
    def portable(self) -> dict[str, Any]:
        return {**super().portable, "edited": list(self.workspace.files)}

    def plan(self, start: RunInput) -> Plan:
        plan, workspace = super().plan(start), self.workspace
        if self.panel.is_default and not plan.sources:
            own = [critics.follows(workspace, self._instruction or "")]
        else:
            own = [
                critics.in_a_copy(workspace, each, sandbox=self._sandbox)
                if each.name in self.commands
                else critics.file_by_file(workspace, each)
                for each in plan.critics
            ]
        stated = [each.requirement for each in own if each.requirement]
        named = (each.relative_to(workspace.tree.root).as_posix() for each in workspace.named)
        is_prose = all(PurePath(name).suffix.lower() in _PROSE for name in workspace.files)
        return replace(
            plan,
            critics=(critics.changed(workspace, self._instruction), *own),
            requirements=tuple(dict.fromkeys([*plan.requirements, *stated])),
            draft=workspace.parts,
            may_be_empty=True,
            file_rules=FileRules(_TO_MAKE_A_FILE.format(", ".join(named)), workspace.changes),
            sampling=replace(plan.sampling, schema=None, grammar=None),
            answer=Answer("text" if is_prose else "code"),
            notices=(*plan.notices, *workspace.notices),
        )

    def changes(self, run: Run) -> writing.Changes:
        files = None if run.best is None else run.drafts[run.best].files
        return self.workspace.changes(files) if files else {}

    def finished(self, run: Run, *, write: bool) -> Run:
        """With its diff for an answer, which is empty if nothing changed."""
        changes = self.changes(run)
        run = replace(run, answer=unified_diff(changes).decode(errors="replace"))
        if (
            write
            and run.passed
            and changes
            and (refusal := writing.write(self.workspace.tree.root, changes))
        ):
            message = f"Nothing was written: {refusal}."
            return replace(run, status="error", stop_reason="error", error=message)
        return run


def edit(
    paths: File | Sequence[File],
    instruction: str | None = None,
    *,
    write: bool = False,
    sandbox: bool = False,
    inputs: Mapping[str, Any] | None = None,
    store: File | None = None,
    on_event: Listener | None = None,
    **options: Any,
) -> Run:
    """Revise files in a scratch copy. The run's `answer` is the diff; `write` applies a pass."""
    named = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    work = Edit(named, instruction, Settings.of(options), inputs or {}, sandbox=sandbox)
    context = Context(new_run_id(), None if store is None else Store(store), on_event)
    run = work.finished(wait_for(work.run(work.start, context)), write=write)
    if run.error and run.stop_reason == "error":
        error = RedraftError(run.error)
        error.run = run
        raise error
    return run

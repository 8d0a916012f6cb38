"""A run's critics, made to judge files: commands in a clean copy, and the others file by file."""

import os
import re
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from redraft.core.critic import Case, Critic
from redraft.core.feedback import Feedback, Finding, fail, worst_verdict
from redraft.core.threads import in_thread
from redraft.critics.aspects import panel
from redraft.critics.command import run_check, verdict_on
from redraft.critics.reports import Place
from redraft.editing.patch import unified_diff
from redraft.editing.workspace import File, Workspace
from redraft.formats.spans import line_and_column, located, span_of_line
from redraft.sandbox.shell import confined

_DURATION = re.compile(r" in \d+\.\d+s\b")  # it would make the same fault look new


def diff_of(workspace: Workspace, case: Case) -> str:
    return unified_diff(workspace.changes(case.files)).decode(errors="replace")


def changed(workspace: Workspace, instruction: str | None) -> Critic:
    """Works out the answer. An instruction is not carried out by changing nothing."""

    async def judge(case: Case) -> Feedback:
        diff = await in_thread(lambda: diff_of(workspace, case))
        if instruction and not diff:
            return fail("unchanged", f"This is yet to be done: {instruction}")
        return Feedback("pass", answer=diff)

    return Critic("changes", judge)


def follows(workspace: Workspace, instruction: str) -> Critic:
    """For when no critic is named. The judge reads the diff."""
    critic = panel("instruction", {"criterion": f"is a diff that does this: {instruction}"}, None)

    async def judge(case: Case) -> Feedback:
        said = await critic.check(replace(case, text=diff_of(workspace, case)))
        return replace(said, findings=tuple(replace(each, span=None) for each in said.findings))

    return replace(critic, judge=judge)


def in_a_copy(workspace: Workspace, critic: Critic, *, sandbox: bool) -> Critic:
    def prepare(copy: Path, texts: Mapping[str, str]) -> None:
        workspace.tree.copy_to(copy)
        for name, new in texts.items():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_bytes(workspace.files.get(name, File()).encoded(new))

    async def judge(case: Case) -> Feedback:
        def locate(file: str, line: int, column: int | None) -> Place | None:
            name = workspace.name_of(file, case.files)
            span = span_of_line(case.files[name], line, column) if name else None
            return (name, span) if name and span else None

        with tempfile.TemporaryDirectory(prefix="redraft-", ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch).resolve()
            copy = folder / "copy"
            await in_thread(lambda: prepare(copy, case.files))
            here = copy / workspace.tree.here
            command, variables = (
                confined(critic.name, folder, here) if sandbox else (critic.name, os.environ)
            )
            ended = await run_check(
                command, case, folder, cwd=here, env={**variables, "PWD": str(here)}
            )
        output = _DURATION.sub("", re.sub(r"(?<![\w/.-])copy/", "", ended.stdout))
        said = verdict_on(critic.name, replace(ended, stdout=output), locate)
        return replace(said, findings=tuple(_named(each, case.files) for each in said.findings))

    return replace(critic, judge=judge, requirement=f"This command must pass: {critic.name}")


def file_by_file(workspace: Workspace, critic: Critic) -> Critic:
    async def judge(case: Case) -> Feedback:
        verdicts, findings = [], []
        for name, text in case.files.items():
            # --original may name another text.
            is_own = case.original in (None, workspace.parts.text)
            original = workspace.files.get(name, File()).text if is_own else case.original
            said = await critic.check(replace(case, text=text, original=original))
            verdicts.append(said)
            for found in (located(each, text) for each in said.findings):
                where = ", ".join(filter(None, [name, found.where]))
                findings.append(_named(replace(found, part=name, where=where), case.files))
        evidence = () if verdicts[1:] else verdicts[0].evidence
        score = fmean(each.score for each in verdicts)
        return Feedback(worst_verdict(verdicts), score, findings, evidence=evidence)

    return replace(critic, judge=judge).with_traits(has_failed=None, schema=None, votes=False)


def _named(finding: Finding, files: Mapping[str, str]) -> Finding:
    """With its place as `file:line:column`."""
    if not finding.span:
        return finding
    line, column = line_and_column(files[finding.part], finding.span[0])
    return replace(finding, where=f"{finding.part}:{line}:{column}")

"""A run's critics, made to judge files: commands in a clean copy, and the others file by file."""

import os
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from redraft.core.critic import Case, Critic
from redraft.core.feedback import Feedback, Finding, fail, worst_verdict
from redraft.core.threads import in_thread
from redraft.critics.aspects import panel
from redraft.critics.command import run_check, verdict_on
from redraft.editing.patch import unified_diff
from redraft.editing.workspace import File, Workspace
from redraft.engine.candidates import BAD_EDIT, UNCHANGED
from redraft.formats.replacements import EditError
from redraft.formats.spans import Span, line_and_column, lines_of, located
from redraft.sandbox.shell import confined

_DURATION = re.compile(r" in \d+\.\d+s\b")  # it would make the same fault look new


def diff_of(workspace: Workspace, text: str) -> str:
    return unified_diff(workspace.changes(text)).decode(errors="replace")


def changed(workspace: Workspace, instruction: str | None) -> Critic:
    """Works out the answer. An instruction is not carried out by changing nothing."""

    async def judge(case: Case) -> Feedback:
        try:
            diff = await in_thread(lambda: diff_of(workspace, case.text))
        except EditError as error:
            return fail(BAD_EDIT, str(error))
        if instruction and not diff:
            return fail(UNCHANGED, f"This is yet to be done: {instruction}")
        return Feedback("pass", answer=diff)

    return Critic("changes", judge)


def follows(workspace: Workspace, instruction: str) -> Critic:
    """For when no critic is named. The judge reads the diff."""
    critic = panel("instruction", {"criterion": f"is a diff that does this: {instruction}"}, None)

    async def judge(case: Case) -> Feedback:
        said = await critic.check(replace(case, text=diff_of(workspace, case.text)))
        return replace(said, findings=tuple(replace(each, span=None) for each in said.findings))

    return replace(critic, judge=judge)


def in_a_copy(workspace: Workspace, critic: Critic, *, sandbox: bool) -> Critic:
    def prepare(copy: Path, text: str) -> None:
        workspace.tree.copy_to(copy)
        for name, new in workspace.texts(text).items():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_bytes(workspace.files.get(name, File()).encoded(new))

    async def judge(case: Case) -> Feedback:
        parts = workspace.parts(case.text)

        def locate(file: str, line: int, column: int | None) -> Span | None:
            start, text = parts.get(workspace.name_of(file, parts) or "", (0, ""))
            span = lines_of(text).span(line, column)
            return span and (start + span[0], start + span[1])

        with tempfile.TemporaryDirectory(prefix="redraft-", ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch).resolve()
            copy = folder / "copy"
            await in_thread(lambda: prepare(copy, case.text))
            here = copy / workspace.tree.here
            command, variables = (
                confined(critic.name, folder, here) if sandbox else (critic.name, os.environ)
            )
            ended = await run_check(
                command, case, folder, cwd=here, env={**variables, "PWD": str(here)}
            )
        output = _DURATION.sub("", re.sub(r"(?<![\w/.-])copy/", "", ended.stdout))
        said = verdict_on(critic.name, replace(ended, stdout=output), locate)
        return replace(said, findings=tuple(_named(each, parts) for each in said.findings))

    return replace(critic, judge=judge, requirement=f"This command must pass: {critic.name}")


def file_by_file(workspace: Workspace, critic: Critic) -> Critic:
    async def judge(case: Case) -> Feedback:
        parts, verdicts, findings = workspace.parts(case.text), [], []
        for name, (start, text) in parts.items():
            is_own = case.original in (None, workspace.text)  # and not one that --original names
            original = workspace.files.get(name, File()).text if is_own else case.original
            said = await critic.check(replace(case, text=text, original=original))
            verdicts.append(said)
            for found in (located(each, text) for each in said.findings):
                span = found.span and (start + found.span[0], start + found.span[1])
                where = ", ".join(filter(None, [name, found.where]))
                findings.append(_named(replace(found, span=span, where=where), parts))
        worst = worst_verdict(verdicts)
        evidence = verdicts[0].evidence if workspace.is_one_file else ()
        return Feedback(worst, fmean(each.score for each in verdicts), findings, evidence=evidence)

    return replace(
        critic, judge=judge, mend=None, has_failed=None, schema=None, computes=False, votes=False
    )


def _named(finding: Finding, parts: dict[str, tuple[int, str]]) -> Finding:
    """With its place as `file:line:column`."""
    for name, (start, text) in parts.items():
        if finding.span and start <= finding.span[0] <= start + len(text):
            line, column = line_and_column(text, finding.span[0] - start)
            return replace(finding, where=f"{name}:{line}:{column}")
    return finding

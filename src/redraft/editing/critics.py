"""A run's critics, made to judge files: commands on the stage, and the others file by file."""

import re
import subprocess
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from statistics import fmean

from redraft.core.critic import Case, Critic
from redraft.core.feedback import Feedback, Finding, abstain, fail, unmet, worst_verdict
from redraft.core.results import Run
from redraft.core.threads import in_thread
from redraft.critics.aspects import panel
from redraft.critics.command import verdict_on
from redraft.critics.measure import measured_by
from redraft.critics.reports import Place
from redraft.editing.stage import Stage
from redraft.editing.workspace import File, Workspace
from redraft.engine import lost_text
from redraft.engine.drafts import EDITS
from redraft.formats.spans import line_and_column, located, span_of_line

_DURATION = re.compile(r" in \d+\.\d+s\b")  # it would make the same fault look new
_DISCARDED = "What a check writes is discarded, so make that change in the files themselves."
_CONFINED = (
    "Checks ran in a sandbox, with no network, secrets or home folder. If one needs those, add "
    "--no-sandbox (sandbox=False)."
)


def changed(workspace: Workspace, instruction: str | None) -> Critic:
    """Works out the answer. An instruction is not carried out by changing nothing."""
    to_create = [name for name, file in workspace.files.items() if file.data is None]

    async def judge(case: Case) -> Feedback:
        diff = await in_thread(lambda: workspace.diff(case.files))
        if empty := [name for name in to_create if not case.files[name]]:
            return fail("unchanged", f"Yet to be written: {', '.join(empty)}")
        if instruction and not diff:
            return fail("unchanged", f"This is yet to be done: {instruction}")
        return Feedback("pass", answer=diff)

    return Critic("changes", judge)


def follows(workspace: Workspace, instruction: str) -> Critic:
    """The judge reads the diff."""
    critic = panel("instruction", {"criterion": f"is a diff that does this: {instruction}"}, None)

    async def judge(case: Case) -> Feedback:
        feedback = await critic.check(replace(case, text=workspace.diff(case.files)))
        return replace(
            feedback, findings=tuple(replace(finding, span=None) for finding in feedback.findings)
        )

    return replace(critic, judge=judge)


def on_stage(workspace: Workspace, stage: Stage, critic: Critic) -> Critic:
    is_slow_already = False

    async def judge(case: Case) -> Feedback:
        nonlocal is_slow_already

        def locate(file: str, line: int, column: int | None) -> Place | None:
            name = workspace.name_of(file, case.files)
            span = span_of_line(case.files[name], line, column) if name else None
            return (name, span) if name and span else None

        ended, altered = await stage.run(critic.name, case)
        output = _DURATION.sub("", ended.stdout)
        if altered:
            message = f"The check passed only after changing {', '.join(altered)}. {_DISCARDED}"
            return fail("check", f"{message}\n{output}".strip())
        verdict = verdict_on(critic.name, replace(ended, stdout=output), locate)
        if ended.code is None and is_slow_already:  # then no loop in the draft explains it
            return replace(verdict, verdict="abstain")
        is_slow_already |= ended.code is None and case.files == workspace.parts.texts
        return replace(verdict, findings=tuple(_named(f, case.files) for f in verdict.findings))

    staged = replace(critic, judge=judge, requirement=f"This command must pass: {critic.name}")
    return staged.with_traits(is_rechecked=True)  # files are written on its word


def measure_on_stage(stage: Stage, command: str, critic: Critic) -> Critic:
    async def judge(case: Case) -> Feedback:
        ended, altered = await stage.run(command, case, stderr=subprocess.PIPE)
        if altered:
            return fail("check", f"The measure changed {', '.join(altered)}. {_DISCARDED}")
        return measured_by(command, ended)

    return replace(critic, judge=judge)


def explained(run: Run, confined: Collection[str]) -> Run:
    """With why the model's last reply was refused, and a word on the sandbox if a check failed."""
    assert run.best is not None
    best, last = run.drafts[run.best], run.drafts[-1]
    refusals = [
        feedback for feedback in last.feedback if feedback.critic in (EDITS, lost_text.NAME)
    ]
    added = [refusal for refusal in refusals if refusal not in best.feedback]
    names = {feedback.critic for feedback in unmet(best.feedback)}
    if any(name.endswith(tuple(confined)) for name in names) and "sandbox" not in names:
        added.append(replace(abstain("sandbox", _CONFINED), critic="sandbox"))
    best = replace(best, feedback=(*best.feedback, *added))
    return replace(run, drafts=(*run.drafts[: run.best], best, *run.drafts[run.best + 1 :]))


def file_by_file(
    workspace: Workspace, critic: Critic, concerns: Callable[[str], bool] = bool
) -> Critic:
    if critic.basis == "person":
        return critic

    async def judge(case: Case) -> Feedback:
        verdicts, findings = [], []
        is_own = case.original in (None, workspace.parts.text)  # --original may name another text
        for name, text in case.files.items():
            if not concerns(name):
                continue
            original = workspace.files.get(name, File()).text if is_own else case.original
            feedback = await critic.check(replace(case, text=text, original=original, name=name))
            verdicts.append(feedback)
            for found in (located(finding, text) for finding in feedback.findings):
                where = ", ".join(filter(None, [name, found.where]))
                findings.append(_named(replace(found, part=name, where=where), case.files))
        if not verdicts:
            return Feedback("pass")
        evidence = () if verdicts[1:] else verdicts[0].evidence
        score = fmean(verdict.score for verdict in verdicts)
        return Feedback(worst_verdict(verdicts), score, findings, evidence=evidence)

    return replace(critic, judge=judge).with_traits(has_failed=None, schema=None, votes=False)


def _named(finding: Finding, files: Mapping[str, str]) -> Finding:
    """With its place as `file:line:column`."""
    if not finding.span:
        return finding
    line, column = line_and_column(files[finding.part], finding.span[0])
    return replace(finding, where=f"{finding.part}:{line}:{column}")

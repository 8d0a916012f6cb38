"""A small model can mend code that crashes. Shown code that gives a wrong result, it copies it."""

from dataclasses import replace

from redraft.engine.drafter import drafter_for
from redraft.engine.run import ActiveRun


class Rethinker:
    def __init__(self, run: ActiveRun) -> None:
        self._run = run
        self._has_explained = False

    async def rethink(self) -> bool:
        """Add a new program in place of one that fails its tests. False if revising suits it."""
        run, drafter, findings = self._run, self._run.drafter, self._run.latest.findings
        is_models_own = run.plan.draft is None and not any(d.is_reviewers for d in run.drafts)
        is_wrong_result = run.plan.form == "code" and all(f.kind == "test" for f in findings)
        if not (is_wrong_result and is_models_own and drafter.prompts.rethink):
            return False
        if self._has_explained:  # that costs as much as two plain drafts, so it is tried once
            await run.draft()
            return True
        self._has_explained = True
        order = drafter.prompts.rethink.format(findings=drafter.findings(findings))
        told = drafter_for(replace(run.plan, lessons=(*run.plan.lessons, order)), drafter.model)
        reply = await run.write("rethink", told.request([], run.drafts))
        await run.add(drafter.read(reply, None), None, reply)
        return True

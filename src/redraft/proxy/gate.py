"""Plays one request's run, and decides which of its words and calls may go out."""

from dataclasses import replace

from redraft.core.candidates import Candidate
from redraft.core.parts import TEXT, Parts
from redraft.core.results import Run, StopReason
from redraft.engine.plan import Plan
from redraft.engine.run import ActiveRun
from redraft.proxy.policy import Policy


class Gate:
    """For a reply that is judged whole before any of it goes out."""

    def __init__(self, plan: Plan, policy: Policy) -> None:
        self.policy = policy
        self.plan = replace(plan, strategy=self.play, withholds=self.withholds, is_gated=True)
        self.active: ActiveRun | None = None
        self.released = ""
        """The words that the client has already."""
        self._has_checks = not all(critic.traits.is_default for critic in plan.critics)
        self.guards_words = policy.on_fail != "send" and self._has_checks
        self._strategy = plan.strategy
        self._checked: Candidate | None = None
        """The last text that was judged and is no draft."""
        self._cleared_words = ""

    async def play(self, run: ActiveRun) -> StopReason:
        self.active = run
        reason = await run.play(self._strategy)
        best, words = run.best, run.best.parts.texts[TEXT]
        # The loop has no critic of text read the words beside a call, nor a judge a cut reply.
        is_unread = best.is_cleared if best.calls_tools else best.defect and not best.failed_critics
        if not (self._has_checks and is_unread and words.strip()):
            return reason
        checked = await self._check(run, words, is_unfinished=True)
        if checked.is_cleared:
            self._cleared_words = words
        elif self.guards_words:
            run.keep(replace(checked, defect=best.defect))
        else:  # they go out, so they count towards its status
            parts = replace(best.parts, is_unfinished=True)
            run.amend(replace(best, parts=parts, remarks=(*best.remarks, *checked.feedback)))
        return reason

    async def _check(self, run: ActiveRun, text: str, *, is_unfinished: bool) -> Candidate:
        def keep(judged: Candidate) -> None:
            self._checked = judged

        await run.check(Parts({TEXT: text}, is_unfinished=is_unfinished), keep)
        assert self._checked
        return self._checked

    def withholds(self, draft: Candidate) -> bool:
        if draft.calls_tools:
            return not draft.is_cleared
        is_read_later = bool(self._cleared_words) and draft.text == self._cleared_words
        return self.policy.on_fail != "send" and not (draft.is_cleared or is_read_later)

    def words_of(self, run: Run) -> str:
        """All that the client gets, of a run that is not withheld."""
        is_unread = run.tool_calls and self.guards_words and run.text != self._cleared_words
        return "" if is_unread else run.text or ""

    def may_quote(self, run: Run) -> bool:
        """Whether findings and errors may go out. They can hold a draft's words."""
        if run.withheld or any(draft.tool_calls and draft.findings for draft in run.drafts):
            return False
        is_all_sent = len(run.drafts) == 1 and run.text == self.words_of(run)
        return not self.guards_words or (is_all_sent and not self.released)

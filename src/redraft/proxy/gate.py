"""Plays one request's run, and decides which of its words and calls may go out."""

from dataclasses import replace

from redraft.core.candidates import Candidate
from redraft.core.parts import TEXT
from redraft.core.results import Run, StopReason
from redraft.critics import tool_calls
from redraft.engine.plan import Plan
from redraft.engine.run import ActiveRun
from redraft.proxy.policy import Policy


def is_cleared(draft: Candidate) -> bool:
    """Whether each of the user's checks has passed it, and no call in it is malformed."""
    for critic, given in zip(draft.critics, draft.verdicts, strict=True):
        enough = ("pass", "abstain") if critic.name == tool_calls.NAME else ("pass",)
        if not (critic.traits.is_default or (given and given.verdict in enough)):
            return False
    return True


class Gate:
    """For a reply that is judged whole before any of it goes out."""

    def __init__(self, plan: Plan, policy: Policy) -> None:
        self.policy = policy
        self.plan = replace(plan, strategy=self.play, withholds=self.withholds)
        self.active: ActiveRun | None = None
        self.released = ""
        """The words that the client has already."""
        self.guards_words = policy.on_fail != "send" and not all(
            each.traits.is_default for each in plan.critics
        )
        self.has_judged = False
        """Whether a judge has seen words that are no draft. Its error may then quote them."""
        self._strategy = plan.strategy
        self._cleared_words = ""

    async def play(self, run: ActiveRun) -> StopReason:
        self.active = run
        reason = await run.play(self._strategy)
        best = run.best
        # The loop has no critic of text read the words beside a call, nor a judge a cut reply.
        is_unread = best.calls_tools or (best.defect and not best.failed_critics)
        if self.guards_words and is_unread and (words := best.parts.texts[TEXT]).strip():
            if best.calls_tools and not is_cleared(best):
                return reason
            checked = await run.check(words, is_unfinished=True)
            if is_cleared(checked):
                self._cleared_words = words
            else:
                run.keep(replace(checked, defect=best.defect))
        return reason

    def withholds(self, draft: Candidate) -> bool:
        if draft.calls_tools:
            return not is_cleared(draft)
        is_read_later = bool(self._cleared_words) and draft.text == self._cleared_words
        return self.policy.on_fail != "send" and not (is_cleared(draft) or is_read_later)

    def words_of(self, run: Run) -> str:
        """All that the client gets, of a run that is not withheld."""
        is_unread = run.tool_calls and self.guards_words and run.text != self._cleared_words
        return "" if is_unread else run.text or ""

    def may_quote(self, run: Run) -> bool:
        """Whether findings and errors may go out. They can hold a draft's words."""
        if run.withheld or any(each.tool_calls and each.findings for each in run.drafts):
            return False
        is_all_sent = len(run.drafts) == 1 and run.text == self.words_of(run)
        return not self.guards_words or (is_all_sent and not self.released)

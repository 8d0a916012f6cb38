"""A run's drafts: each is added, judged once, and announced to whoever follows the run."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from redraft.core import limits
from redraft.core.calls import ALL_REASONING
from redraft.core.candidates import Candidate
from redraft.core.critic import Critic
from redraft.core.events import Event, Listener
from redraft.core.feedback import Feedback, Finding, fail
from redraft.core.parts import Parts
from redraft.core.threads import SLOW_CHARACTERS, off_loop_if
from redraft.engine import lost_text
from redraft.engine.early_stop import STOPPED
from redraft.engine.journal import Journal
from redraft.engine.judging import Judges, is_oversized
from redraft.engine.plan import Plan
from redraft.revise.brief import Revision
from redraft.tasks.answers import answer_in

COMPLETE = "complete"
EDITS = "edits"


class DraftLog:
    def __init__(self, plan: Plan, journal: Journal, listener: Listener | None) -> None:
        self.drafts: list[Candidate] = []
        self.judges = Judges(plan, journal, self.emit)
        self._plan = plan
        self._journal = journal
        self._listener = listener

    def begin(self, activity: Literal["drafting", "revising"]) -> None:
        self._next_round()
        self.emit(Event(activity))

    def label(self, draft: Candidate) -> str:
        return f"draft {self._journal.first_round + draft.number + 1}"

    async def add(
        self, revision: Revision, parent: Candidate | None = None, *, opinions: bool = True
    ) -> Candidate:
        self._next_round()
        is_slow = len(revision.parts.text) + len(parent.text if parent else "") > SLOW_CHARACTERS
        draft, loss = await off_loop_if(
            is_slow or self._plan.answer.extract == "number",
            lambda: self._inspected(revision, parent),
        )
        self.drafts.append(draft)
        self.emit(Event("draft", text=draft.text))
        if loss and self._plan.judge.profile.is_capable and not revision.may_cut:
            draft = self.drafts[-1] = await self._with_cut_judged(draft, loss)
        for feedback in draft.feedback:
            self.emit(Event("feedback", feedback=feedback))
        if same := next((old for old in self.drafts[-2::-1] if _are_same(old, draft)), None):
            self.drafts[-1] = replace(draft, verdicts=same.verdicts, is_repeat=True)
            self.emit(Event("notice", text=f"The same as {self.label(same)}."))
        await self.judge(draft.number, opinions=opinions)
        self.emit(Event("checked", draft=self.drafts[-1].draft))
        return self.drafts[-1]

    async def add_reviewers_text(self, text: str) -> Candidate:
        """One that a person edited or reopened. No model's opinion is asked."""
        critics = tuple(critic for critic in self._plan.critics if critic.basis != "opinion")
        draft = self._unjudged(
            Revision((self._plan.draft or Parts.of("")).as_edited(text)), critics
        )
        return await self.submit(draft)

    async def submit(self, draft: Candidate) -> Candidate:
        """Put it before the reviewer as the latest draft, whatever the checks find."""
        if not (self.drafts and self.drafts[-1] is draft):
            self._next_round()
            self.drafts.append(draft := replace(draft, number=len(self.drafts)))
            self.emit(Event("draft", text=draft.text))
        self.drafts[-1] = replace(draft, submitted_by_reviewer=True)
        await self.judge(draft.number)
        self.emit(Event("checked", draft=self.drafts[-1].draft))
        return self.drafts[-1]

    async def judge(self, index: int, *, opinions: bool = True) -> None:
        def keep(judged: Candidate) -> None:
            self.drafts[index] = judged

        await self.judges.check(self.drafts[index], keep, opinions=opinions)

    async def judge_aside(self, revision: Revision, keep: Callable[[Candidate], None]) -> None:
        """By the critics that were asked for. It is not added: `keep` gets it at every step."""
        critics = tuple(c for c in self._critics_of(revision.parts) if not c.traits.is_default)
        keep(draft := self._unjudged(revision, critics))
        await self.judges.check(draft, keep)

    def emit(self, event: Event) -> None:
        if self._listener:
            self._listener(replace(event, round=self._journal.round))
        elif event.kind == "warning":
            logging.getLogger("redraft").warning(event.text)

    def _next_round(self) -> None:
        self._journal.round = self._journal.first_round + len(self.drafts)

    def _inspected(
        self, revision: Revision, parent: Candidate | None
    ) -> tuple[Candidate, lost_text.Loss | None]:
        plan = self._plan
        draft = replace(self._unjudged(revision, self._critics_of(revision.parts)), parent=parent)
        if draft.defect or draft.calls_tools:
            return draft, None
        loss = lost_text.loss_in(draft, plan, revision)
        # It has lost text until a judge says otherwise, since the budget may end before that.
        is_lost = loss and (loss.is_certain or plan.judge.profile.is_capable)
        return (replace(draft, defect=loss.verdict()), loss) if loss and is_lost else (draft, None)

    def _critics_of(self, parts: Parts) -> tuple[Critic, ...]:
        plan = self._plan
        if calls := parts.tool_calls:
            return tuple(critic for critic in plan.call_critics if critic.traits.concerns(calls))
        is_after_rejection = any(draft.calls_tools and draft.findings for draft in self.drafts)
        return (*plan.critics, *plan.after_calls) if is_after_rejection else plan.critics

    async def _with_cut_judged(self, draft: Candidate, loss: lost_text.Loss) -> Candidate:
        self.emit(Event("judging", text="opinion"))
        draft, ask = replace(draft, is_cut_by_opinion=True), self.judges.ask()
        verdict = await lost_text.verdict_of_judge(loss, draft, self._plan.messages, ask)
        if verdict.verdict == "fail":
            return replace(draft, defect=verdict)
        return replace(draft, defect=None, remarks=(*draft.remarks, verdict))

    def _unjudged(self, revision: Revision, critics: tuple[Critic, ...]) -> Candidate:
        parts = revision.parts
        extracted = parts.text if parts.tool_calls else answer_in(parts.text, self._plan.answer)
        defect = None if parts.tool_calls else self._defect(revision, extracted)
        refusals = [Finding(kind="bad-edit", message=refusal) for refusal in revision.refusals]
        return Candidate(
            parts,
            extracted,
            critics,
            (None,) * len(critics),
            defect and replace(defect, critic=COMPLETE),
            (Feedback("fail", 0, refusals, critic=EDITS),) if refusals else (),
            was_stopped=revision.finish_reason == STOPPED,
            number=len(self.drafts),
            model=revision.model,
            reply=revision.reply,
            rejections_before=sum(draft.is_rejected for draft in self.drafts),
        )

    def _defect(self, revision: Revision, extracted: str | None) -> Feedback | None:
        text, pattern = revision.parts.text, self._plan.answer.pattern
        if revision.finish_reason == "too-long" or is_oversized(text):
            return fail("too-long", f"The answer is past {limits.INPUT_BYTES}.")
        if revision.finish_reason == STOPPED:
            return fail("stopped", "It was stopped before its end, since it had broken a rule.")
        if revision.finish_reason == "length":
            cut_off = "The answer was cut off at the token limit. Write a shorter one."
            return fail("cut-off", cut_off if text.strip() else ALL_REASONING)
        if not (text.strip() or self._plan.may_be_empty):
            return fail("empty", "The answer is empty.")
        if extracted is None:
            wanted = f"match {pattern}" if pattern else "end with a number"
            return fail("no-answer", f"No final answer was found. The text must {wanted}.")
        return None


def _are_same(earlier: Candidate, draft: Candidate) -> bool:
    return (
        not draft.calls_tools
        and (earlier.parts, earlier.defect) == (draft.parts, draft.defect)
        and (earlier.remarks, earlier.critics) == (draft.remarks, draft.critics)
    )

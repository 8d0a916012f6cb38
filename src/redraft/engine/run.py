"""The verbs that strategies are written in."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from redraft.core.calls import Message, Reply, Request, fingerprint
from redraft.core.critic import Critic
from redraft.core.events import Event, Listener
from redraft.core.results import StopReason
from redraft.engine import prompts
from redraft.engine.candidates import Candidate
from redraft.engine.drafts import DraftLog
from redraft.engine.journal import Journal
from redraft.engine.patches import Part, patch_for, whole_sentences
from redraft.engine.plan import Plan
from redraft.models.adapter import Watch
from redraft.tasks.extraction import draft_in, final_number, without_echo

LONGEST_HISTORY = 4
_STALL_LENGTH = 3
# A shorter draft is rewritten first: that costs no more than a patch, and reads better.
_LONG_WORDS = 40
_FEWEST_WORDS_TO_PATCH = 10
_PATCH_HINTS: dict[Part, dict[str, Any]] = {
    "words": {"novel": True, "length": "list"},
    # These are set words, which the model must copy.
    "opening": {"varied": False},
    "ending": {"varied": False},
}


class ToolCalledError(Exception):
    """The model wants a tool before it answers. That is no draft, and it ends the run."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


class ActiveRun:
    def __init__(
        self, plan: Plan, journal: Journal, listener: Listener | None, *, stream: bool
    ) -> None:
        self._plan = plan
        self._journal = journal
        self._log = DraftLog(plan, journal, listener)
        self.drafts = self._log.drafts
        emit = self._log.emit
        self._watch = Watch(
            (lambda piece: emit(Event("text", text=piece))) if stream else None, emit
        )
        self._times_asked: Counter[str] = Counter()

    @property
    def latest(self) -> Candidate:
        return self.drafts[-1]

    @property
    def rounds_left(self) -> int:
        return self._plan.rounds + 1 - len(self.drafts)

    @property
    def stalled(self) -> bool:
        """Whether the last drafts drew the same findings and none beat the best before them."""
        earlier, recent = self.drafts[:-_STALL_LENGTH], self.drafts[-_STALL_LENGTH:]
        if not earlier or len({draft.findings for draft in recent}) > 1:
            return False
        return max(draft.rank for draft in recent) <= max(draft.rank for draft in earlier)

    @property
    def rewriting_has_failed(self) -> bool:
        """Whether the model, shown a draft and its faults, has kept the faults."""
        return any(draft.is_futile for draft in self.drafts)

    @property
    def is_revision_recorded(self) -> bool:
        """Whether the journal has this round as a revision of the latest draft.

        A run that another release began may have chosen so, and a person may be reviewing it.
        """
        if not self._journal.is_resumed:
            return False
        place, request = self._call("revise", prompts.revision_messages(self._plan, [self.latest]))
        if (entry := self._journal.recorded_draft(place, len(self.drafts))) is None:
            return False
        # After the first round, a revision may be of the given draft instead.
        is_of_latest = fingerprint(entry.request["messages"]) == fingerprint(request.messages)
        return is_of_latest or len(self.drafts) == 1

    @property
    def needs_agreement(self) -> bool:
        """Whether agreement between samples is the best evidence that this run can get.

        That is so for a short answer which nobody checks, or which a small model checks itself.
        """
        plan = self._plan
        if not plan.has_short_answer or plan.draft is not None or plan.rounds == 0:
            return False
        bases = {critic.basis for critic in plan.critics} - {"exact"}
        judges_itself = plan.judge is plan.drafter and plan.judge.is_embedded
        judges_itself &= not any(critic.model for critic in plan.critics)
        return not plan.drafter.manifest and (
            not plan.critics or (bases == {"opinion"} and judges_itself)
        )

    def reason_to_stop(self) -> StopReason | None:
        """The reasons that hold under every strategy."""
        if self.latest.status == "passed":
            return "passed"
        if self.latest.status == "waiting":
            return "waiting"
        if not self.latest.findings:
            return "no-finding"
        return "rounds" if self.rounds_left <= 0 else None

    async def draft(self, *, mended: bool = False, opinions: bool = True) -> None:
        """Begin, or begin again. A run that was given a draft always goes back to that."""
        given = self._plan.draft
        if given is not None and not self.drafts:
            await self._log.add(given)
        else:
            history = self.drafts[:1] if given is not None and self.drafts[0].findings else []
            await self._write(history, mended=mended, opinions=opinions)
        await self._heed_person()

    async def revise(self, history: int = 1, *, mended: bool = False) -> None:
        """Rewrite the latest draft from its findings, with this many drafts in view."""
        await self._write(self.drafts[-min(history, LONGEST_HISTORY) :], mended=mended)
        await self._heed_person()

    async def patch(self) -> bool:
        """Keep the latest draft, and have one span rewritten or only what it lacks added."""
        parent = self.latest
        if parent.defect or self._plan.form != "text" or self._plan.drafter.manifest:
            return False
        # Faults of form are mended afterwards, with no call.
        faults = [said for critic, said in parent.judged if not _mended(parent.text, [critic])]
        findings = [each for said in faults if said.verdict == "fail" for each in said.findings]
        patch = patch_for(parent.text, findings)
        # Each missing word is a small step of its own, so one miss is no reason to give up.
        if patch is None or (parent.failed_patches >= (2 if patch.part == "words" else 1)):
            return False
        least = _FEWEST_WORDS_TO_PATCH if parent.parent else _LONG_WORDS
        if patch.part != "words" and len(parent.text.split()) < least:
            return False
        self._log.begin("revising")
        messages = prompts.patch_messages(self._plan, parent, patch)
        hints = _PATCH_HINTS.get(patch.part, {"novel": True})
        reply = await self._ask("extend", messages, **hints)
        new, cut_off = draft_in(reply.text, "text", is_revision=True), reply.cut_off
        if cut_off and patch.part == "words" and (whole := whole_sentences(new)):
            new, cut_off = whole, False  # each sentence stands alone, so the finished ones count
        text = patch.applied(without_echo(new, patch.findings))
        await self._log.add(_mended(text, self._plan.critics) or text, parent, cut_off=cut_off)
        if self.latest.merits <= parent.merits:
            self.drafts[-1] = replace(self.latest, failed_patches=parent.failed_patches + 1)
        await self._heed_person()
        return True

    async def mend(self) -> bool:
        """Put the latest draft right with no model call, if its only faults are of form."""
        latest, failed = self.latest, self.latest.failed_critics
        if latest.defect or not all(_mended(latest.text, [critic]) for critic in failed):
            return False
        text = _mended(latest.text, failed)
        if text is None or any(text == draft.text for draft in self.drafts):
            return False
        await self._log.add(text, latest)
        await self._heed_person()
        return True

    async def work_out(self) -> None:
        """Check a computed answer against a working in words, and redraft from that if they differ.

        Two samples of a program tend to share their mistake. Words and a program less often do.
        """
        plan = self._plan
        if not (plan.is_computed and plan.question):
            return
        self._log.emit(Event("judging", text="opinion"))
        request = replace(plan.sampling, messages=prompts.working_messages(plan))
        working = await self._journal.call(
            "working", plan.drafter, request, Watch(None, self._log.emit)
        )
        if working.cut_off or (answer := final_number(working.text)) is None:
            return
        if not (self.latest.is_sound and self.latest.ballot == answer):
            self._log.begin("drafting")
            reply = await self._ask(
                "draft", prompts.worked_messages(plan, working.text), varied=False
            )
            text = draft_in(reply.text, plan.form, is_revision=False)
            await self._log.add(text, cut_off=reply.cut_off, opinions=False)
            self.drafts[-1] = replace(self.latest, is_worked_out=True)
        self.drafts[-1] = replace(self.latest, is_confirmed=self.latest.ballot == answer)

    async def consult(self, index: int) -> None:
        """Buy the opinions that were held back when this draft was written."""
        await self._log.judge(index)

    async def _heed_person(self) -> None:
        """A person's feedback always leads to a revision, whatever the strategy and the rounds."""
        while not self.latest.is_repeat:
            said = [given for critic, given in self.latest.judged if critic.basis == "person"]
            if not said or said[0].verdict != "fail":
                return
            if said[0].answer is None:
                await self._write([self.latest])
            else:
                await self._log.add(said[0].answer)  # their own edit

    async def _write(
        self, history: Sequence[Candidate], *, mended: bool = False, opinions: bool = True
    ) -> None:
        self._log.begin("revising" if history else "drafting")
        case = prompts.case(self._plan, history, self.drafts)
        if history:
            reply = await self._ask(
                "revise", prompts.revision_messages(self._plan, history), case=case
            )
        else:
            reply = await self._ask("draft", prompts.first_messages(self._plan), case=case)
        parent = history[-1] if history else None
        text = draft_in(reply.text, self._plan.form, is_revision=bool(history))
        text = without_echo(text, parent.findings if parent else ())
        text = (mended and _mended(text, self._plan.critics)) or text
        await self._log.add(text, parent, cut_off=reply.cut_off, opinions=opinions)

    def _call(self, verb: str, messages: tuple[Message, ...], **hints: Any) -> tuple[str, Request]:
        """The place and the request of the next call with these messages."""
        sample, seed = self._times_asked[fingerprint(messages)], self._plan.sampling.seed
        hints.setdefault("varied", bool(self._times_asked))
        seed = None if seed is None else seed + sample
        return f"{verb}/{sample}", replace(
            self._plan.sampling, messages=messages, seed=seed, **hints
        )

    async def _ask(self, verb: str, messages: tuple[Message, ...], **hints: Any) -> Reply:
        place, request = self._call(verb, messages, **hints)
        self._times_asked[fingerprint(messages)] += 1
        reply = await self._journal.draft_call(place, self._plan.drafter, request, self._watch)
        if reply.tool_calls:
            raise ToolCalledError(reply)
        return reply


def _mended(text: str, critics: Sequence[Critic]) -> str | None:
    """The text with each fault of form that these critics can mend; None if there is none."""
    changed = text
    for critic in critics:
        changed = (critic.mend and critic.mend(changed)) or changed
    return None if changed == text else changed

"""The verbs that strategies are written in."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import get_args

from redraft.core.calls import Reply, Request, StreamListener, fingerprint
from redraft.core.candidates import Candidate, best
from redraft.core.errors import RedraftError, StrategyError
from redraft.core.events import Event
from redraft.core.parts import TEXT, Parts
from redraft.core.results import Challenge, Improvement, StopReason
from redraft.core.signatures import name_of
from redraft.engine import fixes
from redraft.engine.drafts import DraftLog
from redraft.engine.early_stop import STOPPED, failure_test
from redraft.engine.journal import Journal
from redraft.engine.plan import Plan
from redraft.models.client import Client
from redraft.revise.brief import Revision
from redraft.revise.delimiters import Delimiters
from redraft.revise.reviser import Reviser

Strategy = Callable[["ActiveRun"], Awaitable[StopReason]]

LONGEST_HISTORY = 4
_STALL_LENGTH = 3
_FINAL = ("waiting", "reviewed", "objection")


class _CannotGoOnError(Exception):
    """The run has reached an end that no strategy can get past."""

    def __init__(self, reason: StopReason) -> None:
        self.reason = reason


class ActiveRun:
    """A run in progress. Each verb that adds a draft has it judged before it returns."""

    def __init__(
        self,
        plan: Plan,
        journal: Journal,
        log: DraftLog,
        *,
        stream: bool,
        stops_early: bool = False,
    ) -> None:
        self.plan = plan
        self.model = plan.drafter
        self.reviser = plan.reviser_for(self.model)
        self.choose: Callable[[Sequence[Candidate]], int] = best
        """Picks the index of the answer among drafts. A strategy may replace it."""
        self.tries_again = False
        """Set by a strategy that follows each failed draft with another, while rounds are left."""
        self.origin: Candidate | None = None
        """The draft that was given or handed over, which `draft` revises and never abandons."""
        self.objection: str | None = None
        self.improvement: Improvement | None = None
        self.max_tokens_saved = 0
        self.judges = log.judges
        self.emit = log.emit
        self._stops_early = stops_early
        self.journal = journal
        self._log = log
        self._on_text = (lambda piece: log.emit(Event("text", text=piece))) if stream else None
        self._times_asked: Counter[str] = Counter()
        self._handed_over_at = 0
        self._most_drafts = plan.rounds + 1

    @property
    def drafts(self) -> list[Candidate]:
        """All so far. After `hand_over`, the one that was handed over and those since."""
        recent = self._log.drafts[self._handed_over_at :]
        return [self.origin, *recent] if self.origin and self._handed_over_at else recent

    @property
    def latest(self) -> Candidate:
        return self.drafts[-1]

    @property
    def best(self) -> Candidate:
        return self._log.drafts[self.choose(self._log.drafts)]

    @property
    def rounds_left(self) -> int:
        return self._most_drafts - len(self._log.drafts)

    @property
    def stalled(self) -> bool:
        """Whether the last drafts drew the same findings and none beat the best before them."""
        earlier, recent = self.drafts[:-_STALL_LENGTH], self.drafts[-_STALL_LENGTH:]
        if not earlier or len({draft.findings for draft in recent}) > 1:
            return False
        return max(draft.rank for draft in recent) <= max(draft.rank for draft in earlier)

    def reason_to_stop(self) -> StopReason | None:
        """The reasons that hold under every strategy."""
        if not self.drafts:
            return None
        if self.latest.status == "passed":
            return "passed"
        if self.latest.status == "waiting":
            return "waiting"
        if not self.latest.findings:
            return "no-finding"
        return "rounds" if self.rounds_left <= 0 else None

    async def draft(self, *, opinions: bool = True, tidy: bool = False) -> None:
        """Begin, or begin again. A run that was given a draft always goes back to that.

        Without `opinions`, only exact and trained critics judge it. With `tidy`, the rules' own
        fixes are applied before they do.
        """
        if self.plan.draft is not None and not self.drafts:
            candidate = await self._add(Revision(self.plan.draft))
            self.origin = candidate if candidate.findings else None
        else:
            self._require_round()
            await self._write([self.origin] if self.origin else [], opinions=opinions, tidy=tidy)

    async def revise(
        self, history: int = 1, *, draft: Candidate | None = None, tidy: bool = False
    ) -> None:
        """Revise `draft`, or the latest with this many drafts in view, from its findings."""
        self._require_round()
        if not (draft or self.latest).findings:
            raise _CannotGoOnError(self.reason_to_stop() or "no-finding")
        shown = [draft] if draft else self.drafts[-min(history, LONGEST_HISTORY) :]
        await self._write(shown, tidy=tidy)

    async def challenge(self, draft: Candidate, aim: str, *, may_cut: bool) -> Candidate:
        """Have a sound draft bettered. No opinion of the result is asked yet."""
        self._require_round()
        reviser = replace(self.plan, aim=aim).reviser_for(self.model)
        revision = await self._revision(reviser, [draft])
        added = await self._log.add(replace(revision, may_cut=may_cut), draft, opinions=False)
        return self.amend(replace(added, objection=revision.objection))

    def settle(self, draft: Candidate, outcome: Challenge) -> Candidate:
        """Record how a draft did under `improve`."""
        settled = self.amend(replace(draft, challenge=outcome))
        verb = "won" if outcome.won else "lost"
        message = f"{self._log.label(draft).capitalize()} {verb}. {outcome.reason}"
        self.emit(
            Event("compared", text=message if draft.parent else outcome.reason, draft=settled.draft)
        )
        return settled

    async def apply_fixes(self) -> bool:
        """Add a copy of the latest draft with the critics' own fixes, if those mend every fault."""
        latest = self.latest
        if self.plan.form != "text" or not all(map(fixes.is_free, latest.findings)):
            return False
        parts = await fixes.tidied(fixes.with_fixes(latest.parts, latest.findings), self.judges)
        if any(parts == draft.parts for draft in self.drafts):
            return False
        self._require_round()
        await self._add(Revision(parts, latest.model, reply=latest.reply), latest)
        return True

    async def write(
        self,
        purpose: str,
        request: Request,
        *,
        varied: bool | None = None,
        listener: StreamListener | None = None,
    ) -> Reply:
        """Ask the drafter for the next draft, or a part of it, in the strategy's own words."""
        self._require_round()
        self._log.begin("drafting" if purpose == "draft" else "revising")
        return await self._call(purpose, request, listener or StreamListener(self._on_text), varied)

    async def add(
        self,
        text: str,
        parent: Candidate | None = None,
        reply: Reply | None = None,
        *,
        opinions: bool = True,
    ) -> Candidate:
        """Add a draft that the strategy made: from `parent`, from a `reply`, or from both."""
        self._require_round()
        [name, *others] = self.plan.draft.texts if self.plan.draft else [TEXT]
        if others:
            raise StrategyError("A strategy cannot add one text in place of several files.")
        revision = Revision(Parts({name: text}), parent.model if parent else None)
        if reply:
            parts = Parts({name: text}, reply.tool_calls, reply.reasoning)
            revision = Revision(parts, reply.model, reply.finish_reason, reply=reply)
        return await self._add(revision, parent, opinions=opinions)

    async def check(self, parts: Parts, keep: Callable[[Candidate], None]) -> None:
        """Judge a text that is no draft. `keep` gets it at once, and after each verdict."""
        await self._log.judge_aside(Revision(parts, self.model.name), keep)

    def amend(self, draft: Candidate) -> Candidate:
        self._log.drafts[draft.number] = draft
        return draft

    def keep(self, checked: Candidate) -> None:
        """Make a draft of a text that was checked. It uses up no round."""
        self._log.drafts.append(replace(checked, number=len(self._log.drafts)))
        self._most_drafts += 1

    async def ask(self, purpose: str, request: Request) -> Reply:
        """Ask the drafter something whose reply is no draft."""
        self.emit(Event("judging", text="opinion"))
        request = replace(request, listener=StreamListener(None, self.emit))
        return await self.journal.call(purpose, self.model, request)

    async def judge(self, draft: Candidate) -> None:
        """Ask for the opinions that were held back when this draft was added."""
        await self._log.judge(draft.number)

    def hand_over(self, model: Client, rounds: int) -> None:
        """Let another model go on from the best draft, for this many more."""
        self.origin, self._handed_over_at = self.best, len(self._log.drafts)
        self._most_drafts = self._handed_over_at + rounds
        self.model, self.reviser, self.objection = model, self.plan.reviser_for(model), None
        notice = f"{model.name} goes on from {self._log.label(self.origin)}."
        self.emit(Event("notice", text=notice))

    async def play(self, strategy: Strategy) -> StopReason:
        """Run a strategy to its end. A fault in it is a StrategyError that names it."""
        try:
            reason = await strategy(self)
            chosen = self.best if self.drafts else None  # `choose` may be the strategy's own
        except _CannotGoOnError as stop:
            return stop.reason
        except RedraftError:
            raise
        except Exception as error:
            self.choose = best
            problem = f"crashed: {type(error).__name__}: {error}"
            raise StrategyError(f'The strategy "{name_of(strategy)}" {problem}') from error
        if reason not in get_args(StopReason) or not chosen:
            problem = f"returned {reason!r:.60}, which is no stop reason"
            problem = problem if self.drafts else "wrote no draft"
            raise StrategyError(f'The strategy "{name_of(strategy)}" {problem}.')
        if reason in ("passed", "waiting") and reason not in (chosen.status, self.latest.status):
            return self.reason_to_stop() or "stall"  # only the critics can say that
        return "waiting" if self.latest.status == "waiting" else reason

    async def _play_to_the_end(self, strategy: Strategy, reviewers_text: str | None) -> StopReason:
        """A run that a person has given feedback ends only with their say."""
        if reviewers_text is None:
            reason = await self.play(strategy)
        else:
            reason = await self._after(await self._log.add_reviewers_text(reviewers_text), strategy)
        while (last := self.best).rejections_before and last.status == "failed":
            if last.review or last.defect or last.calls_tools or reason in _FINAL:
                break
            reason = await self._after(await self._log.submit(last), strategy)
        if last.calls_tools and not last.findings and not self.plan.is_gated:
            await self._judge_words_beside(last)
        return reason

    async def _judge_words_beside(self, call: Candidate) -> None:
        """No critic of text has read them. They come back with the call only once all have."""
        wordless = replace(call, parts=call.parts.with_texts({TEXT: ""}))

        def keep(checked: Candidate) -> None:
            self.amend(call if checked.is_cleared else wordless)

        if (words := call.parts.texts[TEXT]).strip():
            await self.check(Parts({TEXT: words}, is_unfinished=True), keep)

    async def _after(self, users_draft: Candidate, strategy: Strategy) -> StopReason:
        """Only a reviewer's feedback on a text that is put before them brings the strategy in."""
        if not users_draft.is_rejected:
            self.choose = lambda drafts: min(users_draft.number, len(drafts) - 1)
            return users_draft.status if users_draft.status in ("passed", "waiting") else "reviewed"
        self.hand_over(self.plan.drafter, self.plan.rounds + 1)
        self.origin = users_draft
        return await self.play(strategy)

    def _require_round(self) -> None:
        if self.drafts and self.latest.status == "waiting":
            raise _CannotGoOnError("waiting")
        if self.rounds_left <= 0:
            raise _CannotGoOnError(self.reason_to_stop() or "rounds")

    async def _write(
        self, history: Sequence[Candidate], *, opinions: bool = True, tidy: bool = False
    ) -> None:
        parent = history[-1].last_whole or history[-1] if history else None
        shown = self._as_shown(history) if history else []
        revision = await self._revision(self.reviser, shown)
        if revision.objection:
            self.objection = revision.objection
            raise _CannotGoOnError("objection")
        if tidy:
            revision = replace(revision, parts=await fixes.tidied(revision.parts, self.judges))
        await self._add(revision, parent, opinions=opinions)

    async def _revision(self, reviser: Reviser, history: Sequence[Candidate]) -> Revision:
        self._log.begin("revising" if history else "drafting")
        purpose = "revise" if history else "draft"
        replies: list[Reply] = []

        async def call(
            request: Request, *, piece: int | None = None, delimiters: Delimiters | None = None
        ) -> Reply:
            if piece is None:
                reply = await self._call(purpose, request, self._listener_for(delimiters), None)
            else:
                is_asked_again = fingerprint(request.messages) in self._times_asked
                reply = await self._call(f"edit-{piece}", request, StreamListener(), is_asked_again)
            replies.append(reply)
            return reviser.with_earlier_turns(reply, request)

        revision = await reviser.write(history, self.drafts, call)
        if replies:
            return replace(revision, reply=replies[0])
        if history:
            return replace(revision, model=history[-1].model, reply=history[-1].reply)
        return revision

    def _as_shown(self, history: Sequence[Candidate]) -> list[Candidate]:
        """It ends with the last draft that is whole, beside what was wrong with its revision."""
        last, whole = history[-1], history[-1].last_whole or history[-1]
        earlier = (
            draft for draft in history if draft.number < whole.number and not draft.calls_tools
        )
        remarks = (
            (*whole.remarks, last.defect) if last is not whole and last.defect else whole.remarks
        )
        return [*earlier, replace(whole, remarks=remarks, has_resisted=self.latest.is_futile)]

    async def _add(
        self, revision: Revision, parent: Candidate | None = None, *, opinions: bool = True
    ) -> Candidate:
        """Under every strategy, a faulty call is repaired and a person's feedback is heeded."""
        if parent and parent.review and parent.is_rejected:  # every later request states it too
            self.plan = self.plan.with_reviewers_feedback(map(str, parent.review.findings))
            self.reviser = self.plan.reviser_for(self.model)
        added = await self._log.add(revision, parent, opinions=opinions)
        if added.calls_tools:
            if not added.findings or self.rounds_left <= 0:
                raise _CannotGoOnError("tool-call")
            await self._write([added], opinions=opinions)
        elif added.is_rejected and not added.is_repeat:
            # Their feedback uses up no round, and its revision can be repaired like a first draft.
            self._most_drafts = len(self._log.drafts) + self.plan.rounds + 1
            await self._write([added])
        return added

    def _listener_for(self, delimiters: Delimiters | None) -> StreamListener:
        if not (on_text := self._on_text):
            return StreamListener()
        # Never twice in a row, so that a run does not end with nothing but halves.
        may_stop = self.rounds_left > 1 and not (self.drafts and self.latest.was_stopped)
        is_watched = may_stop and self._stops_early and self.tries_again
        return StreamListener(
            delimiters.hidden_from(on_text) if delimiters else on_text,
            has_failed=failure_test(self.plan, delimiters) if is_watched else None,
        )

    async def _call(
        self, purpose: str, request: Request, listener: StreamListener, varied: bool | None
    ) -> Reply:
        def on_event(event: Event) -> None:
            listener.on_event(event)
            self.emit(event)

        asked = fingerprint(request.messages)
        sample = self._times_asked[asked]
        request = replace(
            request,
            seed=None if request.seed is None else request.seed + sample,
            varied=bool(self._times_asked) if varied is None else varied,
            listener=replace(listener, on_event=on_event),
        )
        self._times_asked[asked] += 1
        reply = await self.journal.call(f"{purpose}/{sample}", self.model, request)
        if reply.finish_reason == STOPPED:
            saved = max(self.model.profile.output_cap(request) - reply.usage.output_tokens, 0)
            self.max_tokens_saved += saved
            notice = f"Stopped early, as it had broken a rule. That saved up to {saved:,} tokens."
            self.emit(Event("notice", text=notice))
        return reply

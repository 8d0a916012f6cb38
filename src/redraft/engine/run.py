"""The verbs that strategies are written in."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from typing import get_args

from redraft.core.calls import Reply, Request, StreamListener, fingerprint
from redraft.core.errors import RedraftError, StrategyError
from redraft.core.events import Event
from redraft.core.feedback import fail
from redraft.core.results import StopReason
from redraft.core.settings import name_of
from redraft.core.threads import SLOW_CHARACTERS, off_loop_if
from redraft.engine.candidates import BAD_EDIT, STOPPED, Candidate, best
from redraft.engine.drafter import drafter_for
from redraft.engine.drafts import DraftLog
from redraft.engine.early_stop import failure_test
from redraft.engine.journal import Journal
from redraft.engine.plan import Plan
from redraft.formats.replacements import EditError
from redraft.models.client import Client

Strategy = Callable[["ActiveRun"], Awaitable[StopReason]]
Tidy = Callable[[str], str]

LONGEST_HISTORY = 4
_STALL_LENGTH = 3


class _ToolCalledError(Exception):
    """The model wants a tool before it answers. That ends the strategy."""


class _CannotGoOnError(Exception):
    """A strategy asked for a draft that the run may not write."""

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
        self.drafter = drafter_for(plan, plan.drafter)
        self.choose: Callable[[Sequence[Candidate]], int] = best
        """Picks the index of the answer among drafts. A strategy may replace it."""
        self.tries_again = False
        """Set by a strategy that follows each failed draft with another, while rounds are left."""
        self.max_tokens_saved = 0
        self._stops_early = stops_early
        self._journal = journal
        self._log = log
        on_text = (lambda piece: log.emit(Event("text", text=piece))) if stream else None
        self._listener = StreamListener(on_text, log.emit)
        self._times_asked: Counter[str] = Counter()
        self._origin: Candidate | None = None  # what `draft` revises, in place of starting afresh
        self._handed_over_at = 0
        self._most_drafts = plan.rounds + 1

    @property
    def drafts(self) -> list[Candidate]:
        """All in words so far. After `hand_over`, the one that was handed over and those since."""
        own = self._log.drafts[self._handed_over_at :]
        drafts = [self._origin, *own] if self._origin and self._handed_over_at else own
        return [draft for draft in drafts if not draft.calling]

    @property
    def latest(self) -> Candidate:
        return self.drafts[-1]

    @property
    def best(self) -> Candidate:
        return self.best_of(self._log.drafts)

    def best_of(self, drafts: Sequence[Candidate]) -> Candidate:
        """The one that the strategy chooses; if all of them call tools, the last."""
        texts = [draft for draft in drafts if not draft.calling]
        return texts[self.choose(texts)] if texts else drafts[-1]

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

    async def draft(self, *, opinions: bool = True, tidy: Tidy = str) -> None:
        """Begin, or begin again. A run that was given a draft always goes back to that.

        Without `opinions`, only exact and trained critics judge it. `tidy` edits it before they do.
        """
        if self.plan.draft is not None and not self.drafts:
            given = await self.add(self.plan.draft)
            self._origin = given if given.findings else None
        else:
            self._require_round()
            await self._write([self._origin] if self._origin else [], opinions=opinions, tidy=tidy)
            await self._heed_person()

    async def revise(self, history: int = 1, *, tidy: Tidy = str) -> None:
        """Rewrite the latest draft from its findings, with this many drafts in view."""
        self._require_round()
        if not self.latest.findings:
            raise _CannotGoOnError(self.reason_to_stop() or "no-finding")
        await self._write(self.drafts[-min(history, LONGEST_HISTORY) :], tidy=tidy)
        await self._heed_person()

    async def write(self, purpose: str, request: Request, *, varied: bool | None = None) -> Reply:
        """Ask the drafter for the next draft, or a part of it, in the strategy's own words."""
        self._require_round()
        return await self._call(purpose, request, varied)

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
        added = await self._log.add(text, parent, reply, opinions=opinions)
        await self._heed_person()
        return added

    async def ask(self, purpose: str, request: Request) -> Reply:
        """Ask the drafter something whose reply is no draft."""
        self._log.emit(Event("judging", text="opinion"))
        request = replace(request, listener=StreamListener(None, self._log.emit))
        return await self._journal.call(purpose, self.drafter.model, request)

    async def judge(self, draft: Candidate) -> None:
        """Ask for the opinions that were held back when this draft was added."""
        await self._log.judge(draft.number)

    def hand_over(self, model: Client, rounds: int) -> None:
        """Let another model go on from the best draft, for this many more."""
        self._origin, self._handed_over_at = self.best, len(self._log.drafts)
        self._most_drafts = self._handed_over_at + rounds
        self.drafter = drafter_for(self.plan, model)
        notice = f"{model.name} goes on from {self._log.label(self._origin)}."
        self._log.emit(Event("notice", text=notice))

    async def _restart(self, text: str, strategy: Strategy) -> StopReason:
        """Begin from a reviewer's text. Only their feedback on it brings the strategy in."""
        given = await self._log.add_reviewers(text)
        if not given.review or given.review.verdict != "fail":
            return given.status if given.status in ("passed", "waiting") else "reviewed"
        self._bind_to([*self._journal.earlier_feedback, *map(str, given.review.findings)])
        self.hand_over(self.plan.drafter, max(self.plan.rounds, 1))
        return await self.play(strategy)

    async def play(self, strategy: Strategy) -> StopReason:
        """Run a strategy to its end. A fault in it is a StrategyError that names it."""
        try:
            reason = await strategy(self)
        except _ToolCalledError:
            return "tool-call"
        except _CannotGoOnError as stop:
            return stop.reason
        except RedraftError:
            raise
        except Exception as error:
            problem = f"crashed: {type(error).__name__}: {error}"
            raise StrategyError(f'The strategy "{name_of(strategy)}" {problem}') from error
        if reason == "tool-call" and self._log.drafts:
            return reason
        if reason not in get_args(StopReason) or not self.drafts:
            problem = f"returned {reason!r:.60}, which is no stop reason"
            problem = problem if self.drafts else "wrote no draft"
            raise StrategyError(f'The strategy "{name_of(strategy)}" {problem}.')
        if reason in ("passed", "waiting") and reason not in (self.best.status, self.latest.status):
            return self.reason_to_stop() or "stall"  # only the critics can say that
        return "waiting" if self.latest.status == "waiting" else reason

    def _require_round(self) -> None:
        if self.drafts and self.latest.status == "waiting":
            raise _CannotGoOnError("waiting")
        if self.rounds_left <= 0:
            raise _CannotGoOnError(self.reason_to_stop() or "rounds")

    async def _heed_person(self) -> None:
        """A person's feedback always leads to a revision, whatever the strategy and the rounds."""
        while not self.latest.is_repeat:
            said = self.latest.review
            if not said or said.verdict != "fail":
                return
            if said.answer is None:
                await self._write([self.latest])
                self._bind_to(map(str, said.findings))
            else:
                await self._log.add(said.answer)  # an edit, as store format 1 kept it

    def _bind_to(self, feedback: Iterable[str]) -> None:
        """Have every later request state this too."""
        asked = (f"A reviewer asked: {each}" for each in feedback)
        requirements = tuple(dict.fromkeys([*self.plan.requirements, *asked]))
        self.plan = replace(self.plan, requirements=requirements)
        self.drafter = drafter_for(self.plan, self.drafter.model)

    async def _write(
        self, history: Sequence[Candidate], *, opinions: bool = True, tidy: Tidy = str
    ) -> None:
        parent = history[-1] if history and not history[-1].calling else None
        whole = parent and parent.last_whole
        is_partial = parent and (parent.has_lost_text or parent.was_stopped)
        if whole and is_partial and all(each is not whole for each in history):
            history = [whole, *history[1 - LONGEST_HISTORY :]]  # or it could not be restored
        request = self.drafter.request(history, self.drafts)
        # Never twice in a row, so that a run does not end with nothing but halves.
        may_stop = self.rounds_left > 1 and not (self.drafts and self.latest.was_stopped)
        if may_stop and self._stops_early and self.tries_again:
            has_failed = failure_test(self.plan, parent.text if parent else None)
            request = replace(request, listener=replace(self._listener, has_failed=has_failed))
        reply = await self._call("revise" if history else "draft", request)
        if reply.finish_reason == STOPPED:
            saved = max(
                self.drafter.model.profile.output_cap(request) - reply.usage.output_tokens, 0
            )
            self.max_tokens_saved += saved
            notice = f"Stopped early, as it had broken a rule. That saved up to {saved:,} tokens."
            self._log.emit(Event("notice", text=notice))
        defect = None
        try:
            text = await off_loop_if(
                len(reply.text) > SLOW_CHARACTERS, lambda: tidy(self.drafter.read(reply, parent))
            )
        except EditError as error:
            text, defect = parent.text if parent else "", fail(BAD_EDIT, str(error))
        await self._log.add(text, parent, reply, opinions=opinions, defect=defect)

    async def _call(self, purpose: str, request: Request, varied: bool | None = None) -> Reply:
        """A reply in words. Tool calls are judged and repaired here, under every strategy."""
        reply = await self._call_once(purpose, request, varied)
        while reply.tool_calls:
            if not all(draft.calling for draft in self._log.drafts):  # an answer is at hand
                raise _ToolCalledError
            called = await self._log.add_calls(reply)
            if not called.findings or self.rounds_left <= 0:
                raise _ToolCalledError
            reply = await self._call_once("revise", self.drafter.request([called], ()), None)
        return reply

    async def _call_once(self, purpose: str, request: Request, varied: bool | None) -> Reply:
        self._log.begin("drafting" if purpose == "draft" else "revising")
        asked = fingerprint(request.messages)
        sample = self._times_asked[asked]
        request = replace(
            request,
            seed=None if request.seed is None else request.seed + sample,
            varied=bool(self._times_asked) if varied is None else varied,
            listener=replace(self._listener, has_failed=request.listener.has_failed),
        )
        self._times_asked[asked] += 1
        if (stored := self._log.stored_draft) and not stored.tool_calls:
            return Reply(stored.text)
        return await self._journal.draft_call(f"{purpose}/{sample}", self.drafter.model, request)

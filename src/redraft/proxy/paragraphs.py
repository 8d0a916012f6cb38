"""`--release paragraph`: each goes out once it has passed, with all before it in view."""

import functools
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from redraft.core.calls import Reply, text_of
from redraft.core.candidates import Candidate
from redraft.core.errors import BudgetSpentError, InputError, ModelError
from redraft.core.parts import TEXT
from redraft.core.results import Run, StopReason
from redraft.engine.plan import Plan
from redraft.engine.run import ActiveRun
from redraft.formats.markdown import code_blocks
from redraft.formats.replies import without_reasoning
from redraft.proxy.feed import Feed
from redraft.proxy.gate import Gate
from redraft.proxy.policy import Policy
from redraft.revise.delimiters import Delimiters
from redraft.revise.reviser import stated

_BREAK = re.compile(r"(?<=\S)[^\S\n]*+\n(?:[^\S\n]*+\n)++")
_REWRITE = (
    "A check of that text found:\n{findings}\n\nAll before its last paragraph has been sent, and "
    "cannot change. Write only that paragraph again{where}, and do not go on with the reply."
)
_WHERE = ", {}. Keep what is right in it; if nothing is, leave the tags empty"


def needs_whole_reply(plan: Plan) -> list[str]:
    """The names of the checks that the start of a good reply could fail."""
    named = (critic for critic in plan.critics if not critic.traits.is_default)
    names = [critic.name for critic in named if not critic.traits.judges_unfinished]
    return names if plan.form == "text" or names else [f"its answer is read as {plan.form}"]


def require_paragraphs_fit(plan: Plan) -> None:
    if names := needs_whole_reply(plan):
        raise InputError(
            f"--release paragraph cannot be used with a check of the whole reply: "
            f"{'; '.join(names)}. Leave that out, or use --release whole."
        )
    if plan.escalation or plan.settings.strategy not in ("auto", "refine"):
        raise InputError(
            "--release paragraph has the model rewrite one paragraph at a time. Leave out "
            "--strategy and --escalate-to."
        )


class ParagraphGate(Gate):
    def __init__(self, plan: Plan, policy: Policy, send: Callable[[str], Awaitable[None]]) -> None:
        if plan.has_tools and plan.call_critics[1:]:
            # Words go out before their call is judged, so they may not say that it was made.
            plan = replace(plan, critics=(*plan.critics, *plan.after_calls), after_calls=())
        super().__init__(plan, policy)
        self._send = send
        self._waiting: list[str] = []
        self._taken = ""
        """As much of the model's text as has been split into paragraphs."""
        self._echoed: set[str] = set()
        """Later paragraphs that a rewrite has given already."""

    def words_of(self, run: Run) -> str:
        return self.released

    async def play(self, run: ActiveRun) -> StopReason:
        self.active, run.choose = run, lambda drafts: len(drafts) - 1
        request = run.reviser.request(run.reviser.first_messages())
        feed = Feed(lambda listener: run.write("draft", request, listener=listener))
        try:
            async with feed:
                calling = await self._release_all(run, feed)
            if calling:
                self._checked = None
                reason = await run.play(functools.partial(_settle_calls, calling))
                await self._release_last_words(run)
                return reason
        finally:
            if self._checked:
                run.keep(replace(self._checked, reply=feed.reply))
        return run.reason_to_stop() or "rounds"

    async def _release_all(self, run: ActiveRun, feed: Feed) -> Reply | None:
        """Gives the reply that calls tools, if there is one, with only its unsent words."""
        waiting, has_given_up = self._waiting, False
        singly = 1  # the first goes alone, for a quick start; later ones share a call if they wait
        while waiting or not feed.reply:
            await self._take_from(feed, wait=not waiting)
            calling = feed.reply if feed.reply and feed.reply.tool_calls else None
            ready = waiting[:-1] if calling else waiting
            if calling and not ready:
                return replace(calling, text=waiting[0])
            if not (ready := ready[:1] if singly else ready[:]):
                continue
            piece = "".join(
                paragraph for paragraph in ready if paragraph.strip() not in self._echoed
            )
            is_last = bool(feed.reply and len(ready) == len(waiting))
            if is_last or not has_given_up:
                is_unfinished = not is_last or bool(feed.reply and feed.reply.cut_off)
                draft = await self._check(run, self.released + piece, is_unfinished=is_unfinished)
                if not (draft.is_cleared or has_given_up):
                    if ready[1:]:
                        singly = len(ready)
                        continue
                    draft, calling = await self._rewritten(run, draft)
                    if calling or self.withholds(draft):
                        return calling or await self._calls_to_come(run, feed, draft)
                self._checked, has_given_up = draft, not draft.is_cleared
                piece = draft.text.removeprefix(self.released)
            await self._release(piece)
            del waiting[: len(ready)]
            singly = max(singly - 1, 0)
        return None

    async def _take_from(self, feed: Feed, *, wait: bool) -> None:
        if not feed.reply:
            await feed.update(wait=wait)
            prompt = map(text_of, self.plan.messages)
            text = feed.reply.text if feed.reply else without_reasoning(feed.text, prompt)
            text = text.lstrip("\n")
            *whole, rest = _paragraphs(text.removeprefix(self._taken))
            if (whole or feed.reply) and not text.startswith(self._taken):
                # A closing tag has shown that what came before was reasoning.
                self._waiting.clear()
                self._taken = ""
            self._waiting += [*whole, rest] if feed.reply else whole
            self._taken += "".join(whole)
            feed.is_used = bool(self._taken)

    async def _calls_to_come(self, run: ActiveRun, feed: Feed, withheld: Candidate) -> Reply | None:
        """Words that may not go out do not cost the client a valid call."""
        self._checked = withheld
        while run.plan.has_tools and not feed.reply:
            await feed.update()
        if not (feed.reply and feed.reply.tool_calls):
            return None
        run.keep(withheld)
        return replace(feed.reply, text="")

    async def _check(self, run: ActiveRun, text: str, *, is_unfinished: bool) -> Candidate:
        try:
            return await super()._check(run, text, is_unfinished=is_unfinished)
        except (ModelError, BudgetSpentError):
            if self.policy.on_fail == "send" and self._checked:
                return self._checked
            raise

    async def _rewritten(self, run: ActiveRun, draft: Candidate) -> tuple[Candidate, Reply | None]:
        """The best that its last paragraph became, and any calls that were made in its place."""
        tried, ending = [draft], draft.text[len(draft.text.rstrip()) :]
        while len(tried) <= run.plan.rounds and draft.findings:
            run.keep(draft)
            self._checked = None
            tags = Delimiters.unlike([*map(text_of, run.plan.messages), draft.text])
            where = "" if run.model.profile.is_small else _WHERE.format(tags.within("draft"))
            order = _REWRITE.format(findings="\n".join(stated(draft.findings)), where=where)
            request = run.reviser.request(run.reviser.conversation([(draft.text, order)]))
            reply = run.reviser.with_earlier_turns(await run.write("revise", request), request)
            new = tags.inside("draft", reply.text)
            if reply.tool_calls:
                return draft, replace(reply, text=reply.text if new is None else new)
            is_whole = reply.finish_reason == "stop" and tags.enclose_a_draft(reply.text)
            if is_whole and (new is not None or reply.text.strip()):
                new = self._unsent(reply.text if new is None else new)
                text = self.released + (new and new + ending)
                if text.strip():
                    draft = await self._check(run, text, is_unfinished=draft.parts.is_unfinished)
                elif draft.parts.is_unfinished:  # the first is left out: nothing is left to judge
                    draft = Candidate(draft.parts.with_texts({TEXT: ""}), None, (), ())
            tried.append(draft)
        draft = draft if draft.is_cleared else max(tried, key=lambda candidate: candidate.rank)
        later = _paragraphs(draft.text.removeprefix(self.released))[1:]
        self._echoed |= set(filter(None, map(str.strip, later)))
        return draft, None

    async def _release_last_words(self, run: ActiveRun) -> None:
        """Those beside the calls, or in their place. The calls go out even if these may not."""
        last = run.latest
        if self.withholds(last) or not (words := self._unsent(last.parts.texts[TEXT])):
            return
        checked = await self._check(run, self.released + words, is_unfinished=last.calls_tools)
        if not self.withholds(checked):
            await self._release(words)
        if last.calls_tools or self.released == words:
            self._checked = None

    def _unsent(self, text: str) -> str:
        """A model may give the earlier paragraphs again."""
        return text.strip("\n").removeprefix(self.released.strip("\n")).strip("\n").rstrip()

    async def _release(self, piece: str) -> None:
        self.released += piece
        await self._send(piece)


async def _settle_calls(reply: Reply, run: ActiveRun) -> StopReason:
    await run.add(reply.text, reply=reply)
    while not (reason := run.reason_to_stop()):
        await run.revise()
    return reason


def _paragraphs(text: str) -> list[str]:
    """Each with the blank lines after it. A block of code is never split."""
    if not (breaks := [match.end() for match in _BREAK.finditer(text)]):
        return [text]
    code = code_blocks(text)
    ends = [at for at in breaks if all(at < b.start or text[b.end : at].strip() for b in code)]
    return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True)]

"""`--release paragraph`: each goes out once it has passed, with all before it in view."""

import functools
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from redraft.core.calls import Reply, text_of
from redraft.core.candidates import Candidate
from redraft.core.errors import InputError
from redraft.core.parts import TEXT
from redraft.core.results import Run, StopReason
from redraft.engine.plan import Plan
from redraft.engine.run import ActiveRun
from redraft.formats.markdown import code_blocks
from redraft.formats.replies import without_reasoning
from redraft.proxy.feed import Feed
from redraft.proxy.gate import Gate, is_cleared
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
    own = (each for each in plan.critics if not each.traits.is_default)
    names = [each.name for each in own if not each.traits.judges_unfinished]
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
        super().__init__(plan, policy)
        self._send = send
        self._latest: Candidate | None = None
        """The last text that was judged and is no draft yet."""
        self._has_given_up = False

    def words_of(self, run: Run) -> str:
        return self.released

    async def play(self, run: ActiveRun) -> StopReason:
        self.active, run.choose = run, lambda drafts: len(drafts) - 1
        request = run.reviser.request(run.reviser.first_messages())
        try:
            async with Feed(
                lambda listener: run.write("draft", request, listener=listener)
            ) as feed:
                calling = await self._release_all(run, feed)
        finally:
            if self._latest:
                run.keep(replace(self._latest, reply=feed.reply))
        if not calling:
            return run.reason_to_stop() or "rounds"
        reason = await run.play(functools.partial(_settle_calls, calling))
        await self._release_last_words(run)
        return reason

    async def _release_all(self, run: ActiveRun, feed: Feed) -> Reply | None:
        """Gives the reply that calls tools, if there is one."""
        waiting, taken = list[str](), ""
        singly = 1  # the first goes alone, for a quick start; later ones share a call if they wait
        while waiting or not feed.reply:
            if not feed.reply:
                await feed.update(wait=not waiting)
                text = feed.reply.text if feed.reply else without_reasoning(feed.text)
                *whole, rest = _paragraphs(text.lstrip("\n").removeprefix(taken))
                waiting += [*whole, rest] if feed.reply else whole
                taken += "".join(whole)
                feed.is_used = bool(taken)
            if feed.reply and feed.reply.tool_calls and len(waiting) == 1:
                self._latest = None
                return replace(feed.reply, text=waiting[0])
            count = min(len(waiting), 1) if singly else len(waiting)
            count -= bool(feed.reply and feed.reply.tool_calls and count == len(waiting))
            if not count:
                continue
            piece = "".join(waiting[:count])
            is_end = bool(feed.reply and count == len(waiting) and not feed.reply.cut_off)
            if not self._has_given_up or is_end:
                self.has_judged = True
                checked = await run.check(self.released + piece, is_unfinished=not is_end)
                if not (is_cleared(checked) or self._has_given_up):
                    if count > 1:
                        singly = count
                        continue
                    checked, calling = await self._rewritten(run, checked)
                    if calling:
                        self._latest = None
                        return calling
                self._latest, piece = checked, checked.text.removeprefix(self.released)
                if self.withholds(checked):
                    return None
                self._has_given_up = not is_cleared(checked)
            await self._release(piece)
            waiting, singly = waiting[count:], max(singly - 1, 0)
        return None

    async def _rewritten(self, run: ActiveRun, draft: Candidate) -> tuple[Candidate, Reply | None]:
        """The best that its last paragraph became, and any calls that were made in its place."""
        tried, ending = [draft], draft.text[len(draft.text.rstrip()) :]
        while len(tried) <= run.plan.rounds and draft.findings:
            run.keep(draft)
            self._latest = None
            tags = Delimiters.unlike([*map(text_of, run.plan.messages), draft.text])
            where = "" if run.model.profile.is_small else _WHERE.format(tags.within("draft"))
            order = _REWRITE.format(findings="\n".join(stated(draft.findings)), where=where)
            request = run.reviser.request(run.reviser.conversation([(draft.text, order)]))
            reply = run.reviser.with_earlier_turns(await run.write("revise", request), request)
            if reply.tool_calls:
                return draft, reply
            new = tags.inside("draft", reply.text)
            is_whole = reply.finish_reason == "stop" and tags.enclose_a_draft(reply.text)
            if is_whole and (new is not None or reply.text.strip()):
                new = self._unsent(reply.text if new is None else new)
                text = self.released + (new and new + ending)
                if text.strip() or draft.parts.is_unfinished:
                    draft = await run.check(text, is_unfinished=draft.parts.is_unfinished)
            tried.append(draft)
        return draft if is_cleared(draft) else max(tried, key=lambda each: each.rank), None

    async def _release_last_words(self, run: ActiveRun) -> None:
        """Those beside the calls, or in their place. The calls go out even if these may not."""
        last = run.latest
        if self.withholds(last) or not (words := self._unsent(last.parts.texts[TEXT])):
            return
        checked = await run.check(self.released + words, is_unfinished=last.calls_tools)
        if not self.withholds(checked):
            await self._release(words)
        if not last.calls_tools and self.released != words:
            run.keep(replace(checked, reply=last.reply))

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
    if not (breaks := [each.end() for each in _BREAK.finditer(text)]):
        return [text]
    code = code_blocks(text)
    ends = [at for at in breaks if all(at < b.start or text[b.end : at].strip() for b in code)]
    return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True)]

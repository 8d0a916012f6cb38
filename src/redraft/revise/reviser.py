"""What every reviser shares: the first request, and the conversation that a revision continues.

A revision begins as the first request did, so that a server can cache their shared prefix.
"""

import itertools
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace

from redraft.core.calls import (
    EARLIER_TURNS,
    SYSTEM_ROLES,
    Message,
    Reply,
    Request,
    assistant,
    media_in,
    text_of,
    user,
    user_with_media,
)
from redraft.core.candidates import Candidate
from redraft.core.feedback import Finding
from redraft.core.model import Profile
from redraft.core.parts import TEXT, Parts
from redraft.core.threads import SLOW_CHARACTERS, off_loop_if
from redraft.formats.logs import shortened
from redraft.formats.replies import draft_in
from redraft.formats.splicing import laid_out_like
from redraft.revise.brief import Brief, Call, EditError, Revision
from redraft.revise.tool_calls import repair_turns

_RESULT_ROLES = ("tool", "function")
_FINDING_CHARACTERS = 8000
_QUOTED_CHARACTERS = 400


class Reviser(ABC):
    patience: int
    """After so many revisions with no gain, a fresh draft is the better bet."""
    mends_wrong_results: bool
    """Whether it is worth showing this model a draft whose remedy is `afresh`."""

    def __init__(self, brief: Brief, profile: Profile) -> None:
        self.brief = brief
        self.profile = profile

    async def write(
        self, history: Sequence[Candidate], earlier: Sequence[Candidate], call: Call
    ) -> Revision:
        """Revise the last of `history`, or draft if it is empty. `earlier` is every draft."""
        if history and not history[-1].calls_tools:
            return await self.revise(history, call)
        turns = repair_turns(history[-1]) if history else ()
        return await self.whole_reply(await call(self.request((*self.first_messages(), *turns))))

    @abstractmethod
    async def revise(self, history: Sequence[Candidate], call: Call) -> Revision: ...

    @abstractmethod
    def requirements(self, lines: Sequence[str]) -> str: ...

    def first_messages(self) -> tuple[Message, ...]:
        """The task, with every rule and criterion: a weak first prompt would fake a gain."""
        messages = self._with_examples(self.brief.messages)
        # An agent's later requests must begin as this one does, for its cache and its thinking.
        is_agent = "tools" in self.brief.sampling.params or messages[-1]["role"] in _RESULT_ROLES
        return (_with_system if is_agent else with_text)(messages, self.all_requirements())

    def with_earlier_turns(self, reply: Reply, request: Request) -> Reply:
        """Claude takes its thinking back only after the very turns that led to it."""
        if not (reply.reasoning and "thinking_blocks" in reply.reasoning):
            return reply
        turns = request.messages[len(self.first_messages()) :]
        return replace(reply, reasoning={**reply.reasoning, EARLIER_TURNS: list(turns)})

    def all_requirements(self) -> str:
        lines = dict.fromkeys([*self.brief.requirements, *self.brief.lessons])
        return self.requirements(list(lines))

    def request(self, messages: Sequence[Message]) -> Request:
        brief = self.brief
        return replace(
            brief.sampling,
            messages=tuple(messages),
            shared_prefixes=self._shared_prefixes(),
            code_only=brief.form == "code",
        )

    def _shared_prefixes(self) -> tuple[int, ...]:
        """Other rows share the system prompt and the sources, and later rounds the whole task."""
        messages, sources = self.first_messages(), self.brief.shown_sources
        text = "".join(map(text_of, messages))
        ends = [len(text_of(messages[0]))] if messages[0]["role"] in SYSTEM_ROLES else []
        if sources and (at := text.find(sources)) >= 0:
            ends.append(at + len(sources))
        is_repeated = self.brief.rounds and self.brief.quoted_draft is None
        return (*ends, len(text)) if is_repeated else tuple(ends)

    def conversation(self, drafts: Sequence[tuple[str, str]]) -> tuple[Message, ...]:
        """The task, and then each draft as the model's own turn, with what was said of it."""
        messages = self.first_messages()
        if drafts and drafts[0][0] == self.brief.quoted_draft:
            # Shown twice, a text costs double, and a small model hands it back as it is.
            messages, drafts = self.task_with(*drafts[0]), drafts[1:]
        turns = ((self._as_reply(text), user(feedback)) for text, feedback in drafts)
        return (*messages, *itertools.chain(*turns))

    def task_with(self, shown: str, feedback: str) -> tuple[Message, ...]:
        """The task, with a text after it or in place of the draft that it quotes."""
        if (quoted := self.brief.quoted_draft) is None:
            messages = self.first_messages()
            if "tools" in self.brief.sampling.params:
                return (*messages, user(f"{shown}\n\n{feedback}"))
            return with_text(messages, f"{shown}\n\n{feedback}")
        *opening, last = self.brief.messages
        asked = f"{text_of(last).removesuffix(quoted)}{shown}\n\n{feedback}"
        message = user_with_media(asked, media_in([last]))
        return with_text((*opening, message), self.all_requirements())

    async def whole_reply(
        self, reply: Reply, text: str | None = None, replaced: Candidate | None = None
    ) -> Revision:
        """The draft that a reply holds, or `text` out of it. It keeps the layout of `replaced`."""
        written = reply.text if text is None else text
        if reply.tool_calls:
            return Revision(Parts({TEXT: written}, reply.tool_calls, reply.reasoning), reply.model)
        is_slow = len(written) > SLOW_CHARACTERS
        new = await off_loop_if(is_slow, lambda: draft_in(written, self.brief.form))
        if replaced is None:
            return Revision(Parts.of(new), reply.model, reply.finish_reason)
        # It would seem to have the missing words.
        echoes = (finding for finding in replaced.findings if finding.missing)
        if any(echo.message in new and echo.message not in echo.missing for echo in echoes):
            return refused(replaced, reply, "The reply repeats a finding. Send the new text alone.")
        new = laid_out_like(replaced.text, new)
        return Revision(Parts.of(new), reply.model, reply.finish_reason)

    def whole_file(self, draft: Candidate, reply: Reply, text: str | None) -> Revision:
        if text is None:
            return without_an_edit(draft, reply)
        parts = Parts(dict.fromkeys(draft.parts.texts, text))
        revision = Revision(parts, reply.model, reply.finish_reason, is_whole_file=True)
        return self.if_allowed(revision, draft)

    def if_allowed(self, revision: Revision, draft: Candidate) -> Revision:
        try:
            if rules := self.brief.file_rules:
                rules.require_allowed(revision.parts.texts)
        except EditError as error:
            return Revision(draft.parts, revision.model, refusals=(f"{error} No edit was made.",))
        return revision

    def _with_examples(self, messages: tuple[Message, ...]) -> tuple[Message, ...]:
        at = next(n for n, message in enumerate(messages) if message["role"] not in SYSTEM_ROLES)
        turns = (
            (user(example.prompt), self._as_reply(example.answer))
            for example in self.brief.examples
        )
        return (*messages[:at], *itertools.chain(*turns), *messages[at:])

    def _as_reply(self, text: str) -> Message:
        return assistant(f"```\n{text}\n```" if self.brief.form == "code" else text or "(empty)")


def refused(draft: Candidate, reply: Reply | None, reason: str) -> Revision:
    return Revision(draft.parts, reply.model if reply else None, refusals=(reason,))


def without_an_edit(draft: Candidate, reply: Reply) -> Revision:
    """The user sees how it began, since it may say why the model could not help."""
    opening = textwrap.shorten(reply.text[:2000], _QUOTED_CHARACTERS, placeholder=" …")
    fault = "The reply holds no edit in the form that was asked for."
    return refused(draft, reply, f'{fault} It says: "{opening}"' if opening else fault)


def scores_of(draft: Candidate) -> str:
    """Each aspect's score, on its rubric's scale."""
    scored = [
        f"{name} {round(share * feedback.scale, 1):g}/{feedback.scale}"
        for feedback in draft.feedback
        if feedback.scale
        for name, share in feedback.aspects.items()
    ]
    return f"Scores: {', '.join(scored)}." if scored else ""


def stated(findings: Iterable[Finding]) -> list[str]:
    return list(dict.fromkeys(shortened(str(finding), _FINDING_CHARACTERS) for finding in findings))


def with_text(messages: tuple[Message, ...], text: str) -> tuple[Message, ...]:
    """With `text` after the user's last words."""
    *earlier, last = messages
    if not text:
        return messages
    if last["role"] != "user":
        return (*messages, user(text))
    if isinstance(last["content"], str):
        return (*earlier, {**last, "content": f"{last['content']}\n\n{text}"})
    part = {"type": "text", "text": f"\n\n{text}"}
    return (*earlier, {**last, "content": [*last["content"], part]})


def _with_system(messages: tuple[Message, ...], text: str) -> tuple[Message, ...]:
    first, *rest = messages
    if not text:
        return messages
    if first["role"] not in SYSTEM_ROLES:
        return ({"role": "system", "content": text}, *messages)
    return ({**first, "content": f"{text_of(first)}\n\n{text}"}, *rest)

"""A capable model revises: a short draft whole, and a long one or files by edits. It may object."""

from collections.abc import Sequence
from dataclasses import replace

from redraft.core import limits
from redraft.core.calls import Message, Reply, estimate_tokens, text_of
from redraft.core.candidates import Candidate
from redraft.core.feedback import Finding
from redraft.core.threads import SLOW_CHARACTERS, gather, off_loop_if
from redraft.formats.diffs import are_alike
from redraft.formats.logs import shortened
from redraft.formats.sections import is_long
from redraft.formats.spans import line_and_column
from redraft.revise import passages
from redraft.revise.brief import Call, Revision
from redraft.revise.delimiters import Delimiters
from redraft.revise.edits import edit_form, edited, edits_in
from redraft.revise.passages import Passage
from redraft.revise.reviser import Reviser, refused, scores_of, without_an_edit
from redraft.revise.whole_files import as_file, is_a_patch, shown_file, whole_file_in

_FIX = "Fix this, and keep what is right."
_FIX_BY_EDITS = "Fix every fault, with the smallest edits that do it, and change nothing else."
_EXCERPT_FROM_TOKENS = 2000
_PASSAGES_A_CALL = 60  # so that the reply stays within any model's output limit
_QUOTED_CHARACTERS = 80
_FIX_CHARACTERS = 400
_FINDING_CHARACTERS = 20_000


class CapableReviser(Reviser):
    patience = 2
    mends_wrong_results = True

    def requirements(self, lines: Sequence[str]) -> str:
        listed = "".join(f"\n- {line}" for line in lines)
        return f"Requirements:{listed}" if lines[1:] else "".join(lines)

    async def revise(self, history: Sequence[Candidate], call: Call) -> Revision:
        draft = history[-1]
        feedback = (finding.message for draft in history for finding in draft.findings)
        drafts = (draft.text for draft in history)
        delimiters = Delimiters.unlike([*map(text_of, self.brief.messages), *drafts, *feedback])
        if draft.parts.are_files or (not draft.defect and is_long(draft.text)):
            return await self._by_edits(history, delimiters, call)
        # Code comes in a fence and JSON has a parser, so only words need delimiters.
        is_marked = self.brief.form in ("code", "json")
        where = "alone" if is_marked else delimiters.within("draft")
        aim = self.brief.aim or self.brief.revise_instruction or _FIX
        order = f"{aim} Give the whole new text {where}."
        messages = self._with_history(history, f"{order} {self._other_ways(delimiters)}")
        # A reply that was held to the schema could not object.
        request = replace(self.request(messages), schema=None)
        reply = await call(request, delimiters=delimiters)
        objection = _objection(draft, [reply], delimiters)
        return objection or await self._whole_text(reply, draft, delimiters)

    async def _whole_text(self, reply: Reply, draft: Candidate, delimiters: Delimiters) -> Revision:
        if reply.finish_reason == "stop" and not delimiters.enclose_a_draft(reply.text):
            return refused(draft, reply, f"Give the text {delimiters.within('draft')}, with both.")
        return await self.whole_reply(reply, delimiters.inside("draft", reply.text), draft)

    def _with_history(self, history: Sequence[Candidate], order: str) -> tuple[Message, ...]:
        turns = [(draft.text, _feedback(draft, draft.findings)) for draft in history]
        *earlier, (text, feedback) = turns
        room = self.profile.text_tokens // 2
        while sum(estimate_tokens(version) for version, _ in earlier) > room:
            del earlier[0]
        return self.conversation([*earlier, (text, f"{feedback}\n\n{order}")])

    async def _by_edits(
        self, history: Sequence[Candidate], delimiters: Delimiters, call: Call
    ) -> Revision:
        draft = history[-1]
        is_slow = len(draft.text) > SLOW_CHARACTERS
        groups = await off_loop_if(is_slow, lambda: self._excerpts(history))
        if len(groups) > limits.ROUND_CALLS.value:
            return refused(draft, None, f"Revising it is past {limits.ROUND_CALLS}.")
        asked = [self._for_excerpts(draft, group, delimiters) for group in groups]
        requests = map(self.request, asked or [self._for_all(history, delimiters)])
        plain = (
            replace(request, schema=None, grammar=None, code_only=False) for request in requests
        )
        replies = await gather(*(call(request, piece=n) for n, request in enumerate(plain)))
        if calling := next((reply for reply in replies if reply.tool_calls), None):
            return await self.whole_reply(calling, "")
        shown = groups or [passages.whole_parts(draft.parts)]
        found = [edits_in(reply.text, delimiters) for reply in replies]
        if not any(edits or refusals for edits, refusals in found):
            return await self._without_edits(draft, replies, delimiters, saw_all=not groups)
        placed = [
            (edit, passages)
            for (edits, _), passages in zip(found, shown, strict=True)
            for edit in edits
        ]
        parts, refusals = await off_loop_if(is_slow, lambda: edited(draft.parts, placed))
        refusals += [reason for _, reasons in found for reason in reasons]
        if objection := _objection(draft, replies, delimiters):  # its edits stay, but cannot pass
            refusals.append(f"Edits came with an objection: {objection.objection}")
        revision = Revision(parts, replies[0].model, refusals=tuple(dict.fromkeys(refusals)))
        return self.if_allowed(revision, draft)

    def _excerpts(self, history: Sequence[Candidate]) -> list[list[Passage]]:
        """The passages for each call. Empty if the model should see the whole draft."""
        draft, room = history[-1], self.profile.text_tokens
        parts, findings = draft.parts, draft.findings
        size, is_prose = estimate_tokens(parts.text), self.brief.form == "text"
        if findings and all(finding.span for finding in findings):
            widen = passages.paragraph_around if is_prose else passages.lines_around
            found = passages.at_fault(parts, findings, widen)
        elif is_prose and size > room:
            found = passages.in_sections(parts, findings, room // 2)
        else:
            return []
        sizes = [estimate_tokens(passage.text_in(parts)) for passage in found]
        is_enough = is_prose and not (draft.has_resisted or history[1:])
        if size <= room and not (is_enough and size > max(_EXCERPT_FROM_TOKENS, 2 * sum(sizes))):
            return []
        groups, taken = list[list[Passage]](), 0
        for passage, length in zip(found, sizes, strict=True):
            if not groups or taken + length > room // 2 or len(groups[-1]) == _PASSAGES_A_CALL:
                groups.append([])
                taken = 0
            groups[-1].append(passage)
            taken += length
        return groups

    def _for_all(self, history: Sequence[Candidate], delimiters: Delimiters) -> tuple[Message, ...]:
        draft, order = history[-1], self._order(delimiters)
        if len(draft.parts.texts) == 1:
            whole = f"give the whole new text {delimiters.within('draft')}"
            order += f" Only if most of it must change, {whole}."
        order += f" {self._other_ways(delimiters)}"
        if history[1:] and not draft.parts.are_files:
            return self._with_history(history, order)
        shown = (shown_file(name, text) for name, text in draft.parts.texts.items())
        return self.task_with("\n\n".join(shown), f"{_feedback(draft, draft.findings)}\n\n{order}")

    def _for_excerpts(
        self, draft: Candidate, group: Sequence[Passage], delimiters: Delimiters
    ) -> tuple[Message, ...]:
        def shown(passage: Passage) -> str:
            line, _ = line_and_column(draft.parts.texts[passage.part], passage.start)
            label = f"{passage.part or 'The text'}, from line {line}:"
            return shown_file(label, passage.text_in(draft.parts))

        feedback = _feedback(draft, [finding for passage in group for finding in passage.findings])
        return self.task_with(
            "\n\n".join(["Only the passages at fault are shown.", *map(shown, group)]),
            f"{feedback}\n\n{self._order(delimiters)} {self._other_ways(delimiters)}",
        )

    def _order(self, delimiters: Delimiters) -> str:
        rules = self.brief.file_rules
        order = f"{self.brief.aim or _FIX_BY_EDITS} {edit_form(delimiters, for_files=bool(rules))}"
        return f"{order} {rules.described}" if rules else order

    async def _without_edits(
        self, draft: Candidate, replies: Sequence[Reply], delimiters: Delimiters, *, saw_all: bool
    ) -> Revision:
        reply, (name, old) = replies[0], next(iter(draft.parts.texts.items()))
        text = delimiters.inside("draft", reply.text)
        if objection := _objection(draft, replies, delimiters):
            return objection
        if len(draft.parts.texts) > 1:
            return without_an_edit(draft, reply)
        if draft.parts.are_files:
            new = whole_file_in(reply.text if text is None else text, name, old)
            is_marked = text and not is_a_patch(text, old)
            new = as_file(old, text or "") if is_marked and new is None else new
            is_whole = reply.finish_reason != "stop" or delimiters.enclose_a_draft(reply.text)
            return self.whole_file(draft, reply, new if is_whole else None)
        if saw_all or not self.profile.is_remote or are_alike(old, reply.text):
            return await self._whole_text(reply, draft, delimiters)
        return without_an_edit(draft, reply)

    def _other_ways(self, delimiters: Delimiters) -> str:
        or_call = "If a tool call is what is missing, make it instead. "
        wanted = "gain" if self.brief.aim else "fix"
        or_object = f"If no honest {wanted} exists, say why {delimiters.within('objection')}."
        return or_call * ("tools" in self.brief.sampling.params) + or_object


def _objection(
    draft: Candidate, replies: Sequence[Reply], delimiters: Delimiters
) -> Revision | None:
    reasons = (delimiters.inside("objection", reply.text) or "" for reply in replies)
    reason = " ".join(filter(None, map(str.strip, reasons)))
    return Revision(draft.parts, replies[0].model, objection=reason) if reason else None


def _feedback(draft: Candidate, findings: Sequence[Finding]) -> str:
    """Findings in the same words are said once, with all their places."""
    places: dict[str, dict[str, None]] = {}
    for finding in findings:
        start, end = finding.span if finding.span and finding.is_local else (0, 0)
        quoted = draft.parts.texts[finding.part][start:end] if end > start else ""
        is_shown = 0 < len(quoted) <= _QUOTED_CHARACTERS and quoted not in finding.message
        place = f'{finding.where}, "{" ".join(quoted.split())}"' if is_shown else finding.where
        message, fix = finding.message, finding.fix
        if fix and len(fix) <= _FIX_CHARACTERS and fix not in message:
            message += f' It could read: "{fix}"'
        places.setdefault(message, {}).update({place: None} if place else {})
    lines = []
    for message, spots in places.items():
        fault = shortened(message, _FINDING_CHARACTERS)
        line = f"{fault} At: {'; '.join(spots)}" if len(spots) > 1 else ": ".join([*spots, fault])
        lines.append(f"- {line}")
    opening = "A check of that text found:" if places else "That is the best version so far."
    return "\n".join([opening, *lines, *filter(None, [scores_of(draft)])])

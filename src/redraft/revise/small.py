"""A small model revises. It cannot quote an edit, so it is asked only for a passage's new words.

It copies bullets, headings and whatever else it is shown, and it heeds the last words most.
"""

from collections.abc import Sequence

from redraft.core import limits
from redraft.core.calls import (
    SYSTEM_ROLES,
    Request,
    estimate_tokens,
    media_in,
    text_of,
    user_with_media,
)
from redraft.core.candidates import Candidate
from redraft.core.threads import SLOW_CHARACTERS, gather, off_loop_if
from redraft.formats.gaps import word_count
from redraft.formats.literals import literal_test
from redraft.formats.replies import draft_in
from redraft.formats.sections import is_long
from redraft.formats.sentences import finished_sentences
from redraft.formats.splicing import Splice, spliced
from redraft.revise import passages
from redraft.revise.brief import Call, Revision
from redraft.revise.capable import CapableReviser
from redraft.revise.fitting import fitted
from redraft.revise.passages import Passage
from redraft.revise.reviser import Reviser, refused, scores_of, stated
from redraft.revise.whole_files import shown_file, whole_file_in

_REWRITE = "Rewrite it. Reply with the new version only."
# Given only the figures it trims too little, and told "much shorter" it drops the grammar.
_SHORTER = "Make it shorter, and keep it natural."
_REWRITE_FILE = "Reply with the whole corrected file, in one code block."
_WRITE_FILE = "Write {} and no other file. Reply with one code block."
_REWRITE_PASSAGE = (
    "Passage:\n{passage}\n\n{findings}\n\nWrite the passage again with only that corrected. "
    "Keep all its other words. Reply with the passage alone."
)
_CORRECT_CLAIM = (
    "Source:\n{evidence}\n\nFalse sentence: {passage}\n\nThe source shows that this sentence is "
    "false. Change as few words as you can to make it true. Reply with the true sentence alone."
)
_INSERT = "Write only the part that is missing."
_REWRITTEN_WORDS = 40  # a shorter draft costs no more to rewrite than to patch, and reads better
_CONTEXT_CHARACTERS = 400


class SmallReviser(Reviser):
    patience = 1
    mends_wrong_results = False

    def requirements(self, lines: Sequence[str]) -> str:
        return "\n".join(lines)

    async def revise(self, history: Sequence[Candidate], call: Call) -> Revision:
        draft = history[-1]
        is_slow = len(draft.text) > SLOW_CHARACTERS
        if chosen := await off_loop_if(is_slow, lambda: self._passages(history)):
            return await self._by_passage(draft, chosen, call)
        if not draft.parts.are_files:
            reply = await call(self.whole_request(history))
            if _REWRITE in reply.text and _REWRITE not in draft.text:  # it may meet every rule
                return refused(draft, reply, "The reply repeats the feedback. Send the text alone.")
            return await self.whole_reply(reply, None, draft)
        [(name, text), *others] = draft.parts.texts.items()
        if others or is_long(text):
            return await CapableReviser(self.brief, self.profile).revise(history, call)
        order = _REWRITE_FILE if text else _WRITE_FILE.format(name)
        instruction = "\n".join([*stated(draft.findings), *filter(None, [self.brief.aim]), order])
        reply = await call(self.request(self.task_with(shown_file(name, text), instruction)))
        return self.whole_file(draft, reply, whole_file_in(reply.text, name, text))

    def whole_request(self, history: Sequence[Candidate]) -> Request:
        def feedback_on(draft: Candidate) -> str:
            lines = [*stated(draft.findings), scores_of(draft)]
            if draft is history[-1]:
                is_too_long = any(finding.excess and not finding.span for finding in draft.findings)
                is_restated = draft.text == self.brief.quoted_draft
                lines += [_SHORTER * is_too_long, self.brief.aim or "", self._order()]
                lines += () if is_restated else _unmet(draft)
            return "\n".join(filter(None, lines))

        turns = [(draft.text, feedback_on(draft)) for draft in history]
        return self.request(self.conversation(turns))

    def _order(self) -> str:
        return _REWRITE if self.brief.aim else self.brief.revise_instruction or _REWRITE

    def _passages(self, history: Sequence[Candidate]) -> list[Passage]:
        """Empty if the draft is better written again."""
        draft, is_prose = history[-1], self.brief.form == "text"
        # What a rule can mend by itself is not worth a call.
        asked = [finding for finding in draft.findings if finding.remedy != "apply"]
        parts, findings = draft.parts, asked or draft.findings
        if draft.defect or not (is_prose or is_long(parts.text)):
            return []
        if is_prose and estimate_tokens(parts.text) > self.profile.text_tokens:
            if not all(finding.is_local for finding in findings):
                return passages.in_sections(parts, findings, self.profile.text_tokens // 2)
        elif not is_long(parts.text):
            is_exact = any(
                f.fix is not None or f.evidence or f.remedy == "insert" for f in findings
            )
            is_short = word_count(parts.text) < _REWRITTEN_WORDS and not is_exact
            if is_short or history[1:] or not all(finding.is_local for finding in findings):
                return []
        local = [finding for finding in findings if finding.is_local]
        additions = [
            Passage(f.part, *f.span, [f]) for f in local if f.span and f.remedy == "insert"
        ]
        widen = passages.sentences_around if is_prose else passages.line_of
        changes = passages.at_fault(parts, (f for f in local if f.remedy != "insert"), widen)
        return [*changes, *additions]

    async def _by_passage(self, draft: Candidate, chosen: list[Passage], call: Call) -> Revision:
        parts, chosen = draft.parts, chosen[: limits.ROUND_CALLS.value]
        # The user may have dictated the words to add.
        asked = [p for p in chosen if p.start < p.end or p.findings[0].fix is None]
        requests = (self._request_for(passage, draft) for passage in asked)
        replies = await gather(*(call(request, piece=n) for n, request in enumerate(requests)))
        texts = {
            passage: finished_sentences(reply.text) if reply.cut_off else reply.text
            for passage, reply in zip(asked, replies, strict=True)
        }
        splices: dict[str, list[Splice]] = {}
        for passage in chosen:
            written = draft_in(texts.get(passage, ""), "text")
            write = _addition if passage.start == passage.end else _replacement
            splices.setdefault(passage.part, []).extend(write(written, passage, draft))
        changed = {name: spliced(parts.texts[name], changes) for name, changes in splices.items()}
        model = next((reply.model for reply in replies), None)
        return self.if_allowed(Revision(parts.with_texts(changed), model), draft)

    def _request_for(self, passage: Passage, draft: Candidate) -> Request:
        brief, old = self.brief, passage.text_in(draft.parts).replace("\r\n", "\n")
        if not old:
            return self._request_to_insert(passage, draft)
        # Shown the finding about a claim, it would copy that into the text.
        evidence = "\n".join(finding.evidence for finding in passage.findings if finding.evidence)
        findings = "\n".join(dict.fromkeys(finding.message for finding in passage.findings))
        wording = _CORRECT_CLAIM if evidence else _REWRITE_PASSAGE
        asked = wording.format(passage=old, findings=findings, evidence=evidence)
        *system, last = (m for m in brief.messages if m["role"] in (*SYSTEM_ROLES, "user"))
        task = "" if brief.quoted_draft is not None else text_of(last)
        task = task.replace(brief.shown_sources, "") if evidence else task
        if task := task.replace(draft.text, "").strip():
            asked = f"The text was written for this request: {task}\n\n{asked}"
        message = user_with_media(asked, media_in(brief.messages))
        return Request(
            (*(message for message in system if message["role"] != "user"), message),
            brief.sampling.max_tokens or 2 * estimate_tokens(old) + 50,  # or it may ramble on
            brief.sampling.temperature,
            brief.sampling.seed,
        )

    def _request_to_insert(self, passage: Passage, draft: Candidate) -> Request:
        text, at, [finding] = draft.parts.texts[passage.part], passage.start, passage.findings
        before = text[max(at - _CONTEXT_CHARACTERS, 0) : at].strip().rpartition("\n")[2]
        near = before or text[:_CONTEXT_CHARACTERS].strip().partition("\n")[0]
        wanted = (c.requirement for c, feedback in draft.judged if finding in feedback.findings)
        order = " ".join(filter(None, [finding.message, _INSERT, *wanted]))
        return self.request(self.conversation([(near, order)]))


def _unmet(draft: Candidate) -> list[str]:
    in_words = (critic for critic in draft.failed_critics if critic.traits.schema is None)
    return [word.requirement for word in in_words if word.requirement]


def _addition(written: str, passage: Passage, draft: Candidate) -> list[Splice]:
    """A paragraph of its own."""
    text, at, [finding] = draft.parts.texts[passage.part], passage.start, passage.findings
    new = finding.fix or written
    if not new or new in text:
        return []
    return [Splice(at, at, f"\n\n{new}" if text[:at].strip() else f"{new}\n\n")]


def _replacement(written: str, passage: Passage, draft: Candidate) -> list[Splice]:
    """The model's words if they fit. If they miss a critic's fix or drop a word, that is used."""
    text, old = draft.parts.texts[passage.part], passage.text_in(draft.parts)
    new = fitted(written, old)
    fixes = [Splice(*f.span, f.fix) for f in passage.findings if f.span and f.fix is not None]
    is_due = bool(fixes) and (draft.has_resisted or all(fix.new for fix in fixes))
    growth = sum(word_count(fix.new) - word_count(text[fix.start : fix.end]) for fix in fixes)
    is_whole = new is not None and word_count(new) >= word_count(old) + growth
    if is_due and not (new and is_whole and all(fix.new and fix.new in new for fix in fixes)):
        touches_literal = literal_test(text)
        return [
            fix for fix in fixes if fix.end - fix.start >= len(old) or not touches_literal(fix[:2])
        ]
    return [Splice(passage.start, passage.end, new)] if new else []

"""Revises only the passages at fault, many in one round. The rest stays byte for byte."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from redraft.core.calls import Reply, Request, estimate_tokens, user
from redraft.core.feedback import CLAIM_FAULTS
from redraft.core.threads import SLOW_CHARACTERS, gather, in_thread, off_loop_if
from redraft.engine.candidates import UNCHANGED, Candidate
from redraft.engine.drafter import Drafter
from redraft.engine.run import ActiveRun
from redraft.formats.replacements import EditError, replacements_in
from redraft.formats.replies import draft_in
from redraft.formats.sections import is_long, sections
from redraft.formats.sentences import finished_sentences
from redraft.strategies.auto.claims import TRIES, are_false_claims, asking_to_correct, correction_in
from redraft.strategies.auto.passages import Passage, fitted, is_whole, spliced
from redraft.strategies.auto.patches import widened

_TAGGED = re.compile(r"<passage[ -]?(\d+)>\n?(.*?)\n?</passage(?:[ -]?\1)?>", re.DOTALL)
_OF_THE_WHOLE = (
    "too-long",
    "too-many",
    "too-short",
    "missing",
    "uncovered",
    "wrong-start",
    "wrong-end",
)
_LINTED = ("check", "forbidden")
_MOST_MISSES = 2
_BRIEF_CHARACTERS = 1000
_AT_ONCE = 8


class Editor:
    def __init__(self, run: ActiveRun) -> None:
        self._run = run
        self._misses = 0
        self._tries: Counter[str] = Counter()  # the edits that have led to each passage

    async def edit(self) -> bool:
        """Add an edited copy of the latest whole draft. False if its faults do not suit that."""
        run, parent = self._run, self._run.latest.last_whole
        if not parent or not run.drafter.model.profile.is_chat:
            return False
        is_slow = len(parent.text) > SLOW_CHARACTERS
        if not (passages := await off_loop_if(is_slow, lambda: self._passages(parent))):
            return await self._replace(parent)
        texts = [parent.text[each.start : each.end] for each in passages]
        hopeless = {
            p for p, old in zip(passages, texts, strict=True) if self._is_hopeless(parent, p, old)
        }
        groups, replies = self._groups(parent, [p for p in passages if p not in hopeless]), []
        for at in range(0, len(groups), _AT_ONCE):
            batch = enumerate(groups[at : at + _AT_ONCE], at)
            replies += await gather(*(self._ask(parent, *each) for each in batch))
        text, reply = await off_loop_if(
            is_slow, lambda: self._revised(parent, groups, replies, hopeless)
        )
        added = await run.add(text, parent, reply)
        self._misses = 0 if added.quality > parent.quality else self._misses + 1
        return True

    async def _replace(self, parent: Candidate) -> bool:
        """For faults with no place in a long text, a capable model quotes what it changes."""
        run, drafter, text = self._run, self._run.drafter, parent.text
        is_suited = (
            is_long(text) and run.plan.form == "text" and not drafter.prompts.shows_passage_only
        )
        is_about_length = any(each.kind in _OF_THE_WHOLE for each in parent.findings)
        if not (is_suited and drafter.writes_text) or is_about_length or self._misses:
            return False
        asking = replace(
            drafter.plan, revise_instruction=drafter.prompts.edit_text.format(label="")
        )
        reply = await run.write(
            "edit", Drafter(asking, drafter.model).request([parent], run.drafts)
        )

        def revised() -> str:
            try:
                if not (edits := replacements_in(reply.text)):
                    return drafter.read(reply, parent)
                return functools.reduce(lambda done, each: each.applied_to(done), edits, text)
            except EditError:
                return text

        added = await run.add(
            await off_loop_if(len(text) > SLOW_CHARACTERS, revised), parent, reply
        )
        self._misses += added.quality <= parent.quality
        return True

    def _passages(self, draft: Candidate) -> list[Passage]:
        run, text, findings = self._run, draft.text, draft.findings
        room, is_code = run.drafter.model.profile.text_tokens, run.plan.form == "code"
        # A linter's finding can be mended from its line alone. A failing test's cannot.
        placed = [f for f in findings if f.span and (f.kind in _LINTED or not is_code)]
        if run.plan.form not in ("text", "code") or any(f.kind == UNCHANGED for f in findings):
            placed = []
        if estimate_tokens(text) <= room:
            is_local = any(each.kind in CLAIM_FAULTS or each.fix for each in placed)
            most = self._tries_for_a_claim + 1 if are_false_claims(findings) else _MOST_MISSES
            if not (is_local or is_long(text)) or self._misses >= most:
                return []
        elif not placed and run.drafter.writes_text and run.plan.form == "text":
            return [Passage(*span, findings, True) for span in sections(text, room // 2)]
        found: list[Passage] = []
        spans = [(widened(text, f.span, by_lines=is_code), f) for f in placed if f.span]
        for (start, end), finding in sorted(spans, key=lambda pair: pair[0]):
            if found and start < found[-1].end:
                last = found.pop()
                found.append(Passage(last.start, max(end, last.end), (*last.findings, finding)))
            else:
                found.append(Passage(start, end, (finding,)))
        return [replace(each, is_section=is_long(text[each.start : each.end])) for each in found]

    @property
    def _tries_for_a_claim(self) -> int:
        return TRIES if self._run.drafter.prompts.shows_passage_only else 1

    def _is_hopeless(self, draft: Candidate, passage: Passage, old: str) -> bool:
        """A claim that is still unsupported after its corrections is removed, if others remain."""
        evidence = (each for _, said in draft.judged for each in said.evidence)
        return (
            self._tries[old] >= self._tries_for_a_claim
            and are_false_claims(passage.findings)
            and any(e.verdict == "supported" for e in evidence)
        )

    def _groups(self, draft: Candidate, passages: Sequence[Passage]) -> list[list[Passage]]:
        """As many to a call as the model can take. A small one takes one."""
        drafter, groups, size = self._run.drafter, list[list[Passage]](), 0
        room = min(
            drafter.model.profile.text_tokens, drafter.model.profile.usual_output_tokens // 2
        )
        for each in passages:
            size += (own := estimate_tokens(draft.text[each.start : each.end]))
            if groups and size <= room and not drafter.prompts.shows_passage_only:
                groups[-1].append(each)
            else:
                groups.append([each])
                size = own
        return groups

    async def _ask(self, draft: Candidate, number: int, group: Sequence[Passage]) -> Reply:
        run, prompts = self._run, self._run.drafter.prompts
        texts = [draft.text[each.start : each.end].replace("\r\n", "\n") for each in group]
        faults = [prompts.findings(found.message for found in each.findings) for each in group]
        correcting, tries = None, self._tries[draft.text[group[0].start : group[0].end]]
        if prompts.shows_passage_only and are_false_claims(group[0].findings):
            correcting = await in_thread(
                lambda: asking_to_correct(texts[0], tries, run.plan, prompts)
            )
        if correcting:
            asked = correcting
        elif prompts.shows_passage_only:
            asked = prompts.edit_passage.format(passage=texts[0], findings=faults[0])
        else:
            tagged = (
                f"<passage {n}>\n{t}\n</passage {n}>\n{f}"
                for n, (t, f) in enumerate(zip(texts, faults, strict=True), 1)
            )
            brief = run.plan.question if len(run.plan.question) <= _BRIEF_CHARACTERS else ""
            asked = run.drafter.joined(
                brief and f"The text is for this request: {brief}",
                run.drafter.all_requirements(),
                prompts.edit_passages.format(passages="\n\n".join(tagged)),
            )
        system = (each for each in run.plan.messages if each["role"] in ("system", "developer"))
        sampling = run.plan.sampling
        request = Request(
            (*system, user(asked)), sampling.max_tokens, sampling.temperature, sampling.seed
        )
        if prompts.shows_passage_only and not request.max_tokens:  # or it may ramble on
            size = estimate_tokens(texts[0])
            request = replace(request, max_tokens=size + 30 if correcting else 2 * size + 50)
        varied = tries >= TRIES if correcting else self._misses > 0
        reply = await run.write(f"edit-{number}", request, varied=varied)
        if not correcting:
            return reply
        said = finished_sentences(reply.text) if reply.cut_off else reply.text
        return replace(reply, text=correction_in(said, texts[0]), finish_reason="stop")

    def _revised(
        self,
        draft: Candidate,
        groups: Sequence[Sequence[Passage]],
        replies: Sequence[Reply],
        hopeless: set[Passage],
    ) -> tuple[str, Reply | None]:
        run, text, edits = self._run, draft.text, dict.fromkeys(hopeless, "")
        whole = None  # a reply that may be all of the text
        for group, reply in zip(groups, replies, strict=True):
            given = {int(number): new for number, new in _TAGGED.findall(reply.text)}
            if not given:
                said = draft_in(reply.text, run.plan.form, revises=text)
                whole = said if len(groups) == 1 and run.drafter.writes_text else None
                if whole and is_whole(whole, text, group):
                    return whole, reply
                given = {1: said} if len(group) == 1 and said and not reply.cut_off else {}
            edits |= {each: fitted(text, each, given.get(n)) for n, each in enumerate(group, 1)}
        for passage, new in edits.items():
            self._tries[new] = self._tries[text[passage.start : passage.end]] + 1
        revised = spliced(text, edits)
        if whole and revised == text and is_long(text):
            self._misses = _MOST_MISSES  # this model writes whole texts, so it is asked for one
            return whole, replies[0]  # and the guard against lost text judges this one
        return revised, replace(replies[0], finish_reason="stop") if replies else None

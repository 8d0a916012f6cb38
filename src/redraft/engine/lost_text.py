"""The check for lost text. It reads only the diff from the last draft that is known to be whole.

Whether a cut was wanted is never guessed from words: it is an option, or a question to the judge.
"""

import bisect
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from redraft.core.calls import Message, estimate_tokens
from redraft.core.candidates import Candidate
from redraft.core.critic import Ask, Question
from redraft.core.feedback import Feedback, Finding, fail
from redraft.engine.plan import Plan
from redraft.formats.counting import lines
from redraft.formats.gaps import NOTE, Gap, Segment, dropped_lines, gaps, word_count
from redraft.formats.quotes import loose_places, quotations_in
from redraft.formats.spans import Span
from redraft.judge.asking import answers
from redraft.judge.material import Material
from redraft.revise.brief import Revision

NAME = "lost-text"

# All in words.
_OWN_SHORT_DRAFT = 100
_LEAST_CUT = 8  # beyond twice the words that take its place
_LEAST_REPLACED = 12  # by others altogether, which only a judge can tell from a rewording
_ANY_SENTENCE_FROM = 40  # in a shorter text, a fault with no place may be a whole sentence
_SENTENCE = 25

_CALLED_FOR = Question("Did the request, or a finding, call for leaving all of that out?")
_ALL_KEPT = Question(
    "Does the revision keep all that its reader needs from those passages, apart from what the "
    "request or a finding called for leaving out?"
)
_IF_WANTED = "If the cut is wanted, add --allow-cuts."
_BELONGS = Question("Is all that it adds part of the text itself, and called for by a finding?")


@dataclass(frozen=True)
class Loss:
    passages: Sequence[str]
    is_certain: bool = True
    """If not, other words stand in their place, or a finding may have called for it."""
    are_added: bool = False
    """Whether the passages are the revision's own, as a remark to the user would be."""

    def verdict(self, reason: str = "") -> Feedback:
        count = sum(map(word_count, self.passages))
        which = f'{count:,} words, from "{" ".join(self.passages[0].split())[:80]}" on'
        sentences = [f"A revision dropped {which}, and must keep them.", reason, _IF_WANTED]
        if self.are_added:
            sentences = [f"A revision added {which}, that no finding called for.", reason]
        return replace(fail(NAME, " ".join(filter(None, sentences))), critic=NAME)


def loss_in(draft: Candidate, plan: Plan, revision: Revision) -> Loss | None:
    """What the draft lacks, that nothing excuses."""
    whole = draft.parent and draft.parent.last_whole
    if not whole or plan.settings.allow_cuts or whole.is_rejected or whole.calls_tools:
        return None
    losses: list[Loss] = []
    for name, before in whole.parts.texts.items():
        if (after := draft.parts.texts.get(name, "")) != before and revision.may_cut:
            losses += filter(None, [_elision(before, after, plan)])
        elif after != before:
            findings = [finding for finding in whole.findings if finding.part in ("", name)]
            loss = _loss(before, after, findings, whole, plan)
            if revision.is_whole_file and not (loss and loss.is_certain):
                loss = _lines_left_out(before, after, findings) or loss
            losses += filter(None, [loss])
    if losses:
        passages = [text for loss in losses for text in loss.passages]
        return Loss(passages, any(loss.is_certain for loss in losses))
    is_patch = all(finding.is_local and finding.remedy != "insert" for finding in whole.findings)
    if revision.may_cut or not (is_patch and plan.form == "text" and plan.judge.profile.is_capable):
        return None
    new = gaps(draft.text, whole.text, by_lines=False)
    added = _quoted(draft.text, (g.passages for g in new if g.is_bare or _is_cut(g, g.passages)))
    return Loss(added, is_certain=False, are_added=True) if added else None


async def verdict_of_judge(
    loss: Loss, draft: Candidate, messages: tuple[Message, ...], ask: Ask
) -> Feedback:
    """Anything but a clear yes fails."""
    whole = draft.parent and draft.parent.last_whole
    findings = whole.findings if whole else ()
    label = "that the revision adds" if loss.are_added else "that the revision no longer has"
    texts = {
        "Findings on the draft": "\n".join(dict.fromkeys(finding.message for finding in findings)),
        f"Passages {label}": "\n[…]\n".join(loss.passages),
        "The revision": draft.text,
    }
    if sum(map(estimate_tokens, texts.values())) > ask.profile.text_tokens:
        del texts["The revision"]
    if sum(map(estimate_tokens, texts.values())) > ask.profile.text_tokens:
        return loss.verdict()
    is_about_places = loss.is_certain and all(finding.is_local for finding in findings)
    question = _CALLED_FOR if is_about_places else _ALL_KEPT
    question = _BELONGS if loss.are_added else question
    [answer] = await answers(ask, Material(texts, messages), [question])
    return Feedback("pass", critic=NAME) if answer.choice == "yes" else loss.verdict(answer.reason)


def _loss(
    before: str, after: str, findings: Sequence[Finding], whole: Candidate, plan: Plan
) -> Loss | None:
    had, has, is_code = word_count(before), word_count(after), plan.form == "code"
    claims = [
        c for feedback in whole.feedback for c in feedback.evidence if c.verdict == "supported"
    ]
    is_own = plan.draft is None and not whole.submitted_by_reviewer
    is_replaceable = is_own and (is_code or had <= _OWN_SHORT_DRAFT)
    if is_replaceable and not (claims or NOTE.search(after)):
        return None
    found = gaps(before, after, by_lines=is_code)
    quoted = functools.partial(_quoted, before)
    is_supported = _touches((claim.start, claim.end) for claim in claims)
    supported = [
        [passage for passage in gap.passages if is_supported(passage.span)] for gap in found
    ]
    excess = max((finding.excess for finding in findings if not finding.span), default=0)
    if any(supported) and not excess:
        return Loss(quoted(supported))
    if is_replaceable:
        return None if excess else _elision(before, after, plan)
    gone = quoted(gap.passages for gap in found)
    is_all_gone = sum(map(word_count, gone)) >= max(had, _LEAST_CUT)
    if excess:  # a cut may overshoot, by twice the excess and a sentence or two
        least = max(had * (1 - 2 * excess) - 30, had * (1 - excess) / 3 - 3)
        if has < least:
            return Loss(gone or [before])
        return Loss(gone, is_certain=False) if is_all_gone else None

    is_excused = _excuser(before, findings, found)
    left = [[passage for passage in gap.passages if not is_excused(passage)] for gap in found]
    excused = sum(passage.words for gap in found for passage in gap.passages if is_excused(passage))
    are_about_words = all(finding.is_local or finding.missing for finding in findings)
    is_swapped = is_all_gone and are_about_words and has < 0.75 * had
    if (
        is_swapped
        or (not is_code and _gains_only_a_note(before, after))
        or had - excused > max(2 * has, has + _LEAST_CUT - 1)
    ):
        return Loss(quoted(left) or [before])
    is_strict = (
        is_code or had >= _ANY_SENTENCE_FROM or all(finding.is_local for finding in findings)
    )
    pairs = zip(found, left, strict=True)
    if cut := quoted(
        passages for gap, passages in pairs if _is_cut(gap, passages) or (is_strict and gap.is_bare)
    ):
        return Loss(cut)
    # A finding about one word may cost its sentence, but only a judge can tell if it had to.
    at_fault = _touches(finding.span for finding in findings if finding.span and finding.is_local)
    in_doubt = [[p for p in g.passages if not all(map(at_fault, _thirds(p.span)))] for g in found]
    is_much = (
        is_all_gone or sum(p.words for passages in in_doubt for p in passages) >= _LEAST_REPLACED
    )
    return Loss(quoted(in_doubt), is_certain=False) if is_much and any(in_doubt) else None


def _elision(before: str, after: str, plan: Plan) -> Loss | None:
    """Where a text may be replaced, a note that some of it is left out is still no replacement."""
    found = gaps(before, after, by_lines=plan.form == "code") if NOTE.search(after) else []
    elided = _quoted(before, (g.passages for g in found if g.has_note and _is_cut(g, g.passages)))
    return Loss(elided) if elided else None


def _gains_only_a_note(before: str, after: str) -> bool:
    """Whether all that it gains is a note on a new line, or one that marks an omission."""
    notes = set(NOTE.findall(after)) - set(NOTE.findall(before))
    is_extra = len(lines(after)) > len(lines(before)) or any("..." in n or "…" in n for n in notes)
    gained = word_count(after) - word_count(before)
    return bool(notes) and is_extra and gained <= sum(map(word_count, notes))


def _lines_left_out(before: str, after: str, findings: Sequence[Finding]) -> Loss | None:
    if any(finding.excess for finding in findings):
        return None
    is_meant = _touches(finding.span for finding in findings if finding.span)
    gone = [before[a:b] for a, b in dropped_lines(before, after) if not is_meant((a, b))]
    return Loss(gone) if gone else None


def _quoted(text: str, runs: Iterable[Sequence[Segment]]) -> list[str]:
    return [text[run[0].span[0] : run[-1].span[1]] for run in runs if run]


def _thirds(span: Span) -> list[Span]:
    """The characters a third and two thirds of the way along it."""
    start, end = span
    return [(at, at + 1) for at in ((2 * start + end) // 3, (start + 2 * end) // 3)]


def _is_cut(gap: Gap, passages: Sequence[Segment]) -> bool:
    size = sum(passage.words for passage in passages)
    return size - 2 * gap.written >= _LEAST_CUT or (gap.has_note and size > 2 * gap.written)


def _excuser(
    before: str, findings: Sequence[Finding], found: Sequence[Gap]
) -> Callable[[Segment], bool]:
    """A finding excuses its sentence. But findings all over a text do not excuse losing it."""
    may_go = _touches(finding.span for finding in findings if finding.span and finding.excess)
    quotes = {q for f in findings if not (f.span or f.missing) for q in quotations_in(f.message)}
    is_pointed_at = _touches(
        [
            *(finding.span for finding in findings if finding.span and finding.is_local),
            *(place for quote in quotes for place in loose_places(quote, before)),
        ]
    )
    gone = [passage for gap in found for passage in gap.passages if not may_go(passage.span)]
    size = sum(passage.words for passage in gone if is_pointed_at(passage.sentence))
    total = word_count(before)
    if size > max(total / 3, _SENTENCE) or size >= total:
        return lambda passage: may_go(passage.span)
    return lambda passage: may_go(passage.span) or is_pointed_at(passage.sentence)


def _touches(spans: Iterable[Span]) -> Callable[[Span], bool]:
    ordered = sorted(span for span in spans if span[0] < span[1])
    reach = list(itertools.accumulate((end for _, end in ordered), max))

    def touches(span: Span) -> bool:
        begun = bisect.bisect_left(ordered, span[1], key=lambda place: place[0])
        return begun > 0 and reach[begun - 1] > span[0]

    return touches

"""Notices when a revision has lost a part of the text that nobody asked it to change.

Such a draft fails. docs/loop.md states the rules to users.
"""

import bisect
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from redraft.core.calls import text_of
from redraft.core.feedback import CLAIM_FAULTS, Feedback, Finding, fail
from redraft.engine.candidates import LOST_TEXT, Candidate
from redraft.engine.evasions import evaded_sources
from redraft.engine.plan import Plan
from redraft.formats.diffs import matches
from redraft.formats.elision import elision_in
from redraft.formats.markdown import code_blocks

_LONG_WORDS = 100
_ANCHOR_WORDS = 3  # a shorter run of shared words may be chance
_DROPPED_WORDS = 8  # with nothing in their place
_CONDENSED_WORDS = 30  # beyond twice those that replace them
_PHRASE_WORDS = 4
_RESTORE = "Write out the whole text, and change only what was faulted."

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")
_PASSAGE = re.compile(r"\S(?:[^\n.!?。।]|[.!?](?!\s|\Z)|(?<=\d)\.|\n(?=[a-z]))*+[.!?。।]?")
_SHORTENING_KINDS = {"too-long", "too-many"}
_SHORTEN = re.compile(
    r"(?<!not )(?<!n't )(?<!n’t )(?<!never )(?<!without )\b"
    r"(?:shorte[nr]|summari[sz]e|condense|abridge"
    r"|trim(?! (?:the )?(?:trailing|leading|white))|tighten|boil|halve|too (?:long|wordy|verbose)"
    r"|cut (?:\w+ ){0,2}(?:down|by|to|in half)|(?:is|be|it|more) (?:concise|brief|short|succinct)"
    r"|(?:write|give|into|as) (?:me )?(?:an? )?(?:\w+ )?(?:summary|abstract)|keep only|only keep"
    r"|(?:fewer|too many) words|conciseness|brevity)\b",
    re.IGNORECASE,
)
_REPEAT = re.compile(r"\b(?:repeat|twice|times|copies|duplicate|chorus|refrain|song)", re.I)
_REMOVE = re.compile(
    r"(?<!not )(?<!n't )(?<!never )\b(?:remove|delete|drop|omit|cut|leave out|take out|redundant"
    r"|duplicate|irrelevant|off.topic)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Passage:
    """A sentence or a line, and which of the text's words it holds."""

    text: str
    start: int
    end: int
    words: range


def lost_text(plan: Plan, text: str, parent: Candidate | None) -> Feedback | None:
    """The failing verdict on a model's draft, if it elides or drops text."""
    original = parent and parent.last_whole
    prompt = "\n".join([*map(text_of, plan.messages), *plan.requirements])
    prompt = prompt.replace(plan.shown_sources, "") if plan.shown_sources else prompt
    before = original.text if original else ""
    note = elision_in(text, f"{before}\n{prompt}")
    if note and (original or _elides_prompt(plan, text, note.start(), prompt)):
        message = f'"{note[0].strip()}" stands in for text that is left out. {_RESTORE}'
        return fail(LOST_TEXT, message, span=note.span())
    if not (parent and original) or plan.form == "code":  # a program's tests say what it needs
        return None
    if evasion := evaded_sources(plan, original, text):
        return fail(LOST_TEXT, evasion)
    if (
        plan.form == "text"
        and _is_padded(before, text)
        and not _REPEAT.search(prompt.replace(before, ""))
    ):
        return fail(LOST_TEXT, "It says the same words over again. Write each passage once.")
    if len(_WORD.findall(before)) <= _LONG_WORDS:
        return None
    findings = list(_findings_since(original, parent))
    lines = set(before.split("\n"))
    orders = "\n".join(line for line in prompt.replace(before, "").split("\n") if line not in lines)
    if _asks_for_less(findings, orders):
        return None
    is_users = plan.draft is not None
    if not (lost := _dropped(before, text, findings, orders, is_users=is_users)):
        return None
    count = sum(len(passage.words) for passage in lost)
    message = f'It drops {count:,} words that no finding concerned, from "{lost[0].text[:80]}" on.'
    return fail(LOST_TEXT, f"{message} {_RESTORE}")


def _elides_prompt(plan: Plan, text: str, at: int, prompt: str) -> bool:
    """In a first draft, a note stands for a long text in the prompt. A snippet may have one."""
    in_snippet = any(block.start <= at < block.end for block in code_blocks(text))
    return len(prompt.split()) > _LONG_WORDS and (plan.form == "code" or not in_snippet)


def _is_padded(before: str, after: str) -> bool:
    """Whether a third of the revision is further copies of phrases that the text had once."""
    old, new = _phrases(before), _phrases(after)
    copies = sum(count - 1 for phrase, count in new.items() if old[phrase] == 1)
    return copies >= _PHRASE_WORDS and 3 * copies >= new.total()


def _phrases(text: str) -> Counter[tuple[str, ...]]:
    words = _WORD.findall(text.casefold())
    return Counter(zip(*(words[start:] for start in range(_PHRASE_WORDS)), strict=False))


def _findings_since(original: Candidate, draft: Candidate | None) -> Iterator[Finding]:
    """The original's findings, and those of later drafts that hold for any text."""
    while draft:
        for _, feedback in draft.judged:
            found = feedback.findings if feedback.verdict == "fail" else ()
            yield from (each for each in found if draft is original or not each.span)
        draft = None if draft is original else draft.parent


def asks_to_remove(orders: Sequence[str]) -> bool:
    return any(map(_REMOVE.search, orders))


def _asks_for_less(findings: Sequence[Finding], orders: str) -> bool:
    return bool(_SHORTEN.search(orders)) or any(
        each.kind in (*_SHORTENING_KINDS, "person")  # a person sees the result, and decides
        or (not each.span and _SHORTEN.search(each.message))
        for each in findings
    )


def _dropped(
    before: str, after: str, findings: Sequence[Finding], orders: str, *, is_users: bool
) -> list[_Passage]:
    passages = _passages(before)
    old, new = (_WORD.findall(text.casefold()) for text in (before, after))
    anchors = [run for run in matches(old, new) if run[2] >= _ANCHOR_WORDS]
    if not is_users and 2 * sum(size for *_, size in anchors) < len(new):
        return []  # a model may replace its own draft by a different one
    concerned = _concerned(passages, findings)
    moved = _moved(passages, old, _passages(after), new)
    is_halved = 2 * len(new) < len(old) and not any(f.kind in CLAIM_FAULTS for f in findings)
    vague = [each for each in findings if not each.span and not each.missing]
    if not is_halved and asks_to_remove([orders, *(each.message for each in vague)]):
        return []
    # A fault with no place may lie in any sentence or two, which the revision may then remove.
    has_unplaced_fault = any(each.kind != "too-short" for each in vague)
    least = _CONDENSED_WORDS if has_unplaced_fault else _DROPPED_WORDS

    lost: list[_Passage] = []
    for gap, written in _gaps(passages, anchors, len(old), len(new)):
        gone = [each for each in gap if each not in moved and (is_halved or each not in concerned)]
        size = sum(len(each.words) for each in gone)
        is_section = any(each.text.startswith("#") for each in gone[:-1])
        is_bare = written < _ANCHOR_WORDS and size >= (_DROPPED_WORDS if is_section else least)
        if is_bare or size - 2 * written >= _CONDENSED_WORDS:
            lost += gone
    if lost or not is_halved:
        return lost
    return [each for each in passages if each not in moved]


def _passages(text: str) -> list[_Passage]:
    found, count = [], 0
    for match in _PASSAGE.finditer(text):
        if size := len(_WORD.findall(match[0].casefold())):
            found.append(_Passage(match[0], *match.span(), range(count, count + size)))
            count += size
    return found


def _concerned(passages: list[_Passage], findings: Sequence[Finding]) -> set[_Passage]:
    """Those that a finding places, or that hold something that it quotes."""
    starts = [each.start for each in passages]
    found: set[_Passage] = set()
    for start, end in (each.span for each in findings if each.span):
        found.update(
            passages[max(bisect.bisect(starts, start) - 1, 0) : bisect.bisect_left(starts, end)]
        )
    quotes = (
        re.findall(r'["“`]([^"“”`\n]{2,})["”`]', each.message)
        for each in findings
        if not each.missing
    )
    for quote in {each.casefold() for each in itertools.chain(*quotes)}:
        found.update(each for each in passages if quote in each.text.casefold())
    return found


def _moved(
    passages: list[_Passage], old: list[str], revised: list[_Passage], new: list[str]
) -> set[_Passage]:
    """Those that the revision still has somewhere, word for word. Each copy counts once."""
    kept = Counter(tuple(new[each.words.start : each.words.stop]) for each in revised)
    had = Counter(tuple(old[each.words.start : each.words.stop]) for each in passages)
    return {
        each
        for each in passages
        if kept[words := tuple(old[each.words.start : each.words.stop])] >= had[words]
    }


def _gaps(
    passages: list[_Passage], anchors: list[tuple[int, int, int]], old_size: int, new_size: int
) -> Iterator[tuple[list[_Passage], int]]:
    """Each run of passages that is gone, and how many new words stand in its place."""
    position = [-1] * old_size  # of each old word in the revision
    for a, b, size in anchors:
        position[a : a + size] = range(b, b + size)

    def is_gone(passage: _Passage) -> bool:
        return 2 * sum(position[index] >= 0 for index in passage.words) < len(passage.words)

    kept = [index for index, at in enumerate(position) if at >= 0]
    for gone, run in itertools.groupby(passages, is_gone):
        if gone:
            gap = list(run)
            first = bisect.bisect_left(kept, gap[0].words.start)
            last = bisect.bisect_left(kept, gap[-1].words.stop)
            old_from, old_to = (
                kept[first - 1] if first else -1,
                kept[last] if kept[last : last + 1] else old_size,
            )
            new_from = position[old_from] if first else -1
            new_to = position[old_to] if old_to < old_size else new_size
            # Words at the edges of the neighbours that were only reworded are not this gap's.
            edges = (old_to - old_from - 1) - sum(len(each.words) for each in gap)
            yield gap, max(new_to - new_from - 1 - (last - first) - edges, 0)

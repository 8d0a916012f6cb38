"""`auto`: make the smallest change that could work, and start afresh when revising does not pay."""

from functools import partial

from redraft.core.results import StopReason
from redraft.core.threads import SLOW_CHARACTERS, off_loop_if
from redraft.engine.candidates import Candidate
from redraft.engine.run import ActiveRun
from redraft.formats.diffs import share_kept
from redraft.strategies.auto.agreement import Agreement, needs_agreement
from redraft.strategies.auto.editing import Editor
from redraft.strategies.auto.mending import mend, mended
from redraft.strategies.auto.patching import Patcher
from redraft.strategies.auto.rethinking import Rethinker

_NEAR_COPY = 0.9


async def auto(run: ActiveRun) -> StopReason:
    agreement, editor, patcher = Agreement(run), Editor(run), Patcher(run)
    rethinker = Rethinker(run)
    run.choose = agreement.choose
    if not needs_agreement(run):
        run.tries_again = True
        await run.draft()
    elif reason := await agreement.poll():
        return reason

    tidy = partial(mended, critics=run.plan.critics)
    began_again = False
    while not (reason := run.reason_to_stop()):
        stuck = run.latest.is_repeat or run.stalled
        if stuck and began_again:
            return "repeat" if run.latest.is_repeat else "stall"
        began_again = False
        if await mend(run) or await editor.edit() or await patcher.patch():
            continue
        began_again = stuck
        if await rethinker.rethink():
            continue
        is_long = len(run.latest.text) > SLOW_CHARACTERS
        if stuck or await off_loop_if(is_long, lambda: _has_rewriting_failed(run.drafts)):
            await run.draft(tidy=tidy)
        else:
            await run.revise(tidy=tidy)
    return reason


def _has_rewriting_failed(drafts: list[Candidate]) -> bool:
    return _is_rambling(drafts[-1]) or any(map(_is_futile, drafts))


def _is_futile(draft: Candidate) -> bool:
    """Whether it is a near copy of its parent that is worse, or draws the same findings."""
    parent = draft.parent
    if draft.has_bad_edit:  # it is no rewrite, and its finding says how to make one
        return False
    if parent is None or not (draft.rank < parent.rank or draft.findings == parent.findings):
        return False
    return draft.rank <= parent.rank and share_kept(parent.text, draft.text) >= _NEAR_COPY


def _is_rambling(draft: Candidate) -> bool:
    """Whether it was cut off while it said the same thing again and again."""
    words = draft.text.split() if draft.defect else []
    phrases = list(zip(words, words[1:], words[2:], strict=False))
    return 2 * len(set(phrases)) < len(phrases)

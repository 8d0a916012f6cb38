"""Keeps a draft, and has one passage rewritten or only what it lacks added."""

import math
from dataclasses import replace
from typing import Any

from redraft.core.calls import Request, assistant, user
from redraft.core.summary import plural
from redraft.core.threads import SLOW_CHARACTERS, off_loop_if
from redraft.engine.candidates import Candidate
from redraft.engine.run import ActiveRun
from redraft.formats.replies import draft_in, without_echo
from redraft.formats.sentences import finished_sentences
from redraft.strategies.auto.mending import can_mend, mended
from redraft.strategies.auto.patches import Part, Patch, patch_for

# A shorter draft is rewritten first: that costs no more than a patch, and reads better.
_LONG_WORDS = 40
_FEWEST_WORDS_TO_PATCH = 10
_WORDS_A_SENTENCE = 2  # of those that are missing
_SET_WORDS: tuple[Part, ...] = ("opening", "ending")  # the model must copy these


class Patcher:
    def __init__(self, run: ActiveRun) -> None:
        self._run = run
        self._misses: dict[int, int] = {}  # by draft: how many patches in a row gained nothing

    async def patch(self) -> bool:
        """Add a patched copy of the latest draft. False if no patch suits it."""
        run, parent = self._run, self._run.latest
        is_long = len(parent.text) > SLOW_CHARACTERS
        if not (patch := await off_loop_if(is_long, lambda: self._patch_for(parent))):
            return False
        varied = False if patch.part in _SET_WORDS else None
        reply = await run.write("extend", self._request(parent, patch), varied=varied)
        new = draft_in(reply.text, "text", revises=parent.text)
        if reply.cut_off and patch.part == "words" and (finished := finished_sentences(new)):
            new, reply = finished, replace(reply, finish_reason="stop")  # each stands alone
        new = without_echo(new, patch.findings)
        # A patch that does not fit leaves the draft as it was, and the next round rewrites it.
        text = await off_loop_if(is_long, lambda: patch.applied(new)) or parent.text
        added = await run.add(mended(text, run.plan.critics), parent, reply)
        if added.quality <= parent.quality:
            self._misses[added.number] = self._misses.get(parent.number, 0) + 1
        return True

    def _patch_for(self, draft: Candidate) -> Patch | None:
        run = self._run
        if draft.defect or run.plan.form != "text" or not run.drafter.model.profile.is_chat:
            return None
        if not run.drafter.writes_text:
            return None
        # Faults of form are mended afterwards, with no call.
        faults = [said for critic, said in draft.judged if not can_mend(critic, draft.text)]
        findings = [each for said in faults if said.verdict == "fail" for each in said.findings]
        if not (patch := patch_for(draft.text, findings)):
            return None
        misses = self._misses.get(draft.number, 0)
        if patch.part == "words":  # each is a step of its own, so one miss is no reason to stop
            return patch if misses < 2 else None
        least = _FEWEST_WORDS_TO_PATCH if draft.parent else _LONG_WORDS
        return patch if not misses and len(draft.text.split()) >= least else None

    def _request(self, draft: Candidate, patch: Patch) -> Request:
        drafter = self._run.drafter
        unmet = [c for c, said in draft.judged if set(said.findings) & set(patch.findings)]
        missing = [word for finding in patch.findings for word in finding.missing]
        order = drafter.prompts.patch[patch.part].format(
            passage=patch.surroundings,
            sentences=plural(math.ceil(len(missing) / _WORDS_A_SENTENCE), "short sentence"),
            missing=f"{', '.join(missing)}.",
            requirements=drafter.requirements(unmet),
        )
        is_excerpt = drafter.prompts.shows_passage_only and len(draft.text.split()) > _LONG_WORDS
        is_said_in_order = patch.part == "words" and drafter.prompts.shows_passage_only
        said = "" if is_said_in_order else drafter.findings(patch.findings)
        messages = (
            *drafter.first_messages(),
            assistant(patch.surroundings if is_excerpt else draft.text),
            user(drafter.joined(said, order.rstrip())),
        )
        hints: dict[str, Any] = {"length": "list"} if patch.part == "words" else {}
        is_novel = patch.part not in _SET_WORDS
        return replace(drafter.plan.sampling, messages=messages, novel=is_novel, **hints)

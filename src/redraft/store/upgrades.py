"""Takes up work that an older release stored.

Its calls were worded otherwise, so its runs cannot be replayed. The migration freezes them all. One
that has to go on is thawed here: it restarts from its best draft, with its spending and reviews.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from redraft.core.feedback import Feedback
from redraft.core.results import Draft
from redraft.store.records import Entry, StoredRun
from redraft.store.restarts import Restart, latest_restart
from redraft.store.runs import Store
from redraft.store.verdict_keys import person_place, verdict_entry, verdict_key

_LOCAL_MODEL_OF_FORMAT_1 = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def with_local_model(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Stored settings. Format 1 did not say which model `local` meant, and a job's key is a hash
    of its settings, so no migration can add that."""
    return {"local_model": _LOCAL_MODEL_OF_FORMAT_1, **stored}


def thaw(store: Store, run: StoredRun) -> None:
    with store.database.transaction():
        for entry in _restart_of(run, store.entries(run.id)):
            store.record_now(run.id, entry)
        store.database.execute(  # they stay for the record, and are not used again
            "UPDATE entries SET key = 'before-upgrade/' || key"
            " WHERE run = ? AND key GLOB 'verdict/*' AND key NOT GLOB 'verdict/person*/*'",
            (run.id,),
        )
        store.database.execute("UPDATE runs SET is_frozen = 0 WHERE id = ?", (run.id,))


def _restart_of(run: StoredRun, entries: Sequence[Entry]) -> list[Entry]:
    drafts = max(run.result.drafts if run.result else (), run.progress, key=len)
    restart, _ = latest_restart(entries)
    first_round = len(restart.earlier) if restart else 0
    best = _best(run, drafts, first_round)
    if best is None or (restart and len(drafts) == first_round + 1):
        return []  # there is nothing to keep, or only a reviewer's text, which has its restart
    text = drafts[best].text
    earlier = drafts[:-1] if best == len(drafts) - 1 else drafts
    key = verdict_key(person_place(first_round), text)
    review = next(
        (Feedback.from_dict(entry.outcome) for entry in entries if entry.key == key), None
    )
    if review and review.answer is not None:  # format 1 kept a reviewer's edit in their verdict
        approval = replace(review, verdict="pass", score=1, findings=(), answer=None)
        edit = Restart(review.answer, drafts).to_entry()
        return [edit, verdict_entry(person_place(len(drafts)), review.answer, approval)]
    carried = [verdict_entry(person_place(len(earlier)), text, review)] if review else []
    return [Restart(text, earlier, submitted_by_reviewer=False).to_entry(), *carried]


def _best(run: StoredRun, drafts: Sequence[Draft], first_round: int) -> int | None:
    """Of those that are whole and in words, from the last that a person saw onwards."""
    reviewed = [
        i
        for i, d in enumerate(drafts)
        if any(feedback.critic == "human" for feedback in d.feedback)
    ]
    usable = [
        index
        for index in range(max([first_round, *reviewed]), len(drafts))
        if not drafts[index].tool_calls
        and all(feedback.critic != "complete" for feedback in drafts[index].feedback)
    ]
    if run.result and not run.progress and run.result.best in usable:
        return run.result.best
    # Of equals the last, since it may hold what a reviewer asked for.
    return max(reversed(usable), key=lambda index: drafts[index].score, default=None)

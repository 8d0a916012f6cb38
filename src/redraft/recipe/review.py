"""A person's answer to a waiting run, and the recipe that lets the run go on."""

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from redraft.core import limits
from redraft.core.calls import fingerprint
from redraft.core.errors import InputError
from redraft.core.feedback import PASS, Feedback, fail
from redraft.core.parts import Parts
from redraft.core.results import Draft, Run
from redraft.core.settings import OPTIONS, Settings
from redraft.core.stored_settings import has_python_objects
from redraft.formats.splicing import laid_out_like
from redraft.recipe.recipe import Recipe
from redraft.store.jobs import find_job
from redraft.store.records import Entry, StoredRun
from redraft.store.restarts import Restart, latest_restart
from redraft.store.runs import Store
from redraft.store.upgrades import with_local_model
from redraft.store.verdict_keys import person_place, verdict_entry, verdict_key
from redraft.tasks.files import Snapshot


@dataclass(frozen=True)
class Review:
    approve: bool = False
    feedback: str | None = None
    edit: str | None = None
    """The person's own text, which becomes the answer."""

    def __post_init__(self) -> None:
        texts = [text for text in (self.feedback, self.edit) if text is not None]
        if bool(self.approve) + len(texts) != 1:
            raise InputError("Give exactly one answer: approve, feedback or an edit.")
        if texts and not (isinstance(texts[0], str) and texts[0].strip()):
            raise InputError("The feedback or edit is empty. Say what should change.")
        limits.enforce_on_input(texts, "The review")


class MovedOnError(InputError):
    """The draft that a review is about no longer waits for one."""


def not_waiting(run: StoredRun) -> MovedOnError:
    problem = f"Run {run.id[:8]} is not waiting for a review: it is {run.status}."
    return MovedOnError(f"{problem} --reopen puts it back in the queue.")


def is_open(store: Store, run: StoredRun) -> bool:
    """Whether it waits for an answer that nobody has given."""
    if not run.result or run.result.status != "waiting" or run.status == "replaced":
        return False
    first_round = _first_round(entries := store.entries(run.id))
    answer = verdict_key(person_place(first_round), run.result.text or "")
    return first_round < len(run.result.drafts) and all(entry.key != answer for entry in entries)


def record_review(store: Store, seen: Run | None, run_id: str, review: Review) -> None:
    """Record the answer to the run as its reviewer has `seen` it. The same answer twice is one."""
    with store.database.transaction():
        run, recorded = store.find(run_id), store.entries(run_id)
        if not seen or seen.status != "waiting" or run.status == "replaced":
            raise not_waiting(run)
        if review.edit and (names := store.recipe(run.recipe).get("edited")):
            review = Review(edit=_of_all_files(review.edit, names, seen.text or ""))
        entries = _entries(seen, review, _first_round(recorded))
        if all(any(_is_same(new, old) for old in recorded) for new in entries):
            return
        now = run.result and (run.result.text, len(run.result.drafts))
        if not is_open(store, run) or now != (seen.text, len(seen.drafts)):
            raise MovedOnError(f"Run {run.id[:8]} has already been given another answer.")
        for entry in entries:
            store.record_now(run.id, entry)
        store.note_review(run.id)


def reopen(store: Store, run_id: str) -> None:
    """Put a run's answer back in the review queue. It makes no call."""
    with store.database.transaction():
        run = store.find(run_id)
        if is_open(store, run):
            return
        if refusal := why_not_reopened(store, run):
            raise InputError(f"Run {run.id[:8]} cannot be reopened: {refusal}.")
        assert run.result and run.result.best is not None
        result, answer = run.result, run.result.drafts[run.result.best]
        earlier = result.drafts
        restart, _ = latest_restart(store.entries(run.id))
        if restart and len(restart.earlier) >= len(earlier):  # an edit that it has yet to act on
            earlier = (*restart.earlier, answer := Draft(restart.text))
            result = replace(result, text=answer.text, answer=answer.text)
        store.record_now(run.id, Restart(answer.text, earlier).to_entry())
        drafts = (*earlier, _with_review(answer, Feedback("pending")))
        result = replace(result, drafts=drafts, best=len(earlier), error=None, _trail=())
        store.finish_now(replace(result, status="waiting", stop_reason="waiting"))


def why_not_reopened(store: Store, run: StoredRun) -> str | None:
    job = find_job(store, run.job)
    if job and job.kind in ("eval", "audit", "learn"):
        return f"that would change the figures of its {job.kind}"
    settings = store.recipe(run.recipe)
    is_written = run.status == "passed" and settings.get("order", {}).get("write")
    if is_written or ("edited" in settings and "order" not in settings):
        return "its files may have changed since"
    if run.status == "running":
        return "it is running"
    if not run.result or run.result.best is None or run.result.tool_calls:
        return "it has no answer in words"
    return None


def _of_all_files(edit: str, names: Sequence[str], seen: str) -> str:
    """With the files that it leaves out, and each file's own line ends."""
    old = Parts(dict.fromkeys(names, "")).as_edited(seen)
    new = old.as_edited(edit).texts.items()
    return Parts({name: laid_out_like(old.texts.get(name, "\n"), text) for name, text in new}).text


def _first_round(entries: Sequence[Entry]) -> int:
    restart, _ = latest_restart(entries)
    return len(restart.earlier) if restart else 0


def _entries(seen: Run, review: Review, first_round: int) -> list[Entry]:
    text, verdict, restart = seen.text or "", PASS, []
    if review.feedback is not None:
        verdict = fail("person", review.feedback)
    elif review.edit is not None and review.edit != text:
        replaced = _with_review(seen.drafts[-1], fail("edit", "The reviewer edited it."))
        text, first_round = review.edit, len(seen.drafts)
        restart = [Restart(text, (*seen.drafts[:-1], replaced)).to_entry()]
    return [*restart, verdict_entry(person_place(first_round), text, _by_a_person(verdict))]


def _is_same(new: Entry, old: Entry) -> bool:
    return new.key == old.key and fingerprint(new.outcome) == fingerprint(old.outcome)


def _by_a_person(verdict: Feedback) -> Feedback:
    return replace(verdict, critic="human")


def _with_review(draft: Draft, verdict: Feedback) -> Draft:
    others = (feedback for feedback in draft.feedback if feedback.critic != "human")
    return replace(draft, feedback=(*others, _by_a_person(verdict)))


def stored_recipe(settings: Mapping[str, Any], headers: Mapping[str, str]) -> Recipe | None:
    """None if the run uses Python objects, which only its own `Refiner` has."""
    if has_python_objects(settings):
        return None
    if missing := [name for name in settings["header"] if name not in headers]:
        raise InputError(f"Header values are never stored. Add --header {missing[0]}=VALUE.")
    options = {name: value for name, value in settings.items() if name in OPTIONS and value != []}
    snapshot = Snapshot(settings["files"], with_local_model(settings)["local_model"])
    overrides = Settings.of({**options, "header": headers})
    return edit_of(settings, overrides, snapshot) or Recipe(overrides, snapshot)


def edit_of(stored: Mapping[str, Any], settings: Settings, files: Snapshot) -> Recipe | None:
    """The recipe of a stored run of `edit`. It is built on this layer, and so is found by name."""
    resumed = "edited" in stored and pkgutil.resolve_name(
        "redraft.editing.entry:EditRecipe.resumed"
    )
    return resumed(stored, settings, files) if resumed else None

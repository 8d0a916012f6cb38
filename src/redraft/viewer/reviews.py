"""Takes a person's review, and has the run go on."""

import asyncio
import sys
from collections.abc import Mapping

from redraft.core.errors import InputError
from redraft.formats.splicing import laid_out_like
from redraft.recipe.review import Review, is_open
from redraft.store import browsing
from redraft.store.records import StoredRun
from redraft.store.runs import Store

_PROCESSES = 3  # each may load a model


def review_in(form: Mapping[str, str], shown: str) -> Review:
    """The answer in the review form. Raises InputError rather than drop a text that was typed."""
    answer, feedback, edit = form.get("answer"), form.get("feedback", ""), form.get("edit")
    is_edited = edit is not None and edit != as_in_a_form(shown)
    if answer not in ("approve", "feedback", "edit"):
        raise InputError("Give exactly one answer: approve, feedback or an edit.")
    if feedback.strip() and is_edited:
        raise InputError("You have both feedback and an edit. Which should count? Clear the other.")
    if answer == "feedback" and not is_edited:
        return Review(feedback=feedback)
    if feedback.strip():
        raise InputError("You have feedback that is not sent. Send it, or clear it to approve.")
    if not is_edited:
        return Review(approve=True)
    if answer == "feedback":
        raise InputError("You have an edit and no feedback. Save the edit, or undo it.")
    return Review(edit=laid_out_like(shown, edit or "") if "\r\n" in shown else edit)


def as_in_a_form(text: str) -> str:
    """A text as it comes back from a browser's text area, untouched."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


class ReviewQueue:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._places = asyncio.Semaphore(_PROCESSES)
        self.working: dict[str, asyncio.Task[None]] = {}
        self.troubles: dict[str, str] = {}
        """Why a run whose review is recorded could not go on here."""

    def next_open(self, after: str | None = None) -> StoredRun | None:
        runs = map(self._store.get, browsing.waiting_after(self._store, after))
        return next((run for run in runs if run and is_open(self._store, run)), None)

    def go_on(self, run_id: str) -> None:
        self.working[run_id] = asyncio.create_task(self._go_on(run_id, self.working.get(run_id)))

    async def _go_on(self, run_id: str, earlier: asyncio.Task[None] | None) -> None:
        if earlier:  # it has stored its draft, and its process has yet to end
            await earlier
        self.troubles.pop(run_id, None)
        try:
            async with self._places:
                complaint = await self._resume(run_id)
            if (run := self._store.get(run_id)) and run.has_review_due:
                self.troubles[run_id] = complaint.strip().rpartition("\n")[2]
        finally:
            if self.working[run_id] is asyncio.current_task():
                del self.working[run_id]

    async def _resume(self, run_id: str) -> str:
        """In a process of its own: each run has its own folder, and may load a model."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "redraft", "review", run_id),
            *("--store", self._store.database.path),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            return (await process.communicate())[1].decode(errors="replace")
        except asyncio.CancelledError:  # the viewer is stopping; its next start goes on
            if process.returncode is None:
                process.terminate()
            await process.communicate()
            raise

"""Progress: a bar on a terminal, and a line now and then in a log."""

import contextlib
import re
import shlex
import sys
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from pathlib import Path
from typing import Any, TypeVar

from redraft.cli import terminal
from redraft.core.events import Event, Listener
from redraft.core.summary import spending
from redraft.core.threads import wait_for
from redraft.engine.budget import JobCapError
from redraft.formats.logs import shortened
from redraft.jobs.job import Job, JobSettings
from redraft.store.runs import Store

T = TypeVar("T")
JobBody = Callable[[Store | None, JobSettings, Callable[[Job], object]], Coroutine[Any, Any, T]]

_BAR_SECONDS = 0.25
_LOG_SECONDS = 30
_STALE_SECONDS = 2
_LOGGED_CHARACTERS = 2000


def run_job(rows: int, options: dict[str, Any], store: Store | None, work: JobBody[T]) -> T:
    caps = JobSettings(options["total_tokens"], options["total_usd"], options["fresh"])
    progress = _JobProgress(rows)
    try:
        return progress.follow(work(store, caps, progress.watch))
    except KeyboardInterrupt:
        terminal.note("Stopped." + " Run the same command to go on." * (store is not None))
        raise


def run_learning_job(
    rows: int, options: dict[str, Any], store: Store | None, work: JobBody[T]
) -> T:
    """One that has nothing to show until it has ended."""
    try:
        return run_job(rows, options, store, work)
    except JobCapError:
        if options["as_json"]:
            unknown = dict.fromkeys(("before", "after", "interval"))
            terminal.say_json({**unknown, "rows": 0, "written": False})
        terminal.note("The job's cap was reached, and nothing was written. Raise it to go on.")
        sys.exit(1)


class _JobProgress:
    def __init__(self, total: int) -> None:
        self.total = total
        self._job: Job | None = None
        self._activity, self._activity_at = "", 0.0

    def watch(self, job: Job) -> None:
        self._job, job.on_event = job, self._on_event
        while job.notices:  # before anything is spent
            terminal.note(job.notices.pop(0))
        job.save(command=job.recipe.roles.drafter.without_secrets(_command_to_go_on()))

    def _on_event(self, event: Event) -> None:
        if event.kind == "progress":
            self._activity = f"{event.text} {event.fraction:.0%}" if event.fraction else event.text
            self._activity_at = time.monotonic()
        elif event.kind == "warning" and self._job and event.text not in self._job.notices:
            self._job.notices.append(event.text)
        elif event.kind == "call" and time.monotonic() - self._activity_at > _STALE_SECONDS:
            self._activity = ""

    def _read(self) -> tuple[int, str]:
        """The rows done, and a few words on them."""
        if self._job is None:
            return 0, ""
        finished = dict(self._job.finished)  # a copy, since the job runs on another thread
        rows = sum(finished.values())
        counts = [f"{count:,} {status}" for status, count in finished.items()]
        return rows, " · ".join(filter(None, [*counts, spending(self._job.usage), self._activity]))

    def follow(self, work: Coroutine[Any, Any, T]) -> T:
        ended, is_watched = threading.Event(), sys.stderr.isatty()
        with self._bar() if is_watched else contextlib.nullcontext(self._log) as show:

            def keep_showing() -> None:
                while not ended.wait(_BAR_SECONDS if is_watched else _LOG_SECONDS):
                    show(*self._read())

            watcher = threading.Thread(target=keep_showing, daemon=True)
            watcher.start()
            try:
                return wait_for(work)
            finally:
                ended.set()
                watcher.join()

    def _log(self, done: int, words: str) -> None:
        terminal.note(f"{time.strftime('%X')} {done:,}/{self.total:,} · {words}")

    @contextlib.contextmanager
    def _bar(self) -> Iterator[Callable[[int, str], None]]:
        from rich import progress

        with progress.Progress(
            progress.BarColumn(bar_width=None),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.TimeRemainingColumn(),
            console=terminal.console(),
            transient=True,
            auto_refresh=False,
            speed_estimate_period=300,
        ) as bar:
            task = bar.add_task("", total=self.total)
            yield lambda done, words: bar.update(
                task, completed=done, description=words, refresh=True
            )


def _command_to_go_on() -> str:
    """This command line, less --fresh and the values of headers, which are never stored."""
    words: list[str] = []
    for word in sys.argv[1:]:
        if words[-1:] == ["--header"] or word.startswith("--header="):
            word = re.sub(r"(?s)((?:--header=)?[^=]*=).*", r"\1VALUE", word)
        words += [word] * (word != "--fresh")
    command = f"cd {shlex.quote(str(Path.cwd()))} && {shlex.join(['redraft', *words])}"
    return command.encode(errors="replace").decode()


class PlainProgress:
    """For logs: says once why a long wait has begun."""

    def __init__(self) -> None:
        self._printed: set[str] = set()

    def __call__(self, event: Event) -> None:
        if event.kind == "compared":
            terminal.note(shortened(event.text, _LOGGED_CHARACTERS))
        if event.text in self._printed:
            return
        if event.fraction is not None or event.kind == "warning":
            self._printed.add(event.text)
            terminal.note(event.text if event.kind == "warning" else f"{event.text}…")


@contextlib.contextmanager
def showing_progress() -> Iterator[Listener]:
    """A listener that draws events on a terminal, and keeps a log short."""
    if sys.stderr.isatty():
        from redraft.cli.live import LiveView

        with LiveView() as view:
            yield view
    else:
        yield PlainProgress()

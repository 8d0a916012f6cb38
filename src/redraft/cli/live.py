"""Shows a run as it happens."""

from dataclasses import replace
from typing import Self

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.text import Text

from redraft.cli import rendering, terminal
from redraft.core.events import Event

_ACTIVITIES = {"drafting": "Drafting", "revising": "Revising", "judging": "Judging"}


class LiveView:
    def __init__(self) -> None:
        self._console = terminal.console()
        self._spinner = Spinner("dots")
        self._activity = ""
        self._progress: Event | None = None
        self._streamed = ""
        self._previous: str | None = None
        self._as_a_warning: Event | None = None
        self._live = Live(
            console=self._console,
            get_renderable=self._current,
            transient=True,
            refresh_per_second=8,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def __call__(self, event: Event) -> None:
        if event.kind != "text":
            self._progress = None
        if event.kind == "progress":
            self._progress = event
            self._live.start()
        elif event.kind in _ACTIVITIES:
            self._activity, self._streamed = _ACTIVITIES[event.kind], ""
            self._live.start()
        elif event.kind == "text":
            self._streamed += event.text
        elif event.kind == "draft":
            self._activity, self._streamed = "Checking", ""
            self._live.start(refresh=True)
            rendering.print_text(self._console, event.round, event.text, self._previous)
            self._previous = event.text
        elif event.feedback:
            rendering.print_feedback(self._console, event.feedback)
        elif event.kind in ("notice", "warning") and event != self._as_a_warning:
            self._as_a_warning = replace(event, kind="warning")  # some are sent as both
            self._streamed = ""  # a retried call streams again from the start
            self._console.print(rendering.indented(event.text, style="yellow"))
        elif event.kind == "compared":
            self._console.print(rendering.indented(f"{event.text}\n", style="cyan"))
        elif event.draft:
            self._console.print()

    def _current(self) -> RenderableType:
        progress = self._progress
        words = " · ".join(filter(None, [self._activity, progress.text if progress else ""]))
        self._spinner.update(text=Text(words, "dim"))
        if progress and progress.fraction is not None:
            return Group(self._spinner, ProgressBar(1, progress.fraction, width=40))
        lines = Text(terminal.printable(self._streamed[-4000:])).wrap(
            self._console, max(self._console.width - 2, 10)
        )
        tail = Text("\n").join(lines[-max(self._console.height - 4, 1) :])
        return Group(self._spinner, rendering.indented(tail))

"""Runs one refinement in front of a person or a pipe, and reports it."""

import contextlib
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from redraft.cli import terminal
from redraft.cli.person import ask_person, can_ask, record_typed
from redraft.cli.progress import showing_progress
from redraft.core.errors import RedraftError
from redraft.core.events import Event
from redraft.core.results import Run
from redraft.core.summary import cited_lines, summary_line
from redraft.core.threads import wait_for
from redraft.editing.entry import EditRecipe
from redraft.editing.patch import unified_diff
from redraft.engine.execution import Context
from redraft.jobs.caps import run_under_its_cap
from redraft.recipe.recipe import Recipe
from redraft.store.records import RunInput
from redraft.store.runs import Store
from redraft.tasks.files import TextFile


def follow(
    recipe: Recipe,
    start: RunInput,
    run_id: str,
    store: Store | None,
    *,
    as_json: bool,
    seen: int = 0,
    may_ask: bool = True,
    draft_file: TextFile | None = None,
) -> NoReturn:
    """`seen` is how many of the run's drafts the person has been shown already.

    If the text of `draft_file` is the answer, that file is printed byte for byte.
    """
    watched = sys.stderr.isatty()
    began = time.monotonic()
    with contextlib.ExitStack() as stack:
        journal = store
        if store is None and recipe.asks_person and can_ask():
            folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            journal = Store(Path(folder, "runs.db"))
        context = Context(run_id, journal, stream=watched)
        run = play(recipe, start, context, seen)
        while run.status == "waiting" and journal and may_ask and can_ask():
            if isinstance(recipe, EditRecipe):
                terminal.note(run.answer or "")
            if (review := ask_person(run.text or "")) is None:
                break
            record_typed(journal, run, review)
            run = play(recipe, start, context, len(run.drafts))
    data = draft_file.data if draft_file and run.answer == draft_file.text else None
    if isinstance(recipe, EditRecipe):
        data = unified_diff(recipe.changes(run))
    shows_words = isinstance(recipe, EditRecipe) and not as_json and _show_words(recipe, run)
    if as_json:
        terminal.say_json(run.to_dict())
    elif data is not None and not terminal.output().isatty():
        terminal.output().buffer.write(data)
        terminal.output().flush()
    elif run.answer is not None and not shows_words:
        terminal.say(run.answer.removesuffix("\n"))
    if isinstance(recipe, EditRecipe):
        for finding in run.findings * watched:
            terminal.note(f"- {finding}")
    elif run.text and run.answer != run.text and not (as_json or watched):
        terminal.note(run.text)  # the reasoning behind the answer
    if not as_json:
        for line in cited_lines(run):
            terminal.note(line)
    for line in run.improvements:
        terminal.note(f"Better: {line}")
    is_unchallenged = (
        run.status in ("passed", "unverified") and not run.drafts[1:] and run.improved is None
    )
    if is_unchallenged and recipe.panel.is_default:
        terminal.note("No fault was found. To try for a better answer, add --strategy improve.")
    _report(run, time.monotonic() - began, watched=watched, stored=bool(store))
    if isinstance(recipe, EditRecipe):
        if recipe.order.write and data and not run.error:
            is_written = run.passed and run.stop_reason != "interrupted"
            terminal.note("The files are changed." if is_written else "No file is changed.")
    elif run.passed and all(
        caveats := [critic.traits.caveat for critic in recipe.plan(start).critics]
    ):
        terminal.note(" ".join(dict.fromkeys(map(str, caveats))))
    sys.exit(terminal.EXIT_CODES["interrupted" if run.stop_reason == "interrupted" else run.status])


def _show_words(work: EditRecipe, run: Run) -> bool:
    """In prose a line is a paragraph, so its diff hides what changed. A pipe still gets that."""
    if not (work.improves and work.is_prose and run.best is not None):
        return False
    from redraft.cli.rendering import print_word_changes

    console = terminal.console(stderr=not terminal.output().isatty())
    before = work.workspace.parts.texts
    for name, text in (run.drafts[run.best].files or {}).items():
        if text != before.get(name, ""):
            print_word_changes(console, name, before.get(name, ""), text)
    return True


def play(recipe: Recipe, start: RunInput, context: Context, seen: int = 0) -> Run:
    finished: list[Run] = []
    with showing_progress() as show:

        def on_event(event: Event) -> None:
            if event.run:
                finished.append(event.run)
            elif event.round >= seen or event.kind == "warning":
                show(event)

        try:
            return wait_for(run_under_its_cap(recipe, start, replace(context, on_event=on_event)))
        except (KeyboardInterrupt, RedraftError) as error:
            if not finished:
                raise
            run = getattr(error, "run", None) or finished[0]
    return recipe.for_its_user(run) if isinstance(recipe, EditRecipe) else run


def _report(run: Run, seconds: float, *, watched: bool, stored: bool) -> None:
    if run.error:
        terminal.complain(run.error)
    if run.status == "interrupted":
        terminal.note("Interrupted before the first draft.")
    line = summary_line(run, seconds, with_id=stored)
    if watched:
        from redraft.cli.rendering import STATUS_STYLES

        terminal.console().print(f"\n{line}", style=STATUS_STYLES[run.status], soft_wrap=True)
    else:
        for finding in run.findings:
            terminal.note(f"- {finding}")
        terminal.note(line)
    if run.stop_reason == "interrupted" and run.improved is not None and stored:
        terminal.note(f"Go on with: redraft review {run.id[:8]}")
    if run.status == "skipped":
        terminal.note("Its job's cap is reached. Run the job again with a higher one to go on.")
    if run.status == "waiting" and stored:
        terminal.note(f'Answer with: redraft review {run.id[:8]} --approve (or --feedback "…")')

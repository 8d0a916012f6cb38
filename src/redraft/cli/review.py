from __future__ import annotations

import contextlib
import os
import sys
from typing import TYPE_CHECKING, Any, NoReturn

import click

from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.cli.completion import run_ids
from redraft.core.errors import InputError

if TYPE_CHECKING:
    from redraft.store.records import StoredRun


@shared.command(short_help="Answer as the critic of a waiting run.")
@click.argument("run_id", metavar="[ID]", required=False, shell_complete=run_ids("waiting"))
@shared.option("--approve", help="Pass the waiting draft.")
@shared.option("--feedback", value="TEXT", help="Say what must change; the model revises.")
@shared.option("--edit", value="TEXT", help="Give the final text; @FILE reads it from a file.")
@shared.option("--reopen", help="Put a finished or stopped run back in the queue.")
@shared.header_option
@shared.store_option
@shared.json_option
def review(run_id: str | None, **options: Any) -> None:
    """Answer as the critic of a run that waits for a person. The run then goes on.

    With no ID and no answer, list the waiting runs. If only one is waiting, its ID can be left out.

    \b
    Examples:
      redraft review
      redraft review 3fa85f64 --feedback "Name the price."
      redraft review 3fa85f64 --approve
    """
    from redraft.cli.following import follow
    from redraft.cli.person import ask_person, can_ask, record_typed
    from redraft.cli.show import list_runs, print_run
    from redraft.recipe import review as reviews

    store = shared.existing_store(options["store"])
    edit = options["edit"] and shared.text_or_file(options["edit"])
    answered = options["approve"] or options["feedback"] is not None or edit is not None
    answer = reviews.Review(options["approve"], options["feedback"], edit) if answered else None
    if run_id is None and options["reopen"]:
        raise InputError("Give the ID of the run to reopen. `redraft show` lists the newest.")
    if run_id is None:
        waiting = store.newest(-1, "waiting")
        if answer is None:
            list_runs(waiting, as_json=options["as_json"])
            terminal.note(f"Waiting for a review: {len(waiting)}")
            return
        if not waiting:
            raise InputError("No run is waiting for a review. One with --critic human would be.")
        if len(waiting) > 1:
            raise InputError(f"{len(waiting)} runs are waiting. `redraft review` lists their ids.")
        run_id = waiting[0].id

    run = store.find(run_id)
    settings, headers = store.recipe(run.recipe), shared.pairs("--header", options["header"])
    with contextlib.suppress(OSError):  # its commands and paths are relative to where it began
        os.chdir(settings["folder"])
    if options["reopen"] and run.result and run.result.drafts:  # with none, it simply goes on
        if "edited" in settings:  # it is refused if its files have changed
            reviews.stored_recipe(settings, headers)
        reviews.reopen(store, run.id)
        run = store.find(run.id)
        if not answer:
            _say_waiting(run, as_json=options["as_json"])
    recipe = reviews.stored_recipe(settings, headers)
    if answer:
        reviews.record_review(store, run.result, run.id, answer)
    elif run.result and reviews.is_open(store, run):
        print_run(terminal.console(), run)
        if answer := ask_person(run.result.text or "") if can_ask() else None:
            record_typed(store, run.result, answer)
    elif not run.is_unfinished:
        raise reviews.not_waiting(run)
    if recipe is None:
        recorded = "Your answer is recorded. " if answer else ""
        terminal.note(
            f"{recorded}This run uses Python objects, so it goes on "
            f'through its Refiner: refiner.resume("{run.id}")'
        )
        if options["as_json"] and run.result:
            terminal.say_json(run.result.to_dict())
        sys.exit(terminal.EXIT_CODES["waiting"])
    seen = len(run.result.drafts) if run.result else 0
    follow(
        recipe,
        run.start,
        run.id,
        store,
        as_json=options["as_json"],
        seen=seen,
        may_ask=bool(answer),
    )


def _say_waiting(run: StoredRun, *, as_json: bool) -> NoReturn:
    assert run.result
    if as_json:
        terminal.say_json(run.result.to_dict())
    else:
        terminal.say(run.result.text or "")
    terminal.note(f'Answer with: redraft review {run.id[:8]} --approve (or --feedback "…")')
    sys.exit(terminal.EXIT_CODES["waiting"])

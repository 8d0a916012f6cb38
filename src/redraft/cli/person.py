"""Asks the person at the terminal for their verdict."""

import sys

import click

from redraft.cli import terminal
from redraft.core.results import Run
from redraft.recipe.review import MovedOnError, Review, record_review
from redraft.store.runs import Store

_QUESTION = 'Type "ok" to approve, "edit", "later", or what should change'


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask_person(draft: str) -> Review | None:
    """None if they leave it for later."""
    try:
        while not (reply := click.prompt(_QUESTION, err=True).strip()):
            pass
    except click.Abort:
        return None
    if reply.lower() == "edit":
        edited = (click.edit(draft) or "").rstrip("\n")
        return Review(edit=edited) if edited.strip() else ask_person(draft)
    if reply.lower() in ("ok", "y", "yes", "approve"):
        return Review(approve=True)
    return None if reply.lower() == "later" else Review(feedback=reply)


def record_typed(store: Store, seen: Run, review: Review) -> None:
    """If another answer came first, the person gets their text back."""
    try:
        record_review(store, seen, seen.id, review)
    except MovedOnError:
        if text := review.feedback or review.edit:
            terminal.note(f"Your text was not sent:\n{text}")
        raise

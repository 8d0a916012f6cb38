"""Puts a run's sources before the drafter: numbered, quoted, and searched if they are too long."""

from collections.abc import Sequence

from redraft.core import limits
from redraft.core.calls import Message, estimate_tokens, user
from redraft.core.errors import InputError
from redraft.core.model import Profile
from redraft.formats.search import indexed
from redraft.prompts import numbered_sources


def shown(sources: tuple[str, ...], query: str, profile: Profile) -> tuple[str, list[str]]:
    """What the drafter is shown of them, and what the user is told of that."""
    if not sources:
        return "", []
    limits.enforce_on_input(sources, "The sources' text")
    if not any(map(str.strip, sources)):
        raise InputError("The sources are empty, so nothing could be checked against them.")
    size = sum(map(estimate_tokens, sources))
    if size <= profile.text_tokens:
        return numbered_sources(dict(enumerate(sources, 1))), []
    index = indexed(sources)
    chosen = index.best(query, profile.text_tokens)
    notice = (
        "The sources are too long for the model, which is shown the passages that best fit the "
        "request. Claims are checked against all of them."
    )
    return numbered_sources(index.excerpts(chosen), are_excerpts=True), [notice]


def with_sources(
    messages: Sequence[Message], text: str, *, at_start: bool = False
) -> tuple[Message, ...]:
    """Before the user's last words, or first. A system message would lend them its authority."""
    if not text:
        return tuple(messages)
    if not (asked := [i for i, each in enumerate(messages) if each["role"] == "user"]):
        return (*messages, user(text))
    at = asked[0 if at_start else -1]
    said, text = messages[at]["content"], f"{text}\n\n"
    content = text + said if isinstance(said, str) else [{"type": "text", "text": text}, *said]
    return (*messages[:at], {**messages[at], "content": content}, *messages[at + 1 :])

"""Puts a run's sources before the drafter: numbered, quoted, and searched if they are too long."""

from collections.abc import Sequence

from redraft.core.calls import Message, user
from redraft.core.errors import InputError
from redraft.core.model import Profile
from redraft.core.sources import SourceUse, name_of_source
from redraft.formats.search import fit, indexed
from redraft.prompts import numbered_sources

_SEARCHED_TOKENS = 16_000  # more would add cost, and little that bears on the request


def shown(
    sources: tuple[str, ...], query: str, profile: Profile
) -> tuple[str, tuple[SourceUse, ...], list[str]]:
    """What the drafter is shown of them, how much of each that is, and what the user is told."""
    if not sources:
        return "", (), []
    if all(not source or source.isspace() for source in sources):
        raise InputError("The sources are empty, so nothing could be checked against them.")
    texts, notices = dict(enumerate(sources, 1)), []
    if are_excerpts := not fit(sources, profile.text_tokens):
        index = indexed(sources)
        texts = index.excerpts(index.best(query, min(profile.text_tokens, _SEARCHED_TOKENS)))
        notices.append(
            "The sources are too long for the model, which is shown the passages that best fit the "
            "request. Claims are checked against all of them."
        )
    uses = tuple(
        SourceUse(n, name_of_source(source, n), min(len(texts.get(n, "")) / (len(source) or 1), 1))
        for n, source in enumerate(sources, 1)
    )
    return numbered_sources(texts, sources, are_excerpts=are_excerpts), uses, notices


def with_sources(
    messages: Sequence[Message], text: str, *, at_start: bool = False
) -> tuple[Message, ...]:
    """Before the user's last words, or first. A system message would lend them its authority."""
    if not text:
        return tuple(messages)
    if not (asked := [i for i, message in enumerate(messages) if message["role"] == "user"]):
        return (*messages, user(text))
    at = asked[0 if at_start else -1]
    content, text = messages[at]["content"], f"{text}\n\n"
    if isinstance(content, str):
        content = text + content
    else:
        content = [{"type": "text", "text": text}, *content]
    return (*messages[:at], {**messages[at], "content": content}, *messages[at + 1 :])

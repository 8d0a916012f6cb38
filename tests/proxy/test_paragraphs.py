"""What `--release paragraph` sends of a reply that comes in pieces, with time between them."""

import asyncio

import pytest

from redraft.core.calls import Reply
from redraft.core.settings import Settings
from redraft.core.threads import wait_for
from redraft.engine.execution import Context
from redraft.proxy.paragraphs import ParagraphGate
from redraft.proxy.policy import Policy
from redraft.recipe.recipe import Recipe
from redraft.store.records import RunInput


class Slow:
    def __init__(self, pieces):
        self.pieces = pieces

    async def complete(self, request):
        for piece in self.pieces:
            request.listener.on_text(piece)
            await asyncio.sleep(0.05)
        return Reply("".join(self.pieces))


@pytest.mark.parametrize(
    ("prompt", "pieces", "expected"),
    [
        (
            "Go.",
            "Hmm.\n\nSo.|</think>One.\n\nTwo| more.\n\nEnd.",
            "Hmm.\n\nOne.\n\nTwo more.\n\nEnd.",
        ),
        ("Go.", "One.\n\nA </think>| is a tag.\n\nEnd.", None),
        ("Go.", "One.\n\nA| </think>| is a tag.\n\nEnd.", None),
        ("Use </think>.", "One.\n\nA| </think> Two.\n\nMore|.\n\nEnd.", None),
    ],
)
def test_a_closing_tag_of_reasoning_has_nothing_said_twice(prompt, pieces, expected):
    pieces, sent = pieces.split("|"), []

    async def send(piece):
        sent.append(piece)

    recipe = Recipe(Settings.of({"model": Slow(pieces), "require": "excludes=zebra"}))
    start = RunInput({"prompt": prompt})
    gate = ParagraphGate(recipe.plan(start), Policy(), send)
    assert wait_for(recipe.run(start, Context("run"), gate.plan)).passed
    assert "".join(sent) == (expected or "".join(pieces))

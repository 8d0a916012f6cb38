"""Divides the rows: some to learn from, some to choose with, and some to test the choice."""

import math
from dataclasses import dataclass, replace

from redraft.core.calls import fingerprint, text_of
from redraft.core.errors import InputError
from redraft.core.results import Run
from redraft.core.summary import plural
from redraft.engine.plan import Plan
from redraft.evaluation.rows import Data
from redraft.learning.experience import Episode
from redraft.recipe.recipe import Recipe
from redraft.store.records import RunInput

FEWEST_ROWS = 12  # with fewer, not even a perfect result has an interval above zero
_TO_TEST = 0.4
_TO_CHOOSE = 0.2


@dataclass(frozen=True)
class Prepared:
    number: int
    start: RunInput
    plan: Plan


@dataclass(frozen=True)
class Split:
    learning: list[Prepared]
    choosing: list[Prepared]
    testing: list[Prepared]
    left_out: list[tuple[int, str]]

    @property
    def kept_back(self) -> set[str]:
        return {key_of(prepared.plan) for prepared in (*self.choosing, *self.testing)}


def key_of(plan: Plan) -> str:
    """The same for two rows that ask the same thing."""
    return fingerprint(text_of(plan.messages[-1]).casefold().split())


def episode_of(plan: Plan, run: Run, origin: str) -> Episode:
    turns = [message for message in plan.messages if message["role"] != "system"]
    is_plain = len(turns) == 1 and isinstance(turns[0]["content"], str) and not plan.sources
    return Episode(text_of(plan.messages[-1]), run, origin, is_plain)


def split(data: Data, recipe: Recipe) -> Split:
    """A repeated row counts once, or it could be on both sides."""
    distinct: dict[str, Prepared] = {}
    left_out, reader = [], data.reader.for_recipe(recipe)
    for number, row in enumerate(data.rows, 1):
        try:
            plan = recipe.plan(start := reader.start(row))
        except InputError as error:
            left_out.append((number, str(error)))
            continue
        critics = tuple(critic for critic in plan.critics if critic.basis != "person")
        if not critics:
            raise InputError(
                "Learning needs a critic that can judge a draft at once, and a person cannot be "
                "waited for. Add a --require, --check or --criterion."
            )
        distinct.setdefault(key_of(plan), Prepared(number, start, replace(plan, critics=critics)))
    if len(distinct) < FEWEST_ROWS:
        why = f" Row {left_out[0][0]}: {left_out[0][1]}" if left_out else ""
        raise InputError(
            f"Too few rows: {data.title} has {plural(len(distinct), 'distinct usable row')}. "
            f"Learning needs at least {FEWEST_ROWS}, and about 100 to show a modest gain.{why}"
        )
    shuffled = [distinct[key] for key in sorted(distinct)]  # by hash, so the same on every start
    tested = math.ceil(_TO_TEST * len(shuffled))
    chosen = tested + math.ceil(_TO_CHOOSE * len(shuffled))
    return Split(shuffled[chosen:], shuffled[tested:chosen], shuffled[:tested], left_out)

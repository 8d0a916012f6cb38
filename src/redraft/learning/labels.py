"""Answers that a team has marked good or bad, from a table or from the store, and their split."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from redraft.core.calls import fingerprint, transcript
from redraft.core.errors import InputError
from redraft.core.files import FilePath
from redraft.core.summary import plural
from redraft.evaluation.auditing import labels_of
from redraft.evaluation.rows import Data, load
from redraft.jobs.rows import Row, RowSettings, find_column
from redraft.learning.rows import Prepared
from redraft.recipe.planning import PROMPT_FOR_A_CHECK
from redraft.recipe.recipe import Recipe
from redraft.store.labels import Label, labels_in
from redraft.store.runs import Store
from redraft.tables.header import is_blank
from redraft.tables.source import SourceAt
from redraft.tasks.task import as_text

FEWEST_OF_A_CLASS = 8
_MOST_CONTRADICTED = 0.2
_LARGEST_GROUP = 0.1  # a prompt that more of the rows share is a template, and no one case
_LISTED = 5


@dataclass(frozen=True)
class Labelled(Prepared):
    is_good: bool
    comment: str

    @property
    def prompt(self) -> str:
        return transcript(self.start.messages) if self.start.messages else self.plan.question

    @property
    def draft(self) -> str:
        return self.start.draft or ""


@dataclass(frozen=True)
class LabelSource:
    rows: Iterable[Any] | FilePath | Store
    reading: RowSettings
    source_at: SourceAt
    label: str | None = None
    comment: str | None = None
    limit: int | None = None

    def read(self, recipe: Recipe) -> tuple[Data, list[Labelled], list[str]]:
        """With what the user is told. Raises InputError if they can teach nothing."""
        store, label, comment = self.rows, self.label or "label", self.comment
        reading = replace(self.reading, draft_column=self.reading.draft_column or "draft")
        if isinstance(store, Store):
            if not (rows := list(map(_as_a_row, labels_in(store)))):
                raise InputError("The store has no label. Run `redraft view`, and open Label.")
            data = load(rows, recipe, RowSettings(draft_column="draft"), self.source_at, self.limit)
            data = replace(data, title="The store", key="labels")
            label, comment = "label", "comment"
        else:
            data = load(store, recipe, reading, self.source_at, self.limit, gold_columns=[label])
        comments = comment and data.gold_column([comment], "--comment")
        drafts = find_column(data.columns, data.reader.settings.draft_column or "draft")
        found, left_out = list[Labelled](), list[str]()
        marks = labels_of(data, label, may_be_blank=True)
        for number, (row, is_good) in enumerate(zip(data.rows, marks, strict=True), 1):
            try:
                if is_good is None:
                    raise InputError("Its label is empty.")
                if is_blank([row.get(drafts or "")]):
                    raise InputError("Its draft is empty.")
                start = recipe.start_of_check(data.reader.start(row))
                remark = as_text(row.get(comments or "")).strip()
                found.append(Labelled(number, start, recipe.plan(start), is_good, remark))
            except InputError as error:
                left_out.append(f"Row {number}: {error}")
        count = plural(len(left_out), "row")
        notices = [f"Left out, where row 1 is the first with data: {count}.", *left_out[:_LISTED]]
        distinct, contradictions = _distinct(found)
        _require_enough(distinct, data.title, left_out)
        return data, distinct, [*notices * bool(left_out), *contradictions]


def _as_a_row(label: Label) -> Row:
    inputs, chat = label.run.start.inputs, label.run.start.messages
    named = "\n".join(f"{name}: {as_text(value)}" for name, value in inputs.items())
    prompt = as_text(inputs["prompt"]) if list(inputs) == ["prompt"] else named
    asked = {"messages": list(chat)} if chat else {"prompt": prompt or PROMPT_FOR_A_CHECK}
    return {**asked, "draft": label.text, "label": label.is_good, "comment": label.comment}


def _key(text: str) -> str:
    return fingerprint(text.split())


def _distinct(rows: Sequence[Labelled]) -> tuple[list[Labelled], list[str]]:
    """A repeated row counts once, or it could be on both sides."""
    alike = defaultdict(list)
    for row in sorted(rows, key=lambda row: not row.comment):
        alike[_key(row.prompt), _key(row.draft), row.start.sources].append(row)
    kept, torn = list[Labelled](), list[Labelled]()
    for first, *copies in alike.values():
        (kept if all(copy.is_good == first.is_good for copy in copies) else torn).append(first)
    listed = "; ".join(f'"{textwrap.shorten(row.draft[:200], 60)}"' for row in torn[:_LISTED])
    message = (
        f"Labels contradict each other on {plural(len(torn), 'answer')} ({listed}). "
        "Agree on one label for each, or add the column that tells them apart."
    )
    if len(torn) > _MOST_CONTRADICTED * len(alike):
        raise InputError(message)
    return kept, [f"{message} They are left out."] * bool(torn)


def _require_enough(rows: Sequence[Labelled], title: str, left_out: Sequence[str]) -> None:
    counts = Counter(row.is_good for row in rows)
    if min(counts[True], counts[False]) >= FEWEST_OF_A_CLASS:
        return
    why = "Only one class" if len(counts) == 1 else "Too few rows"
    raise InputError(
        f"{why}: {title} has {counts[True]} good and {counts[False]} bad distinct answers. Label "
        f"at least {FEWEST_OF_A_CLASS} of each, and about 100 in all to show a modest gain. "
        f"{''.join(left_out[:1])}".strip()
    )


def dealt(rows: Sequence[Labelled], shares: Mapping[str, float]) -> dict[str, list[Labelled]]:
    """Each share gets that much of both classes. Answers to one prompt stay together."""
    sizes, groups = Counter(_key(row.prompt) for row in rows), defaultdict(list)
    for row in rows:
        is_own = sizes[prompt := _key(row.prompt)] <= _LARGEST_GROUP * len(rows)
        groups[prompt if is_own else _key(f"{row.prompt} {row.draft}")].append(row)
    hands: dict[str, list[Labelled]] = {name: [] for name in shares}
    held = {name: Counter[bool]() for name in shares}
    for _, group in sorted(groups.items()):  # by hash, so the same on every start
        counts = Counter(row.is_good for row in group)
        fullness = {
            n: sum(held[n][k] * counts[k] for k in counts) / share for n, share in shares.items()
        }
        hands[name := min(shares, key=fullness.__getitem__)] += group
        held[name] += counts
    return hands

"""Teaches a generator: a warm-up, then turns of sampling, the oracle's feedback and learning."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean
from typing import Any, TypeVar

from redraft.papers.refiner.steps.notation import WorkedExample
from redraft.papers.refiner.trained.generator import Attempt, Generator
from redraft.papers.refiner.trained.network import DecoderInput
from redraft.papers.refiner.training.examples import Examples
from redraft.papers.refiner.training.settings import Training
from redraft.papers.refiner.training.trainer import DevScores, Epoch, Minibatch

Item = TypeVar("Item")
Result = TypeVar("Result")

_NUCLEUS = 0.5
_AT_ONCE = 32


def in_batches(
    work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]
) -> list[Result]:
    starts = range(0, len(items), _AT_ONCE)
    return [result for start in starts for result in work(items[start : start + _AT_ONCE])]


@dataclass(frozen=True)
class GeneratorCourse:
    generator: Generator
    examples: Examples
    settings: Training

    def epochs(self) -> list[Epoch]:
        settings, rows = self.settings, self.examples.train
        few = Random(settings.seed).sample(rows, max(round(settings.warmup_share * len(rows)), 1))
        plain, turns = functools.partial(self._loss, turns=0), settings.turns
        in_turns = functools.partial(self._loss, turns=turns)
        warm_up = [
            Epoch(f"Warm-up {n + 1}", few, plain, may_be_kept=not settings.epochs)
            for n in range(settings.warmup_epochs)
        ]
        main = [Epoch(f"Epoch {n + 1}", rows, in_turns, 1 + turns) for n in range(settings.epochs)]
        return [*warm_up, *main]

    def dev_scores(self) -> DevScores:
        notation, dev = self.generator.manifest.kind_of_steps, self.examples.dev
        drafts = in_batches(self.generator.write, [Attempt(example.inputs) for example in dev])
        are_right = (
            not (isinstance(steps, str) or notation.oracle(steps, right))
            for steps, right in zip(drafts, dev, strict=True)
        )
        return {"right": fmean(are_right)}

    def _loss(self, batch: Minibatch, chance: Random, turns: int) -> Any:
        """The sum over the turns. Each teaches the right steps, given an attempt and feedback."""
        lessons = [(Attempt(example.inputs), example) for example in batch]
        loss = self._lessons_loss(lessons)
        for turn in range(turns):
            if not (lessons := self._next_turn(lessons, chance if turn == 0 else None)):
                break
            loss = loss + self._lessons_loss(lessons) * len(lessons) / len(batch)
        return loss

    def _next_turn(
        self, lessons: list[tuple[Attempt, WorkedExample]], chance: Random | None
    ) -> list[tuple[Attempt, WorkedExample]]:
        notation = self.generator.manifest.kind_of_steps
        samples = self.generator.write([attempt for attempt, _ in lessons], _NUCLEUS)
        following = []
        for sample, (_, right) in zip(samples, lessons, strict=True):
            wrong = None
            if not isinstance(sample, str) and notation.is_wrong(sample, right):
                wrong = sample
            # Once it knows its rows by heart it would get no feedback to learn from.
            if not wrong and chance and chance.random() < 0.25:
                wrong = notation.corrupted(right, chance)
            if wrong and (fault := notation.oracle(wrong, right)):
                feedback = str(notation.finding(fault, wrong, notation.sentences))
                following.append((Attempt(right.inputs, wrong, feedback), right))
        return following

    def _lessons_loss(self, lessons: list[tuple[Attempt, WorkedExample]]) -> Any:
        network, manifest = self.generator.network, self.generator.manifest
        prompts = [network.tokens(self.generator.prompt(attempt)) for attempt, _ in lessons]
        targets = [network.tokens(manifest.joined(right.steps)) for _, right in lessons]
        return network.loss(prompts, [DecoderInput(*pair) for pair in enumerate(targets)])

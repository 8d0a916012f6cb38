"""Teaches a critic to name the fault in wrong steps, and sets its threshold on dev rows."""

import functools
import itertools
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from statistics import fmean
from typing import Any

from redraft.core.statistics import area_under_curve
from redraft.papers.refiner.steps.notation import StepFault, Steps, WorkedExample
from redraft.papers.refiner.trained.folder import Manifest
from redraft.papers.refiner.trained.generator import Attempt, Generator
from redraft.papers.refiner.trained.judging import Exercise, Judgement, TrainedCritic
from redraft.papers.refiner.training.examples import Examples
from redraft.papers.refiner.training.generator import in_batches
from redraft.papers.refiner.training.mistakes import Mistakes
from redraft.papers.refiner.training.settings import Training
from redraft.papers.refiner.training.trainer import DevScores, Epoch, Minibatch

_WRONG_FOR_EACH_RIGHT = 2
_LIKELIHOOD_WEIGHTS = (0.0, 0.25, 1.0, 4.0)


@dataclass(frozen=True)
class _Draft:
    example: WorkedExample
    steps: Steps
    fault: StepFault | None


class CriticCourse:
    def __init__(
        self,
        critic: TrainedCritic,
        examples: Examples,
        settings: Training,
        mistakes: Mistakes,
        generator: Generator | None,
    ) -> None:
        self._critic, self._examples, self._settings = critic, examples, settings
        self._generator = generator
        self._notation = critic.manifest.kind_of_steps
        self._mistakes: dict[int, list[Steps]] = {}
        for index, steps in mistakes:
            self._mistakes.setdefault(id(examples.train[index]), []).append(steps)

    def epochs(self) -> list[Epoch]:
        return [
            Epoch(f"Epoch {n + 1}", self._examples.train, self._loss)
            for n in range(self._settings.epochs)
        ]

    def _loss(self, batch: Minibatch, chance: Random) -> Any:
        notation, exercises = self._notation, []
        for right in batch:
            drafts = [(notation.paraphrased(right, chance), notation.own_fault(right))]
            wrong = list(self._mistakes.get(id(right), ()))
            wrong += [notation.corrupted(right, chance) or () for _ in range(_WRONG_FOR_EACH_RIGHT)]
            for steps in list(dict.fromkeys(filter(None, wrong)))[:_WRONG_FOR_EACH_RIGHT]:
                drafts.append((steps, notation.oracle(steps, right)))
            exercises.append(Exercise(right.inputs, drafts))
        return self._critic.loss(exercises)

    @functools.cached_property
    def _drafts(self) -> list[_Draft]:
        """What the critic will meet: the generator's drafts, or else right and corrupted steps."""
        notation, dev, chance = self._notation, self._examples.dev, Random(0)

        if self._generator:
            written = in_batches(self._generator.write, [Attempt(right.inputs) for right in dev])
            drafts = list(filter(None, map(self._draft, dev, written)))
            if {bool(draft.fault) for draft in drafts} == {True, False}:
                return drafts
            self._generator = None  # it is always right or always wrong, and so shows nothing
        made = (notation.paraphrased, notation.corrupted)
        tried = (self._draft(right, make(right, chance)) for right in dev for make in made)
        return list(filter(None, tried))

    def _draft(self, right: WorkedExample, steps: Steps | str | None) -> _Draft | None:
        if not isinstance(steps, tuple):
            return None
        return _Draft(right, steps, self._notation.oracle(steps, right))

    def _judged(self, drafts: Sequence[_Draft]) -> list[Judgement]:
        shown = [(draft.example.inputs, draft.steps) for draft in drafts]
        return in_batches(self._critic.judge, shown)

    def _separation(self, judged: Sequence[Judgement], weight: float) -> float:
        """How well this weight tells right drafts from wrong ones."""
        pairs = list(zip(self._drafts, judged, strict=True))
        right = [judgement.merit(weight) for draft, judgement in pairs if not draft.fault]
        wrong = [judgement.merit(weight) for draft, judgement in pairs if draft.fault]
        return area_under_curve(right, wrong) or 0.0

    def dev_scores(self) -> DevScores:
        judged = self._judged(self._drafts)
        kinds, places = [], []
        for draft, judgement in zip(self._drafts, judged, strict=True):
            if draft.fault:
                kinds.append(draft.fault.kind == judgement.fault.kind)
                places.append(kinds[-1] and draft.fault.step == judgement.fault.step)
        return {
            "AUC": max(self._separation(judged, weight) for weight in _LIKELIHOOD_WEIGHTS),
            "kind named": fmean(kinds or [0]),
            "kind and place": fmean(places or [0]),
        }

    def calibrated(self) -> tuple[Manifest, DevScores]:
        """The threshold at which a revision fixes the most dev drafts, less those it breaks."""
        drafts, judged = self._drafts, self._judged(self._drafts)
        weight = max(_LIKELIHOOD_WEIGHTS, key=functools.partial(self._separation, judged))
        merits = [judgement.merit(weight) for judgement in judged]
        changes = self._changes(judged, weight)
        are_wrong = [bool(draft.fault) for draft in drafts]
        good, bad = ("fixed", "broken") if self._generator else ("wrong caught", "right failed")

        def outcome(cut: float) -> dict[str, float]:
            flagged = [merit < cut for merit in merits]
            met = list(itertools.compress(changes, flagged))
            agreement = fmean(map(operator.eq, flagged, are_wrong))
            return {"verdicts right": agreement, good: met.count(1), bad: met.count(-1)}

        neighbours = itertools.pairwise([min(merits) - 1, *sorted(merits)])
        outcomes = {cut: outcome(cut) for cut in ((low + high) / 2 for low, high in neighbours)}
        net = {cut: scores[good] - scores[bad] for cut, scores in outcomes.items()}
        # One row's difference is noise, so among the thresholds that near, honest verdicts decide.
        least = max(max(net.values()) - 1, min(max(net.values()), 1))
        near = (cut for cut in net if net[cut] >= least)
        best = max(near, key=lambda cut: outcomes[cut]["verdicts right"])
        scores = {"drafts": len(drafts), "AUC": self._separation(judged, weight), **outcomes[best]}
        return replace(self._critic.manifest, threshold=best, likelihood_weight=weight), scores

    def _changes(self, judged: Sequence[Judgement], weight: float) -> list[int]:
        """For each draft, 1 if failing it would fix it, and -1 if that would break it."""
        notation, drafts = self._notation, self._drafts
        if not self._generator:
            return [1 if draft.fault else -1 for draft in drafts]
        attempts = []
        for draft, judgement in zip(drafts, judged, strict=True):
            feedback = str(notation.finding(judgement.fault, draft.steps, notation.sentences))
            attempts.append(Attempt(draft.example.inputs, draft.steps, feedback, [draft.steps]))
        revised = [
            self._draft(draft.example, steps) or draft
            for draft, steps in zip(
                drafts, in_batches(self._generator.write, attempts), strict=True
            )
        ]
        return [
            (bool(old.fault) - bool(new.fault)) * (after.merit(weight) > before.merit(weight))
            for old, new, before, after in zip(
                drafts, revised, judged, self._judged(revised), strict=True
            )
        ]

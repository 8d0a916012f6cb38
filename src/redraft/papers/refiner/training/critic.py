"""Teaches a critic to name the fault in wrong steps, and sets its threshold on dev rows."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random
from statistics import fmean
from typing import Any

from redraft.core.statistics import area_under_curve
from redraft.papers.refiner.steps.notation import Example, Fault, Steps
from redraft.papers.refiner.trained.folder import Manifest
from redraft.papers.refiner.trained.generator import Attempt, Generator
from redraft.papers.refiner.trained.judging import Exercise, Judgement, TrainedCritic
from redraft.papers.refiner.training.examples import Examples
from redraft.papers.refiner.training.generator import in_batches
from redraft.papers.refiner.training.mistakes import Mistakes
from redraft.papers.refiner.training.settings import Training
from redraft.papers.refiner.training.trainer import Batch, Epoch, Scores

_WRONG_FOR_EACH_RIGHT = 2
_LIKELIHOOD_WEIGHTS = (0.0, 0.25, 1.0, 4.0)


@dataclass(frozen=True)
class _Draft:
    example: Example
    steps: Steps
    fault: Fault | None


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

    def _loss(self, batch: Batch, chance: Random) -> Any:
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

        def with_faults(pairs: Iterable[tuple[Example, Steps | str | None]]) -> list[_Draft]:
            return [
                _Draft(right, steps, notation.oracle(steps, right))
                for right, steps in pairs
                if isinstance(steps, tuple)
            ]

        if self._generator:
            written = in_batches(
                self._generator.write, [Attempt(example.inputs) for example in dev]
            )
            drafts = with_faults(zip(dev, written, strict=True))
            if {bool(draft.fault) for draft in drafts} == {True, False}:
                return drafts
            self._generator = None  # it is always right or always wrong, and so shows nothing
        return with_faults(
            (example, steps)
            for example in dev
            for steps in (
                notation.paraphrased(example, chance),
                notation.corrupted(example, chance),
            )
        )

    def _judged(self, drafts: Sequence[_Draft]) -> list[Judgement]:
        return in_batches(
            self._critic.judge, [(draft.example.inputs, draft.steps) for draft in drafts]
        )

    def _separation(self, judged: Sequence[Judgement]) -> dict[float, float]:
        """How well each weight tells right drafts from wrong ones."""
        pairs = list(zip(self._drafts, judged, strict=True))
        right, wrong = (
            [judgement for draft, judgement in pairs if bool(draft.fault) == side]
            for side in (False, True)
        )
        return {
            weight: area_under_curve(
                *([judgement.merit(weight) for judgement in side] for side in (right, wrong))
            )
            or 0.0
            for weight in _LIKELIHOOD_WEIGHTS
        }

    def dev_scores(self) -> Scores:
        judged = self._judged(self._drafts)
        faults = [
            (draft.fault, judgement.fault)
            for draft, judgement in zip(self._drafts, judged, strict=True)
            if draft.fault
        ]
        return {
            "AUC": max(self._separation(judged).values()),
            "kind named": fmean([true.kind == fault.kind for true, fault in faults] or [0]),
            "kind and place": fmean(
                [(true.kind, true.step) == (fault.kind, fault.step) for true, fault in faults]
                or [0]
            ),
        }

    def calibrated(self) -> tuple[Manifest, Scores]:
        """The threshold at which a revision fixes the most dev drafts, less those it breaks."""
        drafts, judged = self._drafts, self._judged(self._drafts)
        separation = self._separation(judged)
        weight = max(separation, key=separation.__getitem__)
        quality = [judgement.merit(weight) for judgement in judged]
        changes = self._changes(judged, weight)

        def outcome(threshold: float) -> dict[str, float]:
            flagged = [merit < threshold for merit in quality]
            met = [
                change for change, is_flagged in zip(changes, flagged, strict=True) if is_flagged
            ]
            agrees = (
                is_flagged == bool(draft.fault)
                for is_flagged, draft in zip(flagged, drafts, strict=True)
            )
            return {"verdicts right": fmean(agrees), "fixed": met.count(1), "broken": met.count(-1)}

        ordered = sorted(quality)
        between = [
            (low + high) / 2 for low, high in zip([ordered[0] - 1, *ordered], ordered, strict=False)
        ]
        outcomes = {threshold: outcome(threshold) for threshold in between}
        net = {
            threshold: scores["fixed"] - scores["broken"] for threshold, scores in outcomes.items()
        }
        # One row's difference is noise, so among the thresholds that near, honest verdicts decide.
        least = max(max(net.values()) - 1, min(max(net.values()), 1))
        best = max(
            (cut for cut in net if net[cut] >= least),
            key=lambda cut: outcomes[cut]["verdicts right"],
        )
        scores = {"drafts": len(drafts), "AUC": separation[weight], **outcomes[best]}
        if not self._generator:
            scores = {
                {"fixed": "wrong caught", "broken": "right failed"}.get(name, name): value
                for name, value in scores.items()
            }
        return replace(self._critic.manifest, threshold=best, likelihood_weight=weight), scores

    def _changes(self, judged: Sequence[Judgement], weight: float) -> list[int]:
        """For each draft, 1 if failing it would fix it, and -1 if that would break it."""
        notation, drafts = self._notation, self._drafts
        if not self._generator:
            return [1 if draft.fault else -1 for draft in drafts]
        attempts = [
            Attempt(
                draft.example.inputs,
                draft.steps,
                str(notation.finding(judgement.fault, draft.steps, notation.sentences)),
                [draft.steps],
            )
            for draft, judgement in zip(drafts, judged, strict=True)
        ]
        revised = [
            draft
            if isinstance(steps, str)
            else _Draft(draft.example, steps, notation.oracle(steps, draft.example))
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

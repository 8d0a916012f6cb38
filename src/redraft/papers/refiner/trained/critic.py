"""Judges steps. The encoder reads the problem; the decoder reads the steps, then names the fault.

One pass of the encoder so serves many drafts, and the critic learns which steps are likely too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from redraft.core.critic import Inputs
from redraft.papers.refiner.steps.notation import StepFault, Steps
from redraft.papers.refiner.trained.folder import Manifest
from redraft.papers.refiner.trained.judging import Exercise, Judgement, TrainedCritic
from redraft.papers.refiner.trained.network import DecoderInput, Network, log_likelihood
from redraft.papers.refiner.trained.pretrained import Tokens

_LONGEST_HINT = 8


@dataclass
class WritingCritic(TrainedCritic):
    network: Network
    manifest: Manifest

    def label(self, fault: StepFault | None) -> Tokens:
        return self.network.tokens(fault.label if fault else self.manifest.templates["correct"])

    def _shown(self, steps: Steps) -> Tokens:
        return self.network.tokens(self.manifest.joined(self.manifest.kind_of_steps.judged(steps)))

    def loss(self, exercises: Sequence[Exercise]) -> Any:
        network, readings = self.network, []
        for row, exercise in enumerate(exercises):
            for steps, fault in exercise.drafts:
                shown = self._shown(steps)
                learnt_from = len(shown) if fault else 0
                readings.append(DecoderInput(row, [*shown, *self.label(fault)], learnt_from))
        prompts = [network.tokens(self.manifest.problem(exercise.inputs)) for exercise in exercises]
        return network.loss(prompts, readings)

    def judge(self, drafts: Sequence[tuple[Inputs, Steps]]) -> list[Judgement]:
        network, notation = self.network, self.manifest.kind_of_steps
        shown = [self._shown(steps) for _, steps in drafts]
        labels = [
            {fault: self.label(fault) for fault in notation.faults(steps)} for _, steps in drafts
        ]
        correct = self.label(None)[0]
        prompts = [network.tokens(self.manifest.problem(inputs)) for inputs, _ in drafts]
        with torch.no_grad():
            encoded = network.encode(prompts)
            readings = [DecoderInput(row, [*tokens, correct]) for row, tokens in enumerate(shown)]
            predicted = network.predictions(encoded, readings)
            faults = self._named(encoded, shown, labels, [tokens[-1] for tokens in predicted])
        judgements = []
        for odds, tokens, options, fault in zip(predicted, shown, labels, faults, strict=True):
            wrong = list({option[0] for option in options.values()})
            log_odds = float(odds[-1, correct] - odds[-1, wrong].logsumexp(0))
            judgements.append(Judgement(log_odds, log_likelihood(odds, tokens), fault))
        return judgements

    def _named(
        self,
        encoded: Any,
        shown: list[Tokens],
        labels: list[dict[StepFault, Tokens]],
        first: list[Any],
    ) -> list[StepFault]:
        """Greedy decoding that can spell only a fault which these steps might have."""
        hinted, end = self.manifest.kind_of_steps.hinted_kind, self.label(None)[-1]
        written: list[Tokens] = [[] for _ in shown]
        named: dict[int, StepFault] = {}
        upcoming = dict(enumerate(first))
        while upcoming:
            for row, odds in upcoming.items():
                spelt, place = written[row], len(written[row])
                fitting = {
                    f: label
                    for f, label in labels[row].items()
                    if label[:-1][:place] == spelt[: len(label) - 1]
                }
                fault, label = next(iter(fitting.items()))
                if fault.kind == hinted and len(fitting) == 1 and place >= len(label) - 1:
                    spelt.append(int(odds.argmax()))
                    if spelt[-1] == end or place > len(label) + _LONGEST_HINT:
                        named[row] = replace(fault, hint=self.network.text(spelt[len(label) - 1 :]))
                    continue
                fitting = {f: label for f, label in fitting.items() if len(label) > place}
                spelt.append(
                    max({label[place] for label in fitting.values()}, key=lambda token: odds[token])
                )
                left = [f for f, label in fitting.items() if label[place] == spelt[-1]]
                if spelt[-1] == end or (len(left) == 1 and left[0].kind != hinted):
                    named[row] = left[0]
            rows = [row for row in upcoming if row not in named]
            texts = {row: [*shown[row], *written[row], end] for row in rows}
            readings = [DecoderInput(row, text, len(text) - 1) for row, text in texts.items()]
            predicted = self.network.predictions(encoded, readings) if rows else []
            upcoming = {row: odds[0] for row, odds in zip(rows, predicted, strict=True)}
        return [named[row] for row in range(len(shown))]

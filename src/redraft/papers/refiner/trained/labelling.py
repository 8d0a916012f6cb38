"""Judges steps with an encoder, which says how likely each of their claims is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
import transformers

from redraft.core import limits
from redraft.core.critic import Inputs
from redraft.papers.refiner.steps.notation import (
    Alternative,
    EncoderInput,
    StepClaim,
    StepFault,
    Steps,
)
from redraft.papers.refiner.trained.folder import Manifest
from redraft.papers.refiner.trained.judging import Exercise, Judgement, TrainedCritic
from redraft.papers.refiner.trained.pretrained import Pretrained, Tokens, configuration

_LEAST_DOUBT = 1e-9


class Encoder(Pretrained):
    usual_learning_rate = 6e-5

    def __init__(self, name: str, labels: Sequence[str]) -> None:
        config = configuration(name)
        config.id2label = dict(enumerate(labels))
        config.label2id = {label: index for index, label in config.id2label.items()}
        architecture = transformers.AutoModelForTokenClassification
        super().__init__(name, architecture, config, ignore_mismatched_sizes=True)
        if self.tokenizer.cls_token is None:
            raise ValueError("It reads only from left to right.")

    def tokens(self, text: str) -> Tokens:
        return list(self._encoded([text], [" "], truncation=False).input_ids[0].tolist())

    def logits(self, rows: Sequence[tuple[str, ...]]) -> tuple[Any, Any]:
        """For each row, token and label; and the encoding, which says where each token is."""
        # Only a corruption of a row that barely fits is ever cut.
        most = {"truncation": True, "max_length": limits.TRAINED_TOKENS.value}
        encoded = self._encoded(*map(list, zip(*rows, strict=True)), **most)
        with self._rounded(torch.is_grad_enabled()):
            return self.model(**encoded.to(self.device)).logits.float(), encoded

    def _encoded(self, *texts: list[str], **options: Any) -> Any:
        return self.tokenizer(
            *texts, padding=True, split_special_tokens=True, return_tensors="pt", **options
        )


@dataclass
class LabellingCritic(TrainedCritic):
    network: Encoder
    manifest: Manifest

    def judge(self, drafts: Sequence[tuple[Inputs, Steps]]) -> list[Judgement]:
        readings = [self._reading(inputs, steps) for inputs, steps in drafts]
        with torch.no_grad():
            return [_judgement(weighed) for weighed in self._weighed(readings)]

    def loss(self, exercises: Sequence[Exercise]) -> Any:
        # Wrong steps that read the same as the right ones have nothing more to teach.
        lessons: dict[tuple[str, ...], tuple[EncoderInput, StepFault | None]] = {}
        for exercise in exercises:
            for steps, fault in exercise.drafts:
                reading = self._reading(exercise.inputs, steps)
                lessons.setdefault(reading.texts, (reading, fault))
        readings, faults = zip(*lessons.values(), strict=True)
        losses = [
            -odds[_true_options(claim.options, fault)].logsumexp(0)
            for fault, weighed in zip(faults, self._weighed(readings), strict=True)
            for claim, odds in weighed
        ]
        return torch.stack(losses).sum() / len(lessons)

    def _reading(self, inputs: Inputs, steps: Steps) -> EncoderInput:
        return self.manifest.kind_of_steps.reading(self.manifest.known(inputs), steps)

    def _weighed(self, readings: Sequence[EncoderInput]) -> list[list[tuple[StepClaim, Any]]]:
        """Each reading's claims, with the log-probabilities of their options."""
        rows = list(dict.fromkeys(reading.texts for reading in readings))
        logits, encoded = self.network.logits(rows)
        labels = self.network.model.config.label2id

        def odds(claim: StepClaim, texts: tuple[str, ...]) -> Any:
            row, last = rows.index(texts), len(texts) - 1
            tokens = [
                0 if option.at is None else encoded.char_to_token(row, option.at, last) or 0
                for option in claim.options
            ]
            kinds = [labels[option.label] for option in claim.options]
            return logits[row, tokens, kinds].log_softmax(0)

        return [
            [(claim, odds(claim, reading.texts)) for claim in reading.claims]
            for reading in readings
        ]


def _judgement(weighed: Sequence[tuple[StepClaim, Any]]) -> Judgement:
    """Steps are right if all their claims are, and the least likely claim names the fault."""
    all_hold = min(sum(float(odds[0]) for _, odds in weighed), -_LEAST_DOUBT)
    claim, odds = min(weighed, key=lambda pair: float(pair[1][0]))
    fault = claim.options[1 + int(odds[1:].argmax())].fault
    assert fault
    return Judgement(all_hold - math.log(-math.expm1(all_hold)), 0.0, fault)


def _true_options(options: Sequence[Alternative], fault: StepFault | None) -> list[int]:
    if fault is None:
        return [0]
    same = (fault, replace(fault, hint=""))  # an encoder cannot write a hint of its own
    named = [index for index, option in enumerate(options) if option.fault in same]
    return named or list(range(1, len(options)))

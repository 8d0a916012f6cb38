"""Judges steps with an encoder, which reads the problem and the steps as a pair of texts.

Each fault is scored at the token where it would be, and the faults compete with "correct".
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
import transformers

from redraft.core import limits
from redraft.core.critic import Inputs
from redraft.refiner.steps.notation import Fault, Steps
from redraft.refiner.trained.folder import Manifest
from redraft.refiner.trained.judging import Exercise, Judgement, TrainedCritic
from redraft.refiner.trained.pretrained import Pretrained, Tokens, configuration

_CORRECT = "correct"


class Encoder(Pretrained):
    usual_learning_rate = 6e-5

    def __init__(self, name: str, kinds: Sequence[str]) -> None:
        config = configuration(name)
        config.id2label = dict(enumerate([_CORRECT, *kinds]))
        config.label2id = {label: index for index, label in config.id2label.items()}
        architecture = transformers.AutoModelForTokenClassification
        super().__init__(name, architecture, config, ignore_mismatched_sizes=True)
        if self.tokenizer.cls_token is None:
            raise ValueError("It reads only from left to right.")

    def tokens(self, text: str) -> Tokens:
        return list(self._encoded([text], [" "], truncation=False).input_ids[0].tolist())

    def logits(self, pairs: Sequence[tuple[str, str]]) -> tuple[Any, Any]:
        """For each pair, token and label; and the encoding, which says where each token is."""
        # Only a corruption of a row that barely fits is ever cut.
        most = {"truncation": True, "max_length": limits.TRAINED_TOKENS.value}
        encoded = self._encoded(*map(list, zip(*pairs, strict=True)), **most)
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
        with torch.no_grad():
            return [
                Judgement(float(odds[0] - odds[1:].logsumexp(0)), 0.0, faults[odds[1:].argmax()])
                for faults, odds in self._verdicts(drafts)
            ]

    def loss(self, exercises: Sequence[Exercise]) -> Any:
        drafts = [(each.inputs, steps) for each in exercises for steps, _ in each.drafts]
        truths = [fault for each in exercises for _, fault in each.drafts]
        losses = []
        for truth, (faults, odds) in zip(truths, self._verdicts(drafts), strict=True):
            # An encoder cannot write a hint that the steps do not hold.
            same = [truth, replace(truth, hint="")] if truth else []
            named = [index for index, fault in enumerate(faults, 1) if fault in same]
            losses.append(-(odds[named or slice(1, None)].logsumexp(0) if truth else odds[0]))
        return torch.stack(losses).mean()

    def _verdicts(self, drafts: Sequence[tuple[Inputs, Steps]]) -> list[tuple[list[Fault], Any]]:
        """Each draft's possible faults, and the log-probabilities of "correct" and of those."""
        pairs = [(self.manifest.problem(inputs), self._shown(steps)) for inputs, steps in drafts]
        logits, encoded = self.network.logits(pairs)
        labels, verdicts = self.network.model.config.label2id, []
        for row, (_, steps) in enumerate(drafts):
            faults = list(dict.fromkeys(self.manifest.kind_of_steps.faults(steps)))
            characters = [self._place(fault, steps) for fault in faults]
            tokens = [
                0 if at is None else encoded.char_to_token(row, at, sequence_index=1) or 0
                for at in characters
            ]
            kinds = [labels[_CORRECT], *(labels[fault.kind] for fault in faults)]
            verdicts.append((faults, logits[row, [0, *tokens], kinds].log_softmax(0)))
        return verdicts

    def _place(self, fault: Fault, steps: Steps) -> int | None:
        """The last character of the fault's hint or step, or None if it is a fault of the whole."""
        if fault.step is None or fault.step >= len(steps):
            return None
        shown = self._shown(steps[: fault.step + 1])
        return shown.rfind(fault.hint) + len(fault.hint) - 1

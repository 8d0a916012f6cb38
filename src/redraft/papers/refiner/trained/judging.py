"""What every trained critic does, whether it writes its verdict or labels the steps."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from redraft.core.critic import Inputs
from redraft.papers.refiner.steps.notation import StepFault, Steps
from redraft.papers.refiner.trained.folder import Manifest
from redraft.papers.refiner.trained.pretrained import Pretrained


@dataclass(frozen=True)
class Judgement:
    log_odds: float
    """That the steps are right, by the critic's verdict."""
    log_likelihood: float
    """That the critic would have written these steps itself."""
    fault: StepFault
    """The likeliest fault, if there is one."""

    def merit(self, likelihood_weight: float) -> float:
        return (self.log_odds + likelihood_weight * self.log_likelihood) / (1 + likelihood_weight)

    def score(self, manifest: Manifest) -> float:
        """From 0 to 1. Steps pass from 0.5 up."""
        margin = self.merit(manifest.likelihood_weight) - manifest.threshold
        return 0.5 + math.atan(margin) / math.pi  # its long tails keep even poor drafts in order


@dataclass(frozen=True)
class Exercise:
    """A problem, and drafts of its steps with their faults."""

    inputs: Inputs
    drafts: Sequence[tuple[Steps, StepFault | None]]


class TrainedCritic(ABC):
    network: Pretrained
    manifest: Manifest

    @abstractmethod
    def judge(self, drafts: Sequence[tuple[Inputs, Steps]]) -> list[Judgement]: ...

    @abstractmethod
    def loss(self, exercises: Sequence[Exercise]) -> Any: ...

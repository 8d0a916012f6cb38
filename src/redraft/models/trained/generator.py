"""Writes steps, and revises them so that they obey the feedback."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from redraft.core.critic import Inputs
from redraft.models.trained.folder import Manifest
from redraft.models.trained.network import Network, Reading, log_likelihood
from redraft.reasoning.notation import StepError, Steps

_BEAMS = 5
_MOST_EDITS = 64


@dataclass(frozen=True)
class Attempt:
    inputs: Inputs
    draft: Steps | None = None
    feedback: str = ""
    earlier: Sequence[Steps] = ()
    """Steps that have been tried, and are not to be written again."""


@dataclass(frozen=True)
class Generator:
    network: Network
    manifest: Manifest

    def prompt(self, attempt: Attempt) -> str:
        problem = self.manifest.problem(attempt.inputs)
        return self.manifest.prompt(problem, attempt.draft, attempt.feedback)

    def write(self, attempts: Sequence[Attempt], top_p: float | None = None) -> list[Steps | str]:
        """Steps, or the raw text where it cannot be parsed."""
        is_first = not any(attempt.draft or attempt.earlier for attempt in attempts)
        written = self.network.write(
            [self.network.tokens(self.prompt(attempt)) for attempt in attempts],
            self.manifest.training["longest_output"],
            1 if is_first or top_p else _BEAMS,
            top_p,
        )
        return [self._chosen(*pair) for pair in zip(attempts, written, strict=True)]

    def _chosen(self, attempt: Attempt, texts: Sequence[str]) -> Steps | str:
        """The likeliest that obeys. Left free, a generator repeats what it has learnt by heart."""
        notation, separator = self.manifest.kind_of_steps, self.manifest.templates["separator"]
        parsed = []
        for text in texts:
            with contextlib.suppress(StepError):
                parsed.append(notation.parse(text.replace(separator, "\n"), attempt.inputs))
        tried = set(map(notation.judged, attempt.earlier))

        def is_new(steps: Steps) -> bool:
            return notation.judged(steps) not in tried

        if draft := attempt.draft:

            def obeys(steps: Steps) -> bool:
                return is_new(steps) and notation.obeys(draft, steps, attempt.feedback)

            if found := next(filter(obeys, parsed), None):
                return found
            if edits := list(filter(obeys, notation.edits(draft, attempt.inputs)))[:_MOST_EDITS]:
                return self._likeliest(attempt, edits)
        return next(iter([*filter(is_new, parsed), *parsed]), texts[0])

    def _likeliest(self, attempt: Attempt, options: Sequence[Steps]) -> Steps:
        network = self.network
        readings = [Reading(0, network.tokens(self.manifest.joined(steps))) for steps in options]
        with torch.no_grad():
            predicted = network.predictions(
                network.encode([network.tokens(self.prompt(attempt))]), readings
            )
        odds = [
            log_likelihood(each, reading.tokens)
            for each, reading in zip(predicted, readings, strict=True)
        ]
        return options[odds.index(max(odds))]

"""Writes steps, and revises them so that they obey the feedback."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from string import Template

import torch

from redraft.core.critic import Inputs
from redraft.papers.refiner.steps.notation import StepError, Steps
from redraft.papers.refiner.trained.folder import Manifest
from redraft.papers.refiner.trained.network import DecoderInput, Network, log_likelihood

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
        template = self.manifest.templates["draft" if attempt.draft is None else "revise"]
        return Template(template).safe_substitute(
            problem=self.manifest.problem(attempt.inputs),
            steps=self.manifest.joined(attempt.draft or ()),
            feedback=attempt.feedback,
        )

    def write(self, attempts: Sequence[Attempt], top_p: float | None = None) -> list[Steps | str]:
        """Steps, or the raw text where it cannot be parsed."""
        prompts = [self.network.tokens(self.prompt(attempt)) for attempt in attempts]
        most = self.manifest.training["longest_output"]
        written = self.network.write(prompts, most, top_p=top_p)
        # A search costs several times as much, so it is only for those whose likeliest will not do.
        stuck = [
            row
            for row, attempt in enumerate(attempts)
            if not (top_p or self._fitting(attempt, self._parsed(attempt, written[row])))
        ]
        if stuck:
            searched = self.network.write([prompts[row] for row in stuck], most, _BEAMS)
            for row, texts in zip(stuck, searched, strict=True):
                written[row] = texts
        return [self._chosen(*pair) for pair in zip(attempts, written, strict=True)]

    def _parsed(self, attempt: Attempt, texts: Sequence[str]) -> list[Steps]:
        notation, separator = self.manifest.kind_of_steps, self.manifest.templates["separator"]
        parsed = []
        for text in texts:
            with contextlib.suppress(StepError):
                parsed.append(notation.parse(text.replace(separator, "\n"), attempt.inputs))
        return parsed

    def _fitting(self, attempt: Attempt, options: Iterable[Steps]) -> list[Steps]:
        """New, and obeying. Left free, a generator repeats what it has learnt by heart."""
        notation, draft = self.manifest.kind_of_steps, attempt.draft
        tried = set(map(notation.judged, attempt.earlier))
        return [
            steps
            for steps in options
            if notation.judged(steps) not in tried
            and (not draft or notation.obeys(draft, steps, attempt.feedback))
        ]

    def _chosen(self, attempt: Attempt, texts: Sequence[str]) -> Steps | str:
        parsed = self._parsed(attempt, texts)
        if fitting := self._fitting(attempt, parsed):
            return fitting[0]
        if attempt.draft:
            edits = self.manifest.kind_of_steps.edits(attempt.draft, attempt.inputs)
            if fitting := self._fitting(attempt, edits):
                return self._likeliest(attempt, fitting[:_MOST_EDITS])
        new = self._fitting(replace(attempt, draft=None), parsed)
        return next(iter([*new, *parsed]), texts[0])

    def _likeliest(self, attempt: Attempt, options: Sequence[Steps]) -> Steps:
        network = self.network
        texts = [network.tokens(self.manifest.joined(steps)) for steps in options]
        with torch.no_grad():
            encoded = network.encode([network.tokens(self.prompt(attempt))])
            predicted = network.predictions(encoded, [DecoderInput(0, text) for text in texts])
        odds = list(map(log_likelihood, predicted, texts))
        return options[odds.index(max(odds))]

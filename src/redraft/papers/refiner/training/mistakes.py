"""Wrong steps that no rule would make: a generator's own, and those that a chat model writes."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from random import Random

import torch

from redraft.api import Refiner
from redraft.core.errors import ModelError
from redraft.papers.refiner.steps.notation import Notation, StepError, Steps, WorkedExample
from redraft.papers.refiner.trained.generator import Attempt, Generator
from redraft.papers.refiner.training.generator import in_batches
from redraft.papers.refiner.training.settings import Training

_ASK = (
    "Problem: {}\n\nThese steps solve it:\n{}\n\n"
    "Write the steps again in the same form, with one plausible mistake. Reply with the steps only."
)
Mistakes = list[tuple[int, Steps]]
"""Each with the index of its example."""


def of_generator(
    generator: Generator, examples: Sequence[WorkedExample], settings: Training
) -> Mistakes:
    torch.manual_seed(settings.seed)
    count = min(settings.mistakes, len(examples))
    indices = Random(settings.seed).sample(range(len(examples)), count)
    indices.sort(key=lambda index: len(str(examples[index].inputs)))
    attempts = [Attempt(examples[index].inputs) for index in indices]
    samples = in_batches(lambda some: generator.write(some, top_p=0.9), attempts)
    return [
        (index, steps)
        for index, steps in zip(indices, samples, strict=True)
        if not isinstance(steps, str)
        and generator.manifest.kind_of_steps.is_wrong(steps, examples[index])
    ]


def of_chat_model(
    notation: Notation, examples: Sequence[WorkedExample], settings: Training, store: Path
) -> Mistakes:
    """The calls are kept in `store`, so that a restart pays for none again."""
    writer = Refiner(
        model=settings.corrupt_with,
        base_url=settings.base_url,
        require="min-chars=1",
        strategy="direct",
        max_output_tokens=400,
        seed=settings.seed,
        store=store,
    )
    prompts = [
        _ASK.format(notation.problem(example.inputs), notation.written(example.steps))
        for example in examples
    ]
    found = []
    for index, run in enumerate(writer.map(prompts, job="corruptions")):
        if run.error:
            raise ModelError(f"{run.error}\nPut that right, and run the same command again.")
        with contextlib.suppress(StepError):
            steps = notation.parse(run.text or "", examples[index].inputs)
            if run.passed and notation.is_wrong(steps, examples[index]):
                found.append((index, steps))
    return found

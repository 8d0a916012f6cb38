"""`redraft train`, from a table to a model's folder. Input is checked before torch loads."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from redraft.core import limits
from redraft.core.calls import fingerprint
from redraft.core.errors import InputError, RedraftError, os_errors, require_extra
from redraft.core.files import replacing
from redraft.core.model import Endpoint
from redraft.core.settings import Settings
from redraft.core.summary import plural
from redraft.models.providers import Access, connect
from redraft.papers.refiner.steps.catalogue import NOTATIONS, notation_of
from redraft.papers.refiner.steps.notation import WorkedExample
from redraft.papers.refiner.trained import folder
from redraft.papers.refiner.trained.folder import Manifest
from redraft.papers.refiner.training.examples import Examples, Reader
from redraft.papers.refiner.training.output import Output
from redraft.papers.refiner.training.settings import Training
from redraft.recipe.recipe import Recipe
from redraft.tables.source import SourceAt

if TYPE_CHECKING:
    from redraft.papers.refiner.trained.generator import Generator
    from redraft.papers.refiner.trained.judging import TrainedCritic
    from redraft.papers.refiner.training.critic import CriticCourse
    from redraft.papers.refiner.training.trainer import Say

_GO_ON = "Put that right, and run the same command to go on."


@dataclass(frozen=True)
class TrainingJob:
    table: Path
    dev_table: Path | None
    output: Output
    settings: Training
    source_at: SourceAt
    say: Say
    labels: Callable[[Path, Recipe], dict[int, WorkedExample]] | None = None
    """Reads a table of labelled answers, for a critic that learns from those and from no steps."""

    def run(self, *, fresh: bool) -> Manifest:
        settings = self.settings
        # Training reads a task's inputs, and runs none of its checks or models.
        recipe = Recipe(Settings(task=settings.task, allow_commands=False))
        notation, inputs = notation_of(recipe.task.critics), list(recipe.task.inputs)
        notation, inputs = (NOTATIONS["labels"], ["prompt"]) if self.labels else (notation, inputs)
        manifest = Manifest(
            folder.FORMAT_VERSION,
            settings.role,
            notation.name,
            folder.TEMPLATES,
            dict(notation.sentences),
            inputs,
        )
        reader = Reader(recipe, settings, manifest, self.source_at, self.say)
        tables = {
            path: self.labels(path, recipe) if self.labels else reader.read(path, limit)
            for path, limit in ((self.table, settings.limit), (self.dev_table, None))
            if path
        }
        self._divided(reader, tables)
        partner = None
        if settings.generator:
            partner = folder.read_manifest(settings.generator, "generator")
            folder.require_fit(partner, settings.generator, notation, inputs)
        if settings.sets_only_threshold:
            base = folder.read_manifest(settings.base, "critic")
            folder.require_fit(base, settings.base, notation, inputs)
        if settings.corrupt_with:
            connect(settings.corrupt_with, Access(Endpoint(settings.base_url)))
        require_extra("Training", "train", "torch", "transformers")
        if settings.lora:
            require_extra("--lora", "train", "peft")

        data = fingerprint([[vars(row) for row in rows.values()] for rows in tables.values()])
        record = {**settings.shown(), "data": data}
        with self.output.claimed(record, fresh=fresh) as is_needed:
            if is_needed:
                with os_errors(f"Cannot write to {self.output.folder}", _GO_ON, RedraftError):
                    self._train(reader, tables, partner, record)
            else:
                self.say("This model is trained already. Add --fresh to train it again.")
        return folder.read_manifest(self.output.folder, settings.role)

    def _divided(self, reader: Reader, tables: dict[Path, dict[int, WorkedExample]]) -> Examples:
        dev = list(tables[self.dev_table].values()) if self.dev_table else None
        if dev == []:
            raise InputError(f"{self.dev_table} has no usable row.")
        if self.labels:
            return _by_class(list(tables[self.table].values()), dev)
        return reader.divide(list(tables[self.table].values()), dev)

    def _train(
        self,
        reader: Reader,
        tables: dict[Path, dict[int, WorkedExample]],
        partner: Manifest | None,
        record: dict[str, object],
    ) -> None:
        # oneDNN, which computes in bfloat16, caches a kernel for each of 1,024 shapes. Batches vary
        # in length, so these pile up, and the heap cannot reuse the gaps between them.
        for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(cache, "64")
        import torch

        from redraft.papers.refiner.trained.judging import TrainedCritic
        from redraft.papers.refiner.training.generator import GeneratorCourse
        from redraft.papers.refiner.training.trainer import train

        settings, manifest = self.settings, reader.manifest
        torch.manual_seed(settings.seed)  # an encoder's last layer is new
        pupil = _load(settings.base, manifest)
        network = pupil.network
        for path, rows in tables.items():
            texts = {n: manifest.with_steps(row.inputs, row.steps) for n, row in rows.items()}
            too_long = [number for number, text in texts.items() if not network.fits(text)]
            reader.report(path, dict.fromkeys(too_long, f"It is past {limits.TRAINED_TOKENS}."))
            for number in too_long:
                del rows[number]
        examples = self._divided(reader, tables)
        data = {
            "file": self.table.name,
            "train": len(examples.train) - examples.made,
            "made by rule": examples.made,
            "dev": len(examples.dev),
        }
        self.say(
            f"Setting the threshold on {plural(len(examples.dev), 'dev problem')}."
            if settings.sets_only_threshold
            else f"Training on {plural(len(examples.train), 'problem')}, "
            f"with {len(examples.dev)} for dev, on the {network.device}."
        )
        longest = max(len(network.tokens(manifest.joined(row.steps))) for row in examples.train)
        training = {
            "task": settings.task,
            "longest_output": longest + 8,
            "settings": record,
            "data": data,
        }
        manifest = replace(manifest, training=training)
        checkpoint = self.output.work / "checkpoint.pt"
        if isinstance(pupil, TrainedCritic):
            pupil.manifest = manifest
            course = self._critic_course(pupil, examples, partner)
            epochs = train(network, course, settings, checkpoint, self.say)
            manifest, scores = course.calibrated()
        else:
            lessons = GeneratorCourse(replace(pupil, manifest=manifest), examples, settings)
            epochs = train(network, lessons, settings, checkpoint, self.say)
            scores = lessons.dev_scores()
        self.output.save(
            network, replace(manifest, training={**training, "epochs": epochs, "scores": scores})
        )

    def _critic_course(
        self, critic: TrainedCritic, examples: Examples, partner: Manifest | None
    ) -> CriticCourse:
        from redraft.papers.refiner.trained.generator import Generator
        from redraft.papers.refiner.training import mistakes
        from redraft.papers.refiner.training.critic import CriticCourse

        settings, rows, kept = self.settings, examples.train, self.output.work / "mistakes.json"
        manifest = critic.manifest
        generator = _load(str(settings.generator), partner) if partner else None
        assert generator is None or isinstance(generator, Generator)
        if not kept.exists():
            found: mistakes.Mistakes = []
            if generator and settings.mistakes and not settings.sets_only_threshold:
                self.say("Collecting the generator's mistakes.")
                found += mistakes.of_generator(generator, rows, settings)
            if settings.corrupt_with:
                self.say(f"Asking {settings.corrupt_with} for mistakes.")
                store = self.output.work / "corruptions.db"
                found += mistakes.of_chat_model(
                    manifest.kind_of_steps, rows[: settings.corruptions], settings, store
                )
            with replacing(kept) as partial:
                partial.write_text(json.dumps(found))
        found = [(index, tuple(steps)) for index, steps in json.loads(kept.read_text())]
        manifest.training["data"]["mistakes by models"] = len(found)
        return CriticCourse(critic, examples, settings, found, generator)


def _by_class(rows: list[WorkedExample], dev: list[WorkedExample] | None) -> Examples:
    """Dev rows are marked already, so that they have both classes and share no prompt."""
    train = [row for row in rows if dev or not row.inputs["is_for_dev"]]
    dev = dev or [row for row in rows if row.inputs["is_for_dev"]]
    if any(len({example.inputs["is_good"] for example in side}) < 2 for side in (train, dev)):
        raise InputError("Too few good and bad answers are short enough to learn from. Label more.")
    return Examples(train, dev, 0)


def _load(name: str, manifest: Manifest) -> Generator | TrainedCritic:
    from redraft.papers.refiner.trained.loading import load

    try:
        return load(str(Path(name).expanduser()) if name.startswith("~") else name, manifest)
    except Exception as error:  # transformers and the hub's client raise every kind
        reason = " ".join(str(error).split())[:200]
        raise InputError(
            f'Cannot load "{name}". It must be an encoder-decoder such as google/flan-t5-small, or '
            "for a critic an encoder, with safetensors weights, on Hugging Face or in a folder. "
            f"({reason})"
        ) from None

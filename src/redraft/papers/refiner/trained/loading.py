"""Loads a model for its role. A critic may have either architecture."""

from redraft.papers.refiner.trained.critic import WritingCritic
from redraft.papers.refiner.trained.folder import Manifest
from redraft.papers.refiner.trained.generator import Generator
from redraft.papers.refiner.trained.judging import TrainedCritic
from redraft.papers.refiner.trained.labelling import Encoder, LabellingCritic
from redraft.papers.refiner.trained.network import Network
from redraft.papers.refiner.trained.pretrained import configuration


def load(name: str, manifest: Manifest) -> Generator | TrainedCritic:
    if manifest.role == "generator":
        return Generator(Network(name), manifest)
    if configuration(name).is_encoder_decoder:
        return WritingCritic(Network(name), manifest)
    labels = manifest.kind_of_steps.labels
    if manifest.sha256 and set(configuration(name).label2id) != set(labels):
        raise ValueError("its labels are not those of its task")
    return LabellingCritic(Encoder(name, labels), manifest)

"""Loads a model for its role. A critic may have either architecture."""

from redraft.refiner.trained.critic import WritingCritic
from redraft.refiner.trained.folder import Manifest
from redraft.refiner.trained.generator import Generator
from redraft.refiner.trained.judging import TrainedCritic
from redraft.refiner.trained.labelling import Encoder, LabellingCritic
from redraft.refiner.trained.network import Network
from redraft.refiner.trained.pretrained import configuration


def load(name: str, manifest: Manifest) -> Generator | TrainedCritic:
    if manifest.role == "generator":
        return Generator(Network(name), manifest)
    if configuration(name).is_encoder_decoder:
        return WritingCritic(Network(name), manifest)
    labels = manifest.kind_of_steps.labels
    if manifest.sha256 and set(configuration(name).label2id) != set(labels):
        raise ValueError("its labels are not those of its task")
    return LabellingCritic(Encoder(name, labels), manifest)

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
    return LabellingCritic(Encoder(name, list(manifest.sentences)), manifest)

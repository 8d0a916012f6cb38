"""A trained model's folder. docs/training.md describes the format. Reading it needs no torch."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from redraft.core.critic import Inputs
from redraft.core.errors import InputError, require_extra
from redraft.papers.refiner.steps.catalogue import NOTATIONS
from redraft.papers.refiner.steps.notation import Notation, Steps

FORMAT_VERSION = 1
MANIFEST = "redraft.json"
WEIGHTS = "model.safetensors"
TEMPLATES = {
    "draft": "$problem",
    "revise": "$problem | draft: $steps | feedback: $feedback",
    "separator": " | ",
    "correct": "correct",
}
_WEAK_SCORES = {"AUC": 0.65, "right": 0.1}

Role = Literal["critic", "generator"]


@dataclass(frozen=True)
class Manifest:
    format: int
    role: Role
    notation: str
    templates: dict[str, str]
    sentences: dict[str, str]
    inputs: list[str]
    threshold: float = 0.0
    likelihood_weight: float = 0.0
    sha256: dict[str, str] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)

    @property
    def kind_of_steps(self) -> Notation:
        return NOTATIONS[self.notation]

    @property
    def has_learnt_little(self) -> bool:
        """By its scores on the dev rows."""
        scores = self.training.get("scores", {})
        return any(scores.get(name, 1) < least for name, least in _WEAK_SCORES.items())

    @property
    def flag(self) -> str:
        return "--critic" if self.role == "critic" else "--model"

    def known(self, inputs: Inputs) -> dict[str, Any]:
        """Those that it reads."""
        return {name: inputs.get(name) for name in self.inputs}

    def problem(self, inputs: Inputs) -> str:
        return self.kind_of_steps.problem(self.known(inputs))

    def joined(self, steps: Steps) -> str:
        return self.templates["separator"].join(steps)

    def with_steps(self, inputs: Inputs, steps: Steps) -> str:
        return f"{self.problem(inputs)} {self.joined(steps)}"


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest(name: str | Path, role: Role | None = None) -> Manifest:
    """Raises InputError unless the folder holds a whole model, and in this role if one is given."""
    import pydantic

    folder = Path(name).expanduser()
    if not str(name).strip() or not (folder / MANIFEST).is_file():
        raise InputError(
            f'"{name}" holds no trained {role or "model"}: it has no {MANIFEST}. '
            "Check the path, or run `redraft train` to its end."
        )
    try:
        data = json.loads((folder / MANIFEST).read_bytes())
        if data["format"] > FORMAT_VERSION:
            raise InputError(f"A newer redraft trained the model in {name}. Upgrade redraft.")
        manifest = pydantic.TypeAdapter(Manifest).validate_python(data)
        needed = (*TEMPLATES, *manifest.kind_of_steps.sentences, WEIGHTS)
        if lacking := set(needed) - {*manifest.templates, *manifest.sentences, *manifest.sha256}:
            raise KeyError(lacking)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        raise damaged(name, f"{MANIFEST} cannot be read") from None
    require_role(manifest, name, role or manifest.role)
    for file, expected in manifest.sha256.items():
        if not (path := folder / Path(file).name).is_file():
            raise damaged(name, f"{file} is missing")
        if digest(path) != expected:
            raise damaged(name, f"{file} has changed since training")
    try:
        require_extra("A trained model", "train", "torch", "transformers")
    except InputError as error:  # no UnavailableError: a cluster's coordinator needs it too
        raise InputError(*error.args) from None
    return manifest


def require_role(manifest: Manifest, name: object, role: Role) -> None:
    if manifest.role != role:
        remedy = f"Give it as {manifest.flag} trained:{name}."
        raise InputError(f"{name} holds a {manifest.role}. {remedy}")


def damaged(name: object, how: str) -> InputError:
    return InputError(
        f"The model in {name} is damaged: {how}. Copy the folder again, or train again."
    )


def require_fit(manifest: Manifest, name: object, notation: Notation, inputs: list[str]) -> None:
    """Refuses a model that was trained for another task."""
    if manifest.notation == "labels":  # it reads any answer
        return
    # A critic of equations can trace them in a solution that is written in words.
    traces = (manifest.role, manifest.notation, notation.name) == ("critic", "equations", "general")
    reads_the_steps = traces or manifest.notation == notation.name
    if not reads_the_steps or not set(manifest.inputs) <= set(inputs):
        is_general = manifest.notation == "general"
        trained_for = manifest.training.get("task") if is_general else manifest.notation
        remedy = f"Add --task {trained_for}" if trained_for else "Leave --task out"
        raise InputError(
            f"{name} was trained for another task. {remedy}, or train a model for this one."
        )

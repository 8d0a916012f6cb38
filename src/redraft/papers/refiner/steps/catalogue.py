"""The notations by name. A task takes one up by naming its critic."""

from collections.abc import Iterable

from redraft.papers.refiner.steps.equations import Equations
from redraft.papers.refiner.steps.general import General
from redraft.papers.refiner.steps.labels import Labels
from redraft.papers.refiner.steps.norms import Norms
from redraft.papers.refiner.steps.notation import Notation
from redraft.papers.refiner.steps.rules import Rules

NOTATIONS = {
    notation.name: notation for notation in (Equations(), Rules(), Norms(), General(), Labels())
}
CRITICS = {"equation-steps": "equations", "rule-steps": "rules", "norm-steps": "norms"}
"""The notation that each critic of form reads."""


def notation_of(critics: Iterable[object]) -> Notation:
    names = (CRITICS[critic] for critic in critics if isinstance(critic, str) and critic in CRITICS)
    return NOTATIONS[next(names, General.name)]

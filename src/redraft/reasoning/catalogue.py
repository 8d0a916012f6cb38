"""The notations by name. A task takes one up by naming its critic."""

from collections.abc import Iterable

from redraft.reasoning.equations import Equations
from redraft.reasoning.form_critics import CRITICS
from redraft.reasoning.general import General
from redraft.reasoning.norms import Norms
from redraft.reasoning.notation import Notation
from redraft.reasoning.rules import Rules

NOTATIONS = {each.name: each for each in (Equations(), Rules(), Norms(), General())}


def notation_of(critics: Iterable[object]) -> Notation:
    names = (CRITICS[each] for each in critics if isinstance(each, str) and each in CRITICS)
    return NOTATIONS[next(names, General.name)]

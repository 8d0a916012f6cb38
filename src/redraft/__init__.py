"""Make any language model check and revise its own answer.

The public names are those in `__all__` and in `redraft.plugins`. They load on first use, which
keeps the command quick.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from redraft.api import Refiner, acheck, aimprove, arefine, check, improve, refine
    from redraft.core.errors import InputError, ModelError
    from redraft.core.events import Event
    from redraft.core.feedback import Feedback, Finding
    from redraft.core.results import Draft, NotPassedError, RedraftError, Run, Usage
    from redraft.editing.entry import edit
    from redraft.evaluation.entry import audit, evaluate
    from redraft.learning.entry import align

__all__ = [
    "Draft",
    "Event",
    "Feedback",
    "Finding",
    "InputError",
    "ModelError",
    "NotPassedError",
    "RedraftError",
    "Refiner",
    "Run",
    "Usage",
    "acheck",
    "aimprove",
    "align",
    "arefine",
    "audit",
    "check",
    "edit",
    "evaluate",
    "improve",
    "refine",
]

_HOMES = (
    "core.errors",
    "core.feedback",
    "core.results",
    "core.events",
    "api",
    "editing.entry",
    "evaluation.entry",
    "learning.entry",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home in _HOMES if name in __all__ else ():
            if found := getattr(importlib.import_module(f"redraft.{home}"), name, None):
                globals()[name] = found
                return found
        raise AttributeError(f"module 'redraft' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from redraft.core.results import Run, Usage

Cause = Literal[
    "auth",
    "quota",
    "unknown-model",
    "context",
    "request",
    "refused",
    "busy",
    "transient",
    "cluster",
    "other",
]


class RedraftError(Exception):
    """The base of redraft's errors. `run` is the run so far, if one had started."""

    run: Run | None = None


class InputError(RedraftError, ValueError):
    """Bad usage or input, found before any model call."""


class MissingInputError(InputError):
    """Its `name` lets a caller say how that input is given."""

    name = ""


class StoreError(RedraftError):
    """The store could not be read or written."""


class NotPassedError(RedraftError):
    """Raised by `Run.raise_for_status`."""


class ModelError(RedraftError):
    """A model could not answer."""

    def __init__(
        self,
        message: str,
        cause: Cause = "other",
        *,
        status: int | None = None,
        retry_after: float | None = None,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(message)
        self.cause = cause
        self.status = status
        self.retry_after = retry_after
        self.usage = usage  # set when the failed call was billed all the same


class BudgetSpentError(RedraftError):
    """No further call fits. The engine turns this into the stop reason `budget`."""


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    choices = list(known)
    close = difflib.get_close_matches(name, choices, n=1)
    hint = f' Did you mean "{close[0]}"?' if close else ""
    return InputError(f'Unknown {what} "{name}".{hint} Choose from: {", ".join(choices)}.')


def missing_extra(feature: str, extra: str) -> InputError:
    return InputError(
        f'{feature} needs the extra "{extra}". In a clone of redraft, run: pip install ".[{extra}]"'
    )

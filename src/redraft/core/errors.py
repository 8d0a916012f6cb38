import contextlib
import difflib
import importlib.util
from collections.abc import Iterable, Iterator
from typing import Literal

from redraft.core.results import RedraftError as RedraftError
from redraft.core.results import Usage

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


class InputError(RedraftError, ValueError):
    """Bad usage or input, found before any model call."""


class MissingInputError(InputError):
    """Its `name` lets a caller say how that input is given."""

    name = ""


class UnavailableError(InputError):
    """This machine lacks a key, a package or a file. A cluster's workers may have it."""


class StoreError(RedraftError):
    """The store could not be read or written."""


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


class ReplyTooLongError(ModelError):
    """A reply went past the limit on a draft, and the rest of it was not read."""


class StrategyError(RedraftError):
    """A user's strategy crashed, or broke its contract."""


class TooManyCallsError(Exception):
    """Judging one draft would take more calls than a round allows. Its critic abstains."""


class BudgetSpentError(RedraftError):
    """No further call fits. The engine turns this into the stop reason `budget`."""


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    choices = list(known)
    close = difflib.get_close_matches(name, choices, n=1)
    hint = f' Did you mean "{close[0]}"?' if close else ""
    return InputError(f'Unknown {what} "{name}".{hint} Choose from: {", ".join(choices)}.')


def are_installed(*modules: str) -> bool:
    with contextlib.suppress(ModuleNotFoundError):  # for a module whose package is missing
        return all(map(importlib.util.find_spec, modules))
    return False


def require_extra(feature: str, extra: str, *modules: str) -> None:
    if not are_installed(*modules):
        remedy = f'In a clone of redraft, run: pip install ".[{extra}]"'
        raise UnavailableError(f'{feature} needs the extra "{extra}". {remedy}')


@contextlib.contextmanager
def os_errors(failure: str, remedy: str = "", kind: type[Exception] = InputError) -> Iterator[None]:
    """Raises the system's refusal in words: what failed, why, and what to do."""
    try:
        yield
    except OSError as error:
        raise kind(f"{failure}: {error.strerror or error}. {remedy}".strip()) from None

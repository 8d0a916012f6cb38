"""The name and parameters of a user's function, whatever its annotations name."""

import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

from redraft.core.critic import Critic


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Raises ValueError for a built-in function that has no signature."""
    if sys.version_info >= (3, 14):  # it would evaluate a name that only type checkers import
        import annotationlib

        return inspect.signature(function, annotation_format=annotationlib.Format.STRING).parameters
    return inspect.signature(function).parameters


def name_of(function: object) -> str:
    function = getattr(function, "func", function)  # sees through functools.partial
    if isinstance(function, Critic):
        return function.name
    return str(getattr(function, "__name__", type(function).__name__))

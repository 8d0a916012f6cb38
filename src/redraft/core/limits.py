"""Every limit. A Refiner's `limits=` sets one; its environment variable is the default."""

import contextlib
import math
import os
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from types import MappingProxyType

from redraft.core.errors import InputError, unknown

_overrides: ContextVar[Mapping[str, int]] = ContextVar("limits", default=MappingProxyType({}))


@dataclass(frozen=True)
class Limit:
    variable: str
    default: int
    unit: str

    @property
    def name(self) -> str:
        return self.variable.removeprefix("REDRAFT_MAX_").lower()

    @property
    def value(self) -> int:
        if (overrides := _overrides.get()) and self.name in overrides:
            return overrides[self.name]
        setting = os.environ.get(self.variable)
        if not setting:
            return self.default
        if not setting.isdecimal() or int(setting) < 1:
            raise InputError(f'{self.variable} must be a whole number above 0, not "{setting}".')
        return int(setting)

    @property
    def is_set(self) -> bool:
        return self.name in _overrides.get() or bool(os.environ.get(self.variable))

    def __str__(self) -> str:
        way = f'limits["{self.name}"]' if self.name in _overrides.get() else self.variable
        return f"the limit of {self.value:,} {self.unit} (set {way} to raise it)"

    def enforce(self, amount: float, what: str) -> None:
        if amount > self.value:
            raise InputError(f"{what} is past {self}.")


INPUT_BYTES = Limit("REDRAFT_MAX_INPUT_BYTES", 10 * 2**20, "bytes")
REQUEST_BYTES = Limit("REDRAFT_MAX_REQUEST_BYTES", 20 * 2**20, "bytes")
SOURCE_BYTES = Limit("REDRAFT_MAX_SOURCE_BYTES", 100 * 2**20, "bytes")
NESTING = Limit("REDRAFT_MAX_NESTING", 100, "levels of nesting")
CHECK_OUTPUT_BYTES = Limit("REDRAFT_MAX_CHECK_OUTPUT_BYTES", 64 * 2**10, "bytes")
CHECK_SECONDS = Limit("REDRAFT_MAX_CHECK_SECONDS", 60, "seconds")
CODE_SECONDS = Limit("REDRAFT_MAX_CODE_SECONDS", 10, "seconds")
CODE_MEMORY_BYTES = Limit("REDRAFT_MAX_CODE_MEMORY_BYTES", 2**30, "bytes")
PATTERN_SECONDS = Limit("REDRAFT_MAX_PATTERN_SECONDS", 2, "seconds")
CALL_SECONDS = Limit("REDRAFT_MAX_CALL_SECONDS", 600, "seconds")
ROUND_CALLS = Limit("REDRAFT_MAX_ROUND_CALLS", 100, "calls to judge or revise one draft")
TOOL_CALLS = Limit("REDRAFT_MAX_TOOL_CALLS", 8, "tool calls for one answer of a judge")
CALL_ATTEMPTS = Limit("REDRAFT_MAX_CALL_ATTEMPTS", 6, "attempts")
TRAINED_TOKENS = Limit("REDRAFT_MAX_TRAINED_TOKENS", 512, "tokens")
CONTEXT_TOKENS = Limit("REDRAFT_MAX_CONTEXT_TOKENS", 8192, "tokens")
QUERY_ROWS = Limit("REDRAFT_MAX_QUERY_ROWS", 100_000, "rows")
EDIT_BYTES = Limit("REDRAFT_MAX_EDIT_BYTES", 2**20, "bytes")
COPY_BYTES = Limit("REDRAFT_MAX_COPY_BYTES", 2**29, "bytes")
_ALL = {limit.name: limit for limit in globals().values() if isinstance(limit, Limit)}


def validate(overrides: Mapping[str, object]) -> None:
    """Refuse a mistyped limit now, and not in the middle of a run."""
    for limit in _ALL.values():
        _ = limit.value
    for name, value in overrides.items():
        if name not in _ALL:
            raise unknown("limit", str(name), _ALL)
        if type(value) is not int or value < 1:
            raise InputError(f'The limit "{name}" must be a whole number above 0, not {value!r}.')


@contextlib.contextmanager
def applied(overrides: Mapping[str, int]) -> Iterator[None]:
    """Use these values in this block, and in the tasks and threads that it starts."""
    token = _overrides.set(overrides)
    try:
        yield
    finally:
        _overrides.reset(token)


def enforce_on_input(value: object, what: str, size_limit: Limit = INPUT_BYTES) -> None:
    """Refuse a value that is too large, too deep, or not made of JSON's types."""
    size = 0
    level, depth = [value], 0
    while level:
        NESTING.enforce(depth, what)
        below: list[object] = []
        for item in level:
            if isinstance(item, str):
                size += _utf8_size(item, what)
            elif isinstance(item, dict):
                below += [*item, *item.values()]
            elif isinstance(item, list | tuple):
                below += item
            elif isinstance(item, float) and not math.isfinite(item):
                raise InputError(f"{what} holds {item}. Leave a missing value out, or use None.")
            elif not isinstance(item, int | float | None):
                raise InputError(f"{what} holds a {type(item).__name__}. Give it as text.")
        size += len(below)
        size_limit.enforce(size, what)
        level, depth = below, depth + 1


def _utf8_size(text: str, what: str) -> int:
    try:
        return len(text.encode())
    except UnicodeEncodeError as error:
        raise InputError(
            f"{what} is not valid Unicode at character {error.start + 1}. Save it as UTF-8."
        ) from None

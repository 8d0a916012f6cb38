"""A source is its text. It may have a name, and a form feed between its pages."""

from dataclasses import dataclass
from typing import Any, Self


class NamedSource(str):
    name: str

    @classmethod
    def of(cls, name: str, text: str) -> Self:
        source = cls(text)
        source.name = name
        return source


@dataclass(frozen=True)
class SourceUse:
    """What a run made of one source."""

    number: int
    name: str
    read: float
    """The share of its text that the drafter was shown."""
    page: int | None = None
    """That of the answer's first evidence in it."""


def name_of_source(source: str, number: int) -> str:
    return getattr(source, "name", f"source {number}")


def page_at(source: str, offset: int) -> int | None:
    return source.count("\f", 0, offset) + 1 if "\f" in source else None


def to_stored(source: str) -> Any:
    return {"name": source.name, "text": str(source)} if isinstance(source, NamedSource) else source


def from_stored(value: Any) -> Any:
    match value:
        case {"name": str(name), "text": str(text)}:
            return NamedSource.of(name, text)
    return value

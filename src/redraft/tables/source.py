from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Source:
    """A file to read, and what its reader learns about it."""

    path: Path
    needed: Sequence[str] = ()
    """Columns by which to know the header."""
    encoding: str | None = None
    sheet: str | None = None
    notify: Callable[[str], object] = lambda _: None
    columns: list[str] = field(default_factory=list)
    arrow_schema: Any = None
    for_other_sheets: str = "For another, give --sheet."


SourceAt = Callable[[Path, Sequence[str]], Source]
"""Gives the source for a path and its needed columns, with the user's encoding and sheet."""

"""Finds the header in a grid of cells, and names each row's cells after it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from redraft.core.errors import InputError

Row = Mapping[str, Any]
Line = tuple[int, Sequence[Any]]
"""A row's number in its file, and its cells."""

SEARCHED_ROWS = 50


def loosely(name: object) -> str:
    """A column's name without the differences that people do not mean."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())


def is_blank(cells: Iterable[Any]) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)


def fitness(cells: Sequence[Any], needed: Iterable[str]) -> tuple[int, int]:
    """How like a header these cells are: the needed columns that they name, then their number."""
    names = {loosely(cell) for cell in cells if not is_blank([cell])}
    return len(names & set(map(loosely, needed))), len(names)


def find_header(top: Sequence[Line], needed: Sequence[str]) -> Line:
    def likelihood(line: Line) -> tuple[int, bool]:
        named, width = fitness(line[1], needed)
        return named, width > 1  # a title has one cell

    return max(top, key=likelihood)


def column_names(header: Sequence[Any], needed: Sequence[str], file: str) -> list[str]:
    names = ["" if cell is None else str(cell).strip() for cell in header]
    repeats = Counter(map(loosely, names))
    for name in needed:
        if repeats[loosely(name)] > 1 and names.count(name) != 1:
            raise InputError(f'{file} has more than one column "{name}". Rename all but one.')
    columns: list[str] = []
    for position, name in enumerate(names, 1):
        unique = name or unnamed(position)
        while unique in columns:
            unique += f" ({position})"
        columns.append(unique)
    return columns


def unnamed(position: int) -> str:
    return f"(column {position})"


def named_rows(lines: Iterable[Line], columns: Sequence[str], where: str) -> Iterator[Row]:
    """A column with no name appears only in the rows that fill it."""
    optional = [name for position, name in enumerate(columns, 1) if name == unnamed(position)]
    for number, cells in lines:
        if not is_blank(cells[len(columns) :]):
            raise InputError(
                f"{where} {number} has {len(cells)} cells, but the header has {len(columns)}. "
                "Put quotes around a cell that holds a comma, semicolon or tab."
            )
        row = {**dict.fromkeys(columns, ""), **dict(zip(columns, cells, strict=False))}
        for name in optional:
            if is_blank([row[name]]):
                del row[name]
        yield row

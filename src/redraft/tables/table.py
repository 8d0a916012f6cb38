"""A table of any format. It is read through once on opening, so a fault shows before any call."""

import itertools
from collections.abc import Callable, Iterator

from redraft.core.errors import InputError, os_errors
from redraft.tables import binary, header, text
from redraft.tables.header import Row
from redraft.tables.source import Source

_READERS: dict[str, Callable[[Source], Iterator[Row]]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), text.read_delimited),
    **dict.fromkeys((".jsonl", ".ndjson"), text.read_json_lines),
    ".json": text.read_json,
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), binary.read_workbook),
    ".parquet": binary.read_parquet,
}


def _kind(value: object) -> type:
    """A whole number too long for a typed column is kept as text."""
    return str if isinstance(value, int) and abs(value) > 2**53 else type(value)


class Table:
    def __init__(self, source: Source, limit: int | None = None) -> None:
        if source.path.suffix.lower() not in _READERS:
            raise InputError(
                f"{source.path} is no table that redraft reads. Use one of: {', '.join(_READERS)}."
            )
        self.source = source
        self._limit = limit
        self._version: tuple[int, int, int] | None = None
        self.count = 0
        types: dict[str, set[type]] = {}
        for row in self:
            self.count += 1
            for name, value in row.items():
                types.setdefault(name, set()).update([] if value in (None, "") else [_kind(value)])
        named = [n for i, n in enumerate(source.columns, 1) if n in types or n != header.unnamed(i)]
        self.types = {name: types.get(name, set()) for name in (*named, *types)}
        """The types of the values in each column."""
        if not self.types and limit != 0:
            raise InputError(f"{source.path} is empty. It needs a header and a row.")

    @property
    def columns(self) -> list[str]:
        return list(self.types)

    def __iter__(self) -> Iterator[Row]:
        rows = _READERS[self.source.path.suffix.lower()](self.source)
        with os_errors(f"Cannot read {self.source.path}", "Check the path."):
            self._require_unchanged()
            filled = (row for row in rows if not header.is_blank(row.values()))
            for row in itertools.islice(filled, self._limit):
                self._require_unchanged()
                yield row
            self._require_unchanged()

    def _require_unchanged(self) -> None:
        """The file is read twice and never held whole, so it must stay as it was first read."""
        status = self.source.path.stat()
        version = status.st_ino, status.st_size, status.st_mtime_ns
        if self._version not in (None, version):
            raise InputError(
                f"{self.source.path} changed while it was being read, so no output was written. "
                "Run the same command again: finished rows are not paid for twice."
            )
        self._version = version

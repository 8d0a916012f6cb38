"""Writes rows in each format. A text stays a text, and what a format cannot hold is reported."""

import codecs
import contextlib
import csv
import datetime
import functools
import json
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from redraft.core.errors import InputError, RedraftError, os_errors
from redraft.core.files import json_line, replacing
from redraft.tables.appearance import Formatted
from redraft.tables.binary import parquet
from redraft.tables.header import Row

RowWriter = Callable[[Row], None]

_FORMULA = re.compile(r"[\t\r]|\s*[=+@-]")
_PLAIN_NUMBER = re.compile(r"\s*[+-]?(?:\d+(?:[.,]\d+)*\.?|\.\d+)(?:[eE][+-]?\d+)?%?\s*")
_XLSX_CELL_CHARACTERS = 32_767
_GUARDED = "Cells that got a leading ', so that no spreadsheet runs them (--raw turns this off)"
_CUT = (
    f'Cells that end in "[cut]", since XLSX holds only {_XLSX_CELL_CHARACTERS:,} characters in one '
    "(.csv and .jsonl hold all, as does the store)"
)
_XLSX_DATES = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
_XLSX_ROWS = 1_048_575
_PARQUET_BATCH_ROWS = 2000


@dataclass
class Target:
    path: Path
    types: Mapping[str, set[type]]
    """The columns, each with the types of its values."""
    row_count: int
    raw: bool = False
    arrow_schema: Any = None
    notices: Counter[str] = field(default_factory=Counter)
    """What had to be changed, and in how many cells."""


def _text(value: Any) -> str:
    if isinstance(value, list | dict | bool):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value).encode(errors="backslashreplace").decode()


@contextlib.contextmanager
def _delimited(target: Target, file: BinaryIO) -> Iterator[RowWriter]:
    delimiter = "\t" if target.path.suffix.lower() == ".tsv" else ","
    writer = csv.writer(codecs.getwriter("utf-8")(file), delimiter=delimiter)

    def guarded(value: Any) -> str:
        text = _text(value)
        if target.raw or not _FORMULA.match(text) or _PLAIN_NUMBER.fullmatch(text):
            return text
        target.notices[_GUARDED] += 1
        return f"'{text}"

    writer.writerow(map(guarded, target.types))
    yield lambda row: writer.writerow([guarded(row.get(name)) for name in target.types])


def _json(row: Row) -> bytes:
    plain = {
        k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in row.items()
    }
    return json_line(plain).encode(errors="backslashreplace")


@contextlib.contextmanager
def _json_lines(target: Target, file: BinaryIO) -> Iterator[RowWriter]:
    yield lambda row: file.writelines([_json(row), b"\n"])


@contextlib.contextmanager
def _json_list(target: Target, file: BinaryIO) -> Iterator[RowWriter]:
    file.write(b"[")
    yield lambda row: file.writelines([b",\n" if file.tell() > 1 else b"\n", _json(row)])
    file.write(b"\n]\n")


@contextlib.contextmanager
def _workbook(target: Target, file: BinaryIO) -> Iterator[RowWriter]:
    import xlsxwriter

    if target.row_count > _XLSX_ROWS:
        raise InputError(f"A sheet holds at most {_XLSX_ROWS:,} rows. Write to .csv or .parquet.")
    book = xlsxwriter.Workbook(
        file, {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
    )
    sheet, plain = book.add_worksheet(), book.add_format()
    format_of = functools.cache(lambda pattern: book.add_format({"num_format": pattern}))
    written = 0

    def put(column: int, value: Any) -> None:
        if isinstance(value, Formatted):
            sheet.write_number(written, column, value.number, format_of(value.pattern))
        elif isinstance(value, bool):
            sheet.write_boolean(written, column, value)
        elif isinstance(value, int | float) and abs(value) < 10**15:  # a sheet keeps 15 digits
            sheet.write_number(written, column, value)
        elif pattern := _XLSX_DATES.get(type(value)):
            sheet.write_datetime(written, column, value, format_of(pattern))
        elif text := _text(value):
            if len(units := text.encode("utf-16-le")) > 2 * _XLSX_CELL_CHARACTERS:
                start = units[: 2 * _XLSX_CELL_CHARACTERS - 12].decode("utf-16-le", "ignore")
                text = f"{start} [cut]"
                target.notices[_CUT] += 1
            if text.startswith("<r>"):  # xlsxwriter would take this for its own markup
                sheet.write_rich_string(written, column, text[:1], plain, text[1:])
            else:
                sheet.write_string(written, column, text)

    def write(row: Row) -> None:
        nonlocal written
        for column, name in enumerate(target.types):
            put(column, row.get(name))
        written += 1

    write({name: name for name in target.types})
    yield write
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


@contextlib.contextmanager
def _parquet(target: Target, file: BinaryIO) -> Iterator[RowWriter]:
    arrow = parquet()
    known = {
        frozenset([int]): arrow.int64(),
        frozenset([bool]): arrow.bool_(),
        frozenset([float]): arrow.float64(),
        frozenset([int, float]): arrow.float64(),
        frozenset([datetime.date]): arrow.date32(),
        frozenset([datetime.datetime]): arrow.timestamp("us"),
    }
    kept = {
        column.name: column.type
        for column in target.arrow_schema or ()
        if not column.name.startswith("redraft_")
    }
    kinds = {
        name: known.get(frozenset(types), arrow.string()) for name, types in target.types.items()
    }
    schema = arrow.schema({**kinds, **kept})
    batch: list[Row] = []

    def cell(name: str, value: Any) -> Any:
        if value is None or name in kept:
            return value
        return _text(value) if kinds[name] == arrow.string() else None if value == "" else value

    with arrow.parquet.ParquetWriter(file, schema) as writer:

        def flush() -> None:
            writer.write_table(arrow.Table.from_pylist(batch, schema))
            batch.clear()

        def write(row: Row) -> None:
            batch.append({name: cell(name, value) for name, value in row.items()})
            if len(batch) >= _PARQUET_BATCH_ROWS:
                flush()

        yield write
        flush()


WRITERS = {
    **dict.fromkeys((".csv", ".tsv"), _delimited),
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    ".json": _json_list,
    ".xlsx": _workbook,
    ".parquet": _parquet,
}


@contextlib.contextmanager
def writing(target: Target) -> Iterator[RowWriter]:
    """The file gets its name only once it is whole."""
    failure = f"Cannot write {target.path}"
    remedy = "Put that right and run the same command again: no recorded call is repeated."
    with os_errors(failure, remedy, RedraftError), contextlib.ExitStack() as stack:
        with os_errors(failure, "Check its folder."):
            partial = stack.enter_context(replacing(target.path.resolve()))
            file = stack.enter_context(partial.open("wb"))
        with WRITERS[target.path.suffix.lower()](target, file) as write:
            yield write
        file.flush()
        os.fsync(file.fileno())

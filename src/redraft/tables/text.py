"""Reads the formats that are text: CSV, TSV, JSON Lines and JSON."""

import collections
import contextlib
import csv
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from redraft.core import limits
from redraft.core.errors import InputError
from redraft.tables import header
from redraft.tables.header import Row
from redraft.tables.source import Source
from redraft.tasks.files import encoding_of, is_plainly_unicode, notice_of_guess

_BLOCK_BYTES = 2**22


def _encoding(source: Source) -> str:
    with source.path.open("rb") as file:  # by blocks of whole lines, so that memory stays level
        while block := file.read(_BLOCK_BYTES) + file.readline():
            if source.encoding and not is_plainly_unicode(block):
                if not block.isascii() or not file.peek(1):
                    return source.encoding
            elif (found := encoding_of(block)) != "utf-8":
                if notice := notice_of_guess(source.path, found):
                    source.notify(notice)
                return found
    return "utf-8"


@contextlib.contextmanager
def _opened(source: Source) -> Iterator[TextIO]:
    source.encoding = _encoding(source)
    try:
        with source.path.open(encoding=source.encoding, newline="") as file:
            start = file.read(1024)
            if "\0" in start[:4] or start.startswith("PK\x03"):
                raise InputError(
                    f"{source.path} is not text. Check its extension, or give --encoding."
                )
            file.seek(0)
            if start.startswith("\ufeff"):
                file.read(1)
            yield file
    except LookupError:
        raise InputError(f'There is no encoding "{source.encoding}". Try utf-8.') from None
    except UnicodeError as error:
        raise InputError(
            f"{source.path} is not {source.encoding} ({error}). Give --encoding."
        ) from None


def _quotes_are_text(file: TextIO) -> bool:
    """Whether a TSV file is malformed if its cells are quoted, and a whole table if not."""
    start = file.tell()
    try:
        collections.deque(csv.reader(file, delimiter="\t", strict=True), maxlen=0)
    except csv.Error:
        file.seek(start)
        return len({line.count("\t") for line in file if line.strip()}) == 1
    finally:
        file.seek(start)
    return False


def _lines(source: Source, delimiter: str, *, spaced: bool = False) -> Iterator[header.Line]:
    csv.field_size_limit(2**31 - 1)
    with _opened(source) as file:
        is_tsv = delimiter == "\t" and source.path.suffix.lower() == ".tsv"
        quote = None if is_tsv and _quotes_are_text(file) else '"'
        reader = csv.reader(
            file, delimiter=delimiter, quotechar=quote, strict=True, skipinitialspace=spaced
        )
        number = 1
        try:
            for cells in reader:
                if delimiter == "\t" and reader.line_num > number and _may_be_rows(cells):
                    raise InputError(
                        f"{source.path}, lines {number} to {reader.line_num} may be one row with a "
                        "quoted cell, or a row each with a quotation mark. Save it as CSV."
                    )
                if not header.is_blank(cells):
                    yield number, cells
                number = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{source.path}, line {number} is malformed: {error}. Close each quote, and double "
                "any quote inside a cell."
            ) from None


def _may_be_rows(cells: list[str]) -> bool:
    """Some programs quote cells in TSV, and others write a quotation mark as it is."""
    lines = re.split(r"[\r\n]+", "\t".join(cells))
    return all(line.count("\t") == len(cells) - 1 for line in lines)


def read_delimited(source: Source) -> Iterator[Row]:
    # The delimiter is the one under which a header appears. Text cells are too full of commas and
    # semicolons to tell by counting.
    headers = {}
    faults = []
    for delimiter in "\t,;" if source.path.suffix.lower() == ".tsv" else ",;\t":
        top: list[header.Line] = []
        try:
            for line in itertools.islice(_lines(source, delimiter), header.SEARCHED_ROWS):
                top.append(line)
        except InputError as fault:
            faults.append(fault)
        if top:
            headers[delimiter] = header.find_header(top, source.needed)
    if not headers:
        if faults:
            raise faults[0]
        return

    def likelihood(delimiter: str) -> tuple[int, int, int]:
        number, cells = headers[delimiter]
        named, width = header.fitness(cells, source.needed)
        return named, -number if width > 1 else -(2**31), width

    delimiter = max(headers, key=likelihood)
    start, cells = headers[delimiter]
    # Typed by hand as `a, b`: then the space after each delimiter is no part of a cell.
    spaced = all(cell.startswith(" ") for cell in cells[1:]) and len(cells) > 1
    lines = _lines(source, delimiter, spaced=spaced)
    cells = next(cells for number, cells in lines if number == start)
    source.columns = header.column_names(cells, source.needed, str(source.path))
    yield from header.named_rows(lines, source.columns, f"{source.path}, line")


def read_json_lines(source: Source) -> Iterator[Row]:
    with _opened(source) as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                item = _parse(line.rstrip(), source.path, number)
                yield _as_row(item, f"{source.path}, line {number}")


def read_json(source: Source) -> Iterator[Row]:
    with _opened(source) as file:
        data = _parse(file.read(), source.path, None)
    if isinstance(data, dict):  # as in {"rows": [...]}
        lists = [value for value in data.values() if isinstance(value, list)]
        data = lists[0] if len(lists) == 1 and all(isinstance(v, dict) for v in lists[0]) else data
    if not isinstance(data, list):
        raise InputError(f"{source.path} must hold a list of objects, one for each row.")
    for number, item in enumerate(data, 1):
        yield _as_row(item, f"{source.path}, item {number}")


def _parse(text: str, path: Path, line: int | None) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        hint = ""
        if error.msg == "Extra data" and not line:
            hint = " For one object a line, name the file .jsonl."
        elif line == 1 and text.strip() == "[":
            hint = " For one list of objects, name the file .json."
        where = f"line {line or error.lineno}, column {error.colno}"
        raise InputError(f"{path}, {where} is not valid JSON: {error.msg}.{hint}") from None
    except RecursionError:
        raise InputError(f"{path}, line {line or 1} is past {limits.NESTING}.") from None
    except ValueError as error:
        raise InputError(f"{path}, line {line or 1} cannot be read: {error}") from None


def _as_row(item: Any, where: str) -> Row:
    if not isinstance(item, dict):
        raise InputError(f'{where} must be an object, such as {{"prompt": "…"}}.')
    return item

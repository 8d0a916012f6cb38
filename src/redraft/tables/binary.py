"""Reads workbooks and Parquet files."""

import itertools
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any

from redraft.core.errors import InputError, require_extra, unknown
from redraft.tables import header
from redraft.tables.appearance import Uncalculated, shown_cells
from redraft.tables.header import Row
from redraft.tables.source import Source


def read_workbook(source: Source) -> Iterator[Row]:
    import python_calamine as calamine

    try:
        with calamine.CalamineWorkbook.from_path(source.path) as book:
            if source.sheet and source.sheet not in book.sheet_names:
                raise unknown("sheet", source.sheet, book.sheet_names)
            visible = calamine.SheetVisibleEnum.Visible
            in_sight = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
            names = [source.sheet] if source.sheet else in_sight
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except calamine.CalamineError as error:
        raise InputError(
            f"{source.path} is not a readable workbook: {error}. Save it as .xlsx again."
        ) from None
    tops = {
        name: list(itertools.islice(_lines(sheet, {}), header.SEARCHED_ROWS))
        for name, sheet in sheets.items()
    }
    headers = {name: header.find_header(top, source.needed) for name, top in tops.items() if top}
    if not headers:
        return
    source.sheet = max(headers, key=lambda name: header.fitness(headers[name][1], source.needed)[0])
    if len(headers) > 1:
        advice = source.for_other_sheets
        source.notify(f'Reading the sheet "{source.sheet}" of {source.path}. {advice}')
    start, cells = headers[source.sheet]
    source.columns = header.column_names(cells, source.needed, str(source.path))
    shown = _shown_cells(source)
    if any(isinstance(text, Uncalculated) for text in shown.values()):
        source.notify(
            f"{source.path} has formulas that were never calculated, which are read as their text. "
            "For their values, open it in a spreadsheet and save it."
        )
    body = (line for line in _lines(sheets[source.sheet], shown) if line[0] > start)
    yield from header.named_rows(body, source.columns, f"{source.path}, row")


def _shown_cells(source: Source) -> Mapping[tuple[int, int], str]:
    if source.path.suffix.lower() not in (".xlsx", ".xlsm") or not zipfile.is_zipfile(source.path):
        return {}
    try:
        return shown_cells(source.path.resolve(), source.sheet, source.path.stat().st_mtime_ns)
    except Exception as error:  # openpyxl raises every kind
        problem = f"The formats in {source.path} cannot be read ({error!r:.100})."
        raise InputError(f"{problem} Save it as .xlsx again, or as CSV.") from None


def _lines(sheet: Any, shown: Mapping[tuple[int, int], str]) -> Iterator[header.Line]:
    for number, cells in enumerate(sheet.iter_rows() if sheet.start else (), 1):
        if shown:
            cells = [shown.get((number, at), c) for at, c in enumerate(cells, sheet.start[1] + 1)]
        if not header.is_blank(cells):
            # A workbook keeps every number as a float, so 7 would reach a prompt as 7.0.
            yield number, [int(c) if isinstance(c, float) and c.is_integer() else c for c in cells]


def parquet() -> Any:
    require_extra("Parquet", "parquet", "pyarrow")
    import pyarrow.parquet

    return pyarrow


def read_parquet(source: Source) -> Iterator[Row]:
    arrow = parquet()
    try:
        with arrow.parquet.ParquetFile(source.path) as file:
            source.arrow_schema = file.schema_arrow
            source.columns = file.schema_arrow.names
            for batch in file.iter_batches(batch_size=1000):
                yield from batch.to_pylist()
    except arrow.ArrowException as error:
        raise InputError(f"{source.path} is not a readable Parquet file: {error}") from None

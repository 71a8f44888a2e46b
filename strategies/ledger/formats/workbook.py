"""Tables in an xlsx workbook."""

from __future__ import annotations

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import chain, islice
from typing import Any

from strategies.errors import InputError
from strategies.ledger.formats import headers
from strategies.ledger.formats.table import (
    HEADER_WITHIN,
    MAX_ROWS,
    MOST_COLUMNS,
    RawTable,
    Row,
    too_many_rows,
)
from strategies.ledger.options import Options

_FORMULA_WITHOUT_VALUE = re.compile(
    rb'<c r="([A-Z]+)(\d+)"([^>]*)>\s*<f[^>]*?(?:/>|>[^<]*</f>)\s*(<v ?/>|<v></v>)?\s*</c>'
)


def read_workbook(data: bytes, options: Options, max_unpacked_bytes: int) -> RawTable:
    book, named, sheet = _opened(data, max_unpacked_bytes), options.titles(), options.sheet
    skipped, found = options.skipped_rows(), {}
    for source in book.worksheets:
        if sheet is not None and source.title.casefold() != sheet.casefold():
            continue
        stream = _rows(source, book.epoch)
        head = list(islice(stream, HEADER_WITHIN))
        usable = [(n, cells) for n, cells in head if not any(n in rows for rows in skipped)]
        if not usable:
            continue
        header_row, header = max(usable, key=lambda row: headers.rank(row[1], named))
        numbered = options.no_header or headers.is_data(header, named)
        if numbered:
            header_row, header = 0, headers.numbered(max(len(cells) for _, cells in usable))
        rows = chain(head[header_row:], stream)
        table = RawTable(header, rows, numbered=numbered, serial_origin=book.epoch)
        found[source.title] = (headers.score(header, named), table, header_row)
    best = max((score for score, *_ in found.values()), default=0)
    likely = [title for title, (score, *_) in found.items() if score >= min(best, 3)]
    if len(likely) != 1:
        titles = ", ".join(map(repr, likely or book.sheetnames))
        raise InputError(f"the records could be on any of the sheets {titles}; choose with --sheet")
    _, table, header_row = found[likely[0]]
    table.uncalculated = _hidden_values(book[likely[0]], header_row)
    return table


def _opened(data: bytes, max_unpacked_bytes: int) -> Any:
    import openpyxl

    try:
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked > max_unpacked_bytes:
            raise InputError(
                f"the workbook unpacks to {unpacked // 10**6:,} MB, and the limit is "
                f"{max_unpacked_bytes // 10**6} MB; save the ledger as CSV"
            )
        with warnings.catch_warnings(action="ignore"):
            return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except InputError:
        raise
    except Exception as error:  # openpyxl has no one error for a damaged file.
        raise InputError(f"not a readable .xlsx workbook ({error}); save it as CSV") from None


def _rows(source: Any, epoch: datetime) -> Iterator[Row]:
    source.reset_dimensions()
    try:
        for number, values in enumerate(source.iter_rows(values_only=True), 1):
            if number > MAX_ROWS:
                raise too_many_rows()
            yield number, [_text(value, epoch) for value in values[:MOST_COLUMNS]]
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the workbook is damaged ({error}); save it again") from None


def _text(value: object, epoch: datetime) -> str:
    if isinstance(value, datetime):
        if (value - epoch).days < 1000:  # A duration of a day or more, formatted as a time of day.
            from openpyxl.utils.datetime import to_excel

            days: Any = to_excel
            return f"{round(days(value, epoch) * 86400, 3)} s"
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{value.total_seconds()} s"
    return "" if value is None else str(value)


def _hidden_values(source: Any, header_row: int) -> dict[int, str]:
    """Refuse cells merged over rows, and return a formula with no value from each column.

    Both would read as blank. A formula whose result is an empty text is truly blank.
    """
    from openpyxl.utils import column_index_from_string

    try:
        with source._get_source() as file:
            xml = file.read()
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"the workbook is damaged ({error}); save it again") from None
    for merged in re.finditer(rb'mergeCell ref="([A-Z]+(\d+):[A-Z]+(\d+))"', xml):
        if header_row < int(merged[2]) < int(merged[3]):
            raise InputError(
                f"the cells {merged[1].decode()} are merged; give each row its own value"
            )
    cells: dict[int, str] = {}
    for column, row, attributes, value in _FORMULA_WITHOUT_VALUE.findall(xml):
        if int(row) > header_row and not (value and b't="str"' in attributes):
            cells.setdefault(column_index_from_string(column.decode()) - 1, (column + row).decode())
    return cells

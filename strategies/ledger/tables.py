"""A header and rows of text, from CSV, TSV, xlsx, JSON or Slurm's fixed-width output."""

from __future__ import annotations

import csv
import io
import json
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import Any

from strategies.errors import InputError
from strategies.files import decode, read_bytes
from strategies.ledger.columns import header_score

MAX_FILE_BYTES = 250_000_000
MAX_UNPACKED_BYTES = 400_000_000
MAX_ROWS = 3_000_000

_HEADER_WITHIN = 50
_MOST_COLUMNS = 300

Row = tuple[int, Sequence[str]]
"""A number by which the user can find it, and its cells."""


@dataclass(frozen=True, slots=True)
class RawTable:
    header: Sequence[str]
    rows: Iterator[Row]
    noun: str = "row"
    fixed_width: bool = False


def open_table(path: Path, named: Sequence[str] = (), sheet: str | None = None) -> RawTable:
    """Recognise the format by the content. `named` are columns that the header should hold."""
    data = read_bytes(path, limit=MAX_FILE_BYTES)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("this is an old or encrypted workbook; save it as .xlsx or CSV")
    if data.startswith(b"PK\x03\x04"):
        return _workbook(data, named, sheet)
    if sheet is not None:
        raise InputError(f"--sheet {sheet}: this is not a workbook; leave it out")
    text = decode(data, path)
    if re.match(r"\s*(\{|\[\s*[{\]])", text):
        return _json(text)
    if text.count("\n") > MAX_ROWS + _HEADER_WITHIN:
        raise _too_many_rows()
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")
    head = list(islice(lines, _HEADER_WITHIN))
    for number, line in enumerate(head[1:], 1):
        if re.fullmatch(r"(-+ +)+-+ *\n?", line):
            return _fixed_width(
                head[number - 1], line, enumerate(chain(head[number + 1 :], lines), number + 2)
            )
    return _delimited(head, lines, named)


def _delimited(head: list[str], rest: Iterable[str], named: Sequence[str]) -> RawTable:
    def split(line: str, delimiter: str) -> list[str]:
        return next(
            csv.reader([line[:20_000].rstrip("\n")], delimiter=delimiter, skipinitialspace=True), []
        )

    options = [(n, d, split(line, d)) for n, line in enumerate(head) for d in ",;\t|"]
    if not any(cells for _, _, cells in options):
        raise InputError("the file is empty; it needs a header, even if there were no outages")
    at, delimiter, header = max(options, key=lambda o: _rank(o[2], named))
    # Slurm neither quotes nor escapes.
    quoting: Any = csv.QUOTE_NONE if delimiter == "|" and '"' not in head[at] else csv.QUOTE_MINIMAL

    def rows() -> Iterator[Row]:
        lines = chain(head[at + 1 :], rest)
        reader = csv.reader(
            lines, delimiter=delimiter, quoting=quoting, skipinitialspace=not quoting, strict=True
        )
        number = at + 2
        try:
            for cells in reader:
                yield number, cells
                number = at + 2 + reader.line_num
        except csv.Error as error:
            raise InputError(f"row {number}: {error}; look for a stray quote there") from None

    return RawTable(header, rows())


def _rank(cells: Sequence[str], named: Sequence[str]) -> tuple[int, int]:
    """The header has the most known names; failing that, it is the first of the widest rows."""
    words = [cell for cell in cells if cell.strip() and not cell.strip()[0].isdigit()]
    score = header_score(cells, named)
    return score if score > 1 or len(cells) == len(words) else 0, len(words)


def _fixed_width(titles: str, rule: str, lines: Iterable[tuple[int, str]]) -> RawTable:
    spans = [slice(*dashes.span()) for dashes in re.finditer("-+", rule)]
    rows = ((number, [line[span].strip() for span in spans]) for number, line in lines)
    return RawTable([titles[span].strip() for span in spans], rows, "line", fixed_width=True)


def _json(text: str) -> RawTable:
    try:
        try:
            content = json.loads(text, parse_float=str, parse_int=str)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            lines = (line for line in text.split("\n") if line.strip())
            content = [json.loads(line, parse_float=str, parse_int=str) for line in lines]
        if isinstance(content, dict):
            lists = [value for value in content.values() if isinstance(value, list) and value]
            content = lists[0] if len(lists) == 1 else [content]
        if len(content) > MAX_ROWS:
            raise _too_many_rows()
        if not content or not all(isinstance(item, dict) for item in content):
            raise InputError("the JSON must be a list of objects, one for each outage or event")
        for index, item in enumerate(content):
            content[index] = dict(_flattened(item))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}") from None
    header = sorted({key for record in content for key in record})
    if len(header) > _MOST_COLUMNS:
        raise InputError(f"the records have {len(header):,} fields; the limit is {_MOST_COLUMNS}")
    rows = ((n, [record.get(key, "") for key in header]) for n, record in enumerate(content, 1))
    return RawTable(header, rows, "record")


def _flattened(item: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in item.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _text(value)


def _workbook(data: bytes, named: Sequence[str], sheet: str | None) -> RawTable:
    import openpyxl

    def rows(source: Any) -> Iterator[Row]:
        source.reset_dimensions()
        try:
            for number, values in enumerate(source.iter_rows(values_only=True), 1):
                if number > MAX_ROWS:
                    raise _too_many_rows()
                yield number, [_text(value) for value in values[:_MOST_COLUMNS]]
        except InputError:
            raise
        except Exception as error:  # openpyxl has no one error for a damaged file.
            raise InputError(f"the workbook is damaged ({error}); save it again") from None

    try:
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked > MAX_UNPACKED_BYTES:
            raise InputError(
                f"the workbook unpacks to {unpacked // 10**6:,} MB, and the limit is "
                f"{MAX_UNPACKED_BYTES // 10**6} MB; save the ledger as CSV"
            )
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"not a readable .xlsx workbook ({error}); save it as CSV") from None

    found = {}
    for source in book.worksheets:
        if sheet is None or source.title.casefold() == sheet.casefold():
            stream = rows(source)
            if head := list(islice(stream, _HEADER_WITHIN)):
                at = max(range(len(head)), key=lambda n: _rank(head[n][1], named))
                table = RawTable(head[at][1], chain(head[at + 1 :], stream))
                found[source.title] = (header_score(table.header, named), table, head[at][0])
    best = max((score for score, *_ in found.values()), default=0)
    likely = [title for title, (score, *_) in found.items() if score >= min(best, 3)]
    if len(likely) != 1:
        titles = ", ".join(map(repr, likely or book.sheetnames))
        raise InputError(f"the records could be on any of the sheets {titles}; choose with --sheet")
    _, table, header_row = found[likely[0]]
    _refuse_hidden_values(book[likely[0]], header_row)
    return table


def _refuse_hidden_values(source: Any, header_row: int) -> None:
    """Cells merged over rows, and formulas never calculated, would both read as blank."""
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
    if re.search(rb"</f>(<v ?/>|<v></v>)</c>", xml) and not re.search(rb"</f><v>[^<]", xml):
        raise InputError("its formulas were never calculated; open it in a spreadsheet and save it")


def _text(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{value.total_seconds()} s"
    return "" if value is None else str(value)


def _too_many_rows() -> InputError:
    return InputError(f"more than the limit of {MAX_ROWS:,} rows; split it by period or by cluster")

"""From a file to a table: recognise its format, and then the program that wrote it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from strategies.errors import InputError
from strategies.files import decode, read_bytes
from strategies.ledger.formats import json_records
from strategies.ledger.formats.table import RawTable, Row
from strategies.ledger.formats.text import read_text
from strategies.ledger.formats.workbook import read_workbook
from strategies.ledger.options import Options
from strategies.ledger.sources import kubernetes, nvsentinel, prometheus, sacctmgr, slurmctld

MAX_FILE_BYTES = 250_000_000
MAX_UNPACKED_BYTES = 400_000_000


def open_table(path: Path, options: Options) -> RawTable:
    """The file's header and rows. The format is recognised by the content, not the name."""
    table = _by_format(path, options)
    table.header = [title.strip() for title in table.header]
    if ranges := options.skipped_rows():
        table.rows = _without(table, table.rows, ranges)
    return table


def open_ledger(path: Path, options: Options) -> RawTable:
    """The same, with `source` set if a known program wrote it."""
    table = open_table(path, options)
    for program in (sacctmgr, kubernetes, nvsentinel):
        if table.source is None:
            program.recognise(table, options)
    return table


def _by_format(path: Path, options: Options) -> RawTable:
    data = read_bytes(path, limit=MAX_FILE_BYTES)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("this is an old or encrypted workbook; save it as .xlsx or CSV")
    if data.startswith((b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")):
        raise InputError("this file is compressed; unpack it first")
    is_workbook = data.startswith(b"PK\x03\x04")
    if options.sheet is not None and not is_workbook:
        raise InputError(f"--sheet {options.sheet}: this is not a workbook; leave it out")
    text = "" if is_workbook else decode(data, path)
    if json_records.is_json(text):
        if options.no_header:
            raise InputError("--no-header is for text and workbooks; leave it out")
        found = json_records.documents(text)
        if prometheus.is_result(found):
            return prometheus.read_result(found, options)
        return json_records.read_json(found, options.records)
    if options.records is not None:
        raise InputError(f"--records {options.records}: this is not JSON; leave it out")
    if is_workbook:
        return read_workbook(data, options, MAX_UNPACKED_BYTES)
    return slurmctld.read_log(text) if slurmctld.is_log(text) else read_text(text, options)


def _without(table: RawTable, rows: Iterator[Row], ranges: Sequence[range]) -> Iterator[Row]:
    for row in rows:
        if any(row[0] in numbers for numbers in ranges):
            table.skipped["left out by --skip-row"] += 1
        else:
            yield row

"""Whether a column of durations says the same as the starts and ends beside it."""

from __future__ import annotations

import math
from collections.abc import Container
from contextlib import suppress

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.ledger.blanks import is_blank
from strategies.ledger.cells import Cells
from strategies.ledger.columns.candidates import Column
from strategies.ledger.columns.contents import Kind
from strategies.ledger.columns.titles import time_unit
from strategies.ledger.layouts.downtime import Downtime
from strategies.ledger.times.durations import duration_seconds, resolution_seconds

_SAMPLE = 2000
_ENOUGH = 0.8
_SLACK_S = 60


def check_duration(
    cells: Cells, column: Column, found: Downtime, said_open: Container[int]
) -> None:
    """Ask which to believe if they mostly differ, and warn if they sometimes do.

    A duration with no end beside it must be the age of an open outage, unless `said_open`.
    """
    texts = cells.columns[column.position]
    rows = [
        row for row in range(0, len(texts), len(texts) // _SAMPLE + 1) if not is_blank(texts[row])
    ]
    start, end, sample = found.start[rows], found.end[rows], [texts[row] for row in rows]
    ended = np.isfinite(end)
    whole_days = ended.any() and not any(
        ":" in text or text.isdecimal() for text in cells.of("start")[:50]
    )
    slack = 86400 if whole_days and not ((end - start)[ended] % 86400).any() else _SLACK_S

    stated = time_unit(column.title)
    units = ["min", "s", "h", "d", "ms"] if column.kind is Kind.NUMBER and not stated else [stated]
    readings = [
        _lengths(sample, unit, mark, slack) for unit in units for mark in ("point", "comma")
    ]
    gaps = [np.abs(length - (end - start))[ended] for length, _ in readings]
    best = min(
        range(len(readings)),
        key=lambda n: (-(gaps[n] <= readings[n][1][ended]).sum(), np.nansum(gaps[n])),
    )
    length, tolerance = readings[best]
    compared = ended & np.isfinite(length)
    differs = compared & (np.abs(length - (end - start)) > tolerance)
    is_no_age = start + length + tolerance < found.last_time()
    lacks_end = (
        ~ended & np.array([row not in said_open for row in rows], bool) & (length > 0) & is_no_age
    )

    if lacks_end.any() or differs.sum() > (1 - _ENOUGH) * compared.sum():
        row = rows[int((lacks_end if lacks_end.any() else differs).argmax())]
        raise InputError(
            f"{cells.title('end')!r} and {column.title!r} disagree: {cells.place(row)} runs from "
            f"{cells.of('start')[row]!r} to {cells.of('end')[row]!r} but lasts {texts[row]!r}; "
            "name the one to believe with --end-column or --duration-column"
        )
    if differs.any():
        found.warnings.append(
            f"In {int(differs.sum()):,} of {int(compared.sum()):,} rows compared, such as "
            f"{cells.place(rows[int(differs.argmax())])}, {column.title!r} is not the time from "
            f"the start to {cells.title('end')!r}. The end is used; --duration-column uses the "
            "other."
        )


def _lengths(
    texts: list[str], unit: str | None, decimal: str, slack: float
) -> tuple[Floats, Floats]:
    """Each duration in seconds, or NaN, and how far from the truth rounding may have left it."""
    length, tolerance = np.full((2, len(texts)), math.nan)
    for n, text in enumerate(texts):
        with suppress(ValueError):
            length[n] = duration_seconds(text, unit, decimal)
            tolerance[n] = resolution_seconds(text, unit) + slack
    return length, tolerance

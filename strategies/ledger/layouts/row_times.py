"""The times of each row. With a lenient clock, rows whose times cannot be used are dropped."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.ledger.blanks import is_blank
from strategies.ledger.cells import UNREADABLE_ROW, Cells
from strategies.ledger.columns import contents
from strategies.ledger.times.clock import SKIP_IT, UNREADABLE, Clock
from strategies.ledger.times.durations import duration_seconds
from strategies.ledger.times.numbers import decimal_mark

_DAY_S = 86400
_YEAR_1980_S, _YEAR_9000_S = 3.1e8, 2.2e11


def moments(cells: Cells, clock: Clock, role: str) -> Floats:
    """One time from every row."""
    texts = cells.of(role)
    times = clock.settled(*clock.read(texts, cells.place), texts, cells.place)
    _require(cells, clock, times, role)
    cells.keep(usable := np.isfinite(times), UNREADABLE_ROW)
    return times[usable]


def spans(cells: Cells, clock: Clock, duration_unit: str | None) -> tuple[Floats, Floats]:
    """The start and the end of every row. An open end is infinite."""
    if "end" in cells.roles:
        start, end = _between(cells, clock)
    else:
        start = moments(cells, clock, "start")
        end = start + durations(cells, clock, cells.of("duration"), duration_unit)
    cells.keep(usable := np.isfinite(start) & (end >= start), UNREADABLE_ROW)
    return start[usable], end[usable]


def durations(cells: Cells, clock: Clock, texts: list[str], unit: str | None) -> Floats:
    """Seconds, from `4 h`, `4:00:00`, or a plain number of `unit`. A blank is infinite."""
    decimal = clock.decimal or decimal_mark(enumerate(texts), cells.place)
    read = partial(_duration, unit, decimal, clock.lenient)
    return np.array(cells.each(texts, read), dtype=np.float64)


def _duration(unit: str | None, decimal: str, lenient: bool, text: str) -> float:
    if is_blank(text):
        return math.inf
    try:
        return duration_seconds(text, unit, decimal)
    except ValueError as error:
        lacks_unit = unit is None and contents.kind_of([text]) is contents.Kind.NUMBER
        if lenient and not lacks_unit:
            return UNREADABLE
        remedy = "" if lacks_unit else f"; {SKIP_IT}"
        raise InputError(f"the duration {text[:60]!r}: {error}{remedy}") from None


def _between(cells: Cells, clock: Clock) -> tuple[Floats, Floats]:
    """A blank end is open, and so is one such as 9999-12-31 or a computer's time zero."""
    starts, ends = cells.of("start"), cells.of("end")
    early, late = clock.read(starts, cells.place)
    _require(cells, clock, early, "start")
    if len(parts := cells.roles["end"]) == 2 and parts[0] == cells.roles["start"][0]:
        first, last = _ends_on_a_shared_date(cells, clock, early)
    else:
        first, last = clock.read(ends, cells.place)
    # An outage that seems to end before it starts can only have run across the repeated hour.
    across = (first < early) | (late > last)
    start = clock.settled(early, np.where(across, early, late), starts, cells.place)
    end = clock.settled(np.where(first < start, last, first), last, ends, cells.place)
    is_open = np.isnan(end)
    if clock.epoch or not clock.numeric:
        is_open |= end > _YEAR_9000_S
        is_open |= (end < _DAY_S) & (end != UNREADABLE) & (start > _YEAR_1980_S)
    end = np.where(is_open, math.inf, end)
    if not clock.lenient and (backwards := np.flatnonzero(end < start)).size:
        raise _backwards(cells, clock, backwards)
    return start, end


def _ends_on_a_shared_date(cells: Cells, clock: Clock, start: Floats) -> tuple[Floats, Floats]:
    """Where one date serves both times of day, an end before the start is on the next day."""
    times_of_day = cells.columns[cells.roles["end"][1]]
    texts = [
        "" if is_blank(t) else end for t, end in zip(times_of_day, cells.of("end"), strict=True)
    ]
    first, last = clock.read(texts, cells.place)
    if overnight := int((last < start).sum()):
        clock.notes.append(f"In {overnight:,} rows the end is taken to be on the next day.")
    return first + _DAY_S * (last < start), last + _DAY_S * (last < start)


def _backwards(cells: Cells, clock: Clock, rows: np.ndarray) -> InputError:
    row, remedy = int(rows[0]), SKIP_IT
    if len(rows) > 1 and 3 * len(rows) > len(cells.numbers):
        remedy = (
            f"so do {len(rows) - 1:,} more; if {cells.title('start')!r} and "
            f"{cells.title('end')!r} are the wrong columns, pass --start-column and --end-column, "
            "with --layout lives if each row is a time in service"
        )
    elif not clock.numeric and not clock.zone:
        remedy = f"if the clocks changed, pass --timezone; otherwise {SKIP_IT}"
    return InputError(
        f"{cells.place(row)} ends ({cells.of('end')[row]}) before it starts "
        f"({cells.of('start')[row]}); {remedy}"
    )


def _require(cells: Cells, clock: Clock, times: Floats, what: str) -> None:
    if not clock.lenient and (missing := np.flatnonzero(np.isnan(times))).size:
        raise InputError(
            f"{cells.place(int(missing[0]))} has no {what}; add it, or pass --skip-unreadable"
        )

"""The start and the end of each row's outage."""

from __future__ import annotations

import math
import re
from functools import partial

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.ledger.cells import Cells
from strategies.ledger.times import BLANK, Clock, decimal_mark
from strategies.scenario.units import parse_duration, unit_hours

_YEAR_9000_S = 2.2e11


def moments(cells: Cells, clock: Clock, texts: list[str], what: str) -> Floats:
    """One time from every row."""
    return _required(
        cells, clock.settled(*clock.read(texts, cells.place), texts, cells.place), what
    )


def between(
    cells: Cells, clock: Clock, starts: list[str], ends: list[str]
) -> tuple[Floats, Floats]:
    """A blank end, or one such as 9999-12-31, is open."""
    early, late = clock.read(starts, cells.place)
    _required(cells, early, "start")
    first, last = clock.read(ends, cells.place)
    # An outage that seems to end before it starts can only have run across the repeated hour.
    across = (first < early) | (late > last)
    start = clock.settled(early, np.where(across, early, late), starts, cells.place)
    end = clock.settled(np.where(first < start, last, first), last, ends, cells.place)
    if (backwards := np.flatnonzero(end < start)).size:
        row = int(backwards[0])
        hint = (
            "correct it"
            if clock.numeric or clock.zone
            else "if the clocks changed, pass --timezone"
        )
        raise InputError(
            f"{cells.place(row)} ends ({ends[row]}) before it starts ({starts[row]}); {hint}"
        )
    return start, np.where(
        np.isnan(end) | ((end > _YEAR_9000_S) & (not clock.numeric)), math.inf, end
    )


def durations(cells: Cells, clock: Clock, texts: list[str], unit: str | None) -> Floats:
    """Seconds, from `4 h`, `4:00:00`, or a plain number of `unit`. A blank is open."""
    plain = [(n, text) for n, text in enumerate(texts) if re.fullmatch(r"[\d.,]+", text)]
    numbers = Clock(decimal=clock.decimal or decimal_mark(plain, cells.place))
    return np.array(cells.each(texts, partial(_seconds, numbers, unit)), dtype=np.float64)


def _seconds(numbers: Clock, unit: str | None, text: str) -> float:
    if text.casefold() in BLANK:
        return math.inf
    if clocked := re.fullmatch(r"(?:(\d{1,5})(?:-| days?, ))?(\d{1,6}):(\d\d)(?::(\d\d))?", text):
        days, hours, minutes, seconds = (int(part or 0) for part in clocked.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    try:
        if not re.fullmatch(r"[\d.,]+", text):
            return parse_duration(text) * 3600
        if unit is None:
            raise InputError("it has no unit; pass --time-unit")
        return numbers.number(text) * unit_hours(unit.lower()) * 3600
    except ValueError as error:
        raise InputError(f"the duration {text[:60]!r}: {error}") from None


def _required(cells: Cells, times: Floats, what: str) -> Floats:
    if (missing := np.flatnonzero(np.isnan(times))).size:
        raise InputError(f"{cells.place(int(missing[0]))} has no {what}; add it, or remove the row")
    return times

"""Whole columns of dates at once.

A parser that knows every spelling is slow, and a column has a million different times but only a
few hundred different days. So the time of day is taken out of each cell by array arithmetic, and
the parser sees only what is left.
"""

from __future__ import annotations

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import count

import numpy as np

from strategies.arrays import Floats, Ints

EPOCH = datetime(1970, 1, 1)

_CHUNK = 20_000
_LONGEST = 100
_MOST_DECIMALS = 9
_ZERO = ord("0")


def plain_iso(cells: Sequence[str]) -> Floats | None:
    """Seconds since 1970, if a column has only blanks and ISO times with no offset."""
    if not set(map(len, cells)) <= {0, 10, 16, 19}:
        return None
    try:
        with warnings.catch_warnings(action="error"):  # numpy only warns of an offset.
            moments = np.array(cells, dtype="datetime64[s]")
    except (ValueError, OverflowError, Warning):
        return None
    seconds = np.where(np.isnat(moments), math.nan, moments.astype(np.int64))
    in_years_1_to_9999 = ~((seconds < -62_135_596_800) | (seconds >= 253_402_300_800))
    return seconds if in_years_1_to_9999.all() else None


def split_off_time_of_day(cells: Sequence[str]) -> tuple[list[str], Ints, Floats]:
    """A few distinct texts; for each cell, the index of its text and the seconds to add to it.

    `3/14/2025 08:30:15 PM` becomes `3/14/2025 01:00:00 PM` and 27,015 seconds. Hours become 0, 1,
    12 or 13, which leaves the parser to tell what AM and PM mean.
    """
    texts: defaultdict[str, int] = defaultdict(count().__next__)
    index, seconds = np.empty(len(cells), np.int64), np.empty(len(cells))
    for first in range(0, len(cells), _CHUNK):
        chunk = cells[first : first + _CHUNK]
        width = min(max(map(len, chunk)), _LONGEST) + _MOST_DECIMALS + 8
        array = np.array(chunk, dtype=f"U{width}")
        rows = slice(first, first + len(chunk))
        seconds[rows] = _take_time_of_day(array.view(np.uint32), width)
        index[rows] = np.fromiter(map(texts.__getitem__, array.tolist()), np.int64, len(chunk))
    return list(texts), index, seconds


def _take_time_of_day(letters: np.ndarray, width: int) -> Floats:
    """Round down the first `h:mm[:ss[.fff]]` of each row in place, and return what was removed."""
    column = (letters.reshape(-1, width) == ord(":")).argmax(axis=1)
    rows = np.flatnonzero((column >= 6) & (column < width - _MOST_DECIMALS - 7))
    colon = rows * width + column[rows]

    def digit(at: Ints) -> tuple[Ints, np.ndarray]:
        value = letters[at].astype(np.int64) - _ZERO
        return value, (value >= 0) & (value <= 9)

    def sixty(at: Ints) -> tuple[Ints, np.ndarray]:
        (tens, has_tens), (ones, has_ones) = digit(at), digit(at + 1)
        return tens * 10 + ones, has_tens & has_ones & (tens < 6) & ~digit(at + 2)[1]

    (tens, has_tens), (ones, has_ones) = digit(colon - 2), digit(colon - 1)
    hour, (minute, has_minute) = tens * has_tens * 10 + ones, sixty(colon + 1)
    before = letters[colon - 2 - has_tens]
    timed = has_ones & has_minute & (hour < 24) & ((before == ord(" ")) | (before == ord("T")))
    rows, colon, hour, minute, has_tens = (a[timed] for a in (rows, colon, hour, minute, has_tens))

    base = np.where(hour > 12, 13, np.where(hour % 12 == 0, hour, 1))
    letters[colon - 1], letters[colon + 1], letters[colon + 2] = _ZERO + base % 10, _ZERO, _ZERO
    letters[colon[has_tens] - 2] = _ZERO + base[has_tens] // 10
    removed = np.zeros(len(column))
    removed[rows] = (hour - base) * 3600 + minute * 60

    second, has_second = sixty(colon + 4)
    has_second &= letters[colon + 3] == ord(":")
    rows, colon = rows[has_second], colon[has_second]
    letters[colon + 4] = letters[colon + 5] = _ZERO
    removed[rows] += second[has_second]

    going = (letters[colon + 6] == ord(".")) | (letters[colon + 6] == ord(","))
    rows, colon = rows[going], colon[going]
    for place in range(1, _MOST_DECIMALS + 1):
        value, going = digit(colon + 6 + place)
        rows, colon = rows[going], colon[going]
        letters[colon + 6 + place] = _ZERO
        removed[rows] += value[going] / 10**place
    return removed


def utc_offsets(local: Floats, zone: tzinfo) -> tuple[Floats, Floats]:
    """The zone's offset in seconds at each local time, before and after any change of the clocks.

    The first is the greater in a repeated hour, and the smaller in one that was skipped.
    """

    def offset(seconds: float, fold: int) -> float:
        moment = (EPOCH + timedelta(seconds=seconds)).replace(tzinfo=zone, fold=fold)
        return (moment.utcoffset() or timedelta()).total_seconds()

    days, day_of = np.unique(local // 86400 * 86400, return_inverse=True)
    before = np.array([offset(day, 0) for day in days.tolist()])[day_of]
    after = np.array([offset(day + 86399, 1) for day in days.tolist()])[day_of]
    for row in np.flatnonzero(before != after):
        before[row], after[row] = offset(local[row], 0), offset(local[row], 1)
    return before, after

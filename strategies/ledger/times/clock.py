"""Times in a ledger. What one cell leaves open is settled by the others, or else by a flag."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import chain

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.ledger.blanks import is_blank
from strategies.ledger.times import bulk, dates
from strategies.ledger.times.bulk import EPOCH
from strategies.ledger.times.date_order import date_order
from strategies.ledger.times.durations import unit_seconds
from strategies.ledger.times.numbers import NUMBER, decimal_mark, number

Place = Callable[[int], str]
"""Names the row of a cell, given the cell's index, for a message."""

UNREADABLE = -math.inf
"""What a lenient clock gives for a cell that it cannot read. A blank cell gives NaN."""

SKIP_IT = "correct it, or pass --skip-unreadable"
SPREADSHEET_ORIGIN = datetime(1899, 12, 30)
SERIAL_DAYS = (30_000, 75_000)
"""Spreadsheets count days. These are the years 1982 to 2105."""

_EPOCH_SECONDS = (6e8, 5e9)  # 1989 to 2128
_SAMPLE = 1000


@dataclass(slots=True, kw_only=True)
class Clock:
    """Turns text into seconds since 1970, or into the ledger's own plain numbers, in seconds."""

    zone_name: str | None = None
    unit: str | None = None
    date_order: str | None = None
    repeated_hour: str | None = None
    decimal: str | None = None
    lenient: bool = False
    years: range | None = None
    """The years of the window, if it was given as dates."""
    serial_origin: datetime | None = None
    """Day 0, if plain numbers may be a spreadsheet's dates."""
    numeric: bool = False
    epoch: bool = False
    """Plain numbers count from 1970, so that dates can be set against them."""
    zone: tzinfo | None = None
    forms: dict[bool, str] = field(default_factory=dict)
    """A place where a time was written with an offset (True), and one without (False)."""
    notes: list[str] = field(default_factory=list)
    _abbreviations: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.zone = dates.zone_named(self.zone_name) if self.zone_name else None
        if self.unit:
            unit_seconds(self.unit)

    def survey(self, columns: Sequence[Sequence[str]], place: Place) -> None:
        """Learn from the cells whether they are numbers, and how dates are ordered."""
        sample = [
            (row, cell)
            for column in columns
            for row in range(0, len(column), len(column) // _SAMPLE + 1)
            if not is_blank(cell := column[row])
        ]
        numbers = [(row, cell) for row, cell in sample if NUMBER.fullmatch(cell)]
        compact = not self.unit and all(dates.COMPACT.fullmatch(cell) for _, cell in numbers)
        self.numeric = 2 * len(numbers) > len(sample) and not compact
        if self.numeric:
            cells = chain.from_iterable(map(enumerate, columns))
            self.decimal = self.decimal or decimal_mark(cells, place)
            self._survey_numbers(numbers, place)
        if not self.numeric and self.date_order is None:
            self.date_order = date_order(columns, place, self.years)

    def _survey_numbers(self, numbers: Sequence[tuple[int, str]], place: Place) -> None:
        values = []
        for _, cell in numbers:
            with suppress(ValueError):  # `read` will name the row.
                values.append(number(cell, self.decimal))
        low, middle, high = np.quantile([v for v in values if v > 0] or [0], [0, 0.5, 1])
        in_days = (
            unit_seconds(self.unit) == 86400 if self.unit else self.serial_origin or self.years
        )
        if in_days and SERIAL_DAYS[0] < low <= middle < SERIAL_DAYS[1]:
            self.numeric, self.serial_origin = False, self.serial_origin or SPREADSHEET_ORIGIN
            shown = f"{self.serial_origin + timedelta(days=low, seconds=0.5):%Y-%m-%d %H:%M}"
            self.notes.append(
                f"Plain numbers are taken as spreadsheet dates: {low:.10g} is {shown}."
            )
            return
        # 0 may stand for an open end. In any greater number it is the origin of a count of its own.
        for unit in (
            ("s", "ms", "us", "ns") if not self.unit and values.count(0) * 2 <= len(values) else ()
        ):
            if _EPOCH_SECONDS[0] < low * unit_seconds(unit) <= high * unit_seconds(unit) < 5e9:
                self.unit = unit
                self.notes.append(f"Plain numbers are taken to count {unit} since 1970.")
        if not self.unit:
            raise InputError(
                f"{place(numbers[0][0])}: {numbers[0][1]!r} is a plain number; say what it counts "
                "with --time-unit us, ms, s, min, h or d"
            )
        self.epoch = bool(_EPOCH_SECONDS[0] < middle * unit_seconds(self.unit) < _EPOCH_SECONDS[1])

    def read(self, cells: Sequence[str], place: Place) -> tuple[Floats, Floats]:
        """The earliest and the latest meaning of each cell, which differ in a repeated hour."""
        if self.numeric:
            seconds = self._numbers(cells, place)
            return seconds, seconds
        local, offset = self._dates(cells, place)
        known, has_offset = np.isfinite(local), np.isfinite(offset)
        for form in (True, False):
            if (rows := known & (has_offset == form)).any():
                self.forms.setdefault(form, place(int(rows.argmax())))
        if len(self.forms) == 2 and self.zone is None:
            raise InputError(
                f"{self.forms[True]} has a UTC offset and {self.forms[False]} has none; say where "
                "its clock was with --timezone"
            )
        earliest = local - np.nan_to_num(offset)
        if self.zone is None or not (naive := known & ~has_offset).any():
            return earliest, earliest
        latest, (before, after) = earliest.copy(), bulk.utc_offsets(local[naive], self.zone)
        earliest[naive] -= before
        latest[naive] -= after
        for row in np.flatnonzero(latest < earliest).tolist():
            why = InputError(f"the clocks of --timezone {self.zone_name} skipped that time")
            earliest[row] = latest[row] = self._unreadable(cells[row], place(row), why)
        return earliest, latest

    def settled(self, early: Floats, late: Floats, cells: Sequence[str], place: Place) -> Floats:
        """One meaning for each cell."""
        if self.repeated_hour is None and (unsure := np.flatnonzero(late > early)).size:
            raise InputError(
                f"{place(int(unsure[0]))}: {cells[unsure[0]]!r} happened twice in "
                f"{self.zone_name}, as the clocks went back; add its offset, or pass "
                "--repeated-hour first or second"
            )
        return late if self.repeated_hour == "second" else early

    def bound(self, value: str | float, flag: str) -> float:
        """`--start` or `--end`: a date, or a number in the ledger's own unit."""
        text = str(value).strip()
        own = replace(self, forms={}, lenient=False, decimal=self.decimal if "," in text else None)
        is_date = not NUMBER.fullmatch(text) or (not self.unit and dates.COMPACT.fullmatch(text))
        if is_date and self.numeric and not self.epoch:
            raise InputError(f"{flag} {text}: the ledger has plain numbers, so give one")
        if is_date:
            own.numeric = False
            own.date_order = self.date_order or date_order([[text]], lambda _: flag)
        elif not self.numeric and self._serial(text) is None:
            raise InputError(f"{flag} {text}: the ledger has dates, so write one, as 2025-03-01")
        seconds = own.read([text], lambda _: flag)[self.repeated_hour == "second"].item()
        if math.isnan(seconds):
            raise InputError(f"{flag} {text}: write a time, such as 2025-03-01")
        return float(seconds)

    def show(self, seconds: float) -> str:
        """A time as the ledger would write it."""
        if (self.numeric and not self.epoch) or not -6e10 < seconds < 2.5e11:
            return f"{seconds / unit_seconds(self.unit or 'h'):.13g} {self.unit or 'h'}"
        moment = (EPOCH + timedelta(seconds=seconds)).replace(tzinfo=UTC)
        return f"{moment.astimezone(self.zone or UTC):%Y-%m-%d %H:%M}".removesuffix(" 00:00")

    def _numbers(self, cells: Sequence[str], place: Place) -> Floats:
        size = unit_seconds(self.unit or "h")
        if self.decimal != "comma":
            with suppress(ValueError):
                values = np.array([cell or "nan" for cell in cells], dtype=np.float64)
                if not (np.abs(values) >= 1e15 / size).any():
                    return values / round(1 / size) if size < 1 else values * size
        seconds = np.full(len(cells), math.nan)
        for row, cell in enumerate(cells):
            try:
                value = math.nan if is_blank(cell) else number(cell, self.decimal)
                if abs(value) * size >= 1e15:
                    raise InputError("it is too large")
                seconds[row] = value / round(1 / size) if size < 1 else value * size
            except ValueError as error:
                seconds[row] = self._unreadable(cell, place(row), error)
        return seconds

    def _dates(self, cells: Sequence[str], place: Place) -> tuple[Floats, Floats]:
        """Each cell's time by its own clock, and that clock's offset from UTC or else NaN."""
        if (quick := bulk.plain_iso(cells)) is not None:
            return quick, np.full(len(cells), math.nan)
        texts, index, time_of_day = bulk.split_off_time_of_day(cells)
        local, offset = np.full((2, len(texts)), math.nan)
        for n, text in enumerate(texts):
            if is_blank(text) or text.startswith("0000-00-00"):
                continue
            try:
                moment = self._serial(text) or dates.moment(text, self.date_order, self.zone)
                self._check_abbreviation(text)
            except (ValueError, OverflowError) as error:
                row = 0 if self.lenient else int((index == n).argmax())
                local[n] = self._unreadable(cells[row], place(row), error)
                continue
            local[n] = (moment.replace(tzinfo=None) - EPOCH).total_seconds()
            if (ahead := moment.utcoffset()) is not None:
                offset[n] = ahead.total_seconds()
        return local[index] + time_of_day, offset[index]

    def _serial(self, text: str) -> datetime | None:
        """The date for which a spreadsheet's number stands, to the second."""
        if self.serial_origin is None or not NUMBER.fullmatch(text):
            return None
        days = number(text, self.decimal)
        if not SERIAL_DAYS[0] < days < 3e6:
            return None
        return self.serial_origin + timedelta(seconds=round(days * 86400))

    def _check_abbreviation(self, text: str) -> None:
        """One fixed offset can stand for only one abbreviation."""
        if isinstance(self.zone, timezone) and (name := dates.abbreviation(text)):
            self._abbreviations.add(name)
            if len(self._abbreviations) > 1:
                both = " and ".join(sorted(self._abbreviations))
                raise InputError(f"{both} cannot share an offset; give --timezone a zone's name")

    def _unreadable(self, text: str, place: str, error: Exception) -> float:
        if self.lenient:
            return UNREADABLE
        why = str(error) if isinstance(error, InputError) else "it is not a time like the others"
        remedy = "" if ";" in why else "; correct it" if place[:2] == "--" else f"; {SKIP_IT}"
        raise InputError(f"{place}: {text[:60]!r}: {why}{remedy}") from None


def years_of(start: object, end: object) -> range | None:
    """The years that a window covers, as far as its bounds show them."""
    first, last = (re.match(r"(\d{4})[-/]", str(bound)) for bound in (start, end))
    if not first and not last:
        return None
    return range(int(first[1]) if first else 0, int(last[1]) + 1 if last else 10_000)

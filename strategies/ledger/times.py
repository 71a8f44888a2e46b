"""Times in a ledger. What one cell leaves open is settled by the others, or else by a flag."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.scenario.units import unit_hours

BLANK = {"", "-", "--", "–", "—", "?", "unknown", "open", "ongoing", "still down", "tbd"}
BLANK |= {"none", "null", "n/a", "na", "nan", "nat", "#n/a"}

_EPOCH = datetime(1970, 1, 1)
_NUMBER = re.compile(
    r"[-+−]?(\d+(?:[.,]\d*)?|[.,]\d+|\d{1,3}(?:[., \xa0\u202f']\d{3})+(?:[.,]\d+)?)(e[-+]?\d+)?",
    re.I,
)
_SHORT_DATE = re.compile(
    r"(?:[a-z]{3,9},? )?(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)[,T ]*(.*)", re.I
)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d{1,2})\2(\d{1,2})(?!\d)[,T ]*(.*)")
_DOTTED_TIME = re.compile(r"(?<=\d[ T])\d{1,2}\.\d\d(\.\d\d)?$")
_ORDERS = {"day-first": "day", "month-first": "month"}


@dataclass(slots=True)
class Clock:
    """Turns text into seconds since 1970, or into the ledger's own plain numbers, in seconds."""

    zone_name: str | None = None
    unit: str | None = None
    date_order: str | None = None
    repeated_hour: str | None = None
    decimal: str | None = None
    numeric: bool = False
    year_first: bool = False
    epoch: bool = False
    """Plain numbers count from 1970, so that dates can be set against them."""
    zone: tzinfo | None = None
    forms: dict[bool, str] = field(default_factory=dict)
    """A place where a time was written with an offset (True), and one without (False)."""

    def __post_init__(self) -> None:
        self.zone = _zone(self.zone_name) if self.zone_name else None
        if self.unit:
            unit_hours(self.unit.lower())
        for flag, value, choices in (
            ("date-order", self.date_order, _ORDERS),
            ("repeated-hour", self.repeated_hour, ("first", "second")),
            ("decimal", self.decimal, ("point", "comma")),
        ):
            if value is not None and value not in choices:
                raise InputError(f"--{flag} {value}: use {' or '.join(choices)}")

    def survey(self, columns: Sequence[Sequence[str]], place: Callable[[int], str]) -> None:
        """Learn from all the cells whether they are numbers, and how dates are ordered."""
        cells = [(n, c) for column in columns for n, c in enumerate(column) if c[4:5] != "-"]
        others = [(n, cell) for n, cell in cells if cell.casefold() not in BLANK]
        numbers = [(n, cell) for n, cell in others if _NUMBER.fullmatch(cell)]
        dates, self.year_first = sum(map(len, columns)) - len(cells), not others
        self.numeric = len(numbers) > dates + len(others) - len(numbers)
        if self.numeric and not self.unit:
            raise InputError(
                f"{place(numbers[0][0])}: {numbers[0][1]!r} is a plain number; say what it counts "
                "with --time-unit s, min, h or d"
            )
        if self.numeric:
            self.decimal = self.decimal or decimal_mark(numbers, place)
            self.epoch = 1e9 < abs(self.seconds(numbers[0][1], place(numbers[0][0]))[0]) < 5e9
        elif self.date_order is None:
            self.date_order = _date_order(others, place)

    def read(self, cells: Sequence[str], place: Callable[[int], str]) -> tuple[Floats, Floats]:
        """The earliest and the latest meaning of each cell, which differ in a repeated hour."""
        quick = _plain_iso(cells) if self.year_first and self.zone is None else None
        if quick is not None:
            earliest = latest = quick
            if (filled := np.isfinite(quick)).any():
                self.forms.setdefault(False, place(int(filled.argmax())))
        else:
            earliest, latest = np.full((2, len(cells)), math.nan)
            for n, cell in enumerate(cells):
                if cell.casefold() not in BLANK:
                    earliest[n], latest[n] = self.seconds(cell, place(n))
        if len(self.forms) == 2 and self.zone is None:
            raise InputError(
                f"{self.forms[True]} has a UTC offset and {self.forms[False]} has none; say where "
                "its clock was with --timezone"
            )
        return earliest, latest

    def settled(
        self, early: Floats, late: Floats, cells: Sequence[str], place: Callable[[int], str]
    ) -> Floats:
        """One meaning for each cell."""
        if self.repeated_hour is None and (unsure := np.flatnonzero(late > early)).size:
            raise InputError(
                f"{place(int(unsure[0]))}: {cells[unsure[0]]!r} happened twice "
                f"in {self.zone_name}, "
                "as the clocks went back; add its offset, or pass --repeated-hour first or second"
            )
        return late if self.repeated_hour == "second" else early

    def seconds(self, text: str, place: str) -> tuple[float, float]:
        """The earliest and the latest meaning of one time."""
        try:
            if self.numeric:
                value = self.number(text) * (unit_hours((self.unit or "h").lower()) * 3600)
                return value, value
            return self._dated(text, place)
        except (ValueError, OverflowError) as error:
            why = error if isinstance(error, InputError) else "it is not a time like the others"
            raise InputError(f"{place}: {text[:60]!r}: {why}; correct it") from None

    def number(self, text: str) -> float:
        marks = r"[. \xa0\u202f']" if self.decimal == "comma" else r"[, \xa0\u202f']"
        if re.search(marks + r"(?!\d{3}(?!\d))", text):
            raise InputError("its decimal mark is not that of the other numbers")
        value = float(re.sub(marks, "", text).replace(",", ".").replace("−", "-"))
        if not abs(value) < 1e15:
            raise InputError("it is too large")
        return value

    def bound(self, text: str | float, flag: str) -> float:
        """`--start` or `--end`: a date, or a number in the ledger's own unit."""
        text = str(text).strip()
        if _NUMBER.fullmatch(text):
            if self.unit is None or (self.forms and not self.numeric):
                raise InputError(
                    f"{flag} {text}: the ledger has dates, so write one, as 2025-03-01"
                )
            return Clock(
                unit=self.unit, numeric=True, decimal=self.decimal if "," in text else None
            ).seconds(text, flag)[0]
        if self.numeric and not self.epoch:
            raise InputError(f"{flag} {text}: the ledger has plain numbers, so give one")
        dated = Clock(
            self.zone_name, date_order=self.date_order or _date_order([(0, text)], lambda _: flag)
        )
        return dated.seconds(text, flag)[self.repeated_hour == "second"]

    def show(self, seconds: float) -> str:
        """A time as the ledger would write it."""
        if (self.numeric and not self.epoch) or not -6e10 < seconds < 2.5e11:
            return (
                f"{seconds / 3600 / unit_hours((self.unit or 'h').lower()):.10g} {self.unit or 'h'}"
            )
        moment = (
            (_EPOCH + timedelta(seconds=seconds)).replace(tzinfo=UTC).astimezone(self.zone or UTC)
        )
        return moment.strftime("%Y-%m-%d %H:%M").removesuffix(" 00:00")

    def _dated(self, text: str, place: str) -> tuple[float, float]:
        moment = _moment(text, self.date_order)
        self.forms.setdefault(moment.tzinfo is not None, place)
        if moment.tzinfo is not None:
            return moment.timestamp(), moment.timestamp()
        first, second = (
            moment.replace(tzinfo=self.zone or UTC, fold=n).timestamp() for n in (0, 1)
        )
        if second < first:
            raise InputError(f"the clocks of --timezone {self.zone_name} skipped that time")
        return first, second


def _plain_iso(cells: Sequence[str]) -> Floats | None:
    """A whole column at once, if it has only blanks and ISO times with no offset."""
    if not set(map(len, cells)) <= {0, 10, 16, 19}:
        return None
    try:
        with warnings.catch_warnings(action="error"):  # numpy only warns of an offset.
            moments = np.array(cells, dtype="datetime64[s]")
    except (ValueError, Warning):
        return None
    return np.where(np.isnat(moments), math.nan, moments.astype(np.int64))


def _moment(text: str, date_order: str | None) -> datetime:
    if "." in text:  # 10.05 after a date is five past ten.
        text = _DOTTED_TIME.sub(lambda time: time[0].replace(".", ":"), text)
    if midnight := "24:00" in text and re.fullmatch(r"(.*[ T])24(:00(?::00)?)", text):
        return _moment(f"{midnight[1]}00{midnight[2]}", date_order) + timedelta(days=1)
    if text[4:5] == "-":
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if _NUMBER.fullmatch(text):
        raise InputError("it is a plain number among dates")
    if short := _SHORT_DATE.fullmatch(text):
        day, month = (short[3], short[1]) if date_order == "month-first" else (short[1], short[3])
        year = short[4] if len(short[4]) == 4 else ("19" if short[4] > "69" else "20") + short[4]
        text = f"{year}-{month:0>2}-{day:0>2} {short[5]}".strip()
    elif long := _YEAR_FIRST.fullmatch(text):
        text = f"{long[1]}-{long[3]:0>2}-{long[4]:0>2} {long[5]}".strip()
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        from dateutil import parser

    # Two different defaults show whether the text left out any part of the date.
    text = re.sub(r"(?i)\b(?:UTC|GMT)(?=[-+]\d)", "", text)
    with warnings.catch_warnings(action="ignore"):
        one, other = (
            parser.parse(text[:80], default=datetime(y, y - 2000, y - 2000), tzinfos=_offset)
            for y in (2001, 2003)
        )
    if one != other:
        raise InputError("it lacks a year, a month or a day")
    return one


def _offset(name: str | None, seconds: int | None) -> tzinfo | None:
    if name and seconds is None:
        raise InputError(f"{name} means different things in different places; write an offset")
    return None if seconds is None else timezone(timedelta(seconds=seconds))


def _date_order(cells: Sequence[tuple[int, str]], place: Callable[[int], str]) -> str | None:
    proof: dict[str | None, tuple[int, str]] = {}
    for index, cell in cells:
        if re.match(r"\d\d-\d\d-\d\d(?!\d)", cell):
            raise InputError(
                f"{place(index)}: {cell!r} could start with its year; write four digits "
                "for it, or pass --date-order"
            )
        if (short := _SHORT_DATE.fullmatch(cell)) and int(short[1]) != int(short[3]):
            first, second = int(short[1]), int(short[3])
            order = "day-first" if first > 12 else "month-first" if second > 12 else None
            proof.setdefault(order, (index, cell))
    said = {order: f"{place(index)} has {cell!r}" for order, (index, cell) in proof.items()}
    if all(order in said for order in _ORDERS):
        raise InputError(f"{said['day-first']} but {said['month-first']}; write all dates one way")
    if list(said) == [None]:
        raise InputError(
            f"{said[None]}, and no date shows whether the day or the month comes first; pass "
            "--date-order day-first or month-first"
        )
    return next((order for order in _ORDERS if order in said), None)


def decimal_mark(numbers: Sequence[tuple[int, str]], place: Callable[[int], str]) -> str:
    """The mark that some number proves; a point, unless a comma leaves it in doubt."""
    unsure = None
    for index, cell in numbers:
        if marks := re.findall("[.,]", cell):
            grouped = re.fullmatch(r"-?[1-9]\d{0,2}([.,]\d{3})+", cell) and len(set(marks)) == 1
            if not grouped or len(marks) > 1:
                return "comma" if (marks[-1] == ",") != bool(grouped) else "point"
            unsure = unsure or ((index, cell) if marks == [","] else None)
    if unsure:
        raise InputError(
            f"{place(unsure[0])}: the comma in {unsure[1]!r} could mark decimals or thousands; "
            "pass --decimal comma or point"
        )
    return "point"


def _zone(name: str) -> tzinfo:
    try:
        if offset := re.fullmatch(r"(?:UTC)?([-+]\d\d:?\d\d)", name):
            return datetime.fromisoformat(f"2000-01-01T00:00{offset[1]}").tzinfo or UTC
        return UTC if name.upper() in ("UTC", "Z") else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"--timezone {name}: use a name such as Europe/Berlin, or +02:00"
        ) from None

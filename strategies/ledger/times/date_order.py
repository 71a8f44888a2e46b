"""Whether dates such as 03/04/25 start with the day, the month or the year."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from datetime import date
from operator import itemgetter

from strategies.errors import InputError
from strategies.ledger.times.dates import SHORT_DATE, full_year


def date_order(
    columns: Sequence[Sequence[str]], place: Callable[[int], str], years: range | None = None
) -> str | None:
    """The order that the dates prove, or None if it does not matter. `years` are the window's."""
    dates = [short for column in columns for short in _short_dates(column)]

    def said(short: re.Match[str]) -> str:
        column = next(column for column in columns if short.string in column)
        return f"{place(column.index(short.string))} has {short.string!r}"

    proof: dict[str | None, re.Match[str]] = {}
    for short in dates:
        first, second = int(short[1]), int(short[3])
        if first != second:
            order = "day-first" if first > 12 else "month-first" if second > 12 else None
            proof.setdefault(order, short)
    if "day-first" in proof and "month-first" in proof:
        raise InputError(
            f"{said(proof['day-first'])} but {said(proof['month-first'])}; write all dates one way"
        )
    if list(proof) == [None]:
        raise InputError(
            f"{said(proof[None])}, and no date shows whether the day or the month comes first; "
            "pass --date-order day-first, month-first or year-first"
        )
    if "month-first" not in proof and _may_start_with_year(dates, years):
        raise InputError(
            f"{said(dates[0])}, which could start with its year or with its day; pass "
            "--date-order year-first or day-first"
        )
    return next(filter(None, proof), None)


def _short_dates(column: Sequence[str]) -> list[re.Match[str]]:
    """About one cell for each day, so that a long column needs few matches."""
    length = 12 + 11 * any(cell[:1].isalpha() and SHORT_DATE.match(cell) for cell in column[:20])
    if all(cell[4:5] == "-" for cell in column[:: len(column) // 100 + 1] if cell):
        if all(
            part[3:] == "-" and part[0].isdigit()
            for part in set(map(itemgetter(slice(1, 5)), column)) - {""}
        ):
            return []
        column = [cell for cell in column if cell[4:5] != "-" or cell[1:2] in "-/."]
    by_day = dict(zip(map(itemgetter(slice(length)), column), column, strict=True))
    return [short for cell in by_day.values() if (short := SHORT_DATE.fullmatch(cell))]


def _may_start_with_year(dates: Sequence[re.Match[str]], years: range | None) -> bool:
    """Whether year-first fits the window better than day-first, or else makes a shorter record.

    The wrong order turns days into years, and so scatters the record over decades.
    """
    if not dates or any(len(short[4]) == 4 or len(short[1]) == 1 for short in dates):
        return False
    parts = {(short[1], short[3], short[4]) for short in dates}
    try:
        by_year = [date(full_year(a), int(b), int(c)) for a, b, c in parts]
    except ValueError:
        return False
    try:
        by_day = [date(full_year(c), int(b), int(a)) for a, b, c in parts]
    except ValueError:
        return True
    if by_day == by_year:
        return False
    if years is not None:
        inside = [sum(day.year in years for day in days) for days in (by_year, by_day)]
        if inside[0] != inside[1]:
            return inside[0] > inside[1]
    return max(by_year) - min(by_year) <= max(by_day) - min(by_day)

"""Which columns could hold a start, an end, a duration or the time of an event."""

from __future__ import annotations

from dataclasses import dataclass, replace

from strategies.errors import InputError
from strategies.ledger.columns import contents
from strategies.ledger.columns.candidates import Candidates, Column, undecided
from strategies.ledger.columns.contents import Kind
from strategies.ledger.vocabulary import words_of

Moment = tuple[Column, ...]
"""One column, or a date and then its time of day."""

_MOMENTS = ("start", "end", "time", "installed", "removed")
_TIMES = (Kind.DATE, Kind.NUMBER, Kind.EMPTY)
_LENGTHS = (Kind.NUMBER, Kind.DURATION, Kind.TIME_OF_DAY)


def title_of(moment: Moment) -> str:
    return " + ".join(column.title for column in moment)


@dataclass(slots=True)
class Timing:
    """The columns whose titles suggest a time and whose values are times, by role."""

    candidates: Candidates
    moments: dict[str, list[Moment]]
    durations: list[Column]
    loose_times_of_day: list[Column]

    @classmethod
    def of(cls, candidates: Candidates) -> Timing:
        columns = [_reconsidered(column, candidates) for column in candidates.all]
        clocks = [
            column
            for column in columns
            if column.role in _MOMENTS and column.kind is Kind.TIME_OF_DAY and not column.named
        ]
        moments: dict[str, list[Moment]] = {}
        for role in (*_MOMENTS, "stage"):
            own = [column for column in columns if column.role == role]
            if named := [column for column in own if column.named]:
                joined = tuple(sorted(named, key=lambda column: column.kind is Kind.TIME_OF_DAY))
                whole = [joined if len(joined) > 1 else _completed(joined[0], columns, clocks)]
                moments[role] = [(column,) for column in named] if role == "stage" else whole
            else:
                found = [_completed(column, columns, clocks) for column in own]
                moments[role] = [moment for moment in found if moment[0].kind in _TIMES]
        durations = [column for column in columns if column.role == "duration"]
        durations = [c for c in durations if c.rank < 2 or c.kind is not Kind.EMPTY]
        durations = [c for c in durations if c.named] or [
            c for c in durations if c.kind in (*_LENGTHS, Kind.EMPTY)
        ]
        used = {column for found in moments.values() for moment in found for column in moment}
        return cls(candidates, moments, durations, [c for c in clocks if c not in used])

    def ranked(self, role: str) -> list[Moment]:
        """Those for a role, without the last resorts and the blank ones if there are better."""
        found = self.moments[role]
        found = [moment for moment in found if moment[0].kind is not Kind.EMPTY] or found
        return [moment for moment in found if _rank(moment) < 2] or found

    def like(self, start: Moment, others: list[Moment]) -> list[Moment]:
        """Those whose values are of the same sort as the start's: dates, or else plain numbers."""
        dated = self.candidates.holds_moments(start[0])
        return [
            moment
            for moment in others
            if moment[-1].named
            or Kind.EMPTY in (start[0].kind, moment[0].kind)
            or self.candidates.holds_moments(moment[0]) == dated
            or (not dated and moment[0].kind is Kind.NUMBER)
        ]

    def one(self, role: str, found: list[Moment]) -> Moment:
        """The only one, or the first of several that hold the same times."""
        found = sorted(found, key=title_of)
        texts = [self.candidates.cells.joined([c.position for c in moment]) for moment in found[1:]]
        if texts and (
            not texts[0]
            or any(t != self.candidates.cells.joined([c.position for c in found[0]]) for t in texts)
        ):
            raise undecided(role, map(title_of, found))
        chosen = found[0]
        if (
            len(chosen) == 1
            and _is_day(chosen[0])
            and self.loose_times_of_day
            and not chosen[0].named
        ):
            raise InputError(
                f"{chosen[0].title!r} has no time of day, and {self.loose_times_of_day[0].title!r} "
                f"no date; give --{role}-column once for each part, or once for the date alone"
            )
        return chosen

    def unexplained(self, used: list[Moment]) -> list[Column]:
        """Other columns that plainly hold moments."""
        taken = {column.position for moment in used for column in moment}
        return [
            column
            for column in self.candidates.all
            if column.position not in taken
            and not column.named
            and column.role != "unit"
            and self.candidates.holds_moments(column)
        ]


def _rank(moment: Moment) -> int:
    """A time of day such as `Start time` may borrow a date whose title says nothing."""
    return moment[-1].rank if moment[0].role == "time" else moment[0].rank


def _reconsidered(column: Column, candidates: Candidates) -> Column:
    """Some titles mean either a moment or a length, and only the values say which."""
    if column.named:
        return column
    words = words_of(column.title)
    if column.role == "duration" and column.kind is Kind.DATE:
        return replace(column, role="end" if "repair" in words else "start", rank=2)
    others = [c for c in candidates.all if c is not column and c.role in ("start", "time")]
    if column.role == "start" and words[:2] == ["down", "time"] and others:
        dated = any(c.role == "start" and _is_day(c) for c in others)
        is_number = column.kind is Kind.NUMBER and not candidates.holds_moments(column)
        is_length = column.kind is Kind.DURATION or (column.kind is Kind.TIME_OF_DAY and not dated)
        if is_number or (is_length and not any(map(_is_day, others))):
            return replace(column, role="duration")
    has_dates = any(c.kind is Kind.DATE for c in candidates.all)
    if (
        column.role in _MOMENTS
        and column.sample
        and has_dates
        and contents.are_flags(column.sample)
    ):
        return replace(column, role=None)
    return column


def _is_day(column: Column) -> bool:
    return column.kind is Kind.DATE and not any(":" in value for value in column.sample)


def _completed(column: Column, columns: list[Column], clocks: list[Column]) -> Moment:
    """A date with the time of day that goes with it, or a time of day with a shared date."""
    if column.kind is Kind.TIME_OF_DAY and column.role != "time":
        days = [c for c in columns if _is_day(c) and c.role in (column.role, "time")]
        return (days[0], column) if len(days) == 1 and days[0].role == "time" else (column,)
    if column.kind is not Kind.EMPTY and not _is_day(column):
        return (column,)
    own = [clock for clock in clocks if clock.role == column.role]
    following = [c for c in clocks if c.position == column.position + 1 and c.role == "time"]
    if len(own) != 1:
        own = following if {"date", "day"} & set(words_of(column.title)) else []
    return (column, *own)

"""Ledgers in which each row is an outage, or else a span of time in one state."""

from __future__ import annotations

import math
from collections.abc import Callable, Container

import numpy as np

from strategies.errors import InputError
from strategies.ledger import names
from strategies.ledger.cells import UNREADABLE_ROW, Cells
from strategies.ledger.columns import contents
from strategies.ledger.columns.candidates import Candidates, Column, undecided
from strategies.ledger.columns.choice import Choice
from strategies.ledger.columns.contents import Kind
from strategies.ledger.layouts import agreement, row_times
from strategies.ledger.layouts.downtime import Downtime
from strategies.ledger.options import Options
from strategies.ledger.times.clock import Clock
from strategies.ledger.vocabulary import (
    CLOSED_TICKET,
    IN_SERVICE,
    OPEN_TICKET,
    VOID,
    Meaning,
    Vocabulary,
    listed,
    meaning_of_flag,
    sounds_planned,
    usual_meaning,
)

_TOUCHING_S = 61
_ROUNDING_S = 3600
_MOST_CODES = 4


def read_outages(
    candidates: Candidates, choice: Choice, clock: Clock, options: Options, unit: str | None
) -> Downtime:
    """`unit` is that of durations written as plain numbers."""
    cells, vocabulary = candidates.cells, Vocabulary(options.states)
    statuses = [
        c for c in candidates.with_role("event", "status") if c.named or c.kind is Kind.TEXT
    ]
    cells.keep(~_among(cells, statuses, VOID, vocabulary), "cancelled")
    if statuses:
        cells.roles["status"] = [column.position for column in statuses]
    told = _told_column(candidates, vocabulary)
    meanings = _meanings(candidates, told, options) if told else {}
    if told:
        cells.roles["status"] = [told.position]
        wanted = [meanings[text] != Meaning.IGNORE for text in cells.of("status")]
        cells.keep(wanted, "ignored, by --state")

    if choice.layout == "failures":
        start = end = row_times.moments(cells, clock, "start")
    else:
        start, end = row_times.spans(cells, clock, unit)
    found = Downtime(start=start, end=end, planned=np.zeros(len(start), bool))
    if told:
        meaning = np.array([meanings[text] for text in cells.of("status")], np.int64)
        found.planned = meaning == Meaning.PLANNED
        found.end = np.where(meaning == Meaning.OPEN, math.inf, end)
        _drop_up_rows(cells, found, meaning == Meaning.UP)
    elif choice.layout == "outages":
        _find_up_rows(candidates, found, asks=options.layout is None)
    if choice.layout == "outages":
        said_open = _among(cells, statuses, OPEN_TICKET, vocabulary)
        for column in choice.other_durations:
            agreement.check_duration(cells, column, found, said_open)
        if "duration" in cells.roles:
            _open_ages(cells, found, said_open)
        _refuse_closed_without_end(cells, found, _among(cells, statuses, CLOSED_TICKET, vocabulary))
        if options.layout is None and len(found.end) and np.isinf(found.end).all():
            found.warnings.append(
                f"None of the {len(found.end):,} outages has an end, so each lasts to the end of "
                "the window; if repairs are not recorded, pass --layout failures."
            )
    return found


def _among(
    cells: Cells, columns: list[Column], words: Container[str], told: Vocabulary
) -> np.ndarray:
    """The rows in which a column holds one of the words, unless `--state` redefines it."""
    rows = np.zeros(len(cells.numbers), bool)
    for column in columns:
        texts = cells.columns[column.position]
        if found := {t for t in set(texts) if t.casefold() in words and told.given(t) is None}:
            rows |= np.fromiter(map(found.__contains__, texts), bool, len(texts))
    return rows


def _told_column(candidates: Candidates, vocabulary: Vocabulary) -> Column | None:
    """The column of states that the user named, or in which `--state` marks a value."""
    titled = candidates.with_role("event", "status")
    if titled and titled[0].named:
        return titled[0]
    if not vocabulary.told:
        return None
    found = [
        column
        for column in titled + candidates.with_role("type")
        if any(vocabulary.given(value) is not None for value in candidates.values(column))
    ]
    found = found or (titled if "*" in vocabulary.told else [])
    if len(found) > 1:
        raise undecided("state", (column.title for column in found))
    return found[0] if found else None


def _usual_for(column: Column) -> Callable[[str], Meaning | None]:
    """On a row that is a whole outage, `closed` and `resolved` do not say that the unit was up."""

    def usual(text: str) -> Meaning | None:
        if text.casefold() in IN_SERVICE:
            return Meaning.UP
        if sounds_planned(text):
            return Meaning.PLANNED
        is_known = text.casefold() in OPEN_TICKET | CLOSED_TICKET or usual_meaning(text) is not None
        return Meaning.DOWN if is_known or not text else None

    return (contents.are_flags(column.sample) and meaning_of_flag(column.title)) or usual


def _meanings(candidates: Candidates, column: Column, options: Options) -> dict[str, Meaning]:
    """Codes must all be explained. Among words, those that `--state` leaves out are outages."""
    vocabulary, values = Vocabulary(options.states, _usual_for(column)), candidates.values(column)
    picks_outages = any(vocabulary.given(value) == Meaning.DOWN for value in values)
    unexplained = column.named and all(vocabulary.get(value) is None for value in values if value)
    if column.kind is Kind.NUMBER or unexplained or (picks_outages and column.role != "type"):
        return vocabulary.require(values, column.title)
    meanings = {value: vocabulary.get(value) for value in values}
    return {value: Meaning.DOWN if m is None else m for value, m in meanings.items()}


def _drop_up_rows(cells: Cells, found: Downtime, is_up: np.ndarray) -> None:
    found.observed = np.r_[found.start[is_up], found.end[is_up]]
    found.keep(cells, ~is_up, "a time when the unit was up")


def _find_up_rows(candidates: Candidates, found: Downtime, *, asks: bool) -> None:
    """Leave out the rows that a column marks as up, if their times bear that out.

    `up` may also be a unit's state today, beside an outage that is over. Rows that truly are
    times in service lie end to end with the unit's outages.
    """
    cells = candidates.cells
    for column in sorted(candidates.all, key=lambda column: (column.rank, column.title)):
        titled, usual = column.role in ("event", "status", "type"), _usual_for(column)
        if column.role == "unit" or not column.sample or len(set(column.sample)) > 20:
            continue
        texts = cells.columns[column.position]
        up_words = {text for text in set(texts) if usual(text) == Meaning.UP}
        if not up_words:
            if titled and asks and _are_codes(set(texts)) and _alternate(cells, found, texts):
                raise InputError(
                    f"each unit's rows lie end to end while {column.title!r} changes between "
                    f"{listed(sorted(set(texts)))}, so some are times when it was up; say which, "
                    f"as in --state {min(texts)}=down --state {max(texts)}=up"
                )
            continue
        is_up = np.array([text in up_words for text in texts])
        if _alternate(cells, found, is_up):
            cells.roles["status"] = [column.position]
            _drop_up_rows(cells, found, is_up)
            return
        if (
            titled
            and asks
            and _might_be_up(found, is_up, {usual(t) for t in set(texts) - up_words})
        ):
            word = min(up_words)
            raise InputError(
                f"{column.title!r} is {word!r} in {int(is_up.sum()):,} of {len(is_up):,} rows; "
                f"pass --state '{word}=up' if those are times when the unit was up, or --layout "
                "outages if every row is an outage"
            )


def _are_codes(values: set[str]) -> bool:
    coded = contents.are_flags(values) or all(len(value) == 1 for value in values)
    return coded and 1 < len(values) <= _MOST_CODES


def _alternate(cells: Cells, found: Downtime, labels: list[str] | np.ndarray) -> bool:
    """Whether most changes of a unit's label come where one row ends and the next begins."""
    unit = names.owners(cells)
    order = np.lexsort((found.end, found.start, unit))
    label = np.asarray(labels)[order]
    changes = (np.diff(unit[order]) == 0) & (label[1:] != label[:-1])
    touches = np.abs(found.start[order][1:] - found.end[order][:-1]) <= _TOUCHING_S
    return bool(2 * (changes & touches).sum() > changes.sum())


def _might_be_up(found: Downtime, is_up: np.ndarray, others: set[Meaning | None]) -> bool:
    last = agreement.last_time(found)
    length = np.minimum(found.end, last) - found.start
    if is_up.all():
        return len(length) > 1 and bool(np.median(length) > 0.5 * (last - found.start.min()))
    if np.isinf(found.end[~is_up]).all():
        return False
    return Meaning.DOWN in others or bool(np.median(length[is_up]) > 3 * np.median(length[~is_up]))


def _open_ages(cells: Cells, found: Downtime, said_open: np.ndarray) -> None:
    """A monitor shows an open problem's age where a closed one has its duration."""
    aged = said_open & np.isfinite(found.end)
    if not aged.any():
        return
    length = found.end - found.start
    too_early = aged & (length > 0) & (found.end + _ROUNDING_S < agreement.last_time(found))
    if too_early.any():
        row = int(too_early.argmax())
        word = next(
            t
            for n in cells.roles["status"]
            if (t := cells.columns[n][row]).casefold() in OPEN_TICKET
        )
        raise InputError(
            f"{cells.place(row)} is {word!r} but has a duration; pass --state '{word}=open' if the "
            f"unit is still down, or --state '{word}=down' to believe the duration"
        )
    found.end = np.where(aged, math.inf, found.end)
    found.notes.append(
        f"The duration of an open row is taken to be its age, not its repair ({aged.sum():,} here)."
    )


def _refuse_closed_without_end(cells: Cells, found: Downtime, closed: np.ndarray) -> None:
    """Such a row would otherwise be down until the end of the window."""
    endless = closed & np.isinf(found.end)
    if endless.any() and not cells.lenient:
        row = int(endless.argmax())
        word = next(
            t
            for n in cells.roles["status"]
            if (t := cells.columns[n][row]).casefold() in CLOSED_TICKET
        )
        raise InputError(
            f"{cells.place(row)} is {word!r} but has no end ({int(endless.sum()):,} such rows); "
            f"add it, pass --skip-unreadable, or pass --state '{word}=down' if it is still down"
        )
    found.keep(cells, ~endless, UNREADABLE_ROW)

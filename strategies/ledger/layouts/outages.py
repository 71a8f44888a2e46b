"""Ledgers in which each row is an outage, or a failure with no repair time."""

from __future__ import annotations

import math
from collections.abc import Container

import numpy as np

from strategies.errors import InputError
from strategies.ledger.cells import UNREADABLE_ROW, Cells
from strategies.ledger.columns.candidates import Candidates, Column
from strategies.ledger.columns.choice import Choice
from strategies.ledger.columns.contents import Kind
from strategies.ledger.layouts import row_states, row_times
from strategies.ledger.layouts.agreement import check_duration
from strategies.ledger.layouts.downtime import Downtime
from strategies.ledger.options import Options
from strategies.ledger.times.clock import Clock
from strategies.ledger.vocabulary import (
    CLOSED_TICKET,
    OPEN_TICKET,
    VOID,
    Meaning,
    Vocabulary,
    usual_meaning,
)

_ROUNDING_S = 3600


def read_outages(
    candidates: Candidates, choice: Choice, clock: Clock, options: Options, unit: str | None
) -> Downtime:
    """`unit` is that of durations written as plain numbers."""
    cells, told = candidates.cells, Vocabulary(options.states)
    statuses = [
        c for c in candidates.with_role("event", "status") if c.named or c.kind is Kind.TEXT
    ]
    if cancelled := _rows_saying(VOID, cells, statuses, told):
        cells.keep([row not in cancelled for row in range(len(cells.numbers))], "cancelled")
    column = row_states.told_column(candidates, told)
    meanings = row_states.told_meanings(candidates, column, told) if column else {}
    if column or statuses:
        cells.roles["status"] = [c.position for c in ([column] if column else statuses)]
    if Meaning.IGNORE in meanings.values():
        wanted = [meanings[text] != Meaning.IGNORE for text in cells.of("status")]
        cells.keep(wanted, "ignored, by --state")

    if choice.layout == "failures":
        start = end = row_times.moments(cells, clock, "start")
    else:
        start, end = row_times.spans(cells, clock, unit)
    found = Downtime(start=start, end=end, planned=np.zeros(len(start), bool))
    if column:
        row_states.apply_meanings(cells, found, meanings)
    if choice.layout == "failures":
        return found

    if Meaning.UP not in meanings.values():
        row_states.find_up_rows(candidates, found, told, asks=options.layout is None)
    said_open = _rows_saying(OPEN_TICKET, cells, statuses, told)
    for duration in choice.other_durations:
        check_duration(cells, duration, found, said_open)
    if "duration" in cells.roles:
        _open_ages(cells, found, said_open)
        for status in statuses:
            _doubt_last_durations(cells, found, status, told)
    _refuse_closed_without_end(cells, found, _rows_saying(CLOSED_TICKET, cells, statuses, told))
    if options.layout is None and len(found.end) and np.isinf(found.end).all():
        found.warnings.append(
            f"No outage has an end, so all {len(found.end):,} last to the end of the window; if "
            "repairs are not recorded, pass --layout failures."
        )
    return found


def _rows_saying(
    words: Container[str], cells: Cells, columns: list[Column], told: Vocabulary
) -> dict[int, str]:
    """The rows in which a column holds one of the words, unless `--state` redefines it."""
    rows: dict[int, str] = {}
    for column in columns:
        texts = cells.columns[column.position]
        if found := {t for t in set(texts) if t.casefold() in words and told.given(t) is None}:
            rows |= {row: text for row, text in enumerate(texts) if text in found}
    return rows


def _open_ages(cells: Cells, found: Downtime, said_open: dict[int, str]) -> None:
    """A monitor shows an open problem's age where a closed one has its duration."""
    aged, last = [row for row in said_open if math.isfinite(found.end[row])], found.last_time()
    for row in aged:
        if found.start[row] < found.end[row] < last - _ROUNDING_S:
            word = said_open[row]
            raise InputError(
                f"{cells.place(row)} is {word!r} but has a duration; pass --state '{word}=open' if "
                f"the unit is still down, or --state '{word}=down' to believe the duration"
            )
    if aged:
        found.end[aged] = math.inf
        found.notes.append(
            f"The duration of an open row is taken as its age, not a repair ({len(aged):,} here)."
        )


def _doubt_last_durations(cells: Cells, found: Downtime, status: Column, told: Vocabulary) -> None:
    """Beside `resolved`, an unknown status whose rows all run until the export may mean open."""
    texts = cells.columns[status.position]
    if CLOSED_TICKET.isdisjoint(text.casefold() for text in set(texts)):
        return
    is_last = np.isfinite(found.end) & (found.end >= found.last_time() - _ROUNDING_S)
    last = [texts[row] for row in np.flatnonzero(is_last).tolist()]
    earlier = {texts[row] for row in np.flatnonzero(~is_last).tolist()}
    for word in sorted(set(last) - earlier):
        is_over = word.casefold() in CLOSED_TICKET or usual_meaning(word) == Meaning.UP
        if word and not is_over and told.given(word) is None:
            found.warnings.append(
                f"Every row that is {word!r} ({last.count(word):,} of {len(texts):,}) lasts until "
                "the record ends, and counts as repaired then. If such a unit is still down, the "
                f"MTTR is too low; pass --state '{word}=open'."
            )


def _refuse_closed_without_end(cells: Cells, found: Downtime, closed: dict[int, str]) -> None:
    """Such a row would otherwise be down until the end of the window."""
    endless = [row for row in np.flatnonzero(np.isinf(found.end)).tolist() if row in closed]
    if endless and not cells.lenient:
        word = closed[endless[0]]
        raise InputError(
            f"{cells.place(endless[0])} is {word!r} but has no end ({len(endless):,} in all); add "
            f"it, pass --skip-unreadable, or pass --state '{word}=down' if it is still down"
        )
    if endless:
        found.keep(cells, ~np.isin(np.arange(len(found.end)), endless), UNREADABLE_ROW)

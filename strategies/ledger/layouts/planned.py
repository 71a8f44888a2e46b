"""Which rows are planned work, and so neither failures nor exposure."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import numpy as np

from strategies.errors import InputError
from strategies.ledger.blanks import is_blank
from strategies.ledger.columns.candidates import Candidates, Column, best, undecided
from strategies.ledger.columns.contents import Kind
from strategies.ledger.layouts.downtime import Downtime
from strategies.ledger.vocabulary import (
    NO,
    YES,
    Meaning,
    Vocabulary,
    listed,
    says_planned,
    says_unplanned,
    sounds_planned,
    words_of,
)

_UNPLANNED_CLASSES = {"failure", "fault", "outage", "incident", "breakdown", "forced", "failed"}
_OFTEN_PLANNED = {"pm", "change", "upgrade"}
"""Types of ticket: PM is preventive maintenance, and a change is work that was asked for."""


def unclaimed(candidates: Candidates, told: Mapping[str, str]) -> Vocabulary:
    """The part of `--state` that no column of states holds, and so may be meant for a cause."""
    positions = [column.position for column in candidates.with_role("event", "status")]
    positions += [n for role in ("event", "state") for n in candidates.cells.roles.get(role, [])]
    held = {text.casefold() for n in positions if told for text in set(candidates.cells.columns[n])}
    return Vocabulary({key: word for key, word in told.items() if key and key not in held})


def mark_planned(
    candidates: Candidates, found: Downtime, for_states: Vocabulary, for_causes: Vocabulary
) -> None:
    """From a column of yes and no; failing that, from a type or a class that says so."""
    cells = candidates.cells
    flags = candidates.with_role("planned")
    flags = best([c for c in flags if c.named or c.kind not in (Kind.EMPTY, Kind.DATE)])
    if len(flags) > 1:
        raise undecided("planned", (column.title for column in flags))
    if flags:
        cells.roles["planned"] = [flags[0].position]
        says_so = partial(_flagged_as_planned, flags[0], for_states)
        found.planned |= np.array(cells.each(cells.of("planned"), says_so), bool)

    settled = bool(flags)
    for column in labels(candidates):
        values = candidates.values(column)
        vocabulary = for_causes if column.role in ("cause", None) else for_states
        told = {value: vocabulary.given(value) for value in values}
        untold = {value for value, meaning in told.items() if meaning is None}
        planned = {value for value, meaning in told.items() if meaning == Meaning.PLANNED}
        if (
            not flags
            and not candidates.table.source
            and (by_words := _planned_values(column, untold, values))
        ):
            planned, settled = planned | by_words, True
        if column.role == "type" or (planned and column.role not in ("event", "status")):
            cells.roles["type" if column.role == "type" else "planned"] = [column.position]
        if planned:
            found.planned |= _rows(candidates, column, planned)
        elif not settled:
            _doubt(candidates, column, untold, found)
        left_out = {value for value in values if told[value] in (Meaning.IGNORE, Meaning.UP)}
        if left_out and column.role == "cause":
            found.keep(cells, ~_rows(candidates, column, left_out), "ignored, by --state")


def labels(candidates: Candidates) -> list[Column]:
    """The columns that may classify a row. A log's own was understood when it was paired."""
    roles = candidates.cells.roles
    of_log = roles["event"] if "time" in roles else []
    found = [
        column
        for column in candidates.all
        if column.kind is Kind.TEXT or column.role == "cause"
        if column.role in (None, "cause", "type", "event", "status")
        and column.position not in of_log
    ]
    order = {"cause": 1, None: 2}
    return sorted(found, key=lambda column: (order.get(column.role, 0), column.rank, column.title))


def _rows(candidates: Candidates, column: Column, values: set[str]) -> np.ndarray:
    texts = candidates.cells.columns[column.position]
    return np.fromiter(map(values.__contains__, texts), bool, len(texts))


def _flagged_as_planned(column: Column, vocabulary: Vocabulary, text: str) -> bool:
    if text.casefold() in YES | NO:
        is_inverted = says_unplanned(column.title) and "planned" not in words_of(column.title)
        return (text.casefold() in YES) != is_inverted
    if (told := vocabulary.given(text)) is not None:
        return told == Meaning.PLANNED
    if sounds_planned(text):
        return True
    if text.casefold() in _UNPLANNED_CLASSES or is_blank(text) or says_unplanned(text):
        return False
    if column.named and column.kind is Kind.TEXT and any(map(sounds_planned, column.sample)):
        return False
    raise InputError(
        f"planned is {text[:60]!r}; write yes or no, pass --state '{text[:60]}=planned' or =down, "
        f"or pass --ignore-column '{column.title}'"
    )


def _planned_values(column: Column, untold: set[str], values: set[str]) -> set[str]:
    """A type or a status may say so anywhere. Another column must do nothing but classify."""
    planned = set(filter(sounds_planned, untold))
    if column.role in ("type", "event", "status"):
        return planned
    others = {value for value in values - planned if not is_blank(value)}
    opposites = {v for v in others if says_unplanned(v) or v.casefold() in _UNPLANNED_CLASSES}
    classifies = all(map(says_planned, planned)) and others == opposites
    is_plain = column.role == "cause" and not any(map(_is_bare_maintenance, planned))
    return planned if classifies and (opposites or is_plain) else set()


def _is_bare_maintenance(text: str) -> bool:
    return text.casefold() in ("maintenance", "maint")


def _doubt(candidates: Candidates, column: Column, values: set[str], found: Downtime) -> None:
    """`Maintenance` among causes may be planned work, or a fault that maintenance caused."""
    is_cause = column.role == "cause"
    doubtful = set(filter(sounds_planned if is_cause else says_planned, values))
    if column.role == "type":
        doubtful |= {value for value in values if value.casefold() in _OFTEN_PLANNED}
    if not doubtful:
        return
    rows = _rows(candidates, column, doubtful) & ~found.planned
    if not rows.any():
        return
    size = f"{int(rows.sum()):,} of {len(rows):,} rows"
    plain = sorted(filter(says_planned, doubtful))
    is_small = 5 * rows.sum() < len(rows) and all(map(_is_bare_maintenance, plain))
    # A known program has its own mark for planned work, so its reasons only raise a warning.
    if is_cause and plain and not is_small and not candidates.table.source:
        raise InputError(
            f"{column.title!r} sounds planned in {size}, as with {plain[0]!r}; pass --state "
            f"'{plain[0]}=planned' if that is planned work, or =down if it is a failure"
        )
    found.warnings.append(
        f"{column.title!r} sounds planned in {size}, as with {listed(sorted(doubtful), 2)}, but "
        "they count as failures; mark them with --state 'VALUE=planned', or in a planned column."
    )

"""Which rows are planned work, and so neither failures nor exposure."""

from __future__ import annotations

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
)

_UNPLANNED_CLASSES = {"failure", "fault", "outage", "incident", "breakdown", "forced", "failed"}


def mark_planned(candidates: Candidates, found: Downtime, vocabulary: Vocabulary) -> None:
    """From a column of yes and no; failing that, from a type or a class that says so."""
    cells = candidates.cells
    flags = best(
        [c for c in candidates.with_role("planned") if c.named or c.kind is not Kind.EMPTY]
    )
    flags = [column for column in flags if column.named or column.kind is not Kind.DATE]
    if len(flags) > 1:
        raise undecided("planned", (column.title for column in flags))
    for column in flags:
        cells.roles["planned"] = [column.position]
        texts = cells.of("planned")
        found.planned |= np.array(
            cells.each(texts, lambda t: _says_yes(t, flags[0], vocabulary)), bool
        )

    labels = [
        c
        for c in candidates.all
        if c.kind is Kind.TEXT and c.role not in ("unit", "rack", "planned")
    ]
    if "time" in cells.roles:  # A log's own column was understood when its rows were paired.
        labels = [column for column in labels if [column.position] != cells.roles["event"]]
    labels.sort(key=lambda column: (column.role == "cause", column.rank, column.title))
    settled = bool(flags)
    for column in labels:
        values = candidates.values(column)
        told = {
            v: m
            for v in values
            if column.role == "cause" and (m := vocabulary.given(v)) is not None
        }
        planned = {value for value, meaning in told.items() if meaning == Meaning.PLANNED}
        untold = {value for value in values if vocabulary.given(value) is None}
        if not flags and (by_words := _planned_values(column, untold, values)):
            planned, settled = planned | by_words, True
        if planned or column.role == "type":
            if column.position not in cells.roles.get("status", ()):
                cells.roles["type" if column.role == "type" else "planned"] = [column.position]
            found.planned |= _rows(candidates, column, planned)
        elif column.role == "cause" and not settled:
            _doubt_causes(candidates, column, untold, found)
        if left_out := {
            v for v, meaning in told.items() if meaning in (Meaning.IGNORE, Meaning.UP)
        }:
            found.keep(cells, ~_rows(candidates, column, left_out), "ignored, by --state")


def _rows(candidates: Candidates, column: Column, values: set[str]) -> np.ndarray:
    texts = candidates.cells.columns[column.position]
    return np.fromiter(map(values.__contains__, texts), bool, len(texts))


def _says_yes(text: str, column: Column, vocabulary: Vocabulary) -> bool:
    if (told := vocabulary.given(text)) is not None and text.casefold() not in YES | NO:
        return told == Meaning.PLANNED
    if text.casefold() in YES or sounds_planned(text):
        return True
    if text.casefold() in NO | _UNPLANNED_CLASSES or is_blank(text) or says_unplanned(text):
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
    return planned if classifies and (opposites or column.role == "cause") else set()


def _doubt_causes(
    candidates: Candidates, column: Column, values: set[str], found: Downtime
) -> None:
    """`Maintenance` among causes may be planned work, or a fault that maintenance caused."""
    if not (doubtful := set(filter(sounds_planned, values))):
        return
    rows = _rows(candidates, column, doubtful) & ~found.planned
    if not rows.any():
        return
    size = f"{int(rows.sum()):,} of {len(rows):,} rows"
    if plain := sorted(filter(says_planned, doubtful)):
        raise InputError(
            f"{column.title!r} sounds planned in {size}, as with {plain[0]!r}; pass --state "
            f"'{plain[0]}=planned' if that is planned work, or =down if it is a failure"
        )
    found.warnings.append(
        f"{column.title!r} sounds planned in {size}, as with {listed(sorted(doubtful), 2)}, but "
        "they count as failures; mark them with --state 'VALUE=planned', or in a planned column."
    )

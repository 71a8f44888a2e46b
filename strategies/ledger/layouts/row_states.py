"""Which rows with a start and an end are outages, and which are times when the unit was up."""

from __future__ import annotations

import math
import shlex
from collections.abc import Callable

import numpy as np

from strategies.errors import InputError
from strategies.ledger import names
from strategies.ledger.cells import Cells
from strategies.ledger.columns import contents
from strategies.ledger.columns.candidates import Candidates, Column, undecided
from strategies.ledger.columns.contents import Kind
from strategies.ledger.layouts.downtime import Downtime
from strategies.ledger.vocabulary import (
    CLOSED_TICKET,
    IN_SERVICE,
    OPEN_TICKET,
    Meaning,
    Vocabulary,
    listed,
    meaning_of_flag,
    sounds_planned,
    usual_meaning,
    words_of,
)

_TOUCHING_S = 61
_MOST_STATES = 20


def told_column(candidates: Candidates, vocabulary: Vocabulary) -> Column | None:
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


def told_meanings(candidates: Candidates, column: Column, told: Vocabulary) -> dict[str, Meaning]:
    """The meaning of each value in that column.

    If it separates up from down, every value must be understood. Otherwise it only sets some rows
    apart, and the others are outages.
    """
    vocabulary, values = Vocabulary(told.told, _usual_for(column)), candidates.values(column)
    meanings = {value: vocabulary.get(value) for value in values}
    given = {told.given(value) for value in (*values, "*")}
    if column.named:
        separates = Meaning.UP in meanings.values() or set(meanings.values()) == {None}
    else:
        separates = Meaning.UP in given
    if separates or column.kind is Kind.NUMBER or (Meaning.DOWN in given and column.role != "type"):
        return vocabulary.require(values, column.title)
    apart = (Meaning.PLANNED, Meaning.IGNORE, Meaning.OPEN)
    return {
        value: m if m is not None and m in apart else Meaning.DOWN for value, m in meanings.items()
    }


def apply_meanings(cells: Cells, found: Downtime, meanings: dict[str, Meaning]) -> None:
    """Mark, open or drop each row by the value in its `status` column."""
    meaning = np.array([meanings[text] for text in cells.of("status")], np.int64)
    is_up = meaning == Meaning.UP
    found.planned = found.planned | (meaning == Meaning.PLANNED)
    found.end = np.where(meaning == Meaning.OPEN, math.inf, found.end)
    found.observed = np.r_[found.observed, found.start[is_up], found.end[is_up]]
    found.keep(cells, ~is_up, "a time when the unit was up")


def find_up_rows(candidates: Candidates, found: Downtime, told: Vocabulary, *, asks: bool) -> None:
    """Leave out the rows that a column marks as up, if their times bear that out.

    `up` may also be a unit's state today, beside an outage that is over. Rows that truly are
    times in service lie end to end with the unit's outages.
    """
    cells = candidates.cells
    for column in sorted(candidates.all, key=lambda column: (column.rank, column.title)):
        if column.role == "unit" or not 0 < len(set(column.sample)) <= _MOST_STATES:
            continue
        doubts = asks and column.role in ("event", "status", "type")
        vocabulary = Vocabulary(told.told, _usual_for(column))
        texts = cells.columns[column.position]
        meanings = {text: vocabulary.get(text) for text in set(texts)}
        if Meaning.UP not in meanings.values():
            if (doubts or (asks and column.role is None)) and None in meanings.values():
                _ask_if_states_alternate(cells, column, found, sorted(meanings))
            continue
        is_up = np.array([meanings[text] == Meaning.UP for text in texts])
        if _alternations(cells, found, is_up):
            cells.roles["status"] = [column.position]
            apply_meanings(cells, found, vocabulary.require(meanings, column.title))
            return
        if doubts and _might_be_up(found, is_up, Meaning.DOWN in meanings.values()):
            word = texts[int(is_up.argmax())]
            raise InputError(
                f"{column.title!r} is {word!r} in {int(is_up.sum()):,} of {len(is_up):,} rows; "
                f"pass --state '{word}=up' if those are times when the unit was up, or --layout "
                "outages if every row is an outage"
            )


def _usual_for(column: Column) -> Callable[[str], Meaning | None]:
    """On a row that is a whole outage, `closed` and `resolved` do not say that the unit was up."""

    def usual(text: str) -> Meaning | None:
        meaning, words = usual_meaning(text[:80]), words_of(text[:80])
        is_brief = len(words) <= 2 and not IN_SERVICE.isdisjoint(words)
        if meaning == Meaning.UP and (is_brief or text.casefold() in IN_SERVICE):
            return Meaning.UP
        if sounds_planned(text):
            return Meaning.PLANNED
        if meaning == Meaning.UP and not IN_SERVICE.isdisjoint(words):
            return None  # A longer phrase, such as `picked up by vendor` or `node is up`.
        is_known = meaning is not None or text.casefold() in OPEN_TICKET | CLOSED_TICKET
        return Meaning.DOWN if is_known else None

    return (contents.are_flags(column.sample) and meaning_of_flag(column.title)) or usual


def _ask_if_states_alternate(
    cells: Cells, column: Column, found: Downtime, values: list[str]
) -> None:
    """Unknown codes or words may stand for up and down. Types may be the stages of one repair."""
    coded = contents.are_flags(values) or all(len(value) == 1 for value in values)
    if (
        len(values) < 2
        or (column.role == "type" and not coded)
        or (column.role is None and len(values) > 3)
    ):
        return
    name = "" if column.role else f"--state-column {shlex.quote(column.title)} "
    if _alternations(cells, found, cells.columns[column.position]) >= (
        1 if coded and column.role else 2
    ):
        raise InputError(
            f"each unit's rows lie end to end while {column.title!r} changes between "
            f"{listed(values)}; say which are times when it was up, as in {name}--state "
            f"{shlex.quote(values[0])}=down --state {shlex.quote(values[-1])}=up, or pass --layout "
            "outages if none is"
        )


def _alternations(cells: Cells, found: Downtime, labels: list[str] | np.ndarray) -> int:
    """How often a unit's label changes just where a row ends; 0 unless most of its changes do."""
    unit = names.owners(cells)
    order = np.lexsort((found.end, found.start, unit))
    label = np.asarray(labels)[order]
    changes = (np.diff(unit[order]) == 0) & (label[1:] != label[:-1])
    touches = np.abs(found.start[order][1:] - found.end[order][:-1]) <= _TOUCHING_S
    count = int((changes & touches).sum())
    return count if 2 * count > changes.sum() else 0


def _might_be_up(found: Downtime, is_up: np.ndarray, others_say_down: bool) -> bool:
    last = found.last_time()
    length = np.minimum(found.end, last) - found.start
    if is_up.all():
        return len(length) > 1 and bool(np.median(length) > 0.5 * (last - found.start.min()))
    if np.isinf(found.end[~is_up]).all():
        return False
    return others_say_down or bool(np.median(length[is_up]) > 3 * np.median(length[~is_up]))

"""Ledgers in which each row is one life: a unit's time in service, and how that ended."""

from __future__ import annotations

import math
from itertools import groupby

import numpy as np

from strategies.ledger import names
from strategies.ledger.blanks import is_blank
from strategies.ledger.columns.candidates import Candidates, best, undecided
from strategies.ledger.columns.choice import failure_flags
from strategies.ledger.columns.contents import Kind
from strategies.ledger.layouts import row_times
from strategies.ledger.layouts.downtime import Downtime
from strategies.ledger.options import Options
from strategies.ledger.times.clock import Clock
from strategies.ledger.vocabulary import (
    IN_SERVICE,
    NO,
    Meaning,
    Vocabulary,
    listed,
    sounds_planned,
)

_NO_FAILURE = NO | IN_SERVICE | {"censored", "active", "retired", "upgrade", "upgraded", "moved"}


def read_lives(
    candidates: Candidates, clock: Clock, options: Options, unit: str | None
) -> Downtime:
    """A life that ends in a failure is followed by an outage, until the unit's next life.

    Any other time outside a unit's lives is planned, and so is neither exposure nor repair.
    """
    cells = candidates.cells
    start, end = row_times.spans(cells, clock, unit)
    failed, note = _ended_in_failure(candidates, options, start, end)
    spans: list[tuple[int, float, float, bool]] = []
    owners = names.owners(cells)
    for _, same in groupby(np.lexsort((end, start, owners)).tolist(), owners.tolist().__getitem__):
        rows, served_until = list(same), -math.inf
        spans.append((rows[0], -math.inf, start[rows[0]], True))
        for row, next_start in zip(rows, [*start[rows[1:]], math.inf], strict=True):
            served_until = max(served_until, end[row])
            is_last_to_end = end[row] == served_until  # Lives of one unit may overlap.
            if failed[row]:
                back = max(next_start, end[row]) if is_last_to_end else end[row]
                spans.append((row, end[row], back, False))
            if served_until < next_start and not (failed[row] and is_last_to_end):
                spans.append((row, served_until, next_start, True))
    found = np.array(spans, dtype=np.float64).reshape(-1, 4)
    cells.reorder(found[:, 0].astype(np.int64).tolist())
    return Downtime(
        start=found[:, 1],
        end=found[:, 2],
        planned=found[:, 3] > 0,
        observed=np.r_[start, end],
        notes=[
            f"{note} The unit is then down until its next life, and any other time outside its "
            "lives counts as planned."
        ],
    )


def _ended_in_failure(
    candidates: Candidates, options: Options, start: np.ndarray, end: np.ndarray
) -> tuple[np.ndarray, str]:
    """Which lives did, and a sentence that says how that was decided."""
    cells, ended = candidates.cells, np.isfinite(end)
    flags = failure_flags(candidates)
    titled = best(candidates.with_role("event", "status"))
    found = titled if titled and titled[0].named else titled + flags
    found = [c for c in found or candidates.with_role("cause") if c.kind is not Kind.DATE]
    if len(found) > 1:
        raise undecided(
            "event", (column.title for column in found), ", which says how a life ended"
        )
    if not found:
        # If no life is left open, those that were still going were cut off where the record ends.
        last = end.max(initial=-math.inf)
        return ended & (end < last), "Each life that ends before the record does is taken to fail."

    def usual(text: str) -> Meaning:
        spared = is_blank(text) or text.casefold() in _NO_FAILURE or sounds_planned(text)
        return Meaning.UP if spared else Meaning.DOWN

    cells.roles["event"] = [found[0].position]
    vocabulary, texts = Vocabulary(options.states, usual), cells.of("event")
    failures = {text for text in set(texts) if vocabulary.get(text) == Meaning.DOWN}
    said = listed(sorted(failures), joiner=" or ") or "anything but what it holds here"
    note = f"A life is taken to end in a failure where {found[0].title!r} is {said}; see --state."
    return ended & np.array([text in failures for text in texts], bool), note

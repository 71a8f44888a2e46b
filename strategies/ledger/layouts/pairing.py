"""Matching the rows of a log that take a unit down with those that bring it up."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.ledger.vocabulary import Meaning


@dataclass(frozen=True, slots=True)
class Pairs:
    """For each fault, the row that describes it, its start and its end.

    A start of minus infinity stands for the time before a unit's first row, if that is a return.
    """

    rows: Ints
    start: Floats
    end: Floats
    planned: np.ndarray
    skipped: Counter[str]
    nested: int = 0
    """How often a second start had to wait for a second end."""

    @property
    def unmatched_ends(self) -> int:
        return int(np.isneginf(self.start).sum()) + self.skipped["an end with no start"]


def pair_events(keys: Ints, moments: Floats, meaning: Ints) -> Pairs:
    """A run of starts is closed by the ends that follow it, one for each."""
    times, starts, owners = moments.tolist(), (meaning != Meaning.UP).tolist(), keys.tolist()
    logs: defaultdict[int, list[int]] = defaultdict(list)
    for row in np.argsort(moments, kind="stable").tolist():
        logs[owners[row]].append(row)
    faults: list[tuple[int, float, float]] = []
    skipped: Counter[str] = Counter()
    nested = 0
    for log in logs.values():
        instants = []
        for time, same in groupby(log, times.__getitem__):
            events = list(same)
            opening = [n for n in events if starts[n]]
            instants.append((time, opening, len(events) - len(opening)))
            skipped["a duplicate"] += max(len(events) - len(opening) - 1, 0)
        down: list[int] = []
        for position, (time, opening, ends) in enumerate(instants):
            down += opening
            if not ends:
                continue
            distinct = len({times[n] for n in down})
            following = instants[position + 1] if position + 1 < len(instants) else None
            closes_later = following is not None and not following[1]
            if closes_later and (opening or distinct > 1):  # The next end is for the latest start.
                closing = [n for n in down if times[n] == times[down[0]]] if distinct > 1 else []
                nested += not opening
            else:
                closing = down
            if not down and position == 0:
                faults.append((log[0], -math.inf, time))
            elif not down:
                skipped["an end with no start"] += 1
            faults += [(n, times[n], time) for n in closing]
            down = down[len(closing) :]
        faults += [(n, times[n], math.inf) for n in down]
    found, start, end = np.array(faults, dtype=np.float64).reshape(-1, 3).T
    rows = found.astype(np.int64)
    return Pairs(rows, start, end, meaning[rows] == Meaning.PLANNED, +skipped, nested)


def pair_states(keys: Ints, times: Floats, meaning: Ints, tie_break: Ints) -> Pairs:
    """Each state holds until the next that differs, so the first up ends an outage.

    Down and up at one instant leave the state as it was, after an outage of no length. Planned
    work that follows on from an outage is its repair, and so continues it.
    """
    severity = np.where(meaning == Meaning.DOWN, 2, meaning != Meaning.UP)
    order = np.lexsort((-tie_break, severity, times, keys))
    firsts = np.flatnonzero(_differs(keys[order]) | _differs(times[order]))
    worst = order[np.append(firsts, len(order))[1:] - 1]
    is_tie = (severity[order[firsts]] == 0) & (severity[worst] > 0)
    ties, rows = worst[is_tie], worst[~is_tie]

    rows = rows[_differs(keys[rows]) | _differs(severity[rows])]
    first_of_unit, state = _differs(keys[rows]), severity[rows]
    end = np.where(np.roll(first_of_unit, -1), math.inf, np.roll(times[rows], -1))
    planned = (state == 1) & (first_of_unit | (np.roll(state, 1) != 2))
    out, leading = state > 0, rows[first_of_unit & (state == 0)]
    return Pairs(
        np.r_[rows[out], ties, leading],
        np.r_[times[rows[out]], times[ties], np.full(len(leading), -math.inf)],
        np.r_[end[out], times[ties], times[leading]],
        np.r_[planned[out], severity[ties] == 1, np.zeros(len(leading), bool)],
        +Counter({"no change of state": len(order) - len(rows) - 2 * len(ties)}),
    )


def _differs(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before. The first does."""
    return np.append(True, values[1:] != values[:-1])[: len(values)]

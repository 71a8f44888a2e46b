"""Dynamic programs over the ways to split a number of steps among zones. Compiled.

A table has a row for each zone and a column for each number of steps. Each zone may take from
`low` to `high` steps, and totals are counted from the sum of `low`.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.jit import compiled


@compiled(cache=False)
def _partial_sums(table: Floats, low: Ints, high: Ints, totals: int) -> tuple[Floats, Ints]:
    """The largest sum over the first 0, 1, 2, ... zones at each total, and the last one's steps."""
    best = np.full((len(table) + 1, totals), -np.inf)
    last = np.zeros((len(table), totals), dtype=np.int64)
    best[0, 0], reached = 0.0, 0
    for zone in range(len(table)):
        width = high[zone] - low[zone]
        for total in range(min(reached + width + 1, totals)):
            last[zone, total] = max(total - reached, 0)
            for steps in range(max(total - reached, 0), min(width, total) + 1):
                value = best[zone, total - steps] + table[zone, low[zone] + steps]
                if value > best[zone + 1, total]:
                    best[zone + 1, total], last[zone, total] = value, steps
        reached += width
    return best, last


@compiled()
def best_splits(table: Floats, low: Ints, high: Ints, totals: int) -> tuple[Floats, Ints]:
    """The largest sum of one entry from each row at each total, and the steps that give it."""
    best, last = _partial_sums(table, low, high, totals)
    points = np.empty((totals, len(table)), dtype=np.int64)
    for total in range(totals):
        left = total
        for zone in range(len(table) - 1, -1, -1):
            points[total, zone] = low[zone] + last[zone, left]
            left -= last[zone, left]
    return best[-1], points


@compiled()
def narrowed(table: Floats, low: Ints, high: Ints, needed: Floats) -> tuple[Ints, Ints]:
    """Each zone's fewest and most steps in any split whose sum exceeds what its total `needed`."""
    best = _partial_sums(table, low, high, len(needed))[0]
    fewest, most = high.copy(), low.copy()
    for zone in range(len(table) - 1, -1, -1):
        before = np.full(len(needed), np.inf)
        for total in range(len(needed)):
            for steps in range(min(high[zone] - low[zone], total) + 1):
                own, rest = low[zone] + steps, total - steps
                lacking = needed[total] - table[zone, own]
                if lacking < before[rest]:
                    before[rest] = lacking
                if best[zone, rest] > lacking:
                    fewest[zone], most[zone] = min(fewest[zone], own), max(most[zone], own)
        needed = before
    return fewest, most

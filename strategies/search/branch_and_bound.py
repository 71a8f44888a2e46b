"""An exact search for the best of a list of job sizes, for many problems at once."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from strategies.arrays import Floats, Ints

Table = Callable[[Ints, slice], Floats]
"""Gives a row for each of some problems, and a column for each of a slice of the candidates."""

_ROUNDING = 1e-12


def maximize(
    log_size: Floats,
    log_efficiency: Table,
    log_ceiling: Table,
    *,
    problems: int,
    monotone: bool,
    batch: int,
) -> tuple[Ints, Floats]:
    """The candidate with the largest size × efficiency in each problem, and that product's log.

    Candidates come in order of falling size. Efficiency is costly to evaluate, and its ceiling is
    a cheap upper bound that never falls along the list. No candidate in an interval can therefore
    beat the size of its first times the ceiling of its last, and an interval is split only for
    the problems in which that bound reaches the best so far. If efficiency is `monotone`, never
    falling along the list, then its own value is the tighter bound.

    An interval is evaluated whole once it has at most `batch` pairs of a problem and a candidate.
    Ties go to the earlier candidate.
    """
    choice, best = np.zeros(problems, dtype=np.int64), np.full(problems, -np.inf)

    def promising(rows: Ints, limit: Floats, first: int) -> tuple[Ints, Floats]:
        open_ = limit + log_size[first] > best[rows] - _ROUNDING
        return rows[open_], limit[open_]

    everything = (np.arange(problems), np.full(problems, np.inf))
    queue = deque((*ends, *everything) for ends in _doubling(len(log_size), batch // problems))
    while queue:
        first, last, rows, limit = queue.popleft()
        rows, limit = promising(rows, limit, first)
        if len(rows) and np.isfinite(best[rows]).any():
            ceiling = log_ceiling(rows, slice(last, last + 1))[..., 0]
            rows, limit = promising(rows, np.minimum(limit, ceiling), first)
        if not len(rows):
            continue
        start = first if (last + 1 - first) * len(rows) <= batch else last
        tried = slice(start, last + 1)
        efficiency = np.broadcast_to(log_efficiency(rows, tried), (len(rows), last + 1 - start))
        values = efficiency + log_size[tried]
        index, value = start + values.argmax(axis=1), values.max(axis=1)
        wins = (value > best[rows]) | ((value == best[rows]) & (index < choice[rows]))
        choice[rows[wins]], best[rows[wins]] = index[wins], value[wins]

        limit, middle = efficiency[:, -1] if monotone else limit, (first + start) // 2
        halves = ((middle, start - 1), (first, middle - 1))
        queue.extend((low, high, rows, limit) for low, high in halves if low <= high)
    return choice, best


def _doubling(count: int, length: int) -> list[tuple[int, int]]:
    """Intervals that cover `count` candidates and double in length. The best is usually early."""
    ends = [0, min(max(length, 1), count)]
    while ends[-1] < count:
        ends.append(min(2 * ends[-1], count))
    return [(first, end - 1) for first, end in pairwise(ends)]

"""A local search for each zone's reserve, for many problems at once.

It starts from the peaks along a path of proportional reserves, since a reserve that rides out a
storm and one that does not can both be peaks. It ends where no step in one zone, in all zones
together, or from one zone to another does better, nor any leap over a failure domain.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import permutations

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.search.unequal.lattice import Lattice

Score = Callable[[Ints, Ints], Floats]
"""Takes some problems and reserves, and gives a row of logarithms for each problem. The reserves
have a last axis of zones, and may have a first axis of problems."""

_ROUNDING = 1e-13
_RIVAL_PEAK = 0.1
"""A second peak is climbed too if its logarithm is within this of the highest."""
_STRIDES = np.array([1, 2, 3, 5, 8, 16, 64])
_MOST_ROUNDS = 500


def search(score: Score, lattice: Lattice, problems: int, reach: int = 2) -> tuple[Ints, Floats]:
    """Each problem's best point and its score. One zone's steps are up to `reach` long."""
    path, everything = lattice.path(), np.arange(problems)
    heights = np.broadcast_to(score(everything, lattice.reserves(path)), (problems, len(path)))
    highest = heights.argmax(axis=1)
    points, scores = climb(score, lattice, everything, path[highest], reach)

    sides = np.pad(heights, [(0, 0), (1, 1)], constant_values=-np.inf)
    peaks = np.where((heights > sides[:, :-2]) & (heights >= sides[:, 2:]), heights, -np.inf)
    peaks[everything, highest] = -np.inf
    if len(rows := np.flatnonzero(peaks.max(axis=1) > heights.max(axis=1) - _RIVAL_PEAK)):
        others, theirs = climb(score, lattice, rows, path[peaks[rows].argmax(axis=1)], reach)
        wins = theirs > scores[rows] + _ROUNDING
        points[rows[wins]], scores[rows[wins]] = others[wins], theirs[wins]
    return lattice.in_order(points), scores


def climb(
    score: Score, lattice: Lattice, problems: Ints, starts: Ints, reach: int
) -> tuple[Ints, Floats]:
    """Climb from a start for each of some problems. A `reach` of 0 keeps the job's size."""
    points, zones = starts.copy(), starts.shape[1]
    scores = np.array(score(problems, lattice.reserves(points[:, None]))[:, 0])
    units = np.eye(zones, dtype=np.int64)
    lengths = np.array([sign * n for n in range(1, reach + 1) for sign in (-1, 1)], dtype=np.int64)
    singles = (units[:, None] * lengths[:, None]).reshape(-1, zones)
    swaps = np.array([one - other for one, other in permutations(units, 2)])
    far = np.array([sign * n for n in lattice.leaps if n > reach for sign in (-1, 1)], np.int64)
    leaps = (units[:, None] * far[:, None]).reshape(-1, zones)
    wider = np.vstack([swaps, np.full((2, zones), [[-1], [1]]), leaps]) if reach else swaps

    def attempt(rows: Ints, moves: Ints) -> tuple[Floats, Ints]:
        """Take each problem's best move if it gains. Returns all the gains, and the rows moved."""
        asked = points[rows, None] + moves
        tried = lattice.clipped(asked)
        found = score(problems[rows], lattice.reserves(tried))
        if not reach:
            found = np.where((tried == asked).all(axis=-1), found, -np.inf)
        with np.errstate(invalid="ignore"):
            gains = np.nan_to_num(found - scores[rows, None], nan=0)
        at, won = gains.argmax(axis=1), np.flatnonzero(gains.max(axis=1) > _ROUNDING)
        points[rows[won]], scores[rows[won]] = tried[won, at[won]], found[won, at[won]]
        return gains, won

    def step(rows: Ints, moves: Ints) -> Ints:
        """Move, go on the same way while that gains, and return the rows that could not move."""
        before = points[rows]
        gains, won = attempt(rows, moves)
        if len(won):
            taken = points[rows[won]] - before[won]
            onward = taken[:, None] * _STRIDES[:, None]
            if moves is singles:  # Zones hardly affect each other, so try all their best at once.
                own = gains[won].reshape(len(won), zones, -1)
                joint = np.where(own.max(axis=2) > _ROUNDING, lengths[own.argmax(axis=2)], 0)
                all_at_once = joint[:, None] * _STRIDES[:, None] - taken[:, None]
                onward = np.concatenate([onward, all_at_once], axis=1)
            attempt(rows[won], onward)
        return np.delete(rows, won)

    active = np.arange(len(problems))
    for _ in range(_MOST_ROUNDS):
        stuck = step(active, singles) if reach else active
        done = step(stuck, wider) if len(stuck) else stuck
        if not len(active := np.setdiff1d(active, done)):
            break
    return points, scores

"""Fewer weighted points that stand for many, compiled."""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled, inner, inner_loops

_NEGLIGIBLE = 1e-24
_TOTAL, _MEAN, _FIRST, _SECOND, _THIRD, _SUMS = range(6)
"""The workspace's columns. The sums of the values, and then their slopes, start at the last."""


def merged(weight: Floats, key: Floats, position: Floats, values: Floats) -> Floats:
    """`merge` for Python's use: the new points' values, with their weights in a last row."""
    return _merged(*map(np.ascontiguousarray, (weight, key, position, values)))


@compiled(cache=False)
def workspace(rules: int, values: int) -> Floats:
    """The buffer that `merge` needs for positions below `rules` − 1 and this many values.

    It has a row for each rule, and a last one for the values of a single point. The values are
    padded to a multiple of four, which is as many as the processor adds at once.
    """
    return np.zeros((rules + 1, _SUMS + 2 * (values + -values % 4)))


@compiled(nogil=True)
def _merged(weight: Floats, key: Floats, position: Floats, values: Floats) -> Floats:
    rules = int(position.max()) + 2
    result, work = np.empty((len(values) + 1, 2 * rules)), workspace(rules, len(values))
    start = rules - rules  # numba would compile `merge` a second time for a literal 0.
    return result[:, : merge(weight, key, position, values, work, result, start)]


@inner_loops
def merge(
    weight: Floats,
    key: Floats,
    position: Floats,
    values: Floats,
    work: Floats,
    result: Floats,
    start: int,
) -> int:
    """Replace the points near each whole `position` by the two-point Gauss rule of their `key`.

    A point is shared between the whole positions on either side, so the result is continuous in
    the inputs. The total weight, the mean of every value, and the first three moments of the key
    are kept. Within a rule, each value is linear in the key, as far as that leaves its sign alone.

    `values` has a column for each point. The new points go into the columns of `result` from
    `start`, with their weights in its last row. Returns where they end.
    """
    rows, padded = len(result) - 1, (work.shape[1] - _SUMS) // 2
    work, copy = work[:-1], work[-1]
    for rule in range(len(work)):
        for column in range(work.shape[1]):
            work[rule, column] = 0.0
    for point in range(len(weight)):
        for side in range(2):
            rule, share = _share(weight[point], position[point], side, len(work))
            work[rule, _TOTAL] += share
            work[rule, _MEAN] += share * key[point]
    for rule in range(len(work)):
        work[rule, _MEAN] /= max(work[rule, _TOTAL], 1e-300)
    for point in range(len(weight)):
        for row in range(rows):
            copy[row] = values[row, point]
        for side in range(2):
            rule, share = _share(weight[point], position[point], side, len(work))
            own = work[rule]
            distance = key[point] - own[_MEAN]
            own[_FIRST] += share * distance
            own[_SECOND] += share * distance**2
            own[_THIRD] += share * distance**3
            for row in range(padded):
                own[np.uint64(_SUMS + row)] += share * copy[row]
                own[np.uint64(_SUMS + padded + row)] += share * distance * copy[row]

    for rule in range(len(work)):
        own = work[rule]
        if own[_TOTAL] < _NEGLIGIBLE:
            continue
        variance = own[_SECOND] / own[_TOTAL]
        if variance <= 1e-16 * own[_MEAN] ** 2:
            for row in range(rows):
                result[row, start] = own[_SUMS + row] / own[_TOTAL]
            result[rows, start] = own[_TOTAL]
            start += 1
            continue
        # The two distances from the mean multiply to minus the variance, and add to third/second.
        middle = own[_THIRD] / own[_SECOND] / 2
        outer = middle + math.copysign(math.sqrt(variance + middle**2), middle)
        low, high = min(outer, -variance / outer), max(outer, -variance / outer)
        per_weight, per_second = 1 / own[_TOTAL], 1 / own[_SECOND]
        for row in range(rows):
            # The first moment is only the mean's rounding error, but a rare point can weigh less.
            centre = own[_SUMS + row] * per_weight
            slope = (own[_SUMS + padded + row] - own[_FIRST] * centre) * per_second
            if centre >= 0 and centre + slope * low < 0:
                slope = -centre / low
            elif centre >= 0 and centre + slope * high < 0:
                slope = -centre / high
            result[row, start], result[row, start + 1] = centre + slope * low, centre + slope * high
        result[rows, start] = own[_TOTAL] * high / (high - low)
        result[rows, start + 1] = own[_TOTAL] * -low / (high - low)
        start += 2
    return start


@inner
def _share(weight: float, position: float, side: int, rules: int) -> tuple[int, float]:
    """The whole position below a point, or that above it, and its part of the point's weight.

    Compiled code does not check its indices, so even a position that is no number must give a rule.
    """
    below = min(max(int(position), 0), rules - 2)
    above = max(position - below, 0.0)
    return below + side, weight * (above if side else 1 - above)

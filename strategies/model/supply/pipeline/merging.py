"""Fewer weighted points that stand for many, compiled."""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled

_NEGLIGIBLE = 1e-24


@compiled(cache=False, fastmath={"contract"})
def merge(
    weight: Floats, key: Floats, position: Floats, values: Floats, merged: Floats, start: int
) -> int:
    """Replace the points near each whole `position` by the two-point Gauss rule of their `key`.

    A point is shared between the whole positions on either side, so the result is continuous in
    the inputs. The total weight, the mean of every value, and the first three moments of the key
    are kept. Within a rule, each value is linear in the key, as far as that leaves its sign alone.

    `values` has a row for each quantity and a column for each point. The new points go into the
    columns of `merged` from `start`, with their weights in its last row. Returns where they end.
    """
    points, bins = len(weight), int(position.max()) + 2
    below, share = np.empty(points, np.uint64), np.empty((4, points))
    total, mean, second, third = np.zeros((4, bins))
    one = np.uint64(1)
    for point in range(points):
        at = below[point] = np.uint64(position[point])
        share[1, point] = weight[point] * (position[point] - at)
        share[0, point] = weight[point] - share[1, point]
        for side in range(2):
            total[at + np.uint64(side)] += share[side, point]
            mean[at + np.uint64(side)] += share[side, point] * key[point]
    for rule in range(bins):
        mean[rule] /= max(total[rule], 1e-300)
    for point in range(points):
        for side in range(2):
            at = below[point] + np.uint64(side)
            distance = key[point] - mean[at]
            share[2 + side, point] = moment = share[side, point] * distance
            second[at] += moment * distance
            third[at] += moment * distance**2

    sums, slopes = np.zeros((2, bins, len(values)))
    for point in range(points):
        at = below[point]
        near, far, near_moment, far_moment = share[:, point]
        for row in range(len(values)):
            value = values[row, point]
            sums[at, row] += near * value
            sums[at + one, row] += far * value
            slopes[at, row] += near_moment * value
            slopes[at + one, row] += far_moment * value

    for rule in range(bins):
        if total[rule] < _NEGLIGIBLE:
            continue
        variance = second[rule] / total[rule]
        if variance <= 1e-16 * mean[rule] ** 2:
            for row in range(len(values)):
                merged[row, start] = sums[rule, row] / total[rule]
            merged[-1, start] = total[rule]
            start += 1
            continue
        # The two distances from the mean multiply to minus the variance, and add to third/second.
        middle = third[rule] / second[rule] / 2
        outer = middle + math.copysign(math.sqrt(variance + middle**2), middle)
        low, high = min(outer, -variance / outer), max(outer, -variance / outer)
        per_weight, per_second = 1 / total[rule], 1 / second[rule]
        for row in range(len(values)):
            centre, slope = sums[rule, row] * per_weight, slopes[rule, row] * per_second
            if centre >= 0 and centre + slope * low < 0:
                slope = -centre / low
            elif centre >= 0 and centre + slope * high < 0:
                slope = -centre / high
            merged[row, start], merged[row, start + 1] = centre + slope * low, centre + slope * high
        merged[-1, start] = total[rule] * high / (high - low)
        merged[-1, start + 1] = total[rule] * -low / (high - low)
        start += 2
    return start

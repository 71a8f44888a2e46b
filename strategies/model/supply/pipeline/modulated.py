"""The steady state of a birth-death chain whose births come faster in storms. Compiled."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled

_HUGE, _NOTHING = 1e100, 1e-200
"""Bounds on the weights. Numbers far below the second are slow for a processor to multiply."""
_TINY, _LARGE = 1e-30, 1e30


@compiled(nogil=True)
def steady_weights(births: Floats, deaths: Floats, begins: float, ends: float) -> Floats:
    """Weights in proportion to P(n), with a row for calm and one for storm.

    `births` has a rate in each regime at each n, and `deaths` one at each n. Storms begin and end
    at the rates given. The method is linear level reduction (Gaver, Jacobs and Latouche, 1984).
    """
    # From the top down, find the 2 × 2 matrix that takes the chances of calm and storm at
    # n to those at n + 1. The rates of changing regime count changes made while above n.
    # They are kept as fractions over `below`, so that no level has to wait for a division.
    count = births.shape[1]
    steps, to_storm, to_calm, below = np.empty((4, count)), begins, ends, 1.0
    for level in range(count - 1, 0, -1):
        back, calm, stormy = deaths[level] * below, births[0, level - 1], births[1, level - 1]
        below = back + (to_storm + to_calm)
        scale = 1 / (deaths[level] * below)
        steps[0, level], steps[1, level] = calm * (back + to_calm) * scale, calm * to_storm * scale
        steps[2, level] = stormy * to_calm * scale
        steps[3, level] = stormy * (back + to_storm) * scale
        to_storm, to_calm = begins * below + calm * to_storm, ends * below + stormy * to_calm
        if not _TINY < below < _LARGE:
            to_storm, to_calm, below = to_storm / below, to_calm / below, 1.0

    # Upwards again. Whenever the weights grow huge, they go on with a new scale.
    weights, rescaled, before = np.zeros((2, count)), 0, 0
    calm, stormy = to_calm / (to_calm + to_storm), to_storm / (to_calm + to_storm)
    weights[0, 0], weights[1, 0] = calm, stormy
    for level in range(1, count):
        calm, stormy = (
            calm * steps[0, level] + stormy * steps[2, level],
            calm * steps[1, level] + stormy * steps[3, level],
        )
        if calm + stormy > _HUGE:
            for earlier in range(before, level):
                for regime in range(2):
                    weights[regime, earlier] *= (earlier >= rescaled) / _HUGE
            calm, stormy, before, rescaled = calm / _HUGE, stormy / _HUGE, rescaled, level
        elif calm + stormy < _NOTHING:
            break
        weights[0, level], weights[1, level] = calm, stormy
    return weights


@compiled(nogil=True)
def carried(
    entering: Floats, leaving: Floats, births: Floats, deaths: Floats, begins: float, ends: float
) -> Floats:
    """The mean blocks in some stage of repair, times the chance of each regime and each n.

    Blocks enter the stage at the rates `entering`, and each leaves it at its regime's rate
    `leaving`. Meanwhile they are carried along as n and the regime change. The balance of those
    flows is a tridiagonal system of 2 × 2 blocks, which is solved by elimination.
    """
    count = entering.shape[1]
    inverses, found = np.zeros((count, 4)), np.zeros((2, count))
    for level in range(count):
        back, onward = deaths[level], level < count - 1
        to_storm, to_calm = begins, ends
        calm, stormy = entering[0, level], entering[1, level]
        stay_calm = leaving[0] + begins + back + onward * births[0, level]
        stay_stormy = leaving[1] + ends + back + onward * births[1, level]
        if level:  # Blocks that go down a level come back, perhaps in the other regime.
            below, up_calm, up_stormy = level - 1, births[0, level - 1], births[1, level - 1]
            stay_calm -= back * inverses[below, 0] * up_calm
            to_storm += back * inverses[below, 1] * up_stormy
            to_calm += back * inverses[below, 2] * up_calm
            stay_stormy -= back * inverses[below, 3] * up_stormy
            calm, stormy = calm + up_calm * found[0, below], stormy + up_stormy * found[1, below]
        scale = 1 / (stay_calm * stay_stormy - to_storm * to_calm)
        inverses[level, 0], inverses[level, 1] = stay_stormy * scale, to_storm * scale
        inverses[level, 2], inverses[level, 3] = to_calm * scale, stay_calm * scale
        found[0, level] = calm * inverses[level, 0] + stormy * inverses[level, 2]
        found[1, level] = calm * inverses[level, 1] + stormy * inverses[level, 3]
    for level in range(count - 2, -1, -1):
        back = deaths[level + 1]
        calm, stormy = back * found[0, level + 1], back * found[1, level + 1]
        found[0, level] += calm * inverses[level, 0] + stormy * inverses[level, 2]
        found[1, level] += calm * inverses[level, 1] + stormy * inverses[level, 3]
    return found

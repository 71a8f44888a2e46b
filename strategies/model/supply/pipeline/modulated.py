"""The steady state of a birth-death chain whose births come faster in storms. Compiled."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled

_HUGE = 1e100


@compiled(nogil=True)
def steady_weights(births: Floats, deaths: Floats, begins: float, ends: float) -> Floats:
    """Weights in proportion to P(n), with a row for calm and one for storm.

    `births` has a rate in each regime at each n, and `deaths` one at each n. Storms begin and end
    at the rates given. The method is linear level reduction (Gaver, Jacobs and Latouche, 1984).
    """
    # From the top down, find the 2 × 2 matrix that takes the chances of calm and storm at
    # n to those at n + 1. The rates of changing regime count changes made while above n.
    count = births.shape[1]
    steps, to_storm, to_calm = np.empty((count, 5)), begins, ends
    for level in range(count - 1, 0, -1):
        back = deaths[level]
        scale = 1 / (back * (back + to_storm + to_calm))
        calm, stormy = births[0, level - 1] * scale, births[1, level - 1] * scale
        steps[level, 0], steps[level, 1] = calm * (back + to_calm), calm * to_storm
        steps[level, 2], steps[level, 3] = stormy * to_calm, stormy * (back + to_storm)
        to_storm, to_calm = begins + steps[level, 1] * back, ends + steps[level, 2] * back

    # Upwards again. Whenever the weights grow huge, they go on with a new scale.
    weights, scales = np.empty((2, count)), 0
    calm, stormy = to_calm / (to_calm + to_storm), to_storm / (to_calm + to_storm)
    for level in range(count):
        if level:
            calm, stormy = (
                calm * steps[level, 0] + stormy * steps[level, 2],
                calm * steps[level, 1] + stormy * steps[level, 3],
            )
        if calm + stormy > _HUGE:
            calm, stormy, scales = calm / _HUGE, stormy / _HUGE, scales + 1
        weights[0, level], weights[1, level], steps[level, 4] = calm, stormy, scales
    for level in range(count):
        behind = scales - steps[level, 4]
        for regime in range(2):
            weights[regime, level] *= 1.0 if behind == 0 else 1 / _HUGE if behind == 1 else 0.0
    return weights

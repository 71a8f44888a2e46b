"""The orders that a supplier has still to deliver, in calm and in storms. Compiled."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled

_HUGE = 1e100


@compiled(nogil=True)
def outstanding(demand: Floats, lead_h: float, begins: float, ends: float) -> Floats:
    """Weights in proportion to P(n orders), with a row for calm and one for storm.

    `demand` has the orders per hour in each regime at each n, and storms begin and end at the rates
    given. The method is linear level reduction (Gaver, Jacobs and Latouche, 1984).
    """
    # From the most orders down, find the 2 × 2 matrix that takes the chances of calm and storm at
    # n orders to those at n + 1. The rates of changing regime count changes made while above n.
    count = demand.shape[1]
    steps, to_storm, to_calm = np.empty((count, 5)), begins, ends
    for orders in range(count - 1, 0, -1):
        back = orders / lead_h
        scale = 1 / (back * (back + to_storm + to_calm))
        calm, stormy = demand[0, orders - 1] * scale, demand[1, orders - 1] * scale
        steps[orders, 0], steps[orders, 1] = calm * (back + to_calm), calm * to_storm
        steps[orders, 2], steps[orders, 3] = stormy * to_calm, stormy * (back + to_storm)
        to_storm, to_calm = begins + steps[orders, 1] * back, ends + steps[orders, 2] * back

    # Upwards again. Whenever the weights grow huge, they go on with a new scale.
    weights, scales = np.empty((2, count)), 0
    calm, stormy = to_calm / (to_calm + to_storm), to_storm / (to_calm + to_storm)
    for orders in range(count):
        if orders:
            calm, stormy = (
                calm * steps[orders, 0] + stormy * steps[orders, 2],
                calm * steps[orders, 1] + stormy * steps[orders, 3],
            )
        if calm + stormy > _HUGE:
            calm, stormy, scales = calm / _HUGE, stormy / _HUGE, scales + 1
        weights[0, orders], weights[1, orders], steps[orders, 4] = calm, stormy, scales
    for orders in range(count):
        behind = scales - steps[orders, 4]
        for regime in range(2):
            weights[regime, orders] *= 1.0 if behind == 0 else 1 / _HUGE if behind == 1 else 0.0
    return weights

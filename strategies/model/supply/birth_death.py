"""The steady state of units that fail and are repaired, for use inside other compiled code.

This is the finite-source queue M/M/c//L, also called the machine-repair model. With a server for
every unit it is the binomial distribution. `chains.log_weights` is the same in numpy.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled


@compiled(cache=False, inline="always")
def fill_weights(
    units: int, servers: int, odds: float, cutoff: float, weights: Floats
) -> tuple[int, int, float]:
    """Set `weights[n]` in proportion to P(n units down), where `odds` is failure rate × MTTR.

    The mode gets a weight of 1. The others follow by detailed balance, outwards from the mode so
    that none overflows, until they fall to `cutoff`. Returns the first and the last n that were
    set, and the sum of their weights. The rest of the array is left as it was.
    """
    mode = min(units, int((units + 1) * (odds / (1 + odds))))
    if mode >= servers:
        mode = max(mode, min(units, int(units + 1 - servers / odds)))
    weights[mode] = total = weight = 1.0
    high = mode
    while high < units and weight > cutoff:
        weight *= (units - high) * odds / min(high + 1, servers)
        high += 1
        weights[np.uint64(high)] = weight  # An unsigned index spares numba a check for negatives.
        total += weight
    low, weight = mode, 1.0
    while low > 0 and weight > cutoff:
        weight *= min(low, servers) / ((units - low + 1) * odds)
        low -= 1
        weights[np.uint64(low)] = weight
        total += weight
    return low, high, total

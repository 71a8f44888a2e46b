"""How many of a job's groups the faults of one window strike."""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.jit import compiled

_MOST_SHARED_FAULTS = 200
_RARE = 1e-13
"""The rest of a sum is left out once its terms are below this share of it."""
_HUGE = 1e200


@compiled()
def at_most_struck(
    most: Ints, groups: Floats, single: Floats, shared: Floats, struck: Floats
) -> Floats:
    """The chance that faults strike at most `most` of some groups, for each entry of the arrays.

    Each group expects `single` faults of its own. The groups together expect `shared` faults, each
    of which strikes `struck` groups on average. Both numbers of faults are Poisson.
    """
    result = np.zeros(len(most))
    for at in range(len(most)):
        own = min(single[at], 100.0)
        odds, weight, hit, chance = math.expm1(own), math.exp(-shared[at]), 0.0, 0.0
        for count in range(1, _MOST_SHARED_FAULTS + 1):
            # The mean number that are hit is split between the whole numbers on either side.
            fewer = int(hit)
            for gone, share in ((fewer, 1 + fewer - hit), (fewer + 1, hit - fewer)):
                if share > 0:
                    rest = _binomial_cdf(most[at] - gone, groups[at] - gone, own, odds)
                    chance += weight * share * rest
            weight *= shared[at] / count
            hit = min(hit + struck[at] * (1 - hit / max(groups[at], 1)), groups[at])
            if hit >= most[at] + 1 or (count > shared[at] and weight <= _RARE * chance):
                break
        result[at] = min(chance, 1.0)
    return result


@compiled(cache=False)
def _binomial_cdf(most: int, trials: float, exposure: float, odds: float) -> float:
    """P(at most `most` are struck), where each is spared with chance e^−exposure = 1/(1 + odds)."""
    if most < 0:
        return 0.0
    # By Bernstein's inequality, a count this far above the mean has a chance below e^−30.
    margin = most - trials * exposure
    if most >= trials or (margin > 0 and margin**2 > 60 * (trials * exposure + margin / 3)):
        return 1.0
    log_scale, term, total = -trials * exposure, 1.0, 1.0
    for count in range(most):
        term *= odds * (trials - count) / (count + 1)
        total += term
        if term < _RARE * total:
            break
        if total > _HUGE:
            log_scale, term, total = log_scale + math.log(total), term / total, 1.0
    return (
        math.exp(log_scale + math.log(total)) if log_scale < -700 else total * math.exp(log_scale)
    )

"""A zone's queue for crews as it changes over time, by a moment closure. Compiled.

The queue is followed by its mean and its variance, and taken to be negative binomial (Rothkopf and
Oren, 1979). That is exact if no ticket waits, and in the steady state of one crew. The variance is
held as an *excess* over what it would be if blocks were independent.
"""

from __future__ import annotations

import math

from strategies.jit import inner, inner_rows

_FAR = 7.0
"""Standard deviations beyond which the crews are taken as always enough, or as always busy."""


@inner_rows
def crews_at_work(mean: float, variance: float, crews: int) -> tuple[float, float]:
    """The share of tickets that have a crew, and the slope of the busy crews on the tickets.

    A variance below the mean, as when most of a small zone is down, makes the queue binomial.
    """
    variance = max(variance, 1e-6 * mean)
    if mean < 1e-12 or mean + _FAR * (math.sqrt(variance) + variance / mean) < crews:
        return 1.0, 1.0
    if mean - _FAR * math.sqrt(variance) > crews:
        return crews / mean, 0.0
    # In this family, P(k + 1)/P(k) = (first + k·growth)/(k + 1). It is summed outwards from near
    # the mode, and the side that has the less weight gives the result, for its digits.
    growth = 1 - mean / variance
    first = mean * (1 - growth)
    if growth < 0 and first + crews * growth <= 0:
        return 1.0, 1.0
    log_none = first * math.log(1 - growth) / growth if abs(growth) > 1e-9 else -first
    idle = moment = 0.0
    chance = 1.0
    for busy in range(crews):
        idle += (crews - busy) * chance
        moment += (crews - busy) * chance * (mean - busy)
        chance *= (first + busy * growth) / (busy + 1)
        if chance > 1e200:
            idle, moment, chance = idle / 1e200, moment / 1e200, chance / 1e200
            log_none += math.log(1e200)
    scale = math.exp(log_none)
    served = min(max((crews - idle * scale) / mean, 1e-12), 1.0) if mean > 1e-6 else 1.0
    return served, min(max(moment * scale / variance, 0.0), 1.0) if mean > 1e-6 else 1.0


@inner
def settled_share(decay: float) -> float:
    """Close to (1 − e^−x)/x: the mean, over a step, of something that decays by x in it."""
    return (1 + decay / 2) / (1 + decay * (1 + decay / 2))


@inner
def next_excess(
    excess: tuple[float, float, float],
    independent: tuple[float, float],
    served: float,
    slope: float,
    rates: tuple[float, float, float, float],
    step_h: float,
) -> tuple[float, float, float]:
    """One step of the excess variance of the queue, its covariance with tests, and their variance.

    `independent` holds the first two of those for independent blocks. `rates` are those at which a
    block raises a ticket, a crew finishes one and a test ends, and the share of tickets tested.
    Where a longer queue is served no faster, `slope` is below `served`, and the excess grows.
    """
    queue, both, tests = excess
    raised, finished, ended, tested = rates
    lag, drain = finished * (served - slope), finished * slope

    decay = 2 * (raised + drain)
    change = 2 * lag * independent[0] - 2 * raised * both - decay * queue
    new_queue = queue + change * step_h * settled_share(decay * step_h)

    decay, queue = raised + drain + ended, _during(queue, new_queue, decay * step_h)
    change = tested * (drain * queue - lag * independent[0]) + lag * independent[1]
    change -= raised * tests + decay * both
    new_both = both + change * step_h * settled_share(decay * step_h)

    both = _during(both, new_both, decay * step_h)
    change = 2 * tested * (drain * both - lag * independent[1]) - 2 * ended * tests
    # The variance of tests also damps itself through the covariance. Without that term it would
    # swing ever wider in steps that are long beside the time between a block's failures.
    through_both = tested * drain * raised * step_h * settled_share(decay * step_h)
    decay = 2 * (ended + through_both)
    return new_queue, new_both, tests + change * step_h * settled_share(decay * step_h)


@inner
def _during(before: float, after: float, decay: float) -> float:
    """The mean over a step of something that relaxes from one value to another."""
    return after + (before - after) / (2 + decay * decay / (3 + decay))

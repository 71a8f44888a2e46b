"""The chance that a block uses up its spare trays while its ticket waits for a crew, compiled.

A block with a ticket keeps running, and its other trays keep failing. Either a crew finishes the
repair first, or the failures exceed the spares and the block goes out.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from strategies.arrays import Floats
from strategies.jit import compiled

_RTOL = 1e-9
_MOST_STEPS = 100


class Block(NamedTuple):
    """A block with spare trays, and how it is repaired."""

    trays: int
    spare_trays: int
    tray_rate: float
    mttr_h: float
    automatic_share: float


@compiled(cache=False)
def fill_outcomes(
    block: Block, crews: int, shortest: int, longest: int, chance_out: Floats, running_h: Floats
) -> None:
    """Follow a new ticket in a queue that holds n tickets, for n from `shortest` to `longest`.

    `chance_out[n]` becomes the chance that its block goes out before it is repaired, and
    `running_h[n]` the mean time until one or the other.

    The ticket waits for the n − crews repairs ahead of it, and also for blocks that go out and
    overtake it. Little's law fixes the mean wait that allows for those: n tickets that are served
    at crews / MTTR an hour must each stay for n × MTTR / crews hours.
    """
    # During the wait, the number of trays that can fail is taken as its geometric mean.
    log_trays = 0.0
    for failed in range(1, block.spare_trays + 1):
        log_trays += math.log(block.trays - failed)
    failure_rate = block.tray_rate * math.exp(log_trays / block.spare_trays)
    longest_run_h, repair_h = block.spare_trays / failure_rate, block.mttr_h / crews
    longest_stay_h = _stay_h(block, 1.0, longest_run_h)

    served_at_once = _race(block, failure_rate, 0.0, 1)
    # The wait for each ticket ahead changes smoothly with n, so its last three values predict it.
    last = second_last = third_last = repair_h
    slope = 1.0
    for n in range(shortest, longest + 1):
        ahead = n - crews
        if ahead <= 0:
            chance_out[n], running_h[n] = served_at_once
        elif longest_stay_h <= n * repair_h:  # Even an endless wait would be too short.
            chance_out[n], running_h[n] = 1.0, longest_run_h
        else:
            guess_h = ahead * max(3 * (last - second_last) + third_last, last / 2)
            wait_h, slope, chance_out[n], running_h[n] = _solve_wait(
                block, failure_rate, ahead, n * repair_h, guess_h, slope
            )
            last, second_last, third_last = wait_h / ahead, last, second_last


@compiled(cache=False)
def _solve_wait(
    block: Block, failure_rate: float, ahead: int, stay_h: float, wait_h: float, slope: float
) -> tuple[float, float, float, float]:
    """The mean wait at which a ticket stays for `stay_h`, by secants with bisection as a guard.

    `wait_h` and `slope`, the derivative of the stay by the wait, are first guesses. Returns their
    final values, and then what `_race` gives at that wait.
    """
    low, high, previous_h, previous_excess = 0.0, math.inf, 0.0, 0.0
    for step in range(_MOST_STEPS):
        chance_out, running_h = _race(block, failure_rate, wait_h, ahead)
        excess = _stay_h(block, chance_out, running_h) - stay_h
        if abs(excess) < _RTOL * stay_h:
            break
        low, high = (wait_h, high) if excess < 0 else (low, wait_h)
        if step and (excess - previous_excess) * (wait_h - previous_h) > 0:
            slope = (excess - previous_excess) / (wait_h - previous_h)
        previous_h, previous_excess, wait_h = wait_h, excess, wait_h - excess / slope
        if not low < wait_h < min(high, 4 * previous_h):
            wait_h = min((low + high) / 2, 4 * previous_h)
    return wait_h, slope, chance_out, running_h


@compiled(cache=False, inline="always")
def _stay_h(block: Block, chance_out: float, running_h: float) -> float:
    """The hours that tickets spend in the queue, for each one that a crew serves.

    A block that goes out is either served at once, or repaired automatically with no crew.
    """
    automatic = block.automatic_share
    return (running_h + chance_out * (1 - automatic) * block.mttr_h) / (1 - chance_out * automatic)


@compiled(cache=False)
def _race(block: Block, failure_rate: float, wait_h: float, ahead: int) -> tuple[float, float]:
    """The chance that a block goes out before it is repaired, and the mean hours until either.

    The wait is a gamma variable with shape `ahead`, so the number of trays that fail during it is
    negative binomial. A block that outlasts the wait then races its own repair, tray by tray.
    """
    spares, expected = block.spare_trays, failure_rate * wait_h
    ratio = expected / (ahead + expected)
    probability = math.exp(-ahead * math.log1p(expected / ahead))  # Of no failure in the wait.
    outlasts_wait = failures_in_wait = fails_in_repair = in_repair_h = 0.0
    for failures in range(spares):
        odds = (block.trays - 1 - failures) * block.tray_rate * block.mttr_h
        repaired = (probability + fails_in_repair) * (1 / (1 + odds))
        fails_in_repair = repaired * odds
        in_repair_h += repaired * block.mttr_h
        outlasts_wait += probability
        failures_in_wait += failures * probability
        probability *= ratio * ((ahead + failures) / (failures + 1))
    out_in_wait = 1 - outlasts_wait
    if out_in_wait < 1e-3:  # The subtraction has lost digits, so sum the tail itself.
        out_in_wait, failures = 0.0, spares
        while probability > 1e-10 * out_in_wait:
            out_in_wait += probability
            probability *= ratio * ((ahead + failures) / (failures + 1))
            failures += 1
    waiting_h = (failures_in_wait + spares * out_in_wait) / failure_rate
    return out_in_wait + fails_in_repair, waiting_h + in_repair_h

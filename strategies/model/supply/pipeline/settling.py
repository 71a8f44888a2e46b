"""Getting `history` to its repeating period: a first guess, the least time, and leaps ahead.

A queue whose crews only just keep up can take thousands of weeks to forget how it started.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled, inner_loops
from strategies.model.supply.pipeline.scenarios import Site
from strategies.model.supply.pipeline.stages import (
    CLOCK,
    FAILURE,
    ROUTINE_WORK,
    URGENT_WORK,
    BlockChain,
)
from strategies.model.supply.pipeline.timetable import Timetable

_SWEEPS, _HALVINGS, _SWEEPS_IN_A_HALVING = 60, 24, 10
_REPAIRS_FOLLOWED, _WAITS_FOLLOWED, _LONGEST_MEMORY = 2.5, 2.0, 1000
_MOST_LEAPS, _REMEMBERED = 150, 7
_SMALL_CHANCE, _LONGEST_LEAP = 1e-4, 0.3
"""Leaps are taken in the logarithms of larger chances, and change none by more than this."""


@compiled(nogil=True)
def first_guess(chain: BlockChain, site: Site, working: float, work: Floats) -> Floats:
    """A block's steady state at the mean rates, with the crews spread over the week.

    The queue is a fluid. If crews cannot serve every ticket, running blocks get what is left by
    those that are out, and the share that keeps the crews exactly busy is found by bisection.
    """
    chance, drivers = work[0, : len(chain.failed)], work[3]
    chance[0], drivers[CLOCK] = 1.0, 1.0
    drivers[FAILURE] = site.calm_rate + site.storm_share * (site.storm_rate - site.calm_rate)
    if _busy_crews(chain, site, working, 2.0, _SWEEPS, work) > site.crews > 0:
        service, step = 1.0, 0.5
        for _ in range(_HALVINGS):
            busy = _busy_crews(chain, site, working, service, _SWEEPS_IN_A_HALVING, work)
            service, step = service + (step if busy < site.crews else -step), step / 2
    return chance


@inner_loops
def _busy_crews(
    chain: BlockChain, site: Site, working: float, service: float, sweeps: int, work: Floats
) -> float:
    """Sweep the chances in `work` by Gauss-Seidel, and return the crews that they keep at work.

    A `service` of up to 1 is the share of urgent tickets served, and the rest that of the others.
    """
    states, chance, inflow, outflow, drivers = len(chain.failed), work[0], work[1], work[2], work[3]
    urgent, routine = min(service, 1.0), max(service - 1, 0.0)
    drivers[URGENT_WORK], drivers[ROUTINE_WORK] = working * urgent, working * routine
    for _ in range(sweeps):
        for state in range(states):
            outflow[state], inflow[state] = 1e-300, 0.0
        for move in range(len(chain.rate)):
            rate = chain.rate[move] * drivers[chain.driver[move]]
            outflow[chain.source[move]] += rate
            if chain.source[move] > chain.target[move]:
                inflow[chain.target[move]] += rate * chance[chain.source[move]]
        # Transitions are in the order of their sources, so each state is final before it is used.
        total = 0.0
        for move in range(len(chain.rate)):
            source = chain.source[move]
            if move == 0 or source != chain.source[move - 1]:
                chance[source] = inflow[source] / outflow[source] if source else chance[0]
                total += chance[source]
            if chain.target[move] > source:
                rate = chain.rate[move] * drivers[chain.driver[move]]
                inflow[chain.target[move]] += rate * chance[source]
        for state in range(states):
            chance[state] /= total
    busy = 0.0
    for state in range(states):
        busy += chance[state] * chain.queued[state] * (urgent if chain.out[state] else routine)
    return busy * site.queueing


def least_periods(chain: BlockChain, times: Timetable, site: Site, guess: Floats) -> int:
    """How many periods the variance that storms cause needs to grow, from the first `guess`.

    It starts at nothing, and can be too small a part of the mean square for its growth to show. It
    takes a few repair times. If crews cannot keep up, it takes a few waits for one, unless blocks
    go out sooner than that.
    """
    if not site.storm_share:
        return 0
    hours, tickets = _REPAIRS_FOLLOWED * site.repair_h, site.queueing * float(guess @ chain.queued)
    if 0 < site.crews < tickets:
        wait_h = tickets / (site.crews * site.work_rate * float(times.weight @ times.working))
        rate = site.calm_rate + site.storm_share * (site.storm_rate - site.calm_rate)
        failing = rate * chain.rate[chain.source == 0].sum()
        hours = max(hours, _WAITS_FOLLOWED * min(wait_h, (site.spares + 1) / failing))
    return int(min(hours / times.step_h.sum(), _LONGEST_MEMORY))


def fixed_point(
    advance: Callable[[Floats], Floats], start: Floats, states: int, tolerance: float
) -> tuple[Floats, float]:
    """The scenario that `advance` changes least, and that change, by Anderson's (1965) method.

    A scenario has the chances of some `states`, and then variances of either sign. scipy's version
    of the method could not keep the first positive and adding up to 1.
    """
    small = np.where(np.arange(len(start)) < states, _SMALL_CHANCE, 1.0)
    results, residuals = (deque[Floats](maxlen=_REMEMBERED) for _ in range(2))
    now, best, least = start, start, math.inf
    for _ in range(_MOST_LEAPS):
        after = advance(now)
        results.append(np.arcsinh(after / small))
        residuals.append(results[-1] - np.arcsinh(now / small))
        if (change := float(np.abs(residuals[-1]).max())) < least:
            best, least = after, change
        if not tolerance <= change < math.inf:
            break
        weights = np.linalg.lstsq(np.diff(residuals, axis=0).T, residuals[-1], rcond=1e-10)[0]
        leap = -weights @ np.diff(results, axis=0)
        now = small * np.sinh(results[-1] + leap / max(np.abs(leap).max() / _LONGEST_LEAP, 1))
        now[:states] = np.maximum(now[:states], 0) / np.maximum(now[:states], 0).sum()
    return best, least

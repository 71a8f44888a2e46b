"""The chance of a spell of `late_trays`, passed from state to state until it has ended. Compiled.

Arrays are by `CHANCE` or `GAPS`, young trays, *place* and age. The first places count the old
trays. With `single` repair, the next stands for none, with the first young one stalled for its
part. All of those then come again, for an open visit that is automatic.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled, inner, inner_loops
from strategies.model.supply.pipeline.late_batch import SINGLE, Block
from strategies.model.supply.pipeline.passage import passage
from strategies.model.supply.pipeline.tray_rates import GOING_OUT, TO_OLD, TO_YOUNG

CHANCE, GAPS = range(2)
"""What is passed from state to state: a chance, and that chance times the *gaps*. Those are the
steps of age by which the other young trays are behind the oldest, added up."""
_MOST_SKEW = 20.0
_MOST_SWEEPS, _TOLERANCE, _STEADY = 3000, 1e-5, 1e-3


@inner
def power_of(gaps: float, most: float) -> float:
    """The power of their age with which the other young trays' distribution function grows.

    `most` is what their `gaps` would be if they had all just failed.
    """
    return min(max(most / gaps - 1, 1 / _MOST_SKEW), _MOST_SKEW) if gaps > 0 else 1.0


@compiled(cache=False)
def sweep_all(
    block: Block,
    rates: Floats,
    visit: float,
    step: float,
    pending: Floats,
    opening: Floats,
    work: Floats,
    times: Floats,
) -> float:
    """Sweep until almost no chance is left. Returns the chance that goes out.

    Once each sweep is a smaller copy of the one before it, the rest are a geometric series. Its
    ages must be a copy too: where few trays need a part, a long wait takes many sweeps to run out.
    """
    outages, left, gone, kept, age = 0.0, 1.0, 0.0, 0.0, 0.0
    for done in range(1, _MOST_SWEEPS + 1):
        before = left, gone, kept, age
        gone = _sweep(block, rates, visit, step, pending, opening, work, times)
        outages, left = outages + gone, pending[CHANCE].sum() + opening[CHANCE].sum()
        if left <= _TOLERANCE * outages:
            break
        kept, age = left / before[0], _summed_ages(pending[CHANCE]) / left
        change = abs(kept - before[2]) + abs(kept - gone / before[1]) + abs(age - before[3])
        if change < _STEADY * (1 - kept) or (done == _MOST_SWEEPS and kept < 1):
            pending /= 1 - kept
            opening /= 1 - kept
            return outages + _sweep(block, rates, visit, step, pending, opening, work, times)
    return outages


@inner_loops
def _summed_ages(chances: Floats) -> float:
    """Each chance times its age as a share of a wait, added up."""
    total = 0.0
    for young, place, age in np.ndindex(chances.shape):
        total += chances[young, place, age] * age
    return float(total / chances.shape[2])


@inner_loops
def _sweep(
    block: Block,
    rates: Floats,
    visit: float,
    step: float,
    pending: Floats,
    opening: Floats,
    work: Floats,
    times: Floats,
) -> float:
    """Pass on all that is `pending` in each state. Returns the chance that goes out.

    `opening` has the chance that a young tray's visit opens. In `work`, `opens` has that of the
    next visit in this sweep, and `fresh` that of a young tray of age 0 that is the only one.
    """
    spares, single = block.spares, block.discipline == SINGLE
    steps, timed = times.shape[3], single and block.automatic > 0
    opens, outages, below = work[:2, :steps], 0.0, work[3]
    for young in range(spares + 1):
        opens[:] = 0.0
        for turn in range(spares - young, -1 - single if young else 0, -1):
            if turn >= 0:
                _open_visits(block, young, turn, pending, opening, opens)
                if timed:
                    state = young, turn, spares + 2, 1 / block.automatic
                    outages += _pass_on(block, rates, state, step, pending, work, times)
            state = young, turn, 0, (turn >= 0 if single else turn) / visit
            outages += _pass_on(block, rates, state, step, pending, work, times)
        if single and young > 1:
            most = 0.0
            for age in range(steps):
                most += opens[CHANCE, age] * (age + 0.5) * (young - 1)
            power = power_of(opens[GAPS].sum(), most)
            _find_next(young - 1, power, 0.0, opens[CHANCE], below, opening[:, young - 1])
    return outages


@inner_loops
def _open_visits(
    block: Block, young: int, old: int, pending: Floats, opening: Floats, opens: Floats
) -> None:
    """Share out the chance that a visit `opens`. One that takes no time stays, to open the next."""
    single, stalled = block.discipline == SINGLE, block.spares + 1
    ticket = block.ticketed if single else 1.0
    stalling = ticket * block.needing * (single and not old)
    automatic = (1 - ticket) * (block.automatic > 0)
    for kind in range(2 if young > 1 else 1):
        for age in range(opens.shape[1] if young else 1):
            if not old:
                opens[kind, age] += opening[kind, young, age]
                opening[kind, young, age] = 0.0
            pending[kind, young, stalled, age] += opens[kind, age] * stalling
            pending[kind, young, old, age] += opens[kind, age] * (ticket - stalling)
            if automatic:
                pending[kind, young, stalled + 1 + old, age] += opens[kind, age] * automatic
            opens[kind, age] *= 1 - ticket - automatic


@inner_loops
def _pass_on(
    block: Block,
    rates: Floats,
    state: tuple[int, int, int, float],
    step: float,
    pending: Floats,
    work: Floats,
    times: Floats,
) -> float:
    """Pass on what is pending in one state, at every age. Returns the chance that goes out.

    The state is its young trays; its old ones, or -1 if it is stalled; the first place for its kind
    of visit; and the rate at which trays are mended.
    """
    young, turn, first, mending = state
    old, steps = max(turn, 0), times.shape[3]
    place, older = first + turn % (block.spares + 2), first + old + 1
    opens, fresh, below = work[:2, :steps], work[2], work[3]
    to_young, to_old = rates[TO_YOUNG, young + old], rates[TO_OLD, young + old]
    going_out, full = rates[GOING_OUT, young + old], young + old == block.spares
    rate = to_young + to_old + going_out + mending
    through, stay, half_stay = passage(rate, step) if young else (0.0, 0.0, 1 / rate)
    at_end = flow = outages = 0.0
    for kind in range(2 if young > 1 else 1):
        at_end, flow = flow, 0.0
        if young == 1:
            flow, fresh[place] = fresh[place], 0.0
        for age in range(steps if young else 1):
            added, pending[kind, young, place, age] = pending[kind, young, place, age], 0.0
            time = flow * stay + added * half_stay
            flow = flow * through + added * stay / step
            times[kind, young, place, age] += time
            opens[kind, age] += mending * time
            pending[kind, young, older, age] += to_old * time
            outages += going_out * time * (kind == CHANCE)
            if full:
                continue
            if not young:
                fresh[place] += to_young * time
            else:
                pending[kind, young + 1, place, age] += to_young * time
                if kind == CHANCE:
                    pending[GAPS, young + 1, place, age] += to_young * time * (age + 0.5)
    if young == 1:
        pending[CHANCE, 0, older, 0] += flow
    elif young and at_end > 0:
        power = power_of(flow, at_end * steps * (young - 1))
        after = pending[:, young - 1, older]
        _find_next(young - 1, power, at_end, opens[CHANCE, :0], below, after)
    return float(outages)


@inner
def _find_next(
    others: int, power: float, at_end: float, by_age: Floats, below: Floats, result: Floats
) -> None:
    """The oldest young tray goes, at the end of its wait or at some age. Add the age of the next.

    `below` is room for the chance that all the others are below each half step, if the oldest is at
    the end.
    """
    ages = result.shape[1]
    for half in range(0, 2 * ages + 1, 1 if len(by_age) else 2):
        below[half] = max((half / (2 * ages)) ** (others * power), 1e-250)
    older = at_end
    for age in range(ages - 1, -1, -1):
        chance = older * (below[2 * age + 2] - below[2 * age])
        if len(by_age):
            older += by_age[age] / below[2 * age + 1]
            chance += by_age[age] * (1 - below[2 * age] / below[2 * age + 1])
        result[CHANCE, age] += chance
        result[GAPS, age] += chance * (others - 1) * (age + 0.5) / (1 + power)

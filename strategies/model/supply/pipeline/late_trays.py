"""A spell of failed trays that each have their own visit, if every part is late by the same time.

A failed tray is *young* while its part could still be on its way, and *old* afterwards. With
`independent` repair, one that needs no part is old from the start. The state is the number of each
kind, and the age of the oldest young tray. Of the other young ones, only the mean age is followed.
They are taken as spread below the oldest by a power law with that mean, which is the one
approximation. An even spread would be too old, since a spell that has lasted had few failures
before its latest ones. `late_parts` explains the units. Compiled.
"""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled, inner, inner_loops
from strategies.model.supply.pipeline.late_batch import SINGLE, Block, Spell
from strategies.model.supply.pipeline.passage import passage
from strategies.model.supply.pipeline.tray_rates import (
    GOING_OUT,
    IN_AUTOMATIC,
    NO_AUTOMATIC,
    TO_OLD,
    TO_YOUNG,
    rates_of,
)

MOST_SPARES = 16
"""With more, the states are too many, and the waits are taken as exponential."""
_FEWEST_AGES, _MOST_SWEEPS, _TOLERANCE, _STEADY = 16, 3000, 1e-5, 1e-3
_LEAST_LOG, _SPACING, _POINTS = -50.0, 0.5, 160
"""The lattice of the logarithms of visits and waits on which spells are solved."""
_CHANCE, _GAPS = range(2)
"""What is passed from state to state: a chance, and that chance times the *gaps*. Those are the
steps of age by which the other young trays are behind the oldest, added up."""
_MOST_SKEW = 20.0


@lru_cache(maxsize=16)
def lattice_for(block: Block) -> Floats:
    """The spells that have been solved for a block so far, which all of its cells share."""
    return np.full((_POINTS, _POINTS, len(Spell._fields)), np.nan)


@compiled(cache=False)
def spell(block: Block, visit: float, wait: float, lattice: Floats) -> Spell:
    """A cubic in each logarithm, through the nearest sixteen points of the lattice."""
    if block.spares > MOST_SPARES:
        return _with_exponential_waits(block, visit, wait)
    (row, by_visit), (column, by_wait) = _nearest(visit), _nearest(wait)
    length = missing = outages = awaited = abandoned = 0.0
    for down in range(4):
        for across in range(4):
            point, weight = lattice[row + down, column + across], by_visit[down] * by_wait[across]
            if math.isnan(point[3]):
                found = _solve(block, _value(row + down), _value(column + across))
                for figure in range(3):
                    point[figure] = math.log(max(found[figure], 1e-300))
                point[3], point[4] = found.awaited, found.abandoned
            length, missing = length + weight * point[0], missing + weight * point[1]
            outages, awaited = outages + weight * point[2], awaited + weight * point[3]
            abandoned += weight * point[4]
    return Spell(
        math.exp(length), math.exp(missing), math.exp(outages), max(awaited, 0.0), abandoned
    )


@inner
def _value(point: int) -> float:
    return math.exp(_LEAST_LOG + _SPACING * point)


@inner
def _nearest(value: float) -> tuple[int, tuple[float, float, float, float]]:
    """The first of the four points around a value, and their weights in Lagrange's formula."""
    place = min(max((math.log(max(value, 1e-300)) - _LEAST_LOG) / _SPACING, 1.0), _POINTS - 3.0)
    x = place - int(place)
    outer, middle = x * (x - 1) / 6, (x + 1) * (x - 2) / 2
    return int(place) - 1, (outer * (2 - x), middle * (x - 1), -middle * x, outer * (x + 1))


@compiled(cache=False)
def _solve(block: Block, visit: float, wait: float) -> Spell:
    """The error goes with the square of a step of age, so two sizes of step remove most of it."""
    ages = max(_FEWEST_AGES, 2 * block.spares)
    coarse, fine = _in_steps(block, visit, wait, ages), _in_steps(block, visit, wait, 2 * ages)
    return Spell(
        _extrapolated(coarse.length, fine.length),
        _extrapolated(coarse.missing, fine.missing),
        _extrapolated(coarse.outages, fine.outages),
        _extrapolated(coarse.awaited, fine.awaited),
        _extrapolated(coarse.abandoned, fine.abandoned),
    )


@inner
def _extrapolated(coarse: float, fine: float) -> float:
    return float(fine * (fine / coarse) ** (1 / 3)) if coarse > 0 else fine


@compiled(cache=False)
def _in_steps(block: Block, visit: float, wait: float, ages: int) -> Spell:
    """Pass the spell's chance from state to state until almost none is left, adding up the times.

    Arrays are by `_CHANCE` or `_GAPS`, young trays, old trays and age. With `single` repair, the
    last place for the old trays stands for none, with the first young one stalled for its part.
    """
    spares, single = block.spares, block.discipline == SINGLE
    pending, times = np.zeros((2, 2, spares + 1, spares + 2, ages))
    opening, work = np.zeros((2, spares + 1, ages)), np.zeros((4, 2 * ages + 1))
    fresh, rates = work[2], rates_of(block)
    idle = 1 / rates[NO_AUTOMATIC, 0]  # The time with no ticket, for each with no failed tray.
    if single:
        fresh[spares + 1], fresh[0] = block.needing, max(block.ticketed - block.needing, 0.0)
    else:
        fresh[0], pending[_CHANCE, 0, 1, 0] = idle * rates[TO_YOUNG, 0], idle * rates[TO_OLD, 0]
    # No tray grows much older than the time in which its block would go out.
    filling = (1 - spares / block.trays) * (1.0 if single else block.needing)
    step = min(wait, (16 + 2 * spares) / filling) / ages
    outages = _sweep_all(block, rates, visit, step, pending, opening, work, times)
    outages += idle * rates[GOING_OUT, 0]

    length, missing, left, abandoned = idle - 1, idle * rates[IN_AUTOMATIC, 0], 0.0, 0.0
    for young in range(spares + 1):
        for place in range(spares + 2):
            old = place % (spares + 1)
            tickets = young + old
            for age in range(ages if tickets <= spares else 0):
                time, gaps = times[_CHANCE, young, place, age], times[_GAPS, young, place, age]
                length += time
                missing += (tickets + rates[IN_AUTOMATIC, tickets]) * time
                going_out = rates[GOING_OUT, tickets] * time
                abandoned += going_out * (1 if single else tickets)
                if young and going_out:
                    first = block.needing if old else 1.0 * (place > spares)
                    others = block.needing if single else 1.0
                    spent = (age + 0.5) * step / wait
                    power = _power(gaps, time * (age + 0.5) * (young - 1))
                    left += going_out * _share_left(
                        young, spent, power, first if single else 1.0, others
                    )
    total = max(outages, 1e-300)
    return Spell(length, missing, outages, left / total, abandoned / total)


@inner
def _share_left(young: int, spent: float, power: float, first: float, others: float) -> float:
    """The share of a wait that is left for the youngest tray that needs a part.

    The oldest has `spent` a share of its wait. It needs a part with chance `first`.
    """
    left = first * (1 - spent)
    for rank in range(young - 1, 0, -1):
        spent *= power * rank / (power * rank + 1)
        left += others * (1 - spent - left)
    return left


@inner
def _power(gaps: float, most: float) -> float:
    """The power of their age with which the other young trays' distribution function grows.

    `most` is what their `gaps` would be if they had all just failed.
    """
    return min(max(most / gaps - 1, 1 / _MOST_SKEW), _MOST_SKEW) if gaps > 0 else 1.0


@compiled(cache=False)
def _sweep_all(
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

    Once each sweep is a smaller copy of the one before it, the rest are a geometric series.
    """
    outages, left, gone, kept = 0.0, 1.0, 0.0, 0.0
    for _ in range(_MOST_SWEEPS):
        before = left, gone, kept
        gone = _sweep(block, rates, visit, step, pending, opening, work, times)
        outages, left = outages + gone, pending[_CHANCE].sum() + opening[_CHANCE].sum()
        if left <= _TOLERANCE * outages:
            break
        kept = left / before[0]
        if abs(kept - before[2]) + abs(kept - gone / before[1]) < _STEADY * (1 - kept):
            pending /= 1 - kept
            opening /= 1 - kept
            return outages + _sweep(block, rates, visit, step, pending, opening, work, times)
    return outages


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

    `opening` has the chance that a young tray's visit opens, and `fresh` that of a young tray of
    age 0 that is the only one. A `single` visit that opens may be automatic, and then so may the
    next.
    """
    spares, single = block.spares, block.discipline == SINGLE
    steps = times.shape[3]
    opens, fresh, below, outages = work[:2, :steps], work[2], work[3], 0.0
    kept, stalling = (block.ticketed, block.needing) if single else (1.0, 0.0)
    for young in range(spares + 1):
        ages = steps if young else 1
        opens[:] = 0.0
        for turn in range(spares - young, -1 - single if young else 0, -1):
            old, place = max(turn, 0), turn % (spares + 2)
            to_young, to_old = rates[TO_YOUNG, young + old], rates[TO_OLD, young + old]
            going_out, full = rates[GOING_OUT, young + old], young + old == spares
            mending = (turn >= 0 if single else old) / visit
            rate = to_young + to_old + going_out + mending
            through, stay, half_stay = passage(rate, step) if young else (0.0, 0.0, 1 / rate)
            at_end = flow = 0.0
            for kind in range(2 if young > 1 else 1):
                at_end, flow = flow, 0.0
                if young == 1:
                    flow, fresh[place] = fresh[place], 0.0
                for age in range(ages):
                    added, pending[kind, young, place, age] = pending[kind, young, place, age], 0.0
                    if turn == 0:
                        opens[kind, age] += opening[kind, young, age]
                        opening[kind, young, age] = 0.0
                        pending[kind, young, spares + 1, age] += opens[kind, age] * kept * stalling
                    if turn >= 0:
                        added += opens[kind, age] * kept * (1 - stalling * (turn == 0))
                        opens[kind, age] *= 1 - kept
                    time = flow * stay + added * half_stay
                    flow = flow * through + added * stay / step
                    times[kind, young, place, age] += time
                    opens[kind, age] += mending * time
                    pending[kind, young, old + 1, age] += to_old * time
                    outages += going_out * time * (kind == _CHANCE)
                    if full:
                        continue
                    if not young:
                        fresh[place] += to_young * time
                    else:
                        pending[kind, young + 1, place, age] += to_young * time
                        if kind == _CHANCE:
                            pending[_GAPS, young + 1, place, age] += to_young * time * (age + 0.5)
            if young == 1:
                pending[_CHANCE, 0, old + 1, 0] += flow
            elif young and at_end > 0:
                power = _power(flow, at_end * steps * (young - 1))
                after = pending[:, young - 1, old + 1]
                _find_next(young - 1, power, at_end, opens[_CHANCE, :0], below, after)
        if single and young > 1:
            most = 0.0
            for age in range(steps):
                most += opens[_CHANCE, age] * (age + 0.5) * (young - 1)
            power = _power(opens[_GAPS].sum(), most)
            _find_next(young - 1, power, 0.0, opens[_CHANCE], below, opening[:, young - 1])
    return outages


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
        result[_CHANCE, age] += chance
        result[_GAPS, age] += chance * (others - 1) * (age + 0.5) / (1 + power)


@inner
def _with_exponential_waits(block: Block, visit: float, wait: float) -> Spell:
    """A birth-death chain, in which the first of n parts has 1/n of its wait left."""
    late, served = block.needing * wait, block.ticketed * visit
    length = missing = 0.0
    outages = 1.0
    for failed in range(block.spares, 0, -1):  # Each is the mean until there is one fewer.
        stay = late / failed + (served if block.discipline == SINGLE else served / failed)
        at_risk = 1 - failed / block.trays
        time = stay / (1 + stay * at_risk * outages)
        length, missing = time * (1 + at_risk * length), time * (failed + at_risk * missing)
        outages *= time * at_risk
    awaited = 1 - (served + late / block.spares) / (served + late)
    abandoned = 1.0 if block.discipline == SINGLE else float(block.spares)
    return Spell(length, missing, outages, awaited, abandoned)

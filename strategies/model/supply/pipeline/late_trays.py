"""A spell of failed trays that each have their own visit, if every part is late by the same time.

A failed tray is *young* while its part could still be on its way, and *old* afterwards. With
`independent` repair, one that needs no part is old from the start. The state is the number of each
kind, and the age of the oldest young tray. The other young ones are taken as evenly spread over the
ages below that, which is the one approximation. `late_parts` explains the units. Compiled.
"""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled, inner, inner_loops
from strategies.model.supply.pipeline.late_batch import SINGLE, Block, Spell

MOST_SPARES = 16
"""With more, the states are too many, and the waits are taken as exponential."""
_AGES, _MOST_SWEEPS, _TOLERANCE = 32, 3000, 1e-5
_LEAST_LOG, _SPACING, _POINTS = -50.0, 0.5, 160
"""The lattice of the logarithms of visits and waits on which spells are solved."""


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
    length = missing = outages = awaited = 0.0
    for down in range(4):
        for across in range(4):
            point, weight = lattice[row + down, column + across], by_visit[down] * by_wait[across]
            if math.isnan(point[3]):
                found = _solve(block, _value(row + down), _value(column + across))
                for figure in range(3):
                    point[figure] = math.log(max(found[figure], 1e-300))
                point[3] = found.awaited
            length, missing = length + weight * point[0], missing + weight * point[1]
            outages, awaited = outages + weight * point[2], awaited + weight * point[3]
    return Spell(math.exp(length), math.exp(missing), math.exp(outages), max(awaited, 0.0))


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
    """Pass the spell's chance from state to state until almost none is left, adding up the times.

    Arrays are by young trays, old trays and age. With `single` repair, the last place for the old
    trays stands for none, with the first young one stalled for its part.
    """
    spares, single = block.spares, block.discipline == SINGLE
    pending, times = np.zeros((2, spares + 1, spares + 2, _AGES))
    opening, work = np.zeros((spares + 1, _AGES)), np.zeros((2, max(_AGES, spares + 2)))
    fresh, unneeded = work[1], max(block.ticketed - block.needing, 0.0)
    if single:
        fresh[spares + 1], fresh[0] = block.needing, unneeded
    else:
        fresh[0], pending[0, 1, 0] = block.needing, unneeded
    # No tray grows much older than the time in which its block would go out.
    filling = (1 - spares / block.trays) * (1.0 if single else block.needing)
    step = min(wait, (16 + 2 * spares) / filling) / _AGES
    powers = (np.arange(2 * _AGES + 1) / (2 * _AGES)) ** np.arange(spares + 1.0).reshape(-1, 1)
    outages = 0.0
    for _ in range(_MOST_SWEEPS):
        outages += _sweep(block, visit, step, powers, pending, opening, work, times)
        if pending.sum() + opening.sum() <= _TOLERANCE * outages:
            break

    length = missing = left = 0.0
    for young in range(spares + 1):
        for place in range(spares + 2):
            old = place % (spares + 1)
            for age in range(_AGES):
                time = times[young, place, age]
                length, missing = length + time, missing + (young + old) * time
                if young and young + old == spares:
                    first = block.needing if old else 1.0 * (place > spares)
                    others = block.needing if single else 1.0
                    spent = (age + 0.5) * step / wait
                    left += time * _share_left(young, spent, first if single else 1.0, others)
    return Spell(length, missing, outages, left * (1 - spares / block.trays) / max(outages, 1e-300))


@inner
def _share_left(young: int, spent: float, first: float, others: float) -> float:
    """The share of a wait that is left for the youngest tray that needs a part.

    The oldest has `spent` a share of its wait. It needs a part with chance `first`.
    """
    left = first * (1 - spent)
    for rank in range(young - 1, 0, -1):
        left += others * (1 - spent * rank / young - left)
    return left


@inner_loops
def _sweep(
    block: Block,
    visit: float,
    step: float,
    powers: Floats,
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
    opens, fresh, outages = work[0], work[1], 0.0
    kept, stalling = (block.ticketed, block.needing) if single else (1.0, 0.0)
    for young in range(spares + 1):
        ages = _AGES if young else 1
        opens[:] = 0.0
        for turn in range(spares - young, -1 - single if young else 0, -1):
            old, place = max(turn, 0), turn % (spares + 2)
            at_risk, full = 1 - (young + old) / block.trays, young + old == spares
            to_young = at_risk * (1.0 if single or full else block.needing)
            to_old = 0.0 if single or full else at_risk * max(block.ticketed - block.needing, 0.0)
            mending = (turn >= 0 if single else old) / visit
            rate = to_young + to_old + mending
            through, stay, half_stay = _passage(rate, step) if young else (0.0, 0.0, 1 / rate)
            chance = 0.0
            if young == 1:
                chance, fresh[place] = fresh[place], 0.0
            for age in range(ages):
                added, pending[young, place, age] = pending[young, place, age], 0.0
                if turn == 0:
                    opens[age], opening[young, age] = opens[age] + opening[young, age], 0.0
                    pending[young, spares + 1, age] += opens[age] * kept * stalling
                if turn >= 0:
                    added += opens[age] * kept * (1 - stalling * (turn == 0))
                    opens[age] *= 1 - kept
                time = chance * stay + added * half_stay
                chance = chance * through + added * stay / step
                times[young, place, age] += time
                opens[age] += mending * time
                if full:
                    outages += at_risk * time
                elif young:
                    pending[young + 1, place, age] += to_young * time
                else:
                    fresh[place] += to_young * time
                pending[young, old + 1, age] += to_old * time
            if young == 1:
                pending[0, old + 1, 0] += chance
            elif young:
                _find_next(powers[young - 1], chance, opens[:0], pending[young - 1, old + 1])
        if single and young > 1:
            _find_next(powers[young - 1], 0.0, opens[:_AGES], opening[young - 1])
    return outages


@inner
def _passage(rate: float, step: float) -> tuple[float, float, float]:
    """For a state that is left at this rate: the chance of staying for a whole step of age, and the
    mean time in that step from its start and from a random point in it."""
    decay = rate * step
    if decay < 1e-4:
        return 1 - decay + decay**2 / 2, step * (1 - decay / 2), step * (0.5 - decay / 6)
    stay = -math.expm1(-decay) / rate
    return math.exp(-decay), stay, (1 - stay / step) / rate


@inner
def _find_next(below: Floats, at_end: float, by_age: Floats, result: Floats) -> None:
    """The oldest young tray goes, at the end of its wait or at some age. Add the age of the next.

    `below` has the chance that all the others are below each half step, if the oldest is at the
    end.
    """
    older = at_end
    for age in range(_AGES - 1, -1, -1):
        result[age] += older * (below[2 * age + 2] - below[2 * age])
        if len(by_age):
            older += by_age[age] / below[2 * age + 1]
            result[age] += by_age[age] * (1 - below[2 * age] / below[2 * age + 1])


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
    return Spell(length, missing, outages, 1 - (served + late / block.spares) / (served + late))

"""A spell of failed trays that each have their own visit, if every part is late by the same time.

A failed tray is *young* while its part could still be on its way, and *old* afterwards. With
`independent` repair, one that needs no part is old from the start. The state is the number of each
kind, and the age of the oldest young tray. Of the other young ones, only the mean age is followed.
They are taken as spread below the oldest by a power law with that mean. An even spread would be
too old, since a spell that has lasted had few failures before its latest ones. The other
approximation is that of `tray_rates`. `late_parts` explains the units. Compiled.
"""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled, inner
from strategies.model.supply.pipeline.late_batch import SINGLE, Block, Spell
from strategies.model.supply.pipeline.tray_rates import (
    GOING_OUT,
    IN_AUTOMATIC,
    NO_AUTOMATIC,
    TO_OLD,
    TO_YOUNG,
    rates_of,
)
from strategies.model.supply.pipeline.tray_sweeps import CHANCE, GAPS, power_of, sweep_all

MOST_SPARES = 16
"""With more, the states are too many, and the waits are taken as exponential."""
_FEWEST_AGES = 16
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
    """Add up the times that the spell spends in each state of `tray_sweeps`."""
    spares, single = block.spares, block.discipline == SINGLE
    timed = single and block.automatic > 0
    pending, times = np.zeros((2, 2, spares + 1, (spares + 2) * (1 + timed), ages))
    opening, work = np.zeros((2, spares + 1, ages)), np.zeros((4, 2 * ages + 1))
    fresh, rates = work[2], rates_of(block)
    idle = 1 / rates[NO_AUTOMATIC, 0]  # The time with no ticket, for each with no failed tray.
    if single:
        fresh[spares + 1], fresh[0] = block.needing, max(block.ticketed - block.needing, 0.0)
        fresh[spares + 2] = (1 - block.ticketed) * timed
    else:
        fresh[0], pending[CHANCE, 0, 1, 0] = idle * rates[TO_YOUNG, 0], idle * rates[TO_OLD, 0]
    # No tray grows much older than the time in which its block would go out.
    filling = (1 - spares / block.trays) * (1.0 if single else block.needing)
    step = min(wait, (16 + 2 * spares) / filling) / ages
    outages = sweep_all(block, rates, visit, step, pending, opening, work, times)
    outages += idle * rates[GOING_OUT, 0]

    length, missing, left, abandoned = idle - 1, idle * rates[IN_AUTOMATIC, 0], 0.0, 0.0
    for young in range(spares + 1):
        for place in range(times.shape[2]):
            old = place % (spares + 2) % (spares + 1)
            tickets = young + old
            for age in range(ages if tickets <= spares else 0):
                time, gaps = times[CHANCE, young, place, age], times[GAPS, young, place, age]
                length += time
                missing += (tickets + rates[IN_AUTOMATIC, tickets]) * time
                going_out = rates[GOING_OUT, tickets] * time
                abandoned += going_out * (place <= spares + 1 if single else tickets)
                if young and going_out:
                    first = block.needing if old else 1.0 * (place == spares + 1)
                    others = block.needing if single else 1.0
                    spent = (age + 0.5) * step / wait
                    power = power_of(gaps, time * (age + 0.5) * (young - 1))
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

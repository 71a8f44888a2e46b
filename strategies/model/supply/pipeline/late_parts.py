"""A block whose parts all come late by the same time, compiled.

Times are measured here in a whole block's mean times between tray failures. A *visit* is the
length of a repair that has its parts, and the *wait* is how late each part is.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled, inner

BATCH, SINGLE, INDEPENDENT = range(3)


class Block(NamedTuple):
    trays: int
    spares: int
    discipline: int
    needing: float
    """The share of tray failures that need a part."""
    ticketed: float
    """The share of visits that are not automatic, and so wait for parts."""


@compiled(nogil=True)
def outcomes(block: Block, visits: Floats, waits: Floats) -> Floats:
    """A block's chance of being out, and its outages, tray failures and visits per unit of time.

    These four lie along the first axis, the visits along the second and the waits along the third.
    """
    found = np.empty((4, len(visits), len(waits)))
    for row in range(len(visits)):
        for column in range(len(waits)):
            out, outages, failures, done = _outcome(block, visits[row], waits[column])
            found[0, row, column], found[1, row, column] = out, outages
            found[2, row, column], found[3, row, column] = failures, done
    return found


@compiled(nogil=True)
def visits_for(block: Block, chances_out: Floats) -> Floats:
    """The visits that keep a block out with these chances if no part is late. Secant method."""
    visits = np.empty(len(chances_out))
    for at in range(len(visits)):
        out = min(max(chances_out[at], 1e-250), 1 - 1e-12)
        target, slope = math.log(out / (1 - out)), block.spares + 1.0
        guess, last, last_miss = target / slope, 0.0, 0.0
        for attempt in range(40):
            out = _outcome(block, math.exp(guess), 0.0)[0]
            miss = math.log(out / max(1 - out, 1e-15)) - target
            if abs(miss) < 1e-11 or (attempt and guess == last):
                break
            if attempt:
                slope = min(max((miss - last_miss) / (guess - last), 1.0), block.spares + 1.0)
            last, last_miss, guess = guess, miss, guess - miss / slope
        visits[at] = math.exp(guess)
    return visits


@inner
def _outcome(block: Block, visit: float, wait: float) -> tuple[float, float, float, float]:
    """The first-passage recurrence of `scenario.parts`, with each visit made longer by the wait.

    A batch visit goes on only once no part is awaited. A tray that needs none may fail while an
    earlier one's part still is: the chance of that is `pending`, and `left` is the mean wait that
    then remains. Where each tray has its own visit, the oldest of n waits is taken to have 1/n of
    its length left. The ticket of a block that is out waits for all of its parts.
    """
    late, pending, left = block.needing * wait, 0.0, 0.0
    total = step = failures = step_failures = visits = 1.0
    batch = block.discipline == BATCH or block.spares < 2
    for failed in range(1, block.spares + 1):
        at_risk = 1 - failed / block.trays
        if batch:
            earlier = (1 - block.needing) * pending
            overtaken = -block.needing * math.expm1(-at_risk * wait)
            overtaken -= earlier * math.expm1(-at_risk * left)
            odds = (at_risk * visit + overtaken) / max(1 - overtaken, 1e-100)
            left = block.needing * _unspent(wait, at_risk) + earlier * _unspent(left, at_risk)
            left, pending = left / max(overtaken, 1e-300), overtaken * (1 + 1 / odds)
            setback, setback_failures, visits = total, failures, min(visits + visits / odds, 1e280)
        else:
            own = visit if block.discipline == SINGLE else visit / failed
            odds, setback, setback_failures = at_risk * (own + late / failed), step, step_failures
        step = min(1 / at_risk + setback / odds, 1e280)
        step_failures = min(1 + setback_failures / odds, 1e280)
        total, failures = total + step, failures + step_failures
    if not batch:  # The longest of the waits that remain, each of which is uniform.
        visits = failures - block.spares
        waiting, trays = late / (visit + late), block.spares + 1
        pending, left = 1.0, wait * waiting * block.spares / 2
        if waiting > 1e-5:
            left = wait * (1 - (1 - (1 - waiting) ** trays) / (trays * waiting))
    out = visit + late + max(block.ticketed - block.needing, 0.0) * pending * left
    cycle = total + out
    return out / cycle, 1 / cycle, failures / cycle, visits / cycle


@inner
def _unspent(wait: float, rate: float) -> float:
    """The mean part of a wait that is left when a failure of this rate comes."""
    exposure = rate * wait
    return exposure * wait / 2 if exposure < 1e-6 else wait + math.expm1(-exposure) / rate

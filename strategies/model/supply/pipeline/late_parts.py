"""A block whose parts all come late by the same time, compiled.

Times are measured here in a whole block's mean times between tray failures. A *visit* is the
length of a ticket that has its parts, and the *wait* is how late each part is. The block's life is
a series of cycles: a time with no failed tray, a spell with some, and perhaps an outage.
`late_batch` and `late_trays` solve the spell.
"""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled, inner
from strategies.model.supply.pipeline import late_batch, late_trays
from strategies.model.supply.pipeline.late_batch import BATCH, INDEPENDENT, Block, Spell

OUT, DAMAGED, OUTAGES, FAILURES, VISITS, MISSING, JOBS = range(7)
"""A block's chances of being out and of having any failed tray; its outages, tray failures and
visits per unit of time; its mean failed trays, counted while it runs; and the tickets that crews
finish per unit of time, divided by the share of visits that are tickets."""

_NO_LATTICE = np.empty((0, 0, 0))


def outcomes(block: Block, visits: Floats, waits: Floats) -> Floats:
    """The figures from `OUT` to `JOBS`, along the first axis, for a table of visits.

    `visits` and `waits` each hold those of a running block, and then those of one that is out.
    There is a wait for each column of the visits.
    """
    visits, waits = np.ascontiguousarray(visits), np.ascontiguousarray(waits)
    return _outcomes(block, visits, waits, _lattice(block))


def visits_for(block: Block, figure: int, chances: Floats) -> Floats:
    """The visits that give these chances of `OUT` or of `DAMAGED` if no part is late."""
    return _visits_for(block, figure, np.ascontiguousarray(chances), _lattice(block))


def _lattice(block: Block) -> Floats:
    return _NO_LATTICE if block.discipline == BATCH else late_trays.lattice_for(block)


@compiled(nogil=True)
def _outcomes(block: Block, visits: Floats, waits: Floats, lattice: Floats) -> Floats:
    found = np.empty((JOBS + 1, visits.shape[1], visits.shape[2]))
    work = np.zeros((block.spares + 2, 2, block.spares + 2))
    for column in range(visits.shape[2]):
        late_batch.prepare(block, waits[0, column], work)
        for row in range(visits.shape[1]):
            if block.discipline == BATCH:
                spell = late_batch.spell(block, visits[0, row, column], work)
            else:
                spell = late_trays.spell(block, visits[0, row, column], waits[0, column], lattice)
            figures = _figures(block, spell, visits[1, row, column], waits[1, column])
            for figure in range(len(figures)):
                found[figure, row, column] = figures[figure]
    return found


@compiled(nogil=True)
def _visits_for(block: Block, figure: int, chances: Floats, lattice: Floats) -> Floats:
    """The secant method, on the logarithms of the visit and of the odds."""
    visits, work = np.empty(len(chances)), np.zeros((block.spares + 2, 2, block.spares + 2))
    late_batch.prepare(block, 0.0, work)
    least = 0.1 if block.automatic else 1.0  # The slope falls where automatic visits matter most.
    for at in range(len(visits)):
        chance = min(max(chances[at], 1e-250), 1 - 1e-12)
        target, slope = math.log(chance / (1 - chance)), 1.0 + block.spares * (figure == OUT)
        guess, last, last_miss = target / slope, 0.0, 0.0
        for attempt in range(40):
            visit = math.exp(guess)
            if block.discipline == BATCH:
                spell = late_batch.spell(block, visit, work)
            else:
                spell = late_trays.spell(block, visit, 0.0, lattice)
            chance = _figures(block, spell, visit, 0.0)[figure]
            miss = math.log(max(chance, 1e-300) / max(1 - chance, 1e-15)) - target
            if abs(miss) < 1e-11 or (attempt and guess == last):
                break
            if attempt:
                slope = min(max((miss - last_miss) / (guess - last), least), block.spares + 1.0)
            last, last_miss, guess = guess, miss, min(max(guess - miss / slope, -600.0), 40.0)
        visits[at] = math.exp(guess)
    return visits


@inner
def _figures(
    block: Block, spell: Spell, visit: float, wait: float
) -> tuple[float, float, float, float, float, float, float]:
    """The ticket of a block that is out waits for all of its parts, whatever the discipline."""
    late = block.needing + max(block.ticketed - block.needing, 0.0) * spell.awaited
    repair = block.ticketed * visit + (1 - block.ticketed) * block.automatic
    out = spell.outages * (repair + late * wait)
    rate, failures = 1 / (1 + spell.length + out), 1 + spell.length - spell.missing / block.trays
    visits = 1.0 if block.discipline == BATCH else failures - block.spares * spell.outages
    return (
        out * rate,
        (spell.length + out) * rate,
        spell.outages * rate,
        failures * rate,
        visits * rate,
        spell.missing * rate,
        _jobs(block, spell, visits) * rate,
    )


@inner
def _jobs(block: Block, spell: Spell, visits: float) -> float:
    """`JOBS` in one spell.

    An outage abandons the tickets that were open, and the visit that follows may be automatic. So
    with mostly automatic repairs, a ticket whose parts are very late seldom reaches a crew.
    """
    if not block.spares:
        return visits
    open_visits = block.spares if block.discipline == INDEPENDENT else 1
    unfinished = spell.outages * (spell.abandoned / block.ticketed - open_visits)
    return max(visits - unfinished, spell.outages)

"""A spell of failed trays that one `batch` visit ends, if every part is late by the same time.

It is exact and compiled. Each failure that needs a part stops the ticket for a whole wait afresh,
so the spell is a chain of such waits. `late_parts` explains the units.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from strategies.arrays import Floats
from strategies.jit import inner, inner_loops

BATCH, SINGLE, INDEPENDENT = range(3)
_WAITING, _ARRIVING = range(2)


class Block(NamedTuple):
    trays: int
    spares: int
    discipline: int
    needing: float
    """The share of tray failures that need a part."""
    ticketed: float
    """The share of visits that are not automatic."""
    automatic: float = 0.0
    """The length of the others. Where it is 0, tickets are made longer to stand for them too."""


class Spell(NamedTuple):
    """Means from a block's first failed tray until it has none, or goes out."""

    length: float
    missing: float
    """The time that its trays spend failed, added up."""
    outages: float
    awaited: float
    """The share of a wait that is left, at an outage, for the parts of the earlier failures."""
    abandoned: float
    """The mean tickets that an outage abandons."""


@inner_loops
def prepare(block: Block, wait: float, work: Floats) -> None:
    """Work out what depends on the wait alone, in an array of shape (spares + 2, 2, spares + 2)."""
    for failed in range(1, block.spares + 1):
        _follow_wait(block, failed, wait, work[failed])


@inner
def _follow_wait(block: Block, failed: int, wait: float, result: Floats) -> None:
    """What follows a failure that needs a part, until the part comes or another is needed.

    For each number of failed trays, `result` gets the mean time spent `_WAITING` with that many,
    and the chance of the part's `_ARRIVING` then. After those comes the share of the wait that is
    left if the block goes out first. The further trays that fail within a wait are binomial.
    """
    sound, room = block.trays - failed, block.spares - failed
    odds, chance = math.expm1(min(wait / block.trays, 600)), math.exp(-wait * sound / block.trays)
    within = 0.0
    for more in range(room + 1):
        result[_ARRIVING, failed + more], within = chance, within + chance
        chance *= odds * (sound - more) / (more + 1)
    beyond, left, rare = 1 - within, 1.0, within > 0.999
    if rare:  # The differences would lose their digits, so the tail is summed.
        beyond = left = 0.0
        for more in range(room + 1, sound + 1):
            beyond, left = beyond + chance, left + chance * (more - room) / (more + 1)
            chance *= odds * (sound - more) / (more + 1)
            if chance <= 1e-12 * beyond:
                break
    for more in range(room, -1, -1):
        time, unneeded = beyond * block.trays / (sound - more), (1 - block.needing) ** more
        beyond += result[_ARRIVING, failed + more]
        left -= 0.0 if rare else time / wait
        result[_WAITING, failed + more] = time * unneeded
        result[_ARRIVING, failed + more] *= unneeded
    result[_WAITING, block.spares + 1] = max(left, 0.0) * (1 - block.needing) ** room


@inner
def spell(block: Block, visit: float, work: Floats) -> Spell:
    """The spell for the wait that `work` was prepared for."""
    if not block.spares:
        return Spell(0.0, 0.0, 1.0, 0.0, 0.0)
    stopped, needing = work[0, _WAITING], block.needing
    stopping, going = needing, max(block.ticketed - needing, 0.0)
    length = missing = left = outages = 0.0
    for failed in range(1, block.spares + 1):
        at_risk, waiting, stopped[failed] = 1 - failed / block.trays, 0.0, stopping
        for earlier in range(1, failed + 1):
            waiting += stopped[earlier] * work[earlier, _WAITING, failed]
            going += stopped[earlier] * work[earlier, _ARRIVING, failed]
        left += stopping * work[failed, _WAITING, block.spares + 1]
        working = going * visit / (1 + at_risk * visit)
        length, missing = length + waiting + working, missing + failed * (waiting + working)
        outages = at_risk * (waiting + working)
        stopping, going = needing * outages, (1 - needing) * at_risk * working
    reached = 1 - block.ticketed
    for failed in range(1, block.spares + 1):  # An automatic visit waits for no part.
        at_risk = 1 - failed / block.trays
        time = reached * block.automatic / (1 + at_risk * block.automatic)
        length, missing, reached = length + time, missing + failed * time, at_risk * time
    # Failures within that visit claim parts, whose waits are taken to be as far on as a ticket's.
    left += reached * (1 - (1 - needing) ** (block.spares - 1)) * left / max(outages, 1e-300)
    total = max(outages + reached, 1e-300)
    return Spell(length, missing, outages + reached, left / total, outages / total)

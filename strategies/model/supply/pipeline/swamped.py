"""Blocks with spare trays whose crews cannot keep up, even with the work that late parts leave.

That work is followed as the tickets of fewer blocks. A long queue would merge their visits into
fewer again, although the real ones can hold no more trays. In truth blocks go out until as few fail
as the crews can mend, whatever the stock, so the table with parts at hand is a bound.
"""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.pipeline.orders import Shelf
from strategies.model.supply.pipeline.outages import EXCESS, FLOW, OUT, QUEUED, WEIGHT

_TAIL = 2.0
"""The bound is met in the mean, and this many standard deviations above it."""
_SWAMPED_FROM, _SWAMPED_BY = 0.8, 0.95
"""The shares of the crews' time, spent on blocks that are out, between which they are swamped."""
_ABSORBED = 0.3
"""Fitted to the simulator: what late parts can add to a swamped queue's blocks out, in standard
deviations, and only take the place of a wait for crews."""


def bounded(shelf: Shelf, table: Floats, at_hand: Floats, blocks: int) -> Floats:
    """A zone's `table` of outages with late parts, made no better than that with parts at hand."""
    urgent = blocks * shelf.block.ticketed * (at_hand[FLOW] @ at_hand[WEIGHT]) / shelf.capacity
    if not (swamped := float(np.interp(urgent, [_SWAMPED_FROM, _SWAMPED_BY], [0, 1]))):
        return table
    (mean, _), (least, spread) = _blocks_out(table, blocks), _blocks_out(at_hand, blocks)
    share = swamped * np.interp(mean - least, [0, _ABSORBED * spread], [1, 0])
    if share == 1:
        return at_hand
    table = _raised(table, blocks, swamped * least, swamped * spread)
    if not share:
        return table
    both = np.hstack([table, at_hand])
    both[WEIGHT] = np.concatenate([(1 - share) * table[WEIGHT], share * at_hand[WEIGHT]])
    return both


def _raised(table: Floats, blocks: int, least: float, spread: float) -> Floats:
    """The table with at least this mean of blocks out, and as long a tail as this `spread` has."""
    table, (mean, _) = table.copy(), _blocks_out(table, blocks)
    if mean < least:
        table[OUT] += (1 - table[OUT]) * (least - mean) / (blocks - mean)
    mean, found = _blocks_out(table, blocks)
    if (wanted := spread + (least - mean) / _TAIL) > found:
        added = 1 - (found / wanted) ** 2
        table[EXCESS] += added * wanted**2 * table[OUT] * blocks / mean
        table[QUEUED] += math.sqrt(added) * (table[OUT] - table[QUEUED])
    return table


def _blocks_out(table: Floats, blocks: int) -> tuple[float, float]:
    """The mean and the standard deviation of a zone's blocks out."""
    means = blocks * table[OUT]
    mean = float(means @ table[WEIGHT])
    variances = means * (1 - table[OUT]) + table[EXCESS] + (means - mean) ** 2
    return mean, math.sqrt(max(variances @ table[WEIGHT], 0))

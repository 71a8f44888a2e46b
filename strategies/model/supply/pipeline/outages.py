"""A table of conditions for one cell: what a zone's blocks are like for each share of the time.

The table has a column for each condition, and these rows.
"""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled
from strategies.model.supply.pipeline.lengths import length_for
from strategies.model.supply.pipeline.merging import merged

OUT = 0
"""Each block's chance of being out for its trays."""
QUEUED = 1
"""The part of that chance that the crews' queue makes uneven. In `late_queue` it is all tickets."""
EXCESS = 2
"""The variance of a zone's blocks out, less what it would be if blocks were independent."""
FLOW = 3
"""Outages for trays per block and hour."""
EARLIER_STORM = 4
"""The chance that there was a storm one repair time ago."""
STORM = 5
"""The chance that there is a storm now. It is 0 or 1 once a table has been shortened."""
DAMAGED = 6
"""Each block's chance of having any failed tray while parts are at hand; 0 if it is not known."""
SHAPE = 7
"""Which of the cell's distributions the `QUEUED` blocks have, counted from 1. If it is 0, they
have the beta-binomial distribution with their mean and variance."""
SURGE = 8
"""The tickets per block that wait for a crew because of a storm; 0 for blocks with spare trays."""
ORDERS = 9
"""The parts on order one repair time ago, from 0 after a lasting calm to 1 after a lasting storm.
The row is all 0 if it is not known."""
EVEN_EXCESS = 10
"""Where `SURGE` is known, what `EXCESS` would be if trays always failed at their mean rate."""
CLEARING = 11
"""While crews are at work, the outages that end less the `FLOW` of those that begin. It is 0 in a
steady state, and where it is not known."""
WEIGHT = 12
"""The share of the time."""
ROWS = 13

_LEAST_BINS, _MOST_BINS, _LENGTH_BINS = 6, 200, 12


def grid_positions(out: Floats, blocks: int, zones: int) -> Floats:
    """Chances of being out, on a scale on which merging neighbours hardly changes the blocking.

    The arcsine of the root measures a chance in standard deviations of the blocks down.
    """
    angle = np.arcsin(np.sqrt(np.minimum(np.maximum(out, 0), 1)))
    low, high = angle.min(), angle.max()
    bins = (high - low) * 1.4 * math.sqrt(blocks) * (1 + 0.2 * math.log(zones))
    return np.asarray(
        (angle - low) * (min(max(bins, _LEAST_BINS), _MOST_BINS) / max(high - low, 1e-100))
    )


def length_positions(table: Floats, spares: int) -> Floats:
    """Positions by the length of a repair, which is what adds to a wait for parts.

    With spare trays, calm weather keeps so few blocks out that `grid_positions` puts its whole week
    in one place. Behind a backlog, the hours of that week differ again.
    """
    length = length_for(table[OUT], spares)
    share = length / (length + np.average(length, weights=table[WEIGHT]))
    return np.asarray(_LENGTH_BINS * (share - share.min()))


def shortened(table: Floats, blocks: int, zones: int, apart: Floats | float = 0.0) -> Floats:
    """Few conditions that stand for many, each of them wholly in calm or wholly in a storm.

    `apart` is added to their positions.
    """
    position, parts = grid_positions(table[OUT], blocks, zones) + apart, []
    for regime, share in enumerate((1 - table[STORM], table[STORM])):
        parts.append(merged(table[WEIGHT] * share, table[OUT], position, table[:WEIGHT]))
        parts[-1][STORM], parts[-1][SHAPE] = regime, 0
    return np.hstack(parts)


def with_damage_capped(short: Floats, whole: Floats) -> Floats:
    """A `shortened` table, with no more damage in a condition than the `whole` has at that outage.

    Merging takes `DAMAGED` as linear in `OUT`, but with spare trays it is nearer a root of it. The
    line can then pass 1, which would stand for a repair that never ends.
    """
    order = np.argsort(whole[OUT])
    most = np.maximum.accumulate(whole[DAMAGED, order])
    short[DAMAGED] = np.minimum(short[DAMAGED], np.interp(short[OUT], whole[OUT, order], most))
    return short


@compiled(nogil=True)
def beta_binomial(blocks: int, mean: Floats, excess: Floats, cutoff: float) -> Floats:
    """P(n blocks out) in each condition, given each block's mean chance and the excess variance.

    Chances below `cutoff` times that of the mean are left out.
    """
    table = np.zeros((len(mean), blocks + 1))
    for row in range(len(mean)):
        share, weights = min(max(mean[row], 0.0), 1 - 1e-12), table[row]
        correlation = excess[row] / max(blocks * (blocks - 1.0) * share * (1 - share), 1e-300)
        correlation = min(max(correlation, 0.0), 0.9) if share > 1e-100 else 0.0
        spread, middle = correlation / (1 - correlation), int(blocks * share)
        weights[middle] = total = weight = 1.0
        high = low = middle
        while high < blocks and weight > cutoff:
            weight *= (blocks - high) * (share + high * spread)
            weight /= (high + 1) * (1 - share + (blocks - high - 1) * spread)
            high += 1
            weights[high], total = weight, total + weight
        weight = 1.0
        while low > 0 and weight > cutoff:
            low -= 1
            weight *= (low + 1) * (1 - share + (blocks - low - 1) * spread)
            weight /= (blocks - low) * (share + low * spread)
            weights[low], total = weight, total + weight
        for count in range(low, high + 1):
            weights[count] /= total
    return table

"""A backlog of parts, joined to the conditions that a zone has with its parts at hand.

Storms raise both, so they are not independent, and they do not simply add up.
"""

from __future__ import annotations

import math

import numpy as np
from scipy.special import ndtr, ndtri

from strategies.arrays import Floats
from strategies.model.supply.pipeline import late_parts, outages, stock
from strategies.model.supply.pipeline.outages import EARLIER_STORM, FLOW, OUT, STORM, SURGE, WEIGHT
from strategies.model.supply.pipeline.stock import BACKORDERS, CHANCE, Backlog, Shelf

_RARE = 1e-3
_WIDENING = 1.5
"""Fitted to the simulator: a factor on the standard deviation of the orders, which are skewed."""
_RELIEF, _RELIEF_WITH_SPARES = 0.85, 0.4
"""Fitted likewise: the most of a backlog that a queue hides. With spare trays, most of the queue is
blocks that still run."""
_CUTS, _FAR = np.linspace(0, 1, 128), 9.0


def with_backlog(shelf: Shelf, table: Floats, backlog: Backlog) -> Floats:
    """A table of `outages` once parts can be late. With an ample stock it is unchanged."""
    if all(nodes.shape[1] == 1 for nodes in backlog.nodes):
        return table
    chances = _chances_of_waits(shelf, table, backlog)
    nodes = np.hstack(backlog.nodes)
    both = np.repeat(table[:, :, None], nodes.shape[1], axis=2)
    both[WEIGHT] *= chances
    per_block = nodes[BACKORDERS] / shelf.site_blocks
    added = _beyond_the_queue(shelf, table, per_block)
    if spares := shelf.block.spares:
        found, root = stock.behind(shelf, table, backlog, nodes), 1 / (spares + 1)
        late = np.maximum(found[late_parts.OUT], both[OUT])
        if table[SURGE].any():  # Outages go with a power of the time that a repair takes.
            late = (added * late**root + (1 - added) * np.abs(both[OUT]) ** root) ** (1 / root)
        both[OUT] = late
        both[FLOW] *= found[late_parts.OUTAGES] / found[late_parts.OUTAGES, :, :1]
    else:  # Each backorder is a block.
        waiting = np.minimum(per_block, 1 - 1e-12) * added
        both[OUT] += (1 - both[OUT]) * waiting
        both[FLOW] *= 1 - waiting
    if table.shape[1] == 1:
        return np.ascontiguousarray(both[:, 0, both[WEIGHT, 0] > 0])

    # Conditions with no backlog stay as they are, so that a larger stock leads smoothly to them.
    firsts = np.cumsum([0, *(nodes.shape[1] for nodes in backlog.nodes[:-1])])
    weights = both[WEIGHT][:, firsts]
    parts = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    without = (both[:, :, firsts] * parts).sum(axis=2)
    without[STORM], without[WEIGHT] = table[STORM], weights.sum(axis=1)
    late = np.delete(both, firsts, axis=2).reshape(outages.ROWS, -1)
    # Merging loses the shape of a queue, so where that is known only rare backlogs are merged.
    apart = (late[outages.SHAPE] > 0) & (np.delete(chances, firsts, axis=1).ravel() > _RARE)
    tables = [without[:, without[WEIGHT] > stock.RAREST], late[:, apart]]
    if not apart.all():
        tables.append(outages.shortened(late[:, ~apart], shelf.blocks, shelf.zones))
    return np.hstack(tables)


def _beyond_the_queue(shelf: Shelf, table: Floats, waiting: Floats) -> Floats:
    """In each condition, the share of each backlog that adds to the time that repairs take.

    A ticket that waits for its part while a storm's queue is long would have waited anyway. The two
    are queues in series, and delay tickets by about the longer of them. The smaller is rounded off
    by the noise in the counts.
    """
    if not table[SURGE].any():
        return np.ones(1)
    block = shelf.block
    surge = np.maximum(table[SURGE, :, None], 0) * min(block.needing / block.ticketed, 1)
    noise = 2 / math.pi * (waiting + surge) / shelf.blocks + 1e-100
    apart, together = (np.sqrt((waiting + sign * surge) ** 2 + noise) for sign in (-1, 1))
    most = _RELIEF_WITH_SPARES if block.spares else _RELIEF
    return np.asarray(1 - most * 2 * surge / (apart + together))


def _chances_of_waits(shelf: Shelf, table: Floats, backlog: Backlog) -> Floats:
    """The chance of each of the backlog's nodes in each condition.

    A block that is back now had its parts a repair time ago, so it is the backlog of that time
    which counts. The weather of that time decides the regime's nodes. Within a regime, they are
    ranked by the orders that a condition's history leads one to expect, plus normal noise.
    """
    if not shelf.storm_share:
        return np.tile(backlog.nodes[0][CHANCE], (table.shape[1], 1))
    weight, earlier = table[WEIGHT] / table[WEIGHT].sum(), np.clip(table[EARLIER_STORM], 0, 1)
    expected = _expected_orders(shelf, table, weight)
    regimes = zip((1 - earlier, earlier), backlog.nodes, strict=True)
    return np.hstack([s[:, None] * _by_rank(expected, weight * s, nodes) for s, nodes in regimes])


def _expected_orders(shelf: Shelf, table: Floats, weight: Floats) -> Floats:
    """The orders in each condition, less their mean, in standard deviations of what is unknown."""
    share, repair_h = shelf.storm_share, shelf.repair_h
    lead_h, regime_h = shelf.lead_h, shelf.regime_h
    # Orders are measured as a share of all that a lasting storm would add.
    remembered = regime_h / (lead_h + regime_h)
    if table[outages.ORDERS].any():
        expected = table[outages.ORDERS] - share
    else:
        lagging = repair_h * lead_h / (2 * (repair_h + lead_h) * (lead_h + regime_h))
        expected = (remembered + lagging) * (table[EARLIER_STORM] - share)
    per_rate = shelf.site_blocks * shelf.block.trays * shelf.block.needing * lead_h
    added = max(per_rate * (shelf.storm_rate - shelf.calm_rate), 1e-100)
    poisson = (per_rate * shelf.calm_rate / added + share) / added
    variance = share * (1 - share) * remembered + poisson
    unknown = max(variance - weight @ expected**2, variance / 100)
    return np.asarray(expected / (_WIDENING * math.sqrt(unknown)))


def _by_rank(expected: Floats, weight: Floats, nodes: Floats) -> Floats:
    """Chances of the nodes in each condition, whose mean under `weight` is the nodes' own."""
    order = np.argsort(-nodes[BACKORDERS], kind="stable")
    if len(order) == 1:
        return np.ones((len(weight), 1))
    grid = expected.max() + _FAR - _CUTS * (np.ptp(expected) + 2 * _FAR)
    above = weight @ ndtr(expected[:, None] - grid) / max(weight.sum(), 1e-300)
    wanted, reached = (
        ndtri(np.clip(chances, 1e-300, 1 - 1e-16))
        for chances in (np.cumsum(nodes[CHANCE, order])[:-1], above)
    )
    within = ndtr(expected[:, None] - np.interp(wanted, reached, grid))
    return np.asarray(np.diff(within, prepend=0, append=1)[:, np.argsort(order)])

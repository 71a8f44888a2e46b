"""Which backlogs go with which conditions, where storms raise both."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from strategies.arrays import Floats
from strategies.model.supply.pipeline import outages
from strategies.model.supply.pipeline.modulated import carried, steady_weights
from strategies.model.supply.pipeline.orders import Shelf
from strategies.model.supply.pipeline.outages import EARLIER_STORM, WEIGHT
from strategies.model.supply.pipeline.stock import BACKORDERS, CHANCE, Backlog

_WIDENING = 1.5
"""Fitted to the simulator: a factor on the standard deviation of the orders, which are skewed."""
_CUTS, _FAR = np.linspace(0, 1, 64), 9.0
_LEVELS = np.arange(480) / 400
"""Values of `EARLIER_STORM`. They go past 1 because a chain with so many steps overshoots."""


def chances_of_waits(shelf: Shelf, table: Floats, backlog: Backlog) -> Floats:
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
    share, lead_h = shelf.storm_share, shelf.lead_h
    # Orders are measured as a share of all that a lasting storm would add.
    if table[outages.ORDERS].any():
        expected = table[outages.ORDERS] - share
    else:
        curves = _orders_behind(shelf.repair_h, lead_h, *shelf.changes)
        calm, stormy = (np.interp(table[EARLIER_STORM], _LEVELS, curve) for curve in curves)
        expected = calm + table[outages.STORM] * (stormy - calm)
        expected -= weight @ expected
    per_rate = shelf.site_blocks * shelf.block.trays * shelf.block.needing * lead_h
    added = max(per_rate * (shelf.storm_rate - shelf.calm_rate), 1e-100)
    poisson = (per_rate * shelf.calm_rate / added + share) / added
    variance = share * (1 - share) * shelf.regime_h / (lead_h + shelf.regime_h) + poisson
    unknown = max(variance - weight @ expected**2, variance / 100)
    return np.asarray(expected / (_WIDENING * math.sqrt(unknown)))


@lru_cache(maxsize=256)
def _orders_behind(repair_h: float, lead_h: float, begins: float, ends: float) -> Floats:
    """The mean `outages.ORDERS` in calm and in a storm, at each of the `_LEVELS`.

    `EARLIER_STORM` follows the weather, here as a birth-death chain, and the orders follow that.
    So they are still low while a storm builds up, and still high while its repairs die away.
    """
    births = np.outer([1e-9, 1.0], np.ones_like(_LEVELS)) / (_LEVELS[1] * repair_h)
    deaths = np.arange(len(_LEVELS)) / repair_h
    chance = steady_weights(births, deaths, begins, ends)
    chance = chance / chance.sum() + 1e-100
    leaving = np.full(2, 1 / lead_h)
    return carried(chance * _LEVELS / lead_h, leaving, births, deaths, begins, ends) / chance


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

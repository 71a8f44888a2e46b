"""Which backlogs go with which conditions, where storms raise both."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from strategies.arrays import Floats
from strategies.model.supply.pipeline import outages
from strategies.model.supply.pipeline.modulated import carried, steady_weights
from strategies.model.supply.pipeline.orders import Shelf
from strategies.model.supply.pipeline.outages import EARLIER_STORM, WEIGHT
from strategies.model.supply.pipeline.stock import BACKORDERS, CHANCE, Backlog

_WIDENING = 1.5
"""Fitted to the simulator: a factor on the standard deviation of the orders, which are skewed."""
_LINGERING = 2.0
"""Fitted likewise: the part that is ranked by odds is this times repair ÷ (repair + lead time)."""
_FEWEST_ORDERS = 1e-9
_CUTS, _NEAR, _FAR = np.linspace(0, 1, 64), 9.0, 25.0
_LEVELS = np.arange(480) / 400
"""Values of `EARLIER_STORM`. They go past 1 because a chain with so many steps overshoots."""


class _Noise(NamedTuple):
    chance: Callable[[Floats], Floats]
    quantile: Callable[[Floats], Floats]


_NORMAL, _LOGISTIC = _Noise(ndtr, ndtri), _Noise(expit, logit)


def chances_of_waits(shelf: Shelf, table: Floats, backlog: Backlog) -> Floats:
    """The chance of each of the backlog's nodes in each condition.

    A block that is back now had its parts a repair time ago, so it is the backlog of that time
    which counts. The weather of that time decides the regime's nodes. Within a regime, they are
    ranked by the orders that a condition's history leads one to expect, plus normal noise.

    That noise has too short a tail after a storm. Some repairs are so long that they began while
    its backlog still stood, and their share falls only as fast as the expected orders do. So a
    part of the calm's nodes are ranked with odds in proportion to those orders.
    """
    if not shelf.storm_share:
        return np.tile(backlog.nodes[0][CHANCE], (table.shape[1], 1))
    weight, earlier = table[WEIGHT] / table[WEIGHT].sum(), np.clip(table[EARLIER_STORM], 0, 1)
    orders, (of_calm, of_storms) = _expected_orders(shelf, table), backlog.nodes
    scores = _in_deviations(shelf, orders, weight)
    calm = _by_rank(scores, weight * (1 - earlier), of_calm)
    logs = np.log(np.maximum(orders, _FEWEST_ORDERS))
    part = min(_LINGERING * shelf.repair_h / (shelf.repair_h + shelf.lead_h), 1)
    calm += part * (_by_rank(logs, weight * (1 - earlier), of_calm, _LOGISTIC) - calm)
    stormy = _by_rank(scores, weight * earlier, of_storms)
    return np.hstack([(1 - earlier)[:, None] * calm, earlier[:, None] * stormy])


def _expected_orders(shelf: Shelf, table: Floats) -> Floats:
    """`outages.ORDERS` in each condition, whether or not the table has them."""
    if table[outages.ORDERS].any():
        return np.asarray(table[outages.ORDERS])
    curves = _orders_behind(shelf.repair_h, shelf.lead_h, *shelf.changes)
    calm, stormy = (np.interp(table[EARLIER_STORM], _LEVELS, curve) for curve in curves)
    return np.asarray(calm + table[outages.STORM] * (stormy - calm))


def _in_deviations(shelf: Shelf, orders: Floats, weight: Floats) -> Floats:
    """The expected orders less their mean, in standard deviations of what is unknown."""
    share, lead_h, expected = shelf.storm_share, shelf.lead_h, orders - weight @ orders
    per_rate = shelf.site_blocks * shelf.block.trays * shelf.block.needing * lead_h
    added = max(per_rate * (shelf.storm_rate - shelf.calm_rate), 1e-100)
    poisson = (per_rate * shelf.calm_rate / added + share) / added
    variance = share * (1 - share) * shelf.regime_h / (lead_h + shelf.regime_h) + poisson
    unknown = max(variance - float(weight @ expected**2), variance / 100)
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
    orders = carried(chance * _LEVELS / lead_h, leaving, births, deaths, begins, ends)
    return np.asarray(orders / chance)


def _by_rank(scores: Floats, weight: Floats, nodes: Floats, noise: _Noise = _NORMAL) -> Floats:
    """Chances of the nodes in each condition, whose mean under `weight` is the nodes' own."""
    order = np.argsort(-nodes[BACKORDERS], kind="stable")
    if len(order) == 1:
        return np.ones((len(weight), 1))
    grid = scores.max() + _NEAR - _CUTS * (np.ptp(scores) + 2 * _NEAR)
    grid = np.r_[grid[0] + _FAR, grid, grid[-1] - _FAR]
    above = weight @ noise.chance(scores[:, None] - grid) / max(weight.sum(), 1e-300)
    wanted, reached = (
        noise.quantile(np.clip(chances, 1e-300, 1 - 1e-16))
        for chances in (np.cumsum(nodes[CHANCE, order])[:-1], above)
    )
    within = noise.chance(scores[:, None] - np.interp(wanted, reached, grid))
    return np.asarray(np.diff(within, prepend=0, append=1)[:, np.argsort(order)])

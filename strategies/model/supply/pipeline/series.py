"""A backlog of parts and a storm's queue for crews, in series, for blocks with no spare trays.

A ticket that waits for its part while that queue is long would have waited anyway. Parts also come
more evenly than trays fail, so an empty shelf shields the crews from a storm.
"""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.pipeline.orders import Shelf, steady_orders

_RELIEF, _SETTLED = 0.65, 1.5
"""Fitted: the most of a queue that is hidden, and the storm in lead times that halves that."""
_LEAST_SLACK = 0.05


def hidden(shelf: Shelf, waiting: Floats, surge: Floats, saturated: float = 0.0) -> Floats:
    """The tickets of a storm's queue, its `surge`, that those `waiting` for parts replace.

    All are counted per block. The two queues delay tickets by about the longer of them, with two
    limits. In a storm that far outlasts the lead time both settle, and their delays add up. And
    parts come faster than crews can fit them once the orders have grown by what the crews could do
    in their spare time over one lead time. Neither limit holds as far as the queue is `saturated`.
    """
    if shelf.capacity == math.inf:
        return np.zeros(np.broadcast_shapes(waiting.shape, surge.shape))
    capacity, tickets = _per_block(shelf)
    spare = max(capacity - shelf.mean(tickets), _LEAST_SLACK * capacity)
    slack = spare * shelf.lead_h * shelf.block.needing / shelf.block.ticketed
    most = smaller(surge * _RELIEF / (1 + shelf.regime_h / (_SETTLED * shelf.lead_h)), slack)
    return smaller(waiting, most + saturated * (surge - most))


def saturation(shelf: Shelf) -> float:
    """How far a storm's queue grows until so many blocks are out that the crews keep up.

    Its length then no longer depends on how late it began.
    """
    capacity, tickets = _per_block(shelf)
    growth = max(tickets[1] - capacity, 0) / shelf.changes[1]
    return float(growth**2 / (1 + growth**2))


def rush_left(shelf: Shelf, sound: Floats, at_hand: Floats) -> float:
    """About the share of a storm's queue that still forms, given the shares of trays that can fail.

    Those are by regime and number of orders, and by regime with parts `at_hand`. While the shelf is
    empty, tickets reach the crews as parts come. A rush is counted from halfway between the mean
    rate of tickets and that at which the crews fall behind.
    """
    (capacity, tickets), chance = _per_block(shelf), steady_orders(shelf, sound)
    orders, block = np.arange(sound.shape[1]), shelf.block
    raised, alone = tickets[:, None] * sound, tickets * at_hand
    delivered = orders / shelf.lead_h / shelf.site_blocks
    late = raised * (1 - block.needing / block.ticketed) + delivered
    arriving = np.where(orders > shelf.trays_held, late, raised)
    level = (np.vdot(chance, raised) + min(capacity, alone.max())) / 2
    whole = chance.sum(axis=1) @ np.maximum(alone - level, 0)
    return float(min(np.vdot(chance, np.maximum(arriving - level, 0)) / max(whole, 1e-100), 1.0))


def _per_block(shelf: Shelf) -> tuple[float, Floats]:
    """The tickets an hour that crews can finish, and that a block raises in each regime."""
    rates = np.array([shelf.calm_rate, shelf.storm_rate])
    capacity = shelf.capacity * shelf.zones / shelf.site_blocks
    return capacity, shelf.block.trays * shelf.block.ticketed * rates


def smaller(one: Floats, other: Floats | float) -> Floats:
    """A smooth minimum."""
    return np.asarray(one * other / np.cbrt(one**3 + other**3 + 1e-150))

"""How the blocks under repair lag behind the weather, and what that does to the demand for parts.

It is for blocks with no spare trays. A storm finds few of them under repair, so at first more can
fail than in the storm's mean. Once the shelf is empty, repairs start as parts come and not as trays
fail. Both make backlogs longer than if each regime always had its mean number under repair.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled
from strategies.model.supply.pipeline.modulated import carried, steady_weights
from strategies.model.supply.pipeline.orders import Shelf

_MOST_ROUNDS, _SETTLED = 40, 0.02
"""Rounds end once they move the mean orders by less than about this many trays."""
_RARE = 1e-25
"""Numbers of orders that are rarer than this keep their regime's mean."""
_FLOOR = 1e-100
"""Added to every chance, since arithmetic on numbers that underflow is slow."""


def with_lag(shelf: Shelf, sound: Floats, out: Floats) -> Floats:
    """The `sound` share of trays, by regime and number of orders, put right for the lag.

    `out` is a block's chance of being under repair in each regime, with parts at hand. The rates at
    which repairs end are those that give it.
    """
    block, changes = shelf.block, np.array(shelf.changes)
    out = np.clip(out, 1e-12, 1 - 1e-9)
    faults = block.trays * np.array([shelf.calm_rate, shelf.storm_rate])
    starting = block.ticketed * faults * (1 - out)
    leaving = np.maximum(starting + changes * (out[::-1] - out), starting / 100) / out
    # Storms that are brief beside a repair can call for a rate below that floor.
    balance = np.diag(block.ticketed * faults + leaving + changes) - np.diag(changes)[:, ::-1]
    out = np.linalg.solve(balance, block.ticketed * faults)
    rates = block.needing * faults, max(block.ticketed - block.needing, 0.0) * faults, leaving
    site = shelf.site_blocks, shelf.trays_held, shelf.lead_h
    repairing = _under_repair(out, *rates, *site, *shelf.changes, sound.shape[1])
    return np.asarray(sound * (1 - repairing) / (1 - out[:, None]))


@compiled(nogil=True)
def _under_repair(
    out: Floats,
    claiming: Floats,
    needing_none: Floats,
    leaving: Floats,
    blocks: int,
    held: int,
    lead_h: float,
    begins: float,
    ends: float,
    count: int,
) -> Floats:
    """Of the blocks that wait for no part, the share under repair at each regime and orders.

    That share sets the chances of the orders, and those set the share. Each is solved in turn.
    """
    share, births, entering = np.empty((2, count)), np.empty((2, count)), np.empty((2, count))
    others, free, deliveries = np.empty((2, count)), np.empty(count), np.empty(count)
    for orders in range(count):
        free[orders], deliveries[orders] = max(blocks - max(orders - held, 0), 0), orders / lead_h
        share[0, orders], share[1, orders] = out[0], out[1]
    for _ in range(_MOST_ROUNDS):
        for regime in range(2):
            for orders in range(count):
                each = claiming[regime] * (1 - share[regime, orders])
                births[regime, orders] = each * free[orders]
                others[regime, orders] = each * max(free[orders] - 1, 0)
        chance = steady_weights(births, deliveries, begins, ends)
        per_total = 1 / chance.sum()
        for regime in range(2):
            for orders in range(count):
                chance[regime, orders] = chance[regime, orders] * per_total + _FLOOR
            for orders in range(count):
                up = chance[regime, orders] * free[orders] * (1 - share[regime, orders])
                entering[regime, orders] = needing_none[regime] * up
                if 0 < orders <= held:  # A block took a part from the shelf.
                    entering[regime, orders] += (
                        chance[regime, orders - 1] * births[regime, orders - 1]
                    )
                if held <= orders < count - 1:  # A part came for a block that waited.
                    entering[regime, orders] += chance[regime, orders + 1] * deliveries[orders + 1]
        mean = carried(entering, leaving, others, deliveries, begins, ends)
        step = 1 - max(out[0], out[1])  # Whole steps would overshoot where many blocks are out.
        moved = 0.0
        for regime in range(2):
            for orders in range(count):
                among = chance[regime, orders] * free[orders] + _RARE
                found = min((mean[regime, orders] + _RARE * out[regime]) / among, 1 - 1e-9)
                change = found - share[regime, orders]
                share[regime, orders] += step * change
                moved += chance[regime, orders] * abs(change) * (orders + 100)
        if moved < _SETTLED:
            break
    return share

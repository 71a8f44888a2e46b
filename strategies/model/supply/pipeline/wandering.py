"""What it changes that real waits for parts are not constant, where `late_week` follows a block.

`one_block` knows how a wait wanders but not the hour, and `late_week` knows the hour but takes the
wait as constant. So the two kinds of wait are compared for a plainer block, whose tickets take one
exponential time at any hour. The factor between them is then put on the real block's waits.
"""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.pipeline import joining, late_parts, late_week, outages, stock
from strategies.model.supply.pipeline.correction import corrected_backlog
from strategies.model.supply.pipeline.orders import Shelf


def scaled(shelf: Shelf, at_hand: Floats, backlog: stock.Backlog) -> stock.Backlog:
    """The backlog with that factor as its target. `at_hand` is the table with no late parts."""
    block, mean = shelf.block, stock.regime_means(at_hand)[outages.OUT, :1]
    visit = late_parts.visits_for(block, late_parts.OUT, mean).item()
    visits = shelf.visits._replace(work_h=visit / (block.trays * shelf.calm_rate), tests_h=0.0)
    plain, table = shelf._replace(visits=visits, capacity=math.inf), np.zeros((outages.ROWS, 1))
    table[outages.OUT], table[outages.WEIGHT] = mean, 1.0
    found = corrected_backlog(plain, table)
    if found.target is None:
        return backlog._replace(target=None)
    waits, strength = late_week.waits_at(shelf, found)
    constant = late_parts.outcomes(block, np.full((2, 1, len(waits)), visit), np.array([waits] * 2))
    weekly = late_week.Weekly(constant[late_parts.OUT], strength)
    target = joining.scaled_for(plain, table, found, weekly).target
    assert target is not None and target.scales is not None
    weights = found.nodes[0][stock.CHANCE] * waits + 1e-300
    scales = np.full((2, backlog.nodes[0].shape[1]), np.average(target.scales[0], weights=weights))
    return backlog._replace(target=target._replace(scales=scales))

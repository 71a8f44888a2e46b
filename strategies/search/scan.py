"""A compiled fast path for the best reserve, where a workload's goodput is a plain product.

It gives what the general search in `best` gives, and a test holds the two equal.
"""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.supply.crews import running_blocks_wait
from strategies.model.supply.levels import levels_of
from strategies.search.layouts import Layout

_CHUNK_ENTRIES = 250_000
_MOST_CEILINGS_PER_CELL = 128


def suits(layout: Layout, reserves: Ints) -> bool:
    """Whether the compiled scan applies to a layout, and is faster than branch and bound.

    The scan needs the workload's upper bound at every reserve. That is cheap only if many cells
    have the same bound, as do those of a map that differ only in repair time.
    """
    zone = layout.zone
    if zone.inputs.size == 1 or not layout.workload.separable or running_blocks_wait(zone):
        return False
    ceilings = math.prod(_ceiling_shape(layout)) * len(reserves)
    return ceilings <= _MOST_CEILINGS_PER_CELL * zone.inputs.size


def best_reserves(layout: Layout, reserves: Ints) -> tuple[Ints, Floats]:
    """The best of some evenly spaced reserves in each cell, and its ln CETT."""
    from strategies.model.supply import product_form

    zone, shape = layout.zone, layout.zone.inputs.shape
    counts, servers, odds = product_form.pack(levels_of(zone), shape)
    cells, log_size = _by_ceiling(shape, _ceiling_shape(layout)), np.log(layout.job_share(reserves))
    choice, best = np.empty(cells.size, dtype=np.int64), np.empty(cells.size)
    rows = max(1, _CHUNK_ENTRIES // len(reserves))
    for start in range(0, len(cells), rows):
        part = cells[start : start + rows]
        ceiling = layout.workload.log_ceiling(zone.take(part[:, 0]), reserves) + log_size
        product_form.scan(
            counts, servers, odds, zone.zones, reserves, np.atleast_2d(ceiling), part, choice, best
        )
    return choice.reshape(shape), best.reshape(shape)


def _ceiling_shape(layout: Layout) -> tuple[int, ...]:
    """The shape over which the ceiling varies: cells that differ only in repair share one."""
    return layout.workload.log_ceiling(layout.zone, np.zeros(1, dtype=np.int64)).shape[:-1]


def _by_ceiling(shape: tuple[int, ...], varying: tuple[int, ...]) -> Ints:
    """Group the cells that have the same upper bound, as rows of flat positions in `shape`.

    `varying` is the shape of the bound, with length one along the axes that it does not depend on.
    """
    varying = (1,) * (len(shape) - len(varying)) + varying
    axes = sorted(range(len(shape)), key=lambda axis: varying[axis] == 1)
    cells = np.arange(math.prod(shape)).reshape(shape).transpose(axes)
    return np.ascontiguousarray(cells.reshape(math.prod(varying), -1))

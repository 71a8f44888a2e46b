"""A compiled fast path for the best reserve, where a workload's goodput is a plain product.

It gives what the general search in `best` gives, and a test holds the two equal.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.supply.crews import running_blocks_wait
from strategies.model.supply.levels import levels_of
from strategies.model.zone import Zone
from strategies.search.layouts import Layout

_CHUNK_CEILINGS, _CHUNK_PROBABILITIES = 30_000, 1_000_000
_MOST_CEILINGS_PER_CELL = 128


def suits(layout: Layout, reserves: Ints) -> bool:
    """Whether the compiled scan applies to a layout, and is faster than branch and bound.

    The scan needs the workload's upper bound at every reserve. That is cheap only if many cells
    have the same bound, as do those of a map that differ only in repair time.
    """
    zone = layout.zone
    if zone.inputs.size == 1 or not layout.workload.separable:
        return False
    ceilings = math.prod(_ceiling_shape(layout)) * len(reserves)
    return ceilings <= _MOST_CEILINGS_PER_CELL * zone.inputs.size


def best_reserves(layout: Layout, reserves: Ints) -> tuple[Ints, Floats]:
    """The best of some evenly spaced reserves in each cell, and its ln CETT."""
    zone, shape = layout.zone, layout.zone.inputs.shape
    cells = _by_ceiling(shape, _ceiling_shape(layout))
    if not running_blocks_wait(zone):
        choice, best = _scan(layout, zone, cells, reserves)
        return choice.reshape(shape), best.reshape(shape)
    # A queue for crews holds a whole distribution in each cell, so it is solved a part at a time.
    choice, best = np.empty(cells.size, dtype=np.int64), np.empty(cells.size)
    for part in _tiles(cells, max(1, _CHUNK_PROBABILITIES // zone.blocks)):
        flat, positions = part.ravel(), np.arange(part.size).reshape(part.shape)
        choice[flat], best[flat] = _scan(layout, zone.take(flat), positions, reserves)
    return choice.reshape(shape), best.reshape(shape)


def _scan(layout: Layout, zone: Zone, cells: Ints, reserves: Ints) -> tuple[Ints, Floats]:
    """Scan all the cells of `zone`, whose positions `cells` groups as `_by_ceiling` does."""
    from strategies.model.supply.product_form import pack, queued_rows, workspace
    from strategies.model.supply.reserve_scan import scan

    levels, log_size = levels_of(zone), np.log(layout.job_share(reserves))
    chains = (*pack(levels, zone.inputs.shape), queued_rows(levels, cells.size))
    buffers = workspace(zone.blocks), np.empty_like(reserves)
    found = np.empty(cells.size, dtype=np.int64), np.empty(cells.size)
    rows = max(1, _CHUNK_CEILINGS // len(reserves))
    for top in range(0, len(cells), rows):
        part = cells[top : top + rows]
        ceilings = layout.workload.log_ceiling(zone.take(part[:, 0]), reserves) + log_size
        ceilings = np.atleast_2d(ceilings)
        scan(*chains, zone.zones, reserves, ceilings, part, *buffers, *found)
    return found


def _tiles(table: Ints, most: int) -> Iterator[Ints]:
    """Rectangles of at most `most` entries that cover a table, with whole rows where they fit."""
    rows = max(1, most // table.shape[1])
    for top, left in product(range(0, len(table), rows), range(0, table.shape[1], most)):
        yield table[top : top + rows, left : left + most]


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

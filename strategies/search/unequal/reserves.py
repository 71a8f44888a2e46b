"""The best reserve for each zone, in every cell of a layout's steady state."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.backfill import backfill_gpus
from strategies.model.supply.blocks import Supply
from strategies.model.workloads import steady_workload
from strategies.model.zone import Zone
from strategies.search.layouts import Layout
from strategies.search.unequal import local
from strategies.search.unequal.lattice import Lattice

MOST_CELLS_PROVED = 64
"""With more cells at once, as in a map, the local search's answer is not checked."""
_ENTRIES_AT_ONCE = 2_000_000


def is_exact(zone: Zone, cells: int = 1) -> bool:
    """Whether the search proves its answer the best. Otherwise it is a local search."""
    separates = steady_workload(zone).separable and not zone.has_conditions
    return separates and cells <= MOST_CELLS_PROVED


def reach(zone: Zone) -> int:
    """The longest step of the local search. A rack's worth of blocks fails at once."""
    return int(np.clip(zone.blocks_per_rack // zone.group_blocks, 2, 8))


def best_reserves(layout: Layout, lattice: Lattice | None = None) -> tuple[Ints, Floats, Floats]:
    """In each cell: the reserves with the most value, their ln CETT and their ln value."""
    lattice, inputs = lattice or Lattice.of(layout.zone), layout.zone.inputs
    peak, worth = layout.peak_goodput * layout.throughput, np.zeros(())
    if layout.backfill_value is not None and layout.backfill_value.any():
        worth = layout.backfill_value / peak  # In CETT, for each GPU of backfill.
        if (shape := np.broadcast_shapes(worth.shape, inputs.shape)) != inputs.shape:
            inputs = replace(inputs, job_rate=np.broadcast_to(inputs.job_rate, (*shape, 1)))
            layout = layout.with_inputs(inputs)
    worths, found, first = np.broadcast_to(worth, inputs.shape).ravel(), [], 0
    for supply in layout.supply.chunks():
        own = worths[first : (first := first + supply.zone.inputs.size)]
        found.append(_in_chunk(layout, supply, lattice, own, is_exact(layout.zone, inputs.size)))
    reserves, log_cett, log_value = map(np.concatenate, zip(*found, strict=True))
    return (
        reserves.reshape(*inputs.shape, -1),
        log_cett.reshape(inputs.shape) + np.log(layout.throughput),
        log_value.reshape(inputs.shape) + np.log(peak),
    )


def _in_chunk(
    layout: Layout, supply: Supply, lattice: Lattice, worth: Floats, prove: bool
) -> tuple[Ints, Floats, Floats]:
    """The same for a list of cells, with value as a share of the peak goodput."""
    workload, separable = layout.workload, steady_workload(layout.zone).separable

    def log_cett(cells: Ints, reserves: Ints) -> Floats:
        shape = len(cells), reserves.shape[-2]
        if reserves.ndim == 3 and not separable:  # Cells at the same reserves go together.
            table = np.empty(shape)
            distinct, which = np.unique(reserves, axis=0, return_inverse=True)
            for index, shared in enumerate(distinct):
                alike = which.ravel() == index
                table[alike] = log_cett(cells[alike], shared)
            return table
        kept = workload.log_kept(supply.take(cells), reserves)
        return np.broadcast_to(kept + np.log(layout.job_share(reserves)), shape)

    def score(cells: Ints, reserves: Ints) -> Floats:
        columns = reserves.shape[-2]
        if columns > 1 and len(cells) * columns * layout.zone.zones > _ENTRIES_AT_ONCE:
            halves = np.array_split(reserves, 2, axis=-2)
            return np.hstack([score(cells, half) for half in halves])
        if not worth.any():
            return log_cett(cells, reserves)
        with np.errstate(divide="ignore"):
            idle = np.log(worth[cells, None] * backfill_gpus(supply.take(cells), reserves))
        return np.asarray(np.logaddexp(log_cett(cells, reserves), idle))

    cells = np.arange(len(worth))
    points, _ = local.search(score, lattice, len(cells), reach(layout.zone))
    for cell in cells if prove else ():
        from strategies.search.unequal import exact

        own = supply.take(cells[cell : cell + 1])
        points[cell] = exact.improved(layout, own, lattice, worth[cell], points[cell])
    reserves = lattice.reserves(points)[:, None]
    return reserves[:, 0], log_cett(cells, reserves)[:, 0], score(cells, reserves)[:, 0]

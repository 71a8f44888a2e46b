"""A fast path for maps with storms: tabulate the chance that no zone is short, and interpolate.

A cell has dozens of conditions. But cells that share their repair times and their racks' rates see
the same function of a block's chance of being out, so one table serves them all. Goodput agrees
with the general search to a relative 1e-5, and a test holds it to that.
"""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.supply.blocks import Supply
from strategies.model.supply.storm import chance_out, equivalent_tray_rate, storm_conditions
from strategies.model.workloads import steady_workload
from strategies.model.zone import Zone
from strategies.search.layouts import Layout

_LEAST_CELLS_PER_TABLE = 24
_CHUNK_CELLS, _CHUNK_ENTRIES = 4000, 4_000_000
_STENCIL = np.arange(-3, 5)
_LAGRANGE = np.linalg.inv(np.vander(_STENCIL, increasing=True).astype(np.float64))
"""Turns the powers of a position between points 0 and 1 into weights on the stencil's points."""


def suits(layout: Layout) -> bool:
    """Whether a workload with storms is a plain product, and enough cells share each table."""
    zone, inputs = layout.zone, layout.zone.inputs
    if inputs.storm is None or inputs.stock or zone.follows_history:
        return False
    if not steady_workload(zone).separable:
        return False
    return inputs.size >= _LEAST_CELLS_PER_TABLE * math.prod(_table_shape(zone))


def best_reserves(layout: Layout, reserves: Ints) -> tuple[Ints, Floats]:
    """The best of some reserves in each cell, and its ln CETT."""
    zone, shape = layout.zone, layout.zone.inputs.shape
    table_of = _positions(_table_shape(zone), shape)
    ceiling_of = _positions(layout.workload.log_ceiling(zone, reserves[:1]).shape[:-1], shape)
    order = np.argsort(table_of, kind="stable")
    choice, best = np.empty(len(order), dtype=np.int64), np.empty(len(order))
    most = max(1, min(_CHUNK_CELLS, _CHUNK_ENTRIES // len(reserves)))
    for cells in np.array_split(order, math.ceil(len(order) / most)):
        _, firsts, rows = np.unique(ceiling_of[cells], return_index=True, return_inverse=True)
        ceilings = _log_ceilings(layout, zone.take(cells[firsts]), reserves)
        peak = ceilings.max(axis=(1, 2))  # Taken out, so that what is left does not underflow.
        covered = _covered(zone.take(cells), table_of[cells], reserves)
        cett = (covered * np.exp(ceilings - peak[:, None, None])[rows]).sum(axis=1)
        choice[cells] = reserves[cett.argmax(axis=1)]
        with np.errstate(divide="ignore"):
            best[cells] = peak[rows] + np.log(np.maximum(cett.max(axis=1), 0))
    return choice.reshape(shape), best.reshape(shape)


def _table_shape(zone: Zone) -> tuple[int, ...]:
    """The shape over which the table varies."""
    inputs = zone.inputs
    arrays = [inputs.mttr_h, inputs.automatic_share, inputs.automatic_mttr_h]
    arrays += [array for domain in zone.inner_domains for array in (domain.rate, domain.mttr_h)]
    return np.broadcast_shapes(*(array.shape for array in arrays))[:-1]


def _positions(smaller: tuple[int, ...], shape: tuple[int, ...]) -> Ints:
    """For each cell in flat order, its flat position in a shape that broadcasts to `shape`."""
    return np.broadcast_to(np.arange(math.prod(smaller)).reshape(smaller), shape).ravel()


def _log_ceilings(layout: Layout, zone: Zone, reserves: Ints) -> Floats:
    """ln CETT if no zone were ever short: by cell, regime and reserve."""
    steady = steady_workload(zone)
    regimes = [np.atleast_2d(steady.log_ceiling(regime, reserves)) for regime in zone.regimes]
    return np.asarray(np.stack(regimes, axis=1) + np.log(layout.job_share(reserves)))


def _covered(zone: Zone, table_of: Ints, reserves: Ints) -> Floats:
    """The share of all time that is in a regime with no zone short: by cell, regime and reserve.

    The table's points are evenly spaced in the arcsine of the root of the chance of being out, in
    which the blocks down have the same standard deviation everywhere.
    """
    conditions, inputs = storm_conditions(zone), zone.inputs
    out, sharpness = conditions.chance_out, zone.blocks * (zone.zones + 1.0)
    plain = inputs.discipline == "batch" and not inputs.automatic_share.any()
    spares = zone.spare_trays if plain else 0
    if spares < zone.spare_trays:
        # Then more depends on the rate than that chance shows. The chance of any failed tray does.
        each = zone.take(conditions.cell)
        out = chance_out(replace(each, spare_trays=0), equivalent_tray_rate(each, out))
        sharpness *= zone.spare_trays + 1
    step = 0.2 / math.sqrt(sharpness)
    below, fraction = np.divmod(np.arcsin(np.sqrt(out[:, 0])) / step, 1)
    rows = 2 * conditions.cell + conditions.regime
    covered = np.empty((len(table_of), 2, len(reserves)))

    ends = np.r_[np.flatnonzero(np.diff(table_of, prepend=-1)), len(table_of)]
    for first, end in pairwise(ends):
        own = slice(*np.searchsorted(conditions.cell, [first, end]))
        points = below[own].astype(np.int64)
        grid = np.arange(points.min() + _STENCIL[0], points.max() + _STENCIL[-1] + 1)
        places = ((rows[own] - 2 * first) * len(grid) + points - grid[0])[:, None] + _STENCIL
        shares = np.vander(fraction[own], len(_STENCIL), increasing=True) @ _LAGRANGE
        shares *= conditions.weight[own]
        weights = np.bincount(places.ravel(), shares.ravel(), 2 * (end - first) * len(grid))

        one = zone.take(np.array([first]))
        rates = equivalent_tray_rate(
            replace(one, spare_trays=spares), np.sin(grid[:, None] * step) ** 2
        )
        supply = Supply(replace(one, inputs=one.inputs.while_at(rates)))
        table = np.exp(zone.zones * supply.log_covered(reserves))
        covered[first:end] = (weights.reshape(-1, len(grid)) @ table).reshape(end - first, 2, -1)
    return covered

"""Branch and bound for each zone's reserve, in one cell with constant conditions.

At a given total reserve, value depends on the split only through three sums over the zones: of
ln P(the zone is not short), of the interruptions from its domains, and of its backfill. A dynamic
program finds the best of each sum at every total, and the three together bound the value. Reserves
that cannot beat the best so far are dropped, which tightens the bound. A box of reserves that stops
shrinking is halved. With whole-rack blocks, no domains and no backfill, the first bound is reached.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.backfill import backfill_in_zone, most_backfill_gpus
from strategies.model.refined import domains_held
from strategies.model.supply.blocks import Supply
from strategies.model.zone import Zone
from strategies.search.layouts import Layout
from strategies.search.unequal.lattice import Lattice
from strategies.search.unequal.splits import best_splits, narrowed

_TIE = 1e-11
"""A design must be better by this share of its value to be looked for."""


def improved(
    layout: Layout, supply: Supply, lattice: Lattice, worth: float, point: Ints, log_value: float
) -> Ints:
    """The best point in the one cell of `supply`, given a good one and the logarithm of its value.

    Value is CETT, plus `worth` for each GPU of backfill.
    """
    zone, workload = supply.zone, layout.workload

    def log_full(where: Zone, points: Ints) -> Floats:
        """ln CETT if no zone were ever short."""
        reserves = lattice.reserves(points)
        ceiling = np.ravel(workload.log_ceiling(where, reserves))
        return np.asarray(np.log(layout.job_share(reserves)) + ceiling)

    def needed(full: Floats, idle: Floats | float) -> Floats:
        """The ln P(no zone is short) that it would take to beat the best so far."""
        with np.errstate(divide="ignore", over="ignore"):
            by_backfill = np.exp(np.log(worth * idle) - log_value)
            return np.asarray(log_value + np.log(np.maximum(1 + _TIE - by_backfill, 0)) - full)

    # With no failures of domains the split does not matter, which rules out the larger totals.
    filled = np.r_[0, np.cumsum(lattice.most)]
    any_split = lattice.clipped(np.arange(filled[-1] + 1)[:, None] - filled[:-1])
    inner = tuple(replace(d, rate=0 * d.rate) for d in zone.inner_domains)
    ideal = zone.with_inputs(replace(zone.inputs, domains=inner + zone.outer_domains))
    least = needed(
        log_full(ideal, any_split), most_backfill_gpus(zone, lattice.reserves(any_split))
    )
    if log_value == -np.inf or not (least < 0).any():
        return point
    largest = int(np.flatnonzero(least < 0)[-1])
    covered, faults, idle = _tables(supply, lattice)
    boxes = [((covered > least.min()).argmax(axis=1), lattice.most, largest)]
    while boxes:
        low, high, largest = boxes.pop()
        if (low > high).any() or (totals := min(largest, high.sum()) - low.sum() + 1) < 1:
            continue
        safest, tried = best_splits(covered, low, high, totals)
        calmest = tried if faults is None else best_splits(-faults, low, high, totals)[1]
        most_idle, idlest = best_splits(idle, low, high, totals) if worth else (0.0, tried)

        tried = np.vstack([tried, calmest, idlest])
        sums = (table[np.arange(zone.zones), tried].sum(axis=1) for table in (covered, idle))
        full = log_full(zone, tried)
        with np.errstate(divide="ignore"):
            values = np.logaddexp(full + next(sums), np.log(worth * next(sums)))
        if values.max() > log_value + _TIE:
            point, log_value = tried[values.argmax()], float(values.max())

        least = needed(full[totals : 2 * totals], most_idle)
        if not len(still_open := np.flatnonzero(safest > least)) or (low == high).all():
            continue
        fewest, most = narrowed(covered, low, high, least[: still_open[-1] + 1])
        largest = int(low.sum() + still_open[-1])
        if (most - fewest).sum() < 0.8 * (high - low).sum():
            boxes.append((fewest, most, largest))
            continue
        widest = np.arange(zone.zones) == (most - fewest).argmax()
        middle = (fewest + most) // 2
        boxes.append((np.where(widest, middle + 1, fewest), most, largest))
        boxes.append((fewest, np.where(widest, middle, most), largest))
    return lattice.in_order(point)


def _tables(site: Supply, lattice: Lattice) -> tuple[Floats, Floats | None, Floats]:
    """The terms of the three sums, with a row for each zone and a column for each of its steps.

    The interruptions are None if they are in proportion to the blocks held, whatever the split.
    """
    zone, steps = site.zone, np.arange(lattice.most.max() + 1)[:, None]
    covered, faults, idle = np.zeros((3, zone.zones, len(steps)))
    shared = [d for d in zone.inner_domains if d.racks * zone.blocks_per_rack > 1 and d.rate.any()]
    by_zone = zip(site.each, lattice.reserves(lattice.clipped(steps)).T, strict=True)
    for row, (supply, reserves) in enumerate(by_zone):
        covered[row] = np.maximum(supply.log_covered(reserves), -1e300)
        idle[row] = backfill_in_zone(supply, reserves)
        held = (supply.zone.blocks - reserves).astype(np.float64)
        for domain in shared:
            faults[row] += domain.rate.item() * domains_held(supply.zone, domain, held)
    return covered, faults if shared else None, idle

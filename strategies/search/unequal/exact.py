"""Branch and bound for each zone's reserve, in one cell with constant conditions.

At a given total reserve, value depends on the split only through three sums over the zones: G of
ln P(the zone is not short), λ of the interruptions from its domains, and B of its backfill. With A
the CETT of the split that has the least λ, if no zone were ever short,

    value ≤ A·exp(X) + worth·B,  where X = G − μ·(λ − least λ)

and μ is the least that an interruption an hour takes from ln CETT. A dynamic program finds the
largest X and B at every total. A second bound weighs them together, by a chord of the exponential.
Reserves that cannot beat the best so far are dropped, which tightens both bounds, and a box of
reserves that stops shrinking is halved. With whole-rack blocks, no domains and no backfill, the
first bound is reached at once.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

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
_MOST_BOXES = 2000


class _Box(NamedTuple):
    """Each zone's fewest and most steps, and the most in all."""

    low: Ints
    high: Ints
    largest: int


def improved(layout: Layout, supply: Supply, lattice: Lattice, worth: float, point: Ints) -> Ints:
    """The best point in the one cell of `supply`, given a good one.

    Value is CETT, plus `worth` for each GPU of backfill.
    """
    search = _Search(layout, supply, lattice, worth, point)
    boxes = search.first_box()
    for _ in range(_MOST_BOXES):
        if not boxes:
            break
        boxes += search.inside(boxes.pop())
    return lattice.in_order(search.point)


class _Search:
    """The tables of one cell, and the best point so far."""

    def __init__(
        self, layout: Layout, supply: Supply, lattice: Lattice, worth: float, point: Ints
    ) -> None:
        self.layout, self.zone, self.lattice, self.worth = layout, supply.zone, lattice, worth
        self.covered, self.faults, self.idle = _tables(supply, lattice)
        self.point, self.log_value = point, -np.inf
        self._weigh(point[None])

    def first_box(self) -> list[_Box]:
        """With no failures of domains the split does not matter, which rules out most totals."""
        zone, lattice = self.zone, self.lattice
        filled = np.r_[0, np.cumsum(lattice.most)]
        any_split = lattice.clipped(np.arange(filled[-1] + 1)[:, None] - filled[:-1])
        inner = tuple(replace(d, rate=0 * d.rate) for d in zone.inner_domains)
        ideal = zone.with_inputs(replace(zone.inputs, domains=inner + zone.outer_domains))
        idle = most_backfill_gpus(zone, lattice.reserves(any_split))
        needed = self._log_needed(idle) - self._log_full(ideal, any_split)
        if not np.isfinite(self.log_value) or not (needed < 0).any():
            return []
        low = (self.covered > needed.min()).argmax(axis=1)
        return [_Box(low, lattice.most, int(np.flatnonzero(needed < 0)[-1]))]

    def inside(self, box: _Box) -> list[_Box]:
        """Try the most promising points of a box, and return the parts that may hold a better."""
        low, high = box.low, box.high
        if (low > high).any() or (totals := min(box.largest, high.sum()) - low.sum() + 1) < 1:
            return []
        table, offset = self.covered, np.zeros(totals)
        if self.faults is None:
            most, safest = best_splits(table, low, high, totals)
            log_full = self._log_full(self.zone, safest)
        else:
            fewest_faults, calmest = best_splits(-self.faults, low, high, totals)
            log_full = self._log_full(self.zone, calmest)
            price = self._price_of_faults(box, calmest, log_full)
            table, offset = table - price * self.faults, price * fewest_faults
            most, safest = best_splits(table, low, high, totals)
        self._weigh(safest)
        idle = best_splits(self.idle, low, high, totals)[0] if self.worth else np.zeros(totals)
        log_needed = self._log_needed(idle)
        needed = log_needed - log_full + offset
        if not (still_open := most > needed).any():
            return []
        low, high = narrowed(table, low, high, np.where(still_open, needed, np.inf))
        if self.worth and (slope := np.exp(log_needed[still_open].min() - self.log_value)) > 1e-6:
            # In units of the best value, CETT falls at least this fast as X falls from its most.
            value = np.exp(self.log_value)
            table = table + self.worth / value / slope * self.idle
            with np.errstate(over="ignore"):
                lacking = 1 + _TIE - np.exp(log_full + most - offset - self.log_value)
            needed = np.where(still_open, most + lacking / slope, np.inf)
            most, richest = best_splits(table, box.low, box.high, totals)
            self._weigh(richest[still_open])
            if not (still_open := most > needed).any():
                return []
            fewest, at_most = narrowed(table, box.low, box.high, needed)
            low, high = np.maximum(low, fewest), np.minimum(high, at_most)
        return _parts(box, _Box(low, high, int(box.low.sum() + np.flatnonzero(still_open)[-1])))

    def _weigh(self, points: Ints) -> None:
        zones = np.arange(self.zone.zones)
        covered, idle = (table[zones, points].sum(axis=1) for table in (self.covered, self.idle))
        with np.errstate(divide="ignore"):
            log_idle = np.log(self.worth * idle)
        values = np.logaddexp(self._log_full(self.zone, points) + covered, log_idle)
        if values.max() > self.log_value + _TIE / 2:
            self.point, self.log_value = points[values.argmax()], float(values.max())

    def _log_full(self, zone: Zone, points: Ints) -> Floats:
        """ln CETT if no zone were ever short."""
        reserves = self.lattice.reserves(points)
        ceiling = np.ravel(self.layout.workload.log_ceiling(zone, reserves))
        return np.asarray(np.log(self.layout.job_share(reserves)) + ceiling)

    def _log_needed(self, idle: Floats) -> Floats:
        """The ln CETT that it takes to beat the best so far, with this much backfill."""
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            by_backfill = np.exp(np.log(self.worth * idle) - self.log_value)
            return np.asarray(self.log_value + np.log(np.maximum(1 + _TIE - by_backfill, 0)))

    def _price_of_faults(self, box: _Box, calmest: Ints, log_full: Floats) -> float:
        """μ: the least slope of ln CETT, at the start of the box's range of λ or over all of it."""
        assert self.faults is not None
        zones, inputs = np.arange(self.zone.zones), self.zone.inputs
        spread = max(
            float((self.faults[zones, box.low] - self.faults[zones, box.high]).sum()), 1e-6
        )
        slopes = []
        for more in (spread / 100, spread):
            worse = self.zone.with_inputs(replace(inputs, job_rate=inputs.job_rate + more))
            slopes.append((log_full - self._log_full(worse, calmest)).min() / more)
        return max(0.999 * min(slopes), 0.0)


def _parts(box: _Box, rest: _Box) -> list[_Box]:
    """What is left of a box: as it is if it has shrunk enough, and otherwise in two halves."""
    widths = rest.high - rest.low
    if (box.low == box.high).all():
        return []
    if widths.sum() < 0.8 * (box.high - box.low).sum():
        return [rest]
    widest, middle = np.arange(len(widths)) == widths.argmax(), (rest.low + rest.high) // 2
    return [
        rest._replace(low=np.where(widest, middle + 1, rest.low)),
        rest._replace(high=np.where(widest, middle, rest.high)),
    ]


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

"""The best goodput at each zone size, found on demand, and a bound that rules sizes out."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.errors import InputError
from strategies.model.workloads import steady_workload, workload_of
from strategies.model.zone import Zone
from strategies.scenario.candidates import MAX_BLOCKS_PER_ZONE
from strategies.scenario.cells import Cells
from strategies.scenario.growth import cluster_at, fewest_racks, resized, size_in_words, zone_step
from strategies.scenario.schema import Scenario
from strategies.search.design import Design
from strategies.search.effort import Progress
from strategies.search.layouts import Layout, all_layouts
from strategies.search.ranking import best_design
from strategies.search.winners import winners

DEFAULT_MOST_GPUS = 20_000_000
_SHORTEST_PERIOD_H = 1e-9


class RackCounts:
    """Zone sizes from the smallest that the domains and the drain allow, up to `most` racks."""

    def __init__(
        self, scenario: Scenario, most: int | None = None, progress: Progress | None = None
    ) -> None:
        cluster = scenario.cluster
        self.scenario, self.step = scenario, zone_step(scenario)
        limit = MAX_BLOCKS_PER_ZONE // cluster.trays_per_rack
        if most is None:
            most = min(limit, math.ceil(DEFAULT_MOST_GPUS / (cluster.gpus / cluster.most_racks)))
        least = fewest_racks(scenario)
        if not least <= most <= limit:
            raise InputError(f"{most:,} racks per zone: sizes run from {least} to {limit:,}")
        self.racks: Ints = np.arange(least, most + 1, self.step)
        self.goodputs: dict[int, float] = {}
        self._progress = progress

    def at(self, racks: int) -> Scenario:
        return resized(self.scenario, racks)

    def design(self, racks: int) -> Design | None:
        """The best design, or None if no strategy fits."""
        try:
            return best_design(self.at(racks), solver="closed-form")
        except InputError:
            return None

    def goodput(self, racks: int) -> float:
        if racks not in self.goodputs:
            if self._progress:
                what = f"Trying {size_in_words(self.scenario, racks)}"
                self._progress(what, len(self.goodputs), len(self.racks))
            self.goodputs[int(racks)] = float(winners(Cells(self.at(racks))).goodput_gpus)
        return self.goodputs[racks]

    def best(self) -> int:
        """The size with the most goodput; of sizes that do equally well, the smallest.

        Sizes are tried from the largest down, until the upper bound falls below the best so far.
        """
        best, most = int(self.racks[-1]), 0.0
        for racks, bound in zip(self.racks[::-1], self.bound[::-1], strict=True):
            if bound <= most * (1 - 1e-9):
                break
            if (goodput := self.goodput(racks)) >= most * (1 - 1e-9):
                best, most = int(racks), max(goodput, most)
        return best

    @cached_property
    def bound(self) -> Floats:
        """For each of `racks`, a goodput that no design of that size or less exceeds.

        The bound is the goodput of an ideal job: it never lacks blocks, it fills whole racks so
        that the fewest rack failures reach it, and no domain between a rack and a zone fails.
        """
        cluster = cluster_at(self.scenario, self.racks[-1])
        outer = [d for d in self.scenario.failures.domain if isinstance(d.racks, str)]
        failures = self.scenario.failures.model_copy(update={"domain": tuple(outer)})
        largest = self.scenario.model_copy(update={"cluster": cluster, "failures": failures})
        bound, by_zone = np.zeros(len(self.racks)), self.racks[:, None]
        if cluster.unequal:
            shares = np.array(self.scenario.cluster.zone_racks) / self.scenario.cluster.most_racks
            steps = np.maximum(np.floor(shares * by_zone / self.step + 0.5 + 1e-9), 1)
            by_zone = np.minimum(self.step * steps.astype(np.int64), cluster.zone_racks)
        for layout in all_layouts(Cells(largest)):
            zone = layout.zone
            drained = 0 if zone.inputs.needs.runs_in_groups else zone.drained_blocks
            groups = ((by_zone * zone.blocks_per_rack - drained) // zone.group_blocks).sum(axis=1)
            over_life = sum(share * _bound_by_groups(phase) for share, phase in layout.phases)
            bound = np.maximum(bound, np.asarray(over_life)[groups])
        return bound * (1 + 1e-9)

    def spread(self, most: int, points: int) -> list[int]:
        """About `points` sizes up to `most`, evenly spaced."""
        within = self.racks[self.racks <= most]
        places = np.linspace(0, len(within) - 1, points).round().astype(int)
        return [int(racks) for racks in np.unique(within[places])]


def _bound_by_groups(layout: Layout) -> Floats:
    """A goodput that no job of at most 0, 1, 2, ... groups exceeds: in each zone, or in all
    where they differ in size.

    A packed job meets each rack's failures once, which is as if its trays failed a little more
    often. A storm would multiply that addition too, so with storms the racks are left out.
    """
    zone = layout.zone
    levels = zone.inner_domains  # Racks, and those of their parts that have an MTTR of their own.
    per_tray = sum(level.rate for level in levels) / (zone.blocks_per_rack * zone.working_trays)
    inputs = zone.inputs
    tray_rate = inputs.tray_rate + (0.0 if inputs.storm else per_tray)
    own = inputs.tray_rate / np.maximum(tray_rate, 1e-300)
    slow, silent = (k and replace(k, share=k.share * own) for k in (inputs.slow, inputs.silent))
    packed = replace(
        inputs,
        tray_rate=tray_rate,
        slow=slow,
        silent=silent,
        swap_h=None if zone.spare_trays else inputs.swap_h,
        domains=(replace(levels[0], rate=0 * levels[0].rate), *zone.outer_domains),
    )
    reserves = zone.reserves[::-1]
    if zone.unequal:  # With no rack failures left, it does not matter which zones hold the groups.
        most = zone.blocks_by_zone // zone.group_blocks
        held = np.clip(np.arange(1, most.sum() + 1)[:, None] - (most.cumsum() - most), 0, most)
        reserves = zone.blocks_by_zone - held * zone.group_blocks
    kept = _most_kept(replace(zone, inputs=packed), reserves)
    ceiling = layout.peak_goodput * layout.job_share(reserves) * kept
    return np.asarray(np.r_[0, np.maximum.accumulate(ceiling)])


def _most_kept(zone: Zone, reserves: Ints) -> Floats:
    """A share of its time that the job keeps no more of, even if it is interrupted more often.

    The drain's moves are saves too, and suit some periods better than others, so more faults can
    make them worth more. But no pattern of saves beats the best period with no moves at all.
    """
    inputs = zone.inputs
    exact = steady_workload(zone).separable and inputs.checkpoints.period_h is not None
    if inputs.drain is None or exact or not inputs.needs.rolls_back:
        return np.exp(workload_of(zone).log_ceiling(zone, reserves))
    costs = replace(inputs.checkpoints, period_h=None, floor_h=np.full(1, _SHORTEST_PERIOD_H))
    regimes = [(np.ones(1), inputs.tray_rate)]
    if storm := inputs.storm:
        rates = storm.tray_rates(inputs.tray_rate)
        regimes = list(zip((1 - storm.share, storm.share), rates, strict=True))
    kept = np.zeros(1)
    for share, rate in regimes:
        ideal = replace(inputs, tray_rate=rate, storm=None, drain=None, checkpoints=costs)
        ceiling = steady_workload(zone.with_inputs(ideal)).log_ceiling(
            zone.with_inputs(ideal), reserves
        )
        kept = kept + share * np.exp(ceiling)
    return kept

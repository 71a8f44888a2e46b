"""One design and its surroundings, as the simulator takes them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from strategies.arrays import Ints
from strategies.scenario.hours import WEEK_H
from strategies.scenario.inputs import DomainLevel, Inputs
from strategies.scenario.reserves import Reserve, in_each_zone
from strategies.scenario.schema import Shapes
from strategies.simulation.durations import settling_time

_MOST_MIXING_FAILURES = 20_000
_SETTLING_LEAD_TIMES = 6
"""Orders start near their steady state, and this leaves e⁻⁶ of the difference."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Process:
    """Inputs of a single cell, with every choice already made.

    Racks and blocks are numbered through the zones, in the scenario's order.
    """

    inputs: Inputs
    shapes: Shapes
    trays: int
    spare_trays: int
    reserved_blocks: Reserve
    group_blocks: int
    period_h: float
    degraded: bool = False
    """If so, every tray works, and `spare_trays` is how many a block can do without."""
    samples_reserve: bool = False
    """Whether to measure the reserved blocks that are up."""

    @property
    def working_trays(self) -> int:
        return self.trays if self.degraded else self.trays - self.spare_trays

    @property
    def blocks_per_rack(self) -> int:
        return self.inputs.cluster.trays_per_rack // self.trays

    @property
    def zone_blocks(self) -> Ints:
        """The blocks in each zone."""
        racks: Ints = np.array(self.inputs.cluster.zone_racks)
        return racks * self.blocks_per_rack

    @property
    def zone_reserves(self) -> Ints:
        """The reserved blocks in each zone."""
        return np.array(in_each_zone(self.reserved_blocks, self.inputs.cluster.zones))

    @property
    def zone_groups(self) -> Ints:
        """The job's groups in each zone. A zone may have none."""
        held: Ints = np.maximum(self.zone_blocks - self.zone_reserves, 0)
        return held // self.group_blocks

    @property
    def block_zones(self) -> Ints:
        """The zone of each block."""
        return np.repeat(np.arange(self.inputs.cluster.zones), self.zone_blocks)

    @property
    def blocks(self) -> int:
        return self.inputs.cluster.racks * self.blocks_per_rack

    @property
    def groups(self) -> int:
        return int(self.zone_groups.sum())

    def domain_count(self, level: DomainLevel) -> int:
        """How many failure domains a level has."""
        return sum(-(-racks // level.racks) for racks in self._tiled(level))

    def domain_blocks(self, level: DomainLevel) -> Ints:
        """The blocks in each of a level's domains, in order. A zone's last may be smaller."""
        racks = np.array(self._tiled(level))
        counts = -(-racks // level.racks)
        sizes = np.full(counts.sum(), level.racks)
        sizes[np.cumsum(counts) - 1] = racks - (counts - 1) * level.racks
        return sizes * self.blocks_per_rack

    def _tiled(self, level: DomainLevel) -> tuple[int, ...]:
        """The racks of each stretch that a level tiles: of each zone, or of the whole site."""
        cluster = self.inputs.cluster
        return cluster.zone_racks if 1 < level.racks <= cluster.most_racks else (cluster.racks,)

    @property
    def failures_per_h(self) -> float:
        """Failures of every kind while everything is up."""
        inputs = self.inputs
        domains = sum(self.domain_count(d) * d.rate.item() for d in inputs.domains)
        return self.blocks * self.trays * inputs.tray_rate.item() + domains + inputs.job_rate.item()

    @property
    def drained_blocks(self) -> int:
        """The blocks that each zone always has drained."""
        return self.inputs.drain.racks * self.blocks_per_rack if self.inputs.drain else 0

    @property
    def moves_per_h(self) -> float:
        return 1 / self.inputs.drain.lasts_h.item() if self.inputs.drain else 0.0

    @property
    def events_per_h(self) -> float:
        """Failures, and moves of the drain."""
        return self.failures_per_h + self.moves_per_h

    @property
    def has_pipeline(self) -> bool:
        """Whether a ticket has any stage but the wait for a crew and the work itself."""
        inputs = self.inputs
        return bool(inputs.tests_h.item() or inputs.week or inputs.stock)

    @property
    def lead_h(self) -> float:
        """The supplier's mean lead time; 0 if no part is ever ordered."""
        stock = self.inputs.stock
        return stock.lead_h.item() if stock and self._orders_per_h else 0.0

    @property
    def typical_orders(self) -> float:
        """A first guess at the mean number of parts on order, from which a warm-up starts.

        Trays fail only in blocks that are not out, and each backorder holds up one failed tray.
        """
        inputs, stock = self.inputs, self.inputs.stock
        orders = self._orders_per_h * self.lead_h
        if not self.spare_trays:
            orders /= 1 + self.trays * inputs.tray_rate.item() * self._ticket_h
        if stock is None or orders <= (shelf := stock.trays.item()):
            return orders
        most_waiting = self.blocks * (self.spare_trays + 1)
        return float(orders * (most_waiting + shelf) / (most_waiting + orders))

    @property
    def _orders_per_h(self) -> float:
        """While everything is up."""
        inputs = self.inputs
        share = inputs.stock.share * (1 - inputs.automatic_share) if inputs.stock else 0.0
        return float((self.blocks * self.trays * inputs.tray_rate * share).item())

    @property
    def _crew_h(self) -> float:
        """The hours of the calendar that a ticket's hands-on work takes up."""
        week = self.inputs.week
        return float(self.inputs.work_h.item() / (week.share if week else 1))

    @property
    def _ticket_h(self) -> float:
        return float(self._crew_h + self.inputs.tests_h.item())

    @property
    def storm_cycle_h(self) -> float:
        """The mean time from the start of one storm to that of the next; 0 if there are none."""
        storm = self.inputs.storm
        return (storm.lasts_h / storm.share).item() if storm and storm.share else 0.0

    @property
    def warm_up_h(self) -> float:
        """Long enough to forget that all started up, with idle blocks scattered at random."""
        inputs, costs = self.inputs, self.inputs.checkpoints
        if not self.events_per_h:
            return 0.0
        means = [d.mttr_h.item() for d in inputs.domains if d.rate.item()] + [self._ticket_h]
        means += [inputs.automatic_mttr_h.item()] if inputs.automatic_share.item() else []
        means += [kind.found_h.item() for kind in (inputs.slow, inputs.silent) if kind]
        hours = max(means) * settling_time(self.shapes.repair_time)
        if inputs.crews:  # A queue settles within a few rounds of all the blocks.
            most_blocks = inputs.cluster.most_racks * self.blocks_per_rack
            hours += 5 * (self.spare_trays + 1) * most_blocks / inputs.crews * self._crew_h
        hours += _SETTLING_LEAD_TIMES * self.lead_h + (2 * WEEK_H if inputs.week else 0)
        turnover = sum(d.rate.item() for d in inputs.domains if d.racks * self.blocks_per_rack > 1)
        if turnover:
            mixing_h = float(np.max(5 * self.zone_reserves / (self.zone_blocks * turnover)))
            hours = max(hours, min(mixing_h, _MOST_MIXING_FAILURES / self.failures_per_h))
        if rule := self.shapes.resize:  # The job must also forget its starting size.
            hours += 4 * (rule.after + rule.takes + rule.review)
        cycle_h = costs.recovery_h.item() + (self.period_h if self.period_h < math.inf else 0)
        if inputs.drain:  # Each move starts the job afresh.
            cycle_h = min(cycle_h, inputs.drain.lasts_h.item())
        return hours + 20 * cycle_h + 20 / self.events_per_h

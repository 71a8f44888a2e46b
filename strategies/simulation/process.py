"""One design and its surroundings, as the simulator takes them."""

from __future__ import annotations

import math
from dataclasses import dataclass

from strategies.scenario.inputs import Inputs
from strategies.scenario.schema import Shapes
from strategies.simulation.durations import settling_time

_MOST_MIXING_FAILURES = 20_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Process:
    """Inputs of a single cell, with every choice already made."""

    inputs: Inputs
    shapes: Shapes
    trays: int
    spare_trays: int
    reserved_blocks: int
    group_blocks: int
    period_h: float

    @property
    def blocks_per_rack(self) -> int:
        return self.inputs.cluster.trays_per_rack // self.trays

    @property
    def zone_blocks(self) -> int:
        return self.inputs.cluster.racks_per_zone * self.blocks_per_rack

    @property
    def blocks(self) -> int:
        return self.inputs.cluster.zones * self.zone_blocks

    @property
    def zone_groups(self) -> int:
        return (self.zone_blocks - self.reserved_blocks) // self.group_blocks

    @property
    def groups(self) -> int:
        return self.inputs.cluster.zones * self.zone_groups

    @property
    def failures_per_h(self) -> float:
        """Failures of every kind while everything is up."""
        inputs = self.inputs
        domains = sum(inputs.cluster.racks // d.racks * d.rate.item() for d in inputs.domains)
        return self.blocks * self.trays * inputs.tray_rate.item() + domains + inputs.job_rate.item()

    @property
    def storm_cycle_h(self) -> float:
        """The mean time from the start of one storm to that of the next; 0 if there are none."""
        storm = self.inputs.storm
        return (storm.lasts_h / storm.share).item() if storm and storm.share else 0.0

    @property
    def warm_up_h(self) -> float:
        """Long enough to forget that all started up, with idle blocks scattered at random."""
        inputs, costs = self.inputs, self.inputs.checkpoints
        if not self.failures_per_h:
            return 0.0
        means = [d.mttr_h.item() for d in inputs.domains if d.rate.item()] + [inputs.mttr_h.item()]
        means += [inputs.automatic_mttr_h.item()] if inputs.automatic_share.item() else []
        hours = max(means) * settling_time(self.shapes.repair_time)
        if inputs.crews:  # A queue settles within a few rounds of all the blocks.
            hours += (
                5 * (self.spare_trays + 1) * self.zone_blocks / inputs.crews * inputs.mttr_h.item()
            )
        turnover = sum(d.rate.item() for d in inputs.domains if d.racks * self.blocks_per_rack > 1)
        if turnover:
            mixing_h = 5 * self.reserved_blocks / (self.zone_blocks * turnover)
            hours = max(hours, min(mixing_h, _MOST_MIXING_FAILURES / self.failures_per_h))
        if rule := self.shapes.resize:  # The job must also forget its starting size.
            hours += 4 * (rule.after + rule.takes + rule.review)
        cycle_h = costs.recovery_h.item() + (self.period_h if self.period_h < math.inf else 0)
        return hours + 20 * cycle_h + 20 / self.failures_per_h

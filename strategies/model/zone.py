"""A strategy laid onto a cluster."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from strategies.arrays import Ints
from strategies.scenario.inputs import DomainLevel, Inputs
from strategies.scenario.strategy_id import StrategyId


@dataclass(frozen=True, slots=True, kw_only=True)
class Zone:
    """Blocks of `trays` trays, `spare_trays` of them spare, placed in groups of `group_blocks`."""

    inputs: Inputs
    trays: int
    spare_trays: int
    group_blocks: int = 1
    degraded: bool = False
    """If so, every tray works, and `spare_trays` is how many a block can do without."""

    @classmethod
    def of(cls, inputs: Inputs, strategy: StrategyId) -> Zone:
        tray = inputs.cluster.gpus_per_tray
        return cls(
            inputs=inputs,
            trays=strategy.block_gpus // tray,
            spare_trays=(strategy.spare_gpus or strategy.degraded_gpus) // tray,
            degraded=strategy.degraded_gpus > 0,
        )

    @property
    def working_trays(self) -> int:
        return self.trays if self.degraded else self.trays - self.spare_trays

    @property
    def blocks_per_rack(self) -> int:
        return self.inputs.cluster.trays_per_rack // self.trays

    @property
    def blocks(self) -> int:
        return self.inputs.cluster.racks_per_zone * self.blocks_per_rack

    @property
    def zones(self) -> int:
        return self.inputs.cluster.zones

    @property
    def reserves(self) -> Ints:
        """Every reserve that leaves the job at least one whole group, smallest first."""
        return np.arange(self.blocks % self.group_blocks, self.blocks, self.group_blocks)

    @property
    def inner_domains(self) -> tuple[DomainLevel, ...]:
        """Racks, and the domains that are smaller than a zone."""
        racks, *larger = self.inputs.domains
        return (racks, *(d for d in larger if d.racks < self.inputs.cluster.racks_per_zone))

    @property
    def outer_domains(self) -> tuple[DomainLevel, ...]:
        """Domains of one or more whole zones, which no spare can cover."""
        return self.inputs.domains[len(self.inner_domains) :]

    @property
    def tickets_may_wait(self) -> bool:
        """Whether the zone can ever have more tickets than crews."""
        crews, per_tray = self.inputs.crews, self.inputs.discipline == "independent"
        return crews is not None and crews < self.blocks * max(per_tray * self.spare_trays, 1)

    @property
    def follows_history(self) -> bool:
        """Whether no closed form gives the blocks out, so that `supply.pipeline` follows them."""
        inputs, has_tests = self.inputs, self.inputs.hands_on_h is not None
        in_storms = inputs.storm is not None and (has_tests or self.tickets_may_wait)
        return inputs.week is not None or in_storms or (has_tests and self.spare_trays > 0)

    @property
    def has_conditions(self) -> bool:
        """Whether the zone is an average over conditions, and is not one such condition itself."""
        inputs = self.inputs
        changes = inputs.storm is not None or inputs.stock is not None or self.follows_history
        return changes and inputs.mean_tray_rate is None

    @property
    def drained_blocks(self) -> int:
        return self.inputs.drain.racks * self.blocks_per_rack if self.inputs.drain else 0

    @property
    def regimes(self) -> tuple[Zone, ...]:
        """A zone that has storms, in calm and then in a storm."""
        inputs = self.inputs
        assert inputs.storm is not None
        rates = inputs.storm.tray_rates(inputs.tray_rate)
        return tuple(replace(self, inputs=inputs.while_at(rate)) for rate in rates)

    def with_inputs(self, inputs: Inputs) -> Zone:
        """The same blocks on other hardware."""
        return replace(self, inputs=inputs)

    def take(self, cells: Ints) -> Zone:
        """The same zone in some of the cells."""
        return replace(self, inputs=self.inputs.take(cells))

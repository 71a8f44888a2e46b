"""A strategy laid onto a cluster."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.scenario.inputs import DomainLevel, Inputs
from strategies.scenario.reserves import Reserve
from strategies.scenario.strategy_id import StrategyId


@dataclass(frozen=True, slots=True)
class Held:
    """The blocks that a job holds over the whole site, with a column for each reserve."""

    blocks: Floats
    shares: Floats | None = None
    """Each zone's share of them, along a further axis. None means in proportion to its size."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Zone:
    """Blocks of `trays` trays, `spare_trays` of them spare, placed in groups of `group_blocks`.

    Where zones differ in size, `racks` and `blocks` are the largest zone's, and `each` lists them
    all. An array of reserves has one for all zones in each entry, or else a last axis of zones.
    """

    inputs: Inputs
    trays: int
    spare_trays: int
    group_blocks: int = 1
    degraded: bool = False
    """If so, every tray works, and `spare_trays` is how many a block can do without."""
    own_racks: int | None = None
    """Given if this stands for one of several unequal zones, and not for the whole site."""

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
    def racks(self) -> int:
        return self.own_racks or self.inputs.cluster.most_racks

    @property
    def blocks(self) -> int:
        return self.racks * self.blocks_per_rack

    @property
    def most_blocks(self) -> int:
        """In the largest zone."""
        return self.inputs.cluster.most_racks * self.blocks_per_rack

    @property
    def site_blocks(self) -> int:
        return self.inputs.cluster.racks * self.blocks_per_rack

    @property
    def blocks_by_zone(self) -> Ints:
        return np.array(self.inputs.cluster.zone_racks, dtype=np.int64) * np.int64(
            self.blocks_per_rack
        )

    @property
    def unequal(self) -> bool:
        """Whether this stands for zones of several sizes."""
        return self.inputs.cluster.unequal and self.own_racks is None

    @property
    def each(self) -> tuple[Zone, ...]:
        """Every zone of the site, in order."""
        if not self.inputs.cluster.unequal:
            return (self,) * self.zones
        return tuple(replace(self, own_racks=racks) for racks in self.inputs.cluster.zone_racks)

    def by_zone(self, reserves: Ints) -> Ints | None:
        """Some reserves with a last axis of zones, or None if every zone is like every other."""
        if reserves.ndim > 1:
            return reserves
        return np.repeat(reserves[:, None], self.zones, axis=1) if self.unequal else None

    def held(self, reserves: Ints) -> Held:
        """What the job holds at each of some reserves."""
        if (each := self.by_zone(reserves)) is None:
            return Held(self.zones * (self.blocks - reserves).astype(np.float64))
        working = (self.blocks_by_zone - each).astype(np.float64)
        total = working.sum(axis=-1)
        return Held(total, working / np.maximum(total, 1)[..., None])

    @property
    def whole(self) -> Held:
        """A job on every block."""
        return Held(np.array([float(self.site_blocks)]))

    @property
    def zones(self) -> int:
        return self.inputs.cluster.zones

    @property
    def reserves(self) -> Ints:
        """Every reserve that leaves the job at least one whole group, smallest first."""
        return np.arange(self.blocks % self.group_blocks, self.blocks, self.group_blocks)

    def in_largest(self, reserved: Reserve) -> int:
        """A reserve's blocks in the first of the largest zones."""
        return reserved[self.blocks_by_zone.argmax()] if isinstance(reserved, tuple) else reserved

    def fits(self, reserved: Reserve) -> bool:
        """Whether a reserve leaves the job whole groups, and at least one, in every zone."""
        working = self.blocks_by_zone - np.array(reserved)
        return bool(
            np.min(reserved) >= 0 and working.min() > 0 and not (working % self.group_blocks).any()
        )

    @property
    def inner_domains(self) -> tuple[DomainLevel, ...]:
        """Racks, and the domains that are smaller than a zone."""
        racks, *larger = self.inputs.domains
        return (racks, *(d for d in larger if d.racks < self.inputs.cluster.most_racks))

    @property
    def outer_domains(self) -> tuple[DomainLevel, ...]:
        """Domains of one or more whole zones, which no spare can cover."""
        return self.inputs.domains[len(self.inner_domains) :]

    def zones_under(self, domain: DomainLevel) -> int:
        """The zones that one of the `outer_domains` takes down."""
        cluster = self.inputs.cluster
        return self.zones if domain.racks == cluster.racks else domain.racks // cluster.most_racks

    def count_of(self, domain: DomainLevel) -> int:
        """The domains of one level in the whole site, counting each zone's smaller last one."""
        cluster = self.inputs.cluster
        if domain.racks >= cluster.most_racks:
            return self.zones // self.zones_under(domain)
        return sum(-(-racks // domain.racks) for racks in cluster.zone_racks)

    @property
    def has_short_domain(self) -> bool:
        """Whether the zone ends in a domain that is smaller than the rest."""
        return self.racks % self.inner_domains[-1].racks > 0

    @property
    def visits_each_tray(self) -> bool:
        """Whether a visit can leave other failed trays. With one spare tray, none ever does."""
        return self.spare_trays > 1 and self.inputs.discipline != "batch"

    @property
    def tickets_may_wait(self) -> bool:
        """Whether any zone can ever have more tickets than crews."""
        crews, per_tray = self.inputs.crews, self.inputs.discipline == "independent"
        return crews is not None and crews < self.most_blocks * max(per_tray * self.spare_trays, 1)

    @property
    def follows_history(self) -> bool:
        """Whether no closed form gives the blocks out, so that `supply.pipeline` follows them."""
        inputs, has_tests = self.inputs, self.inputs.hands_on_h is not None
        return (
            inputs.week is not None
            or (inputs.storm is not None and (has_tests or self.tickets_may_wait))
            or (has_tests and self.spare_trays > 0)
            or (self.visits_each_tray and self.tickets_may_wait)
        )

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

    def with_racks(self, racks: int | tuple[int, ...]) -> Zone:
        """The same blocks in zones of other sizes. Domains of whole zones follow them."""
        cluster = self.inputs.cluster.model_copy(update={"racks_per_zone": racks})
        inner = (replace(d, racks=min(d.racks, cluster.most_racks)) for d in self.inner_domains)
        outer = (
            replace(d, racks=min(self.zones_under(d) * cluster.most_racks, cluster.racks))
            for d in self.outer_domains
        )
        return self.with_inputs(replace(self.inputs, cluster=cluster, domains=(*inner, *outer)))

    def take(self, cells: Ints) -> Zone:
        """The same zone in some of the cells."""
        return replace(self, inputs=self.inputs.take(cells))

"""The independent causes that take a zone's blocks down: domains, racks and the blocks' trays."""

from __future__ import annotations

from dataclasses import dataclass, replace

from strategies.arrays import Floats, Ints
from strategies.model.supply.crews import queue, running_blocks_wait
from strategies.model.supply.spare_tray import outage_rate
from strategies.model.zone import Zone


@dataclass(frozen=True, slots=True, kw_only=True)
class Level:
    """Equal units that tile a zone, each of which fails at `rate` per hour while it is up.

    The number down is a birth-death chain. Without `crews`, no repair waits.
    """

    count: int
    rate: Floats
    mttr_h: Floats
    crews: int | None = None

    @property
    def servers(self) -> int:
        """The most repairs that can go on at once."""
        return min(self.crews or self.count, self.count)

    def take(self, cells: Ints) -> Level:
        """The same level in some of a list of cells."""
        rate, mttr_h = (a[cells] if a.size > 1 else a for a in (self.rate, self.mttr_h))
        return replace(self, rate=rate, mttr_h=mttr_h)


@dataclass(frozen=True, slots=True, kw_only=True)
class Levels:
    """Everything that takes blocks down, from the largest units to the blocks themselves."""

    chains: tuple[Level, ...]
    queued: Level | None = None
    """Blocks that use up their spare trays while they wait for a crew. These form no birth-death
    chain: their `rate` is a mean, and `queued_down` is solved by `crews.queue`."""
    queued_down: Floats | None = None

    @property
    def all(self) -> tuple[Level, ...]:
        return (*self.chains, self.queued) if self.queued else self.chains


def levels_of(zone: Zone) -> Levels:
    """The paper's model has each block fail on its own; the refined one has nested domains."""
    inputs = zone.inputs
    if inputs.model == "paper":
        rate = outage_rate(zone) + inputs.domains[0].rate
        return Levels(chains=(Level(count=zone.blocks, rate=rate, mttr_h=inputs.mttr_h),))
    chains = [
        Level(count=inputs.cluster.racks_per_zone // d.racks, rate=d.rate, mttr_h=d.mttr_h)
        for d in reversed(zone.inner_domains)
    ]
    queued = queue(zone) if running_blocks_wait(zone) else None
    rate, share = queued.outage_rate if queued else outage_rate(zone), inputs.automatic_share
    if share.any():
        # The network has product form. To the ticket queue, an automatic repair is only more time
        # between tickets, and the blocks that are not in the queue are independent of each other.
        chains.append(Level(count=zone.blocks, rate=share * rate, mttr_h=inputs.automatic_mttr_h))
        rate = (1 - share) * rate / (1 + share * rate * inputs.automatic_mttr_h)
    tickets = Level(count=zone.blocks, rate=rate, mttr_h=inputs.mttr_h, crews=inputs.crews)
    if queued:
        return Levels(chains=tuple(chains), queued=tickets, queued_down=queued.out)
    return Levels(chains=(*chains, tickets))

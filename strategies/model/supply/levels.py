"""The independent causes that take a zone's blocks down: domains, racks and the blocks' trays."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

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
    racks: int = 0
    """In each unit, or 0 if the units are blocks."""
    short_by: int = 0
    """The racks that the last unit lacks, where the units do not divide the zone."""
    drained: int = 0
    """If not 0, exactly this many units are down at all times, and `rate` is 0."""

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

    @property
    def uneven(self) -> tuple[Level, ...]:
        """The domains larger than a rack if any is short, which `short_domains` solves."""
        return tuple(level for level in self.chains if level.racks > 1 and self.chains[0].short_by)

    def take(self, cells: Ints) -> Levels:
        """The same levels in some of a list of cells."""
        down = None if self.queued_down is None else np.atleast_2d(self.queued_down)
        return Levels(
            chains=tuple(level.take(cells) for level in self.chains),
            queued=self.queued and self.queued.take(cells),
            queued_down=down if down is None or len(down) == 1 else down[cells],
        )


def levels_of(zone: Zone) -> Levels:
    """The paper's model has each block fail on its own; the refined one has nested domains."""
    inputs = zone.inputs
    if inputs.model == "paper":
        rate = outage_rate(zone) + inputs.domains[0].rate
        return Levels(chains=(Level(count=zone.blocks, rate=rate, mttr_h=inputs.mttr_h),))
    trays = tray_levels(zone)
    return replace(trays, chains=(*domain_levels(zone), *trays.chains))


def domain_levels(zone: Zone) -> list[Level]:
    """The domains inside a zone from the largest down to the racks, and any drained racks."""
    racks, drain = zone.racks, zone.inputs.drain
    levels = [
        Level(
            count=-(-racks // domain.racks),
            rate=domain.rate,
            mttr_h=domain.mttr_h,
            racks=domain.racks,
            short_by=-racks % domain.racks,
        )
        for domain in reversed(zone.inner_domains)
    ]
    if drain:
        levels.append(
            Level(count=racks, rate=np.zeros(1), mttr_h=np.ones(1), racks=1, drained=drain.racks)
        )
    return levels


def tray_levels(zone: Zone) -> Levels:
    """The blocks that are out for their trays, at a constant rate and with parts at hand."""
    inputs, chains = zone.inputs, []
    queued = queue(zone) if running_blocks_wait(zone) else None
    rate, share = queued.outage_rate if queued else outage_rate(zone), inputs.automatic_share
    if share.any():
        # The network has product form. To the ticket queue, an automatic repair is only more time
        # between tickets, and the blocks that are not in the queue are independent of each other.
        chains.append(Level(count=zone.blocks, rate=share * rate, mttr_h=inputs.automatic_mttr_h))
        rate = (1 - share) * rate / (1 + share * rate * inputs.automatic_mttr_h)
    if inputs.hands_on_h is not None and zone.tickets_may_wait:
        # So are tests. Each of a ticket's two stages gets its share of the rate, and so its odds.
        tested = inputs.tests_h / inputs.mttr_h
        chains.append(Level(count=zone.blocks, rate=tested * rate, mttr_h=inputs.mttr_h))
        rate = (1 - tested) * rate / (1 + rate * inputs.tests_h)
    tickets = Level(count=zone.blocks, rate=rate, mttr_h=inputs.mttr_h, crews=inputs.crews)
    if queued:
        return Levels(chains=tuple(chains), queued=tickets, queued_down=queued.out)
    return Levels(chains=(*chains, tickets))

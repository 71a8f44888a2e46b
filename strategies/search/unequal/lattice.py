"""The reserves of all zones together, counted in steps of one placement group."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from strategies.arrays import Ints
from strategies.model.zone import Zone
from strategies.scenario.reserves import Reserve, in_each_zone

_PATH_GROWTH = 1.25
_LEAPS_PER_DOMAIN = 20


@dataclass(frozen=True, slots=True, kw_only=True)
class Lattice:
    """Each zone may reserve its `least` blocks and up to `most` further steps of `step` blocks.

    A *point* is a number of steps for each zone, along a last axis.
    """

    blocks: Ints
    least: Ints
    step: int
    most: Ints
    leaps: tuple[int, ...] = ()
    """Numbers of steps that may lie between two peaks in one zone's reserve."""

    @classmethod
    def of(cls, zone: Zone) -> Lattice:
        """Every reserve that leaves the job whole groups, and at least one, in each zone."""
        blocks, step = zone.blocks_by_zone, zone.group_blocks
        least, most = blocks % step, blocks // step - 1
        return cls(blocks=blocks, least=least, step=step, most=most, leaps=_leaps(zone))

    @classmethod
    def around(cls, zone: Zone, reserved: Ints, reach: int) -> Lattice:
        """Every reserve within `reach` blocks of one, whether or not it leaves whole groups."""
        blocks, least = zone.blocks_by_zone, np.maximum(reserved - reach, 0)
        most = np.minimum(reserved + reach, blocks - 1) - least
        return cls(blocks=blocks, least=least, step=1, most=most)

    def reserves(self, points: Ints) -> Ints:
        return self.least + self.step * points

    def clipped(self, points: Ints) -> Ints:
        return np.clip(points, 0, self.most)

    def in_order(self, points: Ints) -> Ints:
        """Zones of one size are interchangeable, so the earlier gets the larger reserve."""
        ordered = points.copy()
        for size in np.unique(self.blocks):
            alike = self.blocks == size
            ordered[..., alike] = -np.sort(-points[..., alike], axis=-1)
        return ordered

    def path(self) -> Ints:
        """Points in rising order that reserve a like share of every zone, closest at the ends."""
        longest = int(self.most.max())
        count = int(np.log(longest + 1) / np.log(_PATH_GROWTH)) + 2
        near = np.geomspace(1, longest + 1, count) - 1
        shares = np.unique(np.r_[near, longest - near[::2], longest]) / max(longest, 1)
        return np.unique(np.rint(shares[:, None] * self.most).astype(np.int64), axis=0)


def _leaps(zone: Zone) -> tuple[int, ...]:
    """Covering one more domain makes another peak, up to about a domain's blocks further on."""
    racks = [domain.racks for domain in zone.inner_domains if domain.racks > 1]
    longest = 1.25 * np.array(racks) * zone.blocks_per_rack / zone.group_blocks
    shares = np.arange(1, _LEAPS_PER_DOMAIN + 1) / _LEAPS_PER_DOMAIN
    return tuple(np.unique(np.ceil(np.outer(longest, shares)).astype(np.int64)).tolist())


def moved_with_largest(zone: Zone, reserved: Reserve, largest: Ints) -> Ints:
    """Reserves by zone, as the largest zone's takes some values and the others follow.

    Each zone moves by the same share of its blocks, in whole groups if the largest does. Between
    two such points it moves evenly from one to the other, so that no reserve turns back.
    """
    blocks, own = zone.blocks_by_zone, np.array(in_each_zone(reserved, zone.zones))
    step = zone.group_blocks
    groups, rest = np.divmod(largest[:, None] - zone.in_largest(reserved), step)
    below, above = (
        np.clip(np.rint(n * blocks / zone.blocks), -(own // step), (blocks - own - 1) // step)
        for n in (groups, groups + 1)
    )
    moved = own + (step * below + rest * (above - below)).astype(np.int64)
    leading = (blocks == zone.blocks) & (own == zone.in_largest(reserved))
    exact = np.clip(own + step * groups + rest, 0, blocks - 1)
    return np.asarray(np.where(leading, exact, moved))

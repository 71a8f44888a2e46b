"""How many placement groups the whole job is missing, for schemes that run on without some."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.model.supply.blocks import Supply

MAX_GROUPS = 50_000
NEGLIGIBLE = 1e-30


@dataclass(frozen=True, slots=True, kw_only=True)
class Missing:
    """Arrays over the number of groups that lack hardware, from 0, along the last axis.

    They stop where the rest is below 1e-30.
    """

    groups: int
    group_blocks: float
    chance: Floats
    flow: Floats
    """How often, per hour, the job goes from this many to more; it comes back as often."""

    def within(self, most: int) -> tuple[Floats, Floats, Floats]:
        """With at most `most` missing: the chances and groups present; and the chance of more."""
        chance = self.chance[..., : min(most, self.groups - 1) + 1]
        present = self.groups - np.arange(chance.shape[-1], dtype=np.float64)
        return chance, present, total(self.chance[..., len(present) :])


def total(values: Floats) -> Floats:
    result: Floats = values.sum(axis=-1, keepdims=True)
    return result


def missing_groups(supply: Supply, reserved: int) -> Missing:
    zone, size = supply.zone, supply.zone.group_blocks
    per_zone = max(1, round((zone.blocks - reserved) / size))
    if zone.zones * per_zone > MAX_GROUPS:
        raise InputError(
            f"placement.group_gpus: the job would have {zone.zones * per_zone:,} groups, and "
            f"{zone.inputs.scheme} recovery is limited to {MAX_GROUPS:,}; use larger groups"
        )
    down = _trimmed(supply.down)
    count = np.arange(down.shape[-1])
    slack = np.where(count <= reserved, reserved - count, (reserved - count) % size)
    crossing = np.zeros_like(down)
    for level in supply.levels:
        blocks = zone.blocks // level.count
        crossing = crossing + down * level.rate * (
            (slack < blocks) * (zone.blocks - count) / blocks
        )
    starts = np.r_[0, np.arange(reserved + 1, len(count), size)]
    starts = starts[: per_zone + 1]
    chance, flow = (np.add.reduceat(values, starts, axis=-1) for values in (down, crossing))

    zones = 1
    for domain in zone.outer_domains:
        covered = domain.racks // zone.inputs.cluster.racks_per_zone
        chance, flow = _sum_of_copies(chance, flow, covered // zones)
        zones, odds = covered, domain.rate * domain.mttr_h
        chance, flow = _padded(chance, zones * per_zone + 1) / (1 + odds), flow / (1 + odds)
        chance[..., -1:] += odds / (1 + odds)
    chance, flow = _sum_of_copies(chance, flow, zone.zones // zones)
    stretched = (zone.blocks - reserved) / per_zone
    return Missing(groups=zone.zones * per_zone, group_blocks=stretched, chance=chance, flow=flow)


def _sum_of_copies(chance: Floats, flow: Floats, copies: int) -> tuple[Floats, Floats]:
    """The distribution of a sum of independent copies, by squaring; any one copy may cross."""
    others, power, left = np.ones(1), chance, copies - 1
    while left:
        if left % 2:
            others = _convolve(others, power)
        if left := left // 2:
            power = _convolve(power, power)
    return _convolve(others, chance), copies * _convolve(others, flow)


def _convolve(first: Floats, second: Floats) -> Floats:
    short, long = sorted((first, second), key=lambda values: values.shape[-1])
    cells = np.broadcast_shapes(short.shape[:-1], long.shape[:-1])
    result = np.zeros((*cells, short.shape[-1] + long.shape[-1] - 1))
    for shift in np.flatnonzero(_largest(short) > NEGLIGIBLE):
        result[..., shift : shift + long.shape[-1]] += short[..., shift, None] * long
    return _trimmed(result)


def _largest(values: Floats) -> Floats:
    result: Floats = values.reshape(-1, values.shape[-1]).max(axis=0)
    return result


def _trimmed(values: Floats) -> Floats:
    return values[..., : np.flatnonzero(_largest(values) > NEGLIGIBLE).max(initial=0) + 1]


def _padded(values: Floats, length: int) -> Floats:
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, length - values.shape[-1])])

"""The sizes at which an elastic job runs, and the groups that come back to it.

A job works only when no fault has struck for a whole recovery time D. Repairs go on in that time,
so a working job lacks fewer groups than the average, and fewer of them are still to return. Both
follow from the distribution of blocks down after D hours of repairs and no failures.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.jit import compiled
from strategies.model.factors import planned_checkpoints
from strategies.model.period import TINY
from strategies.model.supply.blocks import Supply
from strategies.model.workloads.groups import (
    Hardware,
    Missing,
    hardware_of,
    missing_in_job,
    missing_in_zone,
    span,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Returns:
    """Arrays with a row for each cell and a column for each reserve.

    Attributes
    ----------
    blocked
        The chance that too many groups are missing.
    missing, chance
        Two numbers of missing groups and their chances, along a first axis. They are the two-point
        Gauss rule of the unblocked states, and have the same first three moments.
    regained
        The mean number of groups that return during a recovery that no fault interrupts.
    rate
        Returns per hour, in the time when no fault has struck for a whole recovery.
    decay
        The rate per hour at which returns become rarer as the time since the last fault grows.
    """

    blocked: Floats
    missing: Floats
    chance: Floats
    regained: Floats
    rate: Floats
    decay: Floats


def returns_of(supply: Supply, reserves: Ints, groups: Ints, most: Ints) -> Returns:
    """For a job of `groups` groups at each reserve, which runs while it lacks at most `most`."""
    zone, hardware = supply.zone, hardware_of(supply)
    # A restart grows slowly with the job, so that of the largest job serves for every reserve.
    recovery_h = planned_checkpoints(zone, np.array([float(zone.blocks)])).recovery_h
    window_h = np.full(zone.inputs.size, recovery_h.ravel())
    table = _tabulate(hardware, window_h, reserves, groups, most)
    blocked, regained, rate = table[4:]
    for domain, zones in zip(zone.outer_domains, hardware.outer_zones, strict=True):
        lost = zones * groups // zone.zones
        outages = (lost <= most) * (zone.zones // zones) * domain.rate
        outages = outages / (1 + domain.rate * domain.mttr_h)
        regained = regained - outages * domain.mttr_h * lost * np.expm1(-recovery_h / domain.mttr_h)
        rate = rate + outages * np.exp(-recovery_h / domain.mttr_h)

    # Each level's repair rate counts by the returns that the level causes after a recovery.
    mttr_h, blocks = hardware.level_mttr_h, hardware.level_blocks
    weight = hardware.level_rate * np.minimum(1, zone.group_blocks / blocks)
    weight = weight * np.exp(-window_h[:, None] / mttr_h)
    decay = (weight / mttr_h).sum(axis=1) / np.maximum(weight.sum(axis=1), TINY)
    return Returns(
        blocked=blocked,
        missing=table[:2],
        chance=table[2:4],
        regained=regained,
        rate=rate,
        decay=decay[:, None],
    )


@compiled()
def _tabulate(
    hardware: Hardware, window_h: Floats, reserves: Ints, groups: Ints, most: Ints
) -> Floats:
    """Along the first axis: `missing` and `chance` (two each), `blocked`, `regained` and `rate`."""
    table = np.zeros((7, len(window_h), len(reserves)))
    table[2] = 1  # The table starts as that of a job that never lacks a group.
    for cell in range(len(window_h)):
        lowest, end = span(hardware.down[cell], hardware.rarest)
        if reserves.min() >= end - 1 and not len(hardware.outer_zones):
            continue
        down, rates = hardware.down[cell, lowest:end], hardware.level_rate[cell]
        lasting = np.exp(-window_h[cell] / hardware.level_mttr_h[cell])
        later_down = _after_repairs(hardware, cell, lowest, down, lasting)
        later_rates = rates * lasting
        for column, reserved in enumerate(reserves):
            if reserved >= end - 1 and not len(hardware.outer_zones):
                continue
            zone = missing_in_zone(hardware, lowest, down, rates, reserved, groups[column])
            job = missing_in_job(hardware, cell, zone, groups[column], most[column])
            running, entry = most[column] + 1 - job.first, table[:, cell, column]
            entry[4], unblocked = job.chance[running:].sum(), job.chance[:running].sum()
            if unblocked < TINY:
                entry[2] = 0
                continue
            entry[0], entry[1], entry[2], entry[3] = _two_points(job.first, job.chance[:running])
            # Groups return as often as they are lost, and a loss that blocks the job does not
            # count. The changes in one zone are scaled to the flow that does count.
            scale = job.flow[: running - 1].sum() / unblocked / max(zone.flow.sum(), TINY)
            later = missing_in_zone(
                hardware, lowest, later_down, later_rates, reserved, groups[column]
            )
            entry[5] = scale * max(_mean_above_first(zone) - _mean_above_first(later), 0.0)
            entry[6] = scale * later.flow.sum()
    return table


@compiled(cache=False, forceinline=True)
def _after_repairs(
    hardware: Hardware, cell: int, lowest: int, down: Floats, lasting: Floats
) -> Floats:
    """P(n blocks down), given that nothing failed in a window that repairs outlast by `lasting`.

    By Bayes' rule this is P(n) times the chance that every repair under way began before the
    window. Detailed balance gives the mean number of each level's units in repair with n blocks
    down. When each failure takes one block and no repair waits, the relative error in the change
    is only of the order of the share of blocks that are down.
    """
    later = np.zeros(len(down))
    odds = hardware.level_rate[cell] * hardware.level_mttr_h[cell] / hardware.level_blocks
    for at, chance in enumerate(down):
        units, older = 0.0, 0.0
        for level in range(len(odds)):
            blocks = hardware.level_blocks[level]
            if at >= blocks:
                share = down[at - blocks] * (hardware.blocks - lowest - at + blocks) * odds[level]
                units, older = units + share, older + share * lasting[level]
        if units > 0 and chance > 0:
            later[at] = chance * math.exp(units / chance * math.log(max(older / units, TINY)))
        elif at == 0:
            later[at] = chance
    total = later.sum()
    return later / total if total > 0 else down


@compiled(cache=False, forceinline=True)
def _mean_above_first(missing: Missing) -> float:
    mean = 0.0
    for at, chance in enumerate(missing.chance):
        mean += at * chance
    return mean


@compiled(cache=False, forceinline=True)
def _two_points(first: int, chances: Floats) -> tuple[float, float, float, float]:
    """Two values and their chances, with the total and first three moments of a distribution."""
    total = chances.sum()
    mean = _mean_above_first(Missing(first, chances, chances)) / total
    second, third = 0.0, 0.0
    for at, chance in enumerate(chances):
        second += chance * (at - mean) ** 2
        third += chance * (at - mean) ** 3
    if second <= TINY * total:
        return first + mean, first + mean, total, 0.0
    # The two distances from the mean multiply to minus the variance, and add to third/second.
    variance, middle = second / total, third / second / 2
    far = middle + math.copysign(math.sqrt(variance + middle**2), middle)
    near, far_share = -variance / far, variance / (variance + far**2)
    return first + mean + near, first + mean + far, total * (1 - far_share), total * far_share

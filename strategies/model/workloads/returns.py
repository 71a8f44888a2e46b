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
    mean_above_first,
    missing_in_job,
    missing_in_zone,
    spans_of,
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


def returns_of(supply: Supply, reserves: Ints, most: Ints) -> Returns:
    """At each reserve, for a job that runs while it lacks at most `most` groups."""
    zone, hardware = supply.zone, hardware_of(supply, reserves)
    # A restart grows slowly with the job, so that of the largest job serves for every reserve.
    recovery_h = planned_checkpoints(zone, zone.whole).recovery_h
    window_h = np.full(zone.inputs.size, recovery_h.ravel())
    table = _tabulate(hardware, window_h, most)
    blocked, regained, rate = table[4:]
    for domain, zones in zip(zone.outer_domains, hardware.outer_zones, strict=True):
        lost = zones * hardware.groups
        survived = (lost <= most) * (hardware.copies // zones)
        each = domain.rate / (1 + domain.rate * domain.mttr_h)
        back = -domain.mttr_h * np.expm1(-recovery_h / domain.mttr_h)
        regained = regained + each * back * (survived * lost).sum(axis=0)
        rate = rate + each * survived.sum(axis=0) * np.exp(-recovery_h / domain.mttr_h)

    # Each level's repair rate counts by the returns that the level causes after a recovery.
    mttr_h, sizes = hardware.level_mttr_h, hardware.blocks[:, None, None] / zone.blocks
    weight = sizes * hardware.level_rate * np.minimum(1, zone.group_blocks / hardware.level_blocks)
    weight = weight * np.exp(-window_h[:, None] / mttr_h)
    decay = (weight / mttr_h).sum(axis=(0, 2)) / np.maximum(weight.sum(axis=(0, 2)), TINY)
    return Returns(
        blocked=blocked,
        missing=table[:2],
        chance=table[2:4],
        regained=regained,
        rate=rate,
        decay=decay[:, None],
    )


@compiled()
def _tabulate(hardware: Hardware, window_h: Floats, most: Ints) -> Floats:
    """Along the first axis: `missing` and `chance` (two each), `blocked`, `regained` and `rate`."""
    table = np.zeros((7, len(window_h), len(most)))
    table[2] = 1  # The table starts as that of a job that never lacks a group.
    kinds, _, width = hardware.down.shape
    later_down, later_rates = (
        np.empty((kinds, width)),
        np.empty((kinds, len(hardware.level_blocks))),
    )
    for cell in range(len(window_h)):
        spans, prepared = spans_of(hardware, cell), False
        for column in range(len(most)):
            may_lack = len(hardware.outer_zones) > 0
            for kind in range(kinds):
                may_lack |= hardware.reserves[kind, column] < spans[kind, 1] - 1
            if not may_lack:
                continue
            for kind in range(0 if prepared else kinds):
                _after_repairs(
                    hardware,
                    kind,
                    cell,
                    spans[kind],
                    window_h[cell],
                    later_down[kind],
                    later_rates[kind],
                )
            prepared = True
            job, flow, mean = missing_in_job(hardware, cell, spans, column, most[column])
            running, entry = most[column] + 1 - job.first, table[:, cell, column]
            entry[4], unblocked = job.chance[running:].sum(), job.chance[:running].sum()
            if unblocked < TINY:
                entry[2] = 0
                continue
            entry[0], entry[1], entry[2], entry[3] = _two_points(job.first, job.chance[:running])
            # Groups return as often as they are lost, and a loss that blocks the job does not
            # count. The changes in each zone are scaled to the flow that does count.
            scale = job.flow[: running - 1].sum() / unblocked / max(flow, TINY)
            for kind in range(kinds):
                lowest, down = spans[kind, 0], later_down[kind, : spans[kind, 1] - spans[kind, 0]]
                later = missing_in_zone(hardware, kind, column, lowest, down, later_rates[kind])
                mean -= mean_above_first(later)
                entry[6] += scale * later.flow.sum()
            entry[5] = scale * max(mean, 0.0)
    return table


@compiled(cache=False, forceinline=True)
def _after_repairs(
    hardware: Hardware,
    kind: int,
    cell: int,
    span: Ints,
    window_h: float,
    later: Floats,
    rates: Floats,
) -> None:
    """Fill in P(n blocks down) over a span, given that nothing failed in a window.

    `rates` gets each level's rate of failures whose repairs outlast that window.

    By Bayes' rule this is P(n) times the chance that every repair under way began before the
    window. Detailed balance gives the mean number of each level's units in repair with n blocks
    down. When each failure takes one block and no repair waits, the relative error in the change
    is only of the order of the share of blocks that are down.
    """
    down, up = hardware.down[kind, cell, span[0] : span[1]], hardware.blocks[kind] - span[0]
    lasting, odds = np.empty(len(rates)), np.empty(len(rates))
    for level in range(len(rates)):
        rate, mttr_h = (
            hardware.level_rate[kind, cell, level],
            hardware.level_mttr_h[kind, cell, level],
        )
        lasting[level] = math.exp(-window_h / mttr_h)
        rates[level], odds[level] = (
            rate * lasting[level],
            rate * mttr_h / hardware.level_blocks[level],
        )
    for at, chance in enumerate(down):
        units, older, later[at] = 0.0, 0.0, 0.0
        for level in range(len(odds)):
            blocks = hardware.level_blocks[level]
            if at >= blocks:
                share = down[at - blocks] * (up - at + blocks) * odds[level]
                units, older = units + share, older + share * lasting[level]
        if units > 0 and chance > 0:
            later[at] = chance * math.exp(units / chance * math.log(max(older / units, TINY)))
        elif at == 0:
            later[at] = chance
    total = later[: len(down)].sum()
    for at, chance in enumerate(down):
        later[at] = later[at] / total if total > 0 else chance


@compiled(cache=False, forceinline=True)
def _two_points(first: int, chances: Floats) -> tuple[float, float, float, float]:
    """Two values and their chances, with the total and first three moments of a distribution."""
    total = chances.sum()
    mean = mean_above_first(Missing(first, chances, chances)) / total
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

"""How many placement groups the whole job is missing, for schemes that run on without some.

A zone with n blocks down and a reserve of R lacks ⌈(n − R)/G⌉ groups of G blocks. Zones are
independent but for the domains that span them, so the job's count is a convolution of the zones'.
The functions for one cell and one reserve are compiled; each workload loops over them. Their
inner loops use plain indices, since a slice or an iterator there doubles the time.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.errors import InputError
from strategies.jit import compiled
from strategies.model.supply.blocks import Supply

MAX_GROUPS = 50_000
NEGLIGIBLE = 1e-30
_BELOW_ROUNDING = 1e-17


class Hardware(NamedTuple):
    """A supply as plain arrays for compiled code. Each table has a row for each cell."""

    zones: int
    blocks: int
    group_blocks: int
    down: Floats
    rarest: float
    """Large numbers of blocks down are left out once their chance is below this. A single cell
    keeps a longer tail, which changes no goodput but shows how small its blocking is."""
    level_blocks: Ints
    """The blocks that one failure takes down, for each of the supply's levels."""
    level_rate: Floats
    level_mttr_h: Floats
    outer_zones: Ints
    """The zones under each domain of whole zones, smallest first."""
    outer_odds: Floats
    """The odds that such a domain is down."""


class Missing(NamedTuple):
    """A distribution of the number of groups that lack blocks, with negligible ends cut off."""

    first: int
    """The number to which the first entry of each array belongs."""
    chance: Floats
    flow: Floats
    """How often, per hour, a failure within a zone raises the number from this value."""


class States(NamedTuple):
    """Every number of missing groups up to a limit that is not negligible, as flat lists."""

    cell: Ints
    column: Ints
    """The position of the reserve among those that were asked for."""
    missing: Ints
    chance: Floats
    beyond: Floats
    """The chance of more than the limit, with a row for each cell and a column for each reserve."""


def missing_states(supply: Supply, reserves: Ints, groups: Ints, most: Ints) -> States:
    """For a job of `groups` groups at each reserve, the states in which it lacks at most `most`."""
    return States(*_list_states(hardware_of(supply), reserves, groups, most))


def hardware_of(supply: Supply) -> Hardware:
    zone, levels, cells = supply.zone, supply.levels, supply.zone.inputs.size

    def table(columns: list[Floats]) -> Floats:
        result = np.empty((cells, len(columns)))
        for index, column in enumerate(columns):
            result[:, index] = column.ravel()
        return result

    racks, outer = zone.inputs.cluster.racks_per_zone, zone.outer_domains
    return Hardware(
        zones=zone.zones,
        blocks=zone.blocks,
        group_blocks=zone.group_blocks,
        down=supply.down,
        rarest=NEGLIGIBLE if cells == 1 else _BELOW_ROUNDING,
        level_blocks=np.array([zone.blocks // level.count for level in levels], dtype=np.int64),
        level_rate=table([level.rate for level in levels]),
        level_mttr_h=table([level.mttr_h for level in levels]),
        outer_zones=np.array([domain.racks // racks for domain in outer], dtype=np.int64),
        outer_odds=table([domain.rate * domain.mttr_h for domain in outer]),
    )


def job_groups(supply: Supply, reserves: Ints) -> tuple[Ints, Floats]:
    """At each reserve, the job's groups, and the blocks in each once they are stretched to fit."""
    zone = supply.zone
    working = zone.blocks - reserves
    groups = zone.zones * np.maximum(np.rint(working / zone.group_blocks), 1).astype(np.int64)
    if groups.max() > MAX_GROUPS:
        raise InputError(
            f"placement.group_gpus: the job would have {groups.max():,} groups, and "
            f"{zone.inputs.scheme} recovery is limited to {MAX_GROUPS:,}; use larger groups"
        )
    return groups, zone.zones * working / groups


@compiled()
def _list_states(
    hardware: Hardware, reserves: Ints, groups: Ints, most: Ints
) -> tuple[Ints, Ints, Ints, Floats, Floats]:
    cells = []
    columns = []
    numbers = []
    chances = []
    beyond = np.zeros((len(hardware.down), len(reserves)))
    for cell in range(len(hardware.down)):
        lowest, end = span(hardware.down[cell], hardware.rarest)
        down, rates = hardware.down[cell, lowest:end], hardware.level_rate[cell]
        for column in range(len(reserves)):
            reserved = reserves[column]
            zone = missing_in_zone(hardware, lowest, down, rates, reserved, groups[column])
            job = missing_in_job(hardware, cell, zone, groups[column], most[column])
            within = job.chance[: most[column] + 1 - job.first]
            beyond[cell, column], least = job.chance[len(within) :].sum(), 1e-16 * within.sum()
            for at in range(len(within)):
                if within[at] > least:
                    cells.append(cell)
                    columns.append(column)
                    numbers.append(job.first + at)
                    chances.append(within[at])
    return np.array(cells), np.array(columns), np.array(numbers), np.array(chances), beyond


@compiled(cache=False)
def span(values: Floats, rarest: float) -> tuple[int, int]:
    """The start and the end of the slice outside which the values are negligible."""
    start, end = 0, len(values)
    while end > 1 and values[end - 1] <= rarest:
        end -= 1
    while start < end - 1 and values[start] <= NEGLIGIBLE:
        start += 1
    return start, end


@compiled(cache=False, forceinline=True)
def missing_in_zone(
    hardware: Hardware, lowest: int, down: Floats, rates: Floats, reserved: int, groups: int
) -> Missing:
    """The groups that one zone lacks, given P(n blocks down) for n from `lowest`.

    `rates` are the failure rates of the levels, and `groups` is the whole job's number.
    """
    size, held, highest = hardware.group_blocks, groups // hardware.zones, lowest + len(down) - 1
    first = min(max(-((reserved - lowest) // size), 0), held)
    last = min(max(-((reserved - highest) // size), 0), held)
    chance, flow = np.zeros(last + 1 - first), np.zeros(last + 1 - first)
    start = lowest
    for lacking in range(first, last + 1):
        # With more blocks down than this edge, the zone lacks a further group.
        edge = reserved + lacking * size if lacking < held else 2 * hardware.blocks
        end, total = min(edge, highest) + 1, 0.0
        for count in range(start, end):
            total += down[count - lowest]
        chance[lacking - first] = total
        for level in range(len(rates)):
            blocks, exposed = hardware.level_blocks[level], 0.0
            for count in range(max(edge + 1 - blocks, start), end):
                exposed += down[count - lowest] * (hardware.blocks - count)
            flow[lacking - first] += rates[level] * exposed / blocks
        start = end
    return Missing(first, chance, flow)


@compiled(cache=False, forceinline=True)
def missing_in_job(hardware: Hardware, cell: int, zone: Missing, groups: int, most: int) -> Missing:
    """The groups that all zones lack together. Every number above `most` counts as `most` + 1."""
    part, zones = zone, 1
    for index in range(len(hardware.outer_zones)):
        covered = hardware.outer_zones[index]
        part, zones = _sum_of_copies(part, covered // zones, most + 1), covered
        lost = min(covered * (groups // hardware.zones), most + 1)
        chance, flow = np.zeros(lost + 1 - part.first), np.zeros(lost + 1 - part.first)
        up = 1 / (1 + hardware.outer_odds[cell, index])
        for at in range(len(part.chance)):
            chance[at], flow[at] = up * part.chance[at], up * part.flow[at]
        chance[-1] += up * hardware.outer_odds[cell, index]
        part = Missing(part.first, chance, flow)
    return _sum_of_copies(part, hardware.zones // zones, most + 1)


@compiled(cache=False)
def _sum_of_copies(one: Missing, copies: int, cap: int) -> Missing:
    """The sum of independent copies, up to `cap`. Any one copy may cause the flow."""
    first, width = one.first * copies, len(one.chance)
    if first >= cap:
        return Missing(cap, np.ones(1), np.zeros(1))
    last = min(cap - first, copies * (width - 1))
    chance, flow = np.zeros(last + width), np.zeros(last + width)
    chance[0], used = 1, 1
    for copy in range(copies):
        # From the top down, each entry can be spread in place over those above it.
        for at in range(used - 1, -1, -1):
            weight, chance[at] = chance[at], 0
            if weight > NEGLIGIBLE**2:
                for step in range(width):
                    chance[np.uint64(at + step)] += weight * one.chance[step]
                if copy == copies - 1:
                    for step in range(width):
                        flow[np.uint64(at + step)] += copies * weight * one.flow[step]
        for at in range(last + 1, used + width - 1):
            chance[last], chance[at] = chance[last] + chance[at], 0
        used = min(used + width - 1, last + 1)
        while used > 1 and chance[used - 1] == 0:
            used -= 1
    return Missing(first, chance[:used], flow[:used])

"""How many placement groups the whole job is missing, for schemes that run on without some.

A zone with n blocks down and a reserve of R lacks ⌈(n − R)/G⌉ groups of G blocks. Zones are
independent but for the domains that span them, so the job's count is a convolution of the zones'.
The functions for one cell and one reserve are compiled; each workload loops over them.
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


class Hardware(NamedTuple):
    """A supply as plain arrays for compiled code. Each table has a row for each cell."""

    zones: int
    blocks: int
    group_blocks: int
    down: Floats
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
        lowest, end = span(hardware.down[cell])
        down, rates = hardware.down[cell, lowest:end], hardware.level_rate[cell]
        for column, reserved in enumerate(reserves):
            zone = missing_in_zone(hardware, lowest, down, rates, reserved, groups[column])
            job = missing_in_job(hardware, cell, zone, groups[column], most[column])
            within = job.chance[: most[column] + 1 - job.first]
            beyond[cell, column], least = job.chance[len(within) :].sum(), 1e-16 * within.sum()
            for at, chance in enumerate(within):
                if chance > least:
                    cells.append(cell)
                    columns.append(column)
                    numbers.append(job.first + at)
                    chances.append(chance)
    return np.array(cells), np.array(columns), np.array(numbers), np.array(chances), beyond


@compiled(cache=False)
def span(values: Floats) -> tuple[int, int]:
    """The start and the end of the slice outside which the values are negligible."""
    start, end = 0, len(values)
    while end > 1 and values[end - 1] <= NEGLIGIBLE:
        end -= 1
    while start < end - 1 and values[start] <= NEGLIGIBLE:
        start += 1
    return start, end


@compiled(cache=False)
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
        for level, blocks in enumerate(hardware.level_blocks):
            exposed = 0.0
            for count in range(max(edge + 1 - blocks, start), end):
                exposed += down[count - lowest] * (hardware.blocks - count)
            flow[lacking - first] += rates[level] * exposed / blocks
        start = end
    return Missing(first, chance, flow)


@compiled(cache=False)
def missing_in_job(hardware: Hardware, cell: int, zone: Missing, groups: int, most: int) -> Missing:
    """The groups that all zones lack together. Every number above `most` counts as `most` + 1."""
    part, zones = zone, 1
    for index, covered in enumerate(hardware.outer_zones):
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
    """The sum of independent copies, by repeated squaring. Any one copy may cause the flow."""
    if one.first * copies >= cap:
        return Missing(cap, np.ones(1), np.zeros(1))
    # Each array counts from its own least value, so that all of them have the same room to the cap.
    room = cap - one.first * copies
    others, power, left = np.ones(1), one.chance, copies - 1
    while left:
        if left % 2:
            others = _convolve(others, power, room)
            others = others[: span(others)[1]]
        left //= 2
        if left:
            power = _convolve(power, power, room)
            power = power[: span(power)[1]]
    chance, flow = _convolve(others, one.chance, room), _convolve(others, one.flow, room)
    flow *= copies
    return Missing(one.first * copies, chance, flow)


@compiled(cache=False)
def _convolve(first: Floats, second: Floats, cap: int) -> Floats:
    """The convolution, with all the entries from `cap` onwards added into one."""
    if len(first) > len(second):
        first, second = second, first
    result = np.zeros(len(first) + len(second) - 1)
    for shift, weight in enumerate(first):
        if weight > NEGLIGIBLE**2:
            shifted = result[shift:]
            for at in range(len(second)):
                shifted[at] += weight * second[at]
    if len(result) > cap:
        result[cap] = result[cap:].sum()
    return result[: cap + 1]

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
from strategies.model.supply.levels import Level
from strategies.model.zone import Zone

MAX_GROUPS = 50_000
NEGLIGIBLE = 1e-30
_BELOW_ROUNDING = 1e-17


class Hardware(NamedTuple):
    """A supply and some reserves as plain arrays for compiled code.

    Zones that are all alike are solved once, as one *kind*; otherwise each is a kind of its own.
    Tables have an axis of kinds, and then one of cells or of reserves.
    """

    copies: int
    """The zones of each kind."""
    blocks: Ints
    group_blocks: int
    reserves: Ints
    groups: Ints
    """Those that the job has in a zone."""
    down: Floats
    rarest: float
    """Large numbers of blocks down are left out once their chance is below this. A single cell
    keeps a longer tail, which changes no goodput but shows how small its blocking is."""
    level_blocks: Ints
    """The blocks that one failure takes down, for each level. This has no axis of kinds."""
    level_rate: Floats
    level_mttr_h: Floats
    outer_zones: Ints
    """The zones under each domain of whole zones, smallest first."""
    outer_odds: Floats
    """The odds that such a domain is down, with a row for each cell."""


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


def missing_states(supply: Supply, reserves: Ints, most: Ints) -> States:
    """At each reserve, the states in which the job lacks at most `most` groups."""
    return States(*_list_states(hardware_of(supply, reserves), most))


def hardware_of(supply: Supply, reserves: Ints) -> Hardware:
    zone, cells, outer = supply.zone, supply.zone.inputs.size, supply.zone.outer_domains
    each = zone.by_zone(reserves)
    kinds = (supply,) if each is None else supply.each
    if len(kinds) > 1 and any(1 < zone.zones_under(domain) < zone.zones for domain in outer):
        raise InputError(
            f"reserved_blocks: with {zone.inputs.scheme} recovery and a failure domain that spans "
            "some of the zones, all zones must have the same reserve; give one number"
        )

    def table(columns: list[Floats]) -> Floats:
        result = np.empty((cells, len(columns)))
        for index, column in enumerate(columns):
            result[:, index] = column.ravel()
        return result

    # A kind may have a level of blocks more than another. An idle one stands in for it.
    longest = max((kind.levels for kind in kinds), key=len)
    idle = Level(count=1, rate=np.zeros(1), mttr_h=np.ones(1))
    levels = [(*kind.levels, *[idle] * (len(longest) - len(kind.levels))) for kind in kinds]
    down = supply.down[None]
    if len(kinds) > 1:
        width = max(kind.down.shape[1] for kind in kinds)
        down = np.stack([np.pad(k.down, [(0, 0), (0, width - k.down.shape[1])]) for k in kinds])
    sizes = [level.racks * zone.blocks_per_rack or 1 for level in longest]
    return Hardware(
        copies=zone.zones // len(kinds),
        blocks=np.array([kind.zone.blocks for kind in kinds]),
        group_blocks=zone.group_blocks,
        reserves=np.ascontiguousarray(reserves[None] if each is None else each.T),
        groups=np.ascontiguousarray(_groups_by_kind(zone, reserves)),
        down=down,
        rarest=NEGLIGIBLE if cells == 1 else _BELOW_ROUNDING,
        level_blocks=np.array(sizes, dtype=np.int64),
        level_rate=np.stack([table([level.rate for level in own]) for own in levels]),
        level_mttr_h=np.stack([table([level.mttr_h for level in own]) for own in levels]),
        outer_zones=np.array([zone.zones_under(domain) for domain in outer], dtype=np.int64),
        outer_odds=table([domain.rate * domain.mttr_h for domain in outer]),
    )


def _groups_by_kind(zone: Zone, reserves: Ints) -> Ints:
    each = zone.by_zone(reserves)
    working = (zone.blocks - reserves)[None] if each is None else (zone.blocks_by_zone - each).T
    return np.maximum(np.rint(working / zone.group_blocks), 1).astype(np.int64)


def job_groups(supply: Supply, reserves: Ints) -> tuple[Ints, Floats]:
    """At each reserve, the job's groups, and the blocks in each once they are stretched to fit."""
    zone = supply.zone
    by_kind = _groups_by_kind(zone, reserves)
    groups = by_kind.sum(axis=0) * (zone.zones // len(by_kind))
    if groups.max() > MAX_GROUPS:
        raise InputError(
            f"placement.group_gpus: the job would have {groups.max():,} groups, and "
            f"{zone.inputs.scheme} recovery is limited to {MAX_GROUPS:,}; use larger groups"
        )
    return groups, zone.held(reserves).blocks / groups


@compiled()
def _list_states(hardware: Hardware, most: Ints) -> tuple[Ints, Ints, Ints, Floats, Floats]:
    cells = []
    columns = []
    numbers = []
    chances = []
    beyond = np.zeros((hardware.down.shape[1], len(most)))
    for cell in range(len(beyond)):
        spans = spans_of(hardware, cell)
        for column in range(len(most)):
            job = missing_in_job(hardware, cell, spans, column, most[column])[0]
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
def spans_of(hardware: Hardware, cell: int) -> Ints:
    """For each kind, the start and the end of the blocks down that are not negligible."""
    spans = np.empty((len(hardware.blocks), 2), dtype=np.int64)
    for kind in range(len(spans)):
        values = hardware.down[kind, cell]
        start, end = 0, len(values)
        while end > 1 and values[end - 1] <= hardware.rarest:
            end -= 1
        while start < end - 1 and values[start] <= NEGLIGIBLE:
            start += 1
        spans[kind, 0], spans[kind, 1] = start, end
    return spans


@compiled(cache=False, forceinline=True)
def missing_in_zone(
    hardware: Hardware, kind: int, column: int, lowest: int, down: Floats, rates: Floats
) -> Missing:
    """The groups that one zone lacks, given P(n blocks down) for n from `lowest`.

    `rates` are the failure rates of the levels.
    """
    size, own_blocks, highest = hardware.group_blocks, hardware.blocks[kind], lowest + len(down) - 1
    reserved, held = hardware.reserves[kind, column], hardware.groups[kind, column]
    first = min(max(-((reserved - lowest) // size), 0), held)
    last = min(max(-((reserved - highest) // size), 0), held)
    chance, flow = np.zeros(last + 1 - first), np.zeros(last + 1 - first)
    start = lowest
    for lacking in range(first, last + 1):
        # With more blocks down than this edge, the zone lacks a further group.
        edge = reserved + lacking * size if lacking < held else 2 * own_blocks
        end, total = min(edge, highest) + 1, 0.0
        for count in range(start, end):
            total += down[count - lowest]
        chance[lacking - first] = total
        for level in range(len(rates)):
            blocks, exposed = hardware.level_blocks[level], 0.0
            for count in range(max(edge + 1 - blocks, start), end):
                exposed += down[count - lowest] * (own_blocks - count)
            flow[lacking - first] += rates[level] * exposed / blocks
        start = end
    return Missing(first, chance, flow)


@compiled(cache=False, forceinline=True)
def missing_in_job(
    hardware: Hardware, cell: int, spans: Ints, column: int, most: int
) -> tuple[Missing, float, float]:
    """The groups that all zones lack together. Every number above `most` counts as `most` + 1.

    Also returns the sums, over one zone of each kind, of the flow and of `mean_above_first`.
    """
    job, flow, mean = _missing_in_kind(hardware, cell, spans, column, most + 1, 0 * most)
    for kind in range(1, len(spans)):
        own, own_flow, own_mean = _missing_in_kind(hardware, cell, spans, column, most + 1, kind)
        job, flow, mean = _sum_of_two(job, own, most + 1), flow + own_flow, mean + own_mean
    for index in range(len(hardware.outer_zones)):
        if hardware.outer_zones[index] > hardware.copies:  # It takes the whole site down.
            job = _or_lost(job, most + 1, hardware.outer_odds[cell, index])
    return job, flow, mean


@compiled(cache=False, forceinline=True)
def _missing_in_kind(
    hardware: Hardware, cell: int, spans: Ints, column: int, cap: int, kind: int
) -> tuple[Missing, float, float]:
    lowest, rates = spans[kind, 0], hardware.level_rate[kind, cell]
    down = hardware.down[kind, cell, lowest : spans[kind, 1]]
    zone = missing_in_zone(hardware, kind, column, lowest, down, rates)
    part, zones = zone, 1
    for index in range(len(hardware.outer_zones)):
        covered = hardware.outer_zones[index]
        if covered <= hardware.copies:
            part, zones = _sum_of_copies(part, covered // zones, cap), covered
            lost = min(covered * hardware.groups[kind, column], cap)
            part = _or_lost(part, lost, hardware.outer_odds[cell, index])
    part = _sum_of_copies(part, hardware.copies // zones, cap)
    return part, zone.flow.sum(), mean_above_first(zone)


@compiled(cache=False, forceinline=True)
def mean_above_first(missing: Missing) -> float:
    mean = 0.0
    for at, chance in enumerate(missing.chance):
        mean += at * chance
    return mean


@compiled(cache=False, forceinline=True)
def _or_lost(part: Missing, lost: int, odds: float) -> Missing:
    """The same under a domain which, with these odds, is down and takes `lost` groups."""
    chance, flow = np.zeros(lost + 1 - part.first), np.zeros(lost + 1 - part.first)
    up = 1 / (1 + odds)
    for at in range(len(part.chance)):
        chance[at], flow[at] = up * part.chance[at], up * part.flow[at]
    chance[-1] += up * odds
    return Missing(part.first, chance, flow)


@compiled(cache=False)
def _sum_of_two(one: Missing, other: Missing, cap: int) -> Missing:
    """The sum of two independent numbers, up to `cap`."""
    first = min(one.first + other.first, cap)
    last = min(cap - first, len(one.chance) + len(other.chance) - 2)
    chance, flow = np.zeros(last + 1), np.zeros(last + 1)
    for ours in range(len(one.chance)):
        for theirs in range(len(other.chance)):
            at = min(ours + theirs, last)
            chance[at] += one.chance[ours] * other.chance[theirs]
            flow[at] += (
                one.flow[ours] * other.chance[theirs] + one.chance[ours] * other.flow[theirs]
            )
    return Missing(first, chance, flow)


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

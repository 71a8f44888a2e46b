"""The fewest racks on which one layout keeps a job of fixed size under a blocking target."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cache

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.zone import Zone
from strategies.scenario.candidates import MAX_BLOCKS_PER_ZONE
from strategies.scenario.growth import cluster_at, fewest_racks, resized, zone_step
from strategies.scenario.inputs import Inputs
from strategies.scenario.reserves import Reserve, listed, reserve_from
from strategies.scenario.schema import Scenario
from strategies.search.bisection import first_true
from strategies.search.design import Design
from strategies.search.layouts import Layout
from strategies.search.unequal.lattice import Lattice
from strategies.search.unequal.local import climb
from strategies.search.waits import without_waits
from strategies.search.work_out import work_out

LEAST_TARGET = 1e-20
_MOST_GROWTH = 64
_LEVEL_ON_GRIDS = 1e-3
"""The repair pipeline is solved on grids, so its blocking is never level to the last digits."""


def racks_for(
    scenario: Scenario, layout: Layout, job_gpus: int, target: float
) -> tuple[int, Design]:
    """The fewest racks that meet the target, and their design; or else as many as still help.

    Their number is doubled until it is enough, then bisected. Only with a stock can more racks add
    blocking, since idle ones fail too and drain the shelf. Blocking then has one earlier dip.
    """
    zone, step = layout.zone, zone_step(scenario)
    group_gpus = zone.group_blocks * zone.working_trays * scenario.cluster.gpus_per_tray
    working = zone.group_blocks * math.ceil(job_gpus / (zone.zones * group_gpus))
    least = max(step * math.ceil(working / (zone.blocks_per_rack * step)), fewest_racks(scenario))
    if zone.unequal:
        groups = max(math.ceil(job_gpus / group_gpus), zone.zones)
        least = _least_that_holds(scenario, zone, groups)

    on_grids = zone.follows_history or zone.inputs.stock is not None

    def at(racks: int) -> tuple[Layout, Reserve]:
        sized = layout.with_inputs(Inputs.of(resized(scenario, racks)))
        if zone.unequal:
            return sized, _shared_out(sized, groups)
        spare = sized.zone.blocks - working
        return sized, spare if zone.inputs.needs.trains else spare % zone.group_blocks

    @cache
    def blocking(racks: int) -> float:
        return _blocked(*at(racks))

    def stuck(racks: int, before: float, now: float) -> bool:
        """Blocking can be level merely because a phase or a storm is still far short of spares.

        It is a floor only if unlimited spares would not lower it, or if an end to waiting would.
        """
        if not math.isclose(before, now, rel_tol=_LEVEL_ON_GRIDS if on_grids else 1e-9):
            return False
        sized, reserved = at(racks)
        no_queue = without_waits(sized, ["parts", "crews"])
        floor = _blocked(sized, reserved, never_short=True)
        return _blocked(no_queue, reserved) <= max(floor * (1 + 1e-6), (floor + now) / 2)

    limit = min(
        _MOST_GROWTH * least + 1000 * step, MAX_BLOCKS_PER_ZONE // scenario.cluster.trays_per_rack
    )
    extra, before = step, math.inf
    while (floor := blocking(least + extra)) > target:
        if least + 2 * extra > limit or (extra > least and stuck(least + extra, before, floor)):
            break
        extra, before = 2 * extra, floor
    racks = least + extra
    if floor <= target:
        options = range(least, racks + 1, step)
        racks = options[bisect_left(options, True, key=lambda racks: blocking(racks) <= target)]
    if zone.inputs.stock:
        racks = _in_earlier_dip(range(least, racks, step), at, blocking, target) or racks
    return racks, work_out(*at(racks))


def _in_earlier_dip(
    sizes: range,
    at: Callable[[int], tuple[Layout, Reserve]],
    blocking: Callable[[int], float],
    target: float,
) -> int | None:
    """The first size to meet the target before blocking rises, from where an ample stock would."""

    def enough_with_parts_at_hand(racks: int) -> bool:
        sized, reserved = at(racks)
        return _blocked(without_waits(sized, ["parts"]), reserved) <= target

    def ends_the_fall(racks: int) -> bool:
        return blocking(racks) <= target or blocking(racks + sizes.step) > blocking(racks)

    sizes = sizes[first_true(sizes, enough_with_parts_at_hand) :]
    dip = sizes[first_true(sizes, ends_the_fall) :]
    return dip[0] if dip and blocking(dip[0]) <= target else None


def _least_that_holds(scenario: Scenario, zone: Zone, groups: int) -> int:
    """The smallest size of an unequal site that has room for some groups, and one in each zone."""

    def holds(racks: int) -> bool:
        room = (
            np.array(cluster_at(scenario, racks).zone_racks)
            * zone.blocks_per_rack
            // zone.group_blocks
        )
        return bool(room.min() > 0 and room.sum() >= groups)

    sizes = range(fewest_racks(scenario), 10**12, zone_step(scenario))
    return sizes[bisect_left(sizes, True, key=holds)]


def _shared_out(layout: Layout, groups: int) -> Reserve:
    """The reserves of a job of some groups, once no move of a group makes it less often blocked.

    The search starts from `_best_apart`, or from like shares of every zone if those do better.
    """
    lattice = Lattice.of(layout.zone)
    if not layout.zone.inputs.needs.trains:
        return reserve_from(lattice.least)
    spare = int(lattice.most.sum()) + layout.zone.zones - groups
    starts = np.array([_in_proportion(spare, lattice.most), _best_apart(layout, lattice, spare)])

    def score(_: Ints, reserves: Ints) -> Floats:
        blocked = np.array([[_blocked(layout, reserved) for reserved in listed(reserves[0])]])
        return np.asarray(-np.log(np.maximum(blocked, 1e-300)))

    start = starts[score(np.arange(1), lattice.reserves(starts[None])).argmax()]
    points, _ = climb(score, lattice, np.arange(1), start[None], reach=0)
    return reserve_from(lattice.reserves(lattice.in_order(points[0])))


def _in_proportion(steps: int, room: Ints) -> Ints:
    return np.asarray(np.diff(steps * np.r_[0, room.cumsum()] // max(room.sum(), 1)))


def _best_apart(layout: Layout, lattice: Lattice, spare: int) -> Ints:
    """The best of all ways to share out some spare groups, if zones run short independently.

    Moves of one group cannot find it, since a reserve helps in jumps as it comes to cover a domain.
    """
    from strategies.search.unequal.splits import best_splits

    reserves = lattice.reserves(np.arange(min(spare, lattice.most.max()) + 1)[:, None]).T
    short = np.zeros(reserves.shape)
    for share, phase in layout.phases:
        for index, own in enumerate(phase.supply.each):
            at_least = np.r_[own.mean_down[0, ::-1].cumsum()[::-1], 0]
            short[index] += share.item() * at_least.take(reserves[index] + 1, mode="clip")
    useful = np.minimum((short > LEAST_TARGET**2).sum(axis=1), reserves.shape[1] - 1)
    useful = np.minimum(useful, lattice.most)
    total = min(spare, int(useful.sum()))
    covered = np.log1p(-np.minimum(short, 1 - 1e-15))
    point = best_splits(covered, np.zeros_like(useful), useful, total + 1)[1][total]
    return np.asarray(point + _in_proportion(spare - total, lattice.most - point))


def _blocked(layout: Layout, reserved: Reserve, *, never_short: bool = False) -> float:
    """The share of the cluster's life for which the job is blocked."""
    total = 0.0
    for share, phase in layout.phases:
        supply = phase.supply.never_short() if never_short else phase.supply
        total += share.item() * layout.workload.operate(supply, reserved).blocked.item()
    return total

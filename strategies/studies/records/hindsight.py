"""The design of a fixed size that would have done best over a record.

Running the job for every design would take too long. So every strategy, group size and reserve is
first scored from the blocks down in each zone over time, and the gaps between failures.
The job itself is then run for the leaders, and for reserves around the best of them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model import refined
from strategies.scenario.cells import Cells
from strategies.scenario.inputs import Inputs
from strategies.scenario.reserves import Reserve, listed
from strategies.search.best import best as best_of
from strategies.search.design import Design, held_share, layout_of, reserve_of
from strategies.search.layouts import Layout, all_layouts
from strategies.search.unequal.lattice import moved_with_largest
from strategies.search.work_out import work_out
from strategies.simulation import recorded
from strategies.simulation.campaign import Estimate
from strategies.simulation.process import Process
from strategies.simulation.schemes import job_type
from strategies.studies.records.record_copies import Copies

_MOMENTS, _MOST_SAMPLES, _SCORED_LAYOUTS = 65_536, 2_000_000, 4
_LEADERS, _RESERVES_OF_A_LEADER, _WITHIN = 4, 3, 0.03
_MOST_RUNS, _LEAST_RUNS, _OUTAGES_IN_ALL_RUNS = 40, 8, 12_000_000
_MOST_GROUPED_RESERVES, _MOST_GROUPED_SAMPLES = 200, 200_000
_SHARES = np.linspace(0, 1, 25) ** 2


class Tried(NamedTuple):
    """A design, and its job's totals over the record."""

    design: Design
    estimate: Estimate

    @property
    def goodput_gpus(self) -> float:
        peak = layout_of(self.design).peak_goodput.item()
        return peak * held_share(self.design) * self.estimate.means["kept"]


def best_in_hindsight(
    copies: Copies, known: list[Tried], process_for: Callable[[Design], Process]
) -> Tried:
    """The design with the most goodput over the record. It is no worse than any that is `known`."""
    layouts = all_layouts(Cells(copies.scenario))
    scored = sorted(_scores(copies, layouts, process_for(known[0].design)), key=lambda s: -s[0])
    leaders = [entry for entry in scored[:_LEADERS] if entry[0] >= (1 - _WITHIN) * scored[0][0]]
    tried = {_key(layout_of(each.design), reserve_of(each.design)): each for each in known}
    affordable = _OUTAGES_IN_ALL_RUNS // (copies.work * len(copies.layouts))
    most = len(tried) + int(np.clip(affordable, _LEAST_RUNS, _MOST_RUNS))

    def run(layout: Layout, reserved: Reserve) -> None:
        key = _key(layout, reserved)
        if key not in tried and layout.zone.fits(reserved) and len(tried) < most:
            design = work_out(layout, reserved)
            tried[key] = Tried(design, copies.run(process_for(design)))

    def best() -> Tried:
        return max(tried.values(), key=lambda each: each.goodput_gpus)

    for rank in range(_RESERVES_OF_A_LEADER):
        for _, layout, reserves in leaders:
            if rank < len(reserves):
                run(layout, listed(reserves)[rank])
    # A pattern search: the step doubles after a gain, and is halved when there is none.
    leader = best()
    step = max(2, leader.design.reserved_blocks // layout_of(leader.design).zone.group_blocks // 16)
    while step:
        layout = layout_of(leader.design)
        zones = layout.zone.zones
        moves = (
            np.r_[np.ones((1, zones)), np.eye(zones)] if layout.zone.unequal else np.ones((1, 1))
        )
        for move in (side * step * layout.zone.group_blocks * moves for side in (-1, 1)):
            for reserved in listed(np.array(reserve_of(leader.design)) + move):
                run(layout, reserved)
        step, leader = step // 2 if best() is leader else 2 * step, best()
    return leader


def _key(layout: Layout, reserved: Reserve) -> tuple[object, ...]:
    return layout.strategy, layout.group_gpus, reserved


def _scores(
    copies: Copies, layouts: list[Layout], process: Process
) -> Iterator[tuple[float, Layout, Ints]]:
    """For each layout: the estimate of its best goodput, itself, and its reserves, best first."""
    events, zones = copies.layouts[:_SCORED_LAYOUTS], copies.scenario.cluster.zones
    samples = _MOST_GROUPED_SAMPLES if process.inputs.needs.runs_in_groups else _MOST_SAMPLES
    count = int(np.clip(samples // (zones * len(events)), 16, _MOMENTS))
    moments = (np.arange(count) + 0.5) / count * copies.ledger.trays.hours
    efficiency = _efficiency(copies, process.inputs)
    for _, alike in groupby(layouts, key=lambda layout: layout.strategy):
        group_sizes = list(alike)
        zone = group_sizes[0].zone
        process = replace(process, trays=zone.trays, spare_trays=zone.spare_trays)
        down = np.concatenate([recorded.blocks_down(process, each, moments) for each in events])
        # A drained block may be down as well, but only the runs that follow need to know that.
        down += (
            (process.drained_blocks * (1 - down / zone.blocks_by_zone)).round().astype(down.dtype)
        )
        for layout in group_sizes:
            reserves, running = _running(layout, process, down)
            share = layout.job_share(reserves)
            goodput = share * running * np.interp(share, _SHARES, efficiency)
            order = np.argsort(-goodput, kind="stable")
            yield layout.peak_goodput.item() * float(goodput.max()), layout, reserves[order]


def _running(layout: Layout, process: Process, down: Ints) -> tuple[Ints, Floats]:
    """Some reserves, and with each the mean share of the job that has its blocks and may run."""
    zone, reserves = layout.zone, layout.zone.reserves
    if zone.unequal:
        return _running_by_zone(layout, process, down)
    if not zone.inputs.needs.runs_in_groups:
        worst = np.bincount(down.max(axis=1), minlength=zone.blocks)
        return reserves, np.cumsum(worst)[reserves] / len(down)
    thinned = reserves[:: 1 + len(reserves) // _MOST_GROUPED_RESERVES]
    short = reserves[reserves < down.max() + zone.group_blocks]
    reserves = np.union1d(thinned, short[:: 1 + len(short) // _MOST_GROUPED_RESERVES])
    return reserves, _with_blocks(layout, process, down, reserves)


def _running_by_zone(layout: Layout, process: Process, down: Ints) -> tuple[Ints, Floats]:
    """The same for unequal zones, at reserves that move together from the model's best."""
    zone, (_, (reserved,)) = layout.zone, best_of([layout]).of([layout])
    useful = zone.reserves[zone.reserves < max(down.max(), np.max(reserved)) + zone.group_blocks]
    largest = useful[:: 1 + len(useful) // _MOST_GROUPED_RESERVES]
    reserves = moved_with_largest(zone, reserved, largest)
    return reserves, _with_blocks(layout, process, down, reserves)


def _with_blocks(layout: Layout, process: Process, down: Ints, reserves: Ints) -> Floats:
    zone, running = layout.zone, np.ones(len(reserves))
    fitting, most_down = (zone.blocks_by_zone - down) // zone.group_blocks, down.max(axis=0)
    for index, reserved in enumerate(listed(reserves)):
        if (most_down > reserved).any():
            sized = replace(process, reserved_blocks=reserved, group_blocks=zone.group_blocks)
            present = np.minimum(fitting, sized.zone_groups).sum(axis=1)
            enough = present >= job_type(sized).least_groups(sized)
            running[index] = np.mean(present * enough) / sized.groups
    return running


def _efficiency(copies: Copies, inputs: Inputs) -> Floats:
    """The share of unblocked time that a job keeps, if it holds each of `_SHARES` of the cluster.

    It comes from the recorded gaps between interruptions, since failures that come together cost
    far less than the model expects.
    """
    if not inputs.needs.rolls_back:
        return np.ones(len(_SHARES))
    costs, hours = inputs.checkpoints, copies.ledger.trays.hours
    rack_rate = sum(domain.rate for domain in inputs.domains if domain.racks == 1)
    hardware = copies.trays * inputs.tray_rate + inputs.cluster.racks * rack_rate
    periods = refined.period_h(costs, _SHARES * hardware + inputs.job_rate) * np.ones_like(_SHARES)
    kept, layouts = np.zeros(len(_SHARES)), copies.layouts[:_SCORED_LAYOUTS]
    for events in layouts:
        times, least = recorded.interruptions(events, np.random.default_rng(copies.seed))
        for index, (share, period) in enumerate(zip(_SHARES, periods, strict=True)):
            gaps = np.diff(np.r_[0, times[least < share], hours]) - costs.recovery_h - costs.lag_h
            kept[index] += period * (np.maximum(gaps, 0) // (period + costs.save_h)).sum()
    return kept / (hours * len(layouts))

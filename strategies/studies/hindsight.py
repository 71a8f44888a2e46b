"""The design of a fixed size that would have done best over a record.

Running the job for every design would take too long. So every strategy, group size and reserve is
first scored from the blocks down in each zone over time, with the model's checkpoint efficiency.
The job itself is then run for the leaders, and for the reserves next to the best of them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.factors import factors
from strategies.scenario.cells import Cells
from strategies.search.design import Design, layout_of, work_out
from strategies.search.layouts import Layout, all_layouts
from strategies.simulation import recorded
from strategies.simulation.campaign import Estimate
from strategies.simulation.process import Process
from strategies.simulation.schemes import job_type
from strategies.studies.record_copies import Copies
from strategies.studies.simulate import held_share

_MOMENTS, _MOST_SAMPLES, _SCORED_LAYOUTS = 4096, 2_000_000, 4
_LEADERS, _RESERVES_OF_A_LEADER, _WITHIN = 4, 3, 0.03
_MOST_RUNS, _LEAST_RUNS, _OUTAGES_IN_ALL_RUNS = 32, 6, 12_000_000
_MOST_GROUPED_RESERVES = 200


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
    tried = {_key(layout_of(each.design), each.design.reserved_blocks): each for each in known}
    affordable = _OUTAGES_IN_ALL_RUNS // (copies.work * len(copies.layouts))
    most = len(tried) + int(np.clip(affordable, _LEAST_RUNS, _MOST_RUNS))

    def run(layout: Layout, reserved: int) -> None:
        key = _key(layout, reserved)
        if key not in tried and reserved in layout.zone.reserves and len(tried) < most:
            design = work_out(layout, reserved)
            tried[key] = Tried(design, copies.run(process_for(design)))

    def best() -> Tried:
        return max(tried.values(), key=lambda each: each.goodput_gpus)

    for rank in range(_RESERVES_OF_A_LEADER):
        for _, layout, reserves in leaders:
            if rank < len(reserves):
                run(layout, int(reserves[rank]))
    leader = None
    while leader is not (leader := best()):
        layout = layout_of(leader.design)
        for step in (-1, 1, -2, 2):
            run(layout, leader.design.reserved_blocks + step * layout.zone.group_blocks)
    return leader


def _key(layout: Layout, reserved: int) -> tuple[object, ...]:
    return layout.strategy, layout.group_gpus, reserved


def _scores(
    copies: Copies, layouts: list[Layout], process: Process
) -> Iterator[tuple[float, Layout, Ints]]:
    """For each layout: the estimate of its best goodput, itself, and its reserves, best first."""
    events, zones = copies.layouts[:_SCORED_LAYOUTS], copies.scenario.cluster.zones
    count = int(np.clip(_MOST_SAMPLES // (zones * len(events)), 16, _MOMENTS))
    moments = (np.arange(count) + 0.5) / count * copies.ledger.trays.hours
    for _, alike in groupby(layouts, key=lambda layout: layout.strategy):
        group_sizes = list(alike)
        zone = group_sizes[0].zone
        process = replace(process, trays=zone.trays, spare_trays=zone.spare_trays)
        down = np.concatenate([recorded.blocks_down(process, each, moments) for each in events])
        for layout in group_sizes:
            reserves, running = _running(layout, process, down)
            goodput = layout.job_share(reserves) * running * _efficiency(layout, reserves)
            order = np.argsort(-goodput, kind="stable")
            yield layout.peak_goodput.item() * float(goodput.max()), layout, reserves[order]


def _running(layout: Layout, process: Process, down: Ints) -> tuple[Ints, Floats]:
    """Some reserves, and with each the mean share of the job that has its blocks and may run."""
    zone, reserves = layout.zone, layout.zone.reserves
    if not zone.inputs.needs.runs_in_groups:
        worst = np.bincount(down.max(axis=1), minlength=zone.blocks)
        return reserves, np.cumsum(worst)[reserves] / len(down)
    thinned = reserves[:: 1 + len(reserves) // _MOST_GROUPED_RESERVES]
    short = reserves[reserves < down.max() + zone.group_blocks]
    reserves = np.union1d(thinned, short[:: 1 + len(short) // _MOST_GROUPED_RESERVES])
    fitting, running = (zone.blocks - down) // zone.group_blocks, np.ones(len(reserves))
    for index in np.flatnonzero(reserves < down.max()):
        sized = replace(process, reserved_blocks=reserves[index], group_blocks=zone.group_blocks)
        present = np.minimum(fitting, sized.zone_groups).sum(axis=1)
        enough = present >= job_type(sized).least_groups(sized)
        running[index] = np.mean(present * enough) / sized.groups
    return reserves, running


def _efficiency(layout: Layout, reserves: Ints) -> Floats:
    """The share of running time that is kept work, at the record's mean rate of failures."""
    zone, model = layout.zone, factors(layout.zone)
    if not zone.inputs.needs.rolls_back:
        return np.ones(len(reserves))
    rate = model.interruption_rate(zone, (zone.blocks - reserves).astype(np.float64))
    return np.exp(model.log_efficiency(zone.inputs.checkpoints, rate))

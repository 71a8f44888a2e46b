"""The fewest spares that keep a job of fixed size under a blocking target."""

from __future__ import annotations

import math
from bisect import bisect_left
from dataclasses import dataclass, replace

from strategies.errors import InputError
from strategies.model.blocks_down import blocks_down
from strategies.model.schemes import scheme_of
from strategies.result import Result
from strategies.scenario.candidates import MAX_BLOCKS_PER_ZONE
from strategies.scenario.inputs import Inputs
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario
from strategies.search import grid, remarks
from strategies.search.axes import zone_step
from strategies.search.design import Design, work_out
from strategies.search.layouts import Layout
from strategies.search.optimize import Excluded, rank

_MOST_GROWTH = 64
_LEAST_TARGET = 1e-20


@dataclass(frozen=True, slots=True, kw_only=True)
class Provision:
    """The racks that one strategy needs. `idle_gpus` are all those outside the job."""

    racks_per_zone: int
    cluster_gpus: int
    idle_gpus: int
    design: Design


@dataclass(frozen=True, kw_only=True)
class SpareCount(Result):
    """Each strategy's provision, fewest racks first; the first is repeated at the top."""

    _view = "spare_count"
    scenario: Scenario
    model: str
    job_gpus: int
    blocking_target: float
    racks_per_zone: int
    design: Design
    ranking: tuple[Provision, ...]
    excluded: tuple[Excluded, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def fewest_spares(scenario: ScenarioSource, *, job_gpus: int, blocking: float = 0.01) -> SpareCount:
    """For each strategy, the fewest racks that block the job for at most that share of the time.

    The job is split evenly over the zones and rounded up to whole blocks and placement groups.
    """
    scenario = load_scenario(scenario)
    if job_gpus < 1:
        raise InputError(f"job_gpus = {job_gpus}: use 1 or more")
    if not _LEAST_TARGET <= blocking < 1:
        raise InputError(f"blocking = {blocking}: use a share of time below 1, such as 0.01")
    cluster, step = scenario.cluster, zone_step(scenario)
    groups = scenario.placement.group_gpus if scenario.placement else ()
    # Large enough for any group to fit, so that only true misfits are excluded.
    racks = max((math.ceil(4 * gpus / cluster.rack_gpus) for gpus in groups), default=1)
    roomy = _resized(scenario, max(cluster.racks_per_zone, step * math.ceil(racks / step)))
    excluded = list(rank(roomy)[1])

    found: dict[grid.StrategyId, Provision | float] = {}
    for layout in grid.all_layouts(roomy):
        strategy = (layout.strategy.block_gpus, layout.strategy.spare_gpus)
        new, old = _provide(scenario, layout, job_gpus, blocking), found.get(strategy)
        if not isinstance(old, Provision) or (
            isinstance(new, Provision) and _order(new) < _order(old)
        ):
            found[strategy] = new
    ranking = sorted((p for p in found.values() if isinstance(p, Provision)), key=_order)
    excluded += [
        Excluded(block_gpus=block, spare_gpus=spare, reason=_stuck(floor))
        for (block, spare), floor in found.items()
        if isinstance(floor, float)
    ]
    if not ranking:
        floor = min(floor for floor in found.values() if isinstance(floor, float))
        raise InputError(f"blocking = {blocking:g} is out of reach: {_stuck(floor)}")
    best = ranking[0]
    notes = remarks.crew_notes(best.design) + remarks.input_notes(scenario)
    richest = max(ranking, key=lambda p: p.design.goodput_gpus / p.cluster_gpus)
    if richest is not best:
        notes.append(
            f"{richest.design.label} takes {richest.racks_per_zone:,} racks but gives the "
            f"most goodput for each: {richest.design.goodput_gpus:,.0f} against "
            f"{best.design.goodput_gpus:,.0f}."
        )
    if best.design.job_gpus != job_gpus:
        notes.append(
            f"The job is rounded up to {best.design.job_gpus:,} GPUs, to fill whole "
            "blocks and groups in every zone."
        )
    return SpareCount(
        scenario=_resized(scenario, best.racks_per_zone),
        model=scenario.model,
        job_gpus=job_gpus,
        blocking_target=blocking,
        racks_per_zone=best.racks_per_zone,
        design=best.design,
        ranking=tuple(ranking),
        excluded=tuple(excluded),
        notes=tuple(notes),
        warnings=remarks.warnings(scenario, [p.design for p in ranking]),
    )


def _order(provision: Provision) -> tuple[int, float]:
    return provision.racks_per_zone, -provision.design.goodput_gpus


def _resized(scenario: Scenario, racks: int) -> Scenario:
    return load_scenario(scenario, {"cluster.racks_per_zone": racks})


def _stuck(floor: float) -> str:
    return (
        f"however many racks are added, the job is blocked {100 * floor:.3g}% of the time, since "
        "spares cover neither a whole zone's outage, nor too few crews, nor replicas in recovery"
    )


def _provide(scenario: Scenario, layout: Layout, job_gpus: int, target: float) -> Provision | float:
    """The provision, or else the blocking that remains. More racks never add blocking."""
    zone, step = layout.zone, zone_step(scenario)
    group_gpus = zone.group_blocks * zone.working_trays * scenario.cluster.gpus_per_tray
    working = zone.group_blocks * math.ceil(job_gpus / (zone.zones * group_gpus))
    least = step * math.ceil(working / (zone.blocks_per_rack * step))

    def at(racks: int) -> tuple[Layout, int]:
        sized = replace(zone, inputs=Inputs.of(_resized(scenario, racks)))
        return replace(layout, zone=sized), sized.blocks - working

    def blocking(racks: int) -> float:
        sized, reserved = at(racks)
        return (
            scheme_of(zone)
            .operate(sized.zone, blocks_down(sized.zone, "sparse"), reserved)
            .blocked.item()
        )

    limit = min(
        _MOST_GROWTH * least + 1000 * step, MAX_BLOCKS_PER_ZONE // scenario.cluster.trays_per_rack
    )
    extra, before = step, math.inf
    while (floor := blocking(least + extra)) > target:
        if least + 2 * extra > limit or (
            extra > least and abs(before - floor) < 1e-9 * floor < 0.999e-9
        ):
            return floor
        extra, before = 2 * extra, floor
    options = range(least, least + extra + 1, step)
    racks = options[bisect_left(options, True, key=lambda racks: blocking(racks) <= target)]
    sized, reserved = at(racks)
    design = work_out(sized, blocks_down(sized.zone, "sparse"), reserved)
    gpus = sized.zone.inputs.cluster.gpus
    return Provision(
        racks_per_zone=racks, cluster_gpus=gpus, idle_gpus=gpus - design.job_gpus, design=design
    )

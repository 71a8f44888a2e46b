"""The figures of one design, and ways to read them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from strategies.findings import Finding
from strategies.model.supply.repair_times import (
    RepairTimes,
)
from strategies.model.zone import Held
from strategies.result import IN_JSON_IF_USED, NOT_IN_JSON
from strategies.scenario.reserves import Reserve, in_each_zone, reserve_from
from strategies.scenario.strategy_id import StrategyId, id_of
from strategies.search.layouts import Layout

IDLE_LOSSES = ("spare_trays", "spare_blocks", "stranded_blocks")


@dataclass(frozen=True, slots=True, kw_only=True)
class ZoneDesign:
    """One zone of a design whose zones differ in their size or in their reserve.

    Attributes
    ----------
    racks, blocks
        The zone's size.
    reserved_blocks, spares_needed, stranded_blocks
        As in a `Design`, for this zone alone.
    short_probability
        The share of time for which it has more blocks down than it reserves.
    """

    racks: int
    blocks: int
    reserved_blocks: int
    spares_needed: int
    stranded_blocks: int
    short_probability: float


@dataclass(frozen=True, slots=True, kw_only=True)
class PhaseDesign:
    """A design in one phase of the cluster's life.

    Attributes
    ----------
    name, lasts_h, share_of_life
        The phase's name, its length in hours, and that as a share of all the phases.
    reserved_blocks, job_gpus, checkpoint_period_h, blocking_probability, cett, goodput_gpus, zones
        As in a `Design`, for this phase alone.
    repair
        The phase's own `RepairTimes`, with the state of its shelf; None as in a `Design`.
    """

    name: str
    lasts_h: float
    share_of_life: float
    reserved_blocks: int
    job_gpus: int
    checkpoint_period_h: float
    blocking_probability: float
    cett: float
    goodput_gpus: float
    zones: tuple[ZoneDesign, ...] = field(default=(), metadata=IN_JSON_IF_USED)
    repair: RepairTimes | None = field(default=None, metadata=IN_JSON_IF_USED)
    _design: Design = field(repr=False, compare=False, metadata=NOT_IN_JSON)


@dataclass(frozen=True, slots=True, kw_only=True)
class Design:
    """A strategy with its reserve. Counts of blocks are per zone, and shares are fractions.

    Attributes
    ----------
    block_gpus, spare_gpus
        The strategy: the GPUs in a block, spares included, and how many of them are spare.
    degraded_gpus
        The most GPUs that a block runs on without, if it has no spares but degrades instead.
    strategy, label
        The same numbers as a tuple, and as a short name such as `72 (8)` or `72 (-8)`.
    group_gpus
        The working GPUs in a placement group, or None if no placement rule applies.
    blocks_per_zone, reserved_blocks
        All of a zone's blocks, and those of them that the job does not use.
    spares_needed
        The reserve that would give the most CETT if the job could have any number of blocks.
    inter_block_spare_share
        The working GPUs of the spare blocks needed, as a share of all GPUs.
    stranded_blocks
        The reserved blocks beyond those needed, such as those that make no whole group.
    job_gpus
        The GPUs that the job computes on, over all zones.
    blocking_probability
        The share of time for which the job waits for blocks, over all zones.
    interruptions_per_h, job_mtbf_h
        How often a failure strikes the job at its full size, and the mean time between two.
    undisturbed_day_probability
        The chance of 24 hours with no interruption.
    tray_outage_mtbf_h
        The mean time that a block runs until it has more failed trays than spares.
    checkpoint_period_h
        The work between saves: as given, or the best one if the scenario asks for that.
    crew_utilisation
        The share of its time on duty that a repair crew is busy, or None if crews are not limited.
    repair
        Where a ticket's time goes and the state of the stock, as `RepairTimes`; None if repairs
        have no hands-on time, working hours or stock.
    cett
        Cluster effective training time: the share of all GPU time that ends up as kept work.
    ettr
        The job's own effective training time ratio, which papers quote: the share of the time of
        its own GPUs that ends up as kept work. Idle spares do not count against it.
    restart_h
        The mean restart after an interruption, at the job's size and with any swaps.
    hardware_scale, llm_scale
        A working GPU's relative throughput, from its speed and power and from its block's size.
    goodput_gpus
        The cluster's GPUs × `cett` × both scales. It is the number of GPUs of scale 1 that would do
        the same work if they never failed.
    backfill_gpus, value_gpus
        The mean working GPUs in reserved blocks that are up, or None if the scenario gives no
        `spares.backfill_value`; and the goodput plus their worth, by which designs are ranked.
    losses
        Where the rest of the GPU time goes, as shares by cause. With `cett` they sum to 1.
    phases
        A `PhaseDesign` for each `[[failures.phase]]`. If there are any, `cett`, `ettr`, `losses`,
        `goodput_gpus`, the backfill and `blocking_probability` are means over the cluster's life,
        and the other figures are those of its longest phase.
    zones
        A `ZoneDesign` for each zone, if they differ in size or in reserve. The design's own counts
        of blocks, and its figures for crews and repairs, are then those of the largest zone.

    Examples
    --------
    >>> import strategies
    >>> design = strategies.optimize("paper").best
    >>> design.label, design.job_gpus, round(design.cett, 3)
    ('72 (8)', 64512, 0.685)
    >>> round(design.cett + sum(design.losses.values()), 9)
    1.0
    """

    block_gpus: int
    spare_gpus: int
    group_gpus: int | None
    blocks_per_zone: int
    reserved_blocks: int
    spares_needed: int
    stranded_blocks: int
    job_gpus: int
    blocking_probability: float
    interruptions_per_h: float
    job_mtbf_h: float
    undisturbed_day_probability: float
    tray_outage_mtbf_h: float
    checkpoint_period_h: float
    crew_utilisation: float | None
    cett: float
    hardware_scale: float
    llm_scale: float
    goodput_gpus: float
    losses: Mapping[str, float]
    phases: tuple[PhaseDesign, ...] = ()
    repair: RepairTimes | None = None
    degraded_gpus: int = 0
    backfill_gpus: float | None = None
    value_gpus: float = math.nan
    ettr: float = math.nan
    restart_h: float = math.nan
    zones: tuple[ZoneDesign, ...] = field(default=(), metadata=IN_JSON_IF_USED)
    _layout: Layout = field(repr=False, compare=False, metadata=NOT_IN_JSON)

    @property
    def strategy(self) -> StrategyId:
        return id_of(self)

    @property
    def label(self) -> str:
        """The strategy's short name, such as `72 (8)`."""
        return self.strategy.label

    @property
    def inter_block_spare_share(self) -> float:
        """The working GPUs of the spare blocks needed, as a share of all GPUs."""
        needed = (
            sum(zone.spares_needed for zone in self.zones) if self.zones else self.spares_needed
        )
        blocks = sum(zone.blocks for zone in self.zones) or self.blocks_per_zone
        return needed / blocks * (1 - self.spare_gpus / self.block_gpus)


def layout_of(design: Design) -> Layout:
    return design._layout


def reserve_of(design: Design | PhaseDesign) -> Reserve:
    """The reserve of every zone, in the design's longest phase."""
    return (
        reserve_from(z.reserved_blocks for z in design.zones)
        if design.zones
        else design.reserved_blocks
    )


def needed_by(design: Design) -> Reserve:
    """The spares needed in every zone."""
    return (
        reserve_from(z.spares_needed for z in design.zones)
        if design.zones
        else design.spares_needed
    )


def held_by(design: Design) -> Held:
    return layout_of(design).zone.held(np.array([reserve_of(design)]))


def held_share(design: Design) -> float:
    """The job's GPUs as a share of the cluster's."""
    drained = sum(share * drained_share(steady) for share, steady in steady_states(design))
    return 1 - sum(design.losses[name] for name in IDLE_LOSSES) - drained


def drained_share(design: Design) -> float:
    """The working GPUs of the reserved blocks that are drained, as a share of the cluster's."""
    zone = layout_of(design).zone
    drained = sum(min(zone.drained_blocks, n) for n in in_each_zone(reserve_of(design), zone.zones))
    return drained / zone.site_blocks * zone.working_trays / zone.trays


def steady_states(design: Design) -> list[tuple[float, Design]]:
    """Each phase's share of the cluster's life and its own design. There is at least one."""
    return [(phase.share_of_life, phase._design) for phase in design.phases] or [(1.0, design)]


def longest_phase(design: Design) -> PhaseDesign | None:
    """The first of the longest phases, if the life has any."""
    return max(design.phases, key=lambda phase: phase.share_of_life, default=None)


def schedule_of(design: Design) -> list[Reserve]:
    """The reserve in each phase."""
    return [reserve_of(steady) for _, steady in steady_states(design)]


def in_each_phase(check: Callable[[Design], Iterable[Finding]], design: Design) -> list[Finding]:
    """Run a check that is meant for a steady state. Each finding names its phase, if any."""
    if not design.phases:
        return list(check(design))
    return [replace(f, where=f"In {p.name}") for p in design.phases for f in check(p._design)]

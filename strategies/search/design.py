"""One design, worked out in full."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import expm

from strategies.arrays import Floats
from strategies.findings import Finding
from strategies.model.backfill import backfill_gpus
from strategies.model.factors import factors
from strategies.model.restarts import mean_restart_h
from strategies.model.supply.blocks import Supply
from strategies.model.supply.repair_times import (
    RepairTimes,
    crew_load,
    mean_outage_rate,
    repair_times,
)
from strategies.model.workloads import workload_named
from strategies.model.zone import Held
from strategies.result import IN_JSON_IF_USED, NOT_IN_JSON
from strategies.scenario.reserves import Reserve, in_each_zone, reserve_from
from strategies.scenario.strategy_id import StrategyId, id_of
from strategies.search.best import best
from strategies.search.layouts import Layout, Schedule
from strategies.search.unequal import reserves as unequal
from strategies.search.unequal.lattice import Lattice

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


def spares_needed(layout: Layout) -> Reserve:
    """The best reserve if blocks that make no whole placement group could work too.

    A workload that runs in groups is searched within one group of its best whole-group reserve.
    """
    layout, zone = layout.for_goodput, layout.zone
    if not zone.inputs.needs.trains:  # Every group that fits serves.
        return 0
    if zone.unequal:
        lattice = Lattice.of(replace(zone, group_blocks=1))
        if zone.inputs.needs.runs_in_groups:
            lattice = Lattice.around(zone, unequal.best_reserves(layout)[0], zone.group_blocks - 1)
        return reserve_from(unequal.best_reserves(layout, lattice)[0])
    among = np.arange(zone.blocks)
    if zone.inputs.needs.runs_in_groups:
        reserved = int(best([layout]).reserved_blocks)
        among = among[max(0, reserved + 1 - zone.group_blocks) : reserved + zone.group_blocks]
    return int(best([layout], among=among).reserved_blocks)


def work_out(layout: Layout, reserved: Schedule) -> Design:
    """The design that leaves `reserved` blocks unused, for a layout of a single cell."""
    designs = [_steady(phase, reserve) for _, phase, reserve in layout.in_phases(reserved)]
    return _over_life(layout, designs) if layout.zone.inputs.phases else designs[0]


def _over_life(layout: Layout, designs: Sequence[Design]) -> Design:
    copied = ("reserved_blocks", "job_gpus", "checkpoint_period_h", "blocking_probability")
    phases = tuple(
        PhaseDesign(
            name=phase.name,
            lasts_h=phase.lasts_h.item(),
            share_of_life=phase.share.item(),
            **{name: getattr(design, name) for name in (*copied, "cett", "goodput_gpus", "zones")},
            _design=design,
        )
        for phase, design in zip(layout.zone.inputs.phases, designs, strict=True)
    )

    def mean(figure: Callable[[Design], float]) -> float:
        return sum(phase.share_of_life * figure(phase._design) for phase in phases)

    return replace(
        max(phases, key=lambda phase: phase.share_of_life)._design,
        cett=mean(lambda d: d.cett),
        backfill_gpus=None
        if designs[0].backfill_gpus is None
        else mean(lambda d: d.backfill_gpus or 0),
        value_gpus=mean(lambda d: d.value_gpus),
        ettr=mean(lambda d: d.ettr),
        goodput_gpus=mean(lambda d: d.goodput_gpus),
        blocking_probability=min(mean(lambda d: d.blocking_probability), 1.0),
        losses={name: mean(lambda d: d.losses[name]) for name in designs[0].losses},  # noqa: B023
        phases=phases,
        _layout=layout,
    )


def _steady(layout: Layout, reserved: Reserve) -> Design:
    zone, strategy, reserves = layout.zone, layout.strategy, np.array([reserved])
    unused, needed = (np.broadcast_to(r, zone.zones) for r in (reserved, spares_needed(layout)))
    job, drained, largest = (
        zone.held(reserves),
        np.minimum(zone.drained_blocks, unused),
        zone.blocks_by_zone.argmax(),
    )
    stranded = np.maximum(0, unused - np.maximum(needed, drained))
    budget = layout.workload.operate(layout.supply, reserved)
    model, crews = factors(zone), crew_load(zone)
    rate = model.interruption_rate(zone, job)
    period = model.period_h(zone.inputs.checkpoints, rate).item()
    undisturbed = math.exp(-24 * rate.item())
    if zone.inputs.storm:
        rate, undisturbed = _interruptions_with_storms(layout, reserved)

    held = layout.job_share(reserves).item()
    blocked = min(budget.blocked.item(), 1.0)  # The conditions' weights can round to more than 1.
    ettr = budget.kept.item() * layout.throughput.item()
    per_block, cett = held / job.blocks.item(), held * ettr
    losses = {
        "spare_trays": (zone.trays - zone.working_trays) / zone.trays,
        "spare_blocks": int((unused - stranded - drained).sum()) * per_block,
        "stranded_blocks": int(stranded.sum()) * per_block,
        "blocked": held * blocked,
        **{name: held * share.item() for name, share in budget.losses.items()},
    }
    if zone.degraded:
        losses["degraded"] = held * budget.kept.item() - cett
    if zone.inputs.drain:
        losses["maintenance"] += int(drained.sum()) * per_block
    goodput, idle, worth = layout.peak_goodput.item() * cett, None, layout.backfill_value
    if worth is not None:
        idle = backfill_gpus(layout.supply, reserves).item()
    return Design(
        block_gpus=strategy.block_gpus,
        spare_gpus=strategy.spare_gpus,
        degraded_gpus=strategy.degraded_gpus,
        group_gpus=layout.group_gpus,
        blocks_per_zone=zone.blocks,
        reserved_blocks=int(unused[largest]),
        spares_needed=int(needed[largest]),
        stranded_blocks=int(stranded[largest]),
        job_gpus=round(job.blocks.item()) * strategy.working_gpus,
        blocking_probability=blocked,
        interruptions_per_h=rate.item(),
        job_mtbf_h=_mean_time(rate.item()),
        undisturbed_day_probability=undisturbed,
        tray_outage_mtbf_h=_mean_time(mean_outage_rate(zone)),
        checkpoint_period_h=period if period < 1e30 else math.inf,
        crew_utilisation=crews.utilisation if crews else None,
        cett=cett,
        hardware_scale=layout.hardware_scale.item(),
        llm_scale=layout.llm_scale.item(),
        goodput_gpus=goodput,
        backfill_gpus=idle,
        value_gpus=goodput if worth is None else goodput + worth.item() * (idle or 0),
        losses=losses,
        repair=repair_times(zone),
        ettr=ettr,
        restart_h=mean_restart_h(zone, job).item(),
        zones=()
        if zone.by_zone(reserves) is None
        else tuple(map(_in_zone, layout.supply.each, unused, needed, stranded)),
        _layout=layout,
    )


def _in_zone(supply: Supply, reserved: int, needed: int, stranded: int) -> ZoneDesign:
    return ZoneDesign(
        racks=supply.zone.racks,
        blocks=supply.zone.blocks,
        reserved_blocks=int(reserved),
        spares_needed=int(needed),
        stranded_blocks=int(stranded),
        short_probability=min(float(supply.mean_down[0, reserved + 1 :].sum()), 1.0),
    )


def _interruptions_with_storms(layout: Layout, reserved: Reserve) -> tuple[Floats, float]:
    """Interruptions per hour in which the job is not blocked, and the chance of a day with none.

    The job is likelier to be blocked in a storm, so it meets less than the mean rate. The chance of
    a quiet day is that of a two-state Markov-modulated Poisson process.
    """
    zone, (conditions, each) = layout.zone, layout.supply.by_condition
    inputs, storm, working = (
        zone.inputs,
        zone.inputs.storm,
        zone.held(np.array([reserved])),
    )
    assert storm is not None
    blocked = workload_named(inputs.scheme).operate(each, reserved).blocked
    running = np.maximum(1 - blocked, 1e-300) if inputs.needs.rolls_back else np.ones(1)
    rates = factors(zone).interruption_rate(each.zone, working)

    faults = np.diag([factors(zone).interruption_rate(z, working).item() for z in zone.regimes])
    shares = np.r_[1 - storm.share, storm.share]
    changes = (np.outer([1, 1], shares) - np.eye(2)) / (shares[0] * storm.lasts_h)
    quiet = float((shares @ expm(24 * (changes - faults))).sum())
    return conditions.mean(running * rates) / conditions.mean(running), max(quiet, 0.0)


def _mean_time(rate: float) -> float:
    return 1 / rate if rate else math.inf

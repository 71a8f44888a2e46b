"""One design, worked out in full."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from strategies.arrays import Floats
from strategies.model.factors import factors
from strategies.model.supply.crews import crew_load, tray_outage_rate
from strategies.result import NOT_IN_JSON
from strategies.scenario.schema import StrategyId
from strategies.search.best import best
from strategies.search.layouts import Layout


@dataclass(frozen=True, slots=True, kw_only=True)
class Design:
    """A strategy with its reserve. Counts of blocks are per zone, and shares are fractions.

    Attributes
    ----------
    block_gpus, spare_gpus
        The strategy: the GPUs in a block, spares included, and how many of them are spare.
    strategy, label
        The same two numbers as a pair, and as a short name such as `72 (8)`.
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
        The share of time that a repair crew is busy, or None if crews are not limited.
    cett
        Cluster effective training time: the share of all GPU time that ends up as kept work.
    hardware_scale, llm_scale
        A working GPU's relative throughput, from its speed and power and from its block's size.
    goodput_gpus
        The cluster's GPUs × `cett` × both scales. It is the number of GPUs of scale 1 that would do
        the same work if they never failed.
    losses
        Where the rest of the GPU time goes, as shares by cause. With `cett` they sum to 1.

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
    _layout: Layout = field(repr=False, compare=False, metadata=NOT_IN_JSON)

    @property
    def strategy(self) -> StrategyId:
        return StrategyId(self.block_gpus, self.spare_gpus)

    @property
    def label(self) -> str:
        """The strategy's short name, such as `72 (8)`."""
        return self.strategy.label

    @property
    def inter_block_spare_share(self) -> float:
        """The working GPUs of the spare blocks needed, as a share of all GPUs."""
        return self.spares_needed / self.blocks_per_zone * (1 - self.spare_gpus / self.block_gpus)


def layout_of(design: Design) -> Layout:
    return design._layout


def spares_needed(layout: Layout) -> int:
    """The best reserve if blocks that make no whole placement group could work too.

    A workload that runs in groups is searched within one group of its best whole-group reserve.
    """
    zone = layout.zone
    among = np.arange(zone.blocks)
    if zone.inputs.needs.runs_in_groups:
        reserved = int(best([layout]).reserved_blocks)
        among = among[max(0, reserved + 1 - zone.group_blocks) : reserved + zone.group_blocks]
    return int(best([layout], among=among).reserved_blocks)


def work_out(layout: Layout, reserved: int) -> Design:
    """The design that leaves `reserved` blocks unused, for a layout of a single cell."""
    zone, strategy, needed = layout.zone, layout.strategy, spares_needed(layout)
    working, stranded = zone.blocks - reserved, max(0, reserved - needed)
    budget = layout.workload.operate(layout.supply, reserved)
    model, crews = factors(zone), crew_load(zone)
    rate = model.interruption_rate(zone, np.array([working], dtype=np.float64))
    period = model.period_h(zone.inputs.checkpoints, rate).item()

    held = layout.job_share(np.array(reserved)).item()
    per_block, cett = held / working, held * budget.kept.item()
    return Design(
        block_gpus=strategy.block_gpus,
        spare_gpus=strategy.spare_gpus,
        group_gpus=layout.group_gpus,
        blocks_per_zone=zone.blocks,
        reserved_blocks=reserved,
        spares_needed=needed,
        stranded_blocks=stranded,
        job_gpus=zone.zones * working * strategy.working_gpus,
        blocking_probability=budget.blocked.item(),
        interruptions_per_h=rate.item(),
        job_mtbf_h=_mean_time(rate),
        undisturbed_day_probability=math.exp(-24 * rate.item()),
        tray_outage_mtbf_h=_mean_time(tray_outage_rate(zone)),
        checkpoint_period_h=period if period < 1e30 else math.inf,
        crew_utilisation=crews.utilisation if crews else None,
        cett=cett,
        hardware_scale=layout.hardware_scale.item(),
        llm_scale=layout.llm_scale.item(),
        goodput_gpus=layout.peak_goodput.item() * cett,
        losses={
            "spare_trays": zone.spare_trays / zone.trays,
            "spare_blocks": (reserved - stranded) * per_block,
            "stranded_blocks": stranded * per_block,
            "blocked": held * budget.blocked.item(),
            **{name: held * share.item() for name, share in budget.losses.items()},
        },
        _layout=layout,
    )


def _mean_time(rate: Floats) -> float:
    return 1 / rate.item() if rate.item() else math.inf

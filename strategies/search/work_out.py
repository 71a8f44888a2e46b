"""Work out every figure of one design, from its layout and its reserve."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import expm

from strategies.arrays import Floats
from strategies.model.backfill import backfill_gpus
from strategies.model.factors import factors
from strategies.model.restarts import mean_restart_h
from strategies.model.supply.blocks import Supply
from strategies.model.supply.repair_times import (
    crew_load,
    mean_outage_rate,
    repair_times,
)
from strategies.model.workloads import workload_named
from strategies.scenario.reserves import Reserve, reserve_from
from strategies.search.best import best
from strategies.search.design import Design, PhaseDesign, ZoneDesign
from strategies.search.layouts import Layout, Schedule
from strategies.search.unequal import reserves as unequal
from strategies.search.unequal.lattice import Lattice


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
            repair=design.repair,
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

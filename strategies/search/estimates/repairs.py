"""Errors in how often blocks run out of spare trays, with crews or with a visit for each tray."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from ctmc import Chain, mean_first_passage
from strategies.arrays import Floats
from strategies.model.supply.blocks import Supply
from strategies.model.supply.chains import OUT, log_weights
from strategies.model.supply.crews import running_blocks_wait
from strategies.model.supply.spare_tray import outage_rate
from strategies.model.workloads import workload_named
from strategies.model.zone import Zone
from strategies.scenario.reserves import Reserve
from strategies.search.design import Design, layout_of, reserve_of
from strategies.search.estimates.storms import in_any_regime, shortage
from strategies.search.estimates.zones import mean_over_zones

_QUEUE_ERROR = 0.12
"""Fitted to cover the simulator: the error as a share of what waiting costs, if crews are always
busy. It falls steeply when they are not."""
_SHARED_ERROR = 2
"""Fitted likewise: the share of the shortage that is in doubt, per failure that is missed."""
_FEW_CREWS, _SHORT_QUEUE = 6, 30
_NEGLIGIBLE = 1e-4
_MOST_SPARES_FOLLOWED = 24
_MOST_QUEUE_LENGTHS = 2000


def crew_queue(design: Design) -> float:
    """The queue of blocks that run on spare trays is approximate; so is what waiting costs."""
    layout, reserved = layout_of(design), reserve_of(design)
    short = design.losses["blocked"] + design.losses.get("shrunk", 0)
    if not running_blocks_wait(layout.zone) or short < _NEGLIGIBLE * design.cett:
        return 0.0
    if layout.zone.follows_history or _queue_is_exact(layout.zone):
        return 0.0
    unlimited = layout.with_inputs(replace(layout.zone.inputs, crews=None))
    waiting = unlimited.log_goodput(reserved) - layout.log_goodput(reserved)
    share = _QUEUE_ERROR * (design.crew_utilisation or 0) ** 4 + automatic_time(layout.zone) ** 2
    return share * abs(waiting.item())


def automatic_time(zone: Zone) -> float:
    """The share of repair time that automatic visits take. The formulas take them to be brief."""
    inputs, share = zone.inputs, zone.inputs.automatic_share.item()
    automatic_h = share * inputs.automatic_mttr_h.item()
    return float(automatic_h and automatic_h / (automatic_h + (1 - share) * inputs.mttr_h.item()))


def _queue_is_exact(zone: Zone) -> bool:
    """`congestion` solves the whole chain for one spare tray, few crews and a short queue."""
    inputs, crews = zone.inputs, zone.inputs.crews or 0
    odds = zone.trays * (inputs.tray_rate * inputs.mttr_h).item()
    if zone.spare_trays > 1 or inputs.automatic_share.item() or crews > _FEW_CREWS or not odds:
        return False
    weights = np.exp(log_weights(zone.blocks, odds, crews))
    return bool(np.average(np.arange(zone.blocks + 1), weights=weights) < _SHORT_QUEUE)


def visit_per_tray(design: Design) -> float:
    """The change in CETT if outages are found for the scenario's own discipline.

    With crews, the model scales a visit for each tray from batch repair. With automatic repairs, it
    gives every visit the mean length.
    """
    zone = layout_of(design).zone
    inputs = zone.inputs
    if zone.spare_trays < 2 or inputs.discipline == "batch" or not inputs.tray_rate.item():
        return 0.0
    if zone.follows_history:
        return _shared_stage(design)
    if not (running_blocks_wait(zone) or inputs.automatic_share.item()):
        return 0.0
    return in_any_regime(_visit_error, design)


def _shared_stage(design: Design) -> float:
    """With many spares, the quicker of tests and automatic repairs is taken as rarer and longer.

    That understates outages as far as another tray is likely to fail within the longer one.
    """
    from strategies.model.supply.pipeline.stages import MOST_SPARES_APART

    layout = layout_of(design)
    zone, inputs = layout.zone, layout.zone.inputs
    if inputs.discipline != "independent" or zone.spare_trays <= MOST_SPARES_APART:
        return 0.0
    share = inputs.automatic_share.item()
    stages = (inputs.automatic_mttr_h.item(), share), (inputs.tests_h.item(), 1 - share)
    (quick_h, entered), (slow_h, _) = sorted(stages)
    failing = zone.trays * inputs.tray_rate.item()
    missed = entered * failing * quick_h * failing * (slow_h - quick_h) / (1 + failing * slow_h)
    return float(
        bool(share) * min(_SHARED_ERROR * missed, 1) * shortage(layout, reserve_of(design))
    )


def _visit_error(supply: Supply, reserved: Reserve) -> float:
    return mean_over_zones(
        lambda z, r: _in_equal_zones(Supply(z, supply.solver), r), supply.zone, reserved
    )


def _in_equal_zones(supply: Supply, reserved: int) -> float:
    zone, workload = supply.zone, workload_named(supply.zone.inputs.scheme)
    usual = _outage_rate_without_waiting(zone)
    share, extra = _outages_from_waiting(zone) if running_blocks_wait(zone) else (0.0, 0.0)
    spells = [(1 - share, usual), (share, usual + extra)] if share else [(1.0, usual)]
    modelled, better = (
        workload.operate(each, reserved).kept.item()
        for each in (supply, _with_outage_rates(supply, spells))
    )
    return float(abs(modelled - better) / max(better, 1e-100))


def _outage_rate_without_waiting(zone: Zone) -> float:
    """From a block's exact chain. A state is its failed trays and its open automatic visits."""
    inputs, spares = zone.inputs, zone.spare_trays
    share, tray_rate = inputs.automatic_share.item(), inputs.tray_rate.item()
    if not 0 < share < 1:
        return float(outage_rate(zone).item())
    if spares > _MOST_SPARES_FOLLOWED:  # The chain grows large, so take the worst case.
        all_ticketed = replace(inputs, automatic_share=np.zeros(1))
        return float(outage_rate(replace(zone, inputs=all_ticketed)).item())
    most_visits = 1 if inputs.discipline == "single" else spares
    moves: list[tuple[Hashable, Hashable, float]] = []

    def move(start: Hashable, rate: float, failed: int, automatic: int, tickets: int) -> None:
        """Go to this many failed trays and open visits, and open one more visit if it is due."""
        if failed > spares:
            moves.append((start, OUT, rate))
        elif automatic + tickets < min(failed, most_visits):
            moves.append((start, (failed, automatic + 1), rate * share))
            moves.append((start, (failed, automatic), rate * (1 - share)))
        else:
            moves.append((start, (failed, automatic), rate))

    for failed in range(spares + 1):
        for automatic in range(min(failed, most_visits) + 1):
            state, tickets = (failed, automatic), min(failed, most_visits) - automatic
            move(state, (zone.trays - failed) * tray_rate, failed + 1, automatic, tickets)
            if automatic:
                rate = automatic / inputs.automatic_mttr_h.item()
                move(state, rate, failed - 1, automatic - 1, tickets)
            if tickets:
                move(state, tickets / inputs.mttr_h.item(), failed - 1, automatic, tickets - 1)
    return 1 / mean_first_passage(Chain(moves), (0, 0), OUT)


def _outages_from_waiting(zone: Zone) -> tuple[float, float]:
    """The share of time for which the queue is long, and the outage rate that it adds then.

    The zone's failed trays are taken as a birth-death chain. With any number of them, each block
    is in the steady state of whatever repair rate would leave that many. The two figures match the
    mean and the mean square of the added rate.
    """
    inputs, spares, blocks = zone.inputs, zone.spare_trays, zone.blocks
    failing = (zone.trays - np.arange(spares + 1)) * inputs.tray_rate.item()
    ticketed, visit_h = max(1 - inputs.automatic_share.item(), 1e-9), inputs.mttr_h.item()
    visits = np.arange(spares + 1)
    if inputs.discipline == "single":  # Every tray waits its turn, but only some need a crew.
        visits, visit_h = np.minimum(visits, 1), visit_h * ticketed
    else:  # Automatic repairs are soon over, though any failure can use up the last spare.
        failing[:-1] *= ticketed

    # P(j failed trays) at each repair rate: the net flow from j to j + 1 is that of outages.
    repair = failing[0] * np.geomspace(1e6, 1e-3, 300)
    chance = np.zeros((spares + 1, len(repair)))
    chance[spares] = 1
    for j in reversed(range(spares)):
        onward = failing[spares] * chance[spares] + visits[j + 1] * repair * chance[j + 1]
        chance[j] = onward / failing[j]
        chance /= chance.sum(axis=0)
    chance = np.c_[np.eye(spares + 1)[0], chance, np.eye(spares + 1)[-1]]

    step = math.ceil(blocks * spares / _MOST_QUEUE_LENGTHS)
    failed, mean_failed = np.arange(0, blocks * spares + 1, step), np.arange(spares + 1) @ chance
    hazard, arriving, tickets = (
        np.interp(failed / blocks, mean_failed, values)
        for values in (failing[-1] * chance[-1], failing[:-1] @ chance[:-1], visits @ chance)
    )

    def lengths(crews: float) -> Floats:
        """An outage clears all of a block's failed trays with one visit."""
        free = np.maximum(crews / blocks - hazard * visit_h, 0)
        leaving = np.minimum(tickets, free) / visit_h + spares * hazard
        logs = step * np.r_[0, np.cumsum(np.log(arriving[:-1] / leaving[1:]))]
        weights = np.exp(logs - logs.max())
        return np.asarray(weights / weights.sum())

    limited = lengths(inputs.crews or math.inf)
    added = (limited - lengths(math.inf)) @ hazard
    if not added > 1e-100:
        return 0.0, 0.0
    share = (limited @ hazard) ** 2 / (limited @ hazard**2)
    return float(share), float(added / share)


def _with_outage_rates(supply: Supply, spells: list[tuple[float, float]]) -> Supply:
    """The supply if, for each share of the time, blocks went out for their trays at that rate."""
    zone = supply.zone
    shares, rates = np.array(spells).T
    inputs = replace(zone.inputs, tray_rate=rates[:, None] / zone.trays, storm=None)
    each = Supply(replace(zone, inputs=inputs, spare_trays=0), supply.solver)
    mean = replace(inputs, tray_rate=shares @ inputs.tray_rate)
    mixed = Supply(zone, supply.solver)
    mixed.levels = Supply(replace(zone, inputs=mean, spare_trays=0)).levels
    mixed.down = (shares @ each.down)[None]
    return mixed

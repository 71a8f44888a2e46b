"""The queue of tray-repair tickets for a zone's crews."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.chains import log_weights
from strategies.model.supply.spare_tray import outage_rate, visit
from strategies.model.zone import Zone
from strategies.scenario.parts import first_passage_h


@dataclass(frozen=True, slots=True, kw_only=True)
class CrewLoad:
    """The share of time a crew is busy, and the crews that would be busy if no ticket waited."""

    utilisation: float
    wanted: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Queue:
    """A zone whose running blocks wait for crews, in each cell."""

    out: Floats
    """P(n blocks are out and need a crew), along the last axis."""
    outage_rate: Floats
    """Outages for trays per hour that a block runs."""
    busy: Floats


def running_blocks_wait(zone: Zone) -> bool:
    """Whether spare trays can be used up while their block waits for a crew."""
    inputs = zone.inputs
    most_visits = zone.blocks * (zone.spare_trays if inputs.discipline == "independent" else 1)
    return bool(zone.spare_trays and inputs.crews and inputs.crews < most_visits)


def queue(zone: Zone) -> Queue:
    """Solve the queue of a zone with spare trays; `congestion` has the method."""
    from strategies.model.supply import congestion

    inputs, shape = zone.inputs, zone.inputs.shape
    automatic, first_failure = inputs.automatic_share, zone.trays * inputs.tray_rate
    quick_out, quick_h = visit(zone, inputs.automatic_mttr_h)
    slow_out = visit(zone, inputs.mttr_h)[0]
    away_h = automatic * (quick_h + quick_out * automatic * inputs.automatic_mttr_h)
    tickets = (
        first_failure * (1 - automatic) * (1 + automatic * quick_out) / (1 + first_failure * away_h)
    )
    # Blocks also go out during automatic visits. Those are counted in proportion.
    boost = 1 + automatic * quick_out / np.maximum((1 - automatic) * slow_out, 1e-200)
    if inputs.discipline != "batch" and zone.spare_trays > 1:
        # Taken as batch repair, with this discipline's extra visits and risk of running out.
        visits = _visits_per_episode(zone)
        rate = np.maximum(inputs.tray_rate, 1e-15)
        batch, own = (
            np.minimum(first_passage_h(zone.trays, zone.spare_trays, rate, inputs.mttr_h, d), 1e300)
            for d in ("batch", inputs.discipline)
        )
        tickets, boost = tickets * visits, boost * batch / own / visits
    columns = (inputs.tray_rate, inputs.mttr_h, automatic, tickets, boost)
    cells = np.stack([np.broadcast_to(column, (*shape, 1)).ravel() for column in columns], axis=1)
    out, means = np.zeros((len(cells), zone.blocks + 1)), np.zeros((len(cells), 2))
    congestion.solve(
        zone.blocks, inputs.crews or 1, zone.trays, zone.spare_trays, cells, out, means
    )
    flow, busy = (column.reshape(*shape, 1) for column in means.T)
    out = out.reshape(*shape, -1)
    running = np.maximum(out @ np.arange(zone.blocks, -1.0, -1), 1e-100)[..., None]

    return Queue(
        out=out, outage_rate=np.where(automatic < 1, flow / running, outage_rate(zone)), busy=busy
    )


def tray_outage_rate(zone: Zone) -> Floats:
    """Outages for trays per hour that a block runs, with any wait for crews."""
    return queue(zone).outage_rate if running_blocks_wait(zone) else outage_rate(zone)


def crew_load(zone: Zone) -> CrewLoad | None:
    """How hard the crews of a single cell work, or None if they are unlimited."""
    inputs = zone.inputs
    if (crews := inputs.crews) is None:
        return None
    automatic, rate = inputs.automatic_share, zone.trays * inputs.tray_rate
    visits = (
        _visits_per_episode(zone) if inputs.discipline != "batch" and zone.spare_trays > 1 else 1
    )
    load = (
        visits
        * (1 - automatic)
        * rate
        * inputs.mttr_h
        / (1 + rate * automatic * inputs.automatic_mttr_h)
    ).item()
    busy = wanted = zone.blocks * load / (1 + load)
    if running_blocks_wait(zone):
        busy = queue(zone).busy.item()
    elif load:
        weights = np.exp(log_weights(zone.blocks, load, crews))
        busy = float(weights @ np.minimum(np.arange(zone.blocks + 1), crews) / weights.sum())
    return CrewLoad(utilisation=busy / crews, wanted=wanted)


def _visits_per_episode(zone: Zone) -> Floats:
    """Where each tray needs its own visit, those that fail during one add more."""
    extra = (zone.trays - 1) * zone.inputs.tray_rate * zone.inputs.mttr_h
    return 1 + np.minimum(extra, zone.spare_trays)

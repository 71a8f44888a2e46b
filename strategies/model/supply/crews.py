"""The queue of tray-repair tickets for a zone's crews."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.chains import log_weights
from strategies.model.supply.spare_tray import outage_rate, visit
from strategies.model.zone import Zone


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
    """The mean number of crews at work."""


def running_blocks_wait(zone: Zone) -> bool:
    """Whether spare trays can be used up while their block waits for a crew, in a steady state.

    If repairs also have tests, or each tray has its own visit, `pipeline` follows the queue and
    this module does not.
    """
    plain = zone.inputs.hands_on_h is None and not zone.visits_each_tray
    return zone.spare_trays > 0 and zone.tickets_may_wait and plain


def queue(zone: Zone) -> Queue:
    """Solve the queue of a zone with spare trays. `congestion` explains the method."""
    from strategies.model.supply import congestion

    inputs, shape, automatic = zone.inputs, zone.inputs.shape, zone.inputs.automatic_share
    columns = (inputs.tray_rate, inputs.mttr_h, automatic, *_ticket_rate_and_hazard_factor(zone))
    cells = np.stack([np.broadcast_to(column, (*shape, 1)).ravel() for column in columns], axis=1)
    solved = congestion.solve(zone.blocks, inputs.crews or 1, zone.trays, zone.spare_trays, cells)
    out, outages, busy = (array.reshape(*shape, -1) for array in solved)
    running = np.maximum(out @ np.arange(zone.blocks, -1.0, -1), 1e-100)[..., None]
    rate = np.where(automatic < 1, outages / running, outage_rate(zone))
    return Queue(out=out, outage_rate=rate, busy=busy)


def _ticket_rate_and_hazard_factor(zone: Zone) -> tuple[Floats, Floats]:
    """Tickets per hour from a block that has none, and a factor on its rate of going out.

    `congestion` follows only blocks that wait for a crew. These two numbers allow for automatic
    visits.
    """
    inputs = zone.inputs
    automatic, first_failure = inputs.automatic_share, zone.trays * inputs.tray_rate
    out_in_automatic, automatic_h = visit(zone, inputs.automatic_mttr_h)
    out_in_ticket, _ = visit(zone, inputs.mttr_h)

    # A first failure raises a ticket at once, or after an automatic visit in which the block goes
    # out. While a block is under automatic repair, it has no first failures.
    tickets_per_failure = (1 - automatic) * (1 + automatic * out_in_automatic)
    away_h = automatic * (automatic_h + out_in_automatic * automatic * inputs.automatic_mttr_h)
    ticket_rate = first_failure * tickets_per_failure / (1 + first_failure * away_h)
    # Outages during automatic visits are counted in proportion to those during tickets.
    factor = 1 + automatic * out_in_automatic / np.maximum((1 - automatic) * out_in_ticket, 1e-200)
    return ticket_rate, factor


def tray_outage_rate(zone: Zone) -> Floats:
    """Outages for trays per hour that a block runs, with any wait for crews."""
    return queue(zone).outage_rate if running_blocks_wait(zone) else outage_rate(zone)


def ticket_odds(zone: Zone) -> float:
    """The hours of a crew's work that a block brings for each hour in which it needs none."""
    inputs = zone.inputs
    automatic, rate = inputs.automatic_share, zone.trays * inputs.tray_rate
    away_h = automatic * inputs.automatic_mttr_h + (1 - automatic) * inputs.tests_h
    odds = (1 - automatic) * rate * inputs.work_h / (1 + rate * away_h)
    return float(odds.item())


def steady_crew_load(zone: Zone) -> CrewLoad | None:
    """How hard the crews of a single cell work at a constant rate; None if unlimited."""
    if (crews := zone.inputs.crews) is None:
        return None
    load = ticket_odds(zone)
    busy = wanted = zone.blocks * load / (1 + load)
    if running_blocks_wait(zone):
        busy = queue(zone).busy.item()
    elif load:
        weights = np.exp(log_weights(zone.blocks, load, crews))
        busy = float(weights @ np.minimum(np.arange(zone.blocks + 1), crews) / weights.sum())
    return CrewLoad(utilisation=busy / crews, wanted=wanted)

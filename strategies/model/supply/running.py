"""The blocks that run although they may have failed trays, with every wait of their repairs.

The job needs to know how often they go out, for its swaps, and what they lack, if they are
degraded.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats
from strategies.model.period import TINY
from strategies.model.supply.crews import tray_outage_rate
from strategies.model.supply.repair_times import mean_waits
from strategies.model.zone import Zone

_MOST_INDEPENDENT_SPARES = 16
"""With more, a block's chain is too large to solve for storms, and the mean rate is used."""


class Running(NamedTuple):
    """Means for a block that runs, in each cell."""

    outage_rate: Floats
    """Per hour."""
    missing: Floats
    """Its failed trays."""
    damaged: Floats
    """Its chance of having any."""


@dataclass(frozen=True, slots=True)
class _Cell:
    """One of a zone's cells, which is equal to any other that has the same numbers."""

    numbers: tuple[object, ...]
    zone: Zone = field(compare=False)
    index: int = field(compare=False)


def sound_trays(zone: Zone) -> Floats | int:
    """The trays of a running block whose failure interrupts the job."""
    return zone.trays - running(zone).missing if zone.degraded else zone.working_trays


def running(zone: Zone) -> Running:
    """Over all time, or over the spells of calm or of storm that the zone stands for."""
    inputs, storm = zone.inputs, zone.inputs.storm or zone.inputs.spell_of
    waits = zone.follows_history or zone.tickets_may_wait or inputs.stock
    if not (zone.spare_trays and (storm or waits)):
        return _steady(zone)
    mean = inputs.tray_rate if inputs.mean_tray_rate is None else inputs.mean_tray_rate
    always = replace(inputs, tray_rate=mean, mean_tray_rate=None, storm=storm, spell_of=None)
    calm, stormy = _by_regime(replace(zone, inputs=always, own_racks=None))
    if not storm:
        return Running(*calm)
    low, high = storm.tray_rates(mean)
    share = np.clip((inputs.tray_rate - low) / np.maximum(high - low, TINY), 0, 1)
    return Running(*(a + (b - a) * share for a, b in zip(calm, stormy, strict=True)))


def _by_regime(zone: Zone) -> Floats:
    """The figures by regime, then as in `Running`, and then by cell."""
    inputs, storm, stock = zone.inputs, zone.inputs.storm, zone.inputs.stock
    columns = [inputs.tray_rate, inputs.mttr_h, inputs.work_h]
    columns += [inputs.automatic_share, inputs.automatic_mttr_h]
    columns += [storm.share, storm.lasts_h, storm.factor] if storm else []
    columns += [stock.trays, stock.lead_h, stock.share] if stock else []
    table = np.concatenate([np.broadcast_to(c, (*inputs.shape, 1)) for c in columns], axis=-1)
    rows, firsts, places = np.unique(
        table.reshape(-1, len(columns)), axis=0, return_index=True, return_inverse=True
    )
    site = zone.trays, zone.spare_trays, tuple(zone.blocks_by_zone.tolist()), storm is None
    rules = inputs.discipline, inputs.crews, inputs.week, zone.follows_history
    cells = zip(rows.tolist(), firsts.tolist(), strict=True)
    found = np.array([_solved(_Cell((site, rules, *row), zone, index)) for row, index in cells])
    return np.moveaxis(found[places.ravel()], 0, -1).reshape(2, 3, *inputs.shape, 1)


@lru_cache(maxsize=65_536)
def _solved(cell: _Cell) -> Floats:
    zone = cell.zone.take(np.array([cell.index]))
    if not (zone.unequal and zone.tickets_may_wait):
        return _in_one_zone(zone)
    each = [_in_one_zone(own) for own in zone.each]
    return np.asarray(np.average(each, axis=0, weights=zone.blocks_by_zone))


def _in_one_zone(zone: Zone) -> Floats:
    """A row for calm and one for storm, of the figures in `Running`."""
    inputs = zone.inputs
    large = inputs.discipline == "independent" and zone.spare_trays > _MOST_INDEPENDENT_SPARES
    if not inputs.tray_rate.item():
        return np.zeros((2, 3))
    at_hand, from_queue = replace(inputs, stock=None), None
    if zone.follows_history or (inputs.storm and not large):
        from strategies.model.supply.pipeline import damage

        found = damage.followed(zone) if zone.follows_history else damage.in_storms(zone)
    else:
        found = np.tile(np.ravel(_steady(zone.with_inputs(at_hand))), (2, 1))
        if inputs.stock:
            from_queue = found - np.ravel(_steady(zone.with_inputs(at_hand.with_crews(None))))
    if inputs.stock:
        from strategies.model.supply.pipeline import damage

        found = found + damage.from_late_parts(zone, from_queue)
    return found


def _steady(zone: Zone) -> Running:
    """At a constant rate, with parts at hand."""
    inputs, automatic = zone.inputs, zone.inputs.automatic_share
    if not zone.spare_trays:
        return Running(zone.trays * inputs.tray_rate, np.zeros(1), np.zeros(1))
    ticket_h = inputs.mttr_h + mean_waits(zone).total_h
    chance = failed_trays(zone, automatic * inputs.automatic_mttr_h + (1 - automatic) * ticket_h)
    missing = np.tensordot(np.arange(len(chance)), chance, axes=1)
    return Running(tray_outage_rate(zone), missing, chance[1:].sum(axis=0))


def failed_trays(zone: Zone, visit_h: Floats) -> Floats:
    """P(n failed trays) in a block that runs, with n along a new first axis.

    Across each cut of its chain, the failures balance the repairs and the outages.
    """
    spares, discipline = zone.spare_trays, zone.inputs.discipline
    load = np.maximum(zone.inputs.tray_rate * visit_h, 1e-100)
    chance = np.zeros((spares + 1, *load.shape))
    chance[spares] = 1
    for n in reversed(range(spares)):
        visits = n + 1 if discipline == "independent" else 1
        mended = chance[n + 1 :].sum(axis=0) if discipline == "batch" else visits * chance[n + 1]
        chance[n] = ((zone.trays - spares) * chance[spares] + mended / load) / (zone.trays - n)
        chance /= chance.sum(axis=0)
    return chance

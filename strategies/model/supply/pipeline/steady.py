"""A zone whose history need not be followed: its tables of `outages` with parts at hand."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from strategies.arrays import Floats
from strategies.model.period import TINY
from strategies.model.supply import product_form
from strategies.model.supply.crews import tray_outage_rate
from strategies.model.supply.levels import tray_levels
from strategies.model.supply.pipeline import outages, stock
from strategies.model.supply.pipeline.outages import EXCESS, FLOW, OUT, STORM, WEIGHT
from strategies.model.supply.storm import equivalent_tray_rate, storm_conditions
from strategies.model.zone import Zone

_RAREST = 1e-32


def tables_of(zone: Zone) -> list[Floats]:
    """One for each of a list of cells."""
    inputs = zone.inputs
    if inputs.storm is None:
        return np.hsplit(_at_own_rates(zone), inputs.size)
    conditions = storm_conditions(zone)
    each = zone.take(conditions.cell)
    assert each.inputs.storm is not None
    rate = equivalent_tray_rate(each, conditions.chance_out)
    calm, stormy = each.inputs.storm.tray_rates(each.inputs.tray_rate)
    table = _at_own_rates(replace(each, inputs=each.inputs.while_at(rate)))
    table[outages.EARLIER_STORM] = ((rate - calm) / np.maximum(stormy - calm, TINY)).ravel()
    table[STORM], table[WEIGHT] = conditions.regime, conditions.weight.ravel()
    ends = np.flatnonzero(np.diff(conditions.cell)) + 1
    return [np.ascontiguousarray(part) for part in np.hsplit(table, ends)]


def site_tables_of(zone: Zone) -> list[Floats]:
    """The same for the blocks of all zones, whose queues differ if their sizes do."""
    if not (zone.tickets_may_wait and zone.inputs.cluster.unequal):
        return tables_of(zone)
    by_cell = zip(*map(tables_of, zone.each), strict=True)
    return [stock.of_whole_site(own, zone.blocks_by_zone.tolist()) for own in by_cell]


def _at_own_rates(zone: Zone) -> Floats:
    """One condition for each cell, at the cell's own constant rate."""
    levels, table = tray_levels(zone), np.zeros((outages.ROWS, zone.inputs.size))
    if zone.tickets_may_wait:
        down = product_form.distributions(levels, zone.inputs.size, _RAREST)
        count = np.arange(zone.blocks + 1)
        table[OUT] = down @ count / zone.blocks
        variance = (down * (count - zone.blocks * table[OUT, :, None]) ** 2).sum(axis=1)
        table[EXCESS] = np.maximum(variance - zone.blocks * table[OUT] * (1 - table[OUT]), 0)
    else:
        log_up = sum(np.log1p(level.rate * level.mttr_h) for level in levels.all)
        table[OUT] = np.ravel(-np.expm1(-log_up))
    table[FLOW], table[WEIGHT] = tray_outage_rate(zone).ravel() * (1 - table[OUT]), 1
    return table

"""A zone whose history need not be followed: its tables of `outages` with parts at hand."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import betainc, betaincinv

from strategies.arrays import Floats
from strategies.model.period import TINY
from strategies.model.supply import product_form
from strategies.model.supply.conditions import Conditions
from strategies.model.supply.crews import tray_outage_rate
from strategies.model.supply.levels import tray_levels
from strategies.model.supply.pipeline import outages, stock
from strategies.model.supply.pipeline.outages import EXCESS, FLOW, OUT, STORM, WEIGHT
from strategies.model.supply.storm import equivalent_tray_rate, storm_conditions
from strategies.model.zone import Zone

_RAREST, _LEAST_SHARE = 1e-32, 1e-15


def tables_of(zone: Zone) -> list[Floats]:
    """One for each of a list of cells."""
    inputs = zone.inputs
    if inputs.storm is None:
        return np.hsplit(_at_own_rates(zone), inputs.size)
    conditions = storm_conditions(zone)
    each = zone.take(conditions.cell)
    assert each.inputs.storm is not None
    rate = equivalent_tray_rate(each, conditions.chance_out)
    table = _at_own_rates(replace(each, inputs=each.inputs.while_at(rate)))
    if zone.spare_trays:
        table[outages.EARLIER_STORM] = _earlier_storm_by_rank(each, conditions)
    else:
        calm, stormy = each.inputs.storm.tray_rates(each.inputs.tray_rate)
        table[outages.EARLIER_STORM] = ((rate - calm) / np.maximum(stormy - calm, TINY)).ravel()
    table[STORM], table[WEIGHT] = conditions.regime, conditions.weight.ravel()
    # The stock takes a cell with no storms to have like regimes, so none of a storm may be left.
    occurs = np.ravel(each.inputs.storm.share > 0) | (conditions.regime == 0)
    ends = np.flatnonzero(np.diff(conditions.cell[occurs])) + 1
    return [np.ascontiguousarray(part) for part in np.hsplit(table[:, occurs], ends)]


def site_tables_of(zone: Zone) -> list[Floats]:
    """The same for the blocks of all zones, whose queues differ if their sizes do."""
    if not (zone.tickets_may_wait and zone.inputs.cluster.unequal):
        return tables_of(zone)
    by_cell = zip(*map(tables_of, zone.each), strict=True)
    return [stock.of_whole_site(own, zone.blocks_by_zone.tolist()) for own in by_cell]


def _earlier_storm_by_rank(each: Zone, conditions: Conditions) -> Floats:
    """`outages.EARLIER_STORM` in each condition, for blocks with spare trays.

    Their equivalent rate does not tell it. That is a high root of the chance out, so a slight rise
    in the chance would pass for a likely storm. But `EARLIER_STORM` has a Beta distribution in each
    regime, and each condition takes the mean of the part of it that has the condition's own rank.
    """
    storm, regime = each.inputs.storm, conditions.regime
    assert storm is not None
    ends = np.ravel(each.inputs.mttr_h / storm.lasts_h)
    begins = ends * np.ravel(np.maximum(storm.share, _LEAST_SHARE) / (1 - storm.share))
    a, b = begins + regime, ends + 1 - regime

    ranks = _ranks(conditions)
    edges = betaincinv(a, b, ranks)
    below = a / (a + b) * betainc(a + 1, b, edges)
    return np.asarray(np.clip((below[1] - below[0]) / (ranks[1] - ranks[0] + TINY), *edges))


def _ranks(conditions: Conditions) -> Floats:
    """The share of each condition's regime that has fewer blocks out, without it and with it."""
    regimes, weight = 2 * conditions.cell + conditions.regime, conditions.weight.ravel()
    order, ranks = np.lexsort((conditions.chance_out.ravel(), regimes)), np.empty((2, len(weight)))
    for alike in np.split(order, np.flatnonzero(np.diff(regimes[order])) + 1):
        reached = np.cumsum(np.r_[0, weight[alike]])
        ranks[:, alike] = reached[:-1] / reached[-1], reached[1:] / reached[-1]
    return ranks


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

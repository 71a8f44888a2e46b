"""The conditions of a cluster whose trays fail faster in storms.

Given the history of calms and storms, each block is out with some chance u, which moves between its
steady values in a calm and in a storm. Its position between the two has a Beta distribution in each
regime if blocks have no spare trays (`sparing derive storm`). With spare trays it is taken to be
the Beta distribution that has its exact mean and variance. One calculation serves for both,
except that `mixed_visits` has those of blocks with spare trays and automatic repairs.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.period import TINY
from strategies.model.supply import mixed_visits
from strategies.model.supply.conditions import Conditions
from strategies.model.supply.mixed_visits import balance, has_mixed_visits, kinds_of
from strategies.model.supply.quadrature import beta_rule
from strategies.model.zone import Zone

MOST_POINTS = 400
_NEGLIGIBLE_WEIGHT = (1e-22, 1e-12)
"""For a few cells, whose blocking may be reported; and for many, which give only goodput."""
_FEW_RULES = 16


class _Block(NamedTuple):
    """A block's chain under batch repair."""

    at_risk: list[Floats]
    """The trays whose failure adds one more failed tray, from none failed up to the last spare."""
    repair_rate: Floats


def _block(zone: Zone) -> _Block:
    """One kind of repair stands for tickets and automatic repairs together.

    Its length is that of the repair which a down block is likely to be in, and it follows only as
    many first failures as keep the mean downtime. With one kind of repair, this is that kind.
    Where `mixed_visits` applies, it gives only a first guess.
    """
    kinds = kinds_of(zone)
    mean, square = (np.asarray(sum(p * hours**n for p, hours in kinds)) for n in (1, 2))
    others = (np.array([float(zone.trays - n)]) for n in range(1, zone.spare_trays + 1))
    return _Block([zone.trays * mean**2 / square, *others], mean / square)


def chance_out(zone: Zone, tray_rate: Floats) -> Floats:
    """At a constant rate, a block is out if it has failed at each step before any repair."""
    if has_mixed_visits(zone):
        return mixed_visits.chance_out(zone, tray_rate)
    at_risk, repair_rate = _block(zone)
    return np.asarray(math.prod(1 / (1 + repair_rate / (trays * tray_rate)) for trays in at_risk))


def equivalent_tray_rate(zone: Zone, chance_out: Floats) -> Floats:
    """The constant rate that keeps a block out with this chance, by Newton's method on its log."""
    at_risk, repair_rate = _block(zone)
    target = np.log(np.clip(chance_out, 1e-300, 1 - 1e-15))
    typical = np.exp(sum(map(np.log, at_risk)) / len(at_risk))
    rate: Floats = repair_rate / typical / np.expm1(-target / len(at_risk))
    if has_mixed_visits(zone):
        return mixed_visits.tray_rate_for(zone, chance_out, rate)
    for _ in range(50 if zone.spare_trays else 0):
        odds = [repair_rate / (trays * rate) for trays in at_risk]
        step = (target + sum(map(np.log1p, odds))) / sum(o / (1 + o) for o in odds)
        rate = rate * np.exp(step)
        if np.abs(step).max() < 1e-7:  # The next step would be about the square of this one.
            break
    return rate


def storm_conditions(zone: Zone) -> Conditions:
    """Quadrature points over u for each regime, for a list of cells."""
    inputs, storm = zone.inputs, zone.inputs.storm
    assert storm is not None

    # An array's first axis, where it has three, holds the calm and then the storm.
    share = np.broadcast_to(np.maximum(storm.share, 1e-15), (inputs.size, 1))
    rates = np.stack([rate + 0 * share for rate in storm.tray_rates(inputs.tray_rate)])
    shares = np.stack([1 - share, share])
    leaving = shares[::-1] / (shares[0] * storm.lasts_h)

    low, high = chance_out(zone, np.maximum(rates, TINY))
    moments = mixed_visits.moments if has_mixed_visits(zone) else _moments
    mean, square = moments(zone, rates, shares, leaving)
    span = np.maximum(high - low, TINY)
    middle = np.clip((mean - low) / span, 1e-15, 1 - 1e-15)
    largest = middle * (1 - middle)
    variance = np.clip((square - mean**2) / span**2, 1e-15 * largest, (1 - 1e-12) * largest)
    a, b = (part * (largest / variance - 1) for part in (middle, 1 - middle))

    # Beyond a few deviations and a few scales of its skewed tails, a Beta has almost no weight.
    spread = 4 * np.sqrt(variance)
    first = np.maximum(middle - spread - 8 * variance / (1 - middle), 0)
    last = np.minimum(middle + spread + 8 * variance / middle, 1)
    points = _points_needed(zone, low + span * first, low + span * last)

    law, position, weight = _rules(a.T.ravel(), b.T.ravel(), points.T.ravel())
    cell, regime = np.divmod(law, 2)
    return Conditions(
        cell=cell,
        weight=weight[:, None] * shares[regime, cell],
        regime=regime,
        chance_out=np.minimum(low[cell] + span[cell] * position[:, None], 1),
    )


def _moments(zone: Zone, rates: Floats, shares: Floats, leaving: Floats) -> tuple[Floats, Floats]:
    """The mean of u and of u² in each regime.

    Given the history, the chance p(n) of n failed trays obeys p(n)' = inflow from n − 1 − outflow,
    where the inflow to 0 is the repair rate; u is the last p. The mean of any product of two p's
    then balances in the same way, coupled only across the two regimes, so each follows from those
    before it by a 2 × 2 solve.
    """
    block = _block(zone)
    inflow = [block.repair_rate, *(trays * rates for trays in block.at_risk)]
    outflow = [rate + block.repair_rate for rate in (*inflow[1:], 0 * rates)]

    # Entry n + 1 of a row is for p(n), and entry 0 is for the constant 1.
    row = [shares]
    for into, out in zip(inflow, outflow, strict=True):
        row.append(balance(into * row[-1], out, leaving))
    means = row
    for i in range(len(inflow)):
        above, row = row, [means[i + 1]]
        for j in range(len(inflow)):
            source = inflow[i] * above[j + 1] + inflow[j] * row[j]
            row.append(balance(source, outflow[i] + outflow[j], leaving))
    return means[-1] / shares, row[-1] / shares


def _points_needed(zone: Zone, low: Floats, high: Floats) -> Ints:
    """Enough points to follow the chance that no zone is short, for u from `low` to `high`.

    That chance is a step in u, about one standard deviation of the blocks down wide, and sharper
    with more zones. The arcsine of √u measures u in such deviations. tests/test_storms.py measures
    the error that remains.
    """
    ends = np.arcsin(np.sqrt(np.clip([low, high], 0, 1)))
    deviations = 2 * math.sqrt(zone.most_blocks) * (ends[1] - ends[0])
    extra_blocks_down = zone.site_blocks * (high - low)
    points = 1.3 * deviations * (1 + 0.2 * math.log(zone.zones))
    points += np.minimum(4 * extra_blocks_down**0.15, 4)
    return np.asarray(np.clip(np.ceil(points), 1, MOST_POINTS), dtype=np.int64)


def _rules(a: Floats, b: Floats, points: Ints) -> tuple[Ints, Floats, Floats]:
    """The points of many Beta rules in one list: each one's rule, position and weight."""
    law, firsts = np.repeat(np.arange(len(a)), points), np.cumsum(points) - points
    position, weight = np.empty(len(law)), np.empty(len(law))
    for count in np.unique(points).tolist():
        alike = np.flatnonzero(points == count)
        places = firsts[alike, None] + np.arange(count)
        position[places], weight[places] = beta_rule(
            a[alike], b[alike], count, many=len(a) > _FEW_RULES
        )
    kept = weight > _NEGLIGIBLE_WEIGHT[len(a) > _FEW_RULES]
    return law[kept], position[kept], weight[kept]

"""The site's stock of trays: its backorders, and the blocks that they keep out. Compiled.

The orders outstanding are a birth-death chain that the weather modulates. They would be Poisson
(Palm's theorem), but blocks that are out do not fail, so a backlog slows its own growth. The stock
changes over a lead time, which is long beside a repair. Each size of backlog is therefore taken as
a condition of its own, in which every part is late by the same time.

Times are measured here in a whole block's mean times between tray failures. A *visit* is the
length of a repair that has its parts, and the *wait* is how late each part is.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled
from strategies.model.supply.pipeline.merging import merge
from strategies.model.supply.pipeline.outages import (
    EARLIER_STORM,
    EXCESS,
    FLOW,
    OUT,
    QUEUED,
    ROWS,
    STORM,
    WEIGHT,
    grid_positions,
)

BATCH, SINGLE, INDEPENDENT = range(3)
_WAITS = 160
_LONGEST = 1e6


class Shelf(NamedTuple):
    """The numbers of one cell."""

    trays_held: int
    lead_h: float
    needing: float
    """The share of tray failures that need a part."""
    zones: int
    blocks: int
    """In a zone."""
    trays: int
    spares: int
    discipline: int
    calm_rate: float
    storm_rate: float
    storm_share: float
    regime_h: float


class Backlog(NamedTuple):
    """A distribution of backorders, and what is reported of it."""

    nodes: Floats
    """Rows: the backorders, the wait, the regime and the chance given that regime. The first two
    columns are for no backlog, in calm and in a storm."""
    empty: float
    """The chance that the shelf is empty."""
    backorders: float
    on_order: float


@compiled(cache=False)
def _block(shelf: Shelf, visit: float, wait: float) -> tuple[float, float, float]:
    """A block's chance of being out; and its outages and its tray failures per unit of time.

    This is the first-passage recurrence of `scenario.parts`, with each visit made longer by the
    wait. A batch visit goes on only after a whole wait has passed with no further failure, which is
    as likely as if the wait were exponential with a longer mean; that is exact. Where each tray has
    its own visit, the oldest of n waits is taken to have 1/n of its length left.
    """
    late = shelf.needing * wait
    total = step = failures = step_failures = 1.0
    for failed in range(1, shelf.spares + 1):
        at_risk = 1 - failed / shelf.trays
        if shelf.discipline == BATCH:
            in_time = 1 - shelf.needing * -math.expm1(-at_risk * wait)
            odds = ((1 + at_risk * visit) / max(in_time, 1e-100) - 1) if wait else at_risk * visit
            odds, setback, setback_failures = max(odds, at_risk * visit), total, failures
        else:
            own = visit if shelf.discipline == SINGLE else visit / failed
            odds, setback, setback_failures = at_risk * (own + late / failed), step, step_failures
        step = min(1 / at_risk + setback / odds, 1e280)
        step_failures = min(1 + setback_failures / odds, 1e280)
        total, failures = total + step, failures + step_failures
    cycle = total + visit + late
    return (visit + late) / cycle, 1 / cycle, failures / cycle


@compiled(cache=False)
def _visit_for(shelf: Shelf, out: float) -> float:
    """The length of visit that keeps a block out with this chance, by the secant method."""
    out = min(max(out, 1e-250), 1 - 1e-12)
    target, slope = math.log(out / (1 - out)), shelf.spares + 1.0
    guess, last, last_miss = target / slope, 0.0, 0.0
    for attempt in range(40):
        found = _block(shelf, math.exp(guess), 0.0)
        miss = math.log(math.exp(guess) * found[1] / max(1 - found[0], 1e-15)) - target
        if abs(miss) < 1e-11:
            break
        if attempt:
            slope = min(max((miss - last_miss) / (guess - last), 1.0), shelf.spares + 1.0)
        last, last_miss, guess = guess, miss, guess - miss / slope
    return math.exp(guess)


@compiled(cache=False)
def _by_backlog(shelf: Shelf, out: float, count: int) -> Floats:
    """For 0, 1, 2, ... backorders, rows of: a block's tray failures per unit of time, the wait, and
    its chance of being out. `out` is that chance with no backlog.

    By Little's law, the backorders are the wait times the rate at which parts are asked for.
    """
    visit, parts = _visit_for(shelf, out), shelf.zones * shelf.blocks * shelf.needing
    table, rung = np.empty((3, count)), 0
    low_backlog = high_backlog = 0.0
    low = high = _block(shelf, visit, 0.0)
    for backlog in range(count):
        while high_backlog <= backlog and rung < _WAITS:
            rung += 1
            wait = min((shelf.spares + 1) * math.tan(rung / _WAITS * math.pi / 2) ** 2, _LONGEST)
            low, low_backlog, high = high, high_backlog, _block(shelf, visit, wait)
            high_backlog = max(parts * wait * high[2], low_backlog + 1e-9)
        along = min((backlog - low_backlog) / (high_backlog - low_backlog), 1.0)
        failures = max(low[2] + along * (high[2] - low[2]), 1e-12)
        table[0, backlog], table[1, backlog] = failures, backlog / (parts * failures)
        table[2, backlog] = low[0] + along * (high[0] - low[0])
    return table


@compiled(cache=False)
def _orders(shelf: Shelf, demand: Floats) -> Floats:
    """P(n orders outstanding), with a row for calm and one for storm that together sum to 1.

    `demand` has the orders per hour in each regime at each n. The method is linear level reduction
    (Gaver, Jacobs and Latouche, 1984).
    """
    count = demand.shape[1]
    begins, ends = shelf.storm_share / shelf.regime_h, (1 - shelf.storm_share) / shelf.regime_h
    # From the most orders down, find the 2 × 2 matrix that takes the chances of calm and storm at
    # n orders to those at n + 1. The rates of changing regime count changes made while above n.
    steps, to_storm, to_calm = np.empty((count, 4)), begins, ends
    for orders in range(count - 2, -1, -1):
        back = (orders + 1) / shelf.lead_h
        scale = 1 / (back * (back + to_storm + to_calm))
        calm, stormy = demand[0, orders] * scale, demand[1, orders] * scale
        steps[orders, 0], steps[orders, 1] = calm * (back + to_calm), calm * to_storm
        steps[orders, 2], steps[orders, 3] = stormy * to_calm, stormy * (back + to_storm)
        to_storm, to_calm = begins + steps[orders, 1] * back, ends + steps[orders, 2] * back

    # Upwards again. Whenever the chances grow huge, they start afresh on a new scale.
    chance, scales = np.empty((2, count)), np.zeros(count, np.int64)
    calm, stormy, rescaled = to_calm / (to_calm + to_storm), to_storm / (to_calm + to_storm), 0
    for orders in range(count):
        if calm + stormy > 1e100:
            calm, stormy, rescaled = calm / 1e100, stormy / 1e100, rescaled + 1
        chance[0, orders], chance[1, orders], scales[orders] = calm, stormy, rescaled
        step = steps[orders]
        calm, stormy = calm * step[0] + stormy * step[2], calm * step[1] + stormy * step[3]
    total = 0.0
    for orders in range(count):
        behind = rescaled - scales[orders]
        for regime in range(2):
            chance[regime, orders] *= 1.0 if behind == 0 else 1e-100 if behind == 1 else 0.0
            total += chance[regime, orders]
    for orders in range(count):
        for regime in range(2):
            chance[regime, orders] /= total
    return chance


@compiled(cache=False)
def _without_sampling_noise(chance: Floats, blocks: int) -> Floats:
    """For each number of backorders, the mean backlog of a condition that stands for it.

    In a condition, blocks wait independently, which adds binomial noise to the backlog. Each number
    is therefore moved towards Robbins's (1956) estimate of its mean, just far enough that the
    mixture has the true variance.
    """
    count = len(chance)
    shift, moved = np.zeros(count), np.empty(count)
    mean = noise = along = square = 0.0
    for backlog in range(count):
        if chance[backlog] > 1e-200:
            following = chance[backlog + 1] if backlog + 1 < count else 0.0
            shift[backlog] = (backlog + 1) * following / chance[backlog] - backlog
        mean += chance[backlog] * backlog
        noise += chance[backlog] * backlog * max(1 - backlog / blocks, 0.0)
        along += chance[backlog] * backlog * shift[backlog]
        square += chance[backlog] * shift[backlog] ** 2
    # The variance changes by 2·along·x + square·x², which must take away the noise.
    root = math.sqrt(max(along**2 - square * noise, 0.0))
    pull = min(noise / max(root - along, 1e-300), -along / max(square, 1e-300), 1.0)
    for backlog in range(count):
        moved[backlog] = max(backlog + max(pull, 0.0) * shift[backlog], 0.0)
    return moved


@compiled(nogil=True)
def backlog_of(shelf: Shelf, calm_out: float, storm_out: float) -> Backlog:
    """The backorders, given a block's mean chance of being out in each regime if none waited."""
    all_blocks, held = shelf.zones * shelf.blocks, shelf.trays_held
    per_rate = all_blocks * shelf.trays * shelf.needing
    peak = per_rate * shelf.storm_rate * shelf.lead_h
    count = min(int(peak + 12 * math.sqrt(peak)) + 40, held + all_blocks * (shelf.spares + 1)) + 1
    sizes = max(count - held, 1)
    by_backlog = _by_backlog(shelf, calm_out, sizes), _by_backlog(shelf, storm_out, sizes)
    demand = np.empty((2, count))
    for regime, rate in enumerate((shelf.calm_rate, shelf.storm_rate)):
        for orders in range(count):
            demand[regime, orders] = per_rate * rate * by_backlog[regime][0, max(orders - held, 0)]
    orders_chance = _orders(shelf, demand)

    chance, empty, backorders, on_order = np.zeros((2, sizes)), 0.0, 0.0, 0.0
    for regime in range(2):
        for orders in range(count):
            share = orders_chance[regime, orders]
            chance[regime, max(orders - held, 0)] += share
            empty += share * (orders >= held)
            backorders += share * max(orders - held, 0)
            on_order += share * orders

    nodes, end = np.zeros((4, 2 + 4 * 204)), 2
    nodes[2, 1] = 1.0
    for regime in range(2 if shelf.storm_share > 0 else 1):
        given, total, used = chance[regime], chance[regime].sum(), 1
        for backlog in range(sizes):
            given[backlog] /= total
            used = backlog + 1 if given[backlog] > 1e-20 else used
        values, out = np.empty((2, used)), np.empty(used)
        values[0] = _without_sampling_noise(given[:used], all_blocks * (shelf.spares + 1))
        for backlog in range(used):
            below = min(int(values[0, backlog]), max(sizes - 2, 0))
            above, along = min(below + 1, sizes - 1), values[0, backlog] - below
            table = by_backlog[regime]
            values[1, backlog] = table[1, below] + along * (table[1, above] - table[1, below])
            out[backlog] = table[2, below] + along * (table[2, above] - table[2, below])
        nodes[0, regime], nodes[1, regime], nodes[3, regime] = values[0, 0], values[1, 0], given[0]
        if used > 1:
            given[0] = 0.0
            position = grid_positions(out, shelf.blocks, shelf.zones)
            start, end = end, merge(given[:used], values[0], position, values, nodes, end)
            nodes[2, start:end] = regime
    return Backlog(nodes[:, :end].copy(), empty, backorders, on_order)


@compiled(nogil=True)
def with_backlog(shelf: Shelf, table: Floats, nodes: Floats) -> tuple[Floats, Floats]:
    """Each condition of a table of `outages` with no backlog, and with each size of one.

    A block that is back now had its parts a repair time ago, so it is the backlog of that time
    which counts, and the weather of that time tells how long it is likely to be.
    """
    conditions, sizes = table.shape[1], nodes.shape[1] - 2
    without, backlogged = np.empty((ROWS, conditions)), np.empty((ROWS, conditions * sizes))
    for at in range(conditions):
        visit = _visit_for(shelf, table[OUT, at]) if shelf.spares else 0.0
        stormy = min(max(table[EARLIER_STORM, at], 0.0), 1.0)
        calm_part, storm_part = (1 - stormy) * nodes[3, 0], stormy * nodes[3, 1]
        share = storm_part / max(calm_part + storm_part, 1e-300)
        backlog = nodes[0, 0] + share * (nodes[0, 1] - nodes[0, 0])
        wait = nodes[1, 0] + share * (nodes[1, 1] - nodes[1, 0])
        _add(shelf, table, at, visit, backlog, wait, calm_part + storm_part, without, at)
        for node in range(2, 2 + sizes):
            chance = nodes[3, node] * (stormy if nodes[2, node] else 1 - stormy)
            column = at * sizes + node - 2
            _add(
                shelf, table, at, visit, nodes[0, node], nodes[1, node], chance, backlogged, column
            )
    return without, backlogged


@compiled(cache=False)
def _add(
    shelf: Shelf,
    table: Floats,
    at: int,
    visit: float,
    backlog: float,
    wait: float,
    chance: float,
    result: Floats,
    column: int,
) -> None:
    """Write condition `at` of a table, with a backlog that has this chance, to a column."""
    out, flow = table[OUT, at], table[FLOW, at]
    if not shelf.spares:  # Each backorder is a block.
        still_up = max(1 - backlog / (shelf.zones * shelf.blocks), 1e-12)
        out, flow = 1 - (1 - out) * still_up, flow * still_up
    elif wait > 0:
        before, after = _block(shelf, visit, 0.0), _block(shelf, visit, wait)
        out, flow = max(after[0], out), flow * after[1] / before[1]
    result[OUT, column], result[FLOW, column] = out, flow
    for row in (QUEUED, EXCESS, EARLIER_STORM, STORM):
        result[row, column] = table[row, at]
    result[WEIGHT, column] = table[WEIGHT, at] * chance

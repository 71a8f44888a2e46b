"""The site's stock of trays: its backorders, and the blocks that they keep out.

The orders outstanding are a birth-death chain that the weather modulates. They would be Poisson
(Palm's theorem), but blocks that are out do not fail, so a backlog slows its own growth. Parts come
in order, so the backorders are the failures of some recent span of time, the *wait*. Given the
wait, blocks are independent. Each wait is therefore a condition, in which every part is that late.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.pipeline import late_parts, outages, series
from strategies.model.supply.pipeline.late_batch import BATCH, SINGLE, Block
from strategies.model.supply.pipeline.merging import merged
from strategies.model.supply.pipeline.orders import SMALL_SITE, Shelf, most_orders, steady_orders
from strategies.model.supply.pipeline.outages import DAMAGED, EARLIER_STORM, OUT, STORM, WEIGHT
from strategies.model.supply.pipeline.waits import (
    MOMENTS,
    felt_waits,
    past_of,
    waits_behind,
    with_own_noise,
)

_SELDOM_WHOLE = 0.6, 0.9
"""The chances of having a failed tray between which that chance stops telling a visit's mean."""
WAITS = np.tan(np.linspace(0, np.pi / 2, 161) * (1 - 1e-3)) ** 2
"""The waits that are tabulated, for each tray that a block must lose to go out."""

BACKORDERS, WAIT, CHANCE, EARLIER, STORMY = range(5)
"""The rows of a backlog's nodes. `EARLIER` is the backlog that a waiting block met as it failed,
relative to the present one, and `STORMY` the chance that it failed in a storm."""


class ConstantWaits(NamedTuple):
    """What a block does if every part is equally late. Tables have a row for each regime."""

    waits: Floats
    outcomes: Floats
    """`late_parts.outcomes` at each wait."""
    backorders: Floats
    """The mean at each wait."""
    sound: Floats
    """The share of trays that can fail, at each number of orders."""
    usual_visits: Floats
    """As in a `Backlog`."""


class Target(NamedTuple):
    """A block's true chance of being out in each regime, which the waits are scaled to give."""

    out: Floats
    kept: Floats
    """In each regime, the share of the chance with parts at hand that `added` adds to. The rest is
    due to a queue for crews that late parts remove."""
    backorders: Floats
    added: Floats
    """In each regime, what late parts add at each of those numbers of `backorders`."""
    at_hand: Floats
    """Likewise, the chance of a block that has its own parts at hand."""
    strength: float
    """How far its means are to be heeded, from 0 to 1."""
    shaping: float
    """Likewise for the way in which it changes with the backorders. This is never more."""
    scales: Floats | None = None
    """The factors that give it, by regime and node, once they are known."""


class Backlog(NamedTuple):
    """A distribution of backorders, and what is reported of it."""

    nodes: tuple[Floats, ...]
    """For calm and for any storm, the rows from `BACKORDERS` to `STORMY`. The first column stands
    for no backlog."""
    empty: float
    """The chance that the shelf is empty."""
    backorders: float
    on_order: float
    visits: float
    """The crews' visits, as a share of those with parts at hand. It is below 1 because a block that
    waits does not fail, or has its later failures mended in the same visit or an automatic one."""
    batch_wait_h: float
    """The time by which late parts lengthen a visit that waits for all of its block's parts."""
    usual_visits: Floats
    """The mean visit over all time, its slope on the chance of an earlier storm, and its means in
    calm and in storms."""
    target: Target | None = None
    uncounted: float = 1.0
    """The share of the fall in `visits` that the queue for crews was solved without."""
    lag: Floats | None = None
    """With no storms: the likely numbers of orders, and the factor that `correction` put on the
    demand for parts at each."""


def of_whole_site(tables: Sequence[Floats], blocks: Sequence[int]) -> Floats:
    """One table of outages for all of a site's blocks, from a table and a size for each zone."""
    weights = (t[WEIGHT] * size / sum(blocks) for t, size in zip(tables, blocks, strict=True))
    site = np.hstack(tables)
    site[WEIGHT] = np.concatenate(list(weights))
    return site


def constant_waits(shelf: Shelf, table: Floats) -> ConstantWaits:
    """For a cell whose `table` of outages is that with no backlog."""
    return with_stock(shelf, _with_no_stock(shelf._replace(trays_held=0), table.tobytes()))


def with_stock(shelf: Shelf, bare: ConstantWaits) -> ConstantWaits:
    """A stock only shifts `sound` to higher orders, so all stocks share the `bare` waits."""
    held, sound = shelf.trays_held, np.empty((2, most_orders(shelf) + 1 + MOMENTS))
    sound[:, :held] = bare.sound[:, :1]
    sound[:, held:] = bare.sound[:, : max(sound.shape[1] - held, 0)]
    return bare._replace(sound=sound)


@lru_cache(maxsize=8)
def _with_no_stock(shelf: Shelf, packed: bytes) -> ConstantWaits:
    return tabulated(shelf, *_in_each_regime(shelf, packed))


def tabulated(shelf: Shelf, usual_visits: Floats, found: Floats) -> ConstantWaits:
    """For a site with no stock, from the `late_parts.outcomes` in each regime and at each wait."""
    block, waits = shelf.block, WAITS * (shelf.block.spares + 1)
    failures, sound = found[late_parts.FAILURES], np.empty((2, most_orders(shelf) + 1 + MOMENTS))

    # By Little's law, the backorders are the wait times the rate at which parts are asked for.
    backorders = np.maximum.accumulate(shelf.site_blocks * block.needing * waits * failures, axis=1)
    sizes = np.arange(1, sound.shape[1])
    for regime in range(2):
        sound[regime, 0] = failures[regime, 0]
        counted = _as_counted(backorders[regime], failures[regime], block.spares)
        sound[regime, 1:] = np.interp(sizes, counted, failures[regime])
    return ConstantWaits(waits, found, backorders, sound, usual_visits)


def backlog_of(shelf: Shelf, steady: ConstantWaits, lagging: Floats | None = None) -> Backlog:
    """The backorders of a cell. `lagging` replaces the constant waits' `sound`, if it is given.

    Waits are read from the orders by dividing by the demand. In a large site the two versions of
    that differ by a lag behind the weather, which is no part of a wait. In a small one
    with spare trays they differ by the block's own claims, which are.
    """
    held, block, all_blocks = shelf.trays_held, shelf.block, shelf.site_blocks
    waits, found, backorders, constant, usual_visits = steady
    failures, visits, jobs = (
        found[late_parts.FAILURES],
        found[late_parts.VISITS],
        _jobs(shelf, steady),
    )
    sound, counts = constant if lagging is None else lagging, np.arange(constant.shape[1])
    own_claims = SMALL_SITE / (SMALL_SITE + all_blocks) if block.spares else 0.0
    asked = constant + (sound - constant) * own_claims
    orders, share = steady_orders(shelf, sound), shelf.storm_share
    rates = shelf.calm_rate, shelf.storm_rate
    orders = orders if share else np.array([orders.sum(axis=0), 0 * counts])
    claims = orders[:, held:] * shelf.most_claims * sound[:, held:]

    nodes, made, finished, usual, held_up = [], 0.0, 0.0, 0.0, 0.0
    for regime in range(2 if share else 1):
        time, rate = orders[regime].sum(), rates[regime] * block.trays
        demand = all_blocks * block.needing * asked[regime, held:]
        wait, chance = waits_behind(orders[regime, held:] / time, demand)
        if block.spares:
            on_order = held + np.interp(wait, waits, backorders[regime])
            wait, chance = with_own_noise(shelf, wait, chance, on_order)
        some = np.empty((2, 0))
        if len(wait):
            out = np.interp(wait, waits, found[late_parts.OUT, regime])
            position = outages.grid_positions(out, shelf.blocks, shelf.zones)
            some = merged(chance, wait, position, wait[None])
        at_hand = orders[regime, :held].sum() / time if len(wait) else 1.0
        wait, chance = np.column_stack([[0.0, at_hand], some])
        cycle = np.interp(wait, waits, 1 / failures[regime])
        backlog = all_blocks * block.needing * wait / cycle
        past = past_of(shelf, regime, orders[regime, held:], claims, backlog)
        nodes.append(np.array([backlog, wait, chance, *past]))
        done, by_crews = (
            time * chance @ (1 / np.interp(wait, waits, 1 / each[regime]))
            for each in (visits, jobs)
        )
        made, finished = made + rate * done, finished + rate * by_crews
        usual += rate * time * jobs[regime, 0]
        held_up += time - done / visits[regime, 0]
    return Backlog(
        nodes=tuple(nodes),
        empty=min(float(orders[:, held:].sum()), 1.0),
        backorders=float(orders[:, held + 1 :].sum(axis=0) @ (counts[held + 1 :] - held)),
        on_order=float(orders.sum(axis=0) @ counts),
        visits=min(float(finished / usual), 1.0),
        batch_wait_h=max(float(held_up / made), 0.0),
        usual_visits=usual_visits,
    )


def _jobs(shelf: Shelf, steady: ConstantWaits) -> Floats:
    """`late_parts.JOBS`, with the tickets that are abandoned in tests, after a crew's work."""
    block, (visits, jobs) = shelf.block, steady.outcomes[[late_parts.VISITS, late_parts.JOBS]]
    if block.ticketed == 1 or not block.spares:
        return np.asarray(visits)
    stalled = block.needing / block.ticketed * -np.expm1(-steady.waits / block.spares)
    return np.asarray(
        jobs + shelf.visits.tests_h / shelf.repair_h * (1 - stalled) * (visits - jobs)
    )


def _as_counted(backorders: Floats, failures: Floats, spares: int) -> Floats:
    """For each wait, the number of backorders at which a block fails at that wait's mean rate.

    It is not the mean number, since the rate is curved. With one spare tray, for example, blocks
    out go with the square of a mean but with b·(b − 1) of a count. This is that shift to first
    order.
    """
    if not spares:
        return backorders
    slope = np.abs(np.diff(failures)) / np.maximum(np.diff(backorders), 1e-100)
    logs = np.log(np.maximum(slope, 1e-100)), np.log(WAITS[1:] + WAITS[:-1])
    shift = np.clip(np.diff(logs[0]) / np.diff(logs[1]), -spares, spares) / 2
    return np.maximum.accumulate(backorders + np.r_[0, shift, shift[-1]])


def sound_with_parts_at_hand(shelf: Shelf, table: Floats) -> Floats:
    """The share of trays that can fail in each regime, for a `table` of outages with no backlog."""
    outcomes = _in_each_regime(shelf._replace(trays_held=0), table.tobytes())[1]
    return outcomes[late_parts.FAILURES, :, 0]


@lru_cache(maxsize=128)
def _in_each_regime(shelf: Shelf, packed: bytes) -> tuple[Floats, Floats]:
    """The `usual_visits` of a `Backlog`, and the block's `late_parts.outcomes` in each regime.

    They are the same for any stock. The table comes as bytes, so that they can be remembered.
    """
    table = np.frombuffer(packed).reshape(outages.ROWS, -1).copy()
    weight, means, waits = table[WEIGHT], regime_means(table), WAITS * (shelf.block.spares + 1)
    visits, earlier = _visits_in(shelf.block, table)[1], table[EARLIER_STORM] - shelf.storm_share
    slope = (weight * earlier) @ visits / max(weight @ earlier**2, 1e-100)
    usual = np.array([weight @ visits, slope, *regime_means(table, visits)])
    if not shelf.block.spares:  # The blocks that a backlog keeps out of a queue go on failing.
        surge = regime_means(table, np.maximum(table[outages.SURGE], 0))[:, None]
        saturated = math.sqrt(series.saturation(shelf))  # The root is fitted to the simulator.
        out = means[OUT, :, None] - series.hidden(shelf, waits / (1 + waits), surge, saturated)
        visits = np.array([out / np.maximum(1 - out, 1e-12) / shelf.block.ticketed] * 2)
        return usual, late_parts.outcomes(shelf.block, visits, np.array([waits, waits]))
    in_storms = shelf.storm_share * shelf.storm_rate
    stormy = np.full(1, in_storms / (in_storms + (1 - shelf.storm_share) * shelf.calm_rate))
    return usual, _outcomes(shelf, means, usual, waits, np.array([waits, waits]), stormy)


def regime_means(table: Floats, values: Floats | None = None) -> Floats:
    """A table with one condition for calm and one for storm, which are alike if there are none.

    Given `values`, one for each condition, it has the means of those alone.
    """
    stormy = table[STORM] * table[WEIGHT]
    times = np.array([table[WEIGHT] - stormy, stormy if stormy.any() else table[WEIGHT]])
    return np.asarray((table if values is None else values) @ times.T / times.sum(axis=1))


def behind(shelf: Shelf, table: Floats, backlog: Backlog) -> Floats:
    """`late_parts.outcomes` in each condition, at each of the backlog's nodes."""
    nodes = np.hstack(backlog.nodes)
    felt = felt_waits(shelf, nodes[BACKORDERS], nodes[WAIT])
    felt[0] *= nodes[EARLIER]
    return _outcomes(shelf, table, backlog.usual_visits, nodes[WAIT], felt, nodes[STORMY])


def _visits_in(block: Block, table: Floats) -> tuple[Floats, Floats]:
    """For each condition, the exponential visits that give its chances of `OUT` and of `DAMAGED`.

    The first is set by a high moment of the real visit's length, and the second is about its mean.
    """
    telling = late_parts.visits_for(block, late_parts.OUT, table[OUT])
    if not (block.spares and table[DAMAGED].any()):
        return telling, telling
    mean = late_parts.visits_for(block, late_parts.DAMAGED, table[DAMAGED])
    if block.discipline == BATCH:
        return telling, mean
    # A block that is mended a tray at a time, and is seldom whole, is so at any length of visit.
    # One that is so only after a weekend is not, so each regime is judged as a whole.
    regimes = np.array([1 - table[STORM], table[STORM]])
    weights = regimes * table[WEIGHT]
    damaged = weights @ table[DAMAGED] / np.maximum(weights.sum(axis=1), 1e-300) @ regimes
    return telling, telling * (mean / telling) ** np.interp(damaged, _SELDOM_WHOLE, (1, 0))


def _outcomes(
    shelf: Shelf, table: Floats, usual: Floats, waits: Floats, felt: Floats, stormy: Floats
) -> Floats:
    """`late_parts.outcomes` in each condition and at each wait, which a block feels as `felt`.

    The more of a repair is the wait, the lower is the moment of the visit that matters. The visits
    that led to an outage also lie a wait in the past, at any time of the week and in other weather.
    `stormy` is the chance that it was a storm.
    """
    block = shelf.block
    telling, now = (visits[:, None] for visits in _visits_in(block, table))
    if not block.spares:
        return late_parts.outcomes(block, np.broadcast_to(now, (2, len(now), len(waits))), felt)
    mean, slope, in_calm, in_storms = usual
    rate = shelf.calm_rate + stormy * (shelf.storm_rate - shelf.calm_rate)
    remembered = 1 / (1 + waits / (block.trays * rate * shelf.regime_h))
    recent = mean + slope * (table[EARLIER_STORM, :, None] - shelf.storm_share)
    long_ago = in_calm + stormy * (in_storms - in_calm)
    past = np.maximum(long_ago + remembered * (recent - long_ago), mean / 100)
    late = block.needing * waits / (block.needing * waits + block.ticketed * telling)
    means = np.array(np.broadcast_arrays(past, now))
    visits = telling + late * (means - telling)
    if block.discipline == SINGLE:  # Its visits queue, so their spread matters at any wait.
        visits[0] = telling
    return late_parts.outcomes(block, visits, felt)

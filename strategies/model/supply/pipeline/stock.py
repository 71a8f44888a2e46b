"""The site's stock of trays: its backorders, and the blocks that they keep out.

The orders outstanding are a birth-death chain that the weather modulates. They would be Poisson
(Palm's theorem), but blocks that are out do not fail, so a backlog slows its own growth. The stock
changes over a lead time, which is long beside a repair. Each size of backlog is therefore taken as
a condition of its own, in which every part is late by the same time.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.model.supply.pipeline import late_parts, outages
from strategies.model.supply.pipeline.merging import merged
from strategies.model.supply.pipeline.orders import outstanding
from strategies.model.supply.pipeline.outages import EARLIER_STORM, FLOW, OUT, STORM, WEIGHT

MAX_ORDERS = 20_000_000
_RARE, _RAREST = 1e-3, 1e-20
_WAITS = np.tan(np.linspace(0, np.pi / 2, 161) * (1 - 1e-3)) ** 2
"""The waits that are tabulated, for each tray that a block must lose to go out."""


class Shelf(NamedTuple):
    """The numbers of one cell."""

    trays_held: int
    lead_h: float
    zones: int
    blocks: int
    """In the largest zone."""
    site_blocks: int
    block: late_parts.Block
    calm_rate: float
    storm_rate: float
    storm_share: float
    regime_h: float


class Backlog(NamedTuple):
    """A distribution of backorders, and what is reported of it."""

    nodes: tuple[Floats, ...]
    """For calm and for any storm, rows of backorders, waits and their chances in that regime. The
    first column stands for no backlog."""
    empty: float
    """The chance that the shelf is empty."""
    backorders: float
    on_order: float
    visits: float
    """The visits that blocks need, as a share of those with parts at hand. It is below 1 because a
    block that waits does not fail, or has its later failures mended in the same visit."""
    batch_wait_h: float
    """The time by which late parts lengthen a visit that waits for all of its block's parts."""


def of_whole_site(tables: Sequence[Floats], blocks: Sequence[int]) -> Floats:
    """One table of outages for all of a site's blocks, from a table and a size for each zone."""
    weights = (t[WEIGHT] * size / sum(blocks) for t, size in zip(tables, blocks, strict=True))
    site = np.hstack(tables)
    site[WEIGHT] = np.concatenate(list(weights))
    return site


def backlog_of(shelf: Shelf, table: Floats) -> Backlog:
    """The backorders of a cell whose `table` of outages is that with no backlog."""
    held, block, all_blocks = shelf.trays_held, shelf.block, shelf.site_blocks
    per_rate = all_blocks * block.trays * block.needing
    peak, most = per_rate * shelf.storm_rate * shelf.lead_h, all_blocks * (block.spares + 1)
    count = min(int(peak + 12 * math.sqrt(peak)) + 40, held + most) + 1
    if count > MAX_ORDERS:
        raise InputError(
            f"repair.stock: up to {count:,} trays could be on order at once, and the limit is "
            f"{MAX_ORDERS:,}; check repair.stock.lead_time and the trays' MTBF"
        )
    sizes, stormy = np.arange(max(count - held, 1)), table[STORM] * table[WEIGHT]
    times = np.array([table[WEIGHT] - stormy, stormy])
    out = times @ table[OUT] / np.maximum(times.sum(axis=1), 1e-300)

    # By Little's law, the backorders are the wait times the rate at which parts are asked for.
    waits = _WAITS * (block.spares + 1)
    chances_out, _, failures, visits = late_parts.outcomes(
        block, late_parts.visits_for(block, out), waits
    )
    backorders = np.maximum.accumulate(all_blocks * block.needing * waits * failures, axis=1)
    demand = np.empty((2, count))
    for regime, rate in enumerate((shelf.calm_rate, shelf.storm_rate)):
        demand[regime] = per_rate * rate * failures[regime, 0]
        late = np.interp(sizes[1:], backorders[regime], failures[regime])
        demand[regime, held + 1 :] = per_rate * rate * late
    share = shelf.storm_share
    orders = outstanding(demand, shelf.lead_h, share / shelf.regime_h, (1 - share) / shelf.regime_h)
    orders /= orders.sum()
    chances = np.column_stack([orders[:, : held + 1].sum(axis=1), orders[:, held + 1 :]])

    nodes, made, usual, held_up = [], 0.0, 0.0, 0.0
    for regime in range(2 if share else 1):
        chance = chances[regime] / chances[regime].sum()
        chance = chance[: np.flatnonzero(chance > _RAREST)[-1] + 1]
        backlog = _without_sampling_noise(chance, most)
        asked, out = (
            np.interp(backlog, backorders[regime], v[regime]) for v in (failures, chances_out)
        )
        rate = (shelf.storm_rate if regime else shelf.calm_rate) * block.trays
        done = chances[regime, : len(chance)] * np.interp(
            backlog, backorders[regime], visits[regime]
        )
        made += rate * done.sum()
        usual += rate * chances[regime].sum() * visits[regime, 0]
        held_up += chances[regime].sum() - done.sum() / visits[regime, 0]
        values = np.array([backlog, backlog / (all_blocks * block.needing * asked)])
        position = outages.grid_positions(out, shelf.blocks, shelf.zones)
        some = merged(chance * (np.arange(len(chance)) > 0), backlog, position, values)
        nodes.append(np.column_stack([[*values[:, 0], chance[0]], some]))
    return Backlog(
        nodes=tuple(nodes),
        empty=min(float(orders[:, held:].sum()), 1.0),
        backorders=float(chances.sum(axis=0) @ sizes),
        on_order=float(orders.sum(axis=0) @ np.arange(count)),
        visits=min(float(made / usual), 1.0),
        batch_wait_h=max(float(held_up / made), 0.0),
    )


def _without_sampling_noise(chance: Floats, most: int) -> Floats:
    """For each number of backorders, the mean backlog of a condition that stands for it.

    In a condition, blocks wait independently, which adds binomial noise to the backlog. Each number
    is therefore moved towards Robbins's (1956) estimate of its mean, just far enough that the
    mixture has the true variance.
    """
    sizes = np.arange(len(chance), dtype=np.float64)
    following = np.append(chance[1:], 0.0) / np.maximum(chance, _RAREST**2)
    shift = ((sizes + 1) * following - sizes) * (chance > _RAREST**2)
    noise = chance @ (sizes * np.maximum(1 - sizes / most, 0))
    # A pull of x changes the variance by 2·along·x + square·x², which must take away the noise.
    along, square = chance @ (sizes * shift), chance @ shift**2
    root = math.sqrt(max(along**2 - square * noise, 0.0))
    pull = min(noise / max(root - along, 1e-300), -along / max(square, 1e-300), 1.0)
    return np.asarray(np.maximum(sizes + max(pull, 0.0) * shift, 0))


def _unevenness(backorders: Floats, spares: int) -> Floats:
    """By how much equal waits must be longer to take as many blocks out as the real ones do.

    A part comes after one delivery for each backorder before it, so its wait is Erlang. Blocks out
    go with the wait to the power of one more than the spare trays. Where backorders are few, the
    conditions themselves hold most of that spread.
    """
    moment = np.log1p(np.arange(spares + 1)[:, None] * backorders / (backorders + 2) ** 2)
    return np.asarray(np.exp(moment.mean(axis=0)))


def with_backlog(shelf: Shelf, table: Floats, backlog: Backlog) -> Floats:
    """A table of `outages` once parts can be late. With an ample stock it is unchanged.

    A block that is back now had its parts a repair time ago, so it is the backlog of that time
    which counts, and the weather of that time tells how long it is likely to be.
    """
    if all(nodes.shape[1] == 1 for nodes in backlog.nodes):
        return table
    earlier = np.clip(table[EARLIER_STORM], 0, 1)[:, None]
    chances = np.hstack(
        [p * n[2] for p, n in zip((1 - earlier, earlier), backlog.nodes, strict=False)]
    )
    backorders, waits, _ = np.hstack(backlog.nodes)
    both = np.repeat(table[:, :, None], len(waits), axis=2)
    both[WEIGHT] *= chances
    if shelf.block.spares:
        visits = late_parts.visits_for(shelf.block, table[OUT])
        waits = waits * _unevenness(backorders, shelf.block.spares)
        out, flow, _, _ = late_parts.outcomes(shelf.block, visits, np.append(0.0, waits))
        both[OUT] = np.maximum(out[:, 1:], both[OUT])
        both[FLOW] *= flow[:, 1:] / flow[:, :1]
    else:  # Each backorder is a block.
        waiting = np.minimum(backorders / shelf.site_blocks, 1 - 1e-12)
        both[OUT] += (1 - both[OUT]) * waiting
        both[FLOW] *= 1 - waiting
    if table.shape[1] == 1:
        return np.ascontiguousarray(both[:, 0, both[WEIGHT, 0] > 0])

    # Conditions with no backlog stay as they are, so that a larger stock leads smoothly to them.
    firsts = np.cumsum([0, *(nodes.shape[1] for nodes in backlog.nodes[:-1])])
    weights = both[WEIGHT][:, firsts]
    parts = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    without = (both[:, :, firsts] * parts).sum(axis=2)
    without[STORM], without[WEIGHT] = table[STORM], weights.sum(axis=1)
    late = np.delete(both, firsts, axis=2).reshape(outages.ROWS, -1)
    # Merging loses the shape of a queue, so where that is known only rare backlogs are merged.
    apart = (late[outages.SHAPE] > 0) & (np.delete(chances, firsts, axis=1).ravel() > _RARE)
    tables = [without[:, without[WEIGHT] > _RAREST], late[:, apart]]
    if not apart.all():
        tables.append(outages.shortened(late[:, ~apart], shelf.blocks, shelf.zones))
    return np.hstack(tables)

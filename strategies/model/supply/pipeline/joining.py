"""A backlog of parts, joined to the conditions that a zone has with its parts at hand.

Storms raise both, so they are not independent, and they do not simply add up.
"""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.pipeline import echoes, late_parts, outages, series, stock, swings
from strategies.model.supply.pipeline.late_week import Weekly
from strategies.model.supply.pipeline.lengths import chance_out, length_for
from strategies.model.supply.pipeline.orders import Shelf
from strategies.model.supply.pipeline.outages import EXCESS, FLOW, OUT, QUEUED, STORM, SURGE, WEIGHT
from strategies.model.supply.pipeline.ranks import chances_of_waits
from strategies.model.supply.pipeline.stock import BACKORDERS, Backlog
from strategies.model.supply.pipeline.waits import RAREST

_RARE = 1e-3
_LONG_WAIT = 2.0
"""Fitted: the wait, in repairs, at which `_by_node` is half heeded."""
_NEWTON_STEPS, _MOST_SCALE = 3, 4.0


def with_backlog(shelf: Shelf, table: Floats, backlog: Backlog) -> Floats:
    """A table of `outages` once parts can be late. With an ample stock it is unchanged."""
    return flattened(shelf, backlog, at_each_node(shelf, table, backlog))


def at_each_node(
    shelf: Shelf, table: Floats, backlog: Backlog, weekly: Weekly | None = None
) -> Floats:
    """The table's rows by condition and by node of the backlog, or as they are if it has none."""
    if all(nodes.shape[1] == 1 for nodes in backlog.nodes):
        return table[:, :, None].copy()
    chances = chances_of_waits(shelf, table, backlog)
    both = np.repeat(table[:, :, None], chances.shape[1], axis=2)
    both[WEIGHT] *= chances
    if shelf.block.spares:
        return _with_late_trays(shelf, table, backlog, weekly, both)
    _add_late_blocks(shelf, table, backlog, both)
    return both


def flattened(shelf: Shelf, backlog: Backlog, both: Floats) -> Floats:
    """A short table from one that is by condition and node."""
    if both.shape[2] == 1:
        return np.ascontiguousarray(both[:, :, 0])
    if both.shape[1] == 1:
        return np.ascontiguousarray(both[:, 0, both[WEIGHT, 0] > 0])

    # Conditions with no backlog stay as they are, so that a larger stock leads smoothly to them.
    firsts = np.cumsum([0, *(nodes.shape[1] for nodes in backlog.nodes[:-1])])
    weights = both[WEIGHT][:, firsts]
    parts = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    without = (both[:, :, firsts] * parts).sum(axis=2)
    without[STORM], without[WEIGHT] = both[STORM, :, 0], weights.sum(axis=1)
    later = np.delete(np.arange(both.shape[2]), firsts)
    late = both.take(later, axis=2).reshape(outages.ROWS, -1)
    chances = both[WEIGHT] / np.maximum(both[WEIGHT].sum(axis=1, keepdims=True), 1e-300)
    # Merging loses the shape of a queue, so where that is known only rare backlogs are merged.
    apart = (late[outages.SHAPE] > 0) & (chances.take(later, axis=1).ravel() > _RARE)
    tables = [without[:, without[WEIGHT] > RAREST], late[:, apart]]
    if not apart.all():
        tables.append(outages.shortened(late.compress(~apart, axis=1), shelf.blocks, shelf.zones))
    return np.hstack(tables)


def _add_late_blocks(shelf: Shelf, table: Floats, backlog: Backlog, both: Floats) -> None:
    """With no spare trays each backorder is a block. `both` is by condition and node."""
    waiting = np.minimum(np.hstack(backlog.nodes)[BACKORDERS] / shelf.site_blocks, 1 - 1e-12)
    both[FLOW] *= 1 - waiting
    # A block that waits raises no ticket. A queue answers to that with its variance, not its mean.
    # Where a storm saturates the queue, `series` counts that answer instead.
    up, saturated = 1 - table[OUT, :, None], series.saturation(shelf) * table[SURGE].any()
    of_storms = np.maximum(table[EXCESS] - table[outages.EVEN_EXCESS], 0)
    excess = (table[EXCESS] - saturated * of_storms)[:, None] / shelf.blocks
    relief = waiting * np.minimum(backlog.uncounted * excess, 0.7 * up)
    if table[SURGE].any():
        surge = np.maximum(table[SURGE, :, None], 0)
        hidden = series.hidden(shelf, waiting * up - relief, surge, saturated)
        # The two together take away no more than the whole queue, so every backorder stays out.
        whole = np.maximum(table[QUEUED, :, None] * (1 - waiting), 0)
        hidden = np.minimum(hidden, whole)
        relief = series.smaller(relief, whole - hidden)
        both[[OUT, QUEUED]] -= hidden
        share = hidden / np.maximum(surge, 1e-100)
        both[EXCESS] += share * (both[outages.EVEN_EXCESS] - both[EXCESS])
    both[OUT] += waiting * up - relief


def _with_late_trays(
    shelf: Shelf, table: Floats, backlog: Backlog, weekly: Weekly | None, both: Floats
) -> Floats:
    """The same for blocks with spare trays. In storms, `swings` may add further nodes."""
    spares, found = shelf.block.spares, _behind(shelf, table, backlog, weekly)
    both[OUT] = np.maximum(found[late_parts.OUT], both[OUT])
    both[FLOW] *= found[late_parts.OUTAGES] / found[late_parts.OUTAGES, :, :1]
    if target := backlog.target:
        prompt, slow = length_for(table[OUT, :, None], spares), length_for(both[OUT], spares)
        scales = (
            _scales(shelf, table, backlog, both[WEIGHT], slow)
            if target.scales is None
            else target.scales
        )
        scaled = prompt + (scales[0] + table[STORM, :, None] * (scales[1] - scales[0])) * (
            slow - prompt
        )
        out = chance_out(scaled, spares)
        both[FLOW] *= (scaled / slow) ** spares * (1 - out) / np.maximum(1 - both[OUT], 1e-12)
        both[OUT] = out
    both[OUT] = echoes.widened(shelf, backlog, table[OUT], both[OUT], both[WEIGHT])
    heeded = np.ones(1) if weekly is None else 1 - weekly.strength
    both[OUT] = swings.undamped(table[OUT], both[OUT], both[WEIGHT], heeded)
    if not shelf.storm_share:
        return both
    both[OUT] = swings.widened(shelf, backlog, both[OUT], both[WEIGHT], table[STORM])
    return swings.split(shelf, backlog, both, found[late_parts.OUT])


def _behind(shelf: Shelf, table: Floats, backlog: Backlog, weekly: Weekly | None) -> Floats:
    """`stock.behind`, with the chances of being out that were followed round the week, if any."""
    found = stock.behind(shelf, table, backlog)
    if weekly is not None:
        found[late_parts.OUT] += weekly.strength * (weekly.out - found[late_parts.OUT])
    return found


def scaled_for(
    shelf: Shelf, table: Floats, backlog: Backlog, weekly: Weekly | None = None
) -> Backlog:
    """The backlog with its target met for a whole `table`, so that it can be joined to any part."""
    if (target := backlog.target) is None or target.scales is not None:
        return backlog
    weight = table[WEIGHT, :, None] * chances_of_waits(shelf, table, backlog)
    slow = length_for(_behind(shelf, table, backlog, weekly)[late_parts.OUT], shelf.block.spares)
    scales = _scales(shelf, table, backlog, weight, slow)
    return backlog._replace(target=target._replace(scales=scales))


def _by_node(shelf: Shelf, table: Floats, backlog: Backlog, weight: Floats, slow: Floats) -> Floats:
    """A factor on each node's wait, for it to add to the chance out what the target has there.

    That holds only for a backlog that is large and lasts long beside a visit. The nodes stand for
    mean backlogs a visit ago, and the target for exact ones now.
    """
    target, spares = backlog.target, shelf.block.spares
    assert target is not None
    each = zip(backlog.nodes, target.added, strict=False)
    added = np.hstack([np.interp(n[BACKORDERS], target.backorders, curve) for n, curve in each])
    kept = np.repeat(target.kept[: len(backlog.nodes)], [n.shape[1] for n in backlog.nodes])
    weight = weight / np.maximum(weight.sum(axis=0), 1e-300)
    prompt, found = table[OUT] @ weight, (weight * chance_out(slow, spares)).sum(axis=0)
    least, wanted, found = length_for(np.array([prompt, kept * prompt + added, found]), spares)
    ratio = np.clip((wanted - least) / np.maximum(found - least, 1e-100), 1 / 2, 2)
    backorders = np.hstack(backlog.nodes)[BACKORDERS]
    wait_h = shelf.lead_h * backorders / (shelf.trays_held + backorders + 1)
    large = target.shaping / target.strength * swings.largeness(backorders)
    return np.asarray(ratio ** (large * wait_h / (wait_h + _LONG_WAIT * shelf.repair_h)))


def _scales(shelf: Shelf, table: Floats, backlog: Backlog, weight: Floats, slow: Floats) -> Floats:
    """`Target.scales`: a factor by regime times one by node.

    `weight` and `slow` are the weight and the length of repair of each condition at each node.
    """
    target, spares, scales = backlog.target, shelf.block.spares, np.ones(2)
    assert target is not None
    by_node = _by_node(shelf, table, backlog, weight, slow)
    for regime in range(2 if shelf.storm_share else 1):
        own = table[STORM] == regime
        shares, least = weight[own] / weight[own].sum(), length_for(table[OUT, own, None], spares)
        added = by_node * np.maximum(slow[own] - least, 0)
        before = shares.sum(axis=1) @ table[OUT, own]
        wanted = max(target.out[regime] - before, 1e-100)
        for _ in range(_NEWTON_STEPS):  # On the logarithms, in which the curve is nearly straight.
            length = least + scales[regime] * added
            out = chance_out(length, spares)
            mean = max(np.vdot(shares, out) - before, 1e-100)
            slope = (spares + 1) * np.vdot(shares, out * (1 - out) * (1 - least / length))
            change = math.log(wanted / mean) / max(slope / mean, 0.2)
            scale = scales[regime] * math.exp(min(change, 10))
            scales[regime] = min(max(scale, 1 / _MOST_SCALE), _MOST_SCALE)
    return np.asarray(np.outer(scales, by_node) ** target.strength)

"""Late parts and a queue for crews, for blocks with spare trays and no storms.

The two waits do not add up. A ticket that lacks a part is in no queue, and a `batch` visit that
waited mends more trays, so late parts shorten the queue. Crews that are never idle do the same work
whatever the stock. So the zone is followed at each of several waits for parts, once with its crews
and once with no limit on them. What the limit changes is put on the result for unlimited crews,
which knows more of how real waits vary.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.pipeline import courses, history, late_parts, stock
from strategies.model.supply.pipeline.courses import Repairs
from strategies.model.supply.pipeline.lengths import chance_out, length_for
from strategies.model.supply.pipeline.orders import Shelf
from strategies.model.supply.pipeline.outages import EXCESS, FLOW, OUT, QUEUED, WEIGHT
from strategies.model.supply.pipeline.stages import MOST_SPARES_APART, Lateness
from strategies.model.supply.pipeline.stock import CHANCE, WAIT, Backlog

_FINEST, _GROWTH = 0.2, 0.35
"""The waits that are followed, plus a first gap, grow by this logarithm. That gap is a repair, or
this share of a block's time between failures if it is shorter."""
_MOST_SPARES_IN_EVERY_STAGE = 4
_RARE = 1e-7
"""The longest waits, up to this share of the time, are given the queue of a shorter one."""


class Pair(NamedTuple):
    """Tables of a course, with the zone's crews and with no limit."""

    limited: Floats
    unlimited: Floats


def applies(repairs: Repairs) -> bool:
    """With a visit for each of many spare trays the chain is too large, and few visits merge."""
    most_stages = repairs.discipline == "independent" and repairs.automatic_share > 0
    most = _MOST_SPARES_IN_EVERY_STAGE if most_stages else MOST_SPARES_APART
    small = repairs.discipline == "batch" or repairs.spares <= most
    return bool(repairs.spares and repairs.crews and small and not repairs.storm_share)


def backlog_of(repairs: Repairs, shelf: Shelf, unqueued: Floats, free: Backlog) -> Backlog:
    """The site's backorders, from the table with parts at hand and the backlog for unlimited crews.

    Trays that wait for a crew cannot fail again, so fewer parts are asked for.
    """
    bare = shelf._replace(trays_held=0, capacity=math.inf)
    steady = stock.constant_waits(bare, unqueued)
    waits, sizes = np.minimum(steady.waits, _longest(free)), repairs.site or (repairs.blocks,)
    sound = {n: _sound(repairs._replace(blocks=n), shelf, waits) for n in set(sizes)}
    found = steady.outcomes.copy()
    found[late_parts.FAILURES] *= sum(n * sound[n] for n in sizes) / sum(sizes)
    steady = stock.with_stock(shelf, stock.tabulated(bare, steady.usual_visits, found))
    lagging = steady.sound
    if free.lag is not None:
        lagging = lagging * np.interp(np.arange(lagging.shape[1]), *free.lag)
    backlog = stock.backlog_of(shelf, steady, lagging)
    if (target := free.target) is None:
        return backlog
    assert target.scales is not None
    known = np.argsort(free.nodes[0][WAIT])
    scales = np.interp(backlog.nodes[0][WAIT], free.nodes[0][WAIT, known], target.scales[0, known])
    return backlog._replace(target=target._replace(scales=np.array([scales, scales])))


def _sound(repairs: Repairs, shelf: Shelf, waits: Floats) -> Floats:
    """The trays that can fail at each wait, as a share of those with unlimited crews."""
    limited, unlimited = (
        (rows[WEIGHT] * (1 - rows[OUT] - rows[history.MISSING] / repairs.trays)).sum(axis=0)
        for rows in _at(repairs, shelf, waits)
    )
    return np.asarray(np.clip(limited / np.maximum(unlimited, 1e-12), 1e-12, 1))


def add_queue(
    repairs: Repairs, shelf: Shelf, backlog: Backlog, table: Floats, both: Floats
) -> None:
    """Put the queue on outages for unlimited crews, which are by condition and node in `both`.

    `table` has the outages with the crews and with parts at hand. If it was not found by following
    the zone, its difference from what that gives is kept as far as any queue is left.
    """
    limited, unlimited = _at_nodes(repairs, shelf, backlog)
    queued, unqueued, known, prompt = (
        length_for(rows[OUT], repairs.spares)
        for rows in (limited, unlimited, both, table[:, :, None])
    )
    # Outages that the queue causes are set by what the crews can do, and not by how waits vary.
    heeded = np.minimum(unqueued / queued, 1) ** (repairs.spares + 1)
    length, added = queued * (known / unqueued) ** heeded, queued / unqueued - 1
    left = np.clip(added / np.maximum(added[:, :1], 1e-9), 0, 1)
    least = np.maximum(prompt, known)  # The two waits are no shorter than either alone.
    out = chance_out(np.maximum(length + left * (prompt - length[:, :1]), least), repairs.spares)
    both[FLOW] = limited[FLOW] * (both[FLOW] / np.maximum(unlimited[FLOW], 1e-300)) ** heeded
    both[EXCESS] = limited[EXCESS] * (_variance(out) / _variance(limited[OUT])) ** 2
    both[OUT] = both[QUEUED] = out
    both[:WEIGHT, :, 0] = table[:WEIGHT]


def _variance(out: Floats) -> Floats:
    return np.maximum(out * (1 - out), 1e-100)


def mean_courses(repairs: Repairs, shelf: Shelf, backlog: Backlog) -> tuple[Pair, Pair]:
    """The tables with parts at hand, and their means over a backlog's waits."""
    chance = backlog.nodes[0][CHANCE] / backlog.nodes[0][CHANCE].sum()
    found = _at_nodes(repairs, shelf, backlog)
    return Pair(*(rows[:, :, 0] for rows in found)), Pair(*(rows @ chance for rows in found))


def _at_nodes(repairs: Repairs, shelf: Shelf, backlog: Backlog) -> Pair:
    return _at(repairs, shelf, np.minimum(backlog.nodes[0][WAIT], _longest(backlog)))


def _longest(backlog: Backlog) -> float:
    wait, chance = backlog.nodes[0][[WAIT, CHANCE]][:, np.argsort(-backlog.nodes[0][WAIT])]
    return float(wait[np.argmax(np.cumsum(chance) > _RARE)])


def _at(repairs: Repairs, shelf: Shelf, waits: Floats) -> Pair:
    """At some waits, in the units of `late_parts`, between those that are followed."""
    gap, free = _first_gap(repairs), repairs._replace(crews=None, blocks=shelf.blocks, site=())
    waits = waits if repairs.discipline == "batch" else _matched(free, shelf, waits)
    below = (np.log1p(waits / gap) / _GROWTH).astype(np.int64)
    low, high = (gap * np.expm1(_GROWTH * point) for point in (below, below + 1))
    part, above = (waits - low) / (high - low), below + (waits > low)
    points, found = np.union1d(below, above), []
    for own in (repairs, free):
        rows = np.stack([_followed(own, shelf.block.needing, n) for n in points.tolist()], axis=-1)
        first, second = (rows[..., np.searchsorted(points, each)] for each in (below, above))
        found.append(first + part * (second - first))
        found[-1][OUT] = chance_out(found[-1][OUT], repairs.spares)
    return Pair(*found)


def _matched(free: Repairs, shelf: Shelf, waits: Floats) -> Floats:
    """The shorter waits at which the chain, with unlimited crews, has the outages of these.

    With a visit for each tray, the chain gives each part an exponential wait of its own. That takes
    up to half as many blocks out again, which then abandon tickets and leave crews too little work.
    """
    bare = shelf._replace(trays_held=0, capacity=math.inf)
    steady, spares = stock.constant_waits(bare, courses.table_of(free)), free.spares
    known = length_for(steady.outcomes[late_parts.OUT, 0], spares)
    wanted, grid, lengths = np.interp(waits, steady.waits, known - known[0]), [0.0], [0.0]
    prompt = length_for(_mean_out(free, shelf, 0), spares)
    while lengths[-1] <= wanted.max() and grid[-1] < waits.max():
        added = length_for(_mean_out(free, shelf, len(grid)), spares) - prompt
        lengths.append(max(added.item(), lengths[-1]))
        grid.append(_first_gap(free) * math.expm1(_GROWTH * len(grid)))
    return np.asarray(np.clip(np.interp(wanted, lengths, grid), waits / 2, waits))


def _mean_out(free: Repairs, shelf: Shelf, point: int) -> Floats:
    table = _followed(free, shelf.block.needing, point)
    return np.asarray(chance_out(table[OUT], free.spares) @ table[WEIGHT])


def _first_gap(repairs: Repairs) -> float:
    return min(_FINEST, courses.repair_h_of(repairs) * repairs.trays * repairs.calm_rate)


@lru_cache(maxsize=1024)
def _followed(repairs: Repairs, needing: float, point: int) -> Floats:
    """A course's table, with `OUT` as a `length_for`, which is nearly linear in the wait."""
    wait = _first_gap(repairs) * math.expm1(_GROWTH * point)
    late = Lateness(wait / (repairs.trays * repairs.calm_rate), needing, repairs.calm_rate)
    table = (courses.followed(repairs, late) if point else courses.course_of(repairs)).table.copy()
    table[OUT] = length_for(table[OUT], repairs.spares)
    return table

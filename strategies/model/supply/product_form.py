"""The closed-form solver: the distribution of blocks down, from nested birth-death chains.

Each level of units, such as racks or blocks, has its own independent chain. A block is down if it
or any unit above it is. The distributions are compiled, and each is held as weights in a window
`low..high` of a buffer. Weights below `cutoff` times the largest are left out.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.jit import compiled
from strategies.model.supply.birth_death import fill_weights
from strategies.model.supply.levels import Levels
from strategies.model.supply.short_domains import racks_down

FULL_TAILS = 1e-305
"""The cutoff that keeps all that a float can hold."""


def distributions(levels: Levels, cells: int, cutoff: float = FULL_TAILS) -> Floats:
    """P(n blocks down), with a row for each of a list of cells."""
    counts, servers, odds = pack(levels, (cells,))
    down = np.zeros((cells, counts[-1] + 1))
    first = racks_down(levels.uneven, cutoff) if levels.uneven else np.empty((1, 0))
    given = np.ascontiguousarray(first), queued_rows(levels, cells)
    _fill(counts, servers, odds, *given, cutoff, workspace(counts[-1]), down)
    return down


def pack(levels: Levels, shape: tuple[int, ...]) -> tuple[Ints, Ints, Floats]:
    """Each level's units and servers, and a row for each cell of each level's failure rate × MTTR.

    Independent causes that strike the same units, and never queue, merge into one binomial. A
    level of drained units has minus their number in place of its servers. Any uneven domains are
    one first level of racks, whose distribution must be given.
    """
    merged: list[tuple[int, int, Floats]] = []
    if uneven := levels.uneven:
        merged.append((levels.chains[len(uneven)].count, 0, np.zeros(1)))
    for level in levels.all[len(uneven) :]:
        odds = level.rate * level.mttr_h
        servers = -level.drained or level.servers
        never_queues = servers == level.count and level is not levels.queued
        if merged and never_queues and merged[-1][:2] == (level.count, level.count):
            other = merged.pop()[2]
            odds = odds + other + odds * other
        merged.append((level.count, servers, odds))
    counts, all_servers, columns = zip(*merged, strict=True)
    table = np.stack([np.broadcast_to(odds, (*shape, 1)).ravel() for odds in columns], axis=1)
    return np.array(counts), np.array(all_servers), table


def queued_rows(levels: Levels, cells: int) -> Floats:
    """The last level's own distribution in each cell if `crews` solved it, or else empty rows."""
    if (down := levels.queued_down) is None:
        return np.empty((cells, 0))
    rows = down.reshape(-1, down.shape[-1])
    return rows if len(rows) == cells else np.repeat(rows, cells, axis=0)


def workspace(blocks: int) -> Floats:
    """The buffers that `nested_weights` needs. The last row counts 0, 1, 2 and so on."""
    work = np.empty((5, blocks + 2))
    work[4] = np.arange(blocks + 2)
    return work


@compiled(cache=False, inline="always")
def nested_weights(
    counts: Ints, servers: Ints, odds: Floats, queued: Floats, cutoff: float, work: Floats
) -> tuple[int, int, int, float]:
    """Weights of blocks down in one cell: their row of `work`, their window, and their sum.

    The levels are added from the largest units to the blocks. `queued`, unless it is empty, takes
    the place of the last level's birth-death chain.
    """
    low, high, total = fill_weights(counts[0], servers[0], odds[0], cutoff, work[0])
    return _add_levels(counts, servers, odds, queued, cutoff, work, low, high, total)


@compiled(cache=False, inline="always")
def _add_levels(
    counts: Ints,
    servers: Ints,
    odds: Floats,
    queued: Floats,
    cutoff: float,
    work: Floats,
    low: int,
    high: int,
    total: float,
) -> tuple[int, int, int, float]:
    """The rest of `nested_weights`, once the first level is in the first row of `work`."""
    row = 0
    for level in range(1, len(counts)):
        units, own, is_queued = counts[level], work[2], len(queued) > 0 and level == len(counts) - 1
        children, own_total = units // counts[level - 1], 1.0
        if servers[level] == units and not is_queued:
            low, high = _overlay_binomial(
                work, row, low, high, odds[level], units, children, cutoff
            )
        else:
            if is_queued:
                first, last = _copy_window(queued, own)
            elif servers[level] < 0:
                first = last = -servers[level]
                own[first] = 1.0
            else:
                first, last, own_total = fill_weights(
                    units, servers[level], odds[level], cutoff, own
                )
            low, high = _overlay(work, row, low, high, first, last, units, children, cutoff)
        row, total = 1 - row, total * own_total
    return row, low, high, total


@compiled(cache=False, inline="always")
def _copy_window(source: Floats, target: Floats) -> tuple[int, int]:
    """Copy the entries from the first that is not zero to the last, and return those positions."""
    first, last = 0, len(source) - 1
    while source[first] == 0:
        first += 1
    while source[last] == 0:
        last -= 1
    for n in range(first, last + 1):
        target[n] = source[n]
    return first, last


@compiled(cache=False, _nrt=False)
def _overlay_binomial(
    work: Floats,
    row: int,
    low: int,
    high: int,
    odds: float,
    units: int,
    children: int,
    cutoff: float,
) -> tuple[int, int]:
    """`_overlay` for units whose repairs never queue, which is simpler and faster.

    Such units are independent, so the number down among those whose parents are up is binomial.
    """
    parents, result, own = work[row], work[1 - row], work[2]
    result_low, result_high = low * children, low * children - 1
    for down in range(low, high + 1):
        if not parents[down] > 0:
            continue
        shift = down * children
        rest = units - shift
        first, last, total = fill_weights(rest, rest, odds, cutoff / parents[down], own)
        while result_high < last + shift:
            result_high += 1
            result[np.uint64(result_high)] = 0.0
        weight = parents[down] / total
        for n in range(np.uint64(first), np.uint64(last + 1)):
            result[n + np.uint64(shift)] += weight * own[n]
    return result_low, result_high


@compiled(cache=False, fastmath={"contract", "reassoc"}, _nrt=False)
def _overlay(
    work: Floats,
    row: int,
    low: int,
    high: int,
    first: int,
    last: int,
    units: int,
    children: int,
    cutoff: float,
) -> tuple[int, int]:
    """Weights of the units that are down themselves or lie under a parent that is down.

    Parents down have the window `low..high` of `work[row]`, and units that are down themselves have
    `first..last` of `work[2]`. The result goes to `work[1 - row]`, and its window is returned.

    Units are alike, so those under the parents that are down are a random sample of them, and the
    number down among the rest is hypergeometric. Removing one random unit at a time gives that
    distribution for each number of parents in turn.
    """
    parents, result, own, largest_from, ramp = work[row], work[1 - row], work[2], work[3], work[4]
    largest_from[high + 1] = 0.0
    for down in range(high, low - 1, -1):
        largest_from[down] = max(parents[down], largest_from[down + 1])
    result_low, result_high = units, -1
    for down in range(high + 1):
        for _ in range(children if down else 0):
            # With n down, the unit that is removed is one of them with probability n / units.
            own[last + 1] = 0.0
            if first > 0:
                first -= 1
                own[first] = 0.0
            share = 1.0 / units
            for n in range(np.uint64(first), np.uint64(last + 1)):
                after = n + np.uint64(1)
                own[n] += (own[after] * ramp[after] - own[n] * ramp[n]) * share
            units -= 1
            last = min(last, units)
            while own[first] < cutoff and first < last:
                first += 1
        if down < low:
            continue
        weight, shift = parents[down], down * children
        if result_high < 0:
            result_low, result_high = first + shift, first + shift - 1
        while result_high < last + shift:
            result_high += 1
            result[np.uint64(result_high)] = 0.0
        for n in range(np.uint64(max(first, result_low - shift)), np.uint64(last + 1)):
            result[n + np.uint64(shift)] += weight * own[n]
        # Drop the tails that no remaining number of parents can lift above the cutoff.
        remaining = largest_from[down + 1]
        while own[last] * remaining < cutoff and last > first:
            last -= 1
        while own[first] * remaining < cutoff and first < last:
            first += 1
    return result_low, result_high


@compiled(nogil=True, _nrt=False)
def _fill(
    counts: Ints,
    servers: Ints,
    odds: Floats,
    first: Floats,
    queued: Floats,
    cutoff: float,
    work: Floats,
    down: Floats,
) -> None:
    for cell in range(len(odds)):
        if first.shape[1]:
            (low, high), total = _copy_window(first[min(cell, len(first) - 1)], work[0]), 1.0
        else:
            low, high, total = fill_weights(counts[0], servers[0], odds[cell, 0], cutoff, work[0])
        row, low, high, total = _add_levels(
            counts, servers, odds[cell], queued[cell], cutoff, work, low, high, total
        )
        for n in range(low, high + 1):
            down[cell, n] = work[row, n] / total

"""The closed-form solver: product-form distributions and the scan over reserves, compiled.

It knows birth-death chains and how they nest, and nothing else of the models. A distribution is
held as a window `low..high` of a buffer; entries below `cutoff` of the peak are left out.
"""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.jit import compiled
from strategies.model.supply.levels import Levels

FULL_TAILS = 1e-305
_SCAN_CUTOFF = 1e-15
_RESCAN_BELOW = 1e-4
"""A scan whose best reserve covers less than this is redone with full tails."""


def distributions(levels: Levels, cells: int, cutoff: float = FULL_TAILS) -> Floats:
    """P(n blocks down), with a row for each of a list of cells."""
    counts, servers, odds = pack(levels, (cells,))
    down = np.zeros((cells, counts[-1] + 1))
    if (given := levels.queued_down) is not None:
        down[:] = given
    _fill(counts, servers, odds, cutoff, given is not None, down)
    return down


def pack(levels: Levels, shape: tuple[int, ...]) -> tuple[Ints, Ints, Floats]:
    """Each level's units and servers, and its failure rate × repair time in each cell.

    Independent causes that strike the same units merge into one binomial.
    """
    merged: list[tuple[int, int, Floats]] = []
    for level in levels.all:
        odds = level.rate * level.mttr_h
        free = level.servers == level.count and level is not levels.queued
        if merged and free and merged[-1][:2] == (level.count, level.count):
            other = merged.pop()[2]
            odds = odds + other + odds * other
        merged.append((level.count, level.servers, odds))
    counts, servers, columns = zip(*merged, strict=True)
    table = np.stack([np.broadcast_to(odds, (*shape, 1)).ravel() for odds in columns], axis=1)
    return np.array(counts), np.array(servers), table


@compiled(inline="always")
def _birth_death(
    count: int, servers: int, odds: float, cutoff: float, out: Floats
) -> tuple[int, int, float]:
    """Weights multiplied outwards from the mode, so that none overflows, and their sum."""
    mode = min(count, int((count + 1) * (odds / (1 + odds))))
    if mode >= servers:
        mode = max(mode, min(count, int(count + 1 - servers / odds)))
    out[mode] = total = weight = 1.0
    high = mode
    while high < count and weight > cutoff:
        weight *= (count - high) * odds / min(high + 1, servers)
        high += 1
        out[np.uint64(high)] = weight
        total += weight
    low, weight = mode, 1.0
    while low > 0 and weight > cutoff:
        weight *= min(low, servers) / ((count - low + 1) * odds)
        low -= 1
        out[np.uint64(low)] = weight
        total += weight
    return low, high, total


@compiled(fastmath={"contract", "reassoc"}, inline="always")
def _distribution(
    counts: Ints,
    servers: Ints,
    odds: Floats,
    cutoff: float,
    work: Floats,
    ramp: Floats,
    given: Floats,
) -> tuple[int, int, int, float]:
    """Weights of blocks down: the row of `work` that holds them, their window, and their sum.

    `given`, unless empty, is the last level's own distribution.
    """
    row, own, heaviest = 0, work[2], work[3]
    low, high, total = _birth_death(counts[0], servers[0], odds[0], cutoff, work[0])
    for level in range(1, len(counts)):
        parents, out, visible = work[row], work[1 - row], counts[level]
        children = visible // counts[level - 1]
        if len(given) and level == len(counts) - 1:
            held = np.flatnonzero(given)
            first, last, mass = held[0], held[-1], 1.0
            for n in range(first, last + 1):
                own[n] = given[n]
        else:
            first, last, mass = _birth_death(visible, servers[level], odds[level], cutoff, own)
        new_low, new_high = visible, -1
        heaviest[high + 1] = 0.0
        for hidden in range(high, low - 1, -1):
            heaviest[hidden] = max(parents[hidden], heaviest[hidden + 1])
        for hidden in range(high + 1):
            for _ in range(children if hidden else 0):  # Hide one random unit.
                own[last + 1] = 0.0
                if first > 0:
                    first -= 1
                    own[first] = 0.0
                share = 1.0 / visible
                for n in range(np.uint64(first), np.uint64(last + 1)):
                    after = n + np.uint64(1)
                    own[n] += (own[after] * ramp[after] - own[n] * ramp[n]) * share
                visible -= 1
                last = min(last, visible)
                while own[first] < cutoff and first < last:
                    first += 1
            if hidden < low:
                continue
            chance, shift = parents[hidden], hidden * children
            if new_high < 0:
                new_low, new_high = first + shift, first + shift - 1
            while new_high < last + shift:
                new_high += 1
                out[np.uint64(new_high)] = 0.0
            for n in range(np.uint64(max(first, new_low - shift)), np.uint64(last + 1)):
                out[n + np.uint64(shift)] += chance * own[n]
            ahead = heaviest[hidden + 1]  # Lighter terms need less of the tails.
            while own[last] * ahead < cutoff and last > first:
                last -= 1
            while own[first] * ahead < cutoff and first < last:
                first += 1
        row, low, high, total = 1 - row, new_low, new_high, total * mass
    return row, low, high, total


@compiled(nogil=True)
def _fill(
    counts: Ints, servers: Ints, odds: Floats, cutoff: float, given: bool, down: Floats
) -> None:
    """With `given`, `down` starts as the last level's own distribution."""
    work, ramp = np.empty((4, counts[-1] + 2)), np.arange(counts[-1] + 2.0)
    for cell in range(len(odds)):
        own = down[cell, : down.shape[1] * given]
        row, low, high, total = _distribution(counts, servers, odds[cell], cutoff, work, ramp, own)
        own[:] = 0.0
        for n in range(low, high + 1):
            down[cell, n] = work[row, n] / total


@compiled(nogil=True)
def scan(
    counts: Ints,
    servers: Ints,
    odds: Floats,
    zones: int,
    reserves: Ints,
    log_ceiling: Floats,
    cells: Ints,
    best_reserve: Ints,
    best_log: Floats,
) -> None:
    """Maximise ceiling(R) × P(at most R down)^zones over evenly spaced reserves, exactly.

    Row i of `log_ceiling` serves the cells in row i of `cells`. A scan stops only once no larger
    reserve has a ceiling above the best so far, so it finds the highest of several peaks.
    """
    work, ramp = np.empty((4, counts[-1] + 2)), np.arange(counts[-1] + 2.0)
    size, nothing = len(reserves), np.empty(0)
    step = reserves[1] - reserves[0] if size > 1 else 1
    peak = np.empty(size, dtype=np.int64)  # Where the ceiling is highest from here on.
    for line in range(len(cells)):
        ceiling = log_ceiling[line]
        top = size - 1
        for index in range(size - 1, -1, -1):
            if ceiling[index] >= ceiling[top]:
                top = index
            peak[index] = top
        for cell in cells[line]:
            for cutoff in (_SCAN_CUTOFF, FULL_TAILS):
                row, low, high, total = _distribution(
                    counts, servers, odds[cell], cutoff, work, ramp, nothing
                )
                choice, value = _best_reserve(
                    work[row], low, high, total, zones, reserves[0], step, ceiling, peak
                )
                if value - ceiling[top] > math.log(_RESCAN_BELOW):
                    break
            best_reserve[cell], best_log[cell] = reserves[choice], value


@compiled(inline="always")
def _best_reserve(
    weights: Floats,
    low: int,
    high: int,
    total: float,
    zones: int,
    smallest: int,
    step: int,
    ceiling: Floats,
    peak: Ints,
) -> tuple[int, float]:
    """Work down from the first reserve that covers the whole window."""
    index = min(max(0, (high - smallest + step - 1) // step), len(ceiling))
    choice, best = 0, -np.inf
    if index < len(ceiling):
        choice = peak[index]
        best = ceiling[choice]
    highest, scale = ceiling[peak[0]], 1 / total
    n, above = high, 0.0
    while index > 0:
        index -= 1
        reserve = smallest + index * step
        if reserve < low:
            break
        while n > reserve:
            above += weights[np.uint64(n)]
            n -= 1
        risk = above * scale
        if highest - zones * risk < best:  # No smaller reserve can do better.
            break
        if ceiling[np.uint64(index)] - zones * risk < best:
            continue
        if risk < 1e-4:
            covered = -risk * (1 + risk * (1 / 2 + risk * (1 / 3 + risk / 4)))
        elif risk < 0.5:
            covered = math.log1p(-risk)
        else:
            covered = math.log(weights[low : reserve + 1].sum() * scale)
        if highest + zones * covered < best:
            break
        if ceiling[index] + zones * covered >= best:
            choice, best = index, ceiling[index] + zones * covered
    return choice, best

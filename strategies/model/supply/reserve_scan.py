"""The reserve R that maximises ceiling(R) × P(at most R blocks down)^zones, compiled.

The ceiling is what a job would give if no zone were ever short. Each cell's distribution is used as
soon as it is found and is never stored, which is what makes large maps fast. `search.scan` prepares
the arrays, and `search.condition_scan` those for a sum over conditions.
"""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.jit import compiled
from strategies.model.supply.product_form import FULL_TAILS, nested_weights

_CUTOFF = 1e-15
_RESCAN_BELOW = 1e-4
"""A cell whose best is under this share of the highest ceiling may depend on the far lower tail, so
it is solved again with full tails."""
NEGLIGIBLE = 1e-15
"""The share of all time below which a condition, or a number of blocks down in it, is left out."""


# The scan allocates nothing, so numba's reference counts are turned off. They would cost more than
# the arithmetic of a typical cell.
@compiled(nogil=True, _nrt=False)
def scan(
    counts: Ints,
    servers: Ints,
    odds: Floats,
    queued: Floats,
    zones: int,
    reserves: Ints,
    log_ceilings: Floats,
    cells: Ints,
    work: Floats,
    peak_from: Ints,
    best_reserve: Ints,
    best_log: Floats,
) -> None:
    """Set `best_reserve` and `best_log`, the logarithm of its product, in each of some cells.

    The first four arguments and `work` come from `product_form`. The reserves are evenly spaced,
    and `peak_from` is a buffer as long as they are. Row i of `log_ceilings`, which may have several
    peaks, serves the cells whose positions are in row i of `cells`.
    """
    for line in range(len(cells)):
        ceiling, members = log_ceilings[line], cells[line]
        peak = _find_peaks(ceiling, peak_from)
        # Where the reserve at the ceiling's peak never runs out, it is the best. The same then
        # holds in any cell whose odds are no worse, so a row is taken from its worse end.
        direction, never_short = -1 if _no_worse(odds, members[0], members[-1]) else 1, -1
        for cell in members[::direction]:
            if never_short >= 0 and _no_worse(odds, cell, never_short):
                best_reserve[cell], best_log[cell] = reserves[peak], ceiling[peak]
                continue
            for cutoff in (_CUTOFF, FULL_TAILS):
                row, low, high, total = nested_weights(
                    counts, servers, odds[cell], queued[cell], cutoff, work
                )
                choice, value = _best_reserve(
                    work[row], low, high, total, zones, reserves, ceiling, peak_from
                )
                if value - ceiling[peak] > math.log(_RESCAN_BELOW):
                    break
            best_reserve[cell], best_log[cell] = reserves[choice], value
            if high <= reserves[peak] and queued.shape[1] == 0:
                never_short = cell


@compiled(nogil=True, _nrt=False)
def add_covered(
    counts: Ints,
    servers: Ints,
    odds: Floats,
    queued: Floats,
    zones: int,
    reserves: Ints,
    weights: Floats,
    sums: Ints,
    work: Floats,
    partly: Floats,
    wholly: Floats,
) -> None:
    """Add each condition's weight × P(no zone is short) to its row, `sums`, of two tables.

    The tables have a column for each of the rising `reserves`. From the first reserve that is never
    short onwards, the term is the whole weight. That is added once, to `wholly`, for the caller to
    accumulate along the row. The terms of smaller reserves go to `partly`. `queued` is overwritten.
    """
    levels, blocks = len(counts), counts[-1]
    for condition in range(len(weights)):
        weight, line, queue = weights[condition], sums[condition], queued[condition]
        cutoff, safe, index = min(NEGLIGIBLE / weight, 1e-3), 0.0, 0
        # A queue is slow to lay over the other levels. So those go first, alone, to show which of
        # its lengths leave even the smallest reserve covered. These lengths are set aside as safe.
        # None can be if that reserve is 0.
        for used in range(levels - (len(queue) > 0 and reserves[0] > 0), levels + 1):
            own = queue if used == levels else queue[:0]
            row, low, high, total = nested_weights(
                counts[:used], servers, odds[condition], own, cutoff, work
            )
            if used < levels:
                others = high * (blocks // counts[used - 1])
                safe, left = _set_aside(queue, _safe_lengths(blocks, others, reserves[0]))
                if left < cutoff:
                    low = high = 0
                    break

        below, down = safe * total, low
        while index < len(reserves) and reserves[index] < high:
            while down <= reserves[index]:
                below, down = below + work[row, down], down + 1
            if below > 0:
                partly[line, index] += weight * (below / total) ** zones
            index += 1
        if index < len(reserves):
            wholly[line, index] += weight


@compiled(cache=False, inline="always")
def _safe_lengths(blocks: int, others: int, reserve: int) -> int:
    """A queue shorter than this fits in the reserve, together with `others` blocks that are down.

    The two overlap at random. By Hoeffding's (1963) bound for sampling without replacement, the
    chance that the overlap is `slack` below its mean is negligible.
    """
    slack = math.sqrt(-math.log(NEGLIGIBLE) / 2 * others)
    return int(max(reserve - others - slack, 0) * blocks / max(blocks - others, 1))


@compiled(cache=False, inline="always")
def _set_aside(chances: Floats, count: int) -> tuple[float, float]:
    """Make the first `count` chances zero. Returns what they summed to, and what is left."""
    taken = left = 0.0
    for n in range(len(chances)):
        if n < count:
            taken, chances[n] = taken + chances[n], 0.0
        else:
            left += chances[n]
    return taken, left


@compiled(cache=False, inline="always")
def _find_peaks(ceiling: Floats, peak_from: Ints) -> int:
    """Set `peak_from[i]` to where the ceiling is highest from i on; return its overall peak."""
    peak, highest = len(ceiling) - 1, -np.inf
    for index in range(len(ceiling) - 1, -1, -1):
        if ceiling[index] >= highest:
            peak, highest = index, ceiling[index]
        peak_from[index] = peak
    return peak


@compiled(cache=False, inline="always")
def _no_worse(odds: Floats, cell: int, other: int) -> bool:
    """Whether no level has higher odds of being down in one cell than in another."""
    no_worse = True
    for level in range(odds.shape[1]):
        no_worse &= odds[cell, level] <= odds[other, level]
    return no_worse


@compiled(cache=False, inline="always")
def _best_reserve(
    weights: Floats,
    low: int,
    high: int,
    total: float,
    zones: int,
    reserves: Ints,
    ceiling: Floats,
    peak_from: Ints,
) -> tuple[int, float]:
    """The position of one cell's best reserve, and the logarithm of its product.

    Among the reserves that cover the whole window, the best has the highest ceiling. The smaller
    ones are tried downwards, until the risk of being short outweighs even the highest ceiling.
    Since ln(1 − risk) ≤ −risk, most can be passed over without taking a logarithm.
    """
    smallest, step = reserves[0], reserves[1] - reserves[0] if len(reserves) > 1 else 1
    index = min(max(0, (high - smallest + step - 1) // step), len(ceiling))
    choice, best = 0, -np.inf
    if index < len(ceiling):
        choice = peak_from[index]
        best = ceiling[choice]
    highest, scale = ceiling[peak_from[0]], 1 / total
    above, index = 0.0, index - 1
    for covered in range(high - 1, max(low, smallest) - 1, -1):
        above += weights[np.uint64(covered + 1)]
        if covered != smallest + index * step:
            continue
        risk = above * scale
        if highest - zones * risk < best:
            break
        if ceiling[np.uint64(index)] - zones * risk >= best:
            if risk < 1e-4:  # Four terms of the series are exact to rounding, and faster.
                log_covered = -risk * (1 + risk * (1 / 2 + risk * (1 / 3 + risk / 4)))
            elif risk < 0.5:
                log_covered = math.log1p(-risk)
            else:
                log_covered = math.log(weights[low : covered + 1].sum() * scale)
            if highest + zones * log_covered < best:
                break
            value = ceiling[np.uint64(index)] + zones * log_covered
            if value >= best:
                choice, best = index, value
        index -= 1
    return choice, best

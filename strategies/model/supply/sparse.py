"""The distribution of blocks down, from the sparse steady state of each chain in each cell."""

from __future__ import annotations

import math

import numpy as np

from ctmc import steady_state
from strategies.arrays import Floats
from strategies.model.supply.chains import log_weights, spare_block_chain
from strategies.model.supply.levels import Level, Levels
from strategies.model.supply.short_domains import racks_down

_RTOL = 1e-10


def distributions(levels: Levels, cells: int, cutoff: float) -> Floats:
    """P(n blocks down), with a row for each of a short list of cells.

    Chances below `cutoff` times the likeliest are left out.
    """
    under_domains = [racks_down(levels.uneven, cutoff)] if levels.uneven else []
    tiling = levels.chains[len(levels.uneven) :]
    down, *inner = under_domains + [_solve(level, cutoff) for level in tiling]
    if levels.queued_down is not None:
        inner.append(np.atleast_2d(levels.queued_down))
    for own in inner:
        down = _overlay(own, down, cutoff)
    return np.broadcast_to(down, (cells, down.shape[1]))


def _solve(level: Level, cutoff: float) -> Floats:
    """The steady state of one chain, with a single row if its rates are the same in every cell."""
    rates = np.broadcast_arrays(level.rate.ravel(), 1 / level.mttr_h.ravel())
    shares = np.zeros((len(rates[0]), level.count + 1))
    for row, fail, repair in zip(shares, *(rate.tolist() for rate in rates), strict=True):
        if fail < 1e-305 * repair:
            row[level.drained] = 1
            continue
        likely = log_weights(level.count, fail / repair, level.servers) > math.log(cutoff) - 10
        first, last = np.flatnonzero(likely)[[0, -1]]
        chain = spare_block_chain(level.count, fail, repair, level.servers, range(first, last + 1))
        row[first : last + 1] = steady_state(chain, rtol=_RTOL)
    return shares


def _overlay(own: Floats, parents: Floats, cutoff: float) -> Floats:
    """Units that are down themselves or under a parent that is, given each distribution.

    Units are alike, so those under a down parent are a random pick of them. Hiding them one at a
    time needs only products and sums, which keeps the tails that an FFT would lose.
    """
    visible = own.shape[1] - 1
    children = visible // (parents.shape[1] - 1)
    total = np.zeros((max(len(own), len(parents)), own.shape[1]))
    low, high = np.flatnonzero(own.any(axis=0))[[0, -1]]
    window = own[:, low : high + 1]
    for hidden in range(np.flatnonzero(parents.any(axis=0))[-1] + 1):
        for _ in range(children if hidden else 0):
            down = np.arange(low, low + window.shape[1])
            thinned = np.zeros((len(window), len(down) + 1))
            thinned[:, 1:] = window * (visible - down)
            thinned[:, :-1] += window * down
            first, last = np.flatnonzero(thinned.max(axis=0) > cutoff)[[0, -1]]
            window, low = thinned[:, first : last + 1] / visible, low - 1 + first
            visible -= 1
        start = low + hidden * children
        total[:, start : start + window.shape[1]] += parents[:, hidden, None] * window
    return total

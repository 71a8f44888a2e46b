"""The distribution of blocks down in one cell, from the sparse steady state of each chain."""

from __future__ import annotations

import numpy as np

from ctmc import steady_state
from strategies.arrays import Floats
from strategies.model.supply.chains import log_weights, spare_block_chain
from strategies.model.supply.levels import Level, Levels

_LOG_UNDERFLOW = -750.0
_NEGLIGIBLE = 1e-305
_RTOL = 1e-10


def distribution(levels: Levels) -> Floats:
    """P(n blocks down) for n from 0 to all of them, accurate down to about 1e-290."""
    down, *inner = map(_solve, levels.chains)
    if levels.queued_down is not None:
        inner.append(levels.queued_down.ravel())
    for own in inner:
        down = _overlay(own, down)
    return down


def _solve(level: Level) -> Floats:
    """The steady state of one chain, less only the states that a float cannot tell from 0."""
    shares = np.zeros(level.count + 1)
    fail, repair = level.rate.item(), 1 / level.mttr_h.item()
    if fail < _NEGLIGIBLE * repair:
        shares[0] = 1
        return shares
    possible = log_weights(level.count, fail / repair, level.servers) > _LOG_UNDERFLOW
    first, last = np.flatnonzero(possible)[[0, -1]]
    chain = spare_block_chain(level.count, fail, repair, level.servers, range(first, last + 1))
    shares[first : last + 1] = steady_state(chain, rtol=_RTOL)
    return shares


def _overlay(own: Floats, parents: Floats) -> Floats:
    """Units that are down themselves or under a parent that is, given each distribution.

    Units are alike, so those under a down parent are a random pick of them. Hiding them one at a
    time needs only products and sums, which keeps the tails that an FFT would lose.
    """
    visible = len(own) - 1
    children = visible // (len(parents) - 1)
    total = np.zeros_like(own)
    low, high = np.flatnonzero(own)[[0, -1]]
    window = own[low : high + 1]
    for hidden, chance in enumerate(parents[: np.flatnonzero(parents)[-1] + 1]):
        for _ in range(children if hidden else 0):
            down = np.arange(low, low + len(window))
            thinned = np.zeros(len(window) + 1)
            thinned[1:] = window * (visible - down)
            thinned[:-1] += window * down
            first, last = np.flatnonzero(thinned > _NEGLIGIBLE)[[0, -1]]
            window, low = thinned[first : last + 1] / visible, low - 1 + first
            visible -= 1
        start = low + hidden * children
        total[start : start + len(window)] += chance * window
    return total

"""The distribution of blocks down in a zone, from the steady states of its chains."""

from __future__ import annotations

from typing import Literal

import numpy as np

from ctmc import steady_state
from strategies.arrays import Floats
from strategies.model.chains import spare_block_chain, step_rates
from strategies.model.factors import factors
from strategies.model.zone import Level, Zone

Solver = Literal["sparse", "closed-form"]

_LOG_UNDERFLOW = -750.0
_NEGLIGIBLE = 1e-305
_RTOL = 1e-10


def blocks_down(zone: Zone, solver: Solver) -> Floats:
    """P(n blocks down) for n from 0 to all of them, along the last axis, down to about 1e-290.

    The sparse solver takes one cell; the closed forms are compiled, and take any number.
    """
    levels = factors(zone).levels(zone)
    if solver == "closed-form":
        from strategies.model import compiled

        return compiled.distributions(levels, zone.inputs.shape)
    down = _solve(levels[0])
    for level in levels[1:]:
        down = _overlay(_solve(level), down)
    return down


def _solve(level: Level) -> Floats:
    """The steady state of one chain, less only the states that a float cannot tell from 0."""
    if level.shares is not None:
        return level.shares.ravel()
    shares = np.zeros(level.count + 1)
    fail, repair = level.rate.item(), 1 / level.mttr_h.item()
    if fail < _NEGLIGIBLE * repair:
        shares[0] = 1
        return shares
    up, back = step_rates(np.arange(level.count), level.count, fail, repair, level.servers)
    height = np.r_[0.0, np.cumsum(np.log(up / back))]
    first, last = np.flatnonzero(height > height.max() + _LOG_UNDERFLOW)[[0, -1]]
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


def log_covered(down: Floats) -> Floats:
    """ln P(at most n down) for each n, summed from whichever side is smaller."""
    below = np.cumsum(down, axis=-1)
    above = np.zeros_like(down)
    above[..., :-1] = np.cumsum(down[..., :0:-1], axis=-1)[..., ::-1]
    with np.errstate(divide="ignore"):
        return np.where(above < 0.5, np.log1p(-np.minimum(above, 0.5)), np.log(below))

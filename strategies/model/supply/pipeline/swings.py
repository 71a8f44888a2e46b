"""How widely storms swing the outages of blocks with spare trays that wait for parts.

`joining` gets the mean chance of being out right, but behind a deep backlog its conditions vary too
little. They are spread in the arcsine of the root of that chance, which keeps them between 0 and 1.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.pipeline.orders import Shelf
from strategies.model.supply.pipeline.stock import BACKORDERS, Backlog

_LARGE_BACKLOG, _MANY_OUT = 100, 0.08
"""Fitted: the backorders, and the share of blocks out, at which `one_block` is half heeded."""
_WIDENING, _WIDENING_POWER, _MANY_STORMS = 0.08, 1.72, 0.34
"""Fitted, for `_unseen`: its size at one backorder a block, the power with which it grows, and the
storms within one wait at which it is halved."""
_DEEPEST = 3.0
"""The most backorders a block that the fit covers."""


def widened(shelf: Shelf, backlog: Backlog, out: Floats, weight: Floats) -> Floats:
    """The chances of being out, by condition and node, spread further about the same mean."""
    angle, mean = _angle(out), float(np.vdot(out, weight))
    angle += _towards_target(backlog, out, weight) * mean / (mean + _MANY_OUT)
    angle += _unseen(shelf, backlog) * (angle - np.vdot(angle, weight))
    wider = np.sin(np.clip(angle, 0, np.pi / 2)) ** 2
    wider *= mean / max(np.vdot(wider, weight), 1e-300)
    return np.asarray(np.minimum(wider, 1 - 1e-12))


def largeness(backorders: Floats) -> Floats:
    """From 0 to 1: how well a node, which is a mean backlog, stands for an exact one."""
    return backorders**2 / (backorders**2 + _LARGE_BACKLOG**2)


def _towards_target(backlog: Backlog, out: Floats, weight: Floats) -> Floats:
    """A shift for each node, by which the outages rise with the backlog as `one_block` finds.

    Blocks that are out ask for no parts. Where many are, the orders therefore forget the weather
    sooner than a lead time, and are more closely tied to the present outages than `ranks` has them.
    """
    backorders, chance = np.hstack(backlog.nodes)[BACKORDERS], weight.sum(axis=0)
    if (target := backlog.target) is None:
        return np.zeros(len(chance))
    curves = zip(backlog.nodes, target.added + target.kept[:, None] * target.at_hand, strict=True)
    wanted = np.hstack([np.interp(n[BACKORDERS], target.backorders, curve) for n, curve in curves])
    gap = _angle(wanted) - _angle((weight * out).sum(axis=0) / np.maximum(chance, 1e-300))
    heeded = largeness(backorders) * (backorders < target.backorders[-1])
    level = (chance * heeded) @ gap / max(chance @ heeded, 1e-300)
    return np.asarray(target.strength * heeded * (gap - level))


def _unseen(shelf: Shelf, backlog: Backlog) -> float:
    """The share by which the spread grows for what the size of a backlog does not tell.

    Where several storms come and go within one wait, the blocks that a backlog keeps out depend on
    when its trays failed, and most of all if each block waits for several.
    """
    wait_h = shelf.lead_h * backlog.backorders / max(backlog.on_order, 1e-100)
    storms = wait_h * shelf.storm_share * (1 - shelf.storm_share) / shelf.regime_h
    long = storms / (storms + _MANY_STORMS)
    depth = min(backlog.backorders / shelf.site_blocks, _DEEPEST)
    return float(_WIDENING * depth**_WIDENING_POWER * long * shelf.storminess)


def _angle(chance: Floats) -> Floats:
    return np.asarray(np.arcsin(np.sqrt(np.clip(chance, 0, 1))))

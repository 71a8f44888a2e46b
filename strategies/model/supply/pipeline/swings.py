"""How widely the week and storms swing the outages of blocks with spare trays that wait for parts.

`joining` gets the mean chance of being out right, but behind a deep backlog its conditions vary too
little. Here they are spread further about the same mean.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.pipeline.late_batch import BATCH
from strategies.model.supply.pipeline.orders import Shelf
from strategies.model.supply.pipeline.outages import OUT, WEIGHT
from strategies.model.supply.pipeline.stock import BACKORDERS, Backlog

_LARGE_BACKLOG, _MANY_OUT = 100, 0.08
"""Fitted: the backorders, and the share of blocks out, at which `one_block` is half heeded."""
_BY_STORMS, _BY_BATCHES, _SKEW, _TIED = 0.06, 0.082, 0.24, 2.6
"""Fitted: the sizes of the effects in `_unseen`."""
_MANY_STORMS, _RARE_STORMS, _LONG_REPAIR = 0.34, 0.08, 0.25
"""Those are halved at so many storms within one wait, at this share of time in storms, and at a
repair that is this share of the wait."""
_UNSETTLED = 0.5
"""Fitted: the standard deviation that `split` gives, as a share of the gap that it finds."""
_SLIGHT_ANGLE = 2e-4
"""A smaller split is left out. It would add under a thousandth to the variance of 5,000 blocks."""
_DEEPEST = 3.0
"""The most backorders a block that the fit covers."""


def undamped(at_hand: Floats, out: Floats, weight: Floats, heeded: Floats) -> Floats:
    """The chances of being `out`, by condition and node, with the full swing of a brief condition.

    Each condition was solved as a steady state, in which a longer repair leaves fewer blocks to
    fail. But a block that comes back takes a wait or more to go out again, so a weekend or a brief
    storm meets no such relief from the blocks that late parts keep out. `at_hand` has the chances
    with no backlog, and `heeded` is 0 at any node that was followed round the week instead.
    """
    shares = weight / np.maximum(weight.sum(axis=0), 1e-300)
    mean = (shares * out).sum(axis=0)
    late = heeded * np.clip(mean - at_hand @ shares, 0, 1 - 1e-6)
    return np.asarray(np.clip(out + (out - mean) * late / (1 - late), 0, 1 - 1e-12))


def widened(shelf: Shelf, backlog: Backlog, out: Floats, weight: Floats, stormy: Floats) -> Floats:
    """The same chances in storms. They are spread in the arcsine of their root, to stay below 1.

    The conditions that are `stormy` keep their mean, and so do the others: `one_block` gave those.
    """
    angle, mean = _angle(out), float(np.vdot(out, weight))
    more, skew, tied = shelf.storminess * _unseen(shelf, backlog)
    angle += _towards_target(backlog, out, weight) * max(mean / (mean + _MANY_OUT) - tied, 0)
    gap = angle - np.vdot(angle, weight)
    bend = gap**2 / (np.sqrt(np.vdot(gap**2, weight)) + np.abs(gap) / 3 + 1e-100)
    angle += more * gap + skew * (bend - np.vdot(bend, weight))
    wider = np.sin(np.clip(angle, 0, np.pi / 2)) ** 2
    for own in (stormy == 0, stormy != 0):
        wider[own] *= np.vdot(out[own], weight[own]) / max(np.vdot(wider[own], weight[own]), 1e-300)
    return np.asarray(np.minimum(wider, 1 - 1e-12))


def split(shelf: Shelf, backlog: Backlog, both: Floats, settled: Floats) -> Floats:
    """A table by condition and node, with each node that storms keep unsettled as two.

    A backlog of one size may be growing, shrinking, or swinging back after a storm, and it keeps
    other numbers of blocks out in each case. Those differ most where their mean, which `one_block`
    has, is furthest from the chances that a constant wait has `settled` to. The new nodes go last.
    """
    reach = _UNSETTLED * shelf.storminess * _towards_target(backlog, settled, both[WEIGHT])
    nodes = np.flatnonzero(np.abs(reach) > _SLIGHT_ANGLE)
    if not len(nodes):
        return both
    out = np.minimum(both[OUT][:, nodes], 1 - 1e-12)
    room = np.minimum(out, 1 - 1e-12 - out)
    # This is half the distance between the chances whose angles are `reach` above and below.
    gap = np.minimum(np.sqrt(out * (1 - out)) * np.abs(np.sin(2 * reach[nodes])), room)
    both[WEIGHT][:, nodes] /= 2
    both[OUT][:, nodes] = out - gap
    both = both.take(np.append(np.arange(len(reach)), nodes), axis=2)
    both[OUT][:, len(reach) :] = out + gap
    return both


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
    return np.asarray(target.shaping * heeded * (gap - level))


def _unseen(shelf: Shelf, backlog: Backlog) -> Floats:
    """Three shares, for what the size of a backlog does not tell.

    Where several storms come and go within one wait, the blocks that a backlog keeps out depend on
    when its trays failed, and most of all if each waits for several in one `batch` visit. The first
    share widens the spread for that. The second skews it, where a wait holds about one storm and
    repairs outlast it. Where storms are few and repairs short, the nodes already tie the outages to
    a large backlog, and `_towards_target` is heeded less by the third share.
    """
    wait_h = shelf.lead_h * backlog.backorders / max(backlog.on_order, 1e-100)
    storms = wait_h * shelf.storm_share * (1 - shelf.storm_share) / shelf.regime_h
    many = storms / (storms + _MANY_STORMS)
    depth = min(backlog.backorders / shelf.site_blocks, _DEEPEST)
    repairing = shelf.repair_h / (shelf.repair_h + _LONG_REPAIR * wait_h)
    outlasting = shelf.repair_h / (shelf.repair_h + shelf.regime_h)
    rare = _RARE_STORMS / (_RARE_STORMS + shelf.storm_share)
    batches = _BY_BATCHES * rare * (shelf.block.discipline == BATCH)
    large = backlog.backorders / (backlog.backorders + _LARGE_BACKLOG)
    return np.array(
        [
            depth * many * (_BY_STORMS * shelf.block.needing + batches),
            _SKEW * many * (1 - many) * outlasting,
            _TIED * large * (1 - many) * (1 - repairing),
        ]
    )


def _angle(chance: Floats) -> Floats:
    return np.asarray(np.arcsin(np.sqrt(np.clip(chance, 0, 1))))

"""The racks that nested domains take down, where a zone ends in a smaller domain than the rest.

Racks are alike, so the levels below need only this number, and not which racks they are.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.levels import Level


def racks_down(levels: Sequence[Level], cutoff: float) -> Floats:
    """P(n racks are under a domain that is down), for levels from the largest domains down.

    There is a row for each of a list of cells, or one if they are all alike.
    """
    racks = levels[0].count * levels[0].racks - levels[0].short_by
    down = _among(racks, levels, cutoff)
    return np.pad(down, [(0, 0), (0, racks + 1 - down.shape[1])])


def _among(racks: int, levels: Sequence[Level], cutoff: float) -> Floats:
    """The same for some racks, which the first level's domains cover in order."""
    total = np.ones((1, 1))
    if not levels:
        return total
    whole, rest = divmod(racks, levels[0].racks)
    power = _under_one(levels[0].racks, levels, cutoff)
    while whole:  # The sum of this many, by repeated doubling.
        whole, odd = divmod(whole, 2)
        total = _sum(total, power, cutoff) if odd else total
        power = _sum(power, power, cutoff) if whole else power
    return _sum(total, _under_one(rest, levels, cutoff), cutoff) if rest else total


def _under_one(racks: int, levels: Sequence[Level], cutoff: float) -> Floats:
    """One domain of the first level takes all of its racks, or leaves them to those inside it."""
    odds = np.reshape(levels[0].rate * levels[0].mttr_h, (-1, 1))
    inside = _among(racks, levels[1:], cutoff) / (1 + odds)
    down = np.pad(inside, [(0, 0), (0, racks + 1 - inside.shape[1])])
    down[:, -1:] += odds / (1 + odds)
    return down


def _sum(one: Floats, other: Floats, cutoff: float) -> Floats:
    """The distribution of the sum of two independent numbers, less its negligible tail."""
    total = np.zeros((max(len(one), len(other)), one.shape[1] + other.shape[1] - 1))
    for count in np.flatnonzero(other.any(axis=0)):
        total[:, count : count + one.shape[1]] += other[:, count, None] * one
    total[total < cutoff] = 0
    return total[:, : np.flatnonzero(total.any(axis=0))[-1] + 1]

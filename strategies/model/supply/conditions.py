"""Conditions: how the model averages over an environment that all zones share.

A storm strikes every zone at once, so zones are not independent. Given the history of the
environment they are, and that history matters only through each block's chance of being out. A few
weighted steady states therefore stand for all of time, and the rest of the model is unchanged.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from strategies.arrays import Floats, Ints


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """The conditions of a list of cells. Each array has a row for each condition."""

    cell: Ints
    """The cell that each belongs to, in rising order."""
    weight: Floats
    """Its share of its cell's time."""
    regime: Ints
    """0 in calm and 1 in a storm, which sets the rate at which trays interrupt the job."""
    chance_out: Floats
    """Each block's chance of being out for its trays."""

    @cached_property
    def _firsts(self) -> Ints:
        return np.flatnonzero(np.diff(self.cell, prepend=-1))

    def mean(self, values: Floats) -> Floats:
        """The mean over each cell's conditions."""
        return np.add.reduceat(self.weight * values, self._firsts)

    def log_mean(self, logs: Floats) -> Floats:
        """The logarithm of the mean of some values, from their logarithms, with no underflow."""
        logs = np.broadcast_to(logs, (len(self.cell), logs.shape[-1]))
        largest = np.maximum(np.maximum.reduceat(logs, self._firsts), -1e300)
        with np.errstate(divide="ignore"):
            return np.asarray(largest + np.log(self.mean(np.exp(logs - largest[self.cell]))))

    def take(self, cells: Ints) -> tuple[Conditions, Ints]:
        """The conditions of some cells, given in rising order; and their rows in this list."""
        rows = np.flatnonzero(np.isin(self.cell, cells, kind="table"))
        taken = Conditions(
            cell=np.searchsorted(cells, self.cell[rows]),
            weight=self.weight[rows],
            regime=self.regime[rows],
            chance_out=self.chance_out[rows],
        )
        return taken, rows


def together(each: Sequence[Conditions]) -> tuple[Conditions, list[Ints]]:
    """Conditions for zones of several sizes at once, and each size's own condition in each.

    Sizes usually share their conditions. Where their queues for crews set them apart, they are
    taken to be at their worst together within each regime, which is the comonotone coupling. Each
    size's own distribution is kept exactly.
    """
    first = each[0]
    if all(
        np.array_equal(first.weight, c.weight) and np.array_equal(first.cell, c.cell) for c in each
    ):
        return first, [np.arange(len(first.cell))] * len(each)
    keys = [2 * own.cell + own.regime for own in each]
    orders = [np.lexsort((-own.chance_out[:, 0], key)) for own, key in zip(each, keys, strict=True)]
    rows, weights = [], []
    for key in reduce(np.intersect1d, keys):
        worst_first = [order[own[order] == key] for order, own in zip(orders, keys, strict=True)]
        ends = [np.cumsum(own.weight[at, 0]) for own, at in zip(each, worst_first, strict=True)]
        share, ends = ends[0][-1], [end / max(end[-1], 1e-300) for end in ends]
        cuts = np.unique(np.concatenate(ends))
        places = (np.minimum(np.searchsorted(end, cuts), len(end) - 1) for end in ends)
        rows.append([at[place] for at, place in zip(worst_first, places, strict=True)])
        weights.append(share * np.diff(cuts, prepend=0))
    own_rows = list(np.hstack(rows))
    joint = Conditions(
        cell=first.cell[own_rows[0]],
        weight=np.concatenate(weights)[:, None],
        regime=first.regime[own_rows[0]],
        chance_out=first.chance_out[own_rows[0]],
    )
    return joint, own_rows

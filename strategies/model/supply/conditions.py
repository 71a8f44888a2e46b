"""Conditions: how the model averages over an environment that all zones share.

A storm strikes every zone at once, so zones are not independent. Given the history of the
environment they are, and that history matters only through each block's chance of being out. A few
weighted steady states therefore stand for all of time, and the rest of the model is unchanged.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from strategies.arrays import Floats, Ints


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """The conditions of a list of cells. Each array has a row for each condition."""

    cell: Ints
    """The cell that each belongs to, in rising order."""
    weight: Floats
    """Its share of its cell's time."""
    tray_rate: Floats
    """The rate at which trays are failing, and so interrupting the job."""
    equivalent_tray_rate: Floats
    """The constant rate that would keep as many blocks out as there are in this condition."""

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
        taken = replace(
            self,
            cell=np.searchsorted(cells, self.cell[rows]),
            weight=self.weight[rows],
            tray_rate=self.tray_rate[rows],
            equivalent_tray_rate=self.equivalent_tray_rate[rows],
        )
        return taken, rows

"""What a workload must provide, and what it may add to make the search faster."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.supply.blocks import Supply
from strategies.model.zone import Zone
from strategies.scenario.reserves import Reserve, listed


@dataclass(frozen=True, slots=True, kw_only=True)
class TimeBudget:
    """How the time of a job's own GPUs is spent. `kept`, `blocked` and `losses` sum to 1."""

    kept: Floats
    blocked: Floats
    losses: dict[str, Floats]


class Workload(ABC):
    """A way to run a job. A new workload needs only `assumption` and `operate`.

    Arrays have a row for each cell, and a column for each reserve that was asked for. Where
    zones have reserves of their own, those lie along a last axis, and a `separable` workload also
    takes a row of them for each cell.
    """

    assumption: str
    """The workload in a sentence, shown to the user."""
    smaller_jobs_keep_more = False
    """Whether `kept` is certain never to fall as the reserve grows. If so, one evaluation bounds
    every smaller reserve."""
    batch = 1
    """How many pairs of a cell and a reserve cost about as much to evaluate as one pair does."""
    separable = False
    """Whether `kept` is exactly its ceiling times the chance that no zone is short of blocks. If
    so, maps can use a compiled scan."""

    @abstractmethod
    def operate(self, supply: Supply, reserved: Reserve) -> TimeBudget:
        """The steady state of a job that has `reserved` spare blocks.

        The job has all the other blocks. Where they make no whole number of groups, which is asked
        only to find the spares needed, the nearest number of groups is stretched to fit.
        """

    def log_kept(self, supply: Supply, reserves: Ints) -> Floats:
        """ln `kept` at each of some reserves."""
        kept = np.concatenate([self.operate(supply, r).kept for r in listed(reserves)], axis=-1)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(kept))

    def log_ceiling(self, zone: Zone, reserves: Ints) -> Floats:
        """A bound on `log_kept` that needs no supply, and never falls as the reserve grows."""
        return np.zeros(len(reserves))

    def running_size(self, supply: Supply, reserves: Ints) -> Floats:
        """The mean share of its GPUs that the job holds while it is not blocked."""
        return np.ones(1)

    def error_estimate(self, supply: Supply, reserved: Reserve) -> float:
        """The relative error in CETT that this workload's own approximations may cause.

        It is the largest over the cells. Errors of the supply, and of the interruption rate, are
        not included.
        """
        return 0.0

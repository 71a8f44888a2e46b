"""Any workload, averaged over the conditions of its supply."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.supply.blocks import Supply
from strategies.model.workloads.base import TimeBudget, Workload
from strategies.model.zone import Zone
from strategies.scenario.reserves import Reserve

_TYPICAL_CONDITIONS = 20


class Averaged(Workload):
    """The job keeps its size and its checkpoint period, whatever the condition."""

    def __init__(self, steady: Workload) -> None:
        self.steady, self.assumption = steady, steady.assumption
        self.smaller_jobs_keep_more = steady.smaller_jobs_keep_more
        self.batch = max(1, steady.batch // _TYPICAL_CONDITIONS)

    def operate(self, supply: Supply, reserved: Reserve) -> TimeBudget:
        conditions, each = supply.by_condition
        budget = self.steady.operate(each, reserved)
        return TimeBudget(
            kept=conditions.mean(budget.kept),
            blocked=conditions.mean(budget.blocked),
            losses={name: conditions.mean(share) for name, share in budget.losses.items()},
        )

    def log_kept(self, supply: Supply, reserves: Ints) -> Floats:
        conditions, each = supply.by_condition
        if not self.steady.separable:
            return conditions.log_mean(self.steady.log_kept(each, reserves))
        # The ceiling is the costly factor, and is the same in all of a cell's calm or stormy time.
        regimes = 2 * conditions.cell + conditions.regime
        _, firsts, rows = np.unique(regimes, return_index=True, return_inverse=True)
        in_regimes = reserves
        if reserves.ndim == 3:  # Each cell has reserves of its own.
            in_regimes, reserves = reserves[conditions.cell[firsts]], reserves[conditions.cell]
        ceilings = self.steady.log_ceiling(each.zone.take(firsts), in_regimes)
        ceilings = np.broadcast_to(ceilings, (len(firsts), ceilings.shape[-1]))
        return conditions.log_mean(ceilings[rows] + each.log_all_covered(reserves))

    def log_ceiling(self, zone: Zone, reserves: Ints) -> Floats:
        """A ceiling needs no supply, so it depends only on the regime."""
        if (storm := zone.inputs.storm) is None:
            return self.steady.log_ceiling(zone, reserves)
        calm, stormy = (self.steady.log_ceiling(regime, reserves) for regime in zone.regimes)
        with np.errstate(divide="ignore"):
            both = np.logaddexp(calm + np.log1p(-storm.share), stormy + np.log(storm.share))
        return np.asarray(both)

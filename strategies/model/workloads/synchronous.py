"""Synchronous recovery: any interruption stops the whole job, and any short zone blocks it."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.factors import factors, planned_checkpoints
from strategies.model.supply.blocks import Supply
from strategies.model.workloads.base import TimeBudget, Workload
from strategies.model.zone import Zone
from strategies.scenario.inputs import Checkpoints
from strategies.scenario.reserves import Reserve


class Synchronous(Workload):
    assumption = "Any interruption stops the whole job, which waits while any zone is short."
    smaller_jobs_keep_more = separable = True
    batch = 20_000

    def operate(self, supply: Supply, reserved: Reserve) -> TimeBudget:
        zone, reserves = supply.zone, np.array([reserved])
        model, (costs, rate) = factors(zone), _checkpoints_and_rate(zone, reserves)
        log_up = supply.log_all_covered(reserves) + _log_outer_up(zone)
        return TimeBudget(
            kept=np.exp(log_up + model.log_efficiency(costs, rate)),
            blocked=0.0 - np.expm1(log_up),
            losses={k: np.exp(log_up) * v for k, v in model.overheads(costs, rate).items()},
        )

    def log_kept(self, supply: Supply, reserves: Ints) -> Floats:
        return self.log_ceiling(supply.zone, reserves) + supply.log_all_covered(reserves)

    def log_ceiling(self, zone: Zone, reserves: Ints) -> Floats:
        """What the job would keep if no zone were ever short of blocks."""
        kept = factors(zone).log_efficiency(*_checkpoints_and_rate(zone, reserves))
        return kept + _log_outer_up(zone)


def _checkpoints_and_rate(zone: Zone, reserves: Ints) -> tuple[Checkpoints, Floats]:
    held = zone.held(reserves)
    return planned_checkpoints(zone, held), factors(zone).interruption_rate(zone, held)


def _log_outer_up(zone: Zone) -> Floats:
    """ln P(every domain of one or more whole zones is up)."""
    total = np.zeros(1)
    for domain in zone.outer_domains:
        total = total - zone.count_of(domain) * np.log1p(domain.rate * domain.mttr_h)
    return total


WORKLOAD = Synchronous()

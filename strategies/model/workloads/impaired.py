"""Any workload, slowed or corrupted by faulty trays that have not yet been found."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.supply.blocks import Supply
from strategies.model.workloads.base import TimeBudget, Workload
from strategies.model.zone import Zone
from strategies.scenario.inputs import LatentInputs
from strategies.scenario.reserves import Reserve


class Impaired(Workload):
    """The unfound trays of each kind are an infinite-server queue, and so a Poisson number."""

    def __init__(self, steady: Workload) -> None:
        self.steady, self.assumption, self.batch = steady, steady.assumption, steady.batch
        self.smaller_jobs_keep_more = steady.smaller_jobs_keep_more
        self.separable = steady.separable

    def operate(self, supply: Supply, reserved: Reserve) -> TimeBudget:
        zone, budget, reserves = (
            supply.zone,
            self.steady.operate(supply, reserved),
            np.array([reserved]),
        )
        kept, losses, size = budget.kept, {}, self.steady.running_size(supply, reserves)
        for name, kind in (("corruption", zone.inputs.silent), ("stragglers", zone.inputs.slow)):
            if kind:
                log_left = _log_left(zone, kind, reserves, size)
                kept, losses[name] = kept * np.exp(log_left), kept * (0.0 - np.expm1(log_left))
        losses = budget.losses | dict(reversed(losses.items()))
        return TimeBudget(kept=kept, blocked=budget.blocked, losses=losses)

    def log_kept(self, supply: Supply, reserves: Ints) -> Floats:
        size = self.steady.running_size(supply, reserves)
        return self.steady.log_kept(supply, reserves) + _log_factor(supply.zone, reserves, size)

    def log_ceiling(self, zone: Zone, reserves: Ints) -> Floats:
        """A job that can shrink loses least at its smallest."""
        least = zone.inputs.scheme_settings.get("least_share", np.zeros(1))
        size = least if zone.inputs.needs.runs_in_groups else np.ones(1)
        return self.steady.log_ceiling(zone, reserves) + _log_factor(zone, reserves, size)


def unfound_trays(zone: Zone, kind: LatentInputs, reserves: Ints) -> Floats:
    """Their mean number in the whole job. In calm or in a storm it lags behind the rate."""
    rate, mean = zone.inputs.tray_rate, zone.inputs.mean_tray_rate
    if mean is not None:
        rate = mean + kind.following * (rate - mean)
    trays = zone.held(reserves).blocks * zone.working_trays
    return trays * rate * kind.share * kind.found_h


def _log_factor(zone: Zone, reserves: Ints, size: Floats) -> Floats:
    kinds = (zone.inputs.slow, zone.inputs.silent)
    return np.asarray(sum(_log_left(zone, kind, reserves, size) for kind in kinds if kind))


def _log_left(zone: Zone, kind: LatentInputs, reserves: Ints, size: Floats) -> Floats:
    """ln of the job's mean speed, which is the kind's own whenever it holds any such tray."""
    unfound = size * unfound_trays(zone, kind, reserves)
    with np.errstate(divide="ignore"):
        return np.asarray(np.logaddexp(np.log(kind.speed), np.log1p(-kind.speed) - unfound))

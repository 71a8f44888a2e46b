"""Replica recovery: a fault takes out only its own group, and the others lose no work.

A group is ready if it has its blocks and no fault has struck it within detect + restart. Faults
that strike one group are independent. Those of a domain that holds several blocks are taken as one
stream, each of which strikes the mean number of groups.
"""

from __future__ import annotations

import numpy as np
from scipy.special import betainc

from strategies.arrays import Floats, Ints
from strategies.model.factors import factors
from strategies.model.period import TINY
from strategies.model.refined import domains_held
from strategies.model.supply.blocks import Supply
from strategies.model.workloads.base import TimeBudget, Workload
from strategies.model.workloads.groups import NEGLIGIBLE, missing_groups, total
from strategies.model.zone import Zone

_MOST_SHARED_FAULTS = 200
_RARE = 1e-13
"""Counts of shared faults above the mean are left out once they are less likely than this."""


class Replica(Workload):
    assumption = (
        "Each placement group is a replica. A fault takes out only its group, and the others "
        "pause and lose no work, even while the job is blocked."
    )

    def operate(self, supply: Supply, reserved: int) -> TimeBudget:
        zone = supply.zone
        costs, settings = zone.inputs.checkpoints, zone.inputs.scheme_settings
        assert costs.period_h is not None
        missing = missing_groups(supply, reserved)
        limit = min(int(settings["loss_limit"].item()), missing.groups - 1)
        chance, present, short = missing.within(limit)
        slack = np.where(chance > NEGLIGIBLE, limit - (missing.groups - present), -1)
        faults = _Faults(zone, present, missing.group_blocks)

        running = faults.at_most(slack, present, costs.recovery_h)
        ready = np.minimum(faults.ready_and_running(slack, present, costs.recovery_h), running)
        # Unstalled means no fault at all lately, which leaves less of the recovery time at risk.
        earlier_h = np.maximum(costs.recovery_h - settings["stall"], 0)
        moving = faults.ready_and_running(slack, present, earlier_h)
        moving = np.minimum(moving * np.exp(-faults.rate * settings["stall"]), ready)

        weight = chance * present / missing.groups
        recovering = total(weight * (running - ready))
        detecting = recovering * costs.detect_h / np.maximum(costs.recovery_h, TINY)
        working, duty = total(weight * moving), costs.period_h / (costs.period_h + costs.save_h)
        return TimeBudget(
            kept=working * duty,
            blocked=short + total(chance * (1 - running)),
            losses={
                "shrunk": total((chance - weight) * running),
                "detect": detecting,
                "restart": np.maximum(recovering - detecting, 0),
                "stall": total(weight * (ready - moving)),
                "checkpoint_saves": working * (1 - duty),
                "lost_work": np.zeros_like(working),
            },
        )

    def log_ceiling(self, zone: Zone, reserves: Ints) -> Floats:
        """Counting only tray faults, and only those of the fewest groups that may run."""
        inputs, working = zone.inputs, zone.blocks - reserves
        stall_h, limit = inputs.scheme_settings["stall"], inputs.scheme_settings["loss_limit"]
        fewest = np.maximum(zone.zones * working // zone.group_blocks - limit, 1)
        rate = zone.group_blocks * zone.working_trays * inputs.tray_rate
        earlier_h = np.maximum(inputs.checkpoints.recovery_h - stall_h, 0)
        enough = _binomial_cdf(limit, fewest - 1, np.exp(-rate * earlier_h))
        log_kept = np.log(np.maximum(enough, 1e-300)) - rate * (earlier_h + fewest * stall_h)
        result: Floats = log_kept + 1e-12
        return result


class _Faults:
    """The faults that strike a job with `present` groups, per hour."""

    def __init__(self, zone: Zone, present: Floats, group_blocks: float) -> None:
        size = np.array([group_blocks])
        working = present * size / zone.zones
        self.rate = factors(zone).interruption_rate(zone, working)
        self.shared = self.shared_per_group = np.zeros(1)
        for domain in zone.inner_domains:
            if domain.racks * zone.blocks_per_rack > 1:
                held = zone.zones * domains_held(zone, domain, working)
                self.shared = self.shared + held * domain.rate
                touched = domains_held(zone, domain, size)
                self.shared_per_group = self.shared_per_group + touched * domain.rate
        self.single_per_group = np.maximum(self.rate - self.shared, 0) / present
        self.struck = np.maximum(present * self.shared_per_group / np.maximum(self.shared, TINY), 1)

    def ready_and_running(self, slack: Floats, present: Floats, window_h: Floats) -> Floats:
        """The chance that a window spares a given group, and all but `slack` of the others."""
        spared = np.exp(-(self.single_per_group + self.shared_per_group) * window_h)
        others = np.maximum(self.shared - self.shared_per_group, 0)
        return spared * self.at_most(slack, present - 1, window_h, others)

    def at_most(
        self, slack: Floats, groups: Floats, window_h: Floats, shared: Floats | None = None
    ) -> Floats:
        """The chance that at most `slack` of some groups are struck in a window."""
        spared = np.exp(-self.single_per_group * window_h)
        expected = (self.shared if shared is None else shared) * window_h
        chance, weight, hit = np.zeros(1), np.exp(-expected), np.zeros(1)
        for count in range(1, _MOST_SHARED_FAULTS + 1):
            fewer = np.floor(hit)
            for gone, share in ((fewer, 1 + fewer - hit), (fewer + 1, hit - fewer)):
                if share.any():
                    most = np.where(weight > 0, slack - gone, -1)
                    chance = chance + weight * share * _binomial_cdf(most, groups - gone, spared)
            weight = weight * expected / count
            hit = np.minimum(hit + self.struck * (1 - hit / np.maximum(groups, 1)), groups)
            weight = np.where((count > expected) & (weight < _RARE), 0, weight)
            if not weight.any():
                break
        return np.minimum(chance, 1)


def _binomial_cdf(most: Floats, trials: Floats, spared: Floats) -> Floats:
    most, trials, spared = np.broadcast_arrays(most, trials, spared)
    chance = np.where(most < 0, 0.0, 1.0)
    inside = (most >= 0) & (most < trials)
    chance[inside] = betainc((trials - most)[inside], most[inside] + 1, spared[inside])
    return chance


WORKLOAD = Replica()

"""Replica recovery: a fault takes out only its own group, and the others lose no work.

A group is ready if it has its blocks and no fault has struck it within detect + restart. Faults
that strike one group are independent. Those of a domain that holds several blocks are taken as one
stream, each of which strikes the mean number of groups. The results for each number of groups that
lack blocks are averaged, as if that number lasted for a whole recovery.
"""

from __future__ import annotations

import numpy as np
from scipy.special import betainc

from strategies.arrays import Floats, Ints
from strategies.model.factors import factors, planned_checkpoints
from strategies.model.period import TINY
from strategies.model.refined import domains_held, domains_in_job
from strategies.model.supply.blocks import Supply
from strategies.model.workloads.base import TimeBudget, Workload
from strategies.model.workloads.groups import job_groups, missing_states
from strategies.model.workloads.strikes import at_most_struck
from strategies.model.zone import Held, Zone
from strategies.scenario.reserves import Reserve


class Replica(Workload):
    assumption = (
        "Each placement group is a replica. A fault takes out only its group, and the others "
        "pause and lose no work, even while the job is blocked."
    )
    batch = 500

    def most_lost(self, zone: Zone, groups: Ints) -> Ints:
        """How many of its groups a job can do without. It is negative if the job can never run."""
        return np.minimum(int(zone.inputs.scheme_settings["loss_limit"].item()), groups - 1)

    def operate(self, supply: Supply, reserved: Reserve) -> TimeBudget:
        job = _Job(self, supply, np.array([reserved]))
        costs = planned_checkpoints(supply.zone, supply.zone.held(np.array([reserved])))
        moving = job.moving()
        ready = np.maximum(job.ready(job.recovery_h), moving)
        running = np.maximum(job.running(), ready)
        recovering = job.mean(job.size * (running - ready))
        detecting = recovering * costs.detect_h / np.maximum(costs.recovery_h, TINY)
        working, duty = job.mean(job.size * moving), _duty(supply.zone)
        return TimeBudget(
            kept=working * duty,
            blocked=job.states.beyond + job.mean(1 - running),
            losses={
                "shrunk": job.mean((1 - job.size) * running),
                "detect": detecting,
                "restart": np.maximum(recovering - detecting, 0),
                "stall": job.mean(job.size * (ready - moving)),
                "checkpoint_saves": working * (1 - duty),
                "lost_work": np.zeros_like(working),
            },
        )

    def log_kept(self, supply: Supply, reserves: Ints) -> Floats:
        job = _Job(self, supply, reserves)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(job.mean(job.size * job.moving()) * _duty(supply.zone)))

    def log_ceiling(self, zone: Zone, reserves: Ints) -> Floats:
        """Counting only tray faults, and only those of the fewest groups that may run."""
        inputs, working = zone.inputs, zone.held(reserves).blocks
        stall_h, limit = inputs.scheme_settings["stall"], inputs.scheme_settings["loss_limit"]
        fewest = np.maximum(working // zone.group_blocks - limit, 1)
        rate = zone.group_blocks * zone.working_trays * inputs.tray_rate
        earlier_h = np.maximum(inputs.checkpoints.recovery_h - stall_h, 0)
        to_spare = fewest - 1 - limit
        enough = betainc(np.maximum(to_spare, 1), limit + 1, np.exp(-rate * earlier_h))
        enough = np.where(to_spare > 0, np.maximum(enough, 1e-300), 1)
        result: Floats = np.log(enough * _duty(zone)) - rate * (earlier_h + fewest * stall_h)
        return result + 1e-12

    def running_size(self, supply: Supply, reserves: Ints) -> Floats:
        job = _Job(self, supply, reserves)
        return job.mean(job.size) / np.maximum(job.mean(np.ones(1)), TINY)

    def error_estimate(self, supply: Supply, reserved: Reserve) -> float:
        """A term for each approximation, with a factor that is fitted to cover the simulator."""
        job, inputs = _Job(self, supply, np.array([reserved])), supply.zone.inputs
        # The blocking that shared faults cause depends on how many groups each of them strikes.
        running = job.mean(job.running())
        alone = job.mean(job.at_most(job.present, np.zeros_like(job.shared), job.recovery_h))
        error = 0.6 * (alone - running) / np.maximum(running, TINY)
        # When whole zones come back all their groups recover, and the model counts only one.
        for domain in supply.zone.outer_domains:
            outages = supply.zone.count_of(domain) * domain.rate
            error += outages * inputs.checkpoints.recovery_h
        return float(np.clip(error, 0, 1).max())


def _duty(zone: Zone) -> Floats:
    """The share of running time that saves leave for work."""
    costs = zone.inputs.checkpoints
    assert costs.period_h is not None
    return costs.period_h / (costs.period_h + costs.save_h)


class _Job:
    """The job at some reserves. Arrays have an entry for each of its `states`; rates are hourly."""

    def __init__(self, scheme: Replica, supply: Supply, reserves: Ints) -> None:
        zone = supply.zone
        groups, group_blocks = job_groups(supply, reserves)
        limit = scheme.most_lost(zone, groups)
        states = missing_states(supply, reserves, np.maximum(limit, 0))
        states.chance[limit[states.column] < 0], states.beyond[:, limit < 0] = 0, 1
        self.states, limit = states, np.maximum(limit, 0)
        self.present = (groups[states.column] - states.missing).astype(np.float64)
        self.size = self.present / groups[states.column]
        self.slack = limit[states.column] - states.missing

        # Each state is a cell of its own from here on, with one column.
        zone = zone.take(states.cell)
        group_blocks = group_blocks[states.column, None]
        shares = zone.held(reserves).shares
        held = Held(
            self.present[:, None] * group_blocks,
            None if shares is None else shares[states.column, None],
        )
        shared = shared_per_group = np.zeros_like(held.blocks)
        for domain in zone.inner_domains:
            if domain.racks * zone.blocks_per_rack > 1:
                shared = shared + domains_in_job(zone, domain, held) * domain.rate
                touched = domains_held(zone, domain, group_blocks)
                shared_per_group = shared_per_group + touched * domain.rate
        self.rate = factors(zone).interruption_rate(zone, held).ravel()
        self.shared, self.shared_per_group = shared.ravel(), shared_per_group.ravel()
        self.single_per_group = np.maximum(self.rate - self.shared, 0) / self.present
        struck = self.present * self.shared_per_group / np.maximum(self.shared, TINY)
        self.struck = np.maximum(struck, 1)
        self.recovery_h = planned_checkpoints(zone, held).recovery_h.ravel()
        self.stall_h = zone.inputs.scheme_settings.get("stall", np.zeros(1)).ravel()

    def mean(self, values: Floats) -> Floats:
        """The sum over the states of each cell and reserve, weighted by their chances."""
        states, shape = self.states, self.states.beyond.shape
        pair = states.cell * shape[1] + states.column
        total = np.bincount(pair, states.chance * values, minlength=states.beyond.size)
        return total.astype(np.float64).reshape(shape)

    def running(self) -> Floats:
        """The chance that no more groups are recovering than the loss limit leaves room for."""
        return self.at_most(self.present, self.shared, self.recovery_h)

    def ready(self, window_h: Floats) -> Floats:
        """The chance that a window spares a given group, and enough of the others to run."""
        spared = np.exp(-(self.single_per_group + self.shared_per_group) * window_h)
        elsewhere = np.maximum(self.shared - self.shared_per_group, 0)
        return spared * self.at_most(self.present - 1, elsewhere, window_h)

    def moving(self) -> Floats:
        """The chance that a given group is at work.

        The job is not stalled if there has been no fault at all lately, which leaves less of the
        recovery time at risk.
        """
        earlier_h = np.maximum(self.recovery_h - self.stall_h, 0)
        return self.ready(earlier_h) * np.exp(-self.rate * self.stall_h)

    def at_most(self, groups: Floats, shared: Floats, window_h: Floats) -> Floats:
        """The chance that a window strikes no more of some groups than the job can do without."""
        single = self.single_per_group * window_h
        return at_most_struck(self.slack, groups, single, shared * window_h, self.struck)


WORKLOAD = Replica()

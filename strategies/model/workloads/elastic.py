"""Elastic recovery: a short zone runs on with the whole groups that still fit.

Time is *calm* when no fault has struck for a whole recovery. Only then does the job work, and only
then does a returning group cost a save and a restart. `returns` gives the job's size in calm time
and the rate of returns, and a renewal argument divides calm time between work and its overheads.
docs/models.md has the formulas.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.factors import factors, planned_checkpoints
from strategies.model.period import TINY
from strategies.model.restarts import swapping_restart_h
from strategies.model.supply.blocks import Supply
from strategies.model.workloads.base import TimeBudget, Workload
from strategies.model.workloads.groups import job_groups
from strategies.model.workloads.returns import returns_of
from strategies.model.zone import Zone
from strategies.scenario.inputs import Checkpoints
from strategies.scenario.reserves import Reserve

_ROUNDING, _DAY_H = 1e-12, 24.0


class Elastic(Workload):
    assumption = (
        "A short zone runs on with the groups that fit, at a throughput in proportion. Growing "
        "back costs a save and a restart."
    )
    batch = 20_000

    def operate(self, supply: Supply, reserved: Reserve) -> TimeBudget:
        job = _Job(supply, np.array([reserved]))
        costs, (kept, saves, regrowing) = job.costs, job.calm_uses()
        calm, running = job.calm.sum(axis=0), job.running.sum(axis=0)
        detected, recovered = (
            (job.running * -np.expm1(-job.faults * hours)).sum(axis=0)
            for hours in (costs.detect_h, costs.recovery_h)
        )
        recovering = np.maximum(running - calm, 0)
        detecting = recovering * np.minimum(detected / np.maximum(recovered, TINY), 1)
        return TimeBudget(
            kept=kept,
            blocked=job.returns.blocked,
            losses={
                "shrunk": (job.returns.chance * job.missing).sum(axis=0) / job.groups,
                "detect": detecting,
                "restart": recovering - detecting + regrowing,
                "checkpoint_saves": saves,
                "lost_work": np.maximum(calm - kept - saves - regrowing, 0),
            },
        )

    def log_kept(self, supply: Supply, reserves: Ints) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(_Job(supply, reserves).calm_uses()[0]))

    def log_ceiling(self, zone: Zone, reserves: Ints) -> Floats:
        """The most that the job could keep at any size up to its own, however groups return.

        Calm time is a mix of whole checkpoint periods, which lose at least half a period to each
        fault, and of shorter ones that end in a restart. It keeps no more than the better kind.
        """
        model, costs = factors(zone), zone.inputs.checkpoints
        faults = model.interruption_rate(zone, zone.held(reserves))
        least = zone.inputs.scheme_settings["least_share"].item()

        def at_best_size(lost_h: Floats) -> Floats:
            # At a share of its size, a job suffers at least that share of its faults.
            share = np.maximum(1 / np.maximum(faults * lost_h, 1), least)
            return np.log(share) - share * faults * lost_h + _ROUNDING

        lost_h, period = costs.recovery_h + costs.lag_h, costs.period_h
        if period is None:
            return at_best_size(lost_h)
        most_faults = model.interruption_rate(zone, zone.whole)
        pause_h = _mean_until(most_faults, costs.save_h + costs.restart_h)
        return np.maximum(
            at_best_size(lost_h + (period + costs.save_h) / 2) - np.log1p(costs.save_h / period),
            at_best_size(lost_h) - np.log1p(pause_h / period),
        )

    def running_size(self, supply: Supply, reserves: Ints) -> Floats:
        job = _Job(supply, reserves)
        return np.asarray(
            job.running.sum(axis=0) / np.maximum(job.returns.chance.sum(axis=0), TINY)
        )

    def error_estimate(self, supply: Supply, reserved: Reserve) -> float:
        """A term for each approximation, with a factor that is fitted to cover the simulator."""
        job, inputs = _Job(supply, np.array([reserved])), supply.zone.inputs
        costs, returns, faults = job.costs, job.returns, job.faults.max(axis=0)
        regrowing = job.calm_uses()[2] / np.maximum(job.calm.sum(axis=0), TINY)
        exposure = faults * job.period
        # When in a period a return comes, and so how much work its save rescues from a fault.
        error = 0.08 * returns.rate / np.maximum(faults, TINY) * exposure**2
        # The job's size, and so its rate of faults, changes between one fault and the next.
        error += 0.7 * (faults * costs.recovery_h + exposure / 2) * returns.regained / job.groups
        # How often one return comes during the restart for another. Returns come in bursts
        # where few zones with small groups are short only at times.
        bursts = 0.4 / (supply.zone.zones * supply.zone.group_blocks) if np.any(reserved) else 0
        error += (0.1 + bursts) * regrowing * faults * (costs.save_h + costs.restart_h)
        if inputs.crews:  # While tickets queue, returns do not thin out during a recovery.
            queued, short = (
                supply.down[:, most + 1 :].sum(axis=1, keepdims=True)
                for most in (inputs.crews, supply.zone.in_largest(reserved))
            )
            thinning = -np.expm1(-costs.recovery_h / inputs.mttr_h)
            error += regrowing * thinning * np.minimum(queued / np.maximum(short, TINY), 1)
        if inputs.week:  # Returns bunch in working hours, where one restart serves several.
            smoothed = 1 + inputs.tests_h / _DAY_H
            error += np.minimum(0.6 * regrowing * (1 - inputs.week.share), 0.01) / smoothed
        return float(np.minimum(error, 1).max())


class _Job:
    """The job at some reserves. Arrays have a first axis for the two sizes in `Returns`."""

    def __init__(self, supply: Supply, reserves: Ints) -> None:
        zone = self.zone = supply.zone
        model, full = factors(zone), zone.held(reserves)
        costs = self.costs = planned_checkpoints(zone, full)
        self.regrowth = replace(costs, restart_h=swapping_restart_h(zone, full))
        groups, group_blocks = job_groups(supply, reserves)
        least = np.ceil(zone.inputs.scheme_settings["least_share"].item() * groups - 1e-9)
        most = groups - np.maximum(least, 1).astype(np.int64)
        self.groups, self.returns = groups, returns_of(supply, reserves, most)
        chance, self.missing = self.returns.chance, np.clip(self.returns.missing, 0, most)

        mean = (chance * self.missing).sum(axis=0) / np.maximum(chance.sum(axis=0), TINY)
        still_missing = np.maximum(1 - self.returns.regained / np.maximum(mean, TINY), 0)
        present = groups - self.missing * still_missing
        self.faults = model.interruption_rate(zone, replace(full, blocks=present * group_blocks))
        self.period = model.period_h(costs, model.interruption_rate(zone, full))

        # These are shares of the time of all the job's GPUs, and calm time is part of running time.
        self.running = chance * (1 - self.missing / groups)
        calm = chance * present / groups * np.exp(-self.faults * costs.recovery_h)
        fits = self.running.sum(axis=0) / np.maximum(calm.sum(axis=0), TINY**3)
        self.calm = calm * np.minimum(fits, 1)

    def calm_uses(self) -> tuple[Floats, Floats, Floats]:
        """The shares of the job's time that go to kept work, to its saves, and to regrowing.

        Returns come soon after the faults that cause them, and not evenly. Calm time is therefore
        split in two: a part with a high rate of returns, and a part with none.
        """
        zone, costs = self.zone, self.regrowth
        faults, rate, decay = self.faults, self.returns.rate, self.returns.decay
        # A group that returns while the job regrows for another costs nothing. It is seldom from
        # the same zone, which needs a whole group of repairs first.
        pause_h, same_zone = (
            costs.save_h + costs.restart_h,
            (1 - 1 / zone.group_blocks) / zone.zones,
        )
        costly = rate / (1 + rate * (1 - same_zone) * _mean_until(faults + decay, pause_h))
        high = np.maximum(rate * (1 + same_zone) + decay, TINY)
        share = np.minimum(costly * (1 / high + _mean_until(faults, pause_h)), 1)
        with_returns = _renewal(costs, self.period, faults, high)
        without = _renewal(costs, self.period, faults, np.zeros(1))
        kept, saves, regrowing = (
            (self.calm * (share * some + (1 - share) * none)).sum(axis=0)
            for some, none in zip(with_returns, without, strict=True)
        )
        return kept, saves, regrowing


def _renewal(
    costs: Checkpoints, period: Floats, faults: Floats, returns: Floats
) -> tuple[Floats, Floats, Floats]:
    """Kept work, its saves, and regrowing, as shares of calm time, for Poisson returns.

    The job renews at each start of work, which a fault, a returning group or the end of the period
    stops. With no returns this is Daly's formula.
    """
    save, stop_rate = costs.save_h, np.maximum(faults + returns, TINY)
    working_h, whole = _mean_until(stop_rate, period), np.exp(-stop_rate * period)
    saving = whole + returns * working_h
    work = period * whole + returns / stop_rate * (working_h - period * whole)
    survives = np.exp(-faults * save)
    regrows = survives * (returns * working_h - whole * np.expm1(-returns * save))
    regrowing_h = regrows * _mean_until(faults, costs.restart_h)
    cycle_h = working_h + saving * _mean_until(faults, save) + regrowing_h
    counted = survives * np.exp(-faults * costs.lag_h) / cycle_h
    return work * counted, saving * save * counted, regrowing_h / cycle_h


def _mean_until(rate: Floats, limit_h: Floats) -> Floats:
    """The mean time until an event of this rate, or until the limit if that comes first."""
    rate = np.maximum(rate, TINY)
    return -np.expm1(-rate * limit_h) / rate


WORKLOAD = Elastic()

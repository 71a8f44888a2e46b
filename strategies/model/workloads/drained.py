"""Any workload, paused for a save and a restart each time that the maintenance drain moves on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.factors import factors, planned_checkpoints
from strategies.model.period import TINY, log_exprel
from strategies.model.restarts import swapping_restart_h
from strategies.model.supply.blocks import Supply
from strategies.model.workloads.base import TimeBudget, Workload
from strategies.model.zone import Zone
from strategies.scenario.inputs import Checkpoints
from strategies.scenario.reserves import Reserve, listed

_WHILE_RUNNING = ("checkpoint_saves", "lost_work")


class Drained(Workload):
    """Kept work changes by the same factor as a synchronous job's, for which this is exact."""

    def __init__(self, steady: Workload) -> None:
        self.steady, self.assumption, self.batch = steady, steady.assumption, steady.batch
        self.smaller_jobs_keep_more, self.separable = (
            steady.smaller_jobs_keep_more,
            steady.separable,
        )

    def operate(self, supply: Supply, reserved: Reserve) -> TimeBudget:
        zone, budget = supply.zone, self.steady.operate(supply, reserved)
        paused, losses = _paused_share(zone, np.array([reserved])), dict(budget.losses)
        running = 1 - budget.blocked - losses.get("shrunk", 0.0)
        kept = budget.kept * np.exp(self._log_factor(supply, np.array([reserved])))
        for name in losses.keys() - {"shrunk"}:
            losses[name] = losses[name] * (1 - paused)
        # Each move is a checkpoint too, which spares the job some saves and some lost work.
        spared, usual = kept - budget.kept * (1 - paused), sum(losses[n] for n in _WHILE_RUNNING)
        for name in _WHILE_RUNNING:
            losses[name] = losses[name] * np.maximum(1 - spared / np.maximum(usual, TINY), 0)
        losses["maintenance"] = np.maximum(
            running - kept - sum(losses.values()) + losses.get("shrunk", 0.0), 0
        )
        return TimeBudget(kept=kept, blocked=budget.blocked, losses=losses)

    def log_kept(self, supply: Supply, reserves: Ints) -> Floats:
        return self.steady.log_kept(supply, reserves) + self._log_factor(supply, reserves)

    def log_ceiling(self, zone: Zone, reserves: Ints) -> Floats:
        ceiling = self.steady.log_ceiling(zone, reserves)
        if self.separable:
            return ceiling + _log_factor(zone, reserves)
        # The more faults there are, the more that the moves' own saves can rescue.
        quickest = zone.with_inputs(replace(zone.inputs, restarts=None))
        return ceiling + np.maximum(_log_factor(quickest, np.zeros(1, dtype=np.int64)), 0)

    def running_size(self, supply: Supply, reserves: Ints) -> Floats:
        return self.steady.running_size(supply, reserves)

    def error_estimate(self, supply: Supply, reserved: Reserve) -> float:
        return self.steady.error_estimate(supply, reserved)

    def _log_factor(self, supply: Supply, reserves: Ints) -> Floats:
        """A job that saves of its own accord has less to gain from the moves' saves.

        So where those bring a gain, they rescue no larger a share of its saves and its lost work
        than they would of a synchronous job's.
        """
        zone = supply.zone
        factor = _log_factor(zone, reserves)
        if self.separable or not zone.inputs.needs.rolls_back or not (factor > 0).any():
            return factor
        log_usual, unpaused = _log_usual(*_job(zone, reserves)), 1 - _paused_share(zone, reserves)
        rescued = np.exp(factor + log_usual) / unpaused - np.exp(log_usual)
        rescued = np.maximum(rescued, 0) / np.maximum(-np.expm1(log_usual), TINY)
        waste = np.zeros((zone.inputs.size, len(reserves)))
        for column in np.flatnonzero((np.atleast_2d(factor) > 0).any(axis=0)):
            budget = self.steady.operate(supply, listed(reserves)[column])
            lost = sum(budget.losses[name] for name in _WHILE_RUNNING)
            waste[:, column] = np.ravel(lost / np.maximum(budget.kept, 1e-300))
        most = np.log(unpaused) + np.log1p(rescued * waste)
        return np.asarray(np.minimum(factor, np.maximum(most, 0)))


def _paused_share(zone: Zone, reserves: Ints) -> Floats:
    drain, costs = zone.inputs.drain, zone.inputs.checkpoints
    assert drain is not None
    restart_h = swapping_restart_h(zone, zone.held(reserves))
    return np.minimum((costs.save_h + restart_h) / drain.lasts_h, 1 - 1e-12)


def _log_factor(zone: Zone, reserves: Ints) -> Floats:
    """ln of what a synchronous job keeps with the moves, over what it would keep without them."""
    drain, unpaused, job = (
        zone.inputs.drain,
        1 - _paused_share(zone, reserves),
        _job(zone, reserves),
    )
    assert drain is not None
    kept_h = kept_between_moves(*job, drain.lasts_h * unpaused)
    return np.asarray(np.log(np.maximum(kept_h / drain.lasts_h, 1e-300)) - _log_usual(*job))


def _job(zone: Zone, reserves: Ints) -> tuple[Checkpoints, Floats, Floats]:
    """The job's checkpoints, its period, and the rate of the faults that lose its work."""
    held, model = zone.held(reserves), factors(zone)
    costs, rate = planned_checkpoints(zone, held), model.interruption_rate(zone, held)
    period_h = np.minimum(model.period_h(costs, rate), 1e30)
    rate = np.maximum(rate, TINY) if zone.inputs.needs.rolls_back else np.full_like(rate, TINY)
    return costs, period_h, rate


def _log_usual(costs: Checkpoints, period_h: Floats, rate: Floats) -> Floats:
    """ln of the share of its time at work that a synchronous job keeps if nothing moves."""
    usual = -np.log1p(costs.save_h / period_h) - log_exprel(rate * (period_h + costs.save_h))
    return np.maximum(usual, -690)


def kept_between_moves(
    costs: Checkpoints, period_h: Floats, rate: Floats, window_h: Floats
) -> Floats:
    """Hours of work that are saved in the `window_h` from one move's restart to the next's save.

    A spell of work starts when the window opens, and after each fault. One that has m hours of the
    window left saves K(m): its whole periods, each if no fault comes before its save ends, and the
    rest at the move. The result is K(window) + λ·∫K(m) dm. It leaves out the chance that a spell's
    recovery and its last save's lag pass with no fault, which is the same with no moves.
    """
    cycle_h = period_h + costs.save_h
    whole, rest_h = np.divmod(window_h, cycle_h)
    failing, lasting = -np.expm1(-rate * cycle_h), np.exp(-rate * cycle_h * whole)
    reached = -np.expm1(-rate * cycle_h * whole) / failing
    periods_h = period_h * np.exp(-rate * cycle_h) * reached

    def at_moves(length_h: Floats) -> Floats:
        """λ·∫min(x, period)·e^(−λ(x + save)) dx, from 0 to a length within one cycle."""
        worked_h = np.minimum(length_h, period_h)
        until_fault_h = -np.expm1(-rate * worked_h) / rate
        unsaved_h = worked_h * np.exp(-rate * length_h)
        return np.asarray((until_fault_h - unsaved_h) * np.exp(-rate * costs.save_h))

    first_h = periods_h + np.minimum(rest_h, period_h) * np.exp(-rate * (window_h + costs.save_h))
    in_whole_cycles = (
        rate * cycle_h / failing * period_h * np.exp(-rate * cycle_h) * (whole - reached)
    )
    in_whole_cycles = in_whole_cycles + reached * at_moves(np.minimum(cycle_h, window_h))
    return np.asarray(
        first_h + in_whole_cycles + rate * rest_h * periods_h + lasting * at_moves(rest_h)
    )

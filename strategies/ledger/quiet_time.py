"""How much of the time a job on the whole fleet would not be recovering from a failure.

A count of failures overstates the interruptions. A batch at one instant interrupts a job once, and
a unit that fails again soon after its repair is usually still an idle spare.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from strategies.arrays import Floats
from strategies.ledger.records import Fleet
from strategies.ledger.units_down import UnitsDown
from strategies.scenario.inputs import StormInputs

RECOVERIES_H = np.array([2, 8, 30]) / 60
"""A fast, a usual and a slow recovery."""
_COVERED = 0.99


@dataclass(frozen=True, slots=True, kw_only=True)
class QuietTime:
    """The share of unit-time in a job that was not interrupted within each of `RECOVERIES_H`."""

    shares: Floats
    spares: Floats
    """The units that the job leaves out, for each. They cover those down for 99% of the time, and
    keep failures to one per recovery time, since beyond that a smaller job does more."""

    def error_of(self, model: UnitsDown, storm: StormInputs | None) -> Floats:
        """The model's shares less these. Its failures are a Poisson process in each regime."""
        rates, regimes = np.array([1 / model.mtbf_h]), np.ones(1)
        if storm:
            rates, regimes = np.r_[storm.tray_rates(rates)], np.r_[1 - storm.share, storm.share]
        working = np.maximum(np.array(model.sizes) - self.spares[:, None], 0)
        quiet = np.exp(-(RECOVERIES_H[:, None] * working)[..., None] * rates)
        return np.asarray(
            (working * (quiet @ regimes)) @ model.size_shares / model.units - self.shares
        )


def quiet_time(fleet: Fleet, first_h: float, last_h: float) -> QuietTime:
    """Measure a stretch of a record that holds at least one failure."""
    outages, hours, down = fleet.outages, last_h - first_h, fleet.down.shares(first_h, last_h)
    within = (outages.start >= first_h) & (outages.start < last_h)
    returned = np.where(np.diff(outages.unit, prepend=-1) == 0, np.roll(outages.end, 1), -np.inf)
    by_time = np.flatnonzero(within)[np.argsort(outages.start[within])]  # For quick merges below.
    starts, returned = outages.start[by_time], returned[by_time]
    units, rate = fleet.size.integral(np.r_[first_h, last_h]).item() / hours, len(starts) / hours
    covering = np.searchsorted(np.cumsum(down), _COVERED)
    spares = np.maximum(covering, units * (1 - 1 / (rate * RECOVERIES_H)))

    def share(recovery_h: float, idle: float) -> float:
        # A unit is an idle spare after its repair, and by chance at the start. Each failure of a
        # working unit then takes one idle spare at random.
        taken = rate * max(1 - idle / units, 0) / idle
        log_idle = np.where(returned > first_h, 0, np.log(idle / units))
        log_idle = np.clip(log_idle - taken * (starts - np.maximum(returned, first_h)), -30, 0)
        times = np.minimum(np.r_[first_h, starts, starts + recovery_h], last_h)
        order = np.argsort(times, kind="stable")
        log_quiet = np.cumsum(np.r_[0, log_idle, -log_idle][order])
        return float(np.exp(log_quiet) @ np.diff(times[order], append=last_h)) / hours

    idle = np.maximum(spares - down @ np.arange(len(down)), 1e-9)
    held = np.maximum(1 - spares / units, 0)
    return QuietTime(shares=held * list(map(share, RECOVERIES_H, idle)), spares=spares)

"""How well the fitted rates, and the storm if there is one, stand for the record."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from strategies.arrays import Floats
from strategies.ledger.quiet_time import RECOVERIES_H, quiet_time
from strategies.ledger.records import Fleet
from strategies.ledger.storm_fit import StormFit, blocked_shares
from strategies.ledger.units_down import UnitsDown, storm_inputs

_MOST_POINTS = 400


@dataclass(frozen=True, slots=True, kw_only=True)
class Choice:
    """The spare units that keep the most unit-time in a running job, before any recovery.

    Attributes
    ----------
    spares
        Their number.
    promised, recorded
        That share of unit-time by the curve on which they were chosen, and by the record.
    """

    spares: int
    promised: float
    recorded: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Curve:
    """How often each number of spares falls short.

    Attributes
    ----------
    blocked
        The share of the time with more units down than each number of spares.
    best
        The `Choice` of spares that this curve leads to.
    """

    blocked: tuple[float, ...]
    best: Choice


@dataclass(frozen=True, slots=True, kw_only=True)
class Agreement:
    """The record beside the model that was fitted to it.

    Attributes
    ----------
    spares
        The numbers of spare units at which the curves are given.
    recorded, independent, modelled
        A `Curve` from the record, from independent failures, and from the model with its storm
        and working hours. With neither, the last two are the same.
    mttr_h
        The MTTR that a scenario takes, which `storm_fit.steady_model` may have raised.
    recorded_mean, modelled_mean
        The mean number of units down.
    recorded_quiet, modelled_quiet
        The share of unit-time in a job on the whole fleet that is not recovering.
    recovery_h
        Of `RECOVERIES_H`, the recovery time at which those two differ most.
    """

    spares: tuple[int, ...]
    recorded: Curve
    independent: Curve
    modelled: Curve
    mttr_h: float
    recorded_mean: float
    modelled_mean: float
    recovery_h: float
    recorded_quiet: float
    modelled_quiet: float


def agreement(fleet: Fleet, model: UnitsDown, storm: StormFit | None) -> Agreement:
    """Compare the whole record with what a scenario fitted to it would say."""
    weather = storm_inputs(storm.share, storm.lasts_h, storm.factor) if storm else None
    above = blocked_shares(fleet.down.shares(0, fleet.hours))
    most = len(above)
    while model.blocked(np.array([most]), weather).item() > 1e-4:
        most += 1 + most // 4
    most = min(most, max(model.sizes))
    spares = np.unique(np.linspace(0, most, _MOST_POINTS).round().astype(np.int64))
    recorded = above[np.minimum(spares, len(above) - 1)]
    held = np.maximum(1 - spares / model.units, 0)

    def curve(blocked: Floats) -> Curve:
        at = int(np.argmax(held * (1 - blocked)))
        best = Choice(
            spares=int(spares[at]),
            promised=float(held[at] * (1 - blocked[at])),
            recorded=float(held[at] * (1 - recorded[at])),
        )
        return Curve(blocked=tuple(blocked.tolist()), best=best)

    quiet = quiet_time(fleet, 0, fleet.hours)
    errors = quiet.error_of(model, weather)
    worst = int(np.argmax(np.abs(errors)))
    return Agreement(
        spares=tuple(spares.tolist()),
        recorded=curve(recorded),
        independent=curve(replace(model, week=(1.0,)).blocked(spares)),
        modelled=curve(model.blocked(spares, weather)),
        mttr_h=model.mttr_h,
        recorded_mean=float(above.sum()),
        modelled_mean=model.mean,
        recovery_h=float(RECOVERIES_H[worst]),
        recorded_quiet=float(quiet.shares[worst]),
        modelled_quiet=float(quiet.shares[worst] + errors[worst]),
    )

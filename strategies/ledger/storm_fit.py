"""The equivalent storm: the one with which the model keeps as many units down as a record did.

It is fitted to the distribution of units down, and not to the times of failures, so it also stands
for repair backlogs and for batches of failures. docs/fitting.md describes the method.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
from scipy import optimize, special

from strategies.arrays import Floats, Ints
from strategies.ledger.burst_test import Burstiness, burstiness
from strategies.ledger.quiet_time import QuietTime, quiet_time
from strategies.ledger.rates import rates
from strategies.ledger.records import Fleet
from strategies.ledger.units_down import UnitsDown, fleet_sizes, storm_inputs
from strategies.result import NOT_IN_JSON

MOST_SHARE, MOST_FACTOR = 0.5, 10_000.0
_LEAST_SHARE, _LEAST_FACTOR, _SHORTEST_H = 1e-5, 1.05, 1 / 60
_FEWEST_STORMS = 0.5
_LEAST_VARIANCE = 0.002
_QUIET_WEIGHT = 15.0
"""A point of quiet time counts about as much as three points all along the blocking curve."""
_PILE_UP_LEVEL, _NOTICEABLE = 0.001, 0.02
_LEVELS = 48
_STARTS, _MOST_STEPS = 3, 25


@dataclass(frozen=True, slots=True, kw_only=True)
class StormFit:
    """An equivalent storm, and the evidence for it.

    Attributes
    ----------
    share, lasts_h, factor
        As `[failures.storm]` takes them: the share of time in storms, their mean length, and the
        failure rate in one over the rate in calm.
    variance_ratio, p_value
        How many times more the units down varied than they would by chance, and its p-value.
    """

    share: float
    lasts_h: float
    factor: float
    variance_ratio: float
    p_value: float
    _fleet: UnitsDown = field(repr=False, metadata=NOT_IN_JSON)

    def blocked(self, spares: Ints) -> Floats:
        """The modelled share of the time with more units down than each number of spares."""
        return self._fleet.blocked(spares, storm_inputs(self.share, self.lasts_h, self.factor))

    def shares(self) -> Floats:
        """The modelled share of the time with 0, 1, 2 … units down, up to all but 1e-9 of it."""
        most = 16
        while self.blocked(np.array([most])).item() > 1e-9:
            most += most // 2
        return -np.diff(self.blocked(np.arange(min(most, max(self._fleet.sizes)) + 1)), prepend=1)


def fit_storm(fleet: Fleet, first_h: float, last_h: float) -> StormFit | None:
    """The equivalent storm of a stretch of a record, or None if it is no burstier than chance.

    Units that pile up unrepaired are no burst, but they also get a storm if a constant rate would
    leave too few spares for them.
    """
    return storm_for(fleet, first_h, last_h, burstiness(fleet, first_h, last_h))


def storm_for(
    fleet: Fleet, first_h: float, last_h: float, test: Burstiness | None
) -> StormFit | None:
    """The same as `fit_storm`, for a caller that has already made the test."""
    model = steady_model(fleet, first_h, last_h)
    if model is None or test is None:
        return None
    shares = fleet.down.shares(first_h, last_h)
    if not (test.significant or (_piles_up(fleet, first_h, last_h) and _too_few(model, shares))):
        return None
    mean, deviation = _mean_and_deviation(shares)
    # Open repairs can put the steady state above the record. A storm must not make up for that.
    matched = _with_mean(model, mean) if model.mean > mean + deviation / 2 else model
    quiet = quiet_time(fleet, first_h, last_h)
    share, lasts_h, factor = _closest_storm(matched, shares, quiet, last_h - first_h)
    return StormFit(
        share=share,
        lasts_h=lasts_h,
        factor=factor,
        variance_ratio=test.variance_ratio,
        p_value=test.p_value,
        _fleet=model,
    )


def steady_model(fleet: Fleet, first_h: float, last_h: float) -> UnitsDown | None:
    """The fleet at the MTBF and MTTR of a stretch, or None if the stretch gives no estimates.

    The MTTR leaves out units that were already down at the start. If they keep noticeably more
    down than it explains, it is raised until the mean of the units down is the recorded one.
    """
    failures = fleet.failures[(fleet.failures.start >= first_h) & (fleet.failures.start < last_h)]
    found = rates(failures, fleet.up_hours(np.array([first_h, last_h])).item(), last_h)
    if not (fleet.repairs_recorded and found.mtbf_h and found.mttr_h):
        return None
    sizes, size_shares = fleet_sizes(fleet, first_h, last_h)
    model = UnitsDown(
        mtbf_h=found.mtbf_h, mttr_h=found.mttr_h, sizes=sizes, size_shares=size_shares
    )
    mean, deviation = _mean_and_deviation(fleet.down.shares(first_h, last_h))
    earlier = fleet.outages[fleet.outages.start < first_h].hours_within(first_h, last_h).sum()
    unexplained = min(mean - model.mean, earlier / (last_h - first_h))
    return _with_mean(model, mean) if unexplained > deviation / 2 else model


def blocked_shares(shares: Floats) -> Floats:
    """The share of the time above each count, from the share of the time at each."""
    return np.concatenate([np.cumsum(shares[:0:-1])[::-1], [0.0]])


def _piles_up(fleet: Fleet, first_h: float, last_h: float) -> bool:
    """Whether far more outages run past the end than in from the start, unlike a steady state."""
    start, end = fleet.outages.start, fleet.outages.end
    left = np.count_nonzero((start >= first_h) & (start < last_h) & (end > last_h))
    cleared = np.count_nonzero((start < first_h) & (end > first_h) & (end <= last_h))
    return bool(special.bdtr(cleared, cleared + left, 0.5) < _PILE_UP_LEVEL)


def _too_few(model: UnitsDown, shares: Floats) -> bool:
    """Whether the spares for independent failures would have left the job noticeably blocked."""
    spares = np.arange(len(shares))
    held = 1 - spares / model.units
    recorded = held * np.cumsum(shares)
    chosen = np.argmax(held * (1 - model.blocked(spares)))
    return bool(recorded[chosen:].max() - recorded[chosen] > _NOTICEABLE)


def _mean_and_deviation(shares: Floats) -> tuple[float, float]:
    counts = np.arange(len(shares))
    mean = float(shares @ counts)
    return mean, math.sqrt(shares @ (counts - mean) ** 2)


def _with_mean(model: UnitsDown, mean: float) -> UnitsDown:
    return replace(model, mttr_h=model.mtbf_h * mean / max(model.units - mean, 1e-3))


def _closest_storm(
    model: UnitsDown, shares: Floats, quiet: QuietTime, hours: float
) -> tuple[float, float, float]:
    """The share, length and factor that minimise a weighted distance between the distributions.

    The weights are those of the Anderson-Darling statistic, so that the upper tail counts. They
    have a floor, and do not rise again in the lower tail, which no choice of spares depends on.
    Among storms that keep as many units down, the quiet time chooses one that also interrupts a
    job as often as the record does.
    """
    recorded = np.r_[blocked_shares(shares), np.zeros(len(shares) + 1)]
    quantiles = np.searchsorted(-recorded, -special.expit(np.linspace(-7, 7, _LEVELS)))
    evenly = np.linspace(0, len(recorded) - 1, _LEVELS // 2).astype(np.int64)
    spares = np.unique(np.r_[quantiles, evenly])
    wanted = recorded[spares]
    tail = np.minimum(wanted, 0.5)
    width = np.gradient(spares) / max(_mean_and_deviation(shares)[1], 1)
    weight = np.sqrt(width / np.maximum(tail * (1 - tail), _LEAST_VARIANCE))

    def storm_at(logs: Floats) -> tuple[float, float, float]:
        """The search is over the number of storms and not their length, so that one is likely."""
        share, storms, factor = np.exp(logs).tolist()
        return share, max(share * hours / storms, shortest_h), factor

    def misfit(logs: Floats) -> Floats:
        storm = storm_inputs(*storm_at(logs))
        down = weight * (model.blocked(spares, storm) - wanted)
        return np.concatenate([down, _QUIET_WEIGHT * quiet.error_of(model, storm)])

    shortest_h = min(_SHORTEST_H, model.mttr_h / 10, hours / 100)
    low = np.log([_LEAST_SHARE, _FEWEST_STORMS, _LEAST_FACTOR])
    high = np.log([MOST_SHARE, hours / shortest_h, MOST_FACTOR])
    # The search starts from storms that add a small, a middling or a large part to the calm rate.
    grid = [
        np.log([share, share * hours / model.mttr_h / mttrs, 1 + added / share])
        for share, mttrs, added in product((0.003, 0.04, 0.3), (0.01, 0.3, 10), (0.1, 0.5, 3))
    ]
    # From a start that lies on a bound, the solver's first steps are too short to leave it.
    grid = [np.clip(logs, low + 0.2, high - 0.2) for logs in grid]
    grid.sort(key=lambda logs: float(np.sum(misfit(logs) ** 2)))
    fits = [
        optimize.least_squares(
            misfit, start, bounds=(low, high), diff_step=[1e-4] * 3, ftol=1e-3, max_nfev=_MOST_STEPS
        )
        for start in grid[:_STARTS]
    ]
    best = min(fits, key=lambda found: found.cost)
    share, lasts_h, factor = (float(f"{v:.4g}") for v in storm_at(best.x))
    return share, lasts_h, factor

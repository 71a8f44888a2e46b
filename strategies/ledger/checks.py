"""Does the record behave as the models assume, and do a few units cause too much of it?"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import stats

from strategies.arrays import Floats
from strategies.ledger.distributions import Sample, Weibull
from strategies.ledger.rates import SIGNIFICANCE, Dispersion, pearson
from strategies.ledger.records import Fleet
from strategies.scenario.units import short_duration

_BINS_PER_PERIOD = 6
_FEWEST = 10
_SLOWEST_TENTH = 0.335


@dataclass(frozen=True, slots=True, kw_only=True)
class Check:
    """A test of one of the models' assumptions against the record.

    Attributes
    ----------
    assumption, finding
        What is assumed and what was found, in words.
    holds
        Whether the record agrees; None where it is too short to say.
    """

    assumption: str
    holds: bool | None
    finding: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Offender:
    """A unit that fails too often for chance.

    Attributes
    ----------
    unit, down_hours
        Its name, and the time that it was down.
    failures, expected_failures
        How often it failed, and how often a typical unit would have.
    adjusted_p_value
        The chance of so many failures, allowing for the number of units tested.
    """

    unit: str
    failures: int
    expected_failures: float
    down_hours: float
    adjusted_p_value: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Offenders:
    """Units that fail too often for chance, and the fleet without them.

    Attributes
    ----------
    test, units
        The statistical test in words, and an `Offender` for each unit that fails it.
    mtbf_without_h
        The MTBF of the other units, where there is one to give.
    share_of_failures, share_of_downtime
        The offenders' shares of the fleet's failures and of its hours down.
    """

    test: str
    units: tuple[Offender, ...]
    mtbf_without_h: float | None
    share_of_failures: float
    share_of_downtime: float


def _too_few(assumption: str) -> Check:
    return Check(assumption=assumption, holds=None, finding="Too few failures to tell.")


def bursts(spread: Dispersion | None) -> Check:
    name = "Failures are independent"
    if spread is None:
        return _too_few(name)
    counts = (
        f"Counts per {short_duration(spread.bin_hours)} vary {spread.ratio:.1f} times as "
        "much as chance would make them"
    )
    if spread.widening == 1:
        return Check(assumption=name, holds=True, finding=f"{counts}.")
    return Check(
        assumption=name,
        holds=False,
        finding=(
            f"Failures come in bursts. {counts}, so a constant rate will ask for too few "
            "spares; see `sparing replay`."
        ),
    )


def drift(fleet: Fleet, edges: Floats) -> Check:
    """An F test of variation between periods against that within them, so bursts are no drift."""
    name, periods = "The failure rate is steady", len(edges) - 1
    if len(fleet.failures) < _FEWEST or periods < 2:
        return _too_few(name)
    fine = np.interp(
        np.arange(periods * _BINS_PER_PERIOD + 1) / _BINS_PER_PERIOD, np.arange(periods + 1), edges
    )
    counts, up = (
        v.reshape(periods, -1)
        for v in (np.histogram(fleet.failures.start, fine)[0], fleet.up_hours(fine))
    )
    between, freedom = pearson(counts.sum(axis=1), up.sum(axis=1))
    within, inner = map(sum, zip(*map(pearson, counts, up), strict=True))
    if not freedom or not inner:
        return _too_few(name)
    if stats.f.sf(between / freedom / max(within / inner, 1), freedom, inner) >= SIGNIFICANCE:
        return Check(
            assumption=name,
            holds=True,
            finding="Periods differ no more than the variation within them explains.",
        )
    live = up.sum(axis=1) > 0
    relative = counts.sum(axis=1)[live] / up.sum(axis=1)[live] * up.sum() / counts.sum()
    return Check(
        assumption=name,
        holds=False,
        finding=(
            f"The rate drifts: periods run from {relative.min():.2f} to {relative.max():.2f} "
            "times the average. Fit the period that is most like the future."
        ),
    )


def heavy_tails(repairs: Sample) -> Check:
    """For an exponential, the squared coefficient of variation is 1, with variance 4/n."""
    name, hours = "Repair times are exponential", repairs.hours
    if repairs.ended.sum() < _FEWEST or not hours.any():
        return _too_few(name)
    squared = hours.var() / hours.mean() ** 2
    score, limit = (squared - 1) * math.sqrt(len(hours)) / 2, stats.norm.isf(SIGNIFICANCE / 2)
    if score < -limit:
        finding = (
            "Only a heavier tail fails this test. These vary less: their standard deviation is "
            f"{math.sqrt(squared):.0%} of their mean, against 100% for an exponential."
        )
        return Check(assumption=name, holds=True, finding=finding)
    if score < limit:
        return Check(assumption=name, holds=True, finding="Their tail is no heavier than that.")
    slowest = np.sort(hours)[-math.ceil(len(hours) / 10) :].sum() / hours.sum()
    how = f"have a heavy tail: the slowest tenth hold {slowest:.0%} of the downtime, against 33%"
    if slowest < _SLOWEST_TENTH:  # They are a mixture of quick ones and slow ones.
        spread = f"their standard deviation is {math.sqrt(squared):.0%} of their mean"
        how = f"vary widely: {spread}, against 100%"
    return Check(
        assumption=name,
        holds=False,
        finding=(
            f"Repairs {how} for an exponential. That matters with spare trays or few crews; "
            "simulate a fitted shape."
        ),
    )


def ageing(fit: Weibull | None, failures: int) -> Check:
    name = "A unit's risk does not change with age"
    if fit is None or failures < _FEWEST:
        return _too_few(name)
    low, high = fit.shape_interval
    shape = f"Weibull shape is {fit.shape:.2f} ({low:.2f} to {high:.2f})"
    if low <= 1 <= high:
        return Check(assumption=name, holds=True, finding=f"The {shape}.")
    how = "fail again soon, or some are worse than others" if high < 1 else "wear out"
    return Check(assumption=name, holds=False, finding=f"Units {how}: the {shape}, not 1.")


def offenders(fleet: Fleet) -> Offenders:
    failures, count, up = fleet.failures, len(fleet.names), fleet.up_hours_by_unit()
    total, total_up = len(failures), fleet.up_hours().item()
    seen = np.bincount(failures.unit, minlength=count)
    down = np.bincount(failures.unit, failures.hours_within(0, fleet.hours), count)
    share = np.minimum(up / total_up, 1) if total_up else np.ones(count)
    # A unit's exposure ends with its last failure if it stays down, so one failure proves nothing.
    adjusted = np.minimum(stats.binom.sf(seen - 1, total, share) * fleet.units, 1)
    found = sorted(
        np.flatnonzero((adjusted < SIGNIFICANCE) & (seen > 1)), key=lambda n: (adjusted[n], n)
    )
    left = total - int(seen[found].sum())
    return Offenders(
        test=(
            "binomial test of each unit's share of failures against its share of up hours, at 5% "
            f"over all {fleet.units:,} units (Bonferroni)"
        ),
        units=tuple(
            Offender(
                unit=fleet.names[n],
                failures=int(seen[n]),
                expected_failures=float(total * share[n]),
                down_hours=float(down[n]),
                adjusted_p_value=float(adjusted[n]),
            )
            for n in found
        ),
        mtbf_without_h=float(total_up - up[found].sum()) / left if left else None,
        share_of_failures=1 - left / total if total else 0.0,
        share_of_downtime=float(down[found].sum() / down.sum()) if down.any() else 0.0,
    )

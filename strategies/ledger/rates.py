"""MTBF and MTTR with their intervals. Units that never failed and open repairs both count."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from strategies.ledger.intervals import Spans
from strategies.ledger.records import Fleet

SIGNIFICANCE = 0.05
_WEEK_H = 168.0
_FEWEST_BINS, _MOST_BINS = 8, 520
_FEWEST_FAILURES = 10

Interval = tuple[float, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class Rates:
    """Estimates with 95% intervals. With no failure or finished repair, there is only a bound.

    Attributes
    ----------
    failures, up_hours
        The failures counted, and the unit-hours in which they could happen.
    mtbf_h, mtbf_interval_h
        The mean time between failures, and its interval if failures are independent.
    mtbf_widened_interval_h
        The interval that allows for the clustering in the record; the one to use.
    mttr_h, mttr_interval_h
        The mean time to repair, and its interval.
    open_repairs
        Failures that were not repaired by the end of the window.
    """

    failures: int
    up_hours: float
    mtbf_h: float | None
    mtbf_interval_h: Interval
    mtbf_widened_interval_h: Interval
    mttr_h: float | None
    mttr_interval_h: Interval
    open_repairs: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Dispersion:
    """How bursty failures are, from their counts in equal bins of time.

    Attributes
    ----------
    ratio, bin_hours
        How many times more the counts vary than a Poisson process's would, and a bin's length.
    p_value
        The chance of so large a ratio if failures are independent.
    widening
        The factor on the variance of a count of failures: `ratio` if it is significant, else 1.
    """

    ratio: float
    p_value: float
    bin_hours: float

    @property
    def widening(self) -> float:
        return self.ratio if self.p_value < SIGNIFICANCE else 1.0


def rates(failures: Spans, up_hours: float, until_h: float, widening: float = 1.0) -> Rates:
    """`widening` divides the evidence: clustered failures are worth fewer independent ones."""
    count, repairs = len(failures), failures.hours_within(0, until_h)
    ended = failures.end <= until_h
    mttr, interval = mean_time(repairs, ended)
    return Rates(
        failures=count,
        up_hours=up_hours,
        mtbf_h=up_hours / count if count else None,
        mtbf_interval_h=mean_interval(up_hours, count),
        mtbf_widened_interval_h=mean_interval(up_hours / widening, count / widening),
        mttr_h=mttr,
        mttr_interval_h=interval,
        open_repairs=count - int(ended.sum()),
    )


def mean_time(hours: np.ndarray, ended: np.ndarray) -> tuple[float | None, Interval]:
    """All the hours over the number that ended, and the wider of two intervals for that mean."""
    finished, total = int(ended.sum()), float(hours.sum())
    mean = total / finished if finished else None
    low, high = mean_interval(total, finished)
    if mean and finished > 1:
        below, above = _skewed_margins(hours - mean * ended)
        scale = len(hours) / finished
        low, high = (
            min(low, mean * math.exp(-below * scale / mean)),
            max(high, mean + above * scale),
        )
    return mean, (low, high)


def fleet_rates(fleet: Fleet, failures: Spans, up_hours: float, widening: float = 1.0) -> Rates:
    """The rates of some of a fleet's failures, with no MTTR if its record has no repair times."""
    found = rates(failures, up_hours, fleet.hours, widening)
    if fleet.repairs_recorded:
        return found
    return replace(found, mttr_h=None, mttr_interval_h=(0.0, math.inf), open_repairs=0)


def _skewed_margins(residuals: np.ndarray) -> Interval:
    """How far below and above a sample's mean the true one may lie, whatever its shape.

    Long tails make a mean less certain than χ² says, and more so upwards. The upper margin undoes
    the skew of the t statistic by Hall's transformation (J. R. Stat. Soc. B 54, 1992).
    """
    count, spread = len(residuals), float(residuals.std(ddof=1))
    plain = float(stats.t.ppf(0.975, count - 1)) / math.sqrt(count)
    skew = float(np.mean(residuals**2 * residuals)) / spread**3 if spread else 0.0
    if skew < 1e-6:
        return spread * plain, spread * plain
    return spread * plain, spread * 3 / skew * (
        1 - math.cbrt(1 - skew * (plain + skew / (6 * count)))
    )


def mean_interval(hours: float, events: float) -> Interval:
    """The χ² interval of the mean time to an event, for a record that stops at a fixed time."""
    low = 2 * hours / float(stats.chi2.ppf(0.975, 2 * events + 2))
    least = float(stats.chi2.ppf(0.025, 2 * events)) if events else 0.0
    return low, 2 * hours / least if least else math.inf


def dispersion(fleet: Fleet, failures: Spans) -> Dispersion | None:
    """Pearson's ratio over about weekly bins, allowing for exposure; None with few failures."""
    bins = min(max(round(fleet.hours / _WEEK_H), _FEWEST_BINS), _MOST_BINS, len(failures) // 2)
    if len(failures) < _FEWEST_FAILURES:
        return None
    edges = np.linspace(0, fleet.hours, bins + 1)
    statistic, freedom = pearson(np.histogram(failures.start, edges)[0], fleet.up_hours(edges))
    if freedom < 1:
        return None
    p_value = float(stats.chi2.sf(statistic, freedom))
    return Dispersion(ratio=statistic / freedom, p_value=p_value, bin_hours=fleet.hours / bins)


def pearson(counts: np.ndarray, exposure: np.ndarray) -> tuple[float, int]:
    """The χ² statistic against one common rate, and its degrees of freedom."""
    counts, exposure = counts[exposure > 0], exposure[exposure > 0]
    if not counts.any():
        return 0.0, 0
    expected = exposure * counts.sum() / exposure.sum()
    return float(((counts - expected) ** 2 / expected).sum()), len(counts) - 1

"""Life phases, where the failure rate changes for good and not only in storms.

The record is cut into bins of equal exposure. A step or a slope in their counts is tested against
the scatter that it leaves, so storms that come and go raise the bar instead of passing it. The rate
must also move one way: a bin that goes halfway to the other phase's rate marks a storm.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import optimize, special

from strategies.arrays import Floats
from strategies.ledger.records import Fleet

_BINS, _SHORTEST = 24, 2
_FEWEST_FAILURES = 48
_LEVEL, _LEAST_CHANGE, _DEVIATIONS = 0.005, 1.25, 3.0
_POISSON_VARIANCE = 0.25
"""The variance of the square root of a Poisson count, whatever its mean (Anscombe, 1948)."""


@dataclass(frozen=True, slots=True, kw_only=True)
class FittedPhase:
    """A stretch of the record with a failure rate of its own.

    Attributes
    ----------
    start_h, lasts_h
        When it begins, from the start of the window, and how long it lasts.
    failures, factor
        The failures in it, and their rate over that of the whole record.
    """

    start_h: float
    lasts_h: float
    factor: float
    failures: int


def fit_phases(fleet: Fleet) -> tuple[FittedPhase, ...]:
    """Two or three phases that cover the record, or none if its rate shows no trend."""
    starts, fine = fleet.failures.start, np.linspace(0, fleet.hours, 100 * _BINS + 1)
    exposure = np.r_[0, np.cumsum(fleet.up_hours(fine))]
    if len(starts) < _FEWEST_FAILURES or not exposure[-1]:
        return ()
    inner = np.interp(np.arange(1, _BINS) / _BINS * exposure[-1], exposure, fine)
    edges = np.r_[0, inner, fleet.hours]
    counts = np.histogram(starts, edges)[0].astype(np.float64)
    if (cut := _change(counts)) is None:
        return ()
    cuts = [0, cut, _BINS]
    for first, last in pairwise(cuts):
        if (second := _change(counts[first:last])) is not None:
            cuts = sorted([*cuts, first + second])
            break
    return tuple(
        FittedPhase(
            start_h=float(edges[first]),
            lasts_h=float(edges[last] - edges[first]),
            # A phase with no failure is given half of one, since a factor must be above zero.
            factor=float(max(counts[first:last].sum(), 0.5) / (last - first) / counts.mean()),
            failures=int(counts[first:last].sum()),
        )
        for first, last in pairwise(cuts)
    )


def _change(counts: Floats) -> int | None:
    """The bin at which the counts are best cut in two, if a step or a slope is significant."""
    bins, roots = np.arange(len(counts), dtype=np.float64), np.sqrt(counts + 3 / 8)
    cuts = range(_SHORTEST, len(counts) - _SHORTEST + 1)
    if len(counts) < 4 * _SHORTEST or not np.ptp(counts):
        return None
    cut = max(cuts, key=lambda at: abs(np.corrcoef(roots, bins >= at)[0, 1]))
    lower, higher = sorted([counts[:cut].mean(), counts[cut:].mean()])
    change = roots[cut:].mean() - roots[:cut].mean()
    monotone = optimize.isotonic_regression(roots, increasing=bool(change > 0)).x
    chance = _DEVIATIONS * np.sqrt(_POISSON_VARIANCE)
    backwards = (monotone - roots) * np.sign(change) * np.where(bins >= cut, 1, -1)
    if backwards.max() > max(chance, abs(change) / 2):
        return None
    # The step's p-value allows for the choice of its place (Bonferroni).
    step, slope = (
        _p_value(roots, np.where(bins >= cut, 1.0, 0.0)) * len(cuts),
        _p_value(roots, bins),
    )
    return cut if min(step, slope) < _LEVEL and higher >= _LEAST_CHANGE * lower else None


def _p_value(roots: Floats, shape: Floats) -> float:
    """A t test of a regression, with fewer independent bins where neighbours' residuals agree."""
    roots, shape = roots - roots.mean(), shape - shape.mean()
    slope = roots @ shape / (shape @ shape)
    residuals = roots - slope * shape
    variance = max(residuals @ residuals / (len(roots) - 2), _POISSON_VARIANCE)
    correlation = max(residuals[1:] @ residuals[:-1] / (len(roots) - 2) / variance, 0)
    independent = max((1 - correlation) / (1 + correlation), 1 / len(roots))
    t = abs(slope) * np.sqrt(shape @ shape * independent / variance)
    return float(2 * special.stdtr(max(len(roots) * independent - 2, 1), -t))

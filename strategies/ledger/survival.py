"""The mean of times of which many are still open, whatever the shape of their distribution."""

from __future__ import annotations

import math

import numpy as np
from scipy import stats

from strategies.arrays import Floats
from strategies.ledger.rates import SIGNIFICANCE, Interval

_CONTRADICTED = 0.01
_FEWEST_ENDED = 20


def mean_of_any_shape(
    hours: Floats, ended: np.ndarray, if_exponential: float
) -> tuple[float, Interval] | None:
    """The Kaplan–Meier mean and its interval; None unless it contradicts the exponential one.

    All the hours over the number that ended is right if an open time has as long to run as a new
    one. A supplier that always takes six weeks is far from that. Beyond the longest time on record
    nothing is known, so there the times are taken as exponential.
    """
    if ended.all() or ended.sum() < _FEWEST_ENDED:
        return None
    curve = stats.ecdf(stats.CensoredData(uncensored=hours[ended], right=hours[~ended])).sf
    times, surviving = curve.quantiles, curve.probabilities
    areas = surviving * np.r_[np.diff(times), if_exponential]
    beyond = areas[::-1].cumsum()[::-1]
    at_risk = len(hours) - np.searchsorted(np.sort(hours), times)
    ends = np.bincount(np.searchsorted(times, hours[ended]), minlength=len(times))
    mean = float(times[0] + beyond[0])
    error = math.sqrt(beyond**2 @ (ends / (at_risk * np.maximum(at_risk - ends, 1))))  # Greenwood
    if not mean or abs(mean - if_exponential) <= stats.norm.isf(_CONTRADICTED / 2) * error:
        return None
    factor = math.exp(stats.norm.isf(SIGNIFICANCE / 2) * error / mean)
    return mean, (mean / factor, mean * factor)

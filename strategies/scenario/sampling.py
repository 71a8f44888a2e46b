"""Quasi-random samples of a scenario's uncertain inputs, and the Sobol indices of an output."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import stats

from strategies.arrays import Floats
from strategies.scenario import keys
from strategies.scenario.cells import Values
from strategies.scenario.schema import Scenario

_LOGNORMAL_TAIL = 1e-5
_MOST_CORNER_KEYS = 10
_RESAMPLES = 200
_MOST_SOBOL_SAMPLES = 4096


@dataclass(frozen=True, slots=True, kw_only=True)
class SobolIndex:
    """The share of an output's variance that one uncertain key explains.

    Attributes
    ----------
    key
        The dotted key.
    first_order, first_order_interval
        The share due to the key alone, and its 95% bootstrap interval.
    total_order, total_order_interval
        The same, with the key's interactions with others included.
    """

    key: str
    first_order: float
    first_order_interval: tuple[float, float]
    total_order: float
    total_order_interval: tuple[float, float]


def quantiles(scenario: Scenario, levels: Floats) -> dict[str, Floats]:
    """Map probabilities to values of the uncertain keys, by each key's inverse distribution.

    `levels` has a row of numbers between 0 and 1 for each key, in the order of `scenario.ranges`.
    """
    known, found = keys.numeric_keys(scenario), {}
    for (key, span), level in zip(scenario.ranges.items(), levels, strict=True):
        low, high = span.low, span.high
        if span.distribution == "lognormal":  # low and high hold its central 95%.
            score = stats.norm.ppf(np.clip(level, _LOGNORMAL_TAIL, 1 - _LOGNORMAL_TAIL))
            level = (1 + score / stats.norm.ppf(0.975)) / 2
        elif span.distribution == "triangular":
            level = stats.triang.ppf(level, ((known[key].value or 0) - low) / (high - low))
        logarithmic = span.distribution.startswith("log")
        found[key] = low * (high / low) ** level if logarithmic else low + (high - low) * level
    return found


def sample(scenario: Scenario, count: int, seed: int) -> dict[str, Floats]:
    """Independent inputs, spread by a scrambled Sobol sequence."""
    return quantiles(scenario, _sobol(len(scenario.ranges), count, seed))


def corners(scenario: Scenario) -> dict[str, Floats]:
    """Every combination of the ranges' ends, which is where the worst cases usually lie.

    There are 2ⁿ of them for n uncertain keys, so above ten keys none are returned.
    """
    ends = [(span.low, span.high) for span in scenario.ranges.values()]
    table = np.array(list(product(*ends)) if len(ends) <= _MOST_CORNER_KEYS else [])
    return dict(zip(scenario.ranges, table.reshape(-1, len(ends)).T, strict=True))


def sobol_indices(
    scenario: Scenario, output: Callable[[Values], Floats], count: int, seed: int
) -> tuple[SobolIndex, ...]:
    """Saltelli's estimates with bootstrap intervals, largest first; none if nothing varies."""
    size, count = len(scenario.ranges), 2 ** int(math.log2(min(count, _MOST_SOBOL_SAMPLES)))
    first, second = np.split(_sobol(2 * size, count, seed), 2)
    mixed = [np.where(np.arange(size)[:, None] == n, second, first) for n in range(size)]
    runs = output(quantiles(scenario, np.hstack([first, second, *mixed]))).reshape(size + 2, count)
    if np.ptp(runs) <= 1e-12 * np.abs(runs).max():
        return ()

    def estimate(table: Floats) -> Floats:
        if size == 1:
            return np.ones((2, 1))
        parts = {"f_A": table[:1], "f_B": table[1:2], "f_AB": table[2:, None]}
        result = stats.sobol_indices(func=parts, n=count)  # type: ignore[arg-type]
        return np.clip([result.first_order, result.total_order], 0, 1)

    rng = np.random.default_rng(seed)
    resampled = [estimate(runs[:, rng.integers(count, size=count)]) for _ in range(_RESAMPLES)]
    centre, (low, high) = estimate(runs), np.quantile(resampled, [0.025, 0.975], axis=0)
    found = [
        SobolIndex(
            key=key,
            first_order=float(centre[0, n]),
            first_order_interval=(float(low[0, n]), float(high[0, n])),
            total_order=float(centre[1, n]),
            total_order_interval=(float(low[1, n]), float(high[1, n])),
        )
        for n, key in enumerate(scenario.ranges)
    ]
    return tuple(sorted(found, key=lambda index: -index.total_order))


def _sobol(dimensions: int, count: int, seed: int) -> Floats:
    sequence = stats.qmc.Sobol(dimensions, rng=np.random.default_rng(seed))
    return sequence.random_base2(math.ceil(math.log2(count)))[:count].T

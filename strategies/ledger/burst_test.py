"""Were more units down together than chance would make? A Monte Carlo test.

Under the null hypothesis failures start at independent times, in proportion to the units in
service, and each repair time is independent of the rest. The record is therefore compared with
copies of itself in which every failure starts at a random time and keeps its own repair time. That
assumes no shape of repair times, and the copies share the record's growth and its empty start.
A unit that is down cannot fail, except in the copies, so the test errs towards finding no storm.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from strategies.arrays import Floats
from strategies.ledger.records import Fleet

LEVEL = 0.03
LEAST_RATIO = 1.2
"""A smaller excess of variance widens the spread by under a tenth, and is not worth a storm."""
FEWEST_FAILURES = 10
_COPIES, _FEWEST_COPIES, _MOST_SHUFFLED = 199, 49, 5_000_000
_FIRST_COPIES, _HOPELESS = 24, 0.2
"""The test stops after the first copies if their p-value is already above this."""
_MOST_WHOLE, _SAMPLED = 200_000, 25_000
"""Beyond the first number of failures, each copy is made from a sample of the second.

With lognormal repairs of σ = 2 that lowers the variance ratio by about a tenth.
"""
_FEWEST_STEPS, _MOST_STEPS = 512, 8192


@dataclass(frozen=True, slots=True, kw_only=True)
class Burstiness:
    """A test of whether more units were down together than chance explains.

    Attributes
    ----------
    variance_ratio, p_value
        How many times more the units down vary than by chance, and how often chance does as much.
    significant
        Whether the excess is both unlikely by chance and large enough to matter.
    """

    variance_ratio: float
    p_value: float

    @property
    def significant(self) -> bool:
        return self.p_value <= LEVEL and self.variance_ratio >= LEAST_RATIO


def burstiness(fleet: Fleet, first_h: float, last_h: float) -> Burstiness | None:
    """Test a stretch of the record, using nothing after it. None if there is too little to test."""
    failures = fleet.failures[(fleet.failures.start >= first_h) & (fleet.failures.start < last_h)]
    hours, ended = failures.hours_within(first_h, last_h), failures.end <= last_h
    if np.count_nonzero(hours) < FEWEST_FAILURES:
        return None
    steps = min(max(2 * len(hours), _FEWEST_STEPS), _MOST_STEPS)
    edges = np.linspace(first_h, last_h, steps + 1)
    served = np.r_[0, np.cumsum(fleet.size.integral(edges))]

    def mean_down(start: Floats, length: Floats) -> Floats:
        """The exact mean of the units down between each edge and the next."""
        times = np.minimum(np.r_[start, start + length], last_h)
        step, past = np.divmod((times - first_h) / (edges[1] - first_h), 1)
        sign, at = np.repeat([1.0, -1.0], len(start)), step.astype(np.int64)
        changes = np.bincount(at, sign * (1 - past), steps + 2)
        changes += np.bincount(at + 1, sign * past, steps + 2)
        return np.cumsum(changes[:steps], dtype=np.float64)

    def random_starts(count: int) -> Floats:
        return np.asarray(np.interp(np.sort(rng.random(count)) * served[-1], served, edges))

    def shuffled() -> Floats:
        if is_whole:
            return mean_down(random_starts(len(hours)), rng.permutation(repairs.completed(rng)))
        # A sum of independent failures scatters about its mean as the root of their number.
        sample = mean_down(random_starts(_SAMPLED), rng.choice(repairs.completed(rng), _SAMPLED))
        scatter = math.sqrt(len(hours) / _SAMPLED) * (sample - _SAMPLED * course)
        return np.asarray(len(hours) * course + scatter)

    rng, repairs = np.random.default_rng(0), _Repairs(hours, ended)
    if not (is_whole := len(hours) <= _MOST_WHOLE):
        # What one failure adds on average: its chance of starting in each step, convolved with
        # the share of repairs still going each number of steps later.
        going = mean_down(np.full(len(hours), edges[:2].mean()), repairs.completed(rng))
        course = np.convolve(np.diff(served) / served[-1], going / len(hours))[:steps]
    down = [mean_down(failures.start, np.where(ended, hours, np.inf))]
    down += [shuffled() for _ in range(_FIRST_COPIES)]
    first = _compared(np.array(down))
    if first.p_value > _HOPELESS:
        return first
    count = min(_COPIES, max(_FEWEST_COPIES, _MOST_SHUFFLED // len(hours)))
    down += [shuffled() for _ in range(count - _FIRST_COPIES)]
    return _compared(np.array(down))


def _compared(down: Floats) -> Burstiness:
    """Rank the first row, which is the record, among all the rows by its variance over time."""
    # Each is measured from the course that they have in common, scaled to its own level.
    usual = down.mean(axis=0)
    variance = ((down - np.outer(down @ usual / (usual @ usual), usual)) ** 2).mean(axis=1)
    return Burstiness(
        variance_ratio=float(variance[0] / max(variance[1:].mean(), 1e-300)),
        p_value=float(np.mean(variance >= variance[0])),
    )


class _Repairs:
    """Repair times, in which each open one is completed from the Kaplan-Meier curve beyond it."""

    def __init__(self, hours: Floats, ended: np.ndarray) -> None:
        order = np.lexsort((~ended, hours))
        self.hours, self.open = hours[order], ~ended[order]
        self.survival = np.cumprod(1 - ended[order] / np.arange(len(hours), 0, -1))
        self._lengths, self._ascending = np.r_[self.hours, np.inf], -self.survival
        self._at_open = self.survival[self.open]

    def completed(self, rng: Generator) -> Floats:
        """A repair that outlasts every finished one never ends."""
        level = self._at_open * rng.random(len(self._at_open))
        hours = self.hours.copy()
        hours[self.open] = self._lengths[np.searchsorted(self._ascending, -level)]
        return hours

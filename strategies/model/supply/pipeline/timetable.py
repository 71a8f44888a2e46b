"""The steps in which a week is followed, and their weights in an average over it."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats
from strategies.scenario.hours import Week

_MOST_POINTS = 300
"""In one stretch of the week."""
_STEADY_STEPS = 24
_STEPS_IN_A_STORM, _PERIODS_WITH_A_BACKLOG = 200, 600
_LONGEST_STEP = 200
"""In units of a repair's shortest stage. A step's cost grows in proportion."""


class Timetable(NamedTuple):
    """Each array has an entry for each step. The steps make one period, which then repeats."""

    step_h: Floats
    working: Floats
    """1 if crews work during the step, and otherwise 0."""
    weight: Floats
    """The share of all time for which the end of the step stands."""
    weather_h: Floats
    """After the step, the regime changes as it would in this many hours; 0 if it does not."""
    most_periods: int = 80
    """After this many the result is taken as it is, although it may still be changing."""


def weekly(
    week: Week, work_h: float, failures_per_h: float, zones: int, regime_h: float
) -> Timetable:
    """Gauss-Legendre points in each stretch of work or of rest.

    Blocking is a step in the number of blocks down, about one standard deviation wide. A stretch
    therefore gets points for each deviation by which a zone's `failures_per_h` move that number.
    `regime_h` is the time for which the weather is remembered, or infinity if there are no storms.
    """
    sharpness = 2.6 * (1 + 0.2 * math.log(zones)) * math.sqrt(failures_per_h)
    points, rest_h = [], longest_rest_h(week)
    for start, end, working in _stretches(week):
        hours = end - start
        rest_h = rest_h if working else hours
        gap_h = min(max(work_h, 1.25), 3) if working else 5
        needed = max(hours / min(gap_h, regime_h / 2), min(3 * hours, 3))
        if regime_h == math.inf:  # Storms smooth the step, and make each point cost more.
            needed = max(needed, 2 + sharpness * math.sqrt(rest_h))
        points.append(min(math.ceil(needed), _MOST_POINTS))
    return _weekly(week, tuple(points), min(regime_h / 8, 5) if regime_h < math.inf else 0.0)


@lru_cache(maxsize=64)
def _stretches(week: Week) -> list[tuple[float, float, bool]]:
    """The week's stretches from the start of its longest rest. One may run on past Sunday."""
    stretches = week.stretches
    if stretches[0][2] == stretches[-1][2]:
        (_, end, working), *stretches, (start, last, _) = stretches
        stretches.append((start, last + end, working))
    first = max(range(len(stretches)), key=lambda at: _rest_h(*stretches[at]))
    return stretches[first:] + stretches[:first]


def _rest_h(start: float, end: float, working: bool) -> float:
    return 0.0 if working else end - start


def longest_rest_h(week: Week | None) -> float:
    return _rest_h(*_stretches(week)[0]) if week else 0.0


def starts_at_h(week: Week) -> float:
    """The time of the week, from Monday at 00:00, at which its timetable starts."""
    return _stretches(week)[0][0]


@lru_cache(maxsize=256)
def _weekly(week: Week, points: tuple[int, ...], weather_gap_h: float) -> Timetable:
    steps, weights, at_work = [], [], []
    for (start, end, working), count in zip(_stretches(week), points, strict=True):
        position, weight = np.polynomial.legendre.leggauss(count)
        steps.append(np.diff(np.r_[-1, position, 1]) * (end - start) / 2)
        weights.append(np.r_[weight, 0] * (end - start) / 2)
        at_work.append(np.full(count + 1, float(working)))
    step_h, weight = np.concatenate(steps), np.concatenate(weights)
    weather_h = np.zeros(len(step_h))
    if weather_gap_h:
        ends_h = np.cumsum(step_h)
        changes = np.flatnonzero(np.diff(ends_h // weather_gap_h, prepend=0))
        changes = np.union1d(changes, len(step_h) - 1)
        held_h = np.diff(ends_h[changes], prepend=0)
        weather_h[changes] = (held_h + np.roll(held_h, -1)) / 2
    return Timetable(step_h, np.concatenate(at_work), weight / weight.sum(), weather_h)


def round_the_clock(mttr_h: float, regime_h: float) -> Timetable:
    """Equal steps for crews that always work. Only the last one counts, since all are alike."""
    return _equal_steps(max(min(mttr_h / 4, regime_h / 4), mttr_h / 100), regime_h)


def with_backlogs(usual: Timetable, shortest_h: float, regime_h: float) -> Timetable:
    """`round_the_clock` where storms swamp the crews, and no stage is below `shortest_h`.

    A backlog grows for as long as a storm lasts, and can take longer still to clear. So it must be
    followed through many storms, which may each last for thousands of repairs.
    """
    step_h = max(usual.step_h[0], min(regime_h / _STEPS_IN_A_STORM, _LONGEST_STEP * shortest_h))
    return _equal_steps(step_h, regime_h)._replace(most_periods=_PERIODS_WITH_A_BACKLOG)


def _equal_steps(step_h: float, regime_h: float) -> Timetable:
    ones = np.ones(_STEADY_STEPS)
    last = (np.arange(_STEADY_STEPS) == _STEADY_STEPS - 1).astype(np.float64)
    return Timetable(step_h * ones, ones, last, step_h * ones * (regime_h < math.inf))

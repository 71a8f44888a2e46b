"""What working hours do to repairs: their length, and the units down over the week.

Failures come evenly over the week, and the hands-on work lasts an exponential time that stands
still outside the hours, as in docs/repairs.md. No ticket waits for a crew.
"""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats
from strategies.scenario.hours import WEEK_H, Week

_STEPS, _LEVELS = 2016, 42


def worked_until(week: Week, local_h: Floats) -> Floats:
    """The working hours up to each time, which counts from a Monday at 00:00."""
    edges = [0.0, *(end for _, end, _ in week.stretches)]
    totals = np.cumsum([0.0, *((end - start) * works for start, end, works in week.stretches)])
    weeks, within = np.divmod(local_h, WEEK_H)
    return np.asarray(weeks * week.working_h + np.interp(within, edges, totals))


def when_worked(week: Week, worked_h: Floats) -> Floats:
    """The time at which `worked_until` reaches each number of hours."""
    starts, ends = np.array(week.shifts).T
    before = np.r_[0, np.cumsum(ends - starts)[:-1]]
    weeks, within = np.divmod(worked_h, week.working_h)
    shift = np.searchsorted(before, within, "right") - 1
    return np.asarray(weeks * WEEK_H + starts[shift] + within - before[shift])


def _backlogs(week: Week, work_h: float) -> list[float]:
    """The tickets whose work is not done at each edge of the stretches, for one failure an hour."""

    def through_the_week(backlog: float) -> list[float]:
        found = [backlog]
        for start, end, works in week.stretches:
            done = -math.expm1((start - end) / work_h)
            found.append(found[-1] + ((work_h - found[-1]) * done if works else end - start))
        return found

    return through_the_week(through_the_week(0.0)[-1] / -math.expm1(-week.working_h / work_h))


def time_to_finish(week: Week, work_h: float) -> float:
    """The mean time from a failure to the end of its work, which is the mean backlog."""
    backlogs, total = _backlogs(week, work_h), 0.0
    for at, (start, end, works) in enumerate(week.stretches):
        before, after, hours = backlogs[at], backlogs[at + 1], end - start
        total += work_h * (hours + before - after) if works else hours * (before + after) / 2
    return total / WEEK_H


def week_levels(week: Week, work_h: float, tests_h: float, steady_h: float) -> tuple[float, ...]:
    """The units down over their mean, in equal parts of the week from the best to the worst.

    `steady_h` is the downtime for each ticket that does not depend on the time of the week.
    """
    times, backlog = np.arange(_STEPS) * WEEK_H / _STEPS, np.empty(_STEPS)
    for (start, end, works), first in zip(week.stretches, _backlogs(week, work_h), strict=False):
        now = (times >= start) & (times < end)
        since = times[now] - start
        backlog[now] = (
            work_h + (first - work_h) * np.exp(-since / work_h) if works else first + since
        )
    # Tickets enter their tests at a rate of 1 − d(backlog)/dt, which is solved for each frequency.
    frequency = 2j * np.pi * np.fft.rfftfreq(_STEPS, WEEK_H / _STEPS)
    down = np.fft.irfft(np.fft.rfft(backlog) / (1 + frequency * tests_h)) + tests_h + steady_h
    return tuple((np.sort(down).reshape(_LEVELS, -1).mean(axis=1) / down.mean()).tolist())

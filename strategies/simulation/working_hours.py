"""The crews' clock, which stands still outside working hours.

Hands-on work is timed on this clock, so the start and the end of a shift need no events.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from strategies.scenario.hours import ALWAYS, WEEK_H, Week
from strategies.simulation.jit import Records, inner, records

_ROUNDING_H = 1e-7
"""Work that would overrun a shift by no more than this ends with that shift."""


class CrewClock(NamedTuple):
    state: Records
    """`worked` is the clock's reading. Up to the time `until` it is `base` + `pace` × the time."""
    stretches: Records
    """The week's shifts and breaks, with the hours worked in the week `before` and `after` each."""


def new_clock(week: Week | None, week_hour: float) -> CrewClock:
    """A clock whose time 0 is `week_hour` hours after a Monday at 00:00."""
    spans = (week or ALWAYS).stretches
    stretches = records(len(spans), floats="start end pace before after")
    stretches["start"], stretches["end"], stretches["pace"] = np.transpose(spans)
    worked = stretches["pace"] * (stretches["end"] - stretches["start"])
    stretches["after"] = np.cumsum(worked)
    stretches["before"][1:] = stretches["after"][:-1]
    state = records(1, floats="worked base pace until offset week_h working_h")
    state["offset"], state["week_h"], state["working_h"] = week_hour, WEEK_H, stretches["after"][-1]
    state["pace"], state["until"] = 1, -math.inf if week else math.inf
    return CrewClock(state, stretches)


@inner
def set_time(clock: CrewClock, now: float) -> None:
    """Bring the reading up to `now`, which never goes back."""
    state = clock.state[0]
    if now >= state.until:
        weeks, index = np.floor((now + state.offset) / state.week_h), 0
        monday = weeks * state.week_h - state.offset
        while index < len(clock.stretches) - 1 and monday + clock.stretches[index].end <= now:
            index += 1
        stretch = clock.stretches[index]
        state.pace, state.until = stretch.pace, monday + stretch.end
        state.base = weeks * state.working_h + stretch.before
        state.base -= stretch.pace * (monday + stretch.start)
    state.worked = state.base + state.pace * now


@inner
def time_after(clock: CrewClock, now: float, work_h: float) -> float:
    """The time at which crews will have worked for `work_h` more hours."""
    state = clock.state[0]
    if state.pace and now + work_h <= state.until:
        return now + work_h
    reading = state.worked + work_h - _ROUNDING_H
    weeks, index = np.floor(reading / state.working_h), 0
    reading -= weeks * state.working_h
    while index < len(clock.stretches) - 1 and clock.stretches[index].after <= reading:
        index += 1
    stretch = clock.stretches[index]
    hour = stretch.start + reading + _ROUNDING_H - stretch.before
    return float(max(now, weeks * state.week_h - state.offset + hour))

"""The times of tickets on the site's wall clock, and the working time between them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from strategies.arrays import Floats
from strategies.ledger.layouts.downtime import Downtime
from strategies.ledger.stages.names import MOMENTS
from strategies.ledger.times.clock import Clock
from strategies.ledger.weekly import worked_until
from strategies.ledger.working_hours import hours_kept, wall_hours
from strategies.scenario.hours import ALWAYS, Week, parse_week


@dataclass(frozen=True, slots=True, kw_only=True)
class Timeline:
    """Hours since some Monday at 00:00, with NaN for a blank and for an open ticket's end."""

    start: Floats
    ordered: Floats
    arrived: Floats
    begun: Floats
    finished: Floats
    end: Floats
    now: float
    """The latest time on record."""
    week: Week

    @classmethod
    def of(cls, values: dict[str, Floats], found: Downtime, clock: Clock) -> Timeline:
        """From the columns by meaning, in seconds."""
        blank = np.full(len(found.end), math.nan)
        columns = found.start, *(values.get(meaning, blank) for meaning in MOMENTS), found.end
        start, ordered, arrived, begun, finished, end = (_wall(t, clock) for t in columns)
        kept = (
            hours_kept(start[work > start], work[work > start]) for work in (finished, begun, end)
        )
        hours = next(filter(None, kept), None)
        return cls(
            start=start,
            ordered=ordered,
            arrived=arrived,
            begun=begun,
            finished=finished,
            end=end,
            now=float(np.nanmax([start, ordered, arrived, begun, finished, end])),
            week=parse_week(hours) if hours else ALWAYS,
        )

    def with_parts(self, values: dict[str, Floats], clock: Clock) -> Timeline:
        """With the arrivals that have been filled in since."""
        return replace(self, arrived=_wall(values["part-arrived"], clock))

    @property
    def closed(self) -> np.ndarray:
        return np.asarray(np.isfinite(self.end))

    @property
    def ready(self) -> Floats:
        """When a wait for a part would begin."""
        return np.asarray(np.fmax(self.start, self.ordered))

    @property
    def awaited(self) -> np.ndarray:
        """Whether a ticket's part came while it waited, and not later to refill a shelf."""
        done = np.fmin(self.finished, self.end)
        return np.asarray((self.ready < self.arrived) & ~(self.arrived > done))

    def worked(self, first: Floats, last: Floats | float) -> Floats:
        """The working hours between two times."""
        return worked_until(self.week, np.asarray(last)) - worked_until(self.week, first)


def has_work(values: dict[str, Floats], found: Downtime) -> np.ndarray:
    """Whether each ticket is closed or has a time of work."""
    work = (values[m] for m in ("work-started", "work-finished") if m in values)
    return np.asarray(np.isfinite([found.end, *work]).any(axis=0))


def _wall(seconds: Floats, clock: Clock) -> Floats:
    hours, known = np.full(len(seconds), math.nan), np.isfinite(seconds)
    hours[known] = wall_hours(clock, seconds[known] / 3600)
    return hours

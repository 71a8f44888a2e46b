"""A record's failures as tickets, whose downtime is divided among the stages of a repair."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from strategies.arrays import Floats
from strategies.ledger.intervals import Spans
from strategies.ledger.records import Fleet, Ledger
from strategies.ledger.stages.names import Stage
from strategies.ledger.stages.spans import StageSpans
from strategies.ledger.weekly import time_to_finish, worked_until
from strategies.ledger.working_hours import WorkingHours, local_hours, working_hours
from strategies.scenario.hours import parse_week

FEWEST = 5
"""A stage that ended fewer times than this gives no key."""
_QUICK = 0.25
"""Repairs count as automatic only if they take under this share of the others' time."""
_UNLIKE = 25
"""Under one exponential time in a thousand is this many times their lower quartile."""
_LONGEST_OVERTIME_H = 8.0
_LEAST_AUTOMATIC = 0.02
_NAMES = {
    Stage.PARTS: "parts",
    Stage.WAITING: "waiting",
    Stage.HANDS_ON: "hands_on",
    Stage.TESTS: "tests",
}
ORDER = ("parts", "off_hours", "waiting", "hands_on", "tests", "automatic", "other")


class Tickets:
    """A record's failures with their stages. Every array has an entry for each failure."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.failures = ledger, ledger.trays.failures
        self.count, self.until = len(self.failures), ledger.trays.hours
        none = self.failures[np.zeros(self.count, bool)]
        self.staged = ledger.repair_stages or StageSpans(none, frozenset())
        self.down_h = self.failures.hours_within(0, self.until)
        self.ended = self.failures.end <= self.until
        self.work_end, self.shows_work = self.failures.end, False
        for stage in (Stage.TESTS, Stage.HANDS_ON):
            if len(spans := self.staged.of(stage)) >= FEWEST:
                times = spans.end if stage == Stage.HANDS_ON else spans.start
                latest = self._latest(spans, times)
                earlier = self.work_end if self.shows_work else latest
                self.work_end, self.shows_work = np.where(np.isnan(latest), earlier, latest), True
        self.is_automatic = self._quick_and_bare()

    def _quick_and_bare(self) -> np.ndarray:
        """The repairs with no work on record, if on average they are far quicker than the rest.

        One that is neither quick nor anything like the others is a ticket with blank cells.
        """
        partless = self.ended & ~self.has(Stage.PARTS)
        bare = partless & np.isnan(self.work_end)
        if {Stage.HANDS_ON, Stage.WAITING} <= self.staged.recorded - self.staged.untimed:
            bare &= ~self.has(Stage.WAITING)
        if not 0 < bare.sum() < self.count:
            return np.zeros(self.count, bool)
        others = partless & ~bare if (partless & ~bare).sum() >= FEWEST else ~bare
        quick_h = _QUICK * self.down_h[others].mean()
        bare &= self.down_h <= max(quick_h, _UNLIKE * np.quantile(self.down_h[bare], 0.25))
        return np.asarray(bare & (0 < self.down_h[bare].mean() < quick_h))

    def _latest(self, spans: Spans, times: Floats) -> Floats:
        latest = np.full(self.count, math.nan)
        np.fmax.at(latest, spans.unit, times)
        return latest

    def has(self, stage: Stage) -> np.ndarray:
        spans = self.staged.of(stage)
        return np.bincount(spans.unit[spans.start <= self.until], minlength=self.count) > 0

    def is_over(self, stage: Stage) -> np.ndarray:
        spans = self.staged.of(stage)
        return self._latest(spans, spans.end) <= self.until

    def _is_unfilled(self) -> np.ndarray:
        """Durations are mostly filled in when a ticket is closed, so an open one has none yet."""
        has_any = np.bincount(self.staged.spans.unit, minlength=self.count) > 0
        return np.asarray(~self.ended & ~has_any & bool(self.staged.untimed))

    def shows_open_waits(self) -> bool:
        """Whether an open ticket says that it waits for a part, which a duration cannot."""
        return Stage.PARTS not in self.staged.untimed and not self._is_unfilled().any()

    def could_show_parts(self) -> np.ndarray:
        return ~self._is_unfilled()

    def working_hours(self) -> WorkingHours | None:
        done = self.work_end <= self.until
        is_own = self.shows_work and bool((self.work_end < self.failures.end)[done].any())
        start, end = self.failures.start[done], self.work_end[done]
        return working_hours(self.ledger, start, end, of_hands_on=is_own)

    def worked(self, hours: WorkingHours, start: Floats, end: Floats) -> Floats:
        """The working time between two moments."""
        week = parse_week(hours.hours)
        first, last = (worked_until(week, local_hours(self.ledger, t)) for t in (start, end))
        return np.clip(last - first, 0, end - start)

    def _is_outside(self, hours: WorkingHours, times: Floats) -> np.ndarray:
        return self.worked(hours, times - 1e-3, times + 1e-3) < 1e-4

    def hours_by_stage(self, hours: WorkingHours | None) -> dict[str, Floats]:
        """Each failure's downtime, divided so that no hour counts twice."""
        found = {name: np.zeros(self.count) for name in ORDER}
        spans = self.staged.spans
        covered, covered_off = np.zeros((2, self.count))
        for stage in sorted(self.staged.recorded):
            union = spans[spans.cause <= stage].merged()
            start, end = np.minimum(union.start, self.until), np.minimum(union.end, self.until)
            total = np.bincount(union.unit, end - start, self.count).astype(np.float64)
            found[_NAMES[stage]], covered = np.maximum(total - covered, 0), total
            if hours is None:
                continue
            off = end - start - self.worked(hours, start, end)
            total = np.bincount(union.unit, off, self.count).astype(np.float64)
            off, covered_off = np.clip(total - covered_off, 0, found[_NAMES[stage]]), total
            if stage == Stage.HANDS_ON:  # Overtime and a call at night are work all the same.
                late = self._is_outside(hours, np.fmin(self.work_end, self.until))
                off[late & (off < _LONGEST_OVERTIME_H)] = 0
            if stage in {Stage.HANDS_ON, Stage.WAITING} - self.staged.untimed:
                found[_NAMES[stage]] -= off
                found["off_hours"] += off
        if hours and self.staged.no_arrivals and (over := self.is_over(Stage.PARTS)).any():
            # A part that came out of hours lay there until the morning.
            lying_h = time_to_finish(parse_week(hours.hours), 1 / 3600)
            share = lying_h / max(found["parts"][over].mean(), lying_h)
            found["off_hours"] += share * over * found["parts"]
            found["parts"] *= 1 - share * over
        found["other"] = np.maximum(self.down_h - covered, 0)
        if (unfilled := self._is_unfilled()).any() and (closed_h := self.down_h[self.ended].sum()):
            for column in found.values():
                column[unfilled] = self.down_h[unfilled] * column[self.ended].sum() / closed_h
        for column in found.values():
            column[self.is_automatic] = 0
        found["automatic"] = self.down_h * self.is_automatic
        return found

    def _at_any_hour(self, hours: WorkingHours) -> Floats:
        """How many repairs that could have ended at any hour each one stands for."""
        outside = self.ended & self._is_outside(hours, np.minimum(self.failures.end, self.until))
        weight = outside / (1 - hours.expected_share)
        if outside.sum() < FEWEST or not _LEAST_AUTOMATIC < weight.mean() < 1:
            return np.zeros(self.count)
        own_h, others_h = (np.average(self.down_h, weights=w) for w in (weight, 1 - weight))
        return np.asarray(weight * (own_h < _QUICK * others_h))

    def automatic(self, hours: WorkingHours | None) -> tuple[float, float | None]:
        weight = self._at_any_hour(hours) if hours and not self.shows_work else self.is_automatic
        if not (total_h := float(self.down_h @ weight)):
            return 0.0, None
        return float(weight.mean()), total_h / float(weight.sum())

    def with_crews(self) -> tuple[Floats, Floats]:
        """From the failure, or the arrival of its part, to the end of its work or of the window."""
        parts, end = self.staged.of(Stage.PARTS), np.fmin(self.work_end, self.until)
        return np.minimum(np.fmax(self.failures.start, self._latest(parts, parts.end)), end), end

    def evened_ends(self, hours: WorkingHours) -> Floats:
        """Each ticket's time with the crews is put in proportion to the working time in it."""
        start, end = self.with_crews()
        if self.staged.no_arrivals:  # The wait for a part then holds the weekend too.
            start = np.minimum(self.failures.start, end)
        kept_hours = self.ended & ~np.isnan(self.work_end) & ~self._is_outside(hours, end)
        kept_hours &= self.down_h > hours.longer_than_h
        took, worked = (end - start) * kept_hours, self.worked(hours, start, end) * kept_hours
        evened = self.failures.end - took + worked * took.sum() / (worked.sum() or 1)
        # Tickets whose work has no end on record swap their times, which also breaks up weekends.
        lost = self.ended & np.isnan(self.work_end) & ~self.is_automatic
        evened[lost] = start[lost] + np.random.default_rng(0).permutation((evened - start)[lost])
        return np.asarray(
            np.where(kept_hours, np.clip(evened, self.failures.start, self.until), evened)
        )


def for_storms(
    ledger: Ledger, hours: WorkingHours | None, dealt: Literal["parts", "all"] | None = None
) -> Fleet:
    """The fleet without the backlogs that other keys stand for, so that a storm does not too.

    With `hours`, its crews work at all hours, but so slowly that the MTTR is the same. A month of
    slow repairs stays slow. The waits for parts, or all of the repair times, may be `dealt` out
    afresh among the closed tickets, so that a queue no longer holds many at once.
    """
    fleet, outages, tickets = ledger.trays, ledger.trays.outages, Tickets(ledger)
    ends = tickets.evened_ends(hours) if hours else tickets.failures.end.copy()
    if dealt:
        closed = tickets.ended
        waits = (ends - tickets.failures.start)[closed]
        if dealt == "parts":
            waits = np.minimum(tickets.hours_by_stage(hours)["parts"][closed], waits)
        ends[closed] += np.random.default_rng(0).permutation(waits) - waits
    end, is_failure = outages.end.copy(), (outages.start >= 0) & (outages.start < fleet.hours)
    end[is_failure] = ends
    return replace(fleet, outages=replace(outages, end=end))

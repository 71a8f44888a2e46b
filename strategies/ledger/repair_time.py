"""Where the time of a record's repairs goes, and what it says of hands-on work and parts."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from strategies.arrays import Floats
from strategies.ledger.intervals import Spans
from strategies.ledger.rates import Interval, mean_time
from strategies.ledger.records import Fleet, Ledger
from strategies.ledger.stages.names import Stage
from strategies.ledger.stages.spans import StageSpans
from strategies.ledger.survival import mean_of_any_shape
from strategies.ledger.weekly import worked_until
from strategies.ledger.working_hours import WorkingHours, local_hours, working_hours
from strategies.scenario.hours import parse_week

FEWEST = 5
"""A stage that ended fewer times than this gives no key."""
_QUICK = 0.25
"""Repairs count as automatic only if they take under this share of the others' time."""
_LONGEST_OVERTIME_H = 8.0
_LEAST_AUTOMATIC = 0.02
_NAMES = {
    Stage.PARTS: "parts",
    Stage.WAITING: "waiting",
    Stage.HANDS_ON: "hands_on",
    Stage.TESTS: "tests",
}
_ORDER = ("parts", "off_hours", "waiting", "hands_on", "tests", "automatic", "other")


@dataclass(frozen=True, slots=True, kw_only=True)
class MeanTime:
    """A mean time that allows for open tickets, as the MTTR does.

    Attributes
    ----------
    mean_h, interval_h, count
        The mean, its 95% interval, and the number of finished times that it rests on.
    """

    mean_h: float
    interval_h: Interval
    count: int


@dataclass(frozen=True, slots=True, kw_only=True)
class RepairTime:
    """What the record shows of the course of its repairs. None stands for what it does not show.

    Attributes
    ----------
    stages
        A `MeanTime` over all repairs for each of `parts`, `off_hours`, `waiting`, `hands_on`,
        `tests`, `automatic` and `other` that took any. They add up to the MTTR.
    working_hours
        The `WorkingHours`, if repairs end only in part of the week.
    hands_on
        The hands-on work of a ticket that has some, without nights and days off.
    working_time
        With working hours but no hands-on time: the working time until a ticket's work ends.
    part_wait, part_share, part_share_interval
        The wait of a ticket that waits for a part, and the share of tickets that do.
    automatic_share, automatic_mttr_h
        The repairs that need no crew: quick ones with no work on record or, if the ledger does not
        record work, quick ones that end at any hour.
    """

    stages: Mapping[str, MeanTime]
    working_hours: WorkingHours | None
    hands_on: MeanTime | None
    working_time: MeanTime | None
    part_wait: MeanTime | None
    part_share: float | None
    part_share_interval: Interval | None
    automatic_share: float
    automatic_mttr_h: float | None


def repair_time(ledger: Ledger) -> tuple[RepairTime, MeanTime] | None:
    """Also the MTTR without the waits for parts. None if there are no stages and no pattern."""
    fleet = ledger.trays
    if not fleet.repairs_recorded or not (fleet.failures.end <= fleet.hours).any():
        return None
    tickets = _Tickets(ledger)
    hours = tickets.working_hours()
    if hours is None and ledger.repair_stages is None:
        return None
    by_stage = tickets.hours_by_stage(hours)
    share, automatic_h = tickets.automatic(hours)
    waited = tickets.has(Stage.PARTS)
    known = max(round(tickets.could_show_parts().sum() - share * tickets.count), waited.sum(), 1)
    arrived = tickets.is_over(Stage.PARTS)
    if tickets.shows_open_waits():
        part_wait = _part_wait(by_stage["parts"], arrived, waited)
    else:
        part_wait = _mean(by_stage["parts"], arrived, FEWEST)
    exact = stats.binomtest(int(waited.sum()), int(known)).proportion_ci()
    worked = tickets.has(Stage.HANDS_ON)
    hands_on = _mean(by_stage["hands_on"][worked], tickets.is_over(Stage.HANDS_ON)[worked], FEWEST)
    means = {name: _mean(by_stage[name], tickets.ended) for name in _ORDER}
    if (rest := _mean(tickets.down_h - by_stage["parts"], tickets.ended)) is None:
        return None
    found = RepairTime(
        stages={name: mean for name, mean in means.items() if mean},
        working_hours=hours,
        hands_on=hands_on,
        working_time=tickets.working_time(hours) if hours and not hands_on else None,
        part_wait=part_wait,
        part_share=float(waited.sum() / known) if part_wait else None,
        part_share_interval=(float(exact.low), float(exact.high)) if part_wait else None,
        automatic_share=share,
        automatic_mttr_h=automatic_h,
    )
    return found, rest


def without_the_week(ledger: Ledger, hours: WorkingHours) -> Fleet:
    """The fleet as if its crews worked at all hours, but so slowly that the MTTR is the same.

    A month of slow repairs stays slow, so a storm fitted to this leaves only weekends to the hours.
    """
    fleet, outages = ledger.trays, ledger.trays.outages
    end, is_failure = outages.end.copy(), (outages.start >= 0) & (outages.start < fleet.hours)
    end[is_failure] = _Tickets(ledger).evened_ends(hours)
    return replace(fleet, outages=replace(outages, end=end))


def _mean(hours: Floats, ended: np.ndarray, fewest: int = 1) -> MeanTime | None:
    mean, interval = mean_time(hours, ended)
    if not mean or mean < 1e-6 or ended.sum() < fewest:
        return None
    return MeanTime(mean_h=mean, interval_h=interval, count=int(ended.sum()))


def _part_wait(hours: Floats, ended: np.ndarray, waited: np.ndarray) -> MeanTime | None:
    """Waits for parts are long, so many are open, and a supplier's are seldom exponential."""
    usual = _mean(hours, ended, FEWEST)
    if usual and (found := mean_of_any_shape(hours[waited], ended[waited], usual.mean_h)):
        return replace(usual, mean_h=found[0], interval_h=found[1])
    return usual


class _Tickets:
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
                self.work_end, self.shows_work = self._latest(spans, times), True
        bare = self.ended & np.isnan(self.work_end) & ~self.has(Stage.PARTS)
        is_quick = 0 < bare.sum() < self.count and (
            0 < self.down_h[bare].mean() < _QUICK * self.down_h[~bare].mean()
        )
        self.is_automatic = bare & is_quick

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

    def _worked(self, hours: WorkingHours, start: Floats, end: Floats) -> Floats:
        """The working time between two moments."""
        week = parse_week(hours.hours)
        first, last = (worked_until(week, local_hours(self.ledger, t)) for t in (start, end))
        return np.clip(last - first, 0, end - start)

    def _is_outside(self, hours: WorkingHours, times: Floats) -> np.ndarray:
        return self._worked(hours, times - 1e-3, times + 1e-3) < 1e-4

    def hours_by_stage(self, hours: WorkingHours | None) -> dict[str, Floats]:
        """Each failure's downtime, divided so that no hour counts twice."""
        found = {name: np.zeros(self.count) for name in _ORDER}
        spans = self.staged.spans
        covered, covered_off = np.zeros((2, self.count))
        for stage in sorted(self.staged.recorded):
            union = spans[spans.cause <= stage].merged()
            start, end = np.minimum(union.start, self.until), np.minimum(union.end, self.until)
            total = np.bincount(union.unit, end - start, self.count).astype(np.float64)
            found[_NAMES[stage]], covered = np.maximum(total - covered, 0), total
            if hours is None:
                continue
            off = end - start - self._worked(hours, start, end)
            total = np.bincount(union.unit, off, self.count).astype(np.float64)
            off, covered_off = np.clip(total - covered_off, 0, found[_NAMES[stage]]), total
            if stage == Stage.HANDS_ON:  # Overtime and a call at night are work all the same.
                late = self._is_outside(hours, np.fmin(self.work_end, self.until))
                off[late & (off < _LONGEST_OVERTIME_H)] = 0
            if stage in {Stage.HANDS_ON, Stage.WAITING} - self.staged.untimed:
                found[_NAMES[stage]] -= off
                found["off_hours"] += off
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

    def _with_crews(self) -> tuple[Floats, Floats]:
        """From the failure, or the arrival of its part, to the end of its work or of the window."""
        parts, end = self.staged.of(Stage.PARTS), np.fmin(self.work_end, self.until)
        return np.minimum(np.fmax(self.failures.start, self._latest(parts, parts.end)), end), end

    def evened_ends(self, hours: WorkingHours) -> Floats:
        """Each ticket's time with the crews is put in proportion to the working time in it."""
        start, end = self._with_crews()
        kept_hours = self.ended & ~np.isnan(self.work_end) & ~self._is_outside(hours, end)
        kept_hours &= self.down_h > hours.longer_than_h
        took, worked = (end - start) * kept_hours, self._worked(hours, start, end) * kept_hours
        evened = self.failures.end - took + worked * took.sum() / (worked.sum() or 1)
        return np.asarray(
            np.where(kept_hours, np.clip(evened, self.failures.start, self.until), evened)
        )

    def working_time(self, hours: WorkingHours) -> MeanTime | None:
        worked = self._worked(hours, *self._with_crews())
        counted = ~np.isnan(self.work_end) | ~self.ended
        found = _mean(worked[counted], self.work_end[counted] <= self.until)
        share, automatic_h = self.automatic(hours)
        if found is None or self.shows_work or automatic_h is None:
            return found
        of_tickets = max(1 - share * automatic_h * hours.expected_share / found.mean_h, 0.01)
        scale, (low, high) = of_tickets / (1 - share), found.interval_h
        return MeanTime(
            mean_h=found.mean_h * scale,
            interval_h=(low * scale, high * scale),
            count=round(found.count * (1 - share)),
        )

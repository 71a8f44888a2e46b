"""The keys of `[repair]` that keep units down for as long as a record did, on average.

Hands-on time, hours and automatic repairs are measured. The MTTR is then whatever makes the mean
downtime the record's, so that no wait is counted twice and none is lost.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from strategies.ledger.burst_test import burstiness
from strategies.ledger.rates import Interval
from strategies.ledger.records import Ledger
from strategies.ledger.repair_time import MeanTime, RepairTime, repair_time
from strategies.ledger.stages.names import Stage
from strategies.ledger.storm_fit import StormFit, fit_storm
from strategies.ledger.tickets import for_storms
from strategies.ledger.units_down import UnitsDown
from strategies.ledger.weekly import time_to_finish, week_levels
from strategies.ledger.working_hours import WorkingHours
from strategies.scenario.hours import Week, parse_week

_LEAST_WORK = 0.5
"""Hours are not written if the work would have to shrink below this share of the measured time."""
_SHORTEST_H = 1 / 3600
_MOST_UNSTAGED = 0.05


@dataclass(frozen=True, slots=True, kw_only=True)
class RepairKeys:
    """Values for `[repair]`, beside any automatic repairs.

    Attributes
    ----------
    mttr_h, mttr_interval_h
        A ticket's time without the waits that the other keys stand for, and its 95% interval.
    hands_on_h, hours
        `repair.hands_on` and `repair.hours`, or None to leave them out.
    """

    mttr_h: float
    mttr_interval_h: Interval
    hands_on_h: float | None
    hours: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class WeeklyBlocking:
    """What working hours cost the recorded fleet, with no storm.

    Attributes
    ----------
    spares
        The spare units that one averaged MTTR would choose.
    averaged, with_hours
        The share of the time with more units down than that, by that MTTR and by the hours.
    """

    spares: int
    averaged: float
    with_hours: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Pipeline:
    """The repair pipeline that a record shows.

    Attributes
    ----------
    measured
        The `RepairTime`: the stages, and any working hours.
    keys
        The `RepairKeys` for a scenario with no stock, whose MTTR holds any wait for parts.
    keys_with_stock
        Those for a scenario whose `[repair.stock]` stands for that wait; None if it is unknown.
    blocking
        The `WeeklyBlocking`, if `keys` has working hours.
    unqueued_mttr_h
        A ticket's time with no wait at all, for a scenario with crews; None if that is unknown.
    storm_with_stock
        The record's `StormFit`, without the backlogs for parts that `[repair.stock]` stands for.
    storm_is_backlog
        Whether the record has a storm only because slow repairs came together.
    """

    measured: RepairTime
    keys: RepairKeys
    keys_with_stock: RepairKeys | None
    blocking: WeeklyBlocking | None = None
    unqueued_mttr_h: float | None = None
    storm_with_stock: StormFit | None = None
    storm_is_backlog: bool = False


def hours_for_storms(pipeline: Pipeline) -> WorkingHours | None:
    """Those that stand for the weekend's backlog, which a storm must then leave out."""
    return pipeline.measured.working_hours if pipeline.keys.hours else None


def fit_pipeline(
    ledger: Ledger, mttr: MeanTime, steady: UnitsDown
) -> tuple[Pipeline | None, UnitsDown]:
    """The pipeline, if the record shows one, and the steady model with any working hours."""
    if (found := repair_time(ledger)) is None:
        return None, steady
    measured, without_parts = found
    raised, staged = steady.mttr_h / mttr.mean_h, ledger.repair_stages
    keys = _keys(measured, mttr, raised)
    shows_parts = staged is not None and Stage.PARTS in staged.recorded
    with_stock = _keys(measured, without_parts, raised) if shows_parts else None
    pipeline = Pipeline(
        measured=measured,
        keys=keys,
        keys_with_stock=with_stock,
        unqueued_mttr_h=_unqueued(measured, ledger),
    )
    if keys.hours is None:
        return pipeline, steady
    work_h, share = keys.hands_on_h or keys.mttr_h, measured.automatic_share
    automatic_h = share / (1 - share) * (measured.automatic_mttr_h or 0)
    levels = week_levels(parse_week(keys.hours), work_h, keys.mttr_h - work_h, automatic_h)
    weekly = replace(steady, week=levels)
    spares = np.arange(int(steady.mean), int(steady.mean + 8 * steady.mean**0.5) + 8)
    best = spares[[np.argmax((1 - spares / steady.units) * (1 - steady.blocked(spares)))]]
    blocking = WeeklyBlocking(
        spares=best.item(),
        averaged=steady.blocked(best).item(),
        with_hours=weekly.blocked(best).item(),
    )
    return replace(pipeline, blocking=blocking), weekly


def with_storms(pipeline: Pipeline, ledger: Ledger, storm: StormFit, *, bursts: bool) -> Pipeline:
    """The pipeline with what is left of the record's storm once its queues are taken out.

    `bursts` says that the failures themselves were found to come in bursts.
    """
    hours, window = hours_for_storms(pipeline), (0, ledger.trays.hours)
    test = burstiness(for_storms(ledger, hours, "all"), *window)
    with_stock: StormFit | None = storm
    if "parts" in pipeline.measured.stages:
        with_stock = fit_storm(for_storms(ledger, hours, "parts"), *window)
    is_backlog = test is not None and not test.significant and not bursts
    return replace(pipeline, storm_with_stock=with_stock, storm_is_backlog=is_backlog)


def _unqueued(measured: RepairTime, ledger: Ledger) -> float | None:
    """Time in no recorded stage may be waiting, so there must be little of it."""
    staged, work = ledger.repair_stages, measured.hands_on
    if not (work and staged and Stage.WAITING in staged.recorded):
        return None
    ticketed = 1 - measured.automatic_share
    means = {name: time.mean_h / ticketed for name, time in measured.stages.items()}
    tests_h, other_h = means.get("tests", 0.0), means.get("other", 0.0)
    known_h = work.mean_h + tests_h
    return known_h + other_h if other_h <= _MOST_UNSTAGED * known_h else None


def _keys(measured: RepairTime, downtime: MeanTime, raised: float) -> RepairKeys:
    """`downtime` is over all repairs, and `raised` is the steady model's factor on it."""
    share, automatic_h = measured.automatic_share, measured.automatic_mttr_h or 0.0
    low, mean, high = (
        max((hours * raised - share * automatic_h) / (1 - share), _SHORTEST_H)
        for hours in (downtime.interval_h[0], downtime.mean_h, downtime.interval_h[1])
    )
    hours, work = measured.working_hours, measured.hands_on or measured.working_time
    if hours and work:
        week = parse_week(hours.hours)
        # If the record tells nothing else apart, all of a ticket is work that needs the hours.
        has_rest = measured.hands_on or {"parts", "tests"} & measured.stages.keys()
        most_h = work.mean_h if has_rest else None
        if (mttr_h := _mttr(week, most_h, mean)) >= _LEAST_WORK * work.mean_h:
            least_h = min(work.interval_h[0], mttr_h * low / mean)
            low_h = max(_mttr(week, most_h, low), least_h) if has_rest else least_h
            return RepairKeys(
                mttr_h=mttr_h,
                mttr_interval_h=(low_h, _mttr(week, most_h, high)),
                hands_on_h=min(most_h, mttr_h) if most_h else None,
                hours=hours.hours,
            )
    hands_on_h = min(measured.hands_on.mean_h, mean) if measured.hands_on else None
    return RepairKeys(mttr_h=mean, mttr_interval_h=(low, high), hands_on_h=hands_on_h, hours=None)


def _mttr(week: Week, hands_on_h: float | None, downtime_h: float) -> float:
    """The MTTR that gives this mean downtime; 0 if the wait for working hours alone is longer."""
    if hands_on_h and (tests_h := downtime_h - time_to_finish(week, hands_on_h)) >= 0:
        return hands_on_h + tests_h
    if time_to_finish(week, _SHORTEST_H) >= downtime_h:
        return 0.0
    return float(
        optimize.brentq(lambda h: time_to_finish(week, h) - downtime_h, _SHORTEST_H, downtime_h)
    )

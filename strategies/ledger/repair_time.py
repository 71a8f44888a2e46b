"""Where the time of a record's repairs goes, and what it says of hands-on work and parts."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from strategies.arrays import Floats
from strategies.ledger.intervals import Spans
from strategies.ledger.rates import SIGNIFICANCE, Interval, mean_time
from strategies.ledger.records import Ledger
from strategies.ledger.stages.names import Stage
from strategies.ledger.survival import mean_of_any_shape
from strategies.ledger.tickets import FEWEST, ORDER, Tickets
from strategies.ledger.working_hours import WorkingHours

_WAITS_IN_BATCH, _FEWEST_BATCHES, _MOST_BATCHES = 3, 4, 20
_FORGOTTEN = 2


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
    forgotten_tickets
        The open ones that `hands_on` leaves out, since their work has gone on for over twice as
        long as any that finished.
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
    forgotten_tickets: int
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
    tickets = Tickets(ledger)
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
    if part_wait:
        part_wait = _over_stretches(
            part_wait, by_stage["parts"][arrived], tickets.failures[arrived]
        )
    exact = stats.binomtest(int(waited.sum()), int(known)).proportion_ci()
    labour_h, done = by_stage["hands_on"], tickets.is_over(Stage.HANDS_ON)
    forgotten = labour_h > _FORGOTTEN * labour_h[done].max(initial=0)
    worked = tickets.has(Stage.HANDS_ON) & ~forgotten
    hands_on = _mean(labour_h[worked], done[worked], FEWEST)
    means = {name: _mean(by_stage[name], tickets.ended) for name in ORDER}
    if (rest := _mean(tickets.down_h - by_stage["parts"], tickets.ended)) is None:
        return None
    found = RepairTime(
        stages={name: mean for name, mean in means.items() if mean},
        working_hours=hours,
        hands_on=hands_on,
        forgotten_tickets=int(forgotten.sum()) if hands_on else 0,
        working_time=_working_time(tickets, hours) if hours and not hands_on else None,
        part_wait=part_wait,
        part_share=float(waited.sum() / known) if part_wait else None,
        part_share_interval=(float(exact.low), float(exact.high)) if part_wait else None,
        automatic_share=share,
        automatic_mttr_h=automatic_h,
    )
    return found, rest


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


def _over_stretches(wait: MeanTime, hours: Floats, failures: Spans) -> MeanTime:
    """The mean wait with its interval widened to that of batch means, if that is wider.

    Tickets that queue for parts at the same time wait about as long, so they are not independent.
    """
    batches = int(min(np.ptp(failures.start) / (_WAITS_IN_BATCH * wait.mean_h), _MOST_BATCHES))
    batches = min(max(batches, _FEWEST_BATCHES), len(hours))
    means = [each.mean() for each in np.array_split(hours[failures.start.argsort()], batches)]
    margin = stats.t.isf(SIGNIFICANCE / 2, batches - 1) * stats.sem(means) / np.mean(means)
    low, high = wait.interval_h
    widened = min(low, wait.mean_h / math.exp(margin)), max(high, wait.mean_h * math.exp(margin))
    return replace(wait, interval_h=widened)


def _working_time(tickets: Tickets, hours: WorkingHours) -> MeanTime | None:
    worked = tickets.worked(hours, *tickets.with_crews())
    counted = ~np.isnan(tickets.work_end) | ~tickets.ended
    found = _mean(worked[counted], tickets.work_end[counted] <= tickets.until)
    share, automatic_h = tickets.automatic(hours)
    if found is None or tickets.shows_work or automatic_h is None:
        return found
    of_tickets = max(1 - share * automatic_h * hours.expected_share / found.mean_h, 0.01)
    scale, (low, high) = of_tickets / (1 - share), found.interval_h
    return MeanTime(
        mean_h=found.mean_h * scale,
        interval_h=(low * scale, high * scale),
        count=round(found.count * (1 - share)),
    )

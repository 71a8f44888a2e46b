"""One cell's zone followed through its weeks and storms, with parts at hand. It is remembered.

A search over the stock, or a diagnosis, asks about the same repairs many times.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.pipeline import (
    history,
    outages,
    spread,
    storm_queue,
    timetable,
    zone_queue,
)
from strategies.model.supply.pipeline.scenarios import Site
from strategies.model.supply.pipeline.stages import (
    Lateness,
    StageTimes,
    block_chain,
    most_automatic,
)
from strategies.scenario.hours import WEEK_H, Week
from strategies.scenario.schema import Discipline

_SLIGHT_WAIT, _NEVER_IDLE = 0.0002, 0.05
"""Shares of the tickets that wait, and of the crews that are idle. The first is tiny because the
few tickets that do wait are those of the rare moments that block a job."""
_LOAD_STEP = 0.92
_EASY_LOAD = 0.8
_MANY_SPARES = 16
"""With more, the chain leaves out states with unlikely numbers of automatic repairs."""
_STIFFEST = 2000
"""No stage is taken as shorter than a repair, or a night or weekend, divided by this."""
_OWN_SHARE, _PER_DOUBLING = 0.38, 0.2
"""Fitted to the simulator: how much is kept of the variance that storms add to one zone's queue on
its own, with one crew, and how much more with twice the crews. The closure gives a queue for few
crews too long a tail, so zones would move together too little."""
_AVERAGED_IN_BATCH, _AVERAGED_BY_TRAY = 2.5, 6.0
"""Fitted to the simulator: how fast a wait for parts hides the queue's swings from the outages."""


class Repairs(NamedTuple):
    """All that decides a zone's outages for trays, apart from the wait for parts."""

    zones: int
    blocks: int
    trays: int
    spares: int
    discipline: Discipline
    crews: int | None
    week: Week | None
    calm_rate: float
    storm_rate: float
    storm_share: float
    regime_h: float
    work_h: float
    tests_h: float
    automatic_share: float
    automatic_h: float
    lead_h: float = math.inf
    """The supplier's lead time, where there are storms for its orders to follow."""
    site: tuple[int, ...] = ()
    """The blocks of every zone, if they differ and have queues that make their outages differ."""
    load: float = 1.0
    """The share of the crews' work that late parts leave."""


class Course(NamedTuple):
    """A zone over a whole period."""

    times: timetable.Timetable
    table: Floats
    """A table of `outages`, with the further rows that `history` names."""
    unsettled: float
    """The relative change that the last period still made."""
    shapes: Floats | None = None
    """The distributions of blocks out that the table's `SHAPE` names, if it names any."""
    stretches: Floats | None = None
    """What `storm_queue` does to the length of the queue in each regime, if anything."""


@lru_cache(maxsize=64)
def course_of(repairs: Repairs) -> Course:
    """Follow one cell through its weeks and storms."""
    return followed(repairs)


def followed(repairs: Repairs, late: Lateness | None = None) -> Course:
    """`course_of`, or with spare trays and no storms the same for parts that are `late`."""
    week, share = repairs.week, repairs.storm_share
    if repairs.load < 1 and not repairs.spares:  # With spare trays, see `Site.queueing`.
        repairs = _with_less_work(repairs)
    mttr_h = repairs.work_h + repairs.tests_h
    shortest_h = max(mttr_h, timetable.longest_rest_h(week)) / _STIFFEST
    work_h, crews = _lengthened_work(repairs, shortest_h)
    stages = StageTimes(
        work_h=work_h,
        tests_h=max(mttr_h - work_h, 0.0) if work_h > repairs.work_h else repairs.tests_h,
        automatic_h=max(repairs.automatic_h, shortest_h),
        automatic_share=repairs.automatic_share,
        shortest_tests_h=10 * shortest_h,
    )
    if repairs.spares > _MANY_SPARES and not stages.tests_h:
        at_once = repairs.trays * repairs.storm_rate * stages.automatic_share * stages.automatic_h
        stages = stages._replace(most_automatic=most_automatic(at_once))
    mean_rate = repairs.calm_rate + share * (repairs.storm_rate - repairs.calm_rate)
    backlog = storm_backlog(repairs)
    tests_h, per_tray = max(stages.tests_h, stages.shortest_tests_h), repairs.discipline != "batch"
    if week:
        failures = max(repairs.site, default=repairs.blocks) * min(
            repairs.trays * mean_rate, 1 / WEEK_H
        )
        times = timetable.weekly(
            week, max(repairs.work_h, shortest_h), failures, repairs.zones, repairs.regime_h
        )
    else:
        times = timetable.round_the_clock(mttr_h, repairs.regime_h)
        if backlog:
            tested, automatic = stages.tests_h > 0, stages.automatic_share > 0
            lengths = [work_h] + [tests_h] * tested + [stages.automatic_h] * automatic
            times = timetable.with_backlogs(times, min(lengths), repairs.regime_h)

    # Storms too brief for the steps are taken as longer and milder, with the same variance.
    contrast = math.sqrt(min(2 * repairs.regime_h / max(times.weather_h.max(), 1e-300), 1))
    site = Site(
        blocks=repairs.blocks,
        queueing=repairs.blocks * (repairs.load if repairs.spares else 1.0),
        spares=repairs.spares,
        crews=crews,
        calm_rate=mean_rate + contrast * (repairs.calm_rate - mean_rate),
        storm_rate=mean_rate + contrast * (repairs.storm_rate - mean_rate),
        storm_share=share,
        regime_h=repairs.regime_h,
        work_rate=1 / work_h,
        tests_rate=1 / tests_h,
        tested=stages.tests_h / tests_h,
        ticket_rate=repairs.trays * (1 - stages.automatic_share) / (1 + per_tray * repairs.spares),
        undelayed=_undelayed(repairs, late),
        repair_h=repair_h_of(repairs),
        lead_h=repairs.lead_h,
        lasting=_lasting(repairs, mean_rate),
        bins=_bins(repairs, backlog),
        tolerance=1e-4 if share else 1e-8,
    )
    if site.crews and not (share or repairs.spares):
        faults = repairs.trays * mean_rate
        rates = _queue_rates(faults, stages, site)
        if whole := zone_queue.follow(site.blocks, site.crews, rates, times):
            return _course_from(whole, times, site, rates)
    chain = block_chain(repairs.trays, repairs.spares, repairs.discipline, stages, late)
    course = Course(times, *history.follow(chain, times, site))
    course.table[outages.EXCESS] *= (site.blocks / site.queueing) ** 2
    if site.crews and repairs.spares:
        on_duty, apart = week.share if week else 1.0, repairs.discipline == "independent"
        course.table[outages.EXCESS] *= spread.factor(
            course.table, site, repairs.trays, on_duty, apart
        )
    if site.crews and share and not repairs.spares:
        even = site._replace(calm_rate=mean_rate, storm_rate=mean_rate, storm_share=0.0, bins=0)
        steady, _ = history.follow(chain, times._replace(weather_h=0 * times.weather_h), even)
        _set_apart_storms(course.table, steady, site.crews)
        return course._replace(stretches=_stretches(repairs, stages, site, course))
    return course


def without_storms(repairs: Repairs) -> Repairs:
    """The cell with its trays always failing at their mean rate."""
    rate = repairs.calm_rate + repairs.storm_share * (repairs.storm_rate - repairs.calm_rate)
    return repairs._replace(calm_rate=rate, storm_rate=rate, storm_share=0.0, regime_h=math.inf)


def _undelayed(repairs: Repairs, late: Lateness | None) -> float:
    """`Site.undelayed`, which falls with the failures that a block expects during a wait."""
    if late is None:
        return 1.0
    averaging = _AVERAGED_IN_BATCH if repairs.discipline == "batch" else _AVERAGED_BY_TRAY
    return 1 / (1 + averaging * late.wait_h * late.tray_rate * repairs.trays)


def _lengthened_work(repairs: Repairs, shortest_h: float) -> tuple[float, int]:
    """A hands-on time of over half `shortest_h`, and the crews that do as many jobs with it.

    There are 0 crews if they have no limit.
    """
    if repairs.work_h >= shortest_h or not repairs.crews:
        return max(repairs.work_h, shortest_h), repairs.crews or 0
    crews = math.floor(repairs.crews * shortest_h / repairs.work_h)
    return repairs.work_h * crews / repairs.crews, crews


def _with_less_work(repairs: Repairs) -> Repairs:
    """Blocks with no spare trays, whose crews are as busy as the `load` makes them.

    Only a repair's mean time matters to such blocks, so fewer visits can be taken as shorter ones
    with longer tests. But tests go on through a weekend, and would smooth its backlog away. With
    working hours, as much as whole numbers allow is therefore done by adding crews.
    """
    crews, week = repairs.crews, repairs.week
    assert crews is not None
    more = int(crews / repairs.load) if week else crews
    spared_h = repairs.work_h * (1 - repairs.load * more / crews)
    tests_h = repairs.tests_h + spared_h / (week.share if week else 1.0)
    return repairs._replace(crews=more, work_h=repairs.work_h - spared_h, tests_h=tests_h)


def storm_backlog(repairs: Repairs) -> float:
    """About how many tickets a typical storm raises beyond those that crews easily keep up with."""
    if not (repairs.crews and repairs.storm_share):
        return 0.0
    blocks = max(repairs.site, default=repairs.blocks)
    raised = blocks * repairs.trays * repairs.storm_rate * (1 - repairs.automatic_share)
    raised *= repairs.load if repairs.spares else 1.0
    finished = repairs.crews / repairs.work_h * (repairs.week.share if repairs.week else 1.0)
    storm_h = repairs.regime_h / (1 - repairs.storm_share)
    return min(max(raised - _EASY_LOAD * finished, 0.0) * storm_h, blocks)


def _bins(repairs: Repairs, backlog: float) -> int:
    """How finely the histories of the weather are told apart. A week's many steps make bins dear.

    A history's own queue varies by about the root of its length. Where bins are much wider than
    that, the result never settles, and rounding errors alone can move CETT by 1%.
    """
    if not repairs.storm_share:
        return 0
    most = min(16 + int(math.sqrt(repairs.blocks)), 100)
    return min(max(int(3 * math.sqrt(backlog)) - 20, 9), most) if repairs.week else most


def repair_h_of(repairs: Repairs) -> float:
    """About how long a ticket takes if it has its parts and a crew."""
    on_duty = repairs.week.share if repairs.week else 1.0
    return repairs.tests_h + repairs.work_h / on_duty + timetable.longest_rest_h(repairs.week) / 4


def _lasting(repairs: Repairs, mean_rate: float) -> tuple[float, float]:
    """For `Site`. A queue forgets its length at the rate (√service − √arrivals)²."""
    kept = _automatic_weight(repairs)
    if repairs.spares or not repairs.crews:
        return 1.0, kept
    service = repairs.crews / repairs.work_h * (repairs.week.share if repairs.week else 1.0)
    arrivals = repairs.blocks * repairs.trays * mean_rate * (1 - repairs.automatic_share)
    load = min(arrivals / service, 0.9)
    queue_h = load / service / (1 - math.sqrt(load)) ** 2
    tests, automatic = (h / (h + queue_h) for h in (repair_h_of(repairs), repairs.automatic_h))
    return tests, automatic * kept


def _automatic_weight(repairs: Repairs) -> float:
    """The automatic repairs' share of the variance that storms give to the blocks out.

    Merging keeps the variance of one sum. If quick repairs counted in full, each merge would lose a
    little of the tickets' variance, and brief storms bring hundreds of merges within one repair.
    """
    if not (repairs.storm_share and repairs.automatic_share):
        return 1.0
    share = repairs.automatic_share
    kinds = (share, repairs.automatic_h), (1 - share, repair_h_of(repairs))
    automatic, tickets = ((p * hours) ** 2 / (repairs.regime_h + hours) for p, hours in kinds)
    return automatic / (automatic + tickets)


def _queue_rates(faults: float, stages: StageTimes, site: Site) -> zone_queue.Rates:
    """For blocks with no spare trays, which fail at the rate `faults` while they are up."""
    return zone_queue.Rates(
        tickets=faults * (1 - stages.automatic_share),
        automatic_faults=faults * stages.automatic_share,
        work=site.work_rate,
        tested=site.tested,
        tests=site.tests_rate,
        automatic_repairs=1 / stages.automatic_h,
    )


def _set_apart_storms(table: Floats, steady: Floats, crews: int) -> None:
    """Find what storms add to a queue, from the table that it has at the mean rate."""
    steady = steady[:, np.searchsorted(steady[history.STEP], table[history.STEP])]
    table[outages.SURGE] -= steady[outages.SURGE]
    table[outages.EVEN_EXCESS] = steady[outages.EXCESS]
    kept = min(_OWN_SHARE + _PER_DOUBLING * math.log2(crews), 1)
    for row in (outages.EXCESS, history.QUEUE_EXCESS):
        table[row] -= (1 - kept) * np.maximum(table[row] - steady[row], 0)


def _stretches(repairs: Repairs, stages: StageTimes, site: Site, course: Course) -> Floats | None:
    """The correction of `storm_queue`. It fades out where hardly any ticket waits for a crew.

    With working hours it also does where crews are never idle. Such a queue is long and slow to
    follow, and is far outside the range in which the model is validated.
    """
    table, count = course.table[: outages.ROWS].copy(), np.arange(site.blocks + 1)
    step, excess, tickets, at_work = course.table[history.STEP :]
    on_duty = table[outages.WEIGHT] * course.times.working[step.astype(np.int64)]
    waiting = 1 - on_duty @ at_work / max(on_duty @ tickets, 1e-300)
    idle = 1 - on_duty @ at_work / (on_duty.sum() * site.crews) if repairs.week else 1.0
    if (strength := min(waiting / _SLIGHT_WAIT - 1, idle / _NEVER_IDLE - 1, 1)) <= 0:
        return None
    calm, stormy = (
        _queue_rates(repairs.trays * rate, stages, site)
        for rate in (repairs.calm_rate, repairs.storm_rate)
    )
    weather = zone_queue.Weather(repairs.storm_share, repairs.regime_h)
    true = storm_queue.lengths(site.blocks, site.crews, (calm, stormy), weather, course.times)
    if true is None:
        return None
    table[outages.OUT], table[outages.EXCESS] = table[outages.QUEUED], excess
    table = outages.shortened(table, site.blocks, repairs.zones)
    return np.asarray(count + strength * (storm_queue.stretches(table, true, site.blocks) - count))


def _course_from(
    followed: zone_queue.Followed, times: timetable.Timetable, site: Site, rates: zone_queue.Rates
) -> Course:
    """The table that `history` would give."""
    steps, count = np.flatnonzero(times.weight), np.arange(followed.out.shape[1])
    queue, shapes = (rows / rows.sum(axis=1, keepdims=True) for rows in followed[:2])
    mean = shapes @ count
    variance, out = (shapes * (count - mean[:, None]) ** 2).sum(axis=1), mean / site.blocks
    table = np.zeros((history.AT_WORK + 1, len(steps)))
    table[outages.OUT] = table[outages.QUEUED] = out
    table[outages.EXCESS] = np.maximum(variance - mean * (1 - out), 0)
    table[outages.FLOW] = (rates.tickets + rates.automatic_faults) * (1 - out)
    table[history.RAISED] = rates.tickets * (site.blocks - mean)
    table[outages.WEIGHT] = times.weight[steps]
    table[outages.SHAPE], table[history.STEP] = np.arange(len(steps)) + 1, steps
    table[history.TICKETS] = queue @ count
    table[history.AT_WORK] = queue @ np.minimum(count, site.crews) * times.working[steps]
    return Course(times, table, followed.unsettled, shapes)


@lru_cache(maxsize=2048)
def table_of(repairs: Repairs) -> Floats:
    """A short table of `outages` for one cell."""
    cells, weights = zip(*by_load(repairs), strict=True)
    if len(cells) == 1:
        return _followed_table(repairs)
    tables = list(map(_followed_table, cells))
    table = np.hstack(tables)
    table[outages.WEIGHT] *= np.repeat(weights, [each.shape[1] for each in tables])
    return _short(table, repairs)


def by_load(repairs: Repairs) -> list[tuple[Repairs, float]]:
    """The cells whose courses are mixed to make one cell's table, each with its weight.

    With spare trays, each stock leaves the crews another load. The table is then a mixture of those
    at the two nearest steps of load, which many stocks share.
    """
    if repairs.load == 1 or not repairs.spares:
        return [(repairs, 1.0)]
    steps, part = divmod(math.log(max(repairs.load, 1e-9), _LOAD_STEP), 1)
    return [(repairs._replace(load=_LOAD_STEP ** (steps + n)), (1 - part, part)[n]) for n in (0, 1)]


@lru_cache(maxsize=2048)
def _followed_table(repairs: Repairs) -> Floats:
    return _short(np.ascontiguousarray(course_of(repairs).table[: outages.ROWS]), repairs)


def _short(table: Floats, repairs: Repairs) -> Floats:
    if not repairs.storm_share:
        return table
    may_be_late = repairs.spares and repairs.week and repairs.lead_h < math.inf
    apart = outages.length_positions(table, repairs.spares) if may_be_late else 0.0
    short = outages.shortened(table, repairs.blocks, repairs.zones, apart)
    return outages.with_damage_capped(short, table) if repairs.spares else short


@lru_cache(maxsize=256)
def stretches_of(repairs: Repairs) -> Floats | None:
    return course_of(repairs).stretches

"""What is reported of one cell's repairs: where their time goes, and how hard the crews work."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from strategies.arrays import Floats
from strategies.model.period import TINY
from strategies.model.supply.chains import log_weights
from strategies.model.supply.crews import (
    CrewLoad,
    steady_crew_load,
    ticket_odds,
    tray_outage_rate,
)
from strategies.model.zone import Zone

if TYPE_CHECKING:
    from strategies.model.supply.pipeline.courses import Repairs
    from strategies.model.supply.pipeline.stock import Backlog


@dataclass(frozen=True, slots=True, kw_only=True)
class RepairTimes:
    """The mean hours that a ticket spends at each stage, and the state of the stock.

    Attributes
    ----------
    part_h
        Waiting for its tray's part, and in a batch visit for those of trays that fail meanwhile.
    hours_h
        Waiting for working hours to begin, whether or not its hands-on work has started.
    crew_h
        Waiting for a crew within working hours.
    hands_on_h, tests_h
        Being worked on, and in tests. They add up to `repair.mttr`.
    total_h
        The sum of the five.
    empty_shelf_probability
        The share of time for which no tray is on the shelf; None if there is no `[repair.stock]`.
    mean_backorders, mean_on_order
        The mean number of failed trays that wait for a part, and of parts that the supplier has
        still to deliver, over the whole site; None likewise.

    Examples
    --------
    >>> import strategies
    >>> keys = {"model": "refined", "repair.hands_on": "2 h", "repair.crews": 2}
    >>> repair = strategies.evaluate(strategies.load_scenario("paper", keys), spare_gpus=0,
    ...                              block_gpus=72).design.repair
    >>> repair.hands_on_h, repair.tests_h, round(repair.crew_h, 1)
    (2.0, 22.0, 0.5)
    """

    part_h: float
    hours_h: float
    crew_h: float
    hands_on_h: float
    tests_h: float
    total_h: float
    empty_shelf_probability: float | None
    mean_backorders: float | None
    mean_on_order: float | None


def repair_times(zone: Zone) -> RepairTimes | None:
    """By Little's law. None if repairs have no hands-on time, working hours or stock."""
    inputs = zone.inputs
    if inputs.hands_on_h is None and inputs.week is None and inputs.stock is None:
        return None
    resting, waiting, at_work = _tickets(zone)
    work_h, part_h = inputs.work_h.item(), 0.0
    hours_h, crew_h = (work_h * tickets / max(at_work, TINY) for tickets in (resting, waiting))
    if inputs.stock and zone.tickets_may_wait and zone.follows_history and not zone.spare_trays:
        hours_h, crew_h = _behind_the_shelf(zone, hours_h, crew_h, work_h / max(at_work, TINY))
    elif inputs.stock and zone.tickets_may_wait and inputs.storm:
        hours_h, crew_h = _with_storms_smoothed(zone, np.array([hours_h, crew_h])).tolist()
    empty = backorders = on_order = None
    if inputs.stock:
        backlog = _backlog(zone)
        empty, backorders, on_order = backlog.empty, backlog.backorders, backlog.on_order
        part_h = (
            (inputs.stock.share * inputs.stock.lead_h).item() * backorders / max(on_order, TINY)
        )
        if zone.spare_trays and not zone.visits_each_tray:
            part_h = _batch_wait_h(zone, backlog, part_h)
    return RepairTimes(
        part_h=part_h,
        hours_h=hours_h,
        crew_h=crew_h,
        hands_on_h=work_h,
        tests_h=inputs.tests_h.item(),
        total_h=part_h + hours_h + crew_h + inputs.mttr_h.item(),
        empty_shelf_probability=empty,
        mean_backorders=backorders,
        mean_on_order=on_order,
    )


def _batch_wait_h(zone: Zone, backlog: Backlog, tray_h: float) -> float:
    """A ticket's wait for all of its block's parts, where one tray's is `tray_h`.

    It is found from the mean of all visits, which says little if few are tickets. But later
    failures then seldom need a part, so it is close to one tray's wait.
    """
    automatic = zone.inputs.automatic_share.item()
    most = 1 + (zone.spare_trays + 1) * (1 - automatic)
    found_h = backlog.batch_wait_h / max(1 - automatic, TINY) * _more_stalls(zone)
    return float(np.clip(found_h, automatic * tray_h, most * tray_h) if automatic else found_h)


def _more_stalls(zone: Zone) -> float:
    """A factor on that wait, for the trays that fail while a ticket queues for a crew."""
    from strategies.model.supply.pipeline import history, outages, solve

    if not solve.queues_at_each_wait(zone):
        return 1.0
    tables = solve.mean_courses(zone)[1]
    limited, unlimited = (t[[history.STALLED, history.RAISED]] @ t[outages.WEIGHT] for t in tables)
    stalled, raised = (limited + TINY) / (unlimited + TINY)
    return float(stalled / raised)


class Waits(NamedTuple):
    """A ticket's mean waits in each cell."""

    crew_h: Floats
    held_up_h: Floats
    """For parts and for working hours."""
    held_up: Floats
    """About the share of tickets that meet an empty shelf, or come outside working hours."""

    @property
    def total_h(self) -> Floats:
        return self.crew_h + self.held_up_h


def mean_waits(zone: Zone) -> Waits:
    inputs = zone.inputs
    if not (zone.tickets_may_wait or inputs.week or inputs.stock):
        return Waits(*np.zeros((3, 1)))
    cells = [_mean_waits(zone.take(np.array([index]))) for index in range(inputs.size)]
    return Waits(*np.transpose(cells).reshape(3, *inputs.shape, 1))


def _mean_waits(zone: Zone) -> tuple[float, float, float]:
    inputs = zone.inputs
    if (times := repair_times(zone)) is None:
        _, waiting, at_work = _tickets(zone)
        return inputs.work_h.item() * waiting / max(at_work, TINY), 0.0, 0.0
    late = (times.empty_shelf_probability or 0) * (inputs.stock.share.item() if inputs.stock else 0)
    prompt = (1 - late) * (inputs.week.share if inputs.week else 1.0)
    return times.crew_h, times.part_h + times.hours_h, 1 - prompt


def _visits_left(zone: Zone) -> float:
    """The visits that blocks need, as a share of those that they would with parts at hand."""
    return _backlog(zone).visits if zone.inputs.stock else 1.0


def _behind_the_shelf(
    zone: Zone, hours_h: float, crew_h: float, per_ticket_h: float
) -> tuple[float, float]:
    """The waits for hours and for a crew, less what late parts take from the queue.

    It is for blocks with no spare trays. Each ticket in that queue adds `per_ticket_h` to them.
    """
    from strategies.model.supply.pipeline import cell

    inputs, (repairs,), (shelf,) = zone.inputs, cell.repairs_of(zone), cell.shelves_of(zone)
    on_duty = inputs.week.share if inputs.week else 1.0
    shielded_h = cell.shielded_tickets(repairs, shelf) * per_ticket_h
    resting, _, at_work = _tickets(zone.with_inputs(inputs.with_crews(None)))
    least_h = inputs.work_h.item() * resting / max(at_work, TINY)
    # The queue was followed with shorter visits in place of fewer, so it counts more tickets.
    return (
        max((hours_h - (1 - on_duty) * shielded_h) * repairs.load, least_h),
        max((crew_h - on_duty * shielded_h) * repairs.load, 0.0),
    )


def _with_storms_smoothed(zone: Zone, waits_h: Floats) -> Floats:
    """The same for blocks with spare trays, in storms.

    An empty shelf passes a storm's tickets on only as their parts come. So of what storms add to
    the waits, only that share is kept which late parts leave of a storm's queue.
    """
    from strategies.model.supply.pipeline import cell, courses

    (repairs,), target = cell.repairs_of(zone), _backlog(zone).target
    if target is None:
        return waits_h
    even = courses.without_storms(repairs)
    *tickets, at_work = _tickets_in(even, courses.course_of(even).table)
    added_h = np.maximum(waits_h - repairs.work_h * np.array(tickets) / max(at_work, TINY), 0)
    return np.asarray(waits_h - target.strength * (1 - target.kept[1]) * added_h)


def _backlog(zone: Zone) -> Backlog:
    from strategies.model.supply.pipeline import solve

    return solve.backlog_of(zone)


def crew_load(zone: Zone) -> CrewLoad | None:
    """How hard the crews work while they are on duty, or None if they are unlimited."""
    inputs = zone.inputs
    if inputs.crews is None or not (zone.follows_history or inputs.stock):
        return steady_crew_load(zone)
    if not zone.follows_history:
        return _load_behind_the_shelf(zone)
    on_duty = inputs.week.share if inputs.week else 1.0
    unlimited = zone.with_inputs(inputs.with_crews(None))
    wanted = _followed_tickets(unlimited)[2] / on_duty * _visits_left(unlimited)
    busy = _tickets(zone)[2] / on_duty if zone.tickets_may_wait else wanted
    return CrewLoad(utilisation=min(busy / inputs.crews, 1.0), wanted=wanted)


def _load_behind_the_shelf(zone: Zone) -> CrewLoad:
    """For a zone with a stock and crews, whose history is not followed."""
    from strategies.model.supply.pipeline import late_queue

    at_hand, crews = steady_crew_load(zone), zone.inputs.crews
    assert at_hand is not None and crews is not None
    wanted = at_hand.wanted * _visits_left(zone.with_inputs(zone.inputs.with_crews(None)))
    if not (zone.tickets_may_wait and ticket_odds(zone)):
        return CrewLoad(utilisation=wanted / crews, wanted=wanted)
    if late_queue.applies(zone):
        return CrewLoad(utilisation=_tickets(zone)[2] / crews, wanted=wanted)
    busy = at_hand.utilisation * float(_queue_left(zone)[1])
    return CrewLoad(utilisation=min(busy, 1.0), wanted=wanted)


def mean_outage_rate(zone: Zone) -> float:
    """Outages for trays per hour that a block runs, with every wait."""
    if not (zone.follows_history or zone.inputs.stock):
        return float(tray_outage_rate(zone).item())
    from strategies.model.supply.pipeline import outages, solve

    if not zone.inputs.tray_rate.item():
        return 0.0
    weight, flow, out = solve.solve(zone).table[[outages.WEIGHT, outages.FLOW, outages.OUT]]
    return float(weight @ flow / max(weight @ (1 - out), TINY))


def _tickets(zone: Zone) -> tuple[float, float, float]:
    """A zone's mean tickets that wait for working hours, wait for a crew, and have one."""
    if zone.follows_history:
        return _followed_tickets(zone)
    if not zone.tickets_may_wait or not ticket_odds(zone):
        return 0.0, 0.0, 1.0
    weights, lengths = _queue_lengths(zone), np.arange(zone.blocks + 1)
    served = np.minimum(lengths, zone.inputs.crews or 0)
    tickets = np.array([lengths - served, served]) @ weights / weights.sum()
    waiting, at_work = (tickets * _queue_left(zone)).tolist()
    return 0.0, waiting, at_work


def _queue_left(zone: Zone) -> Floats:
    """The shares that late parts leave of the tickets that wait for a crew, and that have one.

    It is for a steady state with spare trays, and is otherwise 1.
    """
    if not zone.inputs.stock:
        return np.ones(2)
    from strategies.model.supply.pipeline import cell, solve

    if not solve.queues_at_each_wait(zone):
        return np.ones(2)
    (repairs,) = cell.with_parts_at_hand(zone)
    before, after = (_tickets_in(repairs, pair.limited)[1:] for pair in solve.mean_courses(zone))
    return np.maximum(after, TINY) / np.maximum(before, TINY)


def _queue_lengths(zone: Zone) -> Floats:
    """A weight for each number of tickets that need a crew, in a steady state."""
    if zone.inputs.stock:
        from strategies.model.supply.pipeline import cell, late_queue

        if late_queue.applies(zone):
            (repairs,), (shelf,) = cell.with_parts_at_hand(zone), cell.shelves_of(zone)
            return late_queue.mean_lengths(repairs, shelf)
    return np.exp(log_weights(zone.blocks, ticket_odds(zone), zone.inputs.crews))


def _followed_tickets(zone: Zone) -> tuple[float, float, float]:
    from strategies.model.supply.pipeline import cell, courses, solve

    (repairs,) = cell.repairs_of(zone)
    if solve.queues_at_each_wait(zone):
        return _tickets_in(repairs, solve.mean_courses(zone)[1].limited)
    return _tickets_in(repairs, courses.course_of(repairs).table)


def _tickets_in(repairs: Repairs, table: Floats) -> tuple[float, float, float]:
    """`_tickets`, from the table of a course."""
    from strategies.model.supply.pipeline import courses, history, outages

    step, tickets, at_work = table[[history.STEP, history.TICKETS, history.AT_WORK]]
    working = courses.course_of(repairs).times.working[np.rint(step).astype(np.int64)]
    weight = table[outages.WEIGHT]
    resting, waiting = tickets * (1 - working), tickets * working - at_work
    # The steps are too long to see a morning's rush of short jobs, so the work is found from the
    # tickets raised. That leaves out those which one `single` visit raises for the next.
    work_h = repairs.work_h * (1.0 if repairs.spares else repairs.load)
    busy = work_h * float(weight @ table[history.RAISED])
    if repairs.discipline == "single" and repairs.spares > 1:
        busy = max(busy, float(weight @ at_work))
    return float(weight @ resting), float(weight @ waiting), busy

"""Tray-repair visits, their stages, and the crews that tickets wait for.

Tickets are served in order, but those of blocks that are out go first and may take a crew from a
running block, whose repair later resumes where it stopped. A visit's number is also its timer's.

Where only the block's next tray failure could tell, a ticket's tests are skipped: it is closed as
they begin, with their hours counted in advance. If that failure comes before the tests would have
ended, the ticket is reopened. This saves an event for most tickets, and changes no result.
"""

from __future__ import annotations

from typing import NamedTuple

from numpy.random import Generator

from strategies.simulation import containers, durations, working_hours
from strategies.simulation.containers import Timers
from strategies.simulation.jit import Records, inner, records
from strategies.simulation.operations import (
    AUTOMATIC,
    CLOSED,
    HANDS_ON,
    NO_CREW,
    NO_PART,
    TESTS,
    Operations,
)
from strategies.simulation.process import Process

_URGENT, _ROUTINE, _INTERRUPTIBLE = range(3)
"""A zone's queues: waiting for a block that is out, waiting otherwise, and served otherwise."""


class Visits(NamedTuple):
    state: Records
    visits: Records
    """`remaining` is the time that a stopped visit still needs, in tests if it is `in_tests`.
    `skipped_to` is the time at which the tests of a ticket that was closed early would end."""
    busy: Records
    links: Records
    shape: Records


def new_visits(process: Process, count: int) -> Visits:
    inputs, zones = process.inputs, process.inputs.cluster.zones
    floats = "work_h tests_h automatic_share automatic_mttr crew_hours tickets"
    state = records(1, floats=floats, ints="crews")
    means = (inputs.work_h, inputs.tests_h, inputs.automatic_share, inputs.automatic_mttr_h)
    state[0] = (*(mean.item() for mean in means), 0, 0, inputs.crews or 0)
    return Visits(
        state,
        records(count, floats="remaining skipped_to", ints="stage in_tests"),
        records(zones, ints="crews"),
        containers.new_queues(count, 3 * zones),
        durations.pack(process.shapes.repair_time),
    )


def crew_hours(v: Visits, duty_h: float) -> float:
    """Hours worked when the crews' clock reads `duty_h`: starts were taken off, and ends added."""
    return float(v.state["crew_hours"][0] + duty_h * v.busy["crews"].sum())


def ticket_totals(v: Visits, ops: Operations, now: float) -> dict[str, float]:
    """Tickets finished and hours of tests so far, without any skipped tests that lie ahead."""
    ahead = v.visits["skipped_to"][v.visits["skipped_to"] > now] - now
    tests = ops.stages[TESTS]
    return {
        "tickets": float(v.state["tickets"][0] - len(ahead)),
        "tests_h": float(tests["hours"] + now * tests["open"] - ahead.sum()),
    }


@inner
def draw_automatic(v: Visits, rng: Generator) -> bool:
    """Whether the next visit is automatic."""
    return bool(v.state[0].automatic_share > 0 and rng.random() < v.state[0].automatic_share)


@inner
def open_visit(
    v: Visits,
    ops: Operations | None,
    timers: Timers,
    now: float,
    visit: int,
    zone: int,
    automatic: bool,
    urgent: bool,
    has_parts: bool,
    rng: Generator,
) -> None:
    """Ask for a repair. A ticket that needs a crew is taken up by the next `dispatch`."""
    state = v.state[0]
    hours = (state.automatic_mttr if automatic else state.work_h) * durations.draw(v.shape, rng)
    v.visits[visit].remaining, v.visits[visit].in_tests = hours, False
    if automatic:
        _enter(v, ops, now, visit, AUTOMATIC)
        containers.start(timers, visit, now + hours)
    elif has_parts:
        proceed(v, ops, timers, now, visit, zone, urgent)
    else:
        _enter(v, ops, now, visit, NO_PART)


@inner
def proceed(
    v: Visits,
    ops: Operations | None,
    timers: Timers,
    now: float,
    visit: int,
    zone: int,
    urgent: bool,
) -> None:
    """Let a ticket that has its parts go on. For a crew, it joins the back of the queue."""
    if ops is not None and v.visits[visit].in_tests:
        _enter(v, ops, now, visit, TESTS)
        containers.start(timers, visit, now + v.visits[visit].remaining)
    elif v.state[0].crews:
        _enter(v, ops, now, visit, NO_CREW)
        containers.insert_before(v.links, _queue(v, zone, _URGENT if urgent else _ROUTINE), visit)
    else:
        _start_work(v, ops, timers, now, visit)


@inner
def stop_visit(
    v: Visits, ops: Operations | None, timers: Timers, now: float, visit: int, zone: int, to: int
) -> None:
    """Stop a visit, finished or not, and leave it in the stage `to`. It gives up any crew."""
    entry, stage = v.visits[visit], v.visits[visit].stage
    if stage in (AUTOMATIC, HANDS_ON, TESTS):
        left = containers.stop(timers, visit) - now
        if ops is not None and stage == HANDS_ON:
            left = max(entry.remaining - _duty_h(ops, now), 0.0)
        entry.remaining = left
    if stage in (NO_CREW, HANDS_ON):
        _leave_crew(v, ops, now, visit, zone)
    _enter(v, ops, now, visit, to)


@inner
def _leave_crew(v: Visits, ops: Operations | None, now: float, visit: int, zone: int) -> None:
    """Give up a crew, or a place in the queue for one."""
    if v.state[0].crews:
        containers.unlink(v.links, visit)
        if v.visits[visit].stage == HANDS_ON:
            v.busy[zone].crews -= 1
            v.state[0].crew_hours += _duty_h(ops, now)


@inner
def end_stage(
    v: Visits,
    ops: Operations | None,
    timers: Timers,
    now: float,
    visit: int,
    zone: int,
    skip_tests: bool,
    rng: Generator,
) -> bool:
    """A visit's timer has run out. Say whether the visit is over, or has gone on to its tests."""
    state, entry, stage = v.state[0], v.visits[visit], v.visits[visit].stage
    if ops is not None and stage == HANDS_ON and state.tests_h > 0:
        hours, entry.in_tests = state.tests_h * durations.draw(v.shape, rng), True
        if not skip_tests:
            _leave_crew(v, ops, now, visit, zone)
            _enter(v, ops, now, visit, TESTS)
            containers.restart(timers, visit, now + hours)
            return False
        entry.skipped_to = now + hours
        ops.stages[TESTS].hours += hours
    state.tickets += stage != AUTOMATIC
    stop_visit(v, ops, timers, now, visit, zone, CLOSED)
    return True


@inner
def reopen(v: Visits, ops: Operations, timers: Timers, now: float, visit: int) -> None:
    """Put a ticket back in the tests that it skipped, which would not have ended yet."""
    entry = v.visits[visit]
    v.state[0].tickets -= 1
    ops.stages[TESTS].hours -= entry.skipped_to - now
    _enter(v, ops, now, visit, TESTS)
    containers.start(timers, visit, entry.skipped_to)
    entry.skipped_to = 0.0


@inner
def dispatch(v: Visits, ops: Operations | None, timers: Timers, now: float, zone: int) -> None:
    """Put a zone's crews on the tickets that come first.

    Outside working hours a crew is only booked: nothing gets done, and it can still be taken away.
    """
    urgent, routine = _queue(v, zone, _URGENT), _queue(v, zone, _ROUTINE)
    interruptible = _queue(v, zone, _INTERRUPTIBLE)
    while v.state[0].crews:
        pressing = v.links[urgent].next != urgent
        visit = v.links[urgent if pressing else routine].next
        if visit == routine:
            return
        if v.busy[zone].crews == v.state[0].crews:
            latest = v.links[interruptible].previous
            if not pressing or latest == interruptible:
                return
            stop_visit(v, ops, timers, now, latest, zone, NO_CREW)
            containers.insert_before(v.links, v.links[routine].next, latest)
        containers.unlink(v.links, visit)
        if not pressing:
            containers.insert_before(v.links, interruptible, visit)
        v.busy[zone].crews += 1
        v.state[0].crew_hours -= _duty_h(ops, now)
        _start_work(v, ops, timers, now, visit)


@inner
def _start_work(v: Visits, ops: Operations | None, timers: Timers, now: float, visit: int) -> None:
    entry = v.visits[visit]
    due = now + entry.remaining
    if ops is not None:  # While the work goes on, `remaining` is its end on the crews' clock.
        due = working_hours.time_after(ops.clock, now, entry.remaining)
        entry.remaining += _duty_h(ops, now)
    _enter(v, ops, now, visit, HANDS_ON)
    containers.start(timers, visit, due)


@inner
def _enter(v: Visits, ops: Operations | None, now: float, visit: int, stage: int) -> None:
    if ops is not None:
        left, entered, duty_h = (
            ops.stages[v.visits[visit].stage],
            ops.stages[stage],
            _duty_h(ops, now),
        )
        left.open -= 1
        left.hours += now
        left.worked += duty_h
        entered.open += 1
        entered.hours -= now
        entered.worked -= duty_h
    v.visits[visit].stage = stage


@inner
def _duty_h(ops: Operations | None, now: float) -> float:
    """The reading of the crews' clock."""
    if ops is None:
        return now
    return float(ops.clock.state[0].worked)


@inner
def _queue(v: Visits, zone: int, which: int) -> int:
    return len(v.visits) + 3 * zone + which

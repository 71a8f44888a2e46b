"""Tray-repair visits, and the crews that tickets wait for.

Tickets are served in order, but those of blocks that are out go first and may take a crew from a
running block, whose repair later resumes where it stopped. A visit's number is also its timer's.
"""

from __future__ import annotations

from typing import NamedTuple

from numpy.random import Generator

from strategies.simulation import containers, durations
from strategies.simulation.containers import Timers
from strategies.simulation.jit import Records, inner, records
from strategies.simulation.process import Process

CLOSED, _NO_CREW, _WAITING, _SERVED = range(4)
_URGENT, _ROUTINE, _INTERRUPTIBLE = range(3)
"""A zone's queues: waiting for a block that is out, waiting otherwise, and served otherwise."""


class Visits(NamedTuple):
    state: Records
    visits: Records
    busy: Records
    links: Records
    shape: Records


def new_visits(process: Process, count: int) -> Visits:
    inputs, zones = process.inputs, process.inputs.cluster.zones
    state = records(1, floats="mttr automatic_share automatic_mttr crew_hours", ints="crews")
    means = (inputs.mttr_h, inputs.automatic_share, inputs.automatic_mttr_h)
    state[0] = (*(mean.item() for mean in means), 0, inputs.crews or 0)
    return Visits(
        state,
        records(count, floats="remaining", ints="stage"),
        records(zones, ints="crews"),
        containers.new_queues(count, 3 * zones),
        durations.pack(process.shapes.repair_time),
    )


def crew_hours(v: Visits, now: float) -> float:
    """Hours worked so far: each start was taken off the total, and each end added."""
    return float(v.state["crew_hours"][0] + now * v.busy["crews"].sum())


@inner
def open_visit(
    v: Visits, timers: Timers, now: float, visit: int, zone: int, urgent: bool, rng: Generator
) -> None:
    """Ask for a repair. A ticket is taken up by the next `dispatch`."""
    state = v.state[0]
    automatic = state.automatic_share > 0 and rng.random() < state.automatic_share
    hours = (state.automatic_mttr if automatic else state.mttr) * durations.draw(v.shape, rng)
    if automatic or not state.crews:
        v.visits[visit].stage = _NO_CREW
        containers.start(timers, visit, now + hours)
    else:
        v.visits[visit].stage, v.visits[visit].remaining = _WAITING, hours
        containers.insert_before(v.links, _queue(v, zone, _URGENT if urgent else _ROUTINE), visit)


@inner
def close_visit(v: Visits, timers: Timers, now: float, visit: int, zone: int) -> None:
    """End a visit, finished or not."""
    stage = v.visits[visit].stage
    if stage in (_NO_CREW, _SERVED):
        v.visits[visit].remaining = containers.stop(timers, visit) - now
    if stage >= _WAITING:
        containers.unlink(v.links, visit)
    if stage == _SERVED:
        v.busy[zone].crews -= 1
        v.state[0].crew_hours += now
    v.visits[visit].stage = CLOSED


@inner
def dispatch(v: Visits, timers: Timers, now: float, zone: int) -> None:
    """Put a zone's crews on the tickets that come first."""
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
            close_visit(v, timers, now, latest, zone)
            v.visits[latest].stage = _WAITING
            containers.insert_before(v.links, v.links[routine].next, latest)
        containers.unlink(v.links, visit)
        if not pressing:
            containers.insert_before(v.links, interruptible, visit)
        v.visits[visit].stage = _SERVED
        v.busy[zone].crews += 1
        v.state[0].crew_hours -= now
        containers.start(timers, visit, now + v.visits[visit].remaining)


@inner
def _queue(v: Visits, zone: int, which: int) -> int:
    return len(v.visits) + 3 * zone + which

"""All that the repair pipeline and maintenance add to the hardware.

A scenario that uses none of it has None in place of `Operations`. numba then compiles a version of
the event loop without the branches that test for None, so unused features cost no time.
"""

from __future__ import annotations

from typing import NamedTuple

from numpy.random import Generator

from strategies.simulation import drain, stock, working_hours
from strategies.simulation.drain import Drain
from strategies.simulation.jit import Records, records
from strategies.simulation.placement import Placement
from strategies.simulation.process import Process
from strategies.simulation.stock import Shelf
from strategies.simulation.working_hours import CrewClock

CLOSED, AUTOMATIC, NO_PART, NO_CREW, HANDS_ON, TESTS = range(6)
"""The stages of a visit. The last four are those of a ticket."""


class Operations(NamedTuple):
    clock: CrewClock
    shelf: Shelf
    drain: Drain
    stages: Records
    """The visits now `open` in each stage, and the time spent in it: in all, and in working hours.
    Each entry is taken off those totals, and each exit added."""


def new_operations(
    process: Process, seats: Placement, week_hour: float, rng: Generator
) -> Operations | None:
    if not (process.has_pipeline or process.inputs.drain):
        return None
    return Operations(
        working_hours.new_clock(process.inputs.week, week_hour),
        stock.new_shelf(process, rng),
        drain.new_drain(process, seats, rng),
        records(TESTS + 1, floats="hours worked open"),
    )


def totals(ops: Operations, now: float) -> dict[str, float]:
    """Hours so far: of working time, of tickets in each stage before tests, and of the shelf."""
    duty, shelf = float(ops.clock.state["worked"][0]), ops.shelf.state[0]
    hours = ops.stages["hours"] + now * ops.stages["open"]
    worked = ops.stages["worked"] + duty * ops.stages["open"]
    return {
        "duty_hours": duty,
        "part_h": float(hours[NO_PART]),
        "hours_h": float((hours - worked)[[NO_CREW, HANDS_ON]].sum()),
        "crew_h": float(worked[NO_CREW]),
        "hands_on_h": float(worked[HANDS_ON]),
        "empty_hours": float(shelf["empty_hours"]),
        "backorder_hours": float(shelf["backorder_hours"]),
    }

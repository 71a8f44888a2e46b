"""Where a simulated ticket's time goes, and how the shelf fares."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from strategies.simulation.process import Process

STAGES = ("part_h", "hours_h", "crew_h", "hands_on_h", "tests_h")


@dataclass(frozen=True, slots=True, kw_only=True)
class SimulatedRepair:
    """A ticket's mean hours in each stage, and the state of the shelf.

    A stage's hours are its mean number of open tickets over the tickets finished per hour, so the
    time of an abandoned ticket counts towards those that finish. They are NaN if none finished.

    Attributes
    ----------
    part_h, hours_h, crew_h
        Waiting for a part; for working hours; and for a crew, within working hours.
    hands_on_h, tests_h
        Being worked on, and in the tests that follow.
    empty_shelf_probability, mean_backorders
        The share of time with no tray on the shelf, and the mean number of parts that are claimed
        but have not come. Both are None without `[repair.stock]`.
    """

    part_h: float
    hours_h: float
    crew_h: float
    hands_on_h: float
    tests_h: float
    empty_shelf_probability: float | None
    mean_backorders: float | None


def repair_of(process: Process, per_hour: Mapping[str, float]) -> SimulatedRepair | None:
    """The figures from a simulation's totals per hour, or None if a ticket has no stages."""
    if not process.has_pipeline:
        return None
    tickets, stocked = per_hour["tickets"], process.inputs.stock is not None
    return SimulatedRepair(
        **{name: max(per_hour[name], 0) / tickets if tickets else math.nan for name in STAGES},
        empty_shelf_probability=min(per_hour["empty_hours"], 1.0) if stocked else None,
        mean_backorders=per_hour["backorder_hours"] if stocked else None,
    )


def crew_utilisation(process: Process, per_hour: Mapping[str, float]) -> float | None:
    """The share of its time on duty that a crew is busy, or None if crews are not limited."""
    if not process.inputs.crews:
        return None
    on_duty = process.inputs.crews * process.inputs.cluster.zones
    if process.inputs.week:
        return per_hour["crew_hours"] / (on_duty * (per_hour["duty_hours"] or math.nan))
    return per_hour["crew_hours"] / on_duty

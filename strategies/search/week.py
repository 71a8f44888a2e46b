"""A design's blocking at each time of the week, where crews keep working hours."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.blocks import Supply
from strategies.model.supply.conditions import Conditions
from strategies.model.workloads import steady_workload
from strategies.scenario.hours import WEEK_H
from strategies.search.design import Design, layout_of, reserve_of, steady_states

_NEWTON_STEPS, _MOST_STEP = 8, 20


@dataclass(frozen=True, slots=True, kw_only=True)
class WeeklyBlocking:
    """The chance that the job is blocked, through a week. Times are hours from Monday at 00:00.

    Attributes
    ----------
    phase
        The phase of the cluster's life, or None if the life has no phases.
    shifts
        The start and the end of each stretch of working hours.
    times_h, blocking_probability
        The moments at which the model looks at the week, in order, and the chance at each.
    weights
        The share of the week that each moment stands for. The mean with these weights is the
        design's blocking in this phase.
    peak_at_h, peak_blocking_probability
        The one of those moments at which the job is likeliest to be blocked, and the chance then.

    Examples
    --------
    >>> import strategies
    >>> keys = {"model": "refined", "repair.mttr": "7 h", "repair.hours": "Mon-Fri 08:00-18:00"}
    >>> scenario = strategies.load_scenario("paper", keys)
    >>> (week,) = strategies.evaluate(scenario, block_gpus=72, spare_gpus=0).week
    >>> round(week.peak_at_h), week.shifts[0]
    (8, (8.0, 18.0))
    """

    phase: str | None
    shifts: tuple[tuple[float, float], ...]
    times_h: tuple[float, ...]
    blocking_probability: tuple[float, ...]
    weights: tuple[float, ...]
    peak_at_h: float
    peak_blocking_probability: float


def over_the_week(design: Design) -> tuple[WeeklyBlocking, ...]:
    """The week in each phase of the cluster's life; nothing if crews always work."""
    if layout_of(design).zone.inputs.week is None:
        return ()
    names: list[str | None] = [phase.name for phase in design.phases] or [None]
    return tuple(
        _steady_week(steady, name)
        for name, (_, steady) in zip(names, steady_states(design), strict=True)
    )


def _steady_week(design: Design, phase: str | None) -> WeeklyBlocking:
    """Each moment is solved as a cell of its own, with the storms and backlogs as its conditions.

    The stock changes over a lead time, so every moment meets the backlog of the whole week.
    """
    from strategies.model.supply.pipeline import cell, courses, timetable

    zone = layout_of(design).zone
    site, course, week = Supply(zone), courses.course_of(*cell.repairs_of(zone)), zone.inputs.week
    assert week is not None
    steps, sizes = np.flatnonzero(course.times.weight), site.by_size or {zone.racks: site}
    blocked = np.empty(len(steps))
    for index, moment in enumerate(zip(*map(_moments, sizes.values()), strict=True)):
        conditions, each = (
            site.joined(dict(zip(sizes, moment, strict=True))) if site.by_size else moment[0]
        )
        budget = steady_workload(zone).operate(each, reserve_of(design))
        blocked[index] = conditions.mean(budget.blocked).item()

    blocked = _with_mean(blocked, course.times.weight[steps], design.blocking_probability)
    times_h = (timetable.starts_at_h(week) + np.cumsum(course.times.step_h)[steps]) % WEEK_H
    order, peak = np.argsort(times_h), blocked.argmax()
    return WeeklyBlocking(
        phase=phase,
        shifts=week.shifts,
        times_h=tuple(times_h[order].tolist()),
        blocking_probability=tuple(blocked[order].tolist()),
        weights=tuple(course.times.weight[steps][order].tolist()),
        peak_at_h=float(times_h[peak]),
        peak_blocking_probability=float(blocked[peak]),
    )


def _with_mean(chances: Floats, weights: Floats, mean: float) -> Floats:
    """The chances with their odds scaled alike, so that the week agrees with its design.

    With storms, the design merges the week's conditions before late parts are joined to them, and
    each moment here is joined on its own. The two approximations differ slightly.
    """
    for _ in range(_NEWTON_STEPS):
        found, slope = float(weights @ chances), float(weights @ (chances * (1 - chances)))
        if not (0 < mean < 1 and slope > 0):
            break
        factor = (mean / found) ** min(found / slope, _MOST_STEP)
        chances = factor * chances / (1 + (factor - 1) * chances)
    return chances


def _moments(supply: Supply) -> list[tuple[Conditions, Supply]]:
    """The conditions of one size of zone at each moment of the week."""
    from strategies.model.supply.pipeline import (
        cell,
        courses,
        history,
        joining,
        outages,
        solve,
    )

    zone = supply.zone
    (repairs,) = cell.repairs_of(zone)
    course, tables = courses.course_of(repairs), []
    for step in np.flatnonzero(course.times.weight):
        table = course.table[: outages.ROWS].compress(course.table[history.STEP] == step, axis=1)
        table[outages.WEIGHT] /= table[outages.WEIGHT].sum()
        if repairs.storm_share:
            table = outages.shortened(table, zone.most_blocks, zone.zones)
        tables.append(table)
    if zone.inputs.stock:
        (shelf,) = cell.shelves_of(zone)
        backlog = cell.backlog_of(repairs, shelf)
        if repairs.storm_share or repairs.load < 1:
            backlog = joining.scaled_for(shelf, courses.table_of(repairs), backlog)
            tables = [joining.with_backlog(shelf, table, backlog) for table in tables]
        else:  # Each condition of the whole week is then one moment.
            both = cell.at_each_node(repairs, shelf)
            both[outages.WEIGHT] /= both[outages.WEIGHT].sum(axis=1, keepdims=True)
            tables = [joining.flattened(shelf, backlog, both[:, [n]]) for n in range(len(tables))]
    solutions = (solve.side_by_side(zone, [table]) for table in tables)
    return [supply.in_conditions(solution.conditions, solution.levels) for solution in solutions]

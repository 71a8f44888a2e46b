"""Where a repair's time goes, the state of the stock, and blocking over the week."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from strategies.model.supply.repair_times import RepairTimes, repair_times
from strategies.report import words
from strategies.report.document import Block, Table, clean
from strategies.scenario.hours import WEEK_H
from strategies.scenario.schema import Scenario
from strategies.scenario.units import short_duration
from strategies.search.design import Design, layout_of, longest_phase, steady_states
from strategies.search.week import WeeklyBlocking

if TYPE_CHECKING:
    from figures.curves import Chart, Series

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_NEGLIGIBLE = 5e-5
"""A chance of being blocked that rounds to 0.00%."""
_SELDOM_EMPTY = 0.01


def stock_rows(design: Design) -> list[list[str]]:
    """Rows for a table of facts, if there is a stock. With phases, `shelf_tables` has them."""
    repair = design.repair
    if design.phases or repair is None or repair.empty_shelf_probability is None:
        return []
    return [
        ["Chance of an empty shelf", words.share(repair.empty_shelf_probability)],
        ["Trays on order, on average", f"{repair.mean_on_order:,.1f}"],
        ["Failed trays with no part, on average", f"{repair.mean_backorders:,.1f}"],
    ]


def shelves(design: Design) -> list[tuple[str, RepairTimes]]:
    """Each phase's name and repairs, if the life has phases and there is a stock."""
    return [
        (phase.name, phase.repair)
        for phase in design.phases
        if phase.repair and phase.repair.empty_shelf_probability is not None
    ]


def shelf_tables(design: Design, scenario: Scenario) -> list[Table]:
    """One stock serves for life, so the longest phase alone can make it look too large."""
    rows = [
        [
            name,
            words.share(repair.empty_shelf_probability or 0),
            f"{repair.mean_on_order:,.1f}",
            f"{repair.mean_backorders:,.1f}",
            _time(repair.part_h),
        ]
        for name, repair in shelves(design)
    ]
    if not (rows and (stock := scenario.repair.stock)):
        return []
    header = ["Phase", "Chance of an\nempty shelf", "Mean trays\non order"]
    header += ["Mean failed trays\nwith no part", "Mean wait\nfor a part"]
    title = f"The shelf in each phase, with a stock of {words.count(int(stock.trays), 'tray')}"
    return [Table(title, header, rows)]


def _time(hours: float) -> str:
    return "<1 s" if hours < 1 / 3600 else short_duration(hours)


def tables(design: Design) -> list[Block]:
    """A ticket's stages, less those that the scenario does not have."""
    repair, inputs = design.repair, layout_of(design).zone.inputs
    if repair is None:
        return []
    has_tests = inputs.hands_on_h is not None
    stages = [
        ("Waiting for a part", repair.part_h, inputs.stock is not None),
        ("Waiting for working hours", repair.hours_h, inputs.week is not None),
        ("Waiting for a crew", repair.crew_h, inputs.crews is not None),
        ("Hands on", repair.hands_on_h, True),
        ("Tests", repair.tests_h, has_tests),
        ("In all", repair.total_h, True),
    ]
    rows = [
        [name, _time(hours), words.share(share)]
        for name, hours, in_use in stages
        if in_use
        for share in [max(hours, 0) / repair.total_h]
    ]
    longest = longest_phase(design)
    title = f"A tray's ticket in {longest.name}" if longest else ""
    return [
        Table(title, ["Where a repair's time goes", "Mean time", "Share"], rows),
        *_queue(design),
        *_rough_waits(design),
    ]


def _rough_waits(design: Design) -> list[str]:
    """docs/repairs.md has the errors."""
    zone, repair = layout_of(design).zone, design.repair
    if not (repair and zone.spare_trays and zone.inputs.storm and zone.inputs.crews):
        return []
    if (repair.empty_shelf_probability or 0) < _SELDOM_EMPTY:
        return []
    return [
        "With storms, spare trays, limited crews and a shelf that runs empty, these waits are "
        "rougher than the goodput. `sparing simulate` measures them."
    ]


def _queue(design: Design) -> list[str]:
    """A ticket that queues also meets more nights, which the table counts under working hours."""
    steady = max(steady_states(design), key=lambda state: state[0])[1]
    zone, repair = layout_of(steady).zone, steady.repair
    if repair is None or zone.inputs.week is None or zone.inputs.crews is None:
        return []
    unqueued = repair_times(zone.with_inputs(zone.inputs.with_crews(None)))
    if unqueued is None or repair.hours_h < 1.25 * unqueued.hours_h:
        return []
    return [
        "Tickets that queue for a crew meet more nights and days off. With unlimited crews, the "
        f"wait for working hours would be {short_duration(unqueued.hours_h)}."
    ]


def worst(weeks: Sequence[WeeklyBlocking]) -> WeeklyBlocking:
    """The week with the highest peak."""
    return max(weeks, key=lambda week: week.peak_blocking_probability)


def week_finding(weeks: Sequence[WeeklyBlocking]) -> str:
    """When the job is blocked. A level week has no worst time worth naming."""
    week = worst(weeks)
    peak, least = week.peak_blocking_probability, min(week.blocking_probability)
    if peak < _NEGLIGIBLE:
        return "The job's chance of being blocked stays under 0.01% all week"
    job = f"In {clean(week.phase)[:24]}, the job" if week.phase else "The job"
    if words.share(least) == words.share(peak):
        return f"{job} has a {words.share(peak)} chance of being blocked at all times of the week"
    day, hour = divmod(round(week.peak_at_h) % round(WEEK_H), 24)
    mean = float(np.dot(week.weights, week.blocking_probability))
    if words.share(mean) == words.share(peak):
        return f"{job} has a {words.share(peak)} chance of being blocked for most of the week"
    when = "each day" if _is_daily(week) else f"on {_DAYS[day]}"
    return (
        f"{job} is likeliest to be blocked {when} at about {hour:02}:00: "
        f"{words.share(peak)}, against {words.share(mean)} over the whole week"
    )


def _is_daily(week: WeeklyBlocking) -> bool:
    """Whether every day has the same working hours."""
    minutes = np.arange(0.5, WEEK_H * 60) / 60
    on_duty = np.any([(minutes - start) % WEEK_H < end - start for start, end in week.shifts], 0)
    return bool((on_duty == np.roll(on_duty, 24 * 60)).all())


def week_chart(weeks: Sequence[WeeklyBlocking], like: Sequence[Series]) -> Chart:
    """A curve for each phase, carried on past both ends of the week, with the shifts shaded.

    Each curve takes the colour and the look of that phase's series in `like`.
    """
    from figures.curves import Chart, Series

    series = []
    for week, other in zip(weeks, like, strict=True):
        times, chances = week.times_h, week.blocking_probability
        series.append(
            Series(
                label=clean(week.phase)[:24] if week.phase else "Job blocked",
                x=[times[-1] - WEEK_H, *times, times[0] + WEEK_H],
                y=[chances[-1], *chances, chances[0]],
                colour=other.colour,
                look=other.look,
            )
        )
    top = max(1.08 * worst(weeks).peak_blocking_probability, 2 * _NEGLIGIBLE)
    return Chart(
        series,
        "Time of the week (ticks are at midnight)",
        "Chance of being blocked",
        title=week_finding(weeks),
        y_ticks=lambda share: f"{100 * share:.3g}%",
        y_limits=(0, min(top, 1.02)),
        x_bands=[(*shift, "Working hours") for shift in weeks[0].shifts],
        x_sections=[(24.0 * n, 24.0 * (n + 1), day) for n, day in enumerate(_DAYS)],
    )

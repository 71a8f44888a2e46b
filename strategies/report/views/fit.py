"""Rates fitted to a ledger."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from strategies.ledger.rates import Interval, Rates
from strategies.report import export, words
from strategies.report.document import Block, Document, Table
from strategies.report.views import fitted_pipeline, fitted_storm
from strategies.report.views.ledger import account, caption, columns_used, with_warnings
from strategies.scenario.units import short_duration
from strategies.studies.records.fit import Fit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS = 12


def _hours(hours: float | None) -> str:
    return "–" if hours is None else short_duration(hours)


def _interval(interval: Interval) -> str:
    low, high = interval
    if high == math.inf:
        return f"≥{_hours(low)}" if low else "–"
    return f"{_hours(low)} to {_hours(high)}"


def _finding(result: Fit) -> str:
    if result.mtbf_h is None:
        return (
            f"Nothing failed in {result.up_hours:,.0f} unit-hours, so there is "
            "no estimate; the MTBF "
            f"is at least {_hours(result.mtbf_interval_h[0])}"
        )
    widened = (
        ", widened for bursts" if result.mtbf_widened_interval_h != result.mtbf_interval_h else ""
    )
    repair = f"the MTTR is {_hours(result.mttr_h)}"
    if result.mttr_h is None:
        repair = "no repair has ended" if result.repairs_recorded else "no repair time is recorded"
    return (
        f"A unit's MTBF is {_hours(result.mtbf_h)} (95%: "
        f"{_interval(result.mtbf_widened_interval_h)}{widened}), and {repair}"
    )


def _patterns(result: Fit) -> str:
    return fitted_pipeline.headline(result) + fitted_storm.headline(result)


def _groups(result: Fit) -> dict[str, dict[str, Rates]]:
    units = Rates(**{name: getattr(result, name) for name in Rates.__dataclass_fields__})
    return {
        "": {"Units": units, **({"Whole racks": result.racks} if result.racks else {})},
        "Cause": dict(result.by_cause),
        "Period": {f"{p.start} to {p.end}": p.rates for p in result.by_period},
    }


def _rates_table(name: str, group: dict[str, Rates]) -> Table:
    shown = list(group.items())[: _MOST_ROWS if name == "Cause" else None]
    rows = [
        [
            key,
            f"{r.failures:,}",
            _hours(r.mtbf_h),
            _interval(r.mtbf_widened_interval_h),
            _hours(r.mttr_h),
            _interval(r.mttr_interval_h),
            f"{r.open_repairs:,}",
        ]
        for key, r in shown
    ]
    title = f"The {len(shown)} commonest causes" if len(shown) < len(group) else ""
    return Table(
        title, [name, "Failures", "MTBF", "95% interval", "MTTR", "95% interval", "Open"], rows
    )


def _repairs(result: Fit) -> list[Block]:
    stages = {"Whole repair": result.repair_quantiles_h, **result.stage_quantiles_h}
    rows = [[name, *map(_hours, found.values())] for name, found in stages.items()]
    blocks: list[Block] = [Table("", ["Repair time", "P50", "P90", "P99"], rows)]
    if shapes := result.repair_shapes:
        rows = [
            [
                s.name,
                f"{s.aic - shapes[0].aic:.1f}" if s is not shapes[0] else "0.0",
                _hours(s.fitted_mean_h),
                _inline(s.repair_time),
            ]
            for s in shapes
        ]
        title = "Fitted shapes, best first. Take the MTTR from above, never from a shape."
        blocks.append(
            Table(
                title,
                ["Shape", "AIC above\nthe best", "Its own\nmean", "simulation.repair_time"],
                rows,
            )
        )
    return blocks


def _inline(table: dict[str, object] | None) -> str:
    if table is None:
        return "too extreme to simulate"
    return (
        "{ "
        + ", ".join(f"{key} = {value!r}".replace("'", '"') for key, value in table.items())
        + " }"
    )


def _offenders(result: Fit) -> Block:
    found = result.offenders
    if not found.units:
        return f"No unit is a repeat offender, by a {found.test}."
    rows = [
        [
            o.unit,
            f"{o.failures:,}",
            f"{o.expected_failures:.1f}",
            _hours(o.down_hours),
            f"{o.adjusted_p_value:.2g}",
        ]
        for o in found.units[:_MOST_ROWS]
    ]
    title = (
        f"{words.count(len(found.units), 'repeat offender')}, by a "
        f"{found.test}. Retiring them would "
        f"have avoided {found.share_of_failures:.0%} of failures and "
        f"{found.share_of_downtime:.0%} of "
        f"downtime, for an MTBF of {_hours(found.mtbf_without_h)}; expect somewhat less in future."
    )
    return Table(title, ["Unit", "Failures", "Expected", "Down", "Adjusted p"], rows)


def describe(result: Fit) -> Document:
    groups, verdicts = _groups(result), {True: "holds", False: "FAILS", None: "untested"}
    failing = sum(check.holds is False for check in result.checks)
    blocks: list[Block] = [
        (
            f"{account(result.ledger)} Unit-hours: {result.up_hours:,.0f} up, "
            f"{result.down_hours:,.0f} down, {result.planned_hours:,.0f} planned."
        ),
        columns_used(result.ledger),
        *(_rates_table(name, group) for name, group in groups.items() if group),
    ]
    if result.failures:
        rows = [[c.assumption, verdicts[c.holds], c.finding] for c in result.checks]
        blocks += [
            Table("", ["The models assume", "Here it", "Because"], rows),
            *fitted_pipeline.blocks(result),
            *fitted_storm.blocks(result),
            *(_repairs(result) if result.repairs_recorded else ()),
            _offenders(result),
        ]
    doubts = (
        f" The record breaks {failing} of the models' {len(result.checks)} assumptions."
        if failing
        else ""
    )
    document = Document(
        headline=f"{_finding(result)}.{doubts}{_patterns(result)}",
        blocks=blocks,
        notes=result.notes,
    )
    return with_warnings(document, result.warnings)


def data(result: Fit) -> dict[str, Any]:
    return {k: value for k, value in export.plain(result).items() if value or k != "pipeline"}


def records(result: Fit) -> list[dict[str, Any]]:
    groups = _groups(result)
    return [
        {"group": name.lower() or "all", "name": key, **export.flat(rates)}
        for name, group in groups.items()
        for key, rates in group.items()
    ]


def draw(result: Fit) -> Figure:
    from figures import style
    from figures.curves import Chart, Series, curve_figure

    def chart(
        title: str,
        x_label: str,
        curve: tuple[tuple[float, ...], tuple[float, ...]],
        mean_h: float | None,
        log: bool,
    ) -> Chart:
        hours, share = np.array(curve[0]), np.array(curve[1])
        hours, share = (
            (hours[hours > 0], share[hours > 0]) if log else (np.r_[0, hours], np.r_[1, share])
        )
        series = [
            Series(
                label="Recorded (Kaplan-Meier)",
                x=hours,
                y=share,
                colour=style.PALETTE[0],
                look="step",
            )
        ]
        if len(hours) and mean_h:
            x = (np.geomspace if log else np.linspace)(hours[0], hours[-1], 200)
            series.append(
                Series(
                    label="Exponential",
                    x=x,
                    y=np.exp(-x / mean_h),
                    colour=style.MUTED,
                    look="dashed",
                )
            )
            if result.weibull and not log:
                y = np.exp(-((x / result.weibull.scale_h) ** result.weibull.shape))
                series.append(
                    Series(
                        label=f"Weibull, shape {result.weibull.shape:.2f}",
                        x=x,
                        y=y,
                        colour=style.PALETTE[1],
                    )
                )
        return Chart(
            series,
            x_label,
            "Share that lasts longer",
            title,
            x_log=log and len(hours) > 1,
            y_ticks=style.percent,
            y_limits=(0 if log else None, None),
        )

    lives, repairs = result.lifetime_survival, result.repair_survival
    return curve_figure(
        [
            chart(
                "Time to the next failure",
                "Up hours",
                (lives.hours, lives.share),
                result.mtbf_h,
                False,
            ),
            chart(
                "Time to repair", "Hours down", (repairs.hours, repairs.share), result.mttr_h, True
            ),
        ][: 2 if result.repairs_recorded else 1]
        + fitted_storm.charts(result),
        title=_finding(result) + (f".{_patterns(result)}".removesuffix(".")),
        subtitle=f"{caption(result.ledger, result.warnings)} The dashed curves are for "
        "independent failures and exponential times.",
    )

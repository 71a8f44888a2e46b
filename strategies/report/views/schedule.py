"""A design's reserve in each phase of the cluster's life, as a table and as charts."""

from __future__ import annotations

from itertools import accumulate
from typing import TYPE_CHECKING

from strategies.report import words
from strategies.report.document import Table, clean
from strategies.scenario.schema import Scenario
from strategies.scenario.units import HOURS_PER_YEAR, short_duration
from strategies.search.design import Design, held_by, layout_of, steady_states

if TYPE_CHECKING:
    from figures.curves import Chart

_HOURS_PER_MONTH = HOURS_PER_YEAR / 12


def tables(design: Design) -> list[Table]:
    """The schedule, if the life has phases."""
    header = ["Phase", "Lasts", "Reserved\nblocks", "Job\n(GPUs)", "Checkpoint\nperiod"]
    header += ["Job\nblocked", "CETT", "Goodput\n(GPUs)"]
    rows = [
        [
            phase.name,
            _length(phase.lasts_h),
            words.by_zone(words.in_zones(phase, "reserved_blocks")),
            f"{phase.job_gpus:,}",
            short_duration(phase.checkpoint_period_h),
            words.share(phase.blocking_probability),
            f"{phase.cett:.2%}",
            f"{phase.goodput_gpus:,.0f}",
        ]
        for phase in design.phases
    ]
    if not layout_of(design).zone.inputs.needs.trains:
        for row in (header, *rows):
            del row[4]  # There are no checkpoints.
    return [Table(f"The schedule for {design.label}", header, rows)] if rows else []


def charts(designs: list[Design], scenario: Scenario) -> list[Chart]:
    """The share of blocks in reserve and the goodput, month by month, for some designs."""
    from figures import style
    from figures.curves import Chart, Series

    phases = designs[0].phases
    months = list(accumulate((p.lasts_h / _HOURS_PER_MONTH for p in phases), initial=0.0))
    rules = [
        (start, f"Start of {clean(p.name)[:24]}")
        for start, p in zip(months[1:-1], phases[1:], strict=True)
    ]

    def steps(design: Design, values: list[float], label: str) -> Series:
        colour = words.colour(scenario, design.strategy)
        return Series(label=label, x=months, y=[*values, values[-1]], colour=colour, look="step")

    reserves = [
        steps(
            d,
            [_reserved_share(steady) for _, steady in steady_states(d)],
            f"{d.label}: {words.reserves(d).replace(' → ', ', ')} blocks",
        )
        for d in designs
    ]
    goodputs = [steps(d, [p.goodput_gpus for p in d.phases], d.label) for d in designs]
    return [
        Chart(
            reserves,
            "Months in service",
            "Share of the blocks in reserve",
            y_ticks=style.percent,
            y_limits=(0, None),
        ),
        Chart(
            goodputs, "Months in service", "Goodput (GPUs)", y_limits=(0, None), x_rules=rules[:4]
        ),
    ]


def _reserved_share(design: Design) -> float:
    return 1 - held_by(design).blocks.item() / layout_of(design).zone.site_blocks


def _length(hours: float) -> str:
    months = hours / _HOURS_PER_MONTH
    return f"{months:,.3g} months" if months >= 2 else short_duration(hours)

"""A simulation beside the analytic model."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from strategies.arrays import Bools, Floats
from strategies.report import export, words
from strategies.report.document import Block, Document, Table, clean
from strategies.scenario.hours import WEEK_H
from strategies.scenario.strategy_id import id_of
from strategies.search.design import Design, longest_phase
from strategies.simulation.run_length import Quantile, RunLength
from strategies.studies.simulate import Simulation
from strategies.studies.simulated_history import timeline_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_WEEKS_MARKED = 26
"""Over a longer stretch, the nights and weekends could not be told apart."""
_NO_CETT = 5e-5
"""Less is shown as 0.00%, beside which a relative error means nothing."""


def beside_model(design: Design, cett: float, losses: Mapping[str, float]) -> list[list[str]]:
    """Rows of a name, a simulated share and the model's."""
    rows = [("Kept work (CETT)", cett, design.cett)]
    rows += [(words.loss_name(k), share, design.losses.get(k, 0)) for k, share in losses.items()]
    return [[name, words.share(found), words.share(expected)] for name, found, expected in rows]


def _quantile(quantile: Quantile) -> str:
    low, high = quantile.interval_h
    digits = 0 if quantile.hours > 300 else 1 if quantile.hours > 3 else 2
    upper = "more" if high == math.inf else f"{high:,.{digits}f}"
    return f"{quantile.hours:,.{digits}f} ({low:,.{digits}f} to {upper})"


def _run_length(length: RunLength) -> Table:
    return Table(
        f"{length.runs:,} jobs of {length.work_h:,.6g} h of work, with 95% intervals",
        ["", "Hours to finish", "Longest stall (h)"],
        [
            [name.upper(), _quantile(finish), _quantile(length.longest_stall[name])]
            for name, finish in length.finish.items()
        ],
    )


def _with_margin(cett: float, interval: tuple[float, float]) -> str:
    spread = interval[1] - cett
    return f"{cett:.2%} ± {spread:.{2 if spread > 1e-4 else 3}%}"


def _phases(result: Simulation, header: list[str]) -> Table:
    rows = []
    for phase in result.phases:
        cett = _with_margin(phase.cett, phase.cett_interval)
        rows.append([phase.name, "Kept work (CETT)", cett, f"{phase.analytic_cett:.2%}"])
        blocked = (phase.blocking_probability, phase.analytic_blocking_probability)
        empty = (phase.empty_shelf_probability, phase.analytic_empty_shelf_probability)
        for name, shares in (
            ("Time the job is blocked", blocked),
            ("Time the shelf is empty", empty),
        ):
            if None not in shares:
                rows.append(["", name, *(format(share, ".2%") for share in shares)])
    return Table("Each phase, with the 95% interval of its CETT", ["Phase", *header], rows)


def _repair(result: Simulation, header: list[str]) -> Table:
    """Only the stages that the scenario has."""
    repair, inputs = result.repair, result._process.inputs
    figures = (
        ("Waiting for a part (h)", "part_h", ",.2f", inputs.stock),
        ("Waiting for working hours (h)", "hours_h", ",.2f", inputs.week),
        ("Waiting for a crew (h)", "crew_h", ",.2f", inputs.crews),
        ("Hands on (h)", "hands_on_h", ",.2f", True),
        ("Tests (h)", "tests_h", ",.2f", inputs.tests_h.item()),
        ("Time the shelf is empty", "empty_shelf_probability", ".2%", inputs.stock),
        ("Mean backorders (trays)", "mean_backorders", ",.2f", inputs.stock),
    )
    sources = [each for each in (repair, result.design.repair) if each]
    rows = [
        [name, *(_figure(getattr(source, key), form) for source in sources)]
        for name, key, form, is_used in figures
        if is_used
    ]
    longest = longest_phase(result.design)
    title = "A ticket's mean time in each stage" + (", and the shelf" if inputs.stock else "")
    title += f", in {clean(longest.name)[:24]}" if longest else ""
    return Table(title, header[: 1 + len(sources)], rows)


def _figure(value: float, form: str) -> str:
    return "no tickets" if math.isnan(value) else format(value, form)


def describe(result: Simulation) -> Document:
    design = result.design
    rows = beside_model(design, result.cett, result.losses)
    for name, form, *values in (
        (
            "Time the job is blocked",
            ".2%",
            result.blocking_probability,
            design.blocking_probability,
        ),
        ("Interruptions per hour", ".4g", result.interruptions_per_h, design.interruptions_per_h),
        ("Crews busy", ".1%", result.crew_utilisation, design.crew_utilisation),
        ("Goodput (GPUs)", ",.0f", result.goodput_gpus, design.goodput_gpus),
        ("Idle GPUs for backfill", ",.0f", result.backfill_gpus, design.backfill_gpus),
    ):
        if None not in values:
            rows.append([name, *(format(value, form) for value in values)])
    header = ["", "Simulated", f"{result.model.capitalize()} model"]
    subject = f"{design.label} with {words.spares_of(design)}"
    error = f", a relative error of {design.cett / result.cett - 1:+z.2%}"
    if result.cett < _NO_CETT:
        error = ""
    if "resizing" in result.losses:
        header[1:] = ["Simulated,\nresized", f"{header[2]},\nfixed size"]
        subject = f"{design.label}, resized by operators,"
        error = f" at a fixed size, with {words.spares_of(design)}"
    blocks: list[Block] = [Table(words.context(result.scenario), header, rows)]
    if result.phases:
        blocks.append(_phases(result, header))
    if result.repair:
        blocks.append(_repair(result, header))
    if result.scenario.cluster.unequal and result.crew_utilisation is not None:
        blocks.append(
            "The simulated figures for crews and repairs are means over all zones, and the "
            "model's are the largest zone's."
        )
    if result.run_length:
        blocks.append(_run_length(result.run_length))
    blocks.append(
        f"{result.failures:,} failures in {result.hours:,.0f} h: {result.replications:,} "
        f"replications, each after a warm-up of {result.warm_up_h:,.0f} h; seed {result.seed}."
    )
    return Document(
        headline=f"{subject} has a "
        f"simulated CETT of {_with_margin(result.cett, result.cett_interval)} (95% "
        f"interval). The {result.model} model gives {design.cett:.2%}{error}.",
        blocks=blocks,
    )


def records(result: Simulation) -> list[dict[str, Any]]:
    data = export.plain(result)
    summary = {
        k: v
        for k, v in data.items()
        if k not in ("scenario", "findings", "notes", "warnings", "assumptions")
        and (k, v) != ("repair", None)
    }
    return [export.flat(summary)]


def _spans(hours: Floats, holds: Bools) -> list[tuple[float, float]]:
    """The start and end of each stretch in which something holds, until the next hour given."""
    changes = np.flatnonzero(np.diff(holds, prepend=False, append=False))
    ends = np.append(hours, hours[-1])[changes].tolist()
    return list(zip(ends[::2], ends[1::2], strict=True))


def draw(result: Simulation) -> Figure:
    from figures import style
    from figures.curves import Chart, Series, curve_figure

    design, reserved = result.design, result.design.reserved_blocks
    hours, timeline = timeline_of(result)
    down = timeline.short + reserved
    colour = words.colour(result.scenario, id_of(design))
    lacking = result.losses.get("shrunk")
    shrunk = f", and loses {words.share(lacking)} of GPU time to running short" if lacking else ""
    down_label = "Blocks down or drained" if result._process.inputs.drain else "Blocks down"
    y_label, rule = f"{down_label} in the worst zone", f"Spare blocks: {reserved:,}"
    if isinstance(words.in_zones(design, "reserved_blocks"), tuple):
        down, reserved, rule = timeline.short, 0, "No spare block left"
        down_label += ", less the zone's reserve"
        y_label += ",\nless its reserve" + " at the start" * ("resizing" in result.losses)
    top = 1.15 * max(down.max(), reserved, 1)
    series = [Series(label=down_label, x=hours, y=down, colour=colour, look="step")]
    subject = f"With {words.spares_of(design)} per zone"
    rules = [(float(reserved), rule)]
    if "resizing" in result.losses:  # The reserve changes, so no one line shows when it runs out.
        subject, rules = "Resized by operators", []
        shrunk = f"; its CETT is {result.cett:.1%}, against {design.cett:.1%} at a fixed size"
    elif (short := down > reserved).any():
        shade = np.where(short, top, 0)
        series.insert(
            0, Series(label="Short of blocks", x=hours, y=shade, colour=style.FAINT, look="area")
        )
    marked = [("Storm", timeline.storm), ("Shelf empty", timeline.shelf_empty)]
    unmarked = ""
    if hours[-1] <= _MOST_WEEKS_MARKED * WEEK_H:
        marked.append(("Crews off duty", timeline.off_duty))
    elif timeline.off_duty.any():
        unmarked = " The stretch is too long to show the hours off duty."
    chart = Chart(
        series,
        "Time (h)",
        y_label,
        y_limits=(1.15 * min(down.min(), 0), top),
        y_rules=rules,
        strips=[(name, _spans(hours, holds)) for name, holds in marked if holds.any()],
    )
    longest = longest_phase(design)
    stretch = f"stretch of {clean(longest.name)[:24]}" if longest else "stretch"
    return curve_figure(
        [chart],
        title=f"{subject}, {design.label} is blocked "
        f"{words.share(result.blocking_probability)} of the time{shrunk}",
        subtitle=f"{words.context(result.scenario)} One simulated {stretch}, sampled at "
        f"{len(hours):,} moments; the title is over all {result.hours:,.0f} h.{unmarked}",
    )

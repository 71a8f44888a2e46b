"""One design in detail."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from strategies.report import export, words
from strategies.report.assumptions import of_scenario
from strategies.report.document import Document, Table, clean
from strategies.report.views import repairs, schedule
from strategies.scenario.strategy_id import id_of
from strategies.scenario.units import short_duration
from strategies.search.design import Design, layout_of, longest_phase, steady_states
from strategies.search.optimize import Evaluation, goodput_along

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_BY_ZONE = ("Blocks per zone", "Reserved blocks", "Spares needed", "Stranded blocks")


def facts_table(design: Design, title: str) -> Table:
    rows = [
        ["Job size (GPUs)", f"{design.job_gpus:,}"],
        ["Blocks per zone", f"{design.blocks_per_zone:,}"],
        ["Reserved blocks", f"{design.reserved_blocks:,}"],
        ["Spares needed", f"{design.spares_needed:,}"],
        ["Stranded blocks", f"{design.stranded_blocks:,}"],
        ["Time blocked", words.share(design.blocking_probability)],
        ["The job's own effective time (ETTR)", words.share(design.ettr)],
        ["Job MTBF", short_duration(design.job_mtbf_h)],
        ["Chance of a day undisturbed", words.share(design.undisturbed_day_probability)],
        ["A block runs out of trays after", short_duration(design.tray_outage_mtbf_h)],
        ["Checkpoint period", short_duration(design.checkpoint_period_h)],
        ["Hardware scale", f"{design.hardware_scale:.3f}"],
        ["LLM scale", f"{design.llm_scale:.3f}"],
    ]
    if not (inputs := layout_of(design).zone.inputs).needs.trains:
        rows = [row for row in rows if row[0] != "Checkpoint period"]
    if inputs.restarts or inputs.swap_h is not None:
        rows.insert(-2, ["Mean restart", short_duration(design.restart_h)])
    if design.backfill_gpus is not None:
        rows.append(["Idle GPUs for backfill, on average", f"{design.backfill_gpus:,.0f}"])
    if design.crew_utilisation is not None:
        rows.append(["Crews busy", f"{design.crew_utilisation:.1%}"])
    if drained := layout_of(design).zone.drained_blocks:
        rows.insert(3, ["Drained for maintenance", f"{drained:,}"])
    if design.zones:  # `zone_tables` has the counts of blocks.
        rows = [row for row in rows if row[0] not in _BY_ZONE]
        title += " Crews and repairs are the largest zone's." * bool(design.crew_utilisation)
    return Table(title, ["", ""], rows + repairs.stock_rows(design))


def zone_tables(design: Design) -> list[Table]:
    """A row for each zone, if they differ."""
    rows = [
        [
            *(f"{n:,}" for n in (number, z.racks, z.blocks, z.reserved_blocks)),
            *(f"{n:,}" for n in (z.spares_needed, z.stranded_blocks)),
            words.share(z.short_probability),
        ]
        for number, z in enumerate(design.zones, 1)
    ]
    header = ["Zone", "Racks", "Blocks", *(name.replace(" ", "\n") for name in _BY_ZONE[1:])]
    longest = longest_phase(design)
    title = f"The zones in {clean(longest.name)}" if longest else ""
    return [Table(title, [*header, "Time\nshort"], rows)] if rows else []


def _scope(design: Design) -> str:
    if (longest := longest_phase(design)) is None:
        return ""
    return f" Time blocked and ETTR are means over the life, and the rest is for {longest.name}."


def assumptions(result: Evaluation) -> list[str]:
    return of_scenario(result.scenario)


def describe(result: Evaluation) -> Document:
    design, gpus = result.design, result.scenario.cluster.gpus
    shares = {"Kept work (CETT)": design.cett}
    shares |= {words.loss_name(name): share for name, share in design.losses.items()}
    return Document(
        headline=f"{words.design_phrase(design, result.scenario)} give a goodput of "
        f"{design.goodput_gpus:,.0f} GPUs at {design.cett:.1%} CETT{words.with_backfill(design)}."
        + words.shortfall(design, result.scenario),
        blocks=[
            facts_table(design, words.context(result.scenario) + _scope(design)),
            *zone_tables(design),
            *schedule.tables(design),
            *repairs.shelf_tables(design, result.scenario),
            Table(
                "",
                ["Where the GPU time goes", "Share", "GPUs"],
                [[name, words.share(part), f"{part * gpus:,.0f}"] for name, part in shares.items()],
            ),
            *repairs.tables(design),
            *([f"{repairs.week_finding(result.week)}."] if result.week else []),
        ],
    )


def data(result: Evaluation) -> dict[str, Any]:
    plain = export.plain(result)
    return {**plain.pop("design"), **plain}


def records(result: Evaluation) -> list[dict[str, Any]]:
    record = export.flat(result.design)
    if result.week:
        week = repairs.worst(result.week)
        record["week.peak_at_h"] = week.peak_at_h
        record["week.peak_blocking_probability"] = week.peak_blocking_probability
    return [record]


def draw(result: Evaluation) -> Figure:
    from figures.curves import Chart, Series
    from figures.style import INK, tint
    from figures.waterfall import waterfall_figure

    design = result.design
    colour = words.colour(result.scenario, id_of(design))
    reserves, series = result.reserves, []
    goodputs: list[Series] = []
    for n, (_, steady) in enumerate(steady_states(design)):
        goodput = goodput_along(steady, reserves) if design.phases else result.goodput_by_reserve
        name = clean(design.phases[n].name)[:24] if design.phases else "Goodput"
        shade = tint(colour, 0.6 * (1 - (n + 1) / len(design.phases))) if design.phases else colour
        series.append(
            Series(
                label=name,
                x=reserves,
                y=goodput,
                colour=shade,
                look="dashed" if (len(design.phases) - n) % 2 == 0 and design.phases else "line",
            )
        )
        goodputs.append(series[-1])
        if design.group_gpus:
            fits = np.isin(reserves, layout_of(design).zone.reserves)
            name = (
                "_" * bool(n) + "Fits the placement rule"
            )  # An underscore keeps it off the legend.
            series.append(
                Series(label=name, x=reserves[fits], y=goodput[fits], colour=INK, look="dots")
            )
    x, y = zip(
        *((d.reserved_blocks, d.goodput_gpus) for _, d in steady_states(design)), strict=True
    )
    series.append(Series(label="This design", x=x, y=y, colour=INK, look="star"))
    needed = [(design.spares_needed, f"Spares needed: {design.spares_needed:,}")]
    largest = max(design.losses, key=design.losses.__getitem__)
    return waterfall_figure(
        {words.loss_name(name): share for name, share in design.losses.items()},
        left_label="Kept work (CETT)",
        colour=colour,
        x_label="Share of all GPU time",
        beside=Chart(
            series=series,
            x_label="Reserved blocks in the largest zone, with the rest in step"
            if design.zones
            else "Reserved blocks per zone",
            y_label="Goodput (GPUs)",
            x_rules=[] if design.phases else needed,
            y_limits=(0, None),
            whole_x=True,
        ),
        below=repairs.week_chart(result.week, goodputs) if result.week else None,
        title=f"{design.label} with {words.spares_of(design)} keeps "
        f"{design.cett:.1%} of GPU time; its largest loss is {words.loss_name(largest).lower()}",
        subtitle=f"{words.context(result.scenario)} {words.NOTATION}",
    )

"""The size of a cluster."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from strategies.findings import Note
from strategies.report import export, words
from strategies.report.assumptions import of_scenario
from strategies.report.document import Block, Document, Table
from strategies.report.views.size_limits import limits_of, with_limits
from strategies.scenario.units import short_duration
from strategies.search.design import steady_states
from strategies.studies.size import Point, Sizing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _finding(result: Sizing) -> str:
    racks = f"{words.racks(result.scenario)} ({result.cluster_gpus:,} GPUs)"
    if "goodput" in result.goal:
        return f"A goodput of {result.goal['goodput']:,.0f} takes {racks}"
    if any(finding.cause == Note.PLANNED_FOR_ONE_SIZE for finding in result.findings):
        return f"Of the plans for each size within the limit, the most goodput comes from {racks}"
    return f"The most goodput within the limit comes from {racks}"


def _size_label(result: Sizing) -> str:
    return "Racks in the largest zone" if result.scenario.cluster.unequal else "Racks per zone"


def assumptions(result: Sizing) -> list[str]:
    return of_scenario(result.scenario)


def describe(result: Sizing) -> Document:
    design, scenario = result.design, result.scenario
    stranded = (words.in_zones(each, "stranded_blocks") for _, each in steady_states(design))
    rows = [
        ["Racks in all", f"{scenario.cluster.racks:,}"],
        ["Job size (GPUs)", f"{design.job_gpus:,}"],
        ["Stranded blocks per zone", " → ".join(map(words.by_zone, stranded))],
        ["Job MTBF", short_duration(design.job_mtbf_h)],
        ["Chance of a day undisturbed", words.share(design.undisturbed_day_probability)],
    ]
    if result.power_kw:
        rows.append(["Power", words.power(result.power_kw)])
    if result.purchase_price:
        rows.append(["Purchase price", words.money(result.purchase_price, scenario)])
    blocks: list[Block] = [Table(words.context(scenario), ["", ""], rows)]
    if result.goal.keys() & {"power_kw", "budget"}:
        blocks.append(" ".join(limit.sentence for limit in limits_of(result)))
    if result.unstranded:
        rows = [[f"{p.racks_per_zone:,}", f"{p.goodput_gpus:,.0f}"] for p in result.unstranded]
        blocks.append(
            Table("Nearby sizes that strand nothing", [_size_label(result), "Goodput"], rows)
        )
    elif design.losses["stranded_blocks"]:
        blocks.append("Every nearby size strands some blocks too.")
    return Document(
        headline=f"{_finding(result)}. Use {words.design_phrase(design, scenario)}, for "
        f"{design.goodput_gpus:,.0f} at {design.cett:.1%} CETT.{words.shortfall(design, scenario)}",
        blocks=blocks,
    )


def records(result: Sizing) -> list[dict[str, Any]]:
    data = export.plain(result)
    return [
        export.flat(
            {
                k: data[k]
                for k in (
                    "racks_per_zone",
                    "cluster_gpus",
                    "power_kw",
                    "purchase_price",
                    "design",
                )
            }
        )
    ]


def draw(result: Sizing) -> Figure:
    from figures import style
    from figures.curves import Chart, Look, Series, curve_figure

    def series(label: str, points: Sequence[Point], colour: str, look: Look = "line") -> Series:
        x, y = [p.racks_per_zone for p in points], [p.goodput_gpus for p in points]
        return Series(label=label, x=x, y=y, colour=colour, look=look)

    here = Point(racks_per_zone=result.racks_per_zone, goodput_gpus=result.design.goodput_gpus)
    star = series("Chosen", [here], style.INK, "star")
    clean = (
        [series("Strands nothing", result.unstranded, style.PALETTE[2], "dots")]
        if result.unstranded
        else []
    )
    goal = [(result.goal["goodput"], "Goal")] if "goodput" in result.goal else []
    overview = sorted({*result.curve, here}, key=lambda point: point.racks_per_zone)
    charts = [
        Chart(
            [series("Best design", points, style.MUTED), *marks, star],
            _size_label(result),
            "Goodput (GPUs)",
            title,
            y_rules=goal,
            whole_x=True,
        )
        for title, points, marks in (
            ("A sample of sizes", overview, []),
            ("Every size nearby", result.nearby, clean),
        )
    ]
    limits = limits_of(result)
    return curve_figure(
        [with_limits(chart, limits) for chart in charts],
        title=_finding(result),
        subtitle=(
            f"{words.context(result.scenario)} The strategy and its spares are "
            "optimised at each size." + "".join(f" {limit.sentence}" for limit in limits)
        ),
    )

"""Robust designs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from strategies.report import export, words
from strategies.report.assumptions import of_scenario
from strategies.report.document import Block, Document, Table
from strategies.scenario import keys
from strategies.scenario.strategy_id import id_of
from strategies.studies.uncertainty import Prospect, Uncertainty

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GOALS = {
    "expected": "the most expected goodput",
    "p5": "the best 5th percentile of goodput",
    "regret": "the least worst-case regret",
}
_MOST_CURVES = 4


def _record(prospect: Prospect) -> dict[str, Any]:
    data = export.plain(prospect)
    return {**data.pop("design"), **data}


def _differs(result: Uncertainty) -> bool:
    return result.nominal.design != result.best.design


def _headline(result: Uncertainty) -> str:
    best, central = result.best, result.nominal
    design = (
        f"{best.design.label}, resizing the job once the rates are known"
        if result.resize
        else words.design_phrase(best.design, result.scenario)
    )
    sentence = (
        f"For {_GOALS[result.choose]}, use {design}: {best.expected_goodput_gpus:,.0f} expected, "
        f"and {best.p5_goodput_gpus:,.0f} at P5."
    )
    if _differs(result):
        sentence += (
            f" The best design at the central values, {central.design.label} with "
            f"{words.spares_of(central.design)}, has "
            f"{central.expected_goodput_gpus:,.0f} and {central.p5_goodput_gpus:,.0f}."
        )
    return sentence


def assumptions(result: Uncertainty) -> list[str]:
    return [
        "The job is resized once the true rates are known; only the hardware is fixed."
        if result.resize
        else "The hardware and the job's size are both fixed before the true rates are known.",
        "The uncertain inputs are independent of each other.",
        *of_scenario(result.scenario),
    ]


def describe(result: Uncertainty) -> Document:
    def row(p: Prospect, mark: str = "") -> list[str]:
        return [
            p.design.label + mark,
            "–" if result.resize else words.reserves(p.design),
            *(
                f"{g:,.0f}"
                for g in (p.design.value_gpus, p.expected_goodput_gpus, p.p5_goodput_gpus)
            ),
            *(f"{share:.1%}" for share in (p.expected_regret, p.worst_regret)),
            *([] if result.resize else ["–" if mark else f"{p.chance_best:.0%}"]),
            "–" if mark else f"{p.strategy_chance_best:.0%}",
        ]

    rows, title = (
        [row(p) for p in result.ranking],
        f"{words.context(result.scenario)} {result.samples:,} samples.",
    )
    if all(p.design != result.nominal.design for p in result.ranking):
        rows.append(row(result.nominal, " *"))
        title += (
            " * is the best design at the central values; it is not ranked, nor "
            "counted in the chances."
        )
    header = ["Block\n(spare)", "Reserved\nblocks", "Central\ngoodput", "Expected\ngoodput", "P5"]
    header += ["Mean\nregret", "Worst\nregret", *([] if result.resize else ["Best\nas sized"])]
    chances = (
        "Best if resized is the share of samples in which the strategy wins when every job is "
        "sized for that sample's rates."
    )
    if not result.resize:
        chances = (
            "Best as sized is the share of samples in which the design beats the others in this "
            f"table, each with the reserve shown. {chances}"
        )
    blocks: list[Block] = [Table(title, [*header, "Best if\nresized"], rows), chances]
    if result.sobol:
        inputs = []
        for index in result.sobol:
            span, kind = (
                result.scenario.ranges[index.key],
                keys.numeric_key(result.scenario, index.key).kind,
            )
            inputs.append(
                [
                    words.key_name(index.key, result.scenario),
                    f"{kind.show(span.low)} to {kind.show(span.high)}",
                    span.distribution,
                    "{:.2f} ({:.2f} to {:.2f})".format(
                        index.first_order, *index.first_order_interval
                    ),
                    "{:.2f} ({:.2f} to {:.2f})".format(
                        index.total_order, *index.total_order_interval
                    ),
                ]
            )
        title = (
            f"Shares of the variance of {result.best.design.label}'s goodput "
            "(Sobol indices, 95% intervals)"
        )
        blocks.append(
            Table(title, ["Input", "Range", "Shape", "Alone", "With interactions"], inputs)
        )
    blocks += words.left_out(result.excluded)
    return Document(
        headline=_headline(result),
        blocks=blocks,
    )


def data(result: Uncertainty) -> dict[str, Any]:
    return {
        **export.plain(result),
        "ranking": [_record(p) for p in result.ranking],
        "nominal": _record(result.nominal),
    }


def records(result: Uncertainty) -> list[dict[str, Any]]:
    return [export.flat(_record(p)) for p in result.ranking]


def draw(result: Uncertainty) -> Figure:
    from figures import style
    from figures.curves import Chart, Series, curve_figure

    shown = list(result.ranking[:_MOST_CURVES])
    extra = [] if any(p.design == result.nominal.design for p in shown) else [result.nominal]
    levels = np.linspace(0, 1, 401)
    series = [
        Series(
            label=p.design.label + ("" if result.resize else f" with {words.spares_of(p.design)}"),
            x=np.quantile(p.goodput_samples, levels),
            y=levels,
            colour=words.colour(result.scenario, id_of(p.design)),
            look="dashed" if n >= len(shown) else "line",
        )
        for n, p in enumerate(shown + extra)
    ]
    chart = Chart(
        series,
        "Goodput (GPUs)",
        "Chance of this goodput or less",
        y_ticks=style.percent,
        y_limits=(0, 1),
        y_rules=[(0.05, "P5")],
    )
    spares = "" if result.resize else f" with {words.spares_of(result.best.design)}"
    return curve_figure(
        [chart],
        title=f"{result.best.design.label}{spares} has {_GOALS[result.choose]}",
        subtitle=f"{words.context(result.scenario)} {words.NOTATION} "
        f"{result.assumptions[0]} Further "
        f"right is better.{' Dashed: the best design at the central values.' if extra else ''}",
    )

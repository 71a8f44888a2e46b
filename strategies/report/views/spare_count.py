"""The fewest spares for a job of fixed size."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from strategies.report import export, words
from strategies.report.document import Document, Table
from strategies.report.views.ranking import MOST_BARS, losses_figure
from strategies.studies.fewest_spares import SpareCount

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _finding(result: SpareCount) -> str:
    if not result.scenario.recovery.needs.trains:
        return (
            f"Keeping {result.job_gpus:,} GPUs serving for all but "
            f"{100 * result.blocking_target:g}% of the time takes "
            f"{words.count(result.racks_per_zone, 'rack')} per zone"
        )
    return (
        f"Keeping a job of {result.job_gpus:,} GPUs blocked at most "
        f"{100 * result.blocking_target:g}% "
        f"of the time takes {words.count(result.racks_per_zone, 'rack')} per zone"
    )


def describe(result: SpareCount) -> Document:
    rows = [
        [
            p.design.label,
            *(
                f"{n:,}"
                for n in (
                    p.racks_per_zone,
                    p.design.reserved_blocks,
                    p.design.job_gpus,
                    p.idle_gpus,
                )
            ),
            f"{100 * p.design.blocking_probability:.3g}%",
            f"{p.design.goodput_gpus:,.0f}",
        ]
        for p in result.ranking
    ]
    header = ["Block\n(spare)", "Racks\nper zone", "Spare\nblocks", "Job\nGPUs", "Idle\nGPUs"]
    return Document(
        headline=f"{_finding(result)}, as {words.design_phrase(result.design, result.scenario)}."
        + words.shortfall(result.design, result.scenario),
        blocks=[
            Table(words.context(result.scenario), [*header, "Blocked", "Goodput\n(GPUs)"], rows),
            *words.left_out(result.excluded),
        ],
    )


def records(result: SpareCount) -> list[dict[str, Any]]:
    return [export.flat(provision) for provision in result.ranking]


def draw(result: SpareCount) -> Figure:
    shown = result.ranking[:MOST_BARS]
    return losses_figure(
        [f"{p.design.label}, {p.racks_per_zone:,} racks" for p in shown],
        [p.design for p in shown],
        title=_finding(result),
        subtitle=f"{words.context(result.scenario)} {words.NOTATION} Racks are per zone.",
    )

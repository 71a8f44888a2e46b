"""The fewest spares for a job of fixed size."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from strategies.report import export, words
from strategies.report.document import Document, Table
from strategies.report.views.ranking import MOST_BARS, losses_figure
from strategies.scenario import bills
from strategies.search.design import layout_of, reserve_of
from strategies.studies.fewest_spares import Provision, SpareCount

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _finding(result: SpareCount) -> str:
    if not result.scenario.recovery.needs.trains:
        return (
            f"Keeping {result.job_gpus:,} GPUs serving for all but "
            f"{100 * result.blocking_target:g}% of the time takes "
            f"{words.racks(result.scenario)}"
        )
    return (
        f"Keeping a job of {result.job_gpus:,} GPUs blocked at most "
        f"{100 * result.blocking_target:g}% "
        f"of the time takes {words.racks(result.scenario)}"
    )


def _racks(provision: Provision) -> int | tuple[int, ...]:
    return layout_of(provision.design).zone.inputs.cluster.racks_per_zone


def _bill(result: SpareCount) -> list[str]:
    scenario = result.scenario
    if not (price := bills.purchase_price(scenario)):
        return []
    parts = {name: cost for name, cost in bills.yearly_costs(scenario).items() if cost}
    each = ", ".join(f"{name} {words.money(cost, scenario)}" for name, cost in parts.items())
    draws = f" It draws {words.power(kw)}." if (kw := bills.power_kw(scenario)) else ""
    return [
        f"The cluster for {result.design.label} costs {words.money(price, scenario)} to buy, and "
        f"{words.money(sum(parts.values()), scenario)} a year in all ({each}).{draws}"
    ]


def describe(result: SpareCount) -> Document:
    rows = [
        [
            p.design.label,
            *map(words.by_zone, (_racks(p), reserve_of(p.design), p.design.job_gpus, p.idle_gpus)),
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
            *_bill(result),
            *words.left_out(result.excluded),
        ],
    )


def records(result: SpareCount) -> list[dict[str, Any]]:
    return [export.flat(provision) for provision in result.ranking]


def draw(result: SpareCount) -> Figure:
    shown = result.ranking[:MOST_BARS]
    return losses_figure(
        [f"{p.design.label}, {words.by_zone(_racks(p))} racks" for p in shown],
        [p.design for p in shown],
        title=_finding(result),
        subtitle=f"{words.context(result.scenario)} {words.NOTATION} Racks are per zone.",
    )

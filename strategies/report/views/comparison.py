"""Scenarios side by side."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from strategies.report import export, words
from strategies.report.document import Block, Document, Table, clean
from strategies.report.views.ranking import losses_figure
from strategies.scenario.growth import cluster_at
from strategies.scenario.units import short_duration
from strategies.studies.compare import Comparison, Contender

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BASES = {"gpus": "At equal GPUs", "power": "At equal power", "cost": "At equal purchase price"}


def _finding(result: Comparison) -> str:
    if result.equal == "goodput":
        best = min(result.scenarios, key=lambda c: c.cluster_gpus)
        return (
            f"For a goodput of {result.target:,.0f}, {clean(best.name)} needs the fewest "
            f"GPUs: {best.cluster_gpus:,}"
        )
    best, *rest = sorted(result.scenarios, key=lambda c: -c.design.value_gpus)
    lead = (
        (
            f", {words.lead(best.design.value_gpus, rest[0].design.value_gpus)} more "
            f"than {clean(rest[0].name)}"
        )
        if rest
        else ""
    )
    basis = _BASES.get(result.equal or "", "As given")
    valued = any(c.scenario.backfill_value for c in result.scenarios)
    aim = "value with backfill" if valued else "goodput"
    return f"{basis}, {clean(best.name)} gives the most {aim}: {best.design.value_gpus:,.0f}{lead}"


def _caveat(result: Comparison) -> str:
    scales = [c.design.hardware_scale * c.design.llm_scale for c in result.scenarios]
    said = f" That counts throughput scales from {min(scales):.2f} to {max(scales):.2f}." * (
        max(scales) > 1.05 * min(scales)
    )
    return said + " Some inputs are placeholders." * any(
        c.scenario.placeholders for c in result.scenarios
    )


def _size(c: Contender) -> dict[str, str | None]:
    design, hourly, cluster = c.design, c.cost_per_goodput_gpu_hour, c.scenario.cluster
    return {
        "Zones × racks": f"{cluster.zones:,} × " * (not cluster.unequal)
        + words.by_zone(cluster.racks_per_zone),
        "GPUs": f"{c.cluster_gpus:,}",
        "Power": words.power(c.power_kw) if c.power_kw else None,
        "Purchase price": words.money(c.purchase_price, c.scenario) if c.purchase_price else None,
        "Block (spare) GPUs": design.label,
        "Spare blocks per zone": words.reserves(design),
        "Job MTBF": short_duration(design.job_mtbf_h),
        "Chance of a day undisturbed": words.share(design.undisturbed_day_probability),
        "CETT": f"{design.cett:.1%}",
        "Hardware × LLM scale": f"{design.hardware_scale * design.llm_scale:.3f}",
        "Goodput (GPUs)": f"{design.goodput_gpus:,.0f}",
        "Value with backfill (GPUs)": f"{design.value_gpus:,.0f}"
        if c.scenario.backfill_value
        else None,
        "Cost per goodput GPU-hour": words.money(hourly, c.scenario) if hourly else None,
    }


def _losses(c: Contender) -> dict[str, str | None]:
    return {words.loss_name(name): words.share(share) for name, share in c.design.losses.items()}


def _productivity(c: Contender) -> dict[str, str | None]:
    if (p := c.productivity) is None:
        return {}
    shares = {
        "Scheduling goodput, of all GPU time": p.scheduling_goodput,
        "Runtime goodput, of the GPU time scheduled": p.runtime_goodput,
        "Program goodput, of peak FLOPs in kept work": p.program_goodput,
        "Their product, of the cluster's peak FLOPs": p.overall,
        "Effective training time, of the job's wall clock": c.effective_training_time_ratio,
    }
    return {name: f"{share:.1%}" for name, share in shares.items()}


def _what_if(c: Contender) -> dict[str, str | None]:
    if (w := c.what_if) is None:
        return {}
    gain = w.added_goodput_gpus / c.design.value_gpus if c.design.value_gpus else None
    saved = (
        None
        if w.racks_per_zone is None
        else c.scenario.cluster.racks - cluster_at(c.scenario, w.racks_per_zone).racks
    )
    return {
        "Added goodput (GPUs)": f"{w.added_goodput_gpus:+,.0f}",
        "As a share": None if gain is None else f"{gain:+.1%}",
        "Worth per year, net of bills": None
        if w.yearly_worth is None
        else words.money(w.yearly_worth, c.scenario),
        "Or GPUs saved at the same goodput": None
        if saved is None
        else f"{saved * c.scenario.cluster.rack_gpus:,}",
        "Best block (spare) GPUs": w.design.label,
    }


def describe(result: Comparison) -> Document:
    changes = ", ".join(
        f"{key} is not set" if value is None else f"{key} = {value}"
        for key, value in result.what_if.items()
    )
    blocks: list[Block] = []
    for title, column in (
        ("", _size),
        (f"What if {changes}", _what_if),
        ("Losses, as shares of all GPU time", _losses),
        (
            f"At a model FLOPs utilisation of {result.mfu or 0:.0%} before throughput scales",
            _productivity,
        ),
    ):
        columns = [column(contender) for contender in result.scenarios]
        names = dict.fromkeys(name for cells in columns for name, cell in cells.items() if cell)
        if rows := [[name, *(cells.get(name) or "–" for cells in columns)] for name in names]:
            blocks.append(Table(title, ["", *(c.name for c in result.scenarios)], rows))
    return Document(
        headline=f"{_finding(result)}.{_caveat(result)}",
        blocks=blocks,
    )


def records(result: Comparison) -> list[dict[str, Any]]:
    data = export.plain(result)
    return [export.flat({k: v for k, v in c.items() if k != "scenario"}) for c in data["scenarios"]]


def draw(result: Comparison) -> Figure:
    return losses_figure(
        [
            f"{clean(c.name)[-32:]}\n{c.cluster_gpus:,} GPUs, {c.design.label}"
            for c in result.scenarios
        ],
        [c.design for c in result.scenarios],
        title=_finding(result),
        subtitle=f"Each has its own best design. {words.NOTATION}{_caveat(result)}",
    )

"""Scenarios side by side."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from strategies.report import export, words
from strategies.report.document import Block, Document, Table, clean
from strategies.report.views.ranking import losses_figure
from strategies.scenario.growth import cluster_at
from strategies.scenario.schema import Scenario
from strategies.scenario.units import short_duration
from strategies.search.design import Design
from strategies.search.plans.purchase import Purchase
from strategies.studies.compare import Comparison, Contender

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BASES = {"gpus": "At equal GPUs", "power": "At equal power", "cost": "At equal purchase price"}
_NO_LIMIT = {"Trays in stock": "unlimited", "Crews per zone": "unlimited", "Working hours": "24x7"}


def _finding(result: Comparison) -> str:
    if result.equal == "goodput":
        best, *rest = sorted(result.scenarios, key=lambda c: c.cluster_gpus)
        leaders = [best, *(c for c in rest if c.cluster_gpus == best.cluster_gpus)]
        fewest = "the fewest GPUs: {:,}" if len(leaders) <= len(rest) else "{:,} GPUs"
        return (
            f"For a goodput of {result.target:,.0f}, {_subject(leaders, 'need')} "
            f"{fewest.format(best.cluster_gpus)}"
        )
    best, *rest = sorted(result.scenarios, key=lambda c: -c.design.value_gpus)
    most = best.design.value_gpus
    leaders = [best, *(c for c in rest if math.isclose(c.design.value_gpus, most))]
    valued = any(c.scenario.backfill_value for c in result.scenarios)
    aim = "value with backfill" if valued else "goodput"
    opening = f"{_BASES.get(result.equal or '', 'As given')}, {_subject(leaders, 'give')}"
    if len(leaders) > len(rest):
        return f"{opening} a {aim} of {most:,.0f}"
    second = rest[len(leaders) - 1]
    return (
        f"{opening} the most {aim}: {most:,.0f}, {words.lead(most, second.design.value_gpus)} "
        f"more than {clean(second.name)}"
    )


def _subject(leaders: Sequence[Contender], verb: str) -> str:
    """One scenario and its verb, or several that tie: "a gives", or "a and b each give"."""
    *others, last = (clean(c.name) for c in leaders)
    return f"{', '.join(others)} and {last} each {verb}" if others else f"{last} {verb}s"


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
        **_supply(c.scenario),
        **_capacity(design, c.scenario),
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


def _crews(bought: Purchase) -> tuple[int, ...]:
    """Each phase's, or one number if they are all alike."""
    return bought.crews if len(set(bought.crews)) > 1 else bought.crews[:1]


def _supply(scenario: Scenario) -> dict[str, str | None]:
    bought = Purchase.of(scenario)
    crews = _crews(bought)
    return {
        "Trays in stock": f"{bought.stock_trays:,}" if scenario.repair.stock else None,
        "Crews per zone": ", then ".join(f"{n:,}" if n else "unlimited" for n in crews)
        if any(crews)
        else None,
        "Working hours": bought.hours,
    }


def _capacity(design: Design, scenario: Scenario) -> dict[str, str | None]:
    gpus = scenario.recovery.capacity_gpus
    return {
        "Capacity to serve (GPUs)": f"{gpus:,}" if gpus else None,
        "Hours a year short of it": words.hours_blocked(design) if gpus else None,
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
        "Best block (spare) GPUs": w.design.label,
        "Spare blocks per zone": words.reserves(w.design),
        **_supply(w.scenario),
        **_capacity(w.design, w.scenario),
        "Or GPUs saved at the same goodput": None
        if saved is None
        else f"{saved * c.scenario.cluster.rack_gpus:,}",
    }


def _changes(result: Comparison) -> str:
    return ", ".join(
        f"{key} is not set" if value is None else f"{key} = {value}"
        for key, value in result.what_if.items()
    )


def describe(result: Comparison) -> Document:
    blocks: list[Block] = []
    scenarios = [case.scenario for c in result.scenarios for case in (c, c.what_if) if case]
    limited = {name for each in scenarios for name, cell in _supply(each).items() if cell}
    same_racks = ", on the same racks" * (result.equal == "goodput")
    for title, column in (
        ("", _size),
        (f"What if {_changes(result)}{same_racks}", _what_if),
        ("Losses, as shares of all GPU time", _losses),
        (
            f"At a model FLOPs utilisation of {result.mfu or 0:.0%} before throughput scales",
            _productivity,
        ),
    ):
        columns = [column(contender) for contender in result.scenarios]
        names = dict.fromkeys(
            name for cells in columns for name, cell in cells.items() if cell or name in limited
        )
        if rows := [[n, *(c.get(n) or _NO_LIMIT.get(n, "–") for c in columns)] for n in names]:
            blocks.append(Table(title, ["", *(c.name for c in result.scenarios)], rows))
    return Document(
        headline=f"{_finding(result)}.{_caveat(result)}",
        blocks=blocks,
    )


def records(result: Comparison) -> list[dict[str, Any]]:
    rows = export.plain(result)["scenarios"]
    for row, c in zip(rows, result.scenarios, strict=True):
        for cells, case in ((row, c), (row["what_if"], c.what_if)):
            if case:
                del cells["scenario"]
                cells |= _bought(case.scenario)
    return [export.flat(row) for row in rows]


def _bought(scenario: Scenario) -> dict[str, object]:
    """The stock, crews and hours that a scenario limits. Phases' crews are given in turn."""
    bought = Purchase.of(scenario)
    crews = _crews(bought)
    cells = {
        "stock_trays": bought.stock_trays if scenario.repair.stock else None,
        "crews": " ".join(map(str, crews)) if any(crews) else None,
        "hours": bought.hours,
    }
    return {name: cell for name, cell in cells.items() if cell is not None}


def draw(result: Comparison) -> Figure:
    names, designs = [], []
    for c in result.scenarios:
        cases = [("", c.design, c.scenario)]
        cases += [(", what if", c.what_if.design, c.what_if.scenario)] if c.what_if else []
        for case, design, scenario in cases:
            gpus = scenario.cluster.gpus
            names.append(f"{clean(c.name)[-32:]}{case}\n{gpus:,} GPUs, {design.label}")
            designs.append(design)
    changes = f" The what-if is {clean(_changes(result))}." if result.what_if else ""
    return losses_figure(
        names,
        designs,
        title=_finding(result),
        subtitle=f"Each has its own best design.{changes} {words.NOTATION}{_caveat(result)}",
    )

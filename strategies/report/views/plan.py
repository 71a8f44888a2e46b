"""A plan: what to reserve, stock and staff."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from strategies.report import export, words
from strategies.report.assumptions import of_scenario
from strategies.report.document import Block, Document, Table, clean
from strategies.report.views import schedule
from strategies.scenario import bills
from strategies.scenario.strategy_id import id_of
from strategies.scenario.units import HOURS_PER_YEAR, short_duration
from strategies.search.design import layout_of, schedule_of, steady_states
from strategies.search.plans.alternatives import Alternative, Curve
from strategies.studies.plan import Plan

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from figures.curves import Chart, Series

_NOUNS = {"reserve": "spare block", "stock": "tray", "crews": "crew"}
_AXES = {
    "stock": "Trays in stock",
    "crews": "Crews on duty in each zone",
    "reserve": "Spare blocks in each zone",
}
_HIGHEST_SHOWN = 1.02
"""Charts stop at this multiple of the plan's cost, so that the lowest point can be seen."""
_MARK = 0.04
"""The height of a mark above a chart, as a share of the chart's."""


def _crews(result: Plan) -> list[int]:
    """The crews in each phase; none if they are unlimited."""
    return list(filter(None, [phase.crews for phase in result.phases] or [result.crews]))


def _hourly(amount: float, result: Plan) -> str:
    """A price with enough digits to tell a plan from its neighbours."""
    if not math.isfinite(amount):
        return "–"
    digits = f"{amount:,.{max(0, 4 - math.floor(math.log10(amount)))}f}"
    return f"${digits}" if result.currency == "$" else f"{digits} {clean(result.currency)}"


def _trays(number: int) -> str:
    return words.count(number, "tray") if number else "no trays"


def _advice(result: Plan) -> str:
    orders = [f"Use {words.design_phrase(result.design, result.scenario)}"]
    drained = layout_of(result.design).zone.drained_blocks
    if 0 < drained <= min(np.min(reserved) for reserved in schedule_of(result.design)):
        orders[0] += f" (the maintenance drain holds {drained:,} of the spare blocks)"
    if result.stock_trays is not None:
        orders.append(f"stock {_trays(result.stock_trays)}")
    if result.technicians:
        people = [phase.technicians or 0 for phase in result.phases] or [result.technicians]
        orders.append(
            f"keep {words.in_turn(_crews(result), 'crew')} on duty in each zone, "
            f"{result.hours or 'round the clock'}, which takes "
            f"{words.in_turn(people, 'technician')} in all"
        )
    money = partial(words.money, scenario=result.scenario)
    gives = f"a goodput of {result.design.goodput_gpus:,.0f} GPUs"
    if result.scenario.backfill_value:
        gives += f", and a value of {result.design.value_gpus:,.0f} with backfill,"
    return (
        f"{'; '.join(orders)}. That gives {gives} for "
        f"{money(result.yearly_cost)} a year, or {money(result.cost_per_goodput_gpu_hour)} a "
        "GPU-hour."
    )


def _bill(result: Plan) -> Table:
    scenario, money = result.scenario, partial(words.money, scenario=result.scenario)
    bought = {"hardware": bills.hardware_price(scenario), "stock": bills.stock_price(scenario)}
    rows = [
        [
            name.capitalize(),
            money(bought[name]) if name in bought else "",
            money(yearly),
            words.share(yearly / result.yearly_cost),
        ]
        for name, yearly in result.yearly_cost_parts.items()
        if yearly
    ]
    rows.append(["Total", money(sum(bought.values())), money(result.yearly_cost), ""])
    return Table(f"{words.context(scenario)} The bill:", ["", "To buy", "Per year", "Share"], rows)


def _shelf(result: Plan) -> list[str]:
    """How often the stock runs out and for how long, in each phase."""
    if result.empty_shelf_probability is None:
        return []
    if not result.stock_trays:
        return ["With no stock, any part that a repair needs is ordered then, and is waited for."]
    places = [f" in {clean(phase.name)}" for phase in result.phases] or [""]
    chances, waits = [], []
    for place, (_, steady) in zip(places, steady_states(result.design), strict=True):
        assert steady.repair is not None
        chances.append(words.share(steady.repair.empty_shelf_probability or 0) + place)
        wait_h = steady.repair.part_h
        waits.append(short_duration(wait_h) if wait_h >= 1 / 3600 else "under 1 s")
    return [
        f"The chance of an empty shelf is {', then '.join(chances)}. A ticket's mean wait "
        f"for its parts is {', then '.join(waits)}."
    ]


def _schedule(result: Plan) -> list[Table]:
    """The design's schedule, with the staff of each phase beside its reserve."""
    tables = schedule.tables(result.design)
    if not (tables and result.crews):
        return tables
    (table,) = tables
    rows = [
        [*row[:3], f"{phase.crews:,}", f"{phase.technicians:,}", *row[3:]]
        for row, phase in zip(table.rows, result.phases, strict=True)
    ]
    header = [*table.header[:3], "Crews\na zone", "Tech-\nnicians", *table.header[3:]]
    return [replace(table, header=header, rows=rows)]


def _change(other: Alternative, result: Plan) -> str:
    if other.step:
        noun = f"{'more' if other.step > 0 else 'fewer'} {_NOUNS[other.change]}"
        where = " in stock" if other.change == "stock" else " a zone"
        when = f" in {other.phase}" if other.phase else ""
        if other.change == "reserve" and other.reserves_by_zone:  # Not every zone takes the step.
            phases = [phase.name for phase in result.phases]
            reserves = other.reserves_by_zone[phases.index(other.phase) if other.phase else 0]
            return f"{noun.capitalize()}s{when}: {words.by_zone(reserves)}"
        return words.count(abs(other.step), noun) + where + when
    strategy = id_of(other).label
    return f"Hours {other.hours}" if other.change == "hours" else f"Strategy {strategy}"


def _rival(other: Alternative, result: Plan) -> str:
    """What a rival's own plan holds."""
    held = [words.spare_blocks(other.reserves_by_zone or other.reserved_blocks)]
    if "repair.stock.trays" in result.chosen:
        held.append(_trays(other.stock_trays or 0))
    if "repair.crews" in result.chosen:
        held.append(words.in_turn(other.crews, "crew"))
    if other.change == "hours":
        held.insert(0, id_of(other).label)
    elif "repair.hours" in result.chosen:
        held.append(str(other.hours))
    return f"{_change(other, result)} is priced with a plan of its own: {'; '.join(held)}."


def _rivals(result: Plan) -> str:
    """A sentence for each rival. The next best strategy may be one that other hours have chosen."""
    by_hours = [replace(o, change="strategy") for o in result.alternatives if o.change == "hours"]
    return " ".join(
        f"{_change(other, result)} is best with that same plan for {clean(other.hours or '')}."
        if other in by_hours
        else _rival(other, result)
        for other in result.alternatives
        if not other.step
    )


def _alternatives(result: Plan) -> list[Block]:
    def signed(amount: float) -> str:
        shown = words.money(amount, result.scenario)
        return "0" if abs(amount) < 0.5 else "+" * (amount > 0) + shown

    def unpriced(other: Alternative) -> bool:
        return other.change in ("stock", "crews") and not other.added_yearly_cost

    rows = [
        [
            _change(other, result),
            "no price" if unpriced(other) else signed(other.added_yearly_cost),
            f"{other.added_goodput_gpus:+z,.1f}",
            _hourly(other.cost_per_goodput_gpu_hour, result),
            signed(other.yearly_worth),
        ]
        for other in result.alternatives
    ]
    if not rows:
        return []
    title = (
        "What each change would do. Its worth is the goodput that it adds, at the plan's "
        f"{_hourly(result.cost_per_goodput_gpu_hour, result)} a GPU-hour, less what it adds to "
        "the bill."
    )
    header = [
        "Change",
        "Bill\nper year",
        "Goodput\n(GPUs)",
        "Cost of a\nGPU-hour",
        "Worth\nper year",
    ]
    return [Table(title, header, rows), *filter(None, [_rivals(result)])]


def assumptions(result: Plan) -> list[str]:
    scenario = result.scenario
    assert scenario.cost
    years = scenario.cost.lifetime / HOURS_PER_YEAR
    said = [
        "Among the choices that the scenario leaves open, the plan has the least yearly cost for "
        f"each GPU of goodput. Purchases are spread evenly over {years:.3g} years, with no "
        "discounting, and every GPU is paid for, idle or not."
    ]
    if result.stock_trays is not None:
        said.append("The stock is bought once. The parts that repairs use up are not in the bill.")
    if result.technicians:
        said.append(
            f"A crew on duty is one technician, who works {result.working_week_h:g} hours a week, "
            "with nothing added for leave. Crews are paid for the hours that they are on duty, at "
            "the same rate by night as by day."
        )
    doubts = []
    if result.chosen and scenario.recovery.needs.runs_in_groups:
        doubts.append(f"with {scenario.recovery.scheme} recovery")
    if "repair.crews" in result.chosen and scenario.failures.storm and scenario.repair.stock:
        doubts.append("in storms, when a queue for crews saves parts")
    if doubts:
        said.append(
            "The search takes it that more stock or crews never lower goodput, which is not "
            f"certain {', or '.join(doubts)}. No single step from the plan does better."
        )
    return [*said, *of_scenario(scenario)]


def describe(result: Plan) -> Document:
    blocks: list[Block] = [
        _bill(result),
        *_shelf(result),
        *_schedule(result),
        *_alternatives(result),
        *words.left_out(result.excluded),
    ]
    shortfall = words.shortfall(result.design, result.scenario)
    return Document(headline=_advice(result) + shortfall, blocks=blocks)


def records(result: Plan) -> list[dict[str, Any]]:
    data = export.plain(result)
    left_out = (
        "scenario",
        "chosen",
        "alternatives",
        "excluded",
        "findings",
        "notes",
        "warnings",
        "assumptions",
    )
    own = {key: value for key, value in data.items() if key not in left_out}
    return [export.flat({"change": "plan", **own}), *map(_record, result.alternatives)]


def _record(other: Alternative) -> dict[str, Any]:
    """An alternative's row, which shares the plan's columns where it can."""
    data = export.plain(other)
    design = {
        key: data.pop(key) for key in ("block_gpus", "spare_gpus", "degraded_gpus") if key in data
    }
    reserves, crews = data.pop("reserved_blocks"), data.pop("crews") or None
    if len(reserves) == 1:
        design["reserved_blocks"], data["crews"] = reserves[0], crews and crews[0]
    else:
        data["phases"] = [
            {"reserved_blocks": reserved, "crews": crews and crews[phase]}
            for phase, reserved in enumerate(reserves)
        ]
    return export.flat({**data, "design": design})


def draw(result: Plan) -> Figure:
    from figures.curves import curve_figure

    curves = result._curves()
    kinds = [kind for kind in _AXES if any(curve.change == kind for curve in curves)][:2]
    charts = [_chart([c for c in curves if c.change == kind], result) for kind in kinds]
    amounts = {
        "stock": f"{_trays(result.stock_trays or 0)} in stock",
        "crews": f"{words.in_turn(_crews(result) or [0], 'crew')} a zone",
        "reserve": f"{words.spares_of(result.design)} a zone",
    }
    price = words.money(result.cost_per_goodput_gpu_hour, result.scenario)
    hours = f", hours {clean(result.hours)[:60]}" if result.hours else ""
    return curve_figure(
        charts,
        title=f"Goodput costs {price} a GPU-hour with {', and '.join(amounts[k] for k in kinds)}",
        subtitle=f"{words.context(result.scenario)} Strategy {result.design.label}{hours}. Each "
        "curve changes one amount of the plan"
        + (", with the best reserve at each point." if "reserve" not in kinds else "."),
    )


def _off_scale(curves: list[Curve], colours: list[str], bottom: float, top: float) -> list[Series]:
    """Marks for the amounts that cost more than `top`, in the colours of their curves.

    Marks at the same amount are stacked, so that none hides another.
    """
    from figures import style
    from figures.curves import Series

    marks, stacked = [], Counter[int]()
    for curve, colour in zip(curves, colours, strict=True):
        if off := [n for n, cost in zip(curve.amounts, curve.costs, strict=True) if cost > top]:
            y = [top + stacked[n] * _MARK * (top - bottom) for n in off]
            marks.append(Series(label="_off", x=off, y=y, colour=colour, look="above"))
            stacked.update(off)
    # An underscore keeps those off the legend. For several colours, the key is a grey copy.
    key = [replace(first, label="Costs more than the scale shows") for first in marks[:1]]
    return key if len(marks) < 2 else [replace(key[0], colour=style.MUTED), *marks]


def _chart(curves: list[Curve], result: Plan) -> Chart:
    from figures import style
    from figures.curves import Chart, Series

    planned = result.cost_per_goodput_gpu_hour
    costs = [cost for curve in curves for cost in curve.costs]
    low, high = min(costs), min(max(costs), _HIGHEST_SHOWN * planned)
    margin = 0.06 * (high - low) or 0.001 * planned
    phases = result.scenario.failures.phase_names
    series = [
        Series(
            label=f"In {clean(curve.phase)[:24]}" if curve.phase else "Other amounts",
            x=curve.amounts,
            y=[min(cost, 10 * planned) for cost in curve.costs],
            colour=style.PALETTE[phases.index(curve.phase) % len(style.PALETTE)]
            if curve.phase
            else style.MUTED,
        )
        for curve in curves
    ]
    top = high + margin
    series += _off_scale(curves, [each.colour for each in series], low - margin, top)
    x = [curve.planned for curve in curves]
    series.append(
        Series(label="The plan", x=x, y=[planned] * len(x), colour=style.INK, look="star")
    )
    digits = max(0, math.ceil(-math.log10(2 * margin)) + 1)  # Ticks may step by 2.5 units.
    return Chart(
        series,
        _AXES[curves[0].change],
        f"Cost of a GPU-hour of goodput ({clean(result.currency)})",
        y_ticks=lambda value: f"{value:,.{digits}f}",
        y_limits=(low - margin, top),
        whole_x=True,
    )

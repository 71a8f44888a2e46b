"""The limits on a cluster's size, as counts of racks that its figure can show."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from strategies.report import words
from strategies.scenario import bills
from strategies.scenario.growth import size_in_words
from strategies.studies.size import Sizing

if TYPE_CHECKING:
    from figures.curves import Chart


class Limit(NamedTuple):
    racks: int
    """The most racks that it allows in the largest zone."""
    name: str
    sentence: str


def limits_of(result: Sizing) -> list[Limit]:
    """Each limit that was given, the tightest first."""
    scenario = result.scenario.model_copy(
        update={"cluster": result._given or result.scenario.cluster}
    )
    goal, limits = result.goal, []

    def on(measure: str, amount: float, name: str, aside: str = "") -> Limit:
        racks = bills.racks_within(scenario, measure, amount)
        return Limit(racks, name, f"The {name}{aside} allows {size_in_words(scenario, racks)}.")

    if power_kw := goal.get("power_kw"):
        as_given = f"{power_kw / 1000:,.6g} MW" if power_kw >= 1000 else f"{power_kw:.6g} kW"
        limits.append(on("power", power_kw, f"limit of {as_given}"))
    if budget := goal.get("budget"):
        stock = bills.stock_price(scenario)
        aside = f", less {words.money(stock, scenario)} for the stock," if stock else ""
        limits.append(on("cost", budget, f"budget of {words.money(budget, scenario)}", aside))
    if most := int(goal.get("max_racks", 0)):
        name = f"limit of {words.count(most, 'rack')}"
        limits.append(Limit(most, name, f"The limit on racks is {size_in_words(scenario, most)}."))
    return sorted(limits)


def with_limits(chart: Chart, limits: list[Limit]) -> Chart:
    """A rule for each limit within the chart's sizes, and a shade over those that are ruled out."""
    largest = float(max(np.max(series.x, initial=0) for series in chart.series))
    shown = [limit for limit in limits if limit.racks <= largest]
    return replace(
        chart,
        x_rules=[(limit.racks, f"The {limit.name}") for limit in shown],
        x_bands=[(e.racks, largest, "Over the limit") for e in shown[:1] if e.racks < largest],
    )

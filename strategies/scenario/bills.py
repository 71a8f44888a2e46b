"""What a cluster draws and costs. Every GPU is powered and paid for, idle or not."""

from __future__ import annotations

import math

from strategies.errors import InputError
from strategies.scenario.schema import Scenario
from strategies.scenario.units import HOURS_PER_YEAR


def power_kw(scenario: Scenario) -> float | None:
    """The cluster's power, or None if `[cost]` gives none."""
    cost, cluster = scenario.cost, scenario.cluster
    return (cost and cluster.gpus * cost.gpu_kw + cluster.racks * cost.rack_kw) or None


def purchase_price(scenario: Scenario) -> float | None:
    """The price of the hardware, or None if `[cost]` gives none."""
    cost, cluster = scenario.cost, scenario.cluster
    return (cost and cluster.gpus * cost.gpu_price + cluster.racks * cost.rack_price) or None


def yearly_costs(scenario: Scenario) -> dict[str, float]:
    """Hardware spread evenly over its lifetime, energy, and crews; all zero without `[cost]`."""
    if (cost := scenario.cost) is None:
        return {}
    return {
        "hardware": (purchase_price(scenario) or 0) * HOURS_PER_YEAR / cost.lifetime,
        "energy": (power_kw(scenario) or 0) * HOURS_PER_YEAR * cost.energy_price,
        "crews": int(scenario.repair.crews or 0) * scenario.cluster.zones * cost.crew_price,
    }


def yearly_total(scenario: Scenario) -> float:
    return sum(yearly_costs(scenario).values())


def per_gpu_hour(yearly_cost: float, gpus: float) -> float:
    return yearly_cost / (gpus * HOURS_PER_YEAR)


def yearly_worth(added_gpus: float, hourly_price: float, yearly_cost: float) -> float:
    """What a change is worth: the goodput that it adds, at some price, less what it costs."""
    return added_gpus * HOURS_PER_YEAR * hourly_price - yearly_cost


def amount(scenario: Scenario, measure: str) -> float:
    """The cluster's `gpus`, `power` in kW, or `cost` to buy."""
    if measure == "gpus":
        return scenario.cluster.gpus
    found = power_kw(scenario) if measure == "power" else purchase_price(scenario)
    if found is None:
        keys = "gpu_kw or cost.rack_kw" if measure == "power" else "gpu_price or cost.rack_price"
        raise InputError(f"a {measure} limit needs cost.{keys}; add it")
    return found


def racks_within(scenario: Scenario, measure: str, limit: float) -> int:
    """The most racks per zone that stay within a limit on `amount`."""
    each = amount(scenario, measure) / scenario.cluster.racks_per_zone
    if limit < each:
        raise InputError(
            f"{measure} = {limit:,.6g}: one rack in each zone already takes {each:,.0f}"
        )
    return math.floor(limit / each * (1 + 1e-12))

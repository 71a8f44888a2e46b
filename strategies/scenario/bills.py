"""What a cluster draws and costs. Every GPU is powered and paid for, idle or not."""

from __future__ import annotations

import math
from bisect import bisect_right

from strategies.errors import InputError
from strategies.scenario.growth import cluster_at
from strategies.scenario.hours import parse_week
from strategies.scenario.schema import Scenario
from strategies.scenario.units import HOURS_PER_YEAR


def power_kw(scenario: Scenario) -> float | None:
    """The cluster's power, or None if `[cost]` gives none."""
    cost, cluster = scenario.cost, scenario.cluster
    return (cost and cluster.gpus * cost.gpu_kw + cluster.racks * cost.rack_kw) or None


def hardware_price(scenario: Scenario) -> float:
    """The price of the GPUs and the racks."""
    cost, cluster = scenario.cost, scenario.cluster
    return cluster.gpus * cost.gpu_price + cluster.racks * cost.rack_price if cost else 0


def stock_price(scenario: Scenario) -> float:
    """The price of filling the shelf once. The parts that repairs use up are not counted."""
    cost, stock = scenario.cost, scenario.repair.stock
    return int(stock.trays) * (cost.tray_price or 0) if cost and stock else 0


def purchase_price(scenario: Scenario) -> float | None:
    """The price of the hardware and the stock, or None if `[cost]` gives none for the hardware."""
    hardware = hardware_price(scenario)
    return hardware + stock_price(scenario) if hardware else None


def yearly_costs(scenario: Scenario) -> dict[str, float]:
    """Hardware, energy, crews and any stock; nothing without `[cost]`.

    Purchases are spread evenly over their lifetime, and crews are a mean over the phases.
    """
    if (cost := scenario.cost) is None:
        return {}
    hours = scenario.repair.hours
    assert not isinstance(hours, tuple), "`plan` must first choose the open keys"
    mean_crews = sum(share * crews for share, crews in crews_by_phase(scenario))
    parts = {**_fixed_costs(scenario), "crews": mean_crews * yearly_per_crew(scenario, hours)}
    if scenario.repair.stock is not None:
        parts["stock"] = stock_price(scenario) * HOURS_PER_YEAR / cost.lifetime
    return parts


def _fixed_costs(scenario: Scenario) -> dict[str, float]:
    if (cost := scenario.cost) is None:
        return {}
    return {
        "hardware": hardware_price(scenario) * HOURS_PER_YEAR / cost.lifetime,
        "energy": (power_kw(scenario) or 0) * HOURS_PER_YEAR * cost.energy_price,
    }


def yearly_fixed(scenario: Scenario) -> float:
    """The yearly cost with no stock and no crews."""
    return sum(_fixed_costs(scenario).values())


def yearly_per_tray(scenario: Scenario) -> float:
    """The yearly cost of one more tray in stock."""
    cost = scenario.cost
    return (cost.tray_price or 0) * HOURS_PER_YEAR / cost.lifetime if cost else 0


def yearly_per_crew(scenario: Scenario, hours: str | None) -> float:
    """The yearly cost of one more crew in every zone, on duty for some working hours."""
    cost = scenario.cost
    return scenario.cluster.zones * cost.crew_price * share_of_week(hours) if cost else 0


def share_of_week(hours: str | None) -> float:
    return 1 if hours is None else parse_week(hours).share


def crews_by_phase(scenario: Scenario) -> list[tuple[float, int]]:
    """Each phase's share of the cluster's life and its crews, or 0 where no number is given."""
    crews, phases = scenario.repair.crews, scenario.failures.phase
    usual, life_h = crews if isinstance(crews, int) else 0, sum(phase.lasts for phase in phases)
    return [(phase.lasts / life_h, phase.crews or usual) for phase in phases] or [(1, usual)]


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
    """The most racks in the largest zone that stay within a limit on `amount`."""
    stock = stock_price(scenario) if measure == "cost" else 0  # It does not grow with the racks.
    per_rack = (amount(scenario, measure) - stock) / scenario.cluster.racks
    each = per_rack * scenario.cluster.zones
    if limit < stock + each:
        smallest = "one rack in each zone" + (", with the stock," if stock else "")
        raise InputError(f"{measure} = {limit:,.6g}: {smallest} already takes {stock + each:,.0f}")
    most = (limit * (1 + 1e-12) - stock) / per_rack
    if not scenario.cluster.unequal:
        return math.floor(most / scenario.cluster.zones)
    sizes = range(1, min(math.floor(most), 10**15) + 1)
    return max(bisect_right(sizes, most, key=lambda racks: cluster_at(scenario, racks).racks), 1)

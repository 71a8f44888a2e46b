"""The fewest racks that reach a goodput, where each size has a plan of its own."""

from __future__ import annotations

from dataclasses import replace

from strategies.errors import InputError
from strategies.scenario import bills
from strategies.scenario.cells import Cells
from strategies.scenario.growth import resized, size_in_words
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Scenario
from strategies.search.bisection import first_true
from strategies.search.plans.best_size import PlannedSize, best_size, planned_size
from strategies.search.plans.purchase import CREWS, STOCK, Purchase
from strategies.search.plans.settle import settled
from strategies.search.plans.sizes import ample
from strategies.search.rack_counts import RackCounts
from strategies.search.winners import winners

_WORTHWHILE = 0.01
"""The share of the yearly cost that a larger purchase than the plan's must save."""
_EXTRA_CREWS = (0, 1, 2, 4, 8)
"""The crews that are tried beyond the plan's, in each zone and phase."""


def goal_size(
    scenario: Scenario, goal: float, sizes: range, most: int, budget: float | None = None
) -> PlannedSize:
    """A size whose own plan reaches the goal, where that of the next smaller size does not.

    `sizes` start at the fewest racks that would do with ample stock and crews. `most` is the limit
    that the user set. A smaller size with more stock or crews is taken if it costs noticeably less.
    """
    enough = goal * (1 - 1e-11)
    at = first_true(sizes, lambda racks: planned_size(scenario, racks).goodput_gpus >= enough)
    if at == len(sizes):
        best = planned_size(scenario, sizes[-1], budget)
        reason = (
            f"with up to {size_in_words(scenario, sizes[-1])}: the cheapest plan there gives "
            f"{planned_size(scenario, sizes[-1]).goodput_gpus:,.0f}. It takes more than is worth "
            f"buying of {', '.join(scenario.repair.left_to_plan)}; give the amounts yourself, or "
            "allow more racks"
        )
    else:
        best = planned_size(scenario, sizes[at], budget)
        if best.goodput_gpus < enough:
            best = best_size(RackCounts(ample(scenario), most), scenario, budget, None)
        reason = (
            "once the budget also buys the stock: the most that a plan gives is "
            f"{best.goodput_gpus:,.0f}, with "
            f"{size_in_words(scenario, best.asked.cluster.most_racks)}"
        )
    ceiling = (1 - _WORTHWHILE) * _yearly(best) if best.goodput_gpus >= enough else float("inf")
    for racks in _ladder(sizes[:at]) if {STOCK, CREWS} & set(scenario.repair.left_to_plan) else ():
        if bills.yearly_fixed(resized(scenario, racks)) >= ceiling:
            break
        if size := _topped_up(resized(scenario, racks), enough, budget, ceiling):
            best, ceiling = size, _yearly(size)
    if best.goodput_gpus < enough:
        raise InputError(f"a goodput of {goal:,.0f} is out of reach {reason}")
    return best


def _yearly(size: PlannedSize) -> float:
    return bills.yearly_total(settled(size.asked))


def _ladder(sizes: range) -> list[int]:
    """Those that `first_true` has tried already, so that their plans are known."""
    return [sizes[2**n - 1] for n in range(len(sizes).bit_length())]


def _topped_up(
    asked: Scenario, goal: float, budget: float | None, ceiling: float
) -> PlannedSize | None:
    """One size with the stock and crews that take its plan to the goal for less than `ceiling`.

    Crews are added until the goal is met and more of them only raise the yearly cost.
    """
    plan, keys, found = Purchase.of(settled(asked)), tuple(asked.repair.left_to_plan), None
    for extra in _EXTRA_CREWS if CREWS in keys else (0,):
        staffed = replace(plan, crews=tuple(crews + extra for crews in plan.crews))
        if bills.yearly_total(staffed.put_in(asked)) >= ceiling:
            break
        purchase = _with_enough_stock(asked, staffed, goal)
        if purchase is None:
            continue
        bought = purchase.put_in(asked)
        if budget and bills.amount(bought, "cost") > budget * (1 + 1e-12):
            continue
        if (yearly := bills.yearly_total(bought)) < ceiling:
            found, ceiling = PlannedSize(bought, plan, _goodput(bought), for_a_goal=keys), yearly
        elif found:
            break
    return found


def _with_enough_stock(asked: Scenario, least: Purchase, goal: float) -> Purchase | None:
    """A purchase that reaches the goal, with the fewest trays added if the stock is open."""
    bought = least.put_in(asked)
    if STOCK not in asked.repair.left_to_plan:
        return least if _goodput(bought) >= goal else None
    if _goodput(load_scenario(bought, {"repair.stock": None})) <= goal:
        return None
    stocks = range(least.stock_trays, 4 * least.stock_trays + 100)
    at = first_true(stocks, lambda trays: _goodput(load_scenario(bought, {STOCK: trays})) >= goal)
    return replace(least, stock_trays=stocks[at]) if at < len(stocks) else None


def _goodput(scenario: Scenario) -> float:
    return float(winners(Cells(scenario)).goodput_gpus)

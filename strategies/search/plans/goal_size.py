"""The fewest racks that reach a goodput, where each size has a plan of its own."""

from __future__ import annotations

from strategies.errors import InputError
from strategies.scenario import bills
from strategies.scenario.cells import Cells
from strategies.scenario.growth import resized, size_in_words
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Scenario
from strategies.search.bisection import first_true
from strategies.search.plans.best_size import STOCK, PlannedSize, best_size, planned_size
from strategies.search.plans.purchase import Purchase
from strategies.search.plans.settle import settled
from strategies.search.plans.sizes import ample
from strategies.search.rack_counts import RackCounts
from strategies.search.winners import winners

_WORTHWHILE = 0.01
"""The share of the yearly cost that a larger stock than the plan's must save."""


def goal_size(
    scenario: Scenario, goal: float, sizes: range, most: int, budget: float | None = None
) -> PlannedSize:
    """A size whose own plan reaches the goal, where that of the next smaller size does not.

    `sizes` start at the fewest racks that would do with ample stock and crews. `most` is the limit
    that the user set. A smaller size with more stock is taken if it costs noticeably less.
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
    for racks in _ladder(sizes[:at]) if STOCK in scenario.repair.left_to_plan else ():
        if bills.yearly_fixed(resized(scenario, racks)) >= ceiling:
            break
        size = _topped_up(resized(scenario, racks), enough, budget)
        if size and _yearly(size) < ceiling:
            best, ceiling = size, _yearly(size)
    if best.goodput_gpus < enough:
        raise InputError(f"a goodput of {goal:,.0f} is out of reach {reason}")
    return best


def _yearly(size: PlannedSize) -> float:
    return bills.yearly_total(settled(size.asked))


def _ladder(sizes: range) -> list[int]:
    """Those that `first_true` has tried already, so that their plans are known."""
    return [sizes[2**n - 1] for n in range(len(sizes).bit_length())]


def _topped_up(asked: Scenario, goal: float, budget: float | None) -> PlannedSize | None:
    """One size with the least stock that takes its plan to the goal, if the budget allows any."""
    planned = settled(asked)
    wanted = Purchase.of(planned).stock_trays

    def goodput(scenario: Scenario) -> float:
        return float(winners(Cells(scenario)).goodput_gpus)

    if goodput(load_scenario(planned, {"repair.stock": None})) <= goal:
        return None
    stocks = range(wanted + 1, 4 * wanted + 100)
    at = first_true(stocks, lambda trays: goodput(load_scenario(planned, {STOCK: trays})) >= goal)
    if at == len(stocks):
        return None
    stocked = load_scenario(asked, {STOCK: stocks[at]})
    bought = settled(stocked)
    if goodput(bought) < goal or (budget and bills.amount(bought, "cost") > budget * (1 + 1e-12)):
        return None
    return PlannedSize(stocked, wanted, goodput(bought))

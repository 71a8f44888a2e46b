"""Open keys where the size changes: the plan is made for the size that is reported.

A plan at every size would take too long. So a quick estimate picks a size, and plans are made only
around it. These functions also serve scenarios with nothing open, for which the estimate is exact.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from strategies.errors import InputError
from strategies.scenario import bills
from strategies.scenario.growth import resized, zone_step
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Scenario
from strategies.search.plans.purchase import Purchase, check_prices
from strategies.search.plans.settle import settled
from strategies.search.rack_counts import RackCounts


def planned_at(scenario: Scenario, racks: int) -> Scenario:
    """The scenario at another size, with the plan for that size at its open keys."""
    return settled(resized(scenario, racks))


def ample(scenario: Scenario) -> Scenario:
    """The scenario with no limit on open stock or crews, and with the longest hours on offer."""
    if not (asked := scenario.repair.left_to_plan):
        return scenario
    check_prices(scenario)
    unlimited = {"repair.stock": None} if "repair.stock.trays" in asked else {}
    return load_scenario(Purchase.of(scenario).put_in(scenario), unlimited)


class InProportion(RackCounts):
    """Sizes whose open stock and crews are those of one plan, scaled with the racks."""

    def __init__(self, asked: Scenario, planned: Scenario, most: int) -> None:
        super().__init__(planned, most)
        self._asked = asked

    def at(self, racks: int) -> Scenario:
        own, purchase = self.scenario.cluster.most_racks, Purchase.of(self.scenario)
        scaled = replace(
            purchase,
            stock_trays=math.ceil(purchase.stock_trays * racks / own),
            crews=tuple(max(round(crews * racks / own), min(crews, 1)) for crews in purchase.crews),
        )
        return scaled.put_in(resized(self._asked, racks))


def racks_within(scenario: Scenario, measure: str, limit: float) -> int:
    """`bills.racks_within`, where a purchase price includes the stock that a plan would buy."""
    if measure != "cost" or "repair.stock.trays" not in scenario.repair.left_to_plan:
        return bills.racks_within(scenario, measure, limit)
    step, most = zone_step(scenario), bills.racks_within(ample(scenario), measure, limit)
    if not (sizes := range(step, most + 1, step)):
        return most

    def price(racks: int) -> float:
        return bills.amount(planned_at(scenario, racks), measure)

    guess = int(len(sizes) * limit / price(sizes[-1]))
    fitting = first_true(sizes, lambda racks: price(racks) > limit * (1 + 1e-12), guess)
    if not fitting:
        raise InputError(
            f"cost = {limit:,.6g}: the smallest cluster and its stock already take "
            f"{price(step):,.0f}"
        )
    return sizes[fitting - 1]


def first_true(sizes: range, test: Callable[[int], bool], guess: int = 0) -> int:
    """The position at which a costly test turns true, or the length of `sizes` if it never does.

    Steps from the guess double until they pass that position, and the last is then bisected.
    """
    low, high, probe, stride = 0, len(sizes), min(guess, len(sizes) - 1), 1
    while low <= probe < high:
        if test(sizes[probe]):
            high, probe = probe, probe - stride
        else:
            low, probe = probe + 1, probe + stride
        stride *= 2
    return bisect_left(sizes, True, low, high, key=test)
